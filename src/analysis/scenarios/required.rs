//! Fills in the values that a chart requires.

use serde_json::Value;

use super::samples::samples;
use crate::{
    analysis::{
        install::{Budget, Installation, Outcome, Refusal, Simulator, ValuePath, Variant},
        render::{ChartError, ChartErrorKind},
    },
    package::model::is_blank,
};

const MAX_FILLED: usize = 20;
const MAX_CANDIDATES: usize = 4;

pub(crate) struct Completed {
    pub(crate) values: Value,
    /// The values that were made up.
    pub(crate) filled: Vec<ValuePath>,
    pub(crate) outcome: Outcome,
}

/// Renders `values`, and adds made-up ones for as long as the chart asks for them.
pub(crate) fn complete(
    chart: &Simulator<'_>,
    values: Value,
    variant: Variant<'_>,
    similar: Option<&Installation>,
    budget: &Budget,
) -> Completed {
    let install = |values: &Value| chart.install(values, variant.with_reads(), similar, budget);
    let mut state = Completed {
        outcome: install(&values),
        values,
        filled: Vec::new(),
    };
    while let Err(refusal) = &state.outcome
        && state.filled.len() < MAX_FILLED
    {
        let wanted = wanted(chart, &state.values, refusal).into_iter();
        let wanted = wanted
            .filter(|path| !state.filled.contains(path))
            .take(MAX_CANDIDATES);
        let mut attempts = wanted.flat_map(|path| {
            let mut samples = match chart.value_at(&path, &state.values) {
                Value::Bool(false) => vec![true.into()],
                current => samples(chart, &path, current),
            };
            // A map in place of a misspelled key would hide the mistake.
            if !refusal.is_deliberate() && path.get(&chart.defaults).is_none() {
                samples.retain(|sample| !sample.is_object());
            }
            samples
                .into_iter()
                .map(move |sample| (path.clone(), sample))
        });
        let progress = attempts.find_map(|(path, sample)| {
            let values = path.with(&state.values, sample);
            let outcome = install(&values);
            let is_stuck = outcome
                .as_ref()
                .is_err_and(|next| next.has_same_cause(refusal) || rejects(next, &path));
            (!is_stuck).then_some((path, values, outcome))
        });
        let Some((path, values, outcome)) = progress else {
            break;
        };
        state.filled.push(path);
        (state.values, state.outcome) = (values, outcome);
    }
    state
}

/// Returns whether `refusal` is about the value at `path` itself.
fn rejects(refusal: &Refusal, path: &ValuePath) -> bool {
    match refusal {
        Refusal::Schema(violations) => violations
            .iter()
            .any(|violation| violation.pointer == path.pointer()),
        Refusal::Template(error, _) => !refusal.is_deliberate() && blames(error, path),
        Refusal::OverBudget => true,
    }
}

/// Returns whether the value at `path` may have caused `error`.
pub(crate) fn blames(error: &ChartError, path: &ValuePath) -> bool {
    let field = format!(".{}", path.key());
    match culprit(error) {
        Some(culprit) => culprit.starts_with(path),
        None => error
            .chain
            .iter()
            .any(|place| has_word(&place.source, &field)),
    }
}

fn culprit(error: &ChartError) -> Option<ValuePath> {
    let pointer = error.value.as_ref()?.pointer.as_deref()?;
    Some(ValuePath::of_pointer(pointer, &Value::Null))
}

/// Returns the values that `refusal` may be asking for, the most likely first.
fn wanted(chart: &Simulator<'_>, values: &Value, refusal: &Refusal) -> Vec<ValuePath> {
    let is_unset = |path: &ValuePath| {
        let is_in_list =
            (1..path.len()).any(|end| chart.value_at(&path.prefix(end), values).is_array());
        !path.is_empty() && !is_in_list && is_blank(chart.value_at(path, values))
    };
    let (error, trace) = match refusal {
        Refusal::Schema(violations) => {
            let paths = violations
                .iter()
                .map(|violation| ValuePath::of_pointer(&violation.pointer, values));
            return paths.filter(is_unset).collect();
        }
        Refusal::Template(error, trace) => (error, trace),
        Refusal::OverBudget => return Vec::new(),
    };
    let mut wanted = Vec::from_iter(culprit(error).filter(is_unset));
    let read: Vec<ValuePath> = trace.reads.named().into_iter().map(ValuePath).collect();
    if refusal.is_deliberate() {
        let is_off = |path: &ValuePath| *chart.value_at(path, values) == false && path.len() > 1;
        let named = read
            .iter()
            .filter(|path| has_word(&error.message, &path.to_string()));
        wanted.extend(named.filter(|path| is_unset(path) || is_off(path)).cloned());
    }
    if error.kind != ChartErrorKind::Output {
        let is_mentioned = |path: &&ValuePath| {
            blames(error, path) || (refusal.is_deliberate() && has_word(&error.message, path.key()))
        };
        let others = read
            .iter()
            .filter(|path| is_unset(path) && !wanted.contains(path));
        wanted.extend(Vec::from_iter(others.filter(is_mentioned).cloned()));
    }
    wanted
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric();
    text.match_indices(word).any(|(start, _)| {
        let continues = word.starts_with(is_letter) && text[..start].ends_with(is_letter);
        !continues && !text[start + word.len()..].starts_with(is_letter)
    })
}
