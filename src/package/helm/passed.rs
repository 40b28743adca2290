//! The values that a chart passes to its subcharts, against their schemas.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    coalesce::{Breach, Chart},
    values::{self, VALUES},
};
use crate::{
    domain::{Files, Finding, Rule},
    package::gaps::is_left_to_user,
    syntax::document,
};

pub(super) fn check(files: &Files, examples: &Files) -> Vec<Finding> {
    let Some(chart) = Chart::load(files).filter(|chart| !chart.subcharts.is_empty()) else {
        return Vec::new();
    };
    // What is wrong with a subchart by itself is not for the author of its parent to mend.
    let mut known = HashSet::new();
    for (declared, subchart) in &chart.subcharts {
        let alone = subchart.merge(&Value::Null);
        let faults = alone.breaches().into_iter().map(|it| it.violation);
        let faults = faults.filter(|it| !is_left_to_user(it, &alone.values));
        known.extend(
            faults.map(|it| (document::push("", declared.key()) + &it.pointer, it.message)),
        );
    }
    let mut findings = Vec::new();
    let examples = examples
        .iter()
        .map(|(path, blob)| (path.as_str(), Some(blob)));
    for (path, blob) in [(VALUES, files.get(VALUES))].into_iter().chain(examples) {
        let Ok(file) = values::read(blob.map_or(&[], |blob| blob.bytes())) else {
            continue;
        };
        let is_example = path != VALUES;
        let merged = chart.merge(if is_example {
            &file.value
        } else {
            &Value::Null
        });
        for Breach {
            chart,
            mut violation,
        } in merged.breaches()
        {
            let key = (violation.pointer.clone(), violation.message.clone());
            let is_excused = match is_example {
                // Helm 4 drops a default that is null.
                true => {
                    merged.values.pointer(&key.0) == Some(&Value::Null)
                        && file.value.pointer(&key.0).is_none()
                }
                false => is_left_to_user(&violation, &merged.values),
            };
            if chart.is_empty() || is_excused || known.contains(&key) {
                continue;
            }
            known.extend((!is_example).then_some(key));
            violation.message = format!(
                "for the subchart `{}`, {}",
                document::dotted_keys(&chart),
                violation.message
            );
            if let Some(global) = violation
                .pointer
                .strip_prefix(&chart)
                .filter(|rest| rest.starts_with("/global/") && file.value.pointer(rest).is_some())
            {
                violation.pointer = global.to_owned();
            }
            findings.push(match blob {
                Some(_) => violation.finding(Rule::DependencyValuesInvalid, path, &file),
                None => Finding::new(
                    Rule::DependencyValuesInvalid,
                    "",
                    violation.message,
                    violation.help,
                ),
            });
        }
    }
    findings
}
