//! The `diff` command.

use std::collections::BTreeSet;

use super::{
    CommandContext, CommandResult, CommandStatus,
    loader::{VersionLoader, VersionSource},
    output::{TextOutput, print_stderr},
};
use crate::analysis::diff::{self, Change, Severity};

/// Show what changed between two versions, and whether it is a major, minor or patch change
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse diff redis:1.0.0 2.0.0
  charthouse diff redis ./charts/redis --fail-on breaking
  charthouse diff app-1.0.0.tgz app-1.1.0.tgz --format json")]
pub(super) struct Diff {
    /// The old version: a reference, a folder or a .tgz. A plain version number means exactly that
    /// version, if it exists
    old: String,

    /// The new version, in the same forms, or just a version number of the same type as OLD
    new: String,

    /// Exit with status 1 if any change is at least this severe
    #[arg(long, value_enum, value_name = "IMPACT")]
    fail_on: Option<Severity>,
}

impl Diff {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let old_source = VersionSource::parse(&self.old, None)?;
        let new_source = VersionSource::parse(&self.new, Some(&old_source))?;
        let mut loader = VersionLoader::new(context);
        let (mut old, mut new) = (loader.load(&old_source)?, loader.load(&new_source)?);
        let mut missing_names = BTreeSet::new();
        for dependency in old.missing.iter().chain(&new.missing) {
            let (name, reason) = (&dependency.requirement.dependency.name, &dependency.reason);
            if missing_names.insert(name.clone()) {
                print_stderr(format_args!(
                    "note: the dependency {name} is not available, so it is left out of both versions; {reason}"
                ));
            }
        }
        old.remove_dependencies(&missing_names);
        new.remove_dependencies(&missing_names);

        let found = diff::compare(old.side(), new.side());
        context.out.print(&found, |text| {
            text.line(format_args!("{} → {}", old.label, new.label));
            for group in found
                .changes
                .chunk_by(|a, b| Severity::of(a) == Severity::of(b))
            {
                text.heading(Severity::of(&group[0]).title());
                group.iter().for_each(|change| describe(change, text));
            }
            if found.changes.is_empty() {
                text.heading("Nothing that users depend on has changed.");
            }
            text.heading(&format!(
                "Overall, this is a {} change.",
                found.required_bump
            ));
        })?;
        let reaches = |threshold| {
            found
                .changes
                .iter()
                .any(|change| Severity::of(change) <= threshold)
        };
        Ok((!self.fail_on.is_some_and(reaches)).into())
    }
}

fn describe(change: &Change, text: &mut TextOutput) {
    text.line(format_args!("  {}", change.summary()));
    if let Some(witness) = &change.witness {
        text.line("    The old version accepts these values, but the new one rejects them:");
        let yaml = serde_yaml::to_string(witness).unwrap_or_else(|_| witness.to_string());
        yaml.lines()
            .for_each(|line| text.line(format_args!("      {line}")));
    }
}
