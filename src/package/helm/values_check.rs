//! Validates `values.yaml` and the examples in `ci/` against the chart's schema.

use charthouse_core::{Blob, Files, Finding, Metadata, PackagePath, Rule};
use charthouse_syntax::{
    document,
    schema::{PatternSet, Violation, ViolationKind},
};

use super::{
    schema::ValuesSchema,
    tables,
    values::{self, VALUES, measure, read_examples},
};
use crate::package::{FindingCache, required_values::is_unset_required_value};

/// Returns a finding if a values file can't be parsed.
fn check_syntax(
    rule: Rule,
    (path, blob): (&PackagePath, &Blob),
    cache: &FindingCache,
) -> Vec<Finding> {
    cache.get_or_check(rule, path, blob, |bytes| {
        Vec::from_iter(
            measure(bytes)
                .err()
                .map(|error| error.into_finding(rule, "")),
        )
    })
}

/// Checks that the defaults and the schema can be parsed, and returns the schema.
pub(super) fn check_readable(
    files: &Files,
    patterns: &mut PatternSet,
    cache: &FindingCache,
    findings: &mut Vec<Finding>,
) -> Option<ValuesSchema> {
    let own = files.get_key_value(VALUES).into_iter();
    findings.extend(own.flat_map(|file| check_syntax(Rule::ValuesInvalid, file, cache)));
    ValuesSchema::check(files, patterns, findings)
}

/// Validates the defaults and the examples against `schema`. None of these findings withholds a
/// version.
pub(super) fn check(
    files: &Files,
    schema: Option<ValuesSchema>,
    examples: &Files,
    metadata: &Metadata,
    cache: &FindingCache,
) -> Vec<Finding> {
    let mut findings: Vec<Finding> = (examples.iter())
        .flat_map(|example| check_syntax(Rule::ExampleInvalid, example, cache))
        .collect();
    let Some(schema) = schema.filter(|schema| schema.compiled.exceeded_limit().is_none()) else {
        return findings;
    };
    let Some(defaults) = values::defaults(files) else {
        return findings;
    };
    for violation in schema.compiled.violations(&defaults.value) {
        if !is_unset_required_value(&violation, &defaults.value) {
            findings.push(violation.finding(Rule::DefaultsInvalid, VALUES, &defaults));
        }
    }
    // A subchart's own defaults are merged in too, and may supply the missing value.
    let subchart_may_supply = |violation: &Violation| {
        let top = document::pointer_segments(&violation.pointer)
            .into_iter()
            .next();
        violation.kind == ViolationKind::Missing
            && metadata
                .dependencies
                .iter()
                .any(|dependency| Some(dependency.key()) == top.as_deref())
    };
    for example in read_examples(examples, document::count_values(&defaults.value)) {
        let (path, example) = match example {
            Ok(read) => read,
            Err(excess) => {
                findings.push(*excess);
                break;
            }
        };
        let merged = tables::with_defaults(&example.value, &defaults.value);
        for violation in schema.compiled.violations(&merged) {
            // An invalid default has already been reported, and Helm 4 drops a null default.
            let is_inherited = example.value.pointer(&violation.pointer).is_none()
                && merged.pointer(&violation.pointer).is_some_and(|value| {
                    value.is_null() || !is_unset_required_value(&violation, &defaults.value)
                });
            if !is_inherited && !subchart_may_supply(&violation) {
                findings.push(violation.finding(Rule::ExampleInvalid, path, &example));
            }
        }
    }
    findings
}
