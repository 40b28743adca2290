//! Tells a fault of a chart from a problem that a generated scenario has brought about itself.

use charthouse_gotemplate::Access;
use charthouse_kube::ProblemKind;
use charthouse_syntax::document;
use serde_json::Value;

use crate::analysis::{
    effects::Baseline,
    install::{Budget, Installation, ObjectProblem, Simulator, ValuePath},
    scenarios::{SAMPLE_WORD, Scenario, blank_values, is_switch, samples},
};

/// The number of unset values that are tried as the cause of a problem.
const MAX_TRIED: usize = 16;

/// Returns whether what Kubernetes refuses is a value that a generated scenario made up.
pub(super) fn is_made_up(
    chart: &Simulator<'_>,
    scenario: &Scenario,
    problem: &ObjectProblem,
) -> bool {
    let Some(found) = problem.object.value.pointer(problem.pointer()) else {
        return false;
    };
    let (parent, field) = problem.pointer().rsplit_once('/').unwrap_or_default();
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
        // A field such as `privileged` may need another one beside it to change.
        Value::Bool(true)
            if problem.kind() == Some(ProblemKind::Invalid) && !is_switch(path.key()) =>
        {
            let sibling = document::child_pointer(parent, path.key());
            problem.object.value.pointer(&sibling) == Some(value)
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

/// Returns whether the problem may only mean that the user has to set another value. `first` is
/// what the chart renders without this scenario's parts.
pub(super) fn needs_values(
    case: Baseline<'_>,
    problem: &ObjectProblem,
    first: &Installation,
    budget: &Budget,
) -> bool {
    let Baseline {
        chart,
        values,
        installation,
        ..
    } = case;
    let is_missing = match problem.kind() {
        None | Some(ProblemKind::UnknownField) => return false,
        Some(kind) => kind == ProblemKind::Missing,
    };
    let is_new = |path: &ValuePath| first.reads.access(path) == Access::None;
    let set = ValuePath::leaves(values);
    let is_beside_switch = |path: &ValuePath| {
        set.iter()
            .any(|(switch, _)| path.starts_with(&switch.parent()) && switch.len() > 1)
    };
    let mut unset = blank_values(chart, values, installation);
    unset.retain(|(path, value)| match is_missing {
        true => is_new(path) || is_beside_switch(path),
        false => is_new(path) && (value.is_string() || value.is_null()),
    });
    // A value that is named like the field is the most likely cause.
    let field = problem.pointer().to_lowercase();
    unset.sort_by_cached_key(|(path, _)| {
        (!field.contains(&path.key().to_lowercase()), !is_new(path))
    });
    let mut tries = Vec::from_iter(unset.iter().map(|(path, current)| {
        let samples = samples(chart, path, if is_missing { current } else { &Value::Null });
        Vec::from_iter(
            samples
                .into_iter()
                .take(if is_missing { 2 } else { 1 })
                .map(|sample| path.with(values, sample)),
        )
    }));
    if is_missing {
        let switches = installation.reads.named().into_iter().map(ValuePath);
        let off = switches.filter(|path| {
            is_new(path) && is_switch(path.key()) && *chart.value_at(path, values) == false
        });
        tries.extend(off.map(|path| vec![path.with(values, true.into())]));
    }
    let is_undecided = is_missing && tries.len() > MAX_TRIED;
    let key = problem.key();
    let ends_problem = |tried: &Value| {
        let found = chart.problems(&case.install(tried, budget).ok()?).found;
        let is_wrong_type = |other: &ObjectProblem| {
            other.kind() == Some(ProblemKind::WrongType) && other.key() != key
        };
        // A value of the wrong type hides the object's other problems.
        (!found.iter().any(is_wrong_type)).then(|| found.iter().all(|other| other.key() != key))
    };
    let is_found = tries.iter().take(MAX_TRIED).any(|tries| {
        let results = Vec::from_iter(tries.iter().filter_map(ends_problem));
        // A value of a shape that can't be guessed may be what is missing.
        results.contains(&true) || (is_missing && results.is_empty())
    });
    // With a blank in its place, the template has the field and only lacks its value.
    let is_present = problem.object.value.pointer(problem.pointer()).is_some();
    let is_blank_field = is_missing && is_present && !unset.is_empty();
    // A part that is switched off may have been the only item of a list.
    let is_emptied = is_missing && is_present && set.iter().any(|(_, value)| **value == false);
    is_found || is_undecided || is_blank_field || is_emptied
}
