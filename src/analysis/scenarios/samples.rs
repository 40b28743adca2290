//! Makes up values for a parameter, from its schema, its default and its name.

use serde_json::{Value, json};

use crate::{
    analysis::install::{Simulator, ValuePath},
    package::model::is_blank,
};

/// Most made-up strings have this word, by which they are recognized in the output.
pub(crate) const SAMPLE_WORD: &str = "example";

/// Returns whether a value with this key usually adds or removes a part of a chart.
pub(crate) fn is_switch(key: &str) -> bool {
    ["enabled", "enable", "create", "install"].contains(&key)
}

/// Returns a value that Kubernetes accepts, if `key` is the usual name of one of its fields and
/// `current` has that field's shape.
pub(super) fn kubernetes_sample(key: &str, current: &Value) -> Option<Value> {
    let key = key.to_lowercase();
    let ends_with = |ends: &[&str]| ends.iter().any(|end| key.ends_with(end));
    Some(match current {
        // Some charts want labels under this key, and others a whole selector.
        _ if !is_blank(current) || key == "selectorlabels" => return None,
        Value::Object(_) if ends_with(&["annotations", "labels", "nodeselector"]) => {
            json!({"example-a": "example", "example-b": "example"})
        }
        Value::Object(_) if key == "resources" => {
            json!({"limits": {"memory": "1Gi"}, "requests": {"cpu": "100m"}})
        }
        Value::Object(_) if key == "affinity" => {
            let term = json!({"matchExpressions": [{"key": "example", "operator": "Exists"}]});
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}})
        }
        Value::Array(_) if key == "tolerations" => {
            json!([{"key": "example", "operator": "Exists"}])
        }
        Value::String(_) | Value::Null if ends_with(&["classname", "storageclass"]) => {
            SAMPLE_WORD.into()
        }
        _ => return None,
    })
}

/// Returns values to try for a parameter that is blank, the most plausible first.
pub(crate) fn samples(chart: &Simulator<'_>, path: &ValuePath, current: &Value) -> Vec<Value> {
    let parameter = chart.parameter_in_schema(path);
    let mut allowed = allowed_values(chart, path);
    allowed.retain(|value| !is_blank(value));
    if !allowed.is_empty() {
        return allowed;
    }
    let text = sample_text(path.key());
    let (map, number) = (json!({"example": "example"}), json!(1));
    let lists = [json!([text]), json!([{"name": "example"}])];
    let has_type = |name| parameter.is_some_and(|parameter| parameter.type_name.starts_with(name));
    let mut samples = Vec::from_iter(kubernetes_sample(path.key(), current));
    samples.extend(
        parameter
            .iter()
            .flat_map(|parameter| parameter.examples.first())
            .cloned(),
    );
    match current {
        Value::Object(_) => samples.push(map),
        Value::Array(_) => samples.extend(lists),
        _ if has_type("integer") || has_type("number") => samples.extend([json!(8080), number]),
        _ if has_type("boolean") || is_switch(path.key()) => samples.push(true.into()),
        _ if has_type("object") => samples.extend([json!({}), map]),
        _ if has_type("array") || has_type("[") => samples.extend(lists),
        Value::String(_) => samples.extend([text, number]),
        _ => samples.extend([text, number, map].into_iter().chain(lists)),
    }
    samples
}

fn sample_text(key: &str) -> Value {
    let key = key.to_lowercase();
    let by_end = [
        ("port", json!(8080)),
        ("url", json!("https://example.com")),
        ("endpoint", json!("https://example.com")),
        ("host", json!("example.com")),
        ("hostname", json!("example.com")),
        ("domain", json!("example.com")),
        ("email", json!("user@example.com")),
        ("path", json!("/example")),
        ("size", json!("1Gi")),
        ("ip", json!("192.0.2.1")),
    ];
    let found = by_end.into_iter().find(|(end, _)| key.ends_with(end));
    found.map_or(SAMPLE_WORD.into(), |(_, sample)| sample)
}

/// Returns the values that the schema lists, or else those that templates compare with.
fn allowed_values(chart: &Simulator<'_>, path: &ValuePath) -> Vec<Value> {
    const MAX_VALUES: usize = 4;
    let listed = (chart.parameter_in_schema(path))
        .and_then(|parameter| parameter.constraints.get("enum")?.as_array());
    match listed {
        Some(listed) => listed.iter().take(MAX_VALUES).cloned().collect(),
        None => chart
            .hints
            .choices(path)
            .take(MAX_VALUES)
            .map(Value::from)
            .collect(),
    }
}

/// Returns values to try in place of `current`, to see whether the parameter has an effect.
pub(crate) fn other_values(chart: &Simulator<'_>, path: &ValuePath, current: &Value) -> Vec<Value> {
    let mut others = match current {
        _ if is_blank(current) => samples(chart, path, current),
        Value::Bool(flag) => vec![(!flag).into()],
        Value::Number(number) => match number.as_i64() {
            Some(number) => vec![
                number.saturating_add(1).into(),
                number.saturating_sub(1).into(),
            ],
            None => vec![number.as_f64().map(|number| number / 2.0).into()],
        },
        Value::String(text) => {
            let mut others = allowed_values(chart, path);
            let standard = STANDARD_CHOICES
                .iter()
                .find(|choices| choices.contains(&&**text));
            others.extend(
                standard
                    .into_iter()
                    .flatten()
                    .map(|choice| Value::from(*choice)),
            );
            // A quantity, a duration or a version keeps its form with another first digit.
            let is_numeric = text.starts_with(|c: char| c.is_ascii_digit());
            others.extend(is_numeric.then(|| format!("1{text}").into()));
            others.push(sample_text(path.key()));
            others
        }
        Value::Array(items) => vec![json!(items[1..]), json!([&items[..], &items[..1]].concat())],
        _ => vec![Value::Null],
    };
    others.retain(|other| other != current);
    others
}

/// The choices of Kubernetes fields that charts often pass on without a schema.
const STANDARD_CHOICES: [[&str; 2]; 9] = [
    ["ClusterIP", "LoadBalancer"],
    ["NodePort", "ClusterIP"],
    ["IfNotPresent", "Always"],
    ["TCP", "UDP"],
    ["ReadWriteOnce", "ReadWriteMany"],
    ["RollingUpdate", "Recreate"],
    ["OrderedReady", "Parallel"],
    ["Cluster", "Local"],
    ["Prefix", "ImplementationSpecific"],
];
