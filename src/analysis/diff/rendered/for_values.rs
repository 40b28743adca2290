//! Finds what an upgrade does to one user's values and objects.

use std::collections::{HashMap, HashSet};

use charthouse_syntax::{schema::ViolationKind, yaml::KeyMove};
use serde_json::Value;

use super::{
    image_registries::doubled_registries,
    lost_values::{Loss, LostValue, Scope},
    migration::{Migration, migrate},
    object_differences::{self, ObjectDifference},
    parameters::{ignored, renamed},
    upgrade::{ObjectChange, object_changes},
};
use crate::analysis::{
    diff::{Change, ChangeRule, Impact},
    effects::{Baseline, Effect, any_effect_alone},
    install::{Budget, Installation, Simulator, Threads, ValuePath, Variant, helm_flags},
};

#[derive(Default)]
pub(in crate::analysis::diff) struct RenderedUpgrade {
    pub(in crate::analysis::diff) changes: Vec<Change>,
    /// It is `None` unless both versions rendered the values.
    pub(in crate::analysis::diff) objects: Option<Vec<ObjectDifference>>,
    /// Why the old version refuses the values, if it does.
    pub(in crate::analysis::diff) old_refusal: Option<String>,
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
            let reason = refusal.to_string();
            return RenderedUpgrade {
                changes: vec![Change::undecided(format!(
                    "the old version doesn't render these values: {reason}"
                ))],
                old_refusal: (!refusal.is_limit()).then_some(reason),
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
    let (mut budget, second_budget) = (budget, budget.another(1));
    let mut scope = Scope::All;
    let mut migration = migrate(old, new, variant, scope, budget);
    let leaves = ValuePath::leaves(values);
    if budget.was_exceeded() && leaves.iter().any(|(path, _)| old.repeats_default(path)) {
        (scope, budget) = (Scope::Changed, &second_budget);
        migration = migrate(old, new, variant, scope, budget);
    }
    let Migration {
        lost,
        result,
        has_tried_all,
    } = migration;

    let mut upgrade = RenderedUpgrade {
        moves: key_moves(&lost, values),
        ..RenderedUpgrade::default()
    };
    // A large map that moves as a whole is one change.
    const MAX_LISTED_IN_MAP: usize = 5;
    let mut listed = Vec::from_iter(&lost);
    for KeyMove { from, to } in &upgrade.moves {
        let inside = Vec::from_iter(lost.iter().filter(|lost| lost.path.starts_with(from)));
        if let Some(to) = to.clone().filter(|_| inside.len() > MAX_LISTED_IN_MAP) {
            listed.retain(|lost| !lost.path.starts_with(from));
            upgrade.changes.push(renamed(
                &ValuePath(from.clone()),
                &ValuePath(to),
                inside[0].is_refused(),
            ));
        }
    }
    // Running out of this budget only makes the descriptions shorter.
    let for_descriptions = Budget::share(Threads::One, 4);
    upgrade.changes.extend(listed.into_iter().map(|lost| {
        describe_lost(
            old,
            (new, result.outcome.as_ref().ok()),
            lost,
            &for_descriptions,
        )
    }));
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
            upgrade.changes.extend(doubled_registries(old, new));
            // Made-up values must not be shown as if they were the user's.
            if result.filled.is_empty() {
                upgrade.objects = Some(object_differences::between(old, new, budget));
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
        return upgrade;
    }
    if scope == Scope::Changed {
        upgrade.changes.push(untried(
            "those that equal the old defaults",
            "keep only the values that you changed, and compare again",
        ));
    }
    if !has_tried_all {
        upgrade.changes.push(untried(
            "some that both versions read in the same way",
            "look for them in the objects that differ, or compare a part of your values",
        ));
    }
    upgrade
}

/// Returns the change for the values that were left out, so that the others could be moved.
fn untried(which: &str, help: &str) -> Change {
    let description = format!("there are too many values, so {which} were not tried");
    let change = Change::new(
        ChangeRule::ParameterIgnored,
        "",
        Impact::Unknown,
        description,
    );
    Change {
        help: Some(help.to_owned()),
        ..change.likely()
    }
}

fn describe_lost(
    old: Baseline<'_>,
    (new, installation): (&Simulator<'_>, Option<&Installation>),
    lost: &LostValue,
    budget: &Budget,
) -> Change {
    let path = &lost.path;
    let harmless = |change: Change| Change {
        help: change.exception.is_none().then(|| "remove it".to_owned()),
        impact: Impact::Fix,
        ..change
    };
    match (&lost.replacement, &lost.loss) {
        (Some(replacement), _) => renamed(path, replacement, lost.is_refused()),
        (None, Loss::PassedOn(now)) => {
            let before = old.effect(path, budget).unwrap_or_default().describe();
            let description = format!(
                "is no longer a parameter, and is only copied; before, it {before}, and now it {now}"
            );
            Change::new(
                ChangeRule::ParameterIgnored,
                &path.to_string(),
                Impact::Breaking,
                description,
            )
            .in_parameters()
            .likely()
        }
        (None, Loss::OldDefault) => harmless(ignored(new, path, "you set it to the old default")),
        (None, Loss::Dormant) => harmless(ignored(
            new,
            path,
            "your other values already kept it from having one",
        )),
        (None, Loss::Ignored | Loss::Overridden) => {
            let with_parts = new.with_parts_on(path, &Value::Null);
            let works = |installation| {
                any_effect_alone((new, installation), path, path.get(old.values)?, budget)
            };
            let before = match old.install(&path.without(old.values), budget) {
                Ok(without) if without.has_same_objects(old.installation) => {
                    "you set it to the old default".to_owned()
                }
                Ok(without) => {
                    let effect = Effect::between(&without, old.installation);
                    if installation.is_some_and(|new| effect.only_removes_what_is_absent_from(new))
                    {
                        return harmless(ignored(new, path, "what it switched off is gone"));
                    }
                    format!("before, setting it {}", effect.describe())
                }
                Err(_) => "it had one before".to_owned(),
            };
            Change {
                help: (!with_parts.is_null() && works(old.installation).is_some()).then(|| {
                    format!(
                        "its part is off by default; switch it on with `{}`",
                        helm_flags(&with_parts)
                    )
                }),
                ..ignored(new, path, &before)
            }
        }
        (None, Loss::RefusedBySchema(violation)) if violation.kind == ViolationKind::Unknown => {
            Change::new(
                ChangeRule::ParameterRemoved,
                &path.to_string(),
                Impact::Breaking,
                "is no longer accepted".to_owned(),
            )
            .in_parameters()
        }
        (None, Loss::RefusedBySchema(violation)) => {
            Change::of_violation(&path.to_string(), violation)
        }
        (
            None,
            Loss::RefusedByTemplate {
                reason,
                is_deliberate,
            },
        ) => {
            let description = format!("makes the new version fail: {reason}");
            let change = Change::new(
                ChangeRule::RenderRefused,
                &path.to_string(),
                Impact::Breaking,
                description,
            );
            Change {
                is_fault: !is_deliberate,
                ..change.in_parameters()
            }
        }
    }
}

/// Returns the moves for `lost`. A map whose values all go to the same place is moved as a whole,
/// which keeps its comments together.
fn key_moves(lost: &[LostValue], values: &Value) -> Vec<KeyMove> {
    let (mut moves, mut remaining) = (Vec::new(), ValuePath::leaves(values));
    let by_path: HashMap<_, _> = lost.iter().map(|lost| (&lost.path, lost)).collect();
    let (renamed, others): (Vec<_>, Vec<_>) =
        lost.iter().partition(|lost| lost.replacement.is_some());
    let refused = others.into_iter().filter(|lost| lost.is_refused());
    for LostValue {
        path, replacement, ..
    } in renamed.iter().copied().chain(refused)
    {
        if moves
            .iter()
            .any(|earlier: &KeyMove| path.starts_with(&earlier.from))
        {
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
            let mut targets = renamed.iter().filter_map(|lost| lost.replacement.as_ref());
            if length < path.len() && targets.any(|target| target.starts_with(&from)) {
                return None;
            }
            let mut inside = remaining.iter().filter(|(leaf, _)| leaf.starts_with(&from));
            let agree = inside.all(|(leaf, _)| {
                by_path.get(leaf).is_some_and(|other| {
                    other.replacement == to.as_ref().map(|to| to.join(&leaf[length..]))
                        && (to.is_some() || other.is_refused())
                })
            });
            agree.then(|| KeyMove {
                from: from.0,
                to: to.map(|to| to.0),
            })
        });
        if let Some(edit) = as_whole {
            remaining.retain(|(leaf, _)| !leaf.starts_with(&edit.from));
            moves.push(edit);
        }
    }
    // A refused key is commented out last, where it stands, unless it is in the way of a moved one.
    let targets = Vec::from_iter(moves.iter().filter_map(|edit| edit.to.clone()));
    moves.sort_by_key(|edit| {
        edit.to.is_some() || !targets.iter().any(|to| to.starts_with(&edit.from))
    });
    moves
}
