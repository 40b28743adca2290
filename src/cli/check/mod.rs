//! `charthouse check`.

mod github;
mod junit;
mod markdown;
mod text;

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};

use super::{
    Answer, Context,
    output::{self, Format},
    render::ExpansionFlags,
};
use crate::check::{self, Rendering, Request};

/// Judge what merging a pull request would do to the registry
#[derive(clap::Args)]
#[command(mut_group("ExpansionFlags", |it| it.requires("render")))]
#[command(after_help = "\
Examples:
  charthouse check
  charthouse check --base origin/main --head my-branch --format markdown
  charthouse check --format github --summary \"$GITHUB_STEP_SUMMARY\"
  charthouse check --render --dependents
  charthouse check --all")]
pub(super) struct Check {
    /// The registry's root [default: --registry, or the current folder]
    path: Option<PathBuf>,

    /// The branch to merge into [default: what the CI system says, or the published branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// What to merge [default: the work tree, untracked files included]
    #[arg(long, value_name = "REV")]
    head: Option<String>,

    /// The branch that is published [default: `branch` in charthouse.yaml, or the default branch]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    branch: Option<String>,

    /// The head replaces the base as in a push, and is not merged into it
    #[arg(long)]
    push: bool,

    /// Judge every version and the whole history, not only the change
    #[arg(long)]
    all: bool,

    /// Ask container registries whether the images that the defaults name exist
    #[arg(long)]
    online: bool,

    /// Run the cases of each new version, and show how its output differs from its predecessor's
    #[arg(long)]
    render: bool,

    /// Also show the difference for each chart that would take a new version up
    #[arg(long, requires = "render")]
    dependents: bool,

    #[command(flatten)]
    expansion: ExpansionFlags,

    /// Also append the report to FILE, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
}

impl Check {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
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
            "--online asks container registries; run it without --offline"
        );
        // The variable names a registry to ask, which is seldom the clone that is being checked.
        let typed = (context.registry.as_deref()).filter(|_| context.is_registry_typed);
        ensure!(
            typed.is_none_or(|it| Path::new(it).is_dir()),
            "`check` reads a clone, so --registry has to be a folder; pass a clone's path"
        );
        let path = path.unwrap_or_else(|| typed.unwrap_or(".").into());
        let format = context.out.format;
        let report = check::run(
            &path,
            &Request {
                base,
                head,
                branch,
                push,
                all,
                online,
                render: render.then(|| Rendering {
                    options: expansion.options(),
                    dependents,
                }),
                patches: format == Format::Markdown || summary.is_some(),
            },
        )?;
        match format {
            Format::Text | Format::Json => context
                .out
                .print(&report, |out| text::describe(&report, out)),
            Format::Github => output::write(github::render(&report).as_bytes()),
            Format::Junit => output::write(junit::render(&report).as_bytes()),
            Format::Markdown => output::write(markdown::render(&report).as_bytes()),
        }?;
        if let Some(path) = summary {
            let file = File::options().create(true).append(true).open(&path);
            file.and_then(|mut file| file.write_all(markdown::render(&report).as_bytes()))
                .with_context(|| format!("can't append the summary to {}", path.display()))?;
        }
        Ok(report.ok.into())
    }
}
