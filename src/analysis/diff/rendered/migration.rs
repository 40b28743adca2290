//! Finds the values that give a new version the effect that a user's values had in the old one.

use std::collections::HashSet;

use charthouse_kube::ProblemKind;
use serde_json::Value;

use super::lost_values::{Loss, LostValue, Scope, drop_refused, ignored_values, overridden_values};
use crate::analysis::{
    effects::{Baseline, Effect, Replacements, any_effect_alone, effect_alone},
    install::{Budget, Installation, ObjectProblem, Simulator, ValuePath, Variant},
    scenarios::{Completed, complete, other_values},
};

/// A value may only have an effect once another has been moved, so the search is repeated.
const MAX_ROUNDS: usize = 4;

pub(super) struct Migration {
    pub(super) lost: Vec<LostValue>,
    /// The new version with the values that it takes, the moved ones, and made-up required ones.
    pub(super) result: Completed,
    /// False if there were too many values to look for all that are overridden.
    pub(super) has_tried_all: bool,
}

/// Works out the migration of the values of `old`.
pub(super) fn migrate(
    old: Baseline<'_>,
    chart: &Simulator<'_>,
    variant: Variant<'_>,
    scope: Scope,
    budget: &Budget,
) -> Migration {
    let (mut lost, result) = drop_refused(old, chart, variant, budget);
    let Ok(installation) = &result.outcome else {
        return Migration {
            lost,
            result,
            has_tried_all: true,
        };
    };
    let new = Baseline {
        chart,
        values: &result.values,
        variant,
        installation,
    };
    lost.extend(ignored_values(old, new, scope, budget));
    // Few of these are lost, so they must not use up the budget of the values that are.
    let for_overridden = budget.another(2);
    if !budget.was_exceeded() {
        lost.extend(overridden_values(old, new, &for_overridden));
    }
    let has_tried_all = !for_overridden.was_exceeded();
    if lost.is_empty() {
        return Migration {
            lost,
            result,
            has_tried_all,
        };
    }
    let without_lost = |values: &Value| {
        lost.iter()
            .fold(values.clone(), |values, lost| lost.path.without(&values))
    };
    let mut mover = Mover {
        old: Side::new(old, without_lost(old.values), budget),
        new: Side::new(new, without_lost(new.values), budget),
        given: old.values,
        filled: result.filled.clone(),
        scope,
        budget,
    };
    for _ in 0..MAX_ROUNDS {
        if !mover.move_all(&ValuePath::default(), &mut lost) {
            break;
        }
    }
    if lost.iter().any(|lost| lost.replacement.is_some()) {
        lost.retain(|lost| !mover.restore(lost));
    }
    let replacements = Replacements::new(new, &old.chart.defaults);
    for lost in &mut lost {
        // By itself, an overridden value may seem to work where it needs its old key as well.
        if mover.is_pending(lost) && !matches!(lost.loss, Loss::Overridden) {
            lost.replacement = mover.move_alone(&lost.path, &replacements);
        }
    }
    let values = mover
        .filled
        .iter()
        .fold(mover.new.values, |values, path| path.without(&values));
    // What can't be moved stays in the user's file, and these are still read.
    let staying = lost.iter().filter(|lost| {
        lost.replacement.is_none() && matches!(lost.loss, Loss::PassedOn(_) | Loss::Overridden)
    });
    let values = (staying.filter_map(|lost| Some((&lost.path, lost.path.get(old.values)?))))
        .fold(values, |values, (path, value)| {
            overlaid(&values, path, value)
        });
    let result = complete(chart, values, variant, Some(installation), budget);
    Migration {
        lost,
        result,
        has_tried_all,
    }
}

/// One version, with the values that have been carried over so far.
struct Side<'a> {
    start: Baseline<'a>,
    values: Value,
    /// It is `None` while the version needs a value that has not been carried over yet.
    installation: Option<Installation>,
}

impl<'a> Side<'a> {
    fn new(start: Baseline<'a>, values: Value, budget: &Budget) -> Self {
        let installation = start
            .chart
            .install(
                &values,
                start.variant.with_reads(),
                Some(start.installation),
                budget,
            )
            .ok();
        Self {
            start,
            values,
            installation,
        }
    }

    /// Returns the effect of `value` at `path`, compared with `other` there or with nothing.
    fn effect(
        &self,
        path: &ValuePath,
        value: &Value,
        other: Option<&Value>,
        budget: &Budget,
    ) -> Option<Effect> {
        let similar = self
            .installation
            .as_ref()
            .unwrap_or(self.start.installation);
        let install = |value: &Value| {
            let values = overlaid(&self.values, path, value);
            self.start
                .chart
                .install(&values, self.start.variant, Some(similar), budget)
                .ok()
        };
        let after = install(value)?;
        let effect = match other {
            Some(other) => Effect::between(&install(other)?, &after),
            None => Effect::between(self.installation.as_ref()?, &after),
        };
        (!effect.is_empty()).then_some(effect)
    }
}

struct Mover<'a> {
    old: Side<'a>,
    new: Side<'a>,
    given: &'a Value,
    /// The made-up values of the new version, which a moved value may replace.
    filled: Vec<ValuePath>,
    scope: Scope,
    budget: &'a Budget,
}

impl<'a> Mover<'a> {
    fn is_pending(&self, lost: &LostValue) -> bool {
        // A switch that is still read now needs another switch, and has not been replaced by one.
        let is_needed = matches!(lost.loss, Loss::Overridden)
            && lost.path.get(self.given).is_some_and(Value::is_boolean);
        lost.replacement.is_none() && !is_needed && self.scope.has(self.old.start, &lost.path)
    }

    /// Keeps an ignored value where it is, if a moved switch has made it work again. Returns whether it has.
    fn restore(&mut self, lost: &LostValue) -> bool {
        let path = &lost.path;
        let (Some(now), Some(value)) = (&self.new.installation, path.get(self.given)) else {
            return false;
        };
        let may_work = self.is_pending(lost)
            && matches!(lost.loss, Loss::Ignored)
            && now.reads.access(path) > self.new.start.installation.reads.access(path)
            && !self.is_taken(path);
        if may_work
            && let Some(side) = self.can_take(path, value)
            && self.are_all_effective(&side, std::slice::from_ref(path))
        {
            self.new = side;
            return true;
        }
        false
    }

    /// Moves what can be moved at or inside `path`, whole maps first. Returns whether anything moved.
    fn move_all(&mut self, path: &ValuePath, lost: &mut [LostValue]) -> bool {
        let is_pending = |lost: &&LostValue| lost.path.starts_with(path) && self.is_pending(lost);
        let pending: Vec<ValuePath> = lost
            .iter()
            .filter(is_pending)
            .map(|lost| lost.path.clone())
            .collect();
        let Some(value) = path.get(self.given).filter(|_| !pending.is_empty()) else {
            return false;
        };
        if !path.is_empty()
            && pending.len() == ValuePath::leaves(value).len().max(1)
            && let Some(target) = self.find_target(path, value, &pending)
        {
            for lost in lost.iter_mut().filter(|lost| lost.path.starts_with(path)) {
                lost.replacement = Some(target.join(&lost.path[path.len()..]));
            }
            self.filled.retain(|filled| !filled.starts_with(&target));
            for (side, path) in [(&mut self.old, path), (&mut self.new, &target)] {
                *side = Side::new(side.start, overlaid(&side.values, path, value), self.budget);
            }
            return true;
        }
        let mut keys = Vec::from_iter(value.as_object().into_iter().flat_map(|map| map.keys()));
        // A number of replicas may add the workload that the values beside it belong to.
        keys.sort_by_key(|key| !key.to_lowercase().contains("replica"));
        keys.into_iter().fold(false, |moved, key| {
            self.move_all(&path.join(std::slice::from_ref(key)), lost) | moved
        })
    }

    /// Returns where `value`, which has the `leaves`, has the effect that it had at `path`.
    fn find_target(
        &self,
        path: &ValuePath,
        value: &Value,
        leaves: &[ValuePath],
    ) -> Option<ValuePath> {
        let Self {
            old, new, budget, ..
        } = self;
        let baseline = Baseline {
            values: &new.values,
            installation: new.installation.as_ref()?,
            ..new.start
        };
        let replacements = Replacements::new(baseline, &old.start.chart.defaults);
        let mut targets = replacements.of(path);
        for leaf in leaves.iter().filter(|leaf| *leaf != path).take(2) {
            let inside = &leaf[path.len()..];
            let found = replacements
                .of(leaf)
                .into_iter()
                .filter_map(|found| Some(ValuePath(found.strip_suffix(inside)?.to_vec())));
            targets.extend(Vec::from_iter(
                found.filter(|found| !found.is_empty() && !targets.contains(found)),
            ));
        }
        let moved = |target: &ValuePath| {
            Vec::from_iter(leaves.iter().map(|leaf| target.join(&leaf[path.len()..])))
        };
        targets.retain(|target| {
            target != path && !moved(target).iter().any(|leaf| self.is_taken(leaf))
        });
        // A value that equals a default only shows its effect beside another value.
        let others = if leaves[0] == *path {
            other_values(old.start.chart, path, value)
        } else {
            Vec::new()
        };
        let comparisons = [None].into_iter().chain(others.iter().take(2).map(Some));
        let effects: Vec<_> = comparisons
            .filter_map(|other| Some((other, old.effect(path, value, other, budget)?)))
            .collect();
        targets.into_iter().find(|target| {
            let has_same_effect = effects.iter().any(|(other, effect)| {
                new.effect(target, value, *other, budget)
                    .is_some_and(|found| effect.matches_for(value, &found))
            });
            has_same_effect
                && self.can_take(target, value).is_some_and(|side| {
                    leaves[0] == *path || self.are_all_effective(&side, &moved(target))
                })
        })
    }

    /// Moves the value at `path` to where it has the same effect by itself, and returns that place.
    fn move_alone(&mut self, path: &ValuePath, replacements: &Replacements) -> Option<ValuePath> {
        let [old, new] =
            [&self.old, &self.new].map(|side| (side.start.chart, side.start.installation));
        let value = path.get(self.given)?;
        let (other, effect) = any_effect_alone(old, path, value, self.budget)?;
        let (target, moved) = replacements.of(path).into_iter().find_map(|target| {
            let found = (!self.is_taken(&target))
                .then(|| effect_alone(new, &target, value, other.as_ref(), self.budget))??;
            let moved =
                (effect.matches_for(value, &found)).then(|| self.can_take(&target, value))??;
            // The new version may pass on a value that the old one rightly left out.
            let [before, after] = [&self.new, &moved]
                .map(|side| Some(new.0.problems(side.installation.as_ref()?).keys()));
            after?.is_subset(&before?).then_some((target, moved))
        })?;
        self.new = moved;
        Some(target)
    }

    /// Returns whether the user's values already have something at `path`, or in the way of it.
    fn is_taken(&self, path: &ValuePath) -> bool {
        let mut set = (1..=path.len())
            .filter_map(|length| Some((length, path.prefix(length).get(&self.new.values)?)));
        set.any(|(length, set)| length == path.len() || !set.is_object())
            && !self.filled.contains(path)
    }

    /// Returns the new version with `value` at `target`, unless that gives an object a wrong form, or
    /// removes the last object of a kind that the user has.
    fn can_take(&self, target: &ValuePath, value: &Value) -> Option<Side<'a>> {
        let values = overlaid(&self.new.values, target, value);
        let moved = Side::new(self.new.start, values, self.budget);
        let (before, after) = (
            self.new.installation.as_ref()?,
            moved.installation.as_ref()?,
        );
        let [wrong_before, wrong_after] = [before, after].map(|installation| {
            let problems = self.new.start.chart.problems(installation).found;
            let wrong = problems.iter().filter(|problem| {
                matches!(
                    problem.kind(),
                    Some(ProblemKind::WrongType | ProblemKind::UnknownField)
                )
            });
            HashSet::<_>::from_iter(wrong.map(ObjectProblem::key))
        });
        let [installed, before, after] =
            [self.old.start.installation, before, after].map(|installation| {
                HashSet::<_>::from_iter(installation.resources().map(|object| object.kind()))
            });
        let keeps_kinds = installed
            .intersection(&before)
            .all(|kind| after.contains(kind));
        (keeps_kinds && wrong_after.is_subset(&wrong_before)).then_some(moved)
    }

    fn are_all_effective(&self, moved: &Side<'_>, leaves: &[ValuePath]) -> bool {
        moved.installation.as_ref().is_some_and(|installation| {
            let baseline = Baseline {
                values: &moved.values,
                installation,
                ..moved.start
            };
            leaves
                .iter()
                .all(|leaf| baseline.has_effect(leaf, self.budget) == Some(true))
        })
    }
}

/// Returns `values` with `value` merged in at `path`.
fn overlaid(values: &Value, path: &ValuePath, value: &Value) -> Value {
    let mut merged = values.clone();
    charthouse_syntax::document::overlay(&mut merged, &path.with(&Value::Null, value.clone()));
    merged
}
