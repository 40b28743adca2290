//! The documentation rules for a chart's values.

use std::collections::HashSet;

use charthouse_core::{Finding, Rule, shorten, suggest};
use charthouse_syntax::document::{child_pointer, dotted_key_path};
use serde_json::Value;

use super::{
    comment_block::json_type_for, comments::locate, model::DocumentedValues, templates,
    values::VALUES,
};
use crate::package::{
    ResolvedPackage,
    model::{ParameterList, SourceLocation, ValueDocs, is_blank, json_type_of},
};

/// The maximum number of findings for each rule in one chart.
const MAX_FINDINGS: usize = 100;

pub(super) fn review(package: &ResolvedPackage) -> Vec<Finding> {
    let Some(values) = DocumentedValues::read(&package.files) else {
        return Vec::new();
    };
    let list = values.build();
    let dependencies = &package.metadata.dependencies;
    let is_documented_elsewhere = |key: &str| {
        ["global", "tags", "exports"].contains(&key)
            || dependencies
                .iter()
                .any(|dependency| dependency.key() == key)
    };
    let mut findings = Vec::new();
    check_mismatches(
        &values.comments.root,
        &values.defaults.value,
        "",
        &mut findings,
    );
    findings.truncate(MAX_FINDINGS);
    findings.extend(check_stale_comments(
        package,
        &values,
        &list,
        is_documented_elsewhere,
    ));
    let help = "put a comment above each value in values.yaml, or a `description` in the schema";
    findings.extend(list.review(is_documented_elsewhere, help));
    findings
}

fn values_line(line: u32) -> SourceLocation {
    let path = VALUES.to_owned();
    SourceLocation { path, line }
}

/// Reports the comments that describe a value which does not exist.
fn check_stale_comments(
    package: &ResolvedPackage,
    values: &DocumentedValues<'_>,
    list: &ParameterList,
    is_documented_elsewhere: impl Fn(&str) -> bool,
) -> Vec<Finding> {
    let comments = &values.comments;
    if comments.unmatched.is_empty() {
        return Vec::new();
    }
    let read: HashSet<_> = templates::all(&package.files, &package.metadata)
        .filter_map(|(_, blob)| templates::inspect(blob, |template| template.value_uses()))
        .flatten()
        .flat_map(|usage| (1..=usage.path.len()).map(move |count| usage.path[..count].to_vec()))
        .collect();
    let existing = list.parameters.iter().filter(|parameter| {
        parameter.default.is_some()
            || parameter
                .source
                .as_ref()
                .is_some_and(|source| source.path != VALUES)
    });
    let existing: Vec<_> = existing.map(|parameter| parameter.path.as_str()).collect();
    let declared: HashSet<_> = existing.iter().collect();
    let stale_comments = comments.unmatched.iter().filter(|comment| {
        let (steps, _) = locate(&comment.name, &values.defaults.value);
        !(steps
            .first()
            .is_some_and(|key| is_documented_elsewhere(key))
            || steps
                .last()
                .is_some_and(|key| comments.commented_out.contains(key))
            || read.contains(&steps)
            || declared.contains(&comment.name.as_str()))
    });
    stale_comments
        .take(MAX_FINDINGS)
        .map(|comment| {
            let name = shorten(&comment.name, 120);
            let help = match suggest::nearest(&name, existing.iter().copied()) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "correct the name, or delete the comment".to_owned(),
            };
            let message = format!("this comment is about `{name}`, but there is no such value");
            values_line(comment.line).finding(Rule::DocsStale, message, help)
        })
        .collect()
}

/// Reports the comments that state a different type or default than the value has.
fn check_mismatches(docs: &ValueDocs, value: &Value, pointer: &str, findings: &mut Vec<Finding>) {
    let mut report = |what: &str, actual: &str, documented: &str| {
        let (path, actual) = (dotted_key_path(pointer), shorten(actual, 60));
        let documented = shorten(documented, 60);
        let message =
            format!("the {what} of `{path}` is {actual}, but its comment says {documented}");
        findings.push(values_line(docs.line).finding(
            Rule::DocsMismatch,
            message,
            "correct the comment or the value",
        ));
    };
    let actual = json_type_of(value);
    // An empty string means "not set" for a value of any type.
    if let Some(documented) = docs.type_name.as_deref().and_then(json_type_for)
        && !(value.is_null() || value == "" || documented == actual)
        && (documented, actual) != ("number", "integer")
    {
        report("type", actual, documented);
    }
    // `@default` is usually prose that describes what a template does with an empty value.
    if let Some(text) = docs.default.as_deref().map(|text| text.trim_matches('`'))
        && let Ok(documented) = serde_json::from_str::<Value>(text)
        && !(is_blank(value) || *value == 0 || value.is_object() || value.is_array())
        && !value.as_str().is_some_and(|text| text.contains("{{"))
        && json_type_of(&documented) == actual
        && documented != *value
    {
        report("default", &value.to_string(), text);
    }
    for (key, value) in value.as_object().into_iter().flatten() {
        if let Some(docs) = docs.children.get(key) {
            check_mismatches(docs, value, &child_pointer(pointer, key), findings);
        }
    }
}
