//! Finds the parameters that a new version ignores or has renamed, by setting them in both.

use std::collections::{BTreeMap, HashSet};

use charthouse_gotemplate::Access;
use serde_json::Value;

use super::upgrade::ObjectChange;
use crate::analysis::{
    diff::{Change, ChangeRule, Exception, Impact},
    effects::{Baseline, Effect, Replacements},
    install::{Budget, Installation, Refusal, Simulator, ValuePath},
    scenarios::{is_switch, other_values},
};

/// The number of values that are tried in a map that is ignored as a whole. One proves the break,
/// and the others only find renames.
const MAX_TRIED_IN_MAP: usize = 16;

/// The same values in the old and the new version.
pub(super) type Pair<'a> = [Baseline<'a>; 2];

struct Suspect {
    pair: usize,
    path: ValuePath,
    /// The outermost map around it that the new version doesn't read at all, or else the path.
    unread: ValuePath,
}

/// What the new version does with a value that had an effect.
struct Verdict {
    witness: Value,
    did: String,
    response: Response,
    replacement: Option<ValuePath>,
}

enum Response {
    Ignores,
    Refuses(Refusal),
}

/// Returns whether a template names `path` or a value in it.
fn is_named(chart: &Simulator<'_>, path: &ValuePath) -> bool {
    (chart.surface().reads_of(path)).any(|read| read.path.starts_with(path))
}

/// Returns the change for a value that had no effect in `new`. `before` says what it did in the old
/// version.
pub(super) fn ignored(new: &Simulator<'_>, path: &ValuePath, before: &str) -> Change {
    let exception = is_named(new, path).then_some(Exception::StillRead);
    let description = match exception {
        Some(_) => {
            format!("is still read, but has no effect unless other values change; {before}")
        }
        None => format!("no longer has an effect; {before}"),
    };
    let change = Change::new(
        ChangeRule::ParameterIgnored,
        &path.to_string(),
        Impact::Breaking,
        description,
    );
    Change {
        exception,
        ..change.in_parameters()
    }
}

pub(super) fn parameter_changes(pairs: &[Pair<'_>], budget: &Budget) -> Vec<Change> {
    let Some([_, first]) = pairs.first() else {
        return Vec::new();
    };
    let suspects = suspects(pairs);
    let mut replacements = BTreeMap::new();
    for suspect in &suspects {
        let [old, new] = pairs[suspect.pair];
        (replacements.entry(suspect.pair))
            .or_insert_with(|| Replacements::new(new, &old.chart.defaults));
    }
    let verdicts = budget.map(&suspects, |suspect, budget| {
        try_parameter(
            pairs[suspect.pair],
            &suspect.path,
            &replacements[&suspect.pair],
            budget,
        )
    });
    let mut by_map = BTreeMap::<&ValuePath, Vec<(&ValuePath, Verdict)>>::new();
    for (suspect, verdict) in suspects.iter().zip(verdicts) {
        by_map
            .entry(&suspect.unread)
            .or_default()
            .extend(verdict.map(|verdict| (&suspect.path, verdict)));
    }
    let (mut changes, mut refusals) = (Vec::new(), HashSet::new());
    for (unread, verdicts) in by_map {
        let mut is_map_reported = false;
        let has_renames = verdicts
            .iter()
            .any(|(_, verdict)| verdict.replacement.is_some());
        for (path, verdict) in verdicts {
            let change = match (&verdict.replacement, &verdict.response) {
                (Some(new), response) => {
                    renamed(path, new, matches!(response, Response::Refuses(_)))
                }
                (None, Response::Ignores)
                    if !has_renames && path != unread && !is_named(first.chart, unread) =>
                {
                    if std::mem::replace(&mut is_map_reported, true) {
                        continue;
                    }
                    ignored(
                        first.chart,
                        unread,
                        &format!("before, setting `{path}` {}", verdict.did),
                    )
                }
                (None, Response::Ignores) => ignored(
                    first.chart,
                    path,
                    &format!("before, setting it {}", verdict.did),
                ),
                (None, Response::Refuses(refusal @ Refusal::Template(..))) => {
                    let found = ObjectChange::of_refusal(refusal);
                    if !refusals.insert(found.key) {
                        continue;
                    }
                    found.change
                }
                // The comparison of the schemas reports this.
                (None, Response::Refuses(_)) => continue,
            };
            changes.push(change.with_witness(verdict.witness));
        }
    }
    changes
}

pub(super) fn renamed(old: &ValuePath, new: &ValuePath, is_refused: bool) -> Change {
    let fate = if is_refused {
        "is no longer accepted"
    } else {
        "no longer has an effect"
    };
    let description = format!("{fate}; it is now `{new}`");
    Change {
        replacement: Some(new.to_string()),
        ..Change::new(
            ChangeRule::ParameterRenamed,
            &old.to_string(),
            Impact::Breaking,
            description,
        )
        .in_parameters()
    }
}

/// Returns the parameters to try, each in the first scenario in which the old version reads it.
fn suspects(pairs: &[Pair<'_>]) -> Vec<Suspect> {
    let Some([first, _]) = pairs.first() else {
        return Vec::new();
    };
    let mut unseen = Vec::from_iter(
        ValuePath::leaves(&first.chart.defaults)
            .into_iter()
            .map(|(path, _)| path),
    );
    let (mut seen, mut suspects) = (HashSet::new(), Vec::new());
    for (pair, [old, new]) in pairs.iter().enumerate() {
        let reads = &old.installation.reads;
        let declared = unseen.extract_if(.., |path| reads.access(path) != Access::None);
        for path in declared.chain(reads.named().into_iter().map(ValuePath)) {
            let is_leaf = || {
                old.chart
                    .value_at(&path, old.values)
                    .as_object()
                    .is_none_or(|map| map.is_empty())
            };
            if seen.insert(path.clone())
                && old.chart.is_own(&path)
                && is_leaf()
                && old.may_be_ignored_by(new, &path)
            {
                let mut prefixes = (1..path.len()).map(|length| path.prefix(length));
                let unread =
                    prefixes.find(|prefix| new.installation.reads.access(prefix) == Access::None);
                let unread = unread.unwrap_or_else(|| path.clone());
                suspects.push(Suspect { pair, path, unread });
            }
        }
    }
    suspects.sort_by_key(|suspect| {
        (
            !is_switch(suspect.path.key()),
            suspect.pair,
            suspect.path.len(),
        )
    });
    let mut counts = BTreeMap::<ValuePath, usize>::new();
    let ranked = suspects.into_iter().map(|suspect| {
        let count = counts.entry(suspect.unread.clone()).or_default();
        *count += 1;
        (*count, suspect)
    });
    // If the budget runs out, each map has had its turn.
    let mut ranked = Vec::from_iter(ranked.filter(|(rank, _)| *rank <= MAX_TRIED_IN_MAP));
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, suspect)| suspect).collect()
}

fn try_parameter(
    [old, new]: Pair<'_>,
    path: &ValuePath,
    replacements: &Replacements,
    budget: &Budget,
) -> Option<Verdict> {
    let current = old.chart.value_at(path, old.values);
    let known_problems = old.chart.problems(old.installation).keys();
    // Values that Kubernetes would refuse are no user's values.
    let is_plausible = |changed: &Installation| {
        old.chart
            .problems(changed)
            .keys()
            .is_subset(&known_problems)
    };
    let (value, effect) = other_values(old.chart, path, current)
        .into_iter()
        .find_map(|value| {
            let changed = old
                .install(&path.with(old.values, value.clone()), budget)
                .ok()?;
            let effect = Effect::between(old.installation, &changed);
            (!effect.is_empty() && is_plausible(&changed)).then_some((value, effect))
        })?;
    let witness = path.with(old.values, value.clone());
    let with_old_value = || new.install(&path.with(new.values, current.clone()), budget);
    let response = match new.install(&path.with(new.values, value.clone()), budget) {
        Ok(changed) if !changed.has_same_objects(new.installation) => return None,
        // The value that was tried may be the new default.
        Ok(_)
            if !current.is_null()
                && with_old_value()
                    .is_ok_and(|other| !other.has_same_objects(new.installation)) =>
        {
            return None;
        }
        Ok(_) if path.get(old.values).is_some() && new.has_effect(path, budget)? => return None,
        Ok(_) => Response::Ignores,
        Err(Refusal::OverBudget) => return None,
        Err(refusal) => Response::Refuses(refusal),
    };
    let has_default = |path: &ValuePath| path.get(&new.chart.defaults).is_some();
    let mut candidates = replacements.of(path);
    // If the defaults still have the old key and not the new one, a template has misspelled it.
    candidates.retain(|candidate| has_default(candidate) || !has_default(path));
    let replacement = candidates.into_iter().find(|candidate| {
        let install =
            |value: &Value| new.install(&candidate.with(new.values, value.clone()), budget);
        install(&value).is_ok_and(|changed| match changed.has_same_objects(new.installation) {
            true => install(current)
                .is_ok_and(|before| effect.matches(&Effect::between(&before, &changed))),
            false => effect.matches(&Effect::between(new.installation, &changed)),
        })
    });
    Some(Verdict {
        witness,
        did: effect.describe(),
        response,
        replacement,
    })
}
