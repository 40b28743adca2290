//! The `diff` command.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::{Context as _, anyhow};
use clap::builder::{PossibleValue, TypedValueParser};

use super::{
    CommandContext, CommandResult, CommandStatus,
    cluster_flags::ReleaseFlags,
    diff_report,
    loader::{VersionLoader, VersionSource},
    output::print_stderr,
    parse,
    values::ValueFlags,
};
use crate::{
    analysis::{
        diff::{self, Severity},
        install::Threads,
    },
    package::{ResolvedPackage, embed},
    sys::disk::write_atomic,
};

/// Show what changed between two versions, and whether it is a major, minor or patch change
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  charthouse diff redis:1.0.0 2.0.0
  charthouse diff redis ./charts/redis --fail-on breaking
  charthouse diff redis:1.0.0 2.0.0 -f production.yaml --migrate production-2.yaml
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

    /// List every change by itself, instead of grouping like ones
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    values: ValueFlags,

    /// Write the values of the one --values file to OUT, with renamed keys moved and comments kept
    #[arg(long, value_name = "OUT", requires = "files")]
    migrate: Option<PathBuf>,

    #[command(flatten)]
    release: ReleaseFlags,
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
        let given = self.values.are_given();
        if !given && self.release != ReleaseFlags::default() {
            return Err(anyhow!(
                "the flags for charts describe your own release; also pass its values with --values"
            )
            .into());
        }
        let ([old, new], missing) = self.load(context)?;
        let title = format!("{old} → {new}");
        let found = if given {
            let loaded = self.values.read()?;
            let file = self.migrate.as_ref().map(|path| {
                let file = loaded
                    .only_file()
                    .context("--migrate rewrites one file; pass a single --values, and no --set")?;
                anyhow::Ok((path, file))
            });
            let file = file.transpose()?;
            let (values, cluster) = loaded.merge(&old, self.release.cluster())?;
            let mut found = diff::compare_with_values(&old, &new, &values, &cluster, Threads::All);
            found.diff = found.diff.with_missing_subcharts(&missing);
            context.out.print(&found, |text| {
                diff_report::describe_for_values(&title, &found, self.all, text)
            })?;
            if let Some((path, file)) = file {
                let moved = found
                    .migrate(file.bytes())
                    .context("can't migrate the values")?;
                write_atomic(path, moved.text.as_bytes())?;
                print_stderr(diff_report::describe_migration(
                    &found,
                    path,
                    moved.keeps_comments,
                ));
            }
            found.diff
        } else {
            let found = diff::compare(&old, &new, Threads::All).with_missing_subcharts(&missing);
            context.out.print(&found, |text| {
                diff_report::describe(&title, &found, self.all, text)
            })?;
            found
        };
        let reaches = |threshold| {
            found
                .changes
                .iter()
                .any(|change| Severity::of(change) <= threshold)
        };
        Ok((!self.fail_on.is_some_and(reaches)).into())
    }

    /// Returns both versions, and the keys in their values of the subcharts that are left out.
    fn load(&self, context: &CommandContext) -> CommandResult<([ResolvedPackage; 2], Vec<String>)> {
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
        let declared = [&old, &new]
            .into_iter()
            .flat_map(|package| &package.metadata.dependencies);
        let aliases = declared
            .filter(|dependency| {
                missing_names.contains(&dependency.name) && !dependency.alias.is_empty()
            })
            .map(|dependency| dependency.alias.clone());
        let keys = aliases.chain(missing_names.iter().cloned()).collect();
        Ok(([old, new], keys))
    }
}
