//! Finds the values of a user's that a new version doesn't take where they are.

use std::collections::BTreeSet;

use charthouse_gotemplate::Access;
use charthouse_syntax::schema::Violation;
use serde_json::Value;

use crate::analysis::{
    effects::{Baseline, any_effect_alone},
    install::{Budget, Refusal, Simulator, ValuePath, Variant},
    scenarios::{Completed, blames, complete, is_switch, minimize},
};

const MAX_REFUSALS: usize = 100;

/// Which of a user's values are tried one by one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    All,
    /// Those that differ from the old defaults. A copy of a large `values.yaml` has too many others.
    Changed,
}

impl Scope {
    pub(super) fn has(self, old: Baseline<'_>, path: &ValuePath) -> bool {
        self == Self::All || !old.repeats_default(path)
    }
}

pub(super) struct LostValue {
    pub(super) path: ValuePath,
    pub(super) loss: Loss,
    pub(super) replacement: Option<ValuePath>,
}

/// What the new version does with a lost value.
pub(super) enum Loss {
    RefusedBySchema(Violation),
    RefusedByTemplate {
        reason: String,
        is_deliberate: bool,
    },
    Ignored,
    /// It is read as before, but something else decides the output.
    Overridden,
    /// It is ignored, but the user's other values already kept it from having an effect.
    Dormant,
    /// It is copied with the rest of its map, to other fields than before. The text says which.
    PassedOn(String),
    /// It repeats an old default, and is no longer read. It was not tried.
    OldDefault,
}

impl LostValue {
    fn new(path: ValuePath, loss: Loss) -> Self {
        Self {
            path,
            loss,
            replacement: None,
        }
    }

    pub(super) fn is_refused(&self) -> bool {
        matches!(
            self.loss,
            Loss::RefusedBySchema(_) | Loss::RefusedByTemplate { .. }
        )
    }
}

/// Removes the values that the new version refuses, until it renders.
pub(super) fn drop_refused(
    old: Baseline<'_>,
    chart: &Simulator<'_>,
    variant: Variant<'_>,
    budget: &Budget,
) -> (Vec<LostValue>, Completed) {
    let (mut values, mut lost) = (old.values.clone(), Vec::new());
    for _ in 0..MAX_REFUSALS {
        let mut refused = Vec::new();
        match chart.install(&values, variant, None, budget) {
            Err(Refusal::Schema(violations)) => {
                let leaves = ValuePath::leaves(&values);
                for violation in violations {
                    let path = ValuePath::of_pointer(&violation.pointer, &values);
                    let inside = (leaves.iter())
                        .filter(|(leaf, _)| !path.is_empty() && leaf.starts_with(&path));
                    refused.extend(
                        inside.map(|(leaf, _)| {
                            (leaf.clone(), Loss::RefusedBySchema(violation.clone()))
                        }),
                    );
                }
            }
            Err(Refusal::Template(..)) => {
                refused.extend(refused_by_template(chart, &values, variant, budget))
            }
            Ok(_) | Err(Refusal::OverBudget) => {}
        }
        let count = lost.len();
        for (path, loss) in refused {
            if path.get(&values).is_some() {
                values = path.without(&values);
                lost.push(LostValue::new(path, loss));
            }
        }
        if lost.len() == count {
            break;
        }
    }
    (lost, complete(chart, values, variant, None, budget))
}

/// Returns one value that makes a template fail. Others may lead to the same error.
fn refused_by_template(
    chart: &Simulator<'_>,
    values: &Value,
    variant: Variant<'_>,
    budget: &Budget,
) -> Option<(ValuePath, Loss)> {
    // Switching a part off would end any error in it, so missing values are filled in first.
    let failing = complete(chart, values.clone(), variant, None, budget);
    let Err(refusal @ Refusal::Template(error, trace)) = &failing.outcome else {
        return None;
    };
    if refusal.is_limit() {
        return None;
    }
    let install = |values: &Value| chart.install(values, variant, None, budget);
    let needed = minimize(&failing.values, |values| {
        install(values).is_err_and(|other| other.has_same_cause(refusal))
    });
    let leaves = ValuePath::leaves(&needed).into_iter().map(|(path, _)| path);
    let ranked = leaves
        .filter(|path| !failing.filled.contains(path))
        .filter_map(|path| {
            let renders_without = match install(&path.without(&needed)) {
                Err(other) if other.is_limit() || other.has_same_cause(refusal) => return None,
                outcome => outcome.is_ok(),
            };
            let is_gone = path.get(&chart.defaults).is_none();
            let rank = (
                blames(error, &path),
                renders_without,
                is_gone,
                !is_switch(path.key()),
            );
            // With a cluster, `lookup` may find what a parameter that still exists needs.
            (is_gone || !trace.asks_cluster).then_some((rank, path))
        });
    let loss = Loss::RefusedByTemplate {
        reason: error.brief(),
        is_deliberate: refusal.is_deliberate(),
    };
    Some((ranked.max()?.1, loss))
}

/// Returns the values of `old` that `new` accepts, but that no longer do what they did.
pub(super) fn ignored_values(
    old: Baseline<'_>,
    new: Baseline<'_>,
    scope: Scope,
    budget: &Budget,
) -> Vec<LostValue> {
    let (suspects, untried): (Vec<_>, Vec<_>) = (ValuePath::leaves(old.values).into_iter())
        .filter(|(path, _)| path.get(new.values).is_some() && is_suspect(old, new, path))
        .partition(|(path, _)| scope.has(old, path));
    let losses = budget.map(&suspects, |(path, value), budget| {
        let works_alone = |side: Baseline<'_>| {
            any_effect_alone((side.chart, side.installation), path, value, budget).is_some()
        };
        let loss = if new.has_effect(path, budget)? {
            passed_on(old, new, path, budget)?
        } else if old.has_effect(path, budget)? {
            Loss::Ignored
        } else {
            (works_alone(old) && !works_alone(new)).then_some(Loss::Dormant)?
        };
        Some(LostValue::new(path.clone(), loss))
    });
    let unread = untried.iter().filter_map(|(path, _)| {
        let mut prefixes = (1..=path.len()).map(|length| path.prefix(length));
        prefixes.find(|prefix| {
            old.repeats_default(prefix)
                && prefix.get(&new.chart.defaults).is_none()
                && new.installation.reads.access(prefix) == Access::None
        })
    });
    let unread = BTreeSet::from_iter(unread).into_iter();
    (losses.into_iter().flatten())
        .chain(unread.map(|path| LostValue::new(path, Loss::OldDefault)))
        .collect()
}

fn is_suspect(old: Baseline<'_>, new: Baseline<'_>, path: &ValuePath) -> bool {
    old.may_be_ignored_by(&new, path) || old.has_default_that_is_gone(&new, path)
}

/// Returns the values that `new` reads as before but no longer uses, as when the default of a new
/// parameter takes precedence.
pub(super) fn overridden_values(
    old: Baseline<'_>,
    new: Baseline<'_>,
    budget: &Budget,
) -> Vec<LostValue> {
    let mut changed = ValuePath::leaves(old.values);
    changed.retain(|(path, _)| {
        path.get(new.values).is_some()
            && old.installation.reads.access(path) != Access::None
            && !old.repeats_default(path)
            && !new.repeats_default(path)
            && !is_suspect(old, new, path)
    });
    let losses = budget.map(&changed, |(path, _), budget| {
        // The user may only have set it to get away from the old default, as the new default does.
        let is_like_old_default = || {
            path.get(&old.chart.defaults).is_none_or(|default| {
                (new.install(&path.with(new.values, default.clone()), budget))
                    .is_ok_and(|other| other.has_same_objects(new.installation))
            })
        };
        (!new.has_effect(path, budget)? && is_like_old_default() && old.has_effect(path, budget)?)
            .then(|| LostValue::new(path.clone(), Loss::Overridden))
    });
    losses.into_iter().flatten().collect()
}

/// Returns the loss of a value that `new` no longer asks for by its key, if it ends up elsewhere.
fn passed_on(
    old: Baseline<'_>,
    new: Baseline<'_>,
    path: &ValuePath,
    budget: &Budget,
) -> Option<Loss> {
    let accesses = [old, new].map(|side| side.installation.reads.access(path));
    if accesses != [Access::Named, Access::Listed] || path.get(&new.chart.defaults).is_some() {
        return None;
    }
    let (before, after) = (old.effect(path, budget)?, new.effect(path, budget)?);
    (!before.shares_field_with(&after)).then(|| Loss::PassedOn(after.describe()))
}
