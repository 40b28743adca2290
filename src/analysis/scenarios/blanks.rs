//! Renders the blocks that an empty value leaves out, such as `with .Values.securityContext`.
//!
//! Nothing says what belongs in such a value, so the objects that come of it are not valid. They
//! still show a misspelled field, or a wrong indentation, in the template itself.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    explore::{Exploration, Scenario, ScenarioSource},
    required::blames,
    samples::{SAMPLE_WORD, is_switch, kubernetes_sample},
    switches::NAMING_KEYS,
};
use crate::{
    analysis::{
        install::{Budget, Installation, Refusal, Simulator, ValuePath},
        render::ChartErrorKind,
    },
    package::model::is_blank,
};

/// The number of renderings for the blank values that one scenario reads.
const MAX_TRIES: usize = 24;

/// Returns the blank values that the templates asked for, each with what it is.
pub(crate) fn blank_values<'a>(
    chart: &'a Simulator<'_>,
    values: &'a Value,
    installation: &Installation,
) -> Vec<(ValuePath, &'a Value)> {
    let read = installation.reads.named().into_iter().map(ValuePath);
    let blanks = read.filter_map(|path| {
        Some(chart.value_at(&path, values))
            .filter(|value| is_blank(value))
            .map(|value| (path, value))
    });
    blanks.collect()
}

/// Returns scenarios that fill in each blank value, beside the first scenario that reads it.
pub(crate) fn with_blanks_filled(explored: &Exploration<'_>, budget: &Budget) -> Vec<Scenario> {
    let (chart, mut seen) = (explored.chart, HashSet::new());
    let parents = explored
        .rendered()
        .enumerate()
        .filter(|(index, (scenario, _))| {
            *index == 0 || scenario.source == ScenarioSource::Generated
        });
    let jobs = parents.filter_map(|(_, (scenario, installation))| {
        let mut blanks = blank_values(chart, &scenario.values, installation);
        blanks.retain(|(path, current)| {
            let is_tried_already = is_switch(path.key())
                || NAMING_KEYS.contains(&path.key())
                || kubernetes_sample(path.key(), current).is_some();
            // A new key in a map that is printed would itself be an unknown field.
            let is_printed = installation.reads.lists_keys_of(&path.parent())
                && path.get(&chart.defaults).is_none();
            seen.insert(path.clone()) && chart.is_own(path) && !is_tried_already && !is_printed
        });
        let samples = Vec::from_iter(
            blanks
                .into_iter()
                .map(|(path, current)| (path, sample(current))),
        );
        (!samples.is_empty()).then_some((scenario, installation, samples))
    });
    let jobs = Vec::from_iter(jobs);
    let done = budget.map(&jobs, |(parent, similar, samples), budget| {
        fill(chart, parent, similar, samples.clone(), budget)
    });
    done.into_iter().flatten().collect()
}

/// Maps and lists get two entries, since one would fit on a line that is indented wrongly.
fn collections() -> [Value; 4] {
    let [first, second] = [
        json!({"example-a": SAMPLE_WORD}),
        json!({"example-b": SAMPLE_WORD}),
    ];
    [
        json!({"example-a": SAMPLE_WORD, "example-b": SAMPLE_WORD}),
        json!([first, second]),
        json!({"example-a": first, "example-b": second}),
        json!([SAMPLE_WORD, SAMPLE_WORD]),
    ]
}

fn sample(current: &Value) -> Value {
    let [map, list, ..] = collections();
    match current {
        Value::Object(_) => map,
        Value::Array(_) => list,
        _ => SAMPLE_WORD.into(),
    }
}

/// Tries all `samples` at once, and leaves out those that the chart can't take.
fn fill(
    chart: &Simulator<'_>,
    parent: &Scenario,
    similar: &Installation,
    samples: Vec<(ValuePath, Value)>,
    budget: &Budget,
) -> Vec<Scenario> {
    let (mut scenarios, mut pending) = (Vec::new(), vec![samples]);
    let variant = parent.variant(&chart.hints.optional_apis);
    for _ in 0..MAX_TRIES {
        let Some(mut samples) = pending.pop() else {
            break;
        };
        let values = (samples.iter()).fold(parent.values.clone(), |values, (path, sample)| {
            path.with(&values, sample.clone())
        });
        let outcome = chart.install(&values, variant, Some(similar), budget);
        let count = samples.len();
        let is_kept = match &outcome {
            Ok(_) => true,
            Err(Refusal::OverBudget) => break,
            Err(Refusal::Schema(violations)) => {
                let refused = Vec::from_iter(
                    violations
                        .iter()
                        .map(|violation| ValuePath::of_pointer(&violation.pointer, &values)),
                );
                samples
                    .retain(|(path, _)| !refused.iter().any(|refused| refused.starts_with(path)));
                false
            }
            Err(Refusal::Template(error, _)) if error.kind != ChartErrorKind::Output => {
                samples.retain(|(path, _)| !blames(error, path));
                false
            }
            // The template is only at fault if no shape of the value gives valid YAML, since an
            // empty default often has the wrong one.
            Err(Refusal::Template(..)) => {
                let fails_with = |other| match chart.install(
                    &samples[0].0.with(&parent.values, other),
                    variant,
                    Some(similar),
                    budget,
                ) {
                    // A list of strings that is indented wrongly becomes part of the line above.
                    Ok(other) => chart.problems(&other).found.iter().any(|problem| {
                        let value = problem
                            .object
                            .value
                            .pointer(problem.pointer())
                            .and_then(Value::as_str);
                        value.is_some_and(|text| text.contains(&format!(" - {SAMPLE_WORD}")))
                    }),
                    Err(refusal) => refusal
                        .template_error()
                        .is_some_and(|error| error.kind == ChartErrorKind::Output),
                };
                count == 1 && !samples[0].1.is_string() && collections().into_iter().all(fails_with)
            }
        };
        if is_kept {
            scenarios.push(Scenario {
                source: ScenarioSource::Sampled,
                values,
                filled: samples.into_iter().map(|(path, _)| path).collect(),
                has_optional_apis: parent.has_optional_apis,
                outcome,
            });
        } else if samples.len() < count {
            pending.extend((!samples.is_empty()).then_some(samples));
        } else if count > 1 {
            let second = samples.split_off(count / 2);
            pending.extend([second, samples]);
        }
    }
    scenarios
}
