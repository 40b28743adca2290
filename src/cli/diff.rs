//! The `diff` command.

use std::{collections::BTreeSet, sync::Arc};

use clap::builder::{PossibleValue, TypedValueParser};

use super::{
    CommandContext, CommandResult, CommandStatus,
    loader::{VersionLoader, VersionSource},
    output::{TextOutput, print_stderr},
    parse,
};
use crate::{
    analysis::diff::{self, Change, Severity},
    api::summarize_diff,
    package::embed,
};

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
    #[arg(long, value_parser = threshold(), value_name = "IMPACT")]
    fail_on: Option<Severity>,
}

fn threshold() -> impl TypedValueParser<Value = Severity> {
    use Severity::{Breaking, Feature, Fix, Likely, Unknown};
    parse::one_of([Breaking, Likely, Unknown, Feature], |severity| {
        let (name, help) = match severity {
            Breaking => ("breaking", "A change that is proven to break users"),
            Likely => ("likely", "A change that is likely to break users"),
            Unknown => ("unknown", "A change whose impact can't be determined"),
            Feature => ("feature", "A backward-compatible addition"),
            Fix => ("fix", "Any change"),
        };
        PossibleValue::new(name).help(help)
    })
}

impl Diff {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult<CommandStatus> {
        let old_source = VersionSource::parse(&self.old, None)?;
        let new_source = VersionSource::parse(&self.new, Some(&old_source))?;
        let mut loader = VersionLoader::new(context);
        let (mut old, old_missing) = loader.load_incomplete(&old_source)?;
        let (mut new, new_missing) = loader.load_incomplete(&new_source)?;
        let mut missing_names = BTreeSet::new();
        for dependency in old_missing.iter().chain(&new_missing) {
            let (name, reason) = (&dependency.name, &dependency.reason);
            if missing_names.insert(name.clone()) {
                print_stderr(format_args!(
                    "note: the dependency {name} is not available, so it is left out of both versions; {reason}"
                ));
            }
        }
        for package in [&mut old, &mut new] {
            embed::remove_subcharts(Arc::make_mut(&mut package.files), &missing_names);
        }

        let found = diff::compare(&old, &new);
        context.out.print(&found, |text| {
            text.line(format_args!("{old} → {new}"));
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
            text.heading(&summarize_diff(&found, |bump| bump.to_string()));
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
