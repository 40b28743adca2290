//! The `vendor` and `import` commands, which copy charts from other Helm repositories.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::{CommandContext, CommandStatus, output::TextOutput};
use crate::authoring::author::{DownloadReport, Import, VendorCommand, Workspace};

#[derive(clap::Subcommand)]
pub(super) enum Upstream {
    /// Download third-party chart dependencies into vendor/
    #[command(after_help = "\
Examples:
  charthouse vendor
  charthouse vendor --history --repo partner=https://charts.example.com")]
    Vendor(VendorCommand),

    /// Import a Helm repository's charts, keeping their digests, dates and signatures
    #[command(after_help = "\
Examples:
  charthouse import https://charts.example.com --dry-run
  charthouse import ../gh-pages --only redis --only queue")]
    Import(Import),
}

impl Upstream {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let workspace = Workspace::open(context.registry.as_deref())?;
        let style = ProgressStyle::with_template(
            "{bar:30} {human_pos} of {human_len} versions, {elapsed}",
        )?;
        let progress = ProgressBar::new(0).with_style(style);
        let downloads = match self {
            Self::Vendor(command) => command.run(&workspace, &progress),
            Self::Import(command) => command.run(&workspace, &progress),
        };
        progress.finish_and_clear();
        let downloads = downloads?;
        context
            .out
            .print(&downloads, |text| describe(&downloads, text))?;
        Ok(downloads.skipped.is_empty().into())
    }
}

fn describe(downloads: &DownloadReport, text: &mut TextOutput) {
    let action = if downloads.dry_run {
        "would create"
    } else {
        "created"
    };
    text.table(
        "",
        downloads
            .written
            .iter()
            .map(|file| [action.to_owned(), file.path.clone()]),
    );
    text.line(format_args!(
        "{} new, {} already present, {} skipped.",
        downloads.written.len(),
        downloads.present,
        downloads.skipped.len()
    ));
    if !downloads.skipped.is_empty() {
        text.heading("Skipped:");
        text.table(
            "  ",
            downloads
                .skipped
                .iter()
                .map(|skipped| [skipped.chart.clone(), skipped.reason.clone()]),
        );
    }
    if !downloads.unlocked.is_empty() {
        text.heading("These versions can't be admitted, because they were committed with a dependency range that had no lock file entry and no match in vendor/:");
        text.table("  ", downloads.unlocked.iter().map(|id| [id.to_string()]));
        text.line("If a version is not merged yet, squash vendor/ into its commit. Otherwise publish a new version.");
    }
    if let Some(first) = downloads.ignored.first() {
        text.heading(&format!(
            "Warning: git ignores {} of the archives, such as {first}. Add `!**/vendor/**` and `!**/types/*/*/*.tgz` to .gitignore, or use `git add --force`.",
            downloads.ignored.len()
        ));
    }
}
