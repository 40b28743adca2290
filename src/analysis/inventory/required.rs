//! Makes up the values that a version's schemas need in addition to its defaults.

use charthouse_schema_diff::accepted_values;
use charthouse_syntax::{
    document::child_pointer,
    schema::{Contract, Violation},
};
use serde_json::{Value, json};

use crate::{analysis::install::ValuePath, package::ResolvedPackage};

/// The sample for a string. Kubernetes accepts it as a name and as a host.
const PLACEHOLDER: &str = "change-me";
/// Each attempt validates all values.
const MAX_ATTEMPTS: usize = 40;

/// Returns values that all of `contracts` accept, as far as any can be found. The first contract
/// has to keep null defaults.
pub(super) fn values(package: &ResolvedPackage, contracts: &[&dyn Contract]) -> Value {
    let violations = |values: &Value| -> Vec<Violation> {
        let each = contracts.iter().map(|contract| contract.violations(values));
        each.flatten().collect()
    };
    let mut values = json!({});
    let Some(first) = contracts
        .first()
        .filter(|_| !violations(&values).is_empty())
    else {
        return values;
    };
    values = accepted_values(*first).unwrap_or(values);
    // What the solver can't decide still gets a placeholder, so that the user sees what to set.
    for violation in violations(&values).iter().take(MAX_ATTEMPTS) {
        let path = ValuePath::of_pointer(&violation.pointer, &values);
        if !path.is_empty() && path.get(&values).is_none() {
            values = path.with(&values, PLACEHOLDER.into());
        }
    }

    // The solver's values are the shortest ones. An example or a placeholder says more.
    let model = package.parameters();
    let parameters = model.map(|model| model.parameters).unwrap_or_default();
    let mut attempts = Vec::new();
    for (path, value) in ValuePath::leaves(&values) {
        add_placeholders(path.pointer(), value, &mut attempts);
        let name = path.to_string();
        let parameter = parameters.iter().find(|parameter| parameter.path == name);
        let example = parameter.and_then(|parameter| parameter.examples.first());
        attempts.extend(example.map(|example| (path.pointer(), example.clone())));
    }
    let mut refused = violations(&values).len();
    for (pointer, sample) in attempts.into_iter().take(MAX_ATTEMPTS) {
        let mut changed = values.clone();
        if let Some(place) = changed.pointer_mut(&pointer) {
            *place = sample;
        }
        let count = violations(&changed).len();
        if count <= refused {
            (values, refused) = (changed, count);
        }
    }
    values
}

/// Adds the placeholder for each string in `value`, which is at `pointer`.
fn add_placeholders(pointer: String, value: &Value, attempts: &mut Vec<(String, Value)>) {
    match value {
        Value::String(_) => attempts.push((pointer, PLACEHOLDER.into())),
        Value::Array(items) => (items.iter().enumerate()).for_each(|(index, item)| {
            add_placeholders(format!("{pointer}/{index}"), item, attempts)
        }),
        Value::Object(keys) => (keys.iter()).for_each(|(key, inner)| {
            add_placeholders(child_pointer(&pointer, key), inner, attempts)
        }),
        _ => {}
    }
}
