//! Finds the objects that Kubernetes would refuse.

use std::collections::HashSet;

use charthouse_core::{Finding, Level};
use charthouse_kube::ProblemKind;
use serde_json::Value;

use super::{
    excuses::{is_made_up, needs_values},
    fault::{Fault, FaultKey, describe_place, describe_scenario},
};
use crate::analysis::{
    effects::Baseline,
    install::{Budget, Installation, ObjectProblem, Simulator, ValuePath, Variant},
    scenarios::{SAMPLE_WORD, Scenario, ScenarioSource, minimize},
};

/// Returns the problems of a scenario, other than those in the values that were made up for it.
fn suspects(
    chart: &Simulator<'_>,
    scenario: &Scenario,
    installation: &Installation,
) -> Vec<ObjectProblem> {
    let mut problems = chart.problems(installation).found;
    let is_unknown = |problem: &ObjectProblem| problem.kind() == Some(ProblemKind::UnknownField);
    // A misspelled field is missing too.
    let misspelled: HashSet<String> = (problems.iter().filter(|problem| is_unknown(problem)))
        .map(|problem| problem.object.to_string())
        .collect();
    problems.retain(|problem| match scenario.source {
        _ if problem.kind() == Some(ProblemKind::Missing)
            && misspelled.contains(&problem.object.to_string()) =>
        {
            false
        }
        ScenarioSource::Generated => !is_made_up(chart, scenario, problem),
        ScenarioSource::Sampled => {
            is_unknown(problem)
                && (!problem.pointer().contains(SAMPLE_WORD) || is_in_outer_list(scenario, problem))
        }
        ScenarioSource::Defaults | ScenarioSource::Written(_) => true,
    });
    problems
}

/// Returns whether `problem` is about the first item of a sampled list that is indented too little.
/// The item is then in an outer list, and the item before it has the list's key without a value.
fn is_in_outer_list(scenario: &Scenario, problem: &ObjectProblem) -> bool {
    let previous = || {
        let (item, _) = problem.pointer().rsplit_once('/')?;
        let (list, index) = item.rsplit_once('/')?;
        let index = index.parse::<usize>().ok()?.checked_sub(1)?;
        problem.object.value.pointer(list)?.get(index)?.as_object()
    };
    let last = previous().and_then(|keys| keys.iter().next_back());
    last.is_some_and(|(key, value)| {
        let is_sampled_list = |path: &ValuePath| {
            path.key().to_lowercase().ends_with(&key.to_lowercase())
                && path.get(&scenario.values).is_some_and(Value::is_array)
        };
        value.is_null() && scenario.filled.iter().any(is_sampled_list)
    })
}

/// Passes each rendering that is checked to `visit`: every scenario, and then the first one again
/// wherever templates may take other branches.
fn visit_renderings(
    chart: &Simulator<'_>,
    scenarios: &[&Scenario],
    budget: &Budget,
    mut visit: impl FnMut(&Scenario, Baseline<'_>),
) {
    let rendered = scenarios.iter().filter_map(|scenario| {
        let baseline = Baseline {
            chart,
            values: &scenario.values,
            variant: scenario.variant(&chart.hints.optional_apis),
            installation: scenario.outcome.as_ref().ok()?,
        };
        Some((*scenario, baseline))
    });
    rendered
        .clone()
        .for_each(|(scenario, baseline)| visit(scenario, baseline));
    for (scenario, usual) in rendered.take(1) {
        let releases = [chart.releases.first(), chart.releases.last()].map(|release| Variant {
            release: release.copied(),
            ..usual.variant
        });
        let upgrade = chart.hints.mentions_upgrade.then_some(Variant {
            is_upgrade: true,
            ..usual.variant
        });
        for variant in releases.into_iter().chain(upgrade) {
            if let Ok(installation) = &chart.install(
                usual.values,
                variant.with_reads(),
                Some(usual.installation),
                budget,
            ) {
                visit(
                    scenario,
                    Baseline {
                        variant,
                        installation,
                        ..usual
                    },
                );
            }
        }
    }
}

pub(super) fn keys(
    chart: &Simulator<'_>,
    scenarios: &[&Scenario],
    budget: &Budget,
) -> Vec<FaultKey> {
    let mut keys = Vec::new();
    visit_renderings(chart, scenarios, budget, |scenario, case| {
        keys.extend(
            suspects(chart, scenario, case.installation)
                .iter()
                .map(|problem| FaultKey::Object(problem.key())),
        );
    });
    keys
}

pub(super) fn faults(
    chart: &Simulator<'_>,
    scenarios: &[&Scenario],
    budget: &Budget,
) -> Vec<Fault> {
    let (mut faults, mut reported, mut excused) = (Vec::new(), HashSet::new(), HashSet::new());
    let first = scenarios
        .iter()
        .find_map(|scenario| scenario.outcome.as_ref().ok());
    visit_renderings(chart, scenarios, budget, |scenario, case| {
        let mut problems = suspects(chart, scenario, case.installation);
        problems.retain(|problem| !reported.contains(&problem.key()));
        if let Some(first) = first.filter(|_| scenario.source == ScenarioSource::Generated) {
            problems.retain(|problem| {
                let is_excused =
                    excused.contains(&problem.key()) || needs_values(case, problem, first, budget);
                excused.extend(is_excused.then(|| problem.key()));
                !is_excused
            });
        }
        reported.extend(problems.iter().map(ObjectProblem::key));
        if !problems.is_empty() {
            faults.extend(describe(&scenario.source, case, &problems, budget));
        }
    });
    faults
}

fn describe(
    source: &ScenarioSource,
    case: Baseline<'_>,
    problems: &[ObjectProblem],
    budget: &Budget,
) -> Vec<Fault> {
    let Baseline {
        chart,
        values,
        variant,
        installation,
    } = case;
    let refusing = chart.refusals_by_release((values, variant), installation, budget);
    let confirmed = Vec::from_iter(
        problems
            .iter()
            .filter_map(|problem| Some((problem, refusing.get(&problem.key())?))),
    );
    let fields = Vec::from_iter(
        confirmed
            .iter()
            .map(|(problem, _)| (&problem.object, problem.pointer())),
    );
    let chains = chart.locate((values, variant), installation, &fields, budget);
    let faults = confirmed
        .into_iter()
        .zip(chains)
        .map(|((problem, releases), chain)| {
            let key = problem.key();
            let find = |values: &Value, variant| {
                let other = chart
                    .install(values, variant, Some(installation), budget)
                    .ok()?;
                chart
                    .problems(&other)
                    .found
                    .into_iter()
                    .find(|other| other.key() == key)
            };
            // With fewer values, the object may have another name.
            let mut shown = problem.clone();
            let values = match source {
                ScenarioSource::Generated | ScenarioSource::Sampled => minimize(values, |values| {
                    find(values, variant).map(|found| shown = found).is_some()
                }),
                _ => values.clone(),
            };
            let apis = variant.apis.filter(|_| {
                find(
                    &values,
                    Variant {
                        apis: None,
                        ..variant
                    },
                )
                .is_none()
            });
            let when = if variant.is_upgrade {
                "in an upgrade, "
            } else {
                ""
            };
            let message = describe_scenario(source, &values, apis)
                + when
                + &shown.message(releases, &chart.releases);
            let mut finding = Finding::new(problem.rule(), "", message, problem.help());
            if releases.len() < chart.releases.len() {
                finding.level = Level::Warning;
            }
            // A wrong indentation makes every key of a value an unknown field.
            let subject = match problem.kind() {
                Some(ProblemKind::UnknownField) => "",
                _ => problem.pointer().rsplit('/').next().unwrap_or_default(),
            };
            Fault::new(
                describe_place(finding, &chain, &problem.object.template),
                FaultKey::Object(key),
                &chain,
                subject,
            )
        });
    faults.collect()
}
