//! `charthouse init`, `new`, `add` and `yank`.

use anyhow::Result;

use super::{Answer, Context};
use crate::author::{Add, Init, New, Outcome, Workspace, Yank};

#[derive(clap::Subcommand)]
pub(super) enum Author {
    /// Make a folder a registry: write its settings and its CI check
    #[command(after_help = "\
Examples:
  charthouse init --merges squash
  charthouse init --source 'stable/*'
  charthouse init registry --name stable --url https://charts.example.com --ci gitlab")]
    Init(Init),

    /// Start a type from a skeleton, or a version from a copy of the one before
    #[command(after_help = "\
Examples:
  charthouse new queue --kind helm
  charthouse new redis minor
  charthouse new redis 1.0.4
  charthouse new --dependents common")]
    New(New),

    /// Copy a package's folder or .tgz into its place in the registry
    #[command(after_help = "\
Examples:
  charthouse add ../redis-1.2.0.tgz
  charthouse add ../web-service --version 1.0.0")]
    Add(Add),

    /// Take a version out of ranges; exact references still get it
    #[command(after_help = "\
Examples:
  charthouse yank redis:1.0.3 --reason 'Loses data on failover.' --roll-forward
  charthouse yank redis:1.0.3 --undo")]
    Yank(Yank),
}

impl Author {
    pub(super) fn run(self, context: &Context) -> Result<Answer> {
        let registry = context.registry.as_deref();
        let outcome = match self {
            Self::Init(command) => command.run(registry),
            Self::New(command) => command.run(&Workspace::open(registry)?),
            Self::Add(command) => command.run(&Workspace::open(registry)?),
            Self::Yank(command) => command.run(&Workspace::open(registry)?),
        };
        print(context, outcome?)
    }
}

fn print(context: &Context, mut outcome: Outcome) -> Result<Answer> {
    if !outcome.findings.is_empty() {
        outcome.next = format!("fix the findings, then {}", outcome.next);
    }
    context.out.print(&outcome, |text| {
        text.table(
            "",
            outcome
                .written
                .iter()
                .map(|it| [it.action.to_owned(), it.path.clone()]),
        );
        outcome.notes.iter().for_each(|note| text.line(note));
        if !outcome.embedders.is_empty() {
            text.heading("These versions embed it, and keep it until they get a new version:");
            text.table("  ", outcome.embedders.iter().map(|id| [id.to_string()]));
        }
        if !outcome.findings.is_empty() {
            text.heading("As it is, it would be withheld:");
            text.table("  ", outcome.findings.iter().map(|it| [it.to_string()]));
        }
        if !outcome.next.is_empty() {
            text.heading(&format!("Next: {}.", outcome.next));
        }
    })?;
    Ok(outcome.findings.is_empty().into())
}
