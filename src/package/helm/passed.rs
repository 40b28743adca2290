//! The values that a chart passes to its subcharts, against their schemas.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    coalesce::Chart,
    defaults::Unmerged,
    manifest::CHART,
    values::{self, VALUES},
};
use crate::{
    domain::{Files, Finding, Rule},
    model::Contract,
    package::gaps::is_left_to_user,
    syntax::{
        document,
        schema::{Violation, ViolationKind},
    },
};

pub(super) fn check(files: &Files, examples: &Files) -> Vec<Finding> {
    let too_costly = |why: String, help: &str| {
        let path = if files.contains_key(VALUES) {
            VALUES
        } else {
            CHART
        };
        let message = format!("no values can be checked against this chart: {why}");
        vec![Finding::new(Rule::TooCostly, path, message, help)]
    };
    let chart = match Chart::read(files) {
        Ok(chart) => chart,
        Err(Unmerged::NotAdmitted) => return Vec::new(),
        Err(excess) => {
            return too_costly(
                excess.to_string(),
                "move large data to files of its own, or split the chart",
            );
        }
    };
    // Admission has reported the chart's own schema.
    let is_reported = chart
        .schema
        .as_ref()
        .is_some_and(|it| it.compiled.excess().is_some());
    if is_reported || chart.subcharts.is_empty() {
        return Vec::new();
    }
    if let Some(excess) = chart.defect() {
        return too_costly(excess.message, &excess.help);
    }
    // What is wrong with a subchart by itself is not for the author of its parent to mend.
    let mut known = HashSet::new();
    for (declared, subchart) in &chart.subcharts {
        let alone = subchart.merge(&Value::Null);
        let faults = alone.breaches().into_iter().map(|it| it.violation);
        for fault in faults.filter(|it| !is_left_to_user(it, &alone.values)) {
            let (pointer, kind, value) = identity(&fault, &alone.values);
            known.insert((document::push("", declared.key()) + &pointer, kind, value));
        }
    }
    let mut findings = Vec::new();
    let defaults = values::defaults(files).map(|it| Ok((VALUES, it)));
    for file in defaults
        .into_iter()
        .chain(values::read_examples(examples, chart.weight.values))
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
        for breach in merged.breaches() {
            let pointer = &breach.violation.pointer;
            let key = identity(&breach.violation, &merged.values);
            let is_excused = match is_example {
                // Helm 4 drops a default that is null.
                true => key.2 == Some(Value::Null) && file.value.pointer(pointer).is_none(),
                false => is_left_to_user(&breach.violation, &merged.values),
            };
            if breach.chart.is_empty() || is_excused || known.contains(&key) {
                continue;
            }
            reported.extend((!is_example).then_some(key));
            let subchart = document::dotted_keys(&breach.chart);
            let mut violation = breach.placed_in(&file.value);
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

/// What tells one fault from another. That of a map or a list stays the same while its entries change.
fn identity(fault: &Violation, values: &Value) -> (String, ViolationKind, Option<Value>) {
    let scalar = values
        .pointer(&fault.pointer)
        .filter(|it| !it.is_object() && !it.is_array());
    (fault.pointer.clone(), fault.kind, scalar.cloned())
}
