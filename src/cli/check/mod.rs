//! The `charthouse check` command.

mod github;
mod junit;
mod markdown;
mod outputs;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use indicatif::ProgressBar;

use super::{
    CommandContext, CommandStatus,
    output::{self, Format},
    progress,
    render::ExpansionFlags,
};
use crate::authoring::check::{self, CheckOptions, RenderOptions, Report};

/// Check what merging a pull request would do to the registry
#[derive(clap::Args)]
#[command(mut_group("ExpansionFlags", |group| group.requires("render")))]
#[command(after_help = "\
Examples:
  charthouse check
  charthouse check --base origin/main --head my-branch --format markdown
  charthouse check --format github --summary \"$GITHUB_STEP_SUMMARY\"
  charthouse check --render --dependents
  charthouse check --all")]
pub(super) struct Check {
    /// The registry's root folder [default: --registry, or the current folder]
    path: Option<PathBuf>,

    /// The branch to merge into [default: the CI system's target branch, or the published branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// The revision to merge [default: the work tree, including untracked files]
    #[arg(long, value_name = "REV")]
    head: Option<String>,

    /// The branch that is published [default: `branch` in charthouse.yaml, or the default branch]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    branch: Option<String>,

    /// Check a push: the head replaces the base instead of being merged into it
    #[arg(long)]
    push: bool,

    /// Check every version and the whole history, not only the change
    #[arg(long)]
    all: bool,

    /// Check that the container images named in the default values exist
    #[arg(long)]
    online: bool,

    /// Show how each new version's output differs from the previous version's, and also render the
    /// kinds that need another program
    #[arg(long)]
    render: bool,

    /// Also show how the output changes for each chart that would upgrade to a new version
    #[arg(long, requires = "render")]
    dependents: bool,

    #[command(flatten)]
    expansion: ExpansionFlags,

    /// Also append the report to FILE, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

impl Check {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let Self {
            path,
            base,
            head,
            branch,
            push,
            all,
            online,
            render,
            dependents,
            expansion,
            summary,
        } = self;
        ensure!(
            !(online && context.is_offline),
            "--online contacts container registries; run it without --offline"
        );
        // Only an explicit `--registry` is used. The environment variable names a registry to
        // query, which is rarely the clone that is being checked.
        let explicit = (context.registry.as_deref()).filter(|_| context.has_registry_flag);
        ensure!(
            explicit.is_none_or(|registry| Path::new(registry).is_dir()),
            "`check` reads a clone, so --registry has to be a folder; pass a clone's path"
        );
        let path = path.unwrap_or_else(|| explicit.unwrap_or(".").into());
        let format = context.out.format;
        let options = |progress: &ProgressBar| CheckOptions {
            progress: Some(progress.clone()),
            base,
            head,
            branch,
            push,
            all,
            online,
            render: render.then(|| RenderOptions {
                options: expansion.options(),
                dependents,
            }),
            patches: format == Format::Markdown || summary.is_some(),
        };
        let report = progress::show(|progress| check::run(&path, &options(progress)))?;
        print(context, &report)?;
        summary
            .map(|path| append_summary(&path, &report))
            .transpose()?;
        Ok(report.ok.into())
    }
}

/// Prints `report` in the format that was requested.
pub(super) fn print(context: &CommandContext, report: &Report) -> Result<()> {
    match context.out.format {
        Format::Text | Format::Json => context.out.print(report, |out| text::describe(report, out)),
        Format::Github => output::write(github::render(report).as_bytes()),
        Format::Junit => output::write(junit::render(report).as_bytes()),
        Format::Markdown => output::write(markdown::render(report).as_bytes()),
    }
}

pub(super) fn append_summary(path: &Path, report: &Report) -> Result<()> {
    output::append(path, &markdown::render(report))
        .with_context(|| format!("can't append the summary to {}", path.display()))
}
