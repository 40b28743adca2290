//! Validates the values that a chart passes to its subcharts against the subcharts' schemas, and
//! the values that Helm adds for the subcharts against the chart's own schema.

use std::collections::HashSet;

use charthouse_core::{Files, Finding, Rule};
use charthouse_syntax::{
    document,
    schema::{Contract, Violation, ViolationKind},
};
use serde_json::Value;

use super::{
    chart_tree::{Chart, MergeError},
    manifest::CHART,
    schema::SCHEMA,
    values::HelmVersion,
    values::{self, VALUES},
};
use crate::package::required_values::is_unset_required_value;

pub(super) fn check(files: &Files, examples: &Files) -> Vec<Finding> {
    let too_costly = |reason: String, help: &str| {
        let path = if files.contains_key(VALUES) {
            VALUES
        } else {
            CHART
        };
        let message = format!("no values can be checked against this chart: {reason}");
        vec![Finding::new(Rule::TooCostly, path, message, help)]
    };
    let chart = match Chart::read(files, HelmVersion::Three) {
        Ok(chart) => chart,
        Err(MergeError::NotAdmitted | MergeError::InvalidValues(_)) => return Vec::new(),
        Err(excess) => {
            return too_costly(
                excess.to_string(),
                "move large data to separate files, or split the chart",
            );
        }
    };
    // Admission has already reported that the chart's own schema exceeds a limit.
    let is_reported = chart
        .schema
        .as_ref()
        .is_some_and(|schema| schema.compiled.exceeded_limit().is_some());
    if is_reported || chart.subcharts.is_empty() {
        return Vec::new();
    }
    if let Some(excess) = chart.schema_error() {
        return too_costly(excess.message, &excess.help);
    }
    // The author of a parent chart is not responsible for violations that a subchart has by itself.
    let mut known = HashSet::new();
    for (declared, subchart) in &chart.subcharts {
        let alone = subchart.merge(&Value::Null);
        let violations = alone
            .violations()
            .into_iter()
            .map(|located| located.violation);
        for violation in
            violations.filter(|violation| !is_unset_required_value(violation, &alone.values))
        {
            let (pointer, kind, value) = violation_key(&violation, &alone.values);
            known.insert((
                document::child_pointer("", declared.key()) + &pointer,
                kind,
                value,
            ));
        }
    }
    let mut findings = Vec::new();
    let own_defaults = Value::Object(chart.defaults.clone());
    let defaults = values::defaults(files).map(|document| Ok((VALUES, document)));
    for file in defaults
        .into_iter()
        .chain(values::read_examples(examples, chart.size.values))
    {
        let (path, file) = match file {
            Ok(read) => read,
            Err(excess) => {
                findings.push(*excess);
                break;
            }
        };
        let is_example = path != VALUES;
        let merged = chart.merge(if is_example {
            &file.value
        } else {
            &Value::Null
        });
        let mut reported = Vec::new();
        for located in merged.violations() {
            let pointer = &located.violation.pointer;
            let key = violation_key(&located.violation, &merged.values);
            let is_expected = match is_example {
                // Helm 4 drops a null default.
                true => key.2 == Some(Value::Null) && file.value.pointer(pointer).is_none(),
                false => is_unset_required_value(&located.violation, &merged.values),
            };
            // The chart's own values have already been validated against its own schema.
            let is_added_by_helm = merged.values.pointer(pointer).is_some()
                && file.value.pointer(pointer).is_none()
                && own_defaults.pointer(pointer).is_none();
            let is_own_schema = located.chart.is_empty();
            if (is_own_schema && !is_added_by_helm) || is_expected || known.contains(&key) {
                continue;
            }
            reported.extend((!is_example).then_some(key));
            if is_own_schema {
                let (message, help) = explain_added_value(&located.violation);
                findings.push(match is_example {
                    true => Finding::new(Rule::ExampleInvalid, path, message, help),
                    false => Finding::new(Rule::DefaultsInvalid, SCHEMA, message, help),
                });
                continue;
            }
            let subchart = document::dotted_key_path(&located.chart);
            let mut violation = located.into_violation(&file.value);
            violation.message = format!("for the subchart `{subchart}`, {}", violation.message);
            let rule = Rule::DependencyValuesInvalid;
            findings.push(match is_example || files.contains_key(VALUES) {
                true => violation.finding(rule, path, &file),
                false => Finding::new(rule, "", violation.message, violation.help),
            });
        }
        known.extend(reported);
    }
    findings
}

/// Returns the message and the help for a value that Helm adds for a subchart, and that the parent's
/// schema rejects.
fn explain_added_value(violation: &Violation) -> (String, String) {
    let message = format!(
        "Helm adds the values of each subchart to this chart's values, and then {}",
        violation.message
    );
    let help = match violation.pointer.rsplit_once('/') {
        Some((parent, _)) if violation.kind == ViolationKind::Unknown => {
            let mut segments = document::pointer_segments(&violation.pointer);
            let key = segments.pop().unwrap_or_default();
            let place = match parent {
                "" => "`properties`".to_owned(),
                _ => format!(
                    "the `properties` of `{}`",
                    document::dotted_key_path(parent)
                ),
            };
            format!("declare `{key}` under {place} in {SCHEMA}")
        }
        _ => format!("correct {SCHEMA}, or override the value in {VALUES}"),
    };
    (message, help)
}

/// Returns a key for recognizing the same violation in different values. For a map or a list, the
/// key does not depend on the entries.
fn violation_key(violation: &Violation, values: &Value) -> (String, ViolationKind, Option<Value>) {
    let scalar = values
        .pointer(&violation.pointer)
        .filter(|value| !value.is_object() && !value.is_array());
    (violation.pointer.clone(), violation.kind, scalar.cloned())
}
