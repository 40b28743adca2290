//! Renders each scenario of the old version with the new one, and collects what breaks.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    parameters::{Pair, parameter_changes},
    upgrade::{ObjectChange, object_changes},
};
use crate::analysis::{
    diff::{Change, ChangeRule, Impact},
    effects::Baseline,
    install::{Budget, Installation, Outcome, Refusal, Variant},
    render::ChartErrorKind,
    scenarios::{Exploration, Scenario, ScenarioSource, complete, minimize},
};

/// The number of changes whose witness is shortened, and whose template line is looked up.
const MAX_EXPLAINED: usize = 20;

/// The new version's side of one scenario.
struct Counterpart<'a> {
    variant: Variant<'a>,
    outcome: SharedOutcome<'a>,
    /// If the new version requires more values, the values and both versions' objects with them.
    completed: Option<(Value, Installation, Installation)>,
}

enum SharedOutcome<'a> {
    Explored(&'a Outcome),
    Own(Outcome),
}

impl Counterpart<'_> {
    fn outcome(&self) -> &Outcome {
        match &self.outcome {
            SharedOutcome::Explored(outcome) => outcome,
            SharedOutcome::Own(outcome) => outcome,
        }
    }
}

struct Comparison<'a> {
    old: &'a Exploration<'a>,
    new: &'a Exploration<'a>,
}

/// Returns the changes, and the number of scenarios that were compared. `has_schema_break` tells
/// whether comparing the schemas has already proven a break.
pub(in crate::analysis::diff) fn compare_scenarios(
    old: &Exploration<'_>,
    new: &Exploration<'_>,
    has_schema_break: bool,
    budget: &Budget,
) -> (Vec<Change>, usize) {
    let comparison = Comparison { old, new };
    let scenarios: Vec<_> = old.rendered().collect();
    let explored: HashMap<_, _> = (new.scenarios.iter())
        .map(|scenario| {
            (
                (scenario.values.to_string(), scenario.has_optional_apis),
                &scenario.outcome,
            )
        })
        .collect();
    let results = budget.map(&scenarios, |&(scenario, before), budget| {
        let counterpart = comparison.counterpart(scenario, before, &explored, budget);
        let mut changes = Vec::from_iter(counterpart.outcome().as_ref().err().and_then(
            |refusal| match refusal {
                Refusal::Schema(_) if has_schema_break => None,
                _ if refusal.is_limit() => None,
                _ => Some(ObjectChange::of_refusal(refusal)),
            },
        ));
        if let Some([old, new]) = comparison.pair(scenario, before, &counterpart) {
            changes.extend(object_changes(
                old,
                new,
                scenario.source != ScenarioSource::Generated,
                budget,
            ));
        }
        (counterpart, changes)
    });
    let (counterparts, found): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    let (mut changes, mut pairs, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut explained = 0;
    for (((scenario, before), counterpart), mut found) in
        scenarios.iter().zip(&counterparts).zip(found)
    {
        let pair = comparison.pair(scenario, before, counterpart);
        found.retain(|found| seen.insert((found.key.clone(), found.change.certainty)));
        for found in found {
            let is_explained = found.change.impact == Impact::Breaking && explained < MAX_EXPLAINED;
            explained += usize::from(is_explained);
            let values = pair
                .filter(|_| found.key.0 != ChangeRule::RenderRefused)
                .map_or(&scenario.values, |[old, _]| old.values);
            changes.push(match is_explained {
                true => {
                    comparison.explain(found, scenario, values, counterpart.variant, pair, budget)
                }
                false => found.change.with_witness(values.clone()),
            });
        }
        pairs.extend(pair);
    }
    changes.extend(parameter_changes(&pairs, budget));
    let is_over_limit = |counterpart: &Counterpart<'_>| {
        let refusal = counterpart.outcome().as_ref().err();
        refusal
            .and_then(Refusal::template_error)
            .is_some_and(|error| error.kind == ChartErrorKind::Limit)
    };
    if scenarios.is_empty() {
        let refusal = old
            .scenarios
            .iter()
            .find_map(|scenario| scenario.outcome.as_ref().err());
        let reason = refusal.unwrap_or(&Refusal::OverBudget);
        changes.push(Change::undecided(format!(
            "no values were found that the old version renders: {reason}"
        )));
    } else if !old.is_complete || budget.was_exceeded() || counterparts.iter().any(is_over_limit) {
        changes.push(Change::undecided(
            "a limit on the work was reached before everything had been tried",
        ));
    }
    (changes, counterparts.len())
}

impl<'a> Comparison<'a> {
    fn counterpart(
        &self,
        scenario: &Scenario,
        before: &Installation,
        explored: &HashMap<(String, bool), &'a Outcome>,
        budget: &Budget,
    ) -> Counterpart<'a> {
        let (chart, values) = (self.new.chart, &scenario.values);
        // A cluster that has the old version's custom resources also has their APIs.
        let has_custom = || {
            before
                .objects()
                .any(|object| !charthouse_kube::is_built_in_group(object.group_and_kind().0))
        };
        let has_apis =
            !chart.hints.optional_apis.is_empty() && (scenario.has_optional_apis || has_custom());
        let variant = Variant {
            apis: has_apis.then_some(&chart.hints.optional_apis),
            ..Variant::default()
        };
        let similar = self.new.rendered().next().map(|(_, first)| first);
        let outcome = match explored.get(&(values.to_string(), has_apis)) {
            Some(outcome) => SharedOutcome::Explored(outcome),
            None => {
                SharedOutcome::Own(chart.install(values, variant.with_reads(), similar, budget))
            }
        };
        let mut counterpart = Counterpart {
            variant,
            outcome,
            completed: None,
        };
        if counterpart
            .outcome()
            .as_ref()
            .is_err_and(Refusal::is_deliberate)
            && scenario.source == ScenarioSource::Defaults
        {
            let completed = complete(chart, values.clone(), variant, similar, budget);
            let old_variant = scenario
                .variant(&self.old.chart.hints.optional_apis)
                .with_reads();
            if let Ok(after) = completed.outcome
                && let Ok(before) =
                    self.old
                        .chart
                        .install(&completed.values, old_variant, Some(before), budget)
            {
                counterpart.completed = Some((completed.values, before, after));
            }
        }
        counterpart
    }

    fn pair<'p>(
        &'p self,
        scenario: &'p Scenario,
        before: &'p Installation,
        counterpart: &'p Counterpart<'p>,
    ) -> Option<Pair<'p>> {
        let (values, before, after) = match (counterpart.outcome(), &counterpart.completed) {
            (Ok(after), _) => (&scenario.values, before, after),
            (Err(_), completed) => completed
                .as_ref()
                .map(|(values, before, after)| (values, before, after))?,
        };
        Some(self.baselines(scenario, values, counterpart.variant, [before, after]))
    }

    fn baselines<'p>(
        &'p self,
        scenario: &Scenario,
        values: &'p Value,
        variant: Variant<'p>,
        [before, after]: [&'p Installation; 2],
    ) -> Pair<'p> {
        let old = Baseline {
            chart: self.old.chart,
            values,
            variant: scenario.variant(&self.old.chart.hints.optional_apis),
            installation: before,
        };
        let new = Baseline {
            chart: self.new.chart,
            values,
            variant,
            installation: after,
        };
        [old, new]
    }

    /// Returns the change with its template line, and with as few of `values` as show it.
    fn explain(
        &self,
        found: ObjectChange,
        scenario: &Scenario,
        values: &Value,
        variant: Variant<'_>,
        pair: Option<Pair<'_>>,
        budget: &Budget,
    ) -> Change {
        let ObjectChange {
            key,
            mut change,
            field,
        } = found;
        if let Some(([_, new], (object, pointer))) = pair.zip(field) {
            let chains = new.chart.locate(
                (values, variant),
                new.installation,
                &[(&object, &pointer)],
                budget,
            );
            change.chain = chains.concat();
        }
        let [old_similar, new_similar] = pair.map_or([None, None], |pair| {
            pair.map(|side| Some(side.installation))
        });
        let changes_for = |values: &Value| {
            let old_variant = scenario.variant(&self.old.chart.hints.optional_apis);
            let before = self
                .old
                .chart
                .install(values, old_variant, old_similar, budget)
                .ok()?;
            let mut changes = match self.new.chart.install(values, variant, new_similar, budget) {
                Ok(after) => {
                    let [old, new] = self.baselines(scenario, values, variant, [&before, &after]);
                    object_changes(old, new, true, budget)
                }
                Err(refusal) => vec![ObjectChange::of_refusal(&refusal)],
            };
            changes.retain(|other| other.key == key && other.change.certainty == change.certainty);
            changes.pop()
        };
        let mut smallest = None;
        let witness = minimize(values, |values| {
            changes_for(values)
                .map(|other| smallest = Some(other.change))
                .is_some()
        });
        // With fewer values, the object may have another name.
        if let Some(smallest) = smallest {
            (change.path, change.message) = (smallest.path, smallest.message);
        }
        if key.0 == ChangeRule::RenderRefused
            && let Err(Refusal::Template(error, trace)) =
                self.new
                    .chart
                    .install(&witness, variant, new_similar, budget)
        {
            let located = self
                .new
                .chart
                .locate_error(&error, &witness, variant, budget);
            change = ObjectChange::of_refusal(&Refusal::Template(located, trace)).change;
        }
        change.with_witness(witness)
    }
}
