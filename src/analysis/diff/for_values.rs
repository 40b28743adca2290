//! Compares two versions for one user's values.

use std::collections::HashSet;

use charthouse_core::Kind;
use charthouse_syntax::{
    SyntaxError, document, text,
    yaml::{self, KeyMove, Moved},
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Change, ChangeRule, Diff, Exception, Impact,
    compare::compare_interfaces,
    rendered::{ObjectDifference, compare_for_values},
    secrets::Secrets,
};
use crate::{
    analysis::install::{
        Budget, Cluster, KubeVersions, LoadedChart, Threads, Unsimulated, ValuePath,
    },
    package::{HelmVersion, ResolvedPackage, model::PARAMETERS_MODEL_ID},
};

/// The changes that affect one set of values, and the differences in the objects.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct ValuesDiff {
    /// The changes that affect these values.
    #[serde(flatten)]
    pub(crate) diff: Diff,
    /// How a chart's objects differ, once the renamed values have been moved.
    pub(crate) objects: Vec<ObjectDifference>,
    /// False if `objects` is empty because a version did not render the values.
    #[serde(skip)]
    pub(crate) has_compared_objects: bool,
    /// Why the old version refuses the values too, if it does.
    #[serde(skip)]
    pub(crate) old_refusal: Option<String>,
    /// The edits that make the values fit the new version.
    #[serde(skip)]
    moves: Vec<KeyMove>,
}

/// Why values can't be migrated.
#[derive(Debug, thiserror::Error)]
pub(crate) enum MigrateError {
    #[error("only the values of a chart can be migrated")]
    NotAChart,
    #[error("no rename can be proven: {0}")]
    Undecided(String),
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
}

impl ValuesDiff {
    /// Returns the changes to list. The objects already show the removals that break nothing.
    pub(crate) fn listed_changes(&self) -> impl Iterator<Item = &Change> + Clone {
        (self.diff.changes.iter())
            .filter(|change| change.rule != ChangeRule::ResourceRemoved || change.help.is_some())
    }

    pub(crate) fn has_renames(&self) -> bool {
        (self.diff.changes.iter()).any(|change| change.replacement.is_some())
    }

    /// Returns the changes to the values that need something done: first those that a migration
    /// takes care of, and then those that it leaves to the user.
    pub(crate) fn moved_and_left(&self) -> (Vec<&Change>, Vec<&Change>) {
        let mut paths = HashSet::new();
        (self.diff.changes.iter())
            .filter(|change| change.is_about_parameters() && change.help.is_some())
            .filter(|change| change.impact != Impact::Fix && paths.insert(&change.path))
            .partition(|change| change.replacement.is_some())
    }

    /// Returns the file that has the values, with the renames applied and the refused keys
    /// commented out.
    pub(crate) fn migrate(&self, file: &[u8]) -> Result<Moved, MigrateError> {
        if let Some(unknown) = self
            .diff
            .changes
            .iter()
            .find(|change| change.rule == ChangeRule::RenderUndecided)
        {
            return Err(MigrateError::Undecided(unknown.message.clone()));
        }
        if self.diff.scenarios == 0 {
            return Err(MigrateError::NotAChart);
        }
        let mut moved = yaml::move_keys(text::decode(file)?, &self.moves)?;
        moved.text.insert_str(
            0,
            if text::strip_bom(file) == file {
                ""
            } else {
                "\u{feff}"
            },
        );
        Ok(moved)
    }
}

pub(crate) fn compare_with_values(
    old: &ResolvedPackage,
    new: &ResolvedPackage,
    values: &Value,
    cluster: &Cluster,
    threads: Threads,
) -> ValuesDiff {
    let render = || -> Result<_, Unsimulated> {
        let loaded = [old, new].map(|package| LoadedChart::new(package, HelmVersion::Four));
        let (old, new) = (loaded[0].simulator(cluster)?, loaded[1].simulator(cluster)?);
        Ok(compare_for_values(
            &old,
            &new,
            values,
            &Budget::new(threads),
        ))
    };
    let rendered = (old.kind == Kind::Helm && new.kind == Kind::Helm).then(render);
    let mut old_refusal =
        (rendered.iter().flatten()).find_map(|upgrade| upgrade.old_refusal.clone());
    let (mut changes, mut objects, moves, scenarios) = match rendered {
        Some(Ok(upgrade)) => (upgrade.changes, upgrade.objects, upgrade.moves, 1),
        Some(Err(reason)) => (
            vec![Change::undecided(format_args!(
                "a version can't be rendered: {reason}"
            ))],
            None,
            Vec::new(),
            0,
        ),
        None => (Vec::new(), None, Vec::new(), 0),
    };
    let is_rendered = scenarios > 0
        && !changes
            .iter()
            .any(|change| change.rule == ChangeRule::RenderUndecided);
    if !is_rendered && moves.is_empty() {
        let [known, mut violations] = [old, new].map(|package| {
            (package.contract(None)).map_or(Vec::new(), |contract| contract.violations(values))
        });
        // What the old version refuses too is no change.
        violations.retain(|new| {
            !known
                .iter()
                .any(|old| (&old.pointer, old.kind) == (&new.pointer, new.kind))
        });
        if let Some(first) = known.first().filter(|_| old.kind != Kind::Helm) {
            old_refusal = Some(first.message.clone());
            changes.push(Change::undecided(format!(
                "the old version refuses these values: {}",
                first.message
            )));
        }
        let path = |pointer| document::dotted_path(values, pointer);
        changes.extend(
            violations
                .iter()
                .map(|violation| Change::of_violation(&path(&violation.pointer), violation)),
        );
    }
    let set: Vec<String> = ValuePath::leaves(values)
        .iter()
        .map(|(path, _)| path.to_string())
        .collect();
    let is_set = |change: &Change| {
        set.iter().any(|path| {
            super::is_within(path, &change.path) || super::is_within(&change.path, path)
        })
    };
    let is_refused = (changes.iter()).any(|change| {
        matches!(
            change.rule,
            ChangeRule::RenderRefused | ChangeRule::ResourceRefused
        )
    });
    let knows_cluster = matches!(cluster.versions, KubeVersions::Only(_));
    let declared = compare_interfaces(old, new)
        .changes
        .into_iter()
        .filter(|change| match change.rule {
            _ if change
                .model
                .as_deref()
                .is_some_and(|model| model != PARAMETERS_MODEL_ID) =>
            {
                matches!(
                    change.rule,
                    ChangeRule::CrdVersionRemoved | ChangeRule::ModelRemoved
                )
            }
            ChangeRule::KindChanged => true,
            // Neither version is rendered for a cluster that it doesn't allow.
            ChangeRule::KubeVersionNarrowed => !knows_cluster || scenarios == 0,
            // This may be why the new version refuses the values.
            ChangeRule::TypeChanged if is_refused && change.witness.is_none() => is_set(change),
            _ if is_rendered => false,
            ChangeRule::DefaultChanged => !is_set(change),
            ChangeRule::DependencyMajorBump => true,
            ChangeRule::ParameterAdded | ChangeRule::ConstraintRelaxed => false,
            // The violations above cover what a schema proves.
            _ => change.witness.is_none() && is_set(change),
        });
    changes.extend(declared);
    for change in &mut changes {
        change.help = change
            .help
            .take()
            .or_else(|| change.advice().map(str::to_owned));
        if change.exception == Some(Exception::LeftInCluster) {
            change.impact = Impact::Fix;
        } else if change.rule == ChangeRule::KubeVersionNarrowed && !knows_cluster {
            change.impact = Impact::Unknown;
        }
    }
    let secrets = Secrets::in_values(values);
    let messages = changes.iter_mut().map(|change| &mut change.message);
    (messages.chain(&mut old_refusal)).for_each(|text| secrets.hide_in_text(text));
    for field in (objects.iter_mut().flatten()).flat_map(|object| &mut object.fields) {
        secrets.hide_in(&mut field.old);
        secrets.hide_in(&mut field.new);
    }
    ValuesDiff {
        diff: Diff::new(changes, scenarios),
        has_compared_objects: objects.is_some(),
        objects: objects.unwrap_or_default(),
        old_refusal,
        moves,
    }
}
