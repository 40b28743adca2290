//! Finds what an upgrade does to one user's values and objects.

use std::collections::HashSet;

use charthouse_syntax::{schema::ViolationKind, yaml::KeyMove};
use serde_json::Value;

use super::{
    migration::{LostValue, Migration, Rejection, migrate},
    object_differences::{self, ObjectDifference},
    parameters::{ignored, renamed},
    upgrade::{ObjectChange, object_changes},
};
use crate::analysis::{
    diff::{Change, ChangeRule, Impact},
    effects::{Baseline, Effect},
    install::{Budget, Simulator, ValuePath, Variant},
};

#[derive(Default)]
pub(in crate::analysis::diff) struct RenderedUpgrade {
    pub(in crate::analysis::diff) changes: Vec<Change>,
    pub(in crate::analysis::diff) objects: Vec<ObjectDifference>,
    /// The edits that make the values fit the new version.
    pub(in crate::analysis::diff) moves: Vec<KeyMove>,
}

pub(in crate::analysis::diff) fn compare_for_values(
    old: &Simulator<'_>,
    new: &Simulator<'_>,
    values: &Value,
    budget: &Budget,
) -> RenderedUpgrade {
    let mut variant = Variant::default();
    let mut before = old.install(values, variant.with_reads(), None, budget);
    // The user runs the old version, so the cluster has the APIs that it insists on.
    if before.is_err() {
        variant.apis = Some(&old.hints.optional_apis);
        before = old.install(values, variant.with_reads(), None, budget);
    }
    let before = match before {
        Ok(before) => before,
        Err(refusal) => {
            let changes = vec![Change::undecided(format!(
                "the old version doesn't render these values: {refusal}"
            ))];
            return RenderedUpgrade {
                changes,
                ..RenderedUpgrade::default()
            };
        }
    };
    let old = Baseline {
        chart: old,
        values,
        variant,
        installation: &before,
    };
    let groups: HashSet<&str> = before
        .objects()
        .map(|object| object.group_and_kind().0)
        .collect();
    let is_present = |api: &&String| {
        api.split_once('/')
            .is_some_and(|(group, _)| groups.contains(group))
    };
    let apis = new
        .hints
        .optional_apis
        .iter()
        .filter(is_present)
        .cloned()
        .collect();
    let variant = Variant {
        apis: Some(&apis),
        ..Variant::default()
    };
    let Migration { lost, result } = migrate(old, new, variant, budget);

    let mut upgrade = RenderedUpgrade {
        changes: lost
            .iter()
            .map(|lost| describe_lost(old, lost, budget))
            .collect(),
        moves: key_moves(&lost, values),
        objects: Vec::new(),
    };
    for path in &result.filled {
        let change = Change::new(
            ChangeRule::RequirementAdded,
            &path.to_string(),
            Impact::Breaking,
            "is now required".to_owned(),
        );
        upgrade.changes.push(change.in_parameters());
    }
    match &result.outcome {
        Ok(installation) => {
            let new = Baseline {
                chart: new,
                values: &result.values,
                variant,
                installation,
            };
            upgrade.changes.extend(
                object_changes(old, new, true, budget)
                    .into_iter()
                    .map(|found| found.change),
            );
            // Made-up values must not be shown as if they were the user's.
            if result.filled.is_empty() {
                upgrade.objects = object_differences::between(old, new, budget);
            }
        }
        Err(_) if budget.was_exceeded() => {}
        Err(refusal) => upgrade
            .changes
            .push(ObjectChange::of_refusal(refusal).change),
    }
    if budget.was_exceeded() {
        upgrade.changes.push(Change::undecided(
            "a limit on the work was reached before every value had been tried",
        ));
    }
    upgrade
}

fn describe_lost(old: Baseline<'_>, lost: &LostValue, budget: &Budget) -> Change {
    let path = &lost.path;
    match (&lost.replacement, &lost.refusal) {
        (Some(replacement), refusal) => renamed(path, replacement, refusal.is_some()),
        (None, None) if lost.is_dormant => Change {
            help: Some("remove it".to_owned()),
            impact: Impact::Fix,
            ..ignored(path, "your other values already kept it from having one")
        },
        (None, None) => {
            let without = old.install(&path.without(old.values), budget);
            let effect = without
                .map(|without| Effect::between(&without, old.installation))
                .unwrap_or_default();
            match effect.is_empty() {
                true => ignored(path, "you set it to the old default"),
                false => ignored(path, &format!("setting it {}", effect.describe())),
            }
        }
        (None, Some(Rejection::Schema(violation))) if violation.kind == ViolationKind::Unknown => {
            Change::new(
                ChangeRule::ParameterRemoved,
                &path.to_string(),
                Impact::Breaking,
                "is no longer accepted".to_owned(),
            )
            .in_parameters()
        }
        (None, Some(Rejection::Schema(violation))) => {
            Change::of_violation(&path.to_string(), violation)
        }
        (None, Some(Rejection::Template(reason))) => {
            let description = format!("makes the new version fail: {reason}");
            Change::new(
                ChangeRule::RenderRefused,
                &path.to_string(),
                Impact::Breaking,
                description,
            )
            .in_parameters()
        }
    }
}

/// Returns the moves for `lost`. A map whose values all go to the same place is moved as a whole,
/// which keeps its comments together.
fn key_moves(lost: &[LostValue], values: &Value) -> Vec<KeyMove> {
    let leaves = ValuePath::leaves(values);
    let find = |path: &ValuePath| lost.iter().find(|lost| lost.path == *path);
    let mut moves = Vec::<KeyMove>::new();
    for LostValue {
        path,
        refusal,
        replacement,
        ..
    } in lost
    {
        let is_moved = moves.iter().any(|earlier| path.starts_with(&earlier.from));
        if is_moved || (replacement.is_none() && refusal.is_none()) {
            continue;
        }
        let as_whole = (1..=path.len()).find_map(|length| {
            let from = path.prefix(length);
            let to = match replacement {
                Some(new) => Some(ValuePath(
                    new.strip_suffix(&path[length..])
                        .filter(|to| !to.is_empty())?
                        .to_vec(),
                )),
                None => None,
            };
            // Moving a map into itself would take along the comments that introduce it.
            if length < path.len() && to.as_ref().is_some_and(|to| to.starts_with(&from)) {
                return None;
            }
            let mut inside = leaves.iter().filter(|(leaf, _)| leaf.starts_with(&from));
            let agree = inside.all(|(leaf, _)| {
                find(leaf).is_some_and(|other| {
                    other.replacement == to.as_ref().map(|to| to.join(&leaf[length..]))
                        && (to.is_some() || other.refusal.is_some())
                })
            });
            agree.then(|| KeyMove {
                from: from.0,
                to: to.map(|to| to.0),
            })
        });
        moves.extend(as_whole);
    }
    // A refused key may be in the way of a moved one.
    moves.sort_by_key(|edit| edit.to.is_some());
    moves
}
