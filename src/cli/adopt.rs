//! `charthouse vendor` and `import`.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Answer, Context, output::Text};
use crate::author::{Downloads, Import, Vendoring, Workspace};

#[derive(clap::Subcommand)]
pub(super) enum Adopt {
    /// Download the charts of other publishers that versions depend on into vendor/
    #[command(after_help = "\
Examples:
  charthouse vendor
  charthouse vendor --history --repo partner=https://charts.example.com")]
    Vendor(Vendoring),

    /// Copy a Helm repository's archives into the registry, with digests, dates and signatures unchanged
    #[command(after_help = "\
Examples:
  charthouse import https://charts.example.com --dry-run
  charthouse import ../gh-pages --only redis --only queue")]
    Import(Import),
}

impl Adopt {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let workspace = Workspace::open(context.registry.as_deref())?;
        let style = ProgressStyle::with_template(
            "{bar:30} {human_pos} of {human_len} versions, {elapsed}",
        )?;
        let progress = ProgressBar::new(0).with_style(style);
        let done = match self {
            Self::Vendor(command) => command.run(&workspace, &progress),
            Self::Import(command) => command.run(&workspace, &progress),
        };
        progress.finish_and_clear();
        let done = done?;
        context.out.print(&done, |text| describe(&done, text))?;
        Ok(done.skipped.is_empty().into())
    }
}

fn describe(done: &Downloads, text: &mut Text) {
    let action = if done.dry_run {
        "would create"
    } else {
        "created"
    };
    text.table(
        "",
        done.written
            .iter()
            .map(|it| [action.to_owned(), it.path.clone()]),
    );
    text.line(format_args!(
        "{} new, {} there already, {} skipped.",
        done.written.len(),
        done.present,
        done.skipped.len()
    ));
    if !done.skipped.is_empty() {
        text.heading("Skipped:");
        text.table(
            "  ",
            done.skipped
                .iter()
                .map(|it| [it.chart.clone(), it.reason.clone()]),
        );
    }
    if !done.unlocked.is_empty() {
        text.heading("These were committed with a range that had no lock and no match in vendor/, so they can't be admitted:");
        text.table("  ", done.unlocked.iter().map(|id| [id.to_string()]));
        text.line("If one is not merged yet, squash vendor/ into its commit. Otherwise publish a new version.");
    }
    if let Some(first) = done.ignored.first() {
        text.heading(&format!(
            "Warning: git ignores {} of the archives, such as {first}. Add `!**/vendor/**` and `!**/types/*/*/*.tgz` to .gitignore, or use `git add --force`.",
            done.ignored.len()
        ));
    }
}
