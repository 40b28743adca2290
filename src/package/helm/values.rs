//! `values.yaml`, and the examples in `ci/`, against the chart's schema.

use serde_json::{Map, Value};

use super::{coalesce, schema::ValuesSchema};
use crate::{
    domain::{Blob, Files, Finding, Metadata, Rule, files, limits},
    package::{Memo, gaps::is_left_to_user},
    syntax::{
        SyntaxError,
        document::{self, Document, Size},
        read_yaml,
        schema::{Patterns, Violation, ViolationKind},
        text,
        yaml::{self, Dialect},
    },
};

pub(super) const VALUES: &str = "values.yaml";

/// The content of `values.yaml`. A chart without one has no defaults.
pub(super) fn bytes(files: &Files) -> &[u8] {
    files.get(VALUES).map_or(&[], |blob| blob.bytes())
}

/// Reads a file of values, which is a map. An empty file is an empty one.
pub(super) fn read(bytes: &[u8]) -> Result<Document, SyntaxError> {
    as_map(read_yaml(bytes, Dialect::Helm)?)
}

/// The size of what [`read`] would give, or its error. It takes far less memory.
pub(super) fn measure(bytes: &[u8]) -> Result<Size, SyntaxError> {
    let (top, size) = yaml::measure(text::decode(bytes)?, Dialect::Helm)?;
    as_map(top).map(|_| size)
}

/// As [`read`], for the defaults of a chart that was admitted. `None` if they are over the limit.
pub(super) fn defaults(files: &Files) -> Option<Document> {
    let bytes = bytes(files);
    // Most files are too short to have that many values, even with all that aliases may add.
    let is_short = bytes.len() + limits::ALIAS_NODES < limits::MERGED_VALUES;
    (is_short || measure(bytes).ok()?.values <= limits::MERGED_VALUES).then(|| read(bytes).ok())?
}

fn as_map(mut document: Document) -> Result<Document, SyntaxError> {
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

/// The examples that can be read, in order, until they are over the limit. Each counts with the
/// number of `defaults` that it is merged with. An error is the finding for the first that is over.
pub(super) fn read_examples(
    examples: &Files,
    defaults: usize,
) -> impl Iterator<Item = Result<(&str, Document), Box<Finding>>> {
    let sized = (examples.iter())
        .filter_map(|(path, blob)| Some((path, blob, measure(blob.bytes()).ok()?.values)));
    sized.scan(Some(0), move |sum, (path, blob, own)| {
        let total = sum.take()? + own + defaults;
        let limit = if own > limits::MERGED_VALUES {
            format!(
                "it has more than the limit of {} values",
                limits::MERGED_VALUES
            )
        } else if total > limits::EXAMPLE_VALUES {
            format!(
                "with the defaults, they have more than the limit of {} values",
                limits::EXAMPLE_VALUES
            )
        } else {
            *sum = Some(total);
            let example =
                read(blob.bytes()).map_err(|it| it.finding(Rule::ExampleInvalid, path).into());
            return Some(example.map(|it| (path.as_str(), it)));
        };
        let message = format!("the examples from this one on are not checked: {limit}");
        let help = "keep fewer examples, or smaller ones";
        Some(Err(
            Finding::new(Rule::TooCostly, path, message, help).into()
        ))
    })
}

/// The finding for a file of values that can't be read.
fn unreadable(rule: Rule, (path, blob): (&String, &Blob), memo: &Memo) -> Vec<Finding> {
    memo.findings(rule, path, blob, |bytes| {
        Vec::from_iter(measure(bytes).err().map(|it| it.finding(rule, "")))
    })
}

/// Checks that the defaults and the schema can be read, and gives the schema.
pub(super) fn check_readable(
    files: &Files,
    patterns: &mut Patterns,
    memo: &Memo,
    findings: &mut Vec<Finding>,
) -> Option<ValuesSchema> {
    let own = files.get_key_value(VALUES).into_iter();
    findings.extend(own.flat_map(|it| unreadable(Rule::ValuesInvalid, it, memo)));
    ValuesSchema::check(files, patterns, findings)
}

/// Holds the defaults and the examples to `schema`. None of these findings withholds a version.
pub(super) fn check(
    files: &Files,
    schema: Option<ValuesSchema>,
    examples: &Files,
    metadata: &Metadata,
    memo: &Memo,
) -> Vec<Finding> {
    let mut findings: Vec<Finding> = (examples.iter())
        .flat_map(|it| unreadable(Rule::ExampleInvalid, it, memo))
        .collect();
    let Some(schema) = schema.filter(|it| it.compiled.excess().is_none()) else {
        return findings;
    };
    let Some(defaults) = defaults(files) else {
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
    for example in read_examples(examples, document::count(&defaults.value)) {
        let (path, example) = match example {
            Ok(read) => read,
            Err(excess) => {
                findings.push(*excess);
                break;
            }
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
