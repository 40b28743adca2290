//! Renders a chart's scenarios: its defaults, its author's examples, and generated ones.
//!
//! A generated scenario is an earlier one with one more switch, which the earlier one's templates
//! read. So a switch inside an optional part is tried with that part on, and an unread one never.

use std::collections::BTreeSet;

use charthouse_core::limits;
use serde_json::{Value, json};

use super::{
    required::{Completed, complete},
    switches::{Switch, SwitchFinder, SwitchKind},
};
use crate::{
    analysis::install::{
        Budget, Coverage, Installation, Outcome, Refusal, Simulator, ValuePath, Variant,
    },
    package::ResolvedPackage,
};

/// Values that the chart's author wrote: an example or a test case.
pub(crate) struct WrittenScenario {
    pub(crate) name: String,
    pub(crate) values: Value,
}

impl WrittenScenario {
    /// Returns the readable examples in the package's own archive.
    pub(crate) fn examples(package: &ResolvedPackage) -> Vec<Self> {
        let examples = package
            .format()
            .examples(&package.id.name, &package.files)
            .into_iter();
        let read = examples.filter_map(|(name, values)| Some((name, values.ok()?)));
        (read.filter(|(_, values)| values.is_object()))
            .map(|(name, values)| Self { name, values })
            .collect()
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum ScenarioSource {
    Defaults,
    Written(String),
    Generated,
    /// A generated scenario whose blank values are filled in without knowing what they mean.
    Sampled,
}

pub(crate) struct Scenario {
    pub(crate) source: ScenarioSource,
    pub(crate) values: Value,
    /// The required values that were made up.
    pub(crate) filled: Vec<ValuePath>,
    /// Whether the cluster has the optional APIs that the chart asks for.
    pub(crate) has_optional_apis: bool,
    pub(crate) outcome: Outcome,
}

pub(crate) struct Exploration<'a> {
    pub(crate) chart: &'a Simulator<'a>,
    /// The scenarios, with the fewest values first.
    pub(crate) scenarios: Vec<Scenario>,
    /// False if a limit left scenarios untried.
    pub(crate) is_complete: bool,
}

impl Scenario {
    pub(crate) fn variant<'a>(&self, optional_apis: &'a BTreeSet<String>) -> Variant<'a> {
        Variant {
            apis: self.has_optional_apis.then_some(optional_apis),
            ..Variant::default()
        }
    }

    fn generated(completed: Completed, has_optional_apis: bool) -> Self {
        Self {
            source: ScenarioSource::Generated,
            values: completed.values,
            filled: completed.filled,
            has_optional_apis,
            outcome: completed.outcome,
        }
    }
}

impl<'a> Exploration<'a> {
    pub(crate) fn new(
        chart: &'a Simulator<'a>,
        written: &[WrittenScenario],
        budget: &Budget,
    ) -> Self {
        let mut explored = Self {
            chart,
            scenarios: Vec::new(),
            is_complete: true,
        };
        let defaults = explored.run_written(ScenarioSource::Defaults, &json!({}), budget);
        let needs_values = defaults.outcome.is_err();
        explored.scenarios.push(defaults);
        if needs_values {
            let completed = complete(chart, json!({}), Variant::default(), None, budget);
            if !completed.filled.is_empty() {
                explored
                    .scenarios
                    .push(Scenario::generated(completed, false));
            }
        }
        let examples = budget.map(written, |example, budget| {
            explored.run_written(
                ScenarioSource::Written(example.name.clone()),
                &example.values,
                budget,
            )
        });
        explored.scenarios.extend(examples);
        if let Some(base) = explored
            .scenarios
            .iter()
            .position(|scenario| scenario.outcome.is_ok())
        {
            explored.generate(base, budget);
        }
        explored.is_complete &= !budget.was_exceeded();
        (explored.scenarios)
            .retain(|scenario| !matches!(scenario.outcome, Err(Refusal::OverBudget)));
        (explored.scenarios)
            .sort_by_cached_key(|scenario| ValuePath::leaves(&scenario.values).len());
        explored
    }

    /// Returns the scenarios that render, each with its objects.
    pub(crate) fn rendered(&self) -> impl Iterator<Item = (&Scenario, &Installation)> {
        (self.scenarios.iter())
            .filter_map(|scenario| Some((scenario, scenario.outcome.as_ref().ok()?)))
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for (_, installation) in self.rendered() {
            coverage.add(
                &Vec::from_iter(installation.objects()),
                &self.chart.releases,
            );
        }
        let is_refused = |scenario: &&Scenario| {
            scenario.source == ScenarioSource::Generated
                && scenario.outcome.as_ref().is_err_and(Refusal::is_deliberate)
        };
        coverage.refused_scenarios = self.scenarios.iter().filter(is_refused).count();
        coverage.not_checked.extend(
            (!self.is_complete).then(|| "the scenarios beyond the limit on work".to_owned()),
        );
        coverage
    }

    fn run_written(&self, source: ScenarioSource, values: &Value, budget: &Budget) -> Scenario {
        let similar = self.rendered().next().map(|(_, installation)| installation);
        let run = |has_optional_apis: bool| {
            let variant = Variant {
                apis: has_optional_apis.then_some(&self.chart.hints.optional_apis),
                ..Variant::default()
            };
            Scenario {
                source: source.clone(),
                values: values.clone(),
                filled: Vec::new(),
                has_optional_apis,
                outcome: self
                    .chart
                    .install(values, variant.with_reads(), similar, budget),
            }
        };
        let plain = run(false);
        let may_need_apis = plain.outcome.is_err() && !self.chart.hints.optional_apis.is_empty();
        (may_need_apis
            .then(|| run(true))
            .filter(|retried| retried.outcome.is_ok()))
        .unwrap_or(plain)
    }

    fn generate(&mut self, base: usize, budget: &Budget) {
        let chart = self.chart;
        let has_optional_apis = !chart.hints.optional_apis.is_empty();
        let variant = Variant {
            apis: Some(&chart.hints.optional_apis),
            ..Variant::default()
        };
        let (mut finder, mut searched) = (SwitchFinder::new(chart), self.scenarios.len());
        let mut pending: Vec<(usize, Switch)> = Vec::new();
        let mut search = |scenarios: &[Scenario], index: usize| {
            let Scenario {
                values, outcome, ..
            } = &scenarios[index];
            let found = outcome
                .iter()
                .flat_map(|installation| finder.find(values, installation));
            Vec::from_iter(found.map(|switch| (index, switch)))
        };
        if has_optional_apis {
            let (kind, changes) = (SwitchKind::On, Vec::new());
            pending.push((base, Switch { kind, changes }));
        }
        pending.extend(search(&self.scenarios, base));
        let mut room = limits::SCENARIOS;
        while let Some(first) = pending.iter().map(|(_, switch)| switch.kind).min() {
            let jobs: Vec<_> = (pending
                .extract_if(.., |(_, switch)| switch.kind == first)
                .take(room))
            .collect();
            let done = budget.map(&jobs, |(parent, switch), budget| {
                let parent = &self.scenarios[*parent];
                let values = (switch.changes.iter())
                    .fold(parent.values.clone(), |values, (path, value)| {
                        path.with(&values, value.clone())
                    });
                let mut completed =
                    complete(chart, values, variant, parent.outcome.as_ref().ok(), budget);
                completed.filled.extend(parent.filled.iter().cloned());
                Scenario::generated(completed, has_optional_apis)
            });
            if done.is_empty() {
                self.is_complete = false;
                return;
            }
            room -= done.len();
            self.scenarios.extend(done);
            for index in searched..self.scenarios.len() {
                pending.extend(search(&self.scenarios, index));
            }
            searched = self.scenarios.len();
        }
    }
}
