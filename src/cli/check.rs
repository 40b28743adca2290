//! `charthouse check`.

use std::path::PathBuf;

use anyhow::Result;

use super::{Answer, Context};
use crate::check::{self, Request};

/// Judge what merging a pull request would do to the registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse check
  charthouse check --base origin/main --head my-branch --format markdown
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
        } = self;
        let report = check::run(
            &path,
            &Request {
                base,
                head,
                push,
                all,
                online,
                patches: false,
            },
        )?;
        context.out.print(&report, |text| {
            report
                .findings
                .iter()
                .for_each(|finding| text.line(finding))
        })?;
        Ok(report.ok.into())
    }
}
