//! The `new`, `add` and `yank` commands, which edit a registry's work tree.

use std::path::PathBuf;

use anyhow::Result;
use charthouse_core::{Kind, Name, Version, VersionId};

use super::{CommandContext, CommandStatus, init::Init, parse};
use crate::authoring::author::{
    AddOptions, EditReport, NewOptions, VersionChoice, Workspace, YankOptions, update_dependents,
};

#[derive(clap::Subcommand)]
pub(super) enum Author {
    /// Set up a registry, or move a chart repository in, and report what will be served
    #[command(after_help = "\
Examples:
  charthouse init
  charthouse init --import https://charts.example.com
  charthouse init --source 'stable/*' --merges squash
  charthouse init registry --name stable --url https://charts.example.com --ci gitlab")]
    Init(Box<Init>),

    /// Create a new chart, template or module from a skeleton, or a new version of an existing one
    #[command(after_help = "\
Examples:
  charthouse new queue --kind helm
  charthouse new redis minor
  charthouse new redis 1.0.4
  charthouse new --dependents common")]
    New {
        /// The type's name
        name: Name,

        /// A version, or one of `patch`, `minor` and `major`. A new type starts at 0.1.0
        #[arg(default_value = "patch", value_parser = parse::version_choice)]
        version: VersionChoice,

        /// The kind of a new type [default: helm]
        #[arg(long, value_parser = parse::kind())]
        kind: Option<Kind>,

        /// The version to copy [default: the latest version, or the nearest one below VERSION]
        #[arg(long, value_name = "VERSION")]
        from: Option<Version>,

        /// The owner of a new type [default: git's user.name]
        #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        owner: Option<String>,

        /// Create a patch version of every chart that embeds an older version of NAME, upgraded to the
        /// latest
        #[arg(long, conflicts_with_all = ["version", "kind", "from", "owner"])]
        dependents: bool,

        /// With --dependents, widen any range that excludes the new version
        #[arg(long, requires = "dependents")]
        widen: bool,
    },

    /// Copy a package folder or .tgz archive into the registry
    #[command(after_help = "\
Examples:
  charthouse add ../redis-1.2.0.tgz
  charthouse add ../web-service --version 1.0.0")]
    Add {
        /// The folder or .tgz archive of a chart, KCL module or DM template. A .prov file next to the
        /// archive is kept
        path: PathBuf,

        /// The type's name [default: the name in the manifest, or the template's file name]
        #[arg(long)]
        name: Option<Name>,

        /// The version, which is also written to the copied manifest [default: the version in the
        /// manifest]
        #[arg(long)]
        version: Option<Version>,
    },

    /// Stop version ranges from selecting a version; exact references still work
    #[command(after_help = "\
Examples:
  charthouse yank redis:1.0.3 --reason 'Loses data on failover.' --roll-forward
  charthouse yank redis:1.0.3 --undo")]
    Yank {
        /// The version to yank, such as redis:1.0.3
        #[arg(value_name = "REF", value_parser = parse::exact_reference)]
        reference: VersionId,

        /// Why the version is yanked. Users of the version will see this text
        #[arg(long, value_name = "TEXT", required_unless_present = "undo")]
        reason: Option<String>,

        /// Also publish the previous good release's content as the next patch version
        #[arg(long)]
        roll_forward: bool,

        /// Undo the yank, so that ranges can select the version again
        #[arg(long, conflicts_with_all = ["reason", "roll_forward"])]
        undo: bool,
    },
}

impl Author {
    pub(super) fn run(self, context: &CommandContext) -> Result<CommandStatus> {
        let registry = context.registry.as_deref();
        let outcome = match self {
            Self::Init(init) => return init.run(context),
            Self::New {
                name,
                dependents: true,
                widen,
                ..
            } => update_dependents(&Workspace::open(registry)?, &name, widen),
            Self::New {
                name,
                version,
                kind,
                from,
                owner,
                ..
            } => NewOptions {
                name,
                version,
                kind,
                from,
                owner,
            }
            .run(&Workspace::open(registry)?),
            Self::Add {
                path,
                name,
                version,
            } => AddOptions {
                path,
                name,
                version,
            }
            .run(&Workspace::open(registry)?),
            Self::Yank {
                reference,
                reason,
                roll_forward,
                undo,
            } => YankOptions {
                id: reference,
                reason: reason.filter(|_| !undo),
                roll_forward,
            }
            .run(&Workspace::open(registry)?),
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
                .map(|file| [file.action.to_string(), file.path.clone()]),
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
