//! `values.yaml`, and the examples in `ci/`, against the chart's schema.

use serde_json::{Map, Value};

use super::{coalesce, schema::ValuesSchema};
use crate::{
    domain::{Files, Finding, Metadata, Rule, files},
    package::{Memo, gaps::is_left_to_user},
    syntax::{
        SyntaxError,
        document::{self, Document},
        read_yaml,
        schema::{Violation, ViolationKind},
        yaml::Dialect,
    },
};

pub(super) const VALUES: &str = "values.yaml";

/// The content of `values.yaml`. A chart without one has no defaults.
pub(super) fn bytes(files: &Files) -> &[u8] {
    files.get(VALUES).map_or(&[], |blob| blob.bytes())
}

/// Reads a file of values, which is a map. An empty file is an empty one.
pub(super) fn read(bytes: &[u8]) -> Result<Document, SyntaxError> {
    let mut document = read_yaml(bytes, Dialect::Helm)?;
    match document.value {
        Value::Object(_) => {}
        Value::Null => document.value = Value::Object(Map::new()),
        _ => {
            return Err(SyntaxError {
                at: Some(document.position("")),
                message: "values have to be a map".to_owned(),
                help: "write them as `key: value`".to_owned(),
            });
        }
    }
    Ok(document)
}

/// The files of values that `ct` would install the chart with.
pub(super) fn examples(unfiltered: &Files) -> Files {
    let is_example = |name: &str| !name.contains('/') && name.ends_with("-values.yaml");
    let found = files::below(unfiltered, "ci/").filter(|(name, _)| is_example(name));
    found
        .map(|(name, blob)| (format!("ci/{name}"), blob.clone()))
        .collect()
}

pub(super) fn check(
    files: &Files,
    examples: &Files,
    metadata: &Metadata,
    memo: &Memo,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let own = files
        .get_key_value(VALUES)
        .map(|file| (Rule::ValuesInvalid, file));
    for (rule, (path, blob)) in own
        .into_iter()
        .chain(examples.iter().map(|e| (Rule::ExampleInvalid, e)))
    {
        let parses = |bytes: &[u8]| {
            read(bytes)
                .err()
                .map(|e| e.finding(rule, ""))
                .into_iter()
                .collect()
        };
        findings.extend(memo.findings(rule, path, blob, parses));
    }
    let Some(schema) = ValuesSchema::check(files, &mut findings) else {
        return findings;
    };
    let Ok(defaults) = read(bytes(files)) else {
        return findings;
    };
    for violation in schema.compiled.violations(&defaults.value) {
        if !is_left_to_user(&violation, &defaults.value) {
            findings.push(violation.finding(Rule::DefaultsInvalid, VALUES, &defaults));
        }
    }
    // A subchart's own defaults are merged in too, and may well supply what is missing.
    let subchart_may_supply = |violation: &Violation| {
        let top = document::steps(&violation.pointer).into_iter().next();
        violation.kind == ViolationKind::Missing
            && metadata
                .dependencies
                .iter()
                .any(|one| Some(one.key()) == top.as_deref())
    };
    for (path, blob) in examples {
        let Ok(example) = read(blob.bytes()) else {
            continue;
        };
        let merged = coalesce::with_defaults(&example.value, &defaults.value);
        for violation in schema.compiled.violations(&merged) {
            // A default that is wrong has been reported, and one that is null is dropped by Helm 4.
            let is_inherited = example.value.pointer(&violation.pointer).is_none()
                && merged.pointer(&violation.pointer).is_some_and(|value| {
                    value.is_null() || !is_left_to_user(&violation, &defaults.value)
                });
            if !is_inherited && !subchart_may_supply(&violation) {
                findings.push(violation.finding(Rule::ExampleInvalid, path, &example));
            }
        }
    }
    findings
}
