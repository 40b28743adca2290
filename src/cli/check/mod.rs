//! `charthouse check`.

mod github;
mod junit;
mod markdown;
mod text;

use std::{fs::File, io::Write, path::PathBuf};

use anyhow::{Context as _, Result};

use super::{
    Answer, Context,
    output::{self, Format},
};
use crate::{
    check::{self, Rendering, Request},
    render::Options,
};

/// Judge what merging a pull request would do to the registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse check
  charthouse check --base origin/main --head my-branch --format markdown
  charthouse check --format github --summary \"$GITHUB_STEP_SUMMARY\"
  charthouse check --render --dependents
  charthouse check --all")]
pub(super) struct Check {
    /// The registry's root
    #[arg(default_value = ".")]
    path: PathBuf,

    /// The branch to merge into [default: what the CI system says, or the remote's default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// What to merge [default: the work tree, untracked files included]
    #[arg(long, value_name = "REV")]
    head: Option<String>,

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

    /// Run Python templates, which can do whatever a program can
    #[arg(long, requires = "render")]
    allow_python: bool,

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
            push,
            all,
            online,
            render,
            dependents,
            allow_python,
            summary,
        } = self;
        let format = context.out.format;
        let report = check::run(
            &path,
            &Request {
                base,
                head,
                push,
                all,
                online,
                render: render.then(|| Rendering {
                    options: Options {
                        allow_python,
                        ..Options::default()
                    },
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
