//! The `export` command.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::builder::PossibleValue;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use url::Url;

use super::{CommandContext, CommandStatus, key_flags::SigningFlags, parse};
use crate::web::{export, pages::SourcePages};

/// Export a registry as a static site, with pages, search, Helm indexes and archives
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse export ../site
  charthouse export /srv/www/charts --registry /srv/git/charts.git --public-url https://example.com/charts")]
pub(super) struct Export {
    /// The folder to write to. It must be new or empty, or contain an earlier export
    dir: PathBuf,

    /// The URL at which the site will be hosted, used in the commands that pages show and in the
    /// links of 404.html
    #[arg(long, value_name = "URL", value_parser = parse::public_url)]
    public_url: Option<Url>,

    /// Which versions get pages for their source files
    #[arg(long, value_enum, value_name = "WHOSE", default_value_t)]
    source_pages: SourcePages,

    #[command(flatten)]
    signing: SigningFlags,
}

impl clap::ValueEnum for SourcePages {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Auto, Self::All, Self::Latest, Self::None]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Auto => (
                "auto",
                "All versions. Beyond a size, older ones get small pages that read the archive",
            ),
            Self::All => ("all", "All versions, in full"),
            Self::Latest => (
                "latest",
                "Only the latest version of each type, so a release breaks links to the last one",
            ),
            Self::None => ("none", "No versions"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}

impl Export {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let keys = self.signing.read()?;
        let local = context.registries.selected_local()?;
        let progress = ProgressBar::new_spinner()
            .with_style(ProgressStyle::with_template(
                "{spinner} {human_pos} files, {elapsed}",
            )?)
            .with_finish(ProgressFinish::AndClear);
        let export = export::Exporter {
            snapshot: local.repaired_snapshot()?,
            url: self.public_url.as_ref(),
            sources: self.source_pages,
            keys: &keys,
            progress: &progress,
        };
        let dir = self.dir.display();
        let report = (export.write(&self.dir)).with_context(|| format!("can't export to {dir}"))?;
        drop(progress);
        context.out.print(&report, |text| {
            let (files, size) = (report.files, HumanBytes(report.files.bytes as u64));
            text.line(format_args!(
                "{dir}: {} pages, {} archives, {size}",
                report.pages, report.archives
            ));
            text.line(format_args!(
                "files: {} written, {} unchanged, {} erased",
                files.written, files.unchanged, files.erased
            ));
        })?;
        Ok(CommandStatus::Success)
    }
}
