//! The `init`, `new`, `add` and `yank` commands, which edit a registry's work tree.

use anyhow::Result;

use super::{CommandContext, CommandStatus};
use crate::authoring::author::{Add, EditReport, Init, New, Workspace, Yank};

#[derive(clap::Subcommand)]
pub(super) enum Author {
    /// Set up a folder as a registry, with a settings file and a CI check
    #[command(after_help = "\
Examples:
  charthouse init --merges squash
  charthouse init --source 'stable/*'
  charthouse init registry --name stable --url https://charts.example.com --ci gitlab")]
    Init(Init),

    /// Create a new chart, template or module from a skeleton, or a new version of an existing one
    #[command(after_help = "\
Examples:
  charthouse new queue --kind helm
  charthouse new redis minor
  charthouse new redis 1.0.4
  charthouse new --dependents common")]
    New(New),

    /// Copy a package folder or .tgz archive into the registry
    #[command(after_help = "\
Examples:
  charthouse add ../redis-1.2.0.tgz
  charthouse add ../web-service --version 1.0.0")]
    Add(Add),

    /// Stop version ranges from selecting a version; exact references still work
    #[command(after_help = "\
Examples:
  charthouse yank redis:1.0.3 --reason 'Loses data on failover.' --roll-forward
  charthouse yank redis:1.0.3 --undo")]
    Yank(Yank),
}

impl Author {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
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

fn print(context: &CommandContext, mut outcome: EditReport) -> Result<CommandStatus> {
    if !outcome.findings.is_empty() {
        outcome.next = format!("fix the findings, then {}", outcome.next);
    }
    context.out.print(&outcome, |text| {
        text.table(
            "",
            outcome
                .written
                .iter()
                .map(|file| [file.action.to_owned(), file.path.clone()]),
        );
        outcome.notes.iter().for_each(|note| text.line(note));
        if !outcome.embedders.is_empty() {
            text.heading("These versions embed it, and are unchanged; publish new versions of them to replace it:");
            text.table("  ", outcome.embedders.iter().map(|id| [id.to_string()]));
        }
        if !outcome.findings.is_empty() {
            text.heading("This version would be withheld because of these findings:");
            text.table("  ", outcome.findings.iter().map(|finding| [finding.to_string()]));
        }
        if !outcome.next.is_empty() {
            text.heading(&format!("Next: {}.", outcome.next));
        }
    })?;
    Ok(outcome.findings.is_empty().into())
}
