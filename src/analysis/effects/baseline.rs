//! Tries other values beside some that render.

use charthouse_gotemplate::Access;
use serde_json::Value;

use super::effect::Effect;
use crate::analysis::{
    install::{Budget, Installation, Refusal, Simulator, ValuePath, Variant},
    scenarios::other_values,
};

/// A chart with values that render, from which other values are tried.
#[derive(Clone, Copy)]
pub(crate) struct Baseline<'a> {
    pub(crate) chart: &'a Simulator<'a>,
    pub(crate) values: &'a Value,
    pub(crate) variant: Variant<'a>,
    /// It has the reads.
    pub(crate) installation: &'a Installation,
}

impl Baseline<'_> {
    pub(crate) fn install(&self, values: &Value, budget: &Budget) -> Result<Installation, Refusal> {
        self.chart
            .install(values, self.variant, Some(self.installation), budget)
    }

    /// Returns whether the value at `path`, which the values set, can change the output. `None`
    /// means that the budget ran out.
    pub(crate) fn has_effect(&self, path: &ValuePath, budget: &Budget) -> Option<bool> {
        if self.installation.reads.access(path) == Access::None {
            return Some(false);
        }
        for values in self.variations(path) {
            match self.install(&values, budget) {
                Ok(other) if !other.has_same_objects(self.installation) => return Some(true),
                Err(Refusal::Template(..)) => return Some(true),
                Err(Refusal::OverBudget) => return None,
                Ok(_) | Err(Refusal::Schema(_)) => {}
            }
        }
        Some(false)
    }

    /// Returns what the value at `path` does, compared with the default or else with another value.
    pub(crate) fn effect(&self, path: &ValuePath, budget: &Budget) -> Option<Effect> {
        let others =
            (self.variations(path)).filter_map(|values| self.install(&values, budget).ok());
        (others.map(|other| Effect::between(&other, self.installation)))
            .find(|effect| !effect.is_empty())
    }

    /// Returns the values without the one at `path`, and then with others there.
    fn variations(&self, path: &ValuePath) -> impl Iterator<Item = Value> {
        let others = other_values(self.chart, path, self.chart.value_at(path, self.values));
        let others = (others.into_iter().take(2)).map(|other| path.with(self.values, other));
        [path.without(self.values)].into_iter().chain(others)
    }

    /// Returns whether `new` may ignore the value at `path`, which this version reads. It is only a
    /// cheap test of what is worth rendering.
    pub(crate) fn may_be_ignored_by(&self, new: &Baseline<'_>, path: &ValuePath) -> bool {
        let [before, after] = [self, new].map(|side| side.installation.reads.access(path));
        before != Access::None && (after < before || self.has_default_that_is_gone(new, path))
    }

    /// Returns whether the values at `path` only repeat this version's defaults.
    pub(crate) fn repeats_default(&self, path: &ValuePath) -> bool {
        (path.get(self.values)).is_some_and(|value| path.get(&self.chart.defaults) == Some(value))
    }

    /// Returns whether this version has a default at or around `path` that `new` lacks.
    pub(crate) fn has_default_that_is_gone(&self, new: &Baseline<'_>, path: &ValuePath) -> bool {
        let mut prefixes = (1..=path.len()).map(|length| path.prefix(length));
        prefixes.any(|prefix| {
            prefix.get(&self.chart.defaults).is_some() && prefix.get(&new.chart.defaults).is_none()
        })
    }
}
