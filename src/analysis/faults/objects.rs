//! Finds the objects that Kubernetes would refuse.

use std::collections::HashSet;

use charthouse_core::{Finding, Level};
use charthouse_kube::ProblemKind;
use serde_json::Value;

use super::fault::{Fault, FaultKey, describe_place, describe_scenario};
use crate::{
    analysis::{
        install::{Budget, Installation, ObjectProblem, ProblemKey, Simulator, ValuePath, Variant},
        scenarios::{
            Exploration, SAMPLE_WORD, Scenario, ScenarioSource, is_switch, minimize, samples,
        },
    },
    package::model::is_blank,
};

/// The number of blank values that are tried as the cause of a problem.
const MAX_BLANKS: usize = 12;

/// Returns the problems of a scenario, other than those that only say that a generated one needs
/// more values, or better ones than those made up.
fn suspects(
    chart: &Simulator<'_>,
    scenario: &Scenario,
    installation: &Installation,
) -> Vec<ObjectProblem> {
    let mut problems = chart.problems(installation).found;
    // A misspelled field is missing too.
    let with_unknown_fields: HashSet<String> = (problems.iter())
        .filter(|problem| problem.kind() == Some(ProblemKind::UnknownField))
        .map(|problem| problem.object.to_string())
        .collect();
    problems.retain(|problem| {
        let is_missing = problem.kind() == Some(ProblemKind::Missing);
        let is_excused = scenario.source == ScenarioSource::Generated
            && (is_missing || is_made_up(chart, scenario, problem));
        !is_excused && !(is_missing && with_unknown_fields.contains(&problem.object.to_string()))
    });
    problems
}

/// Returns whether what Kubernetes refuses is a value that a generated scenario made up.
fn is_made_up(chart: &Simulator<'_>, scenario: &Scenario, problem: &ObjectProblem) -> bool {
    let Some(found) = problem.object.value.pointer(problem.pointer()) else {
        return false;
    };
    let field = problem.pointer().rsplit('/').next().unwrap_or_default();
    if problem.kind() == Some(ProblemKind::UnknownField) {
        return field == SAMPLE_WORD;
    }
    let is_source = |(path, value): (ValuePath, &Value)| match value {
        // A choice, such as a Service's type, may also need another value beside it to change.
        Value::String(_)
            if path.parent().join(&[field.to_owned()]).get(&chart.defaults) == Some(found) =>
        {
            problem.kind() == Some(ProblemKind::Invalid)
        }
        _ if value != found => false,
        // Charts write `false` for "not set", whatever the type of the value is.
        Value::Bool(_) => !is_switch(path.key()) && path.key() == field,
        _ => scenario.filled.contains(&path) || problem.kind() == Some(ProblemKind::Invalid),
    };
    (!scenario.filled.is_empty() && found.to_string().contains(SAMPLE_WORD))
        || ValuePath::leaves(&scenario.values)
            .into_iter()
            .any(is_source)
}

pub(super) fn keys(explored: &Exploration<'_>) -> Vec<FaultKey> {
    let problems = (explored.rendered())
        .flat_map(|(scenario, installation)| suspects(explored.chart, scenario, installation));
    problems
        .map(|problem| FaultKey::Object(problem.key()))
        .collect()
}

pub(super) fn faults(explored: &Exploration<'_>, budget: &Budget) -> Vec<Fault> {
    let chart = explored.chart;
    let (mut faults, mut reported) = (Vec::new(), HashSet::new());
    let mut report = |scenario, installation: &Installation, release| {
        let mut problems = suspects(chart, scenario, installation);
        problems.retain(|problem| !reported.contains(&problem.key()));
        let case = Case {
            chart,
            scenario,
            installation,
            variant: Variant {
                release,
                ..scenario.variant(&chart.hints.optional_apis)
            },
            budget,
        };
        if scenario.source == ScenarioSource::Generated {
            let first = explored.rendered().next().map(|(_, first)| first);
            problems.retain(|problem| !case.is_caused_by_blank(problem, first));
        }
        reported.extend(problems.iter().map(ObjectProblem::key));
        faults.extend(case.describe(&problems));
    };
    for (scenario, installation) in explored.rendered() {
        report(scenario, installation, None);
    }
    // Templates may take other branches for other releases.
    for (scenario, installation) in explored.rendered().take(1) {
        for release in [chart.releases.first(), chart.releases.last()]
            .into_iter()
            .flatten()
        {
            let variant = Variant {
                release: Some(*release),
                ..scenario.variant(&chart.hints.optional_apis)
            };
            if let Ok(other) = chart.install(&scenario.values, variant, Some(installation), budget)
            {
                report(scenario, &other, variant.release);
            }
        }
    }
    faults
}

/// One rendering of a scenario that has problems.
struct Case<'a> {
    chart: &'a Simulator<'a>,
    scenario: &'a Scenario,
    installation: &'a Installation,
    variant: Variant<'a>,
    budget: &'a Budget,
}

impl Case<'_> {
    /// Returns whether `values` give the problem, or `None` if they don't render.
    fn has_problem(&self, values: &Value, variant: Variant<'_>, key: &ProblemKey) -> Option<bool> {
        let installation = self
            .chart
            .install(values, variant, Some(self.installation), self.budget)
            .ok()?;
        Some(self.chart.problems(&installation).keys().contains(key))
    }

    /// Returns whether setting a string that this part reads, and `first` doesn't, ends the problem.
    fn is_caused_by_blank(&self, problem: &ObjectProblem, first: Option<&Installation>) -> bool {
        if !matches!(
            problem.kind(),
            Some(ProblemKind::Invalid | ProblemKind::WrongType | ProblemKind::Duplicate)
        ) {
            return false;
        }
        let values = &self.scenario.values;
        let read = self.installation.reads.named().into_iter().map(ValuePath);
        let mut blanks = read.filter(|path| {
            let value = self.chart.value_at(path, values);
            is_blank(value)
                && (value.is_string() || value.is_null())
                && first.is_none_or(|first| first.reads.access(path) == Default::default())
        });
        blanks.by_ref().take(MAX_BLANKS).any(|path| {
            let sample = samples(self.chart, &path, &"".into()).swap_remove(0);
            self.has_problem(&path.with(values, sample), self.variant, &problem.key())
                == Some(false)
        })
    }

    fn describe(&self, problems: &[ObjectProblem]) -> Vec<Fault> {
        if problems.is_empty() {
            return Vec::new();
        }
        let Self {
            chart,
            scenario,
            variant,
            budget,
            ..
        } = *self;
        let rendering = (&scenario.values, variant);
        let refusing = chart.refusals_by_release(rendering, self.installation, budget);
        let confirmed: Vec<_> = (problems.iter())
            .filter_map(|problem| Some((problem, refusing.get(&problem.key())?)))
            .collect();
        let fields = Vec::from_iter(
            confirmed
                .iter()
                .map(|(problem, _)| (&problem.object, problem.pointer())),
        );
        let chains = chart.locate(rendering, self.installation, &fields, budget);
        let faults = confirmed
            .into_iter()
            .zip(chains)
            .map(|((problem, releases), chain)| {
                let key = problem.key();
                let shows =
                    |values: &Value, variant| self.has_problem(values, variant, &key) == Some(true);
                let values = match scenario.source {
                    ScenarioSource::Generated => {
                        minimize(&scenario.values, |values| shows(values, variant))
                    }
                    _ => scenario.values.clone(),
                };
                let apis = variant.apis.filter(|_| {
                    !shows(
                        &values,
                        Variant {
                            apis: None,
                            ..variant
                        },
                    )
                });
                let message = describe_scenario(&scenario.source, &values, apis)
                    + &problem.message(releases, &chart.releases);
                let mut finding = Finding::new(problem.rule(), "", message, problem.help());
                if releases.len() < chart.releases.len() {
                    finding.level = Level::Warning;
                }
                let subject = match problem.kind() {
                    Some(ProblemKind::UnknownField) => "",
                    _ => problem.pointer().rsplit('/').next().unwrap_or_default(),
                };
                let finding = describe_place(finding, &chain, &problem.object.template);
                Fault::new(finding, FaultKey::Object(key), &chain, subject)
            });
        faults.collect()
    }
}
