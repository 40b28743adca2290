//! The docs rules for a chart's values.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    comments::{locate, type_named},
    model::Values,
    templates,
    values::VALUES,
};
use crate::{
    domain::{Finding, Rule, shorten, suggest},
    model::{Built, Note, Place, is_blank, type_of},
    package::Subject,
    syntax::{
        document::{dotted_keys, push},
        gotemplate,
    },
};

/// Of one rule, for one chart.
const MOST_FINDINGS: usize = 100;

pub(super) fn review(subject: Subject<'_>) -> Vec<Finding> {
    let Some(values) = Values::read(subject.files) else {
        return Vec::new();
    };
    let built = values.build();
    let dependencies = &subject.metadata.dependencies;
    let is_foreign = |key: &str| {
        ["global", "tags", "exports"].contains(&key)
            || dependencies.iter().any(|it| it.key() == key)
    };
    let mut findings = Vec::new();
    mismatches(
        &values.comments.notes,
        &values.defaults.value,
        "",
        &mut findings,
    );
    findings.truncate(MOST_FINDINGS);
    findings.extend(stale(subject, &values, &built, is_foreign));
    let help = "put a comment above each in values.yaml, or a `description` in the schema";
    findings.extend(built.review(is_foreign, help));
    findings
}

fn at(line: u32) -> Place {
    let path = VALUES.to_owned();
    Place { path, line }
}

fn stale(
    subject: Subject<'_>,
    values: &Values<'_>,
    built: &Built,
    is_foreign: impl Fn(&str) -> bool,
) -> Vec<Finding> {
    let comments = &values.comments;
    if comments.unplaced.is_empty() {
        return Vec::new();
    }
    let read: HashSet<_> = templates::all(subject.files, subject.metadata)
        .filter_map(|(_, blob)| gotemplate::parse(blob.bytes()).ok())
        .flat_map(|template| template.value_uses())
        .flat_map(|it| (1..=it.path.len()).map(move |count| it.path[..count].to_vec()))
        .collect();
    let real = built.parameters.iter().filter(|it| {
        it.default.is_some() || it.source.as_ref().is_some_and(|it| it.path != VALUES)
    });
    let real: Vec<_> = real.map(|it| it.path.as_str()).collect();
    let declared: HashSet<_> = real.iter().collect();
    let gone = comments.unplaced.iter().filter(|it| {
        let (steps, _) = locate(&it.name, &values.defaults.value);
        !(steps.first().is_some_and(|key| is_foreign(key))
            || steps
                .last()
                .is_some_and(|key| comments.commented_out.contains(key))
            || read.contains(&steps)
            || declared.contains(&it.name.as_str()))
    });
    gone.take(MOST_FINDINGS)
        .map(|it| {
            let name = shorten(&it.name, 120);
            let help = match suggest::nearest(&name, real.iter().copied()) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "correct the name, or delete the comment".to_owned(),
            };
            let message = format!("this comment is about `{name}`, but there is no such value");
            at(it.line).finding(Rule::DocsStale, message, help)
        })
        .collect()
}

fn mismatches(note: &Note, value: &Value, pointer: &str, findings: &mut Vec<Finding>) {
    let mut report = |what: &str, actual: &str, claimed: &str| {
        let (path, actual) = (dotted_keys(pointer), shorten(actual, 60));
        let claimed = shorten(claimed, 60);
        let message = format!("the {what} of `{path}` is {actual}, but its comment says {claimed}");
        findings.push(at(note.line).finding(
            Rule::DocsMismatch,
            message,
            "correct the comment, or the value",
        ));
    };
    let actual = type_of(value);
    // An empty text stands for "not set" in a value of any type.
    if let Some(claimed) = note.type_name.as_deref().and_then(type_named)
        && !(value.is_null() || value == "" || claimed == actual)
        && (claimed, actual) != ("number", "integer")
    {
        report("type", actual, claimed);
    }
    // `@default` is mostly prose about what a template makes of an empty value.
    if let Some(text) = note.default.as_deref().map(|it| it.trim_matches('`'))
        && let Ok(claimed) = serde_json::from_str::<Value>(text)
        && !(is_blank(value) || *value == 0 || value.is_object() || value.is_array())
        && !value.as_str().is_some_and(|it| it.contains("{{"))
        && type_of(&claimed) == actual
        && claimed != *value
    {
        report("default", &value.to_string(), text);
    }
    for (key, value) in value.as_object().into_iter().flatten() {
        if let Some(note) = note.below.get(key) {
            mismatches(note, value, &push(pointer, key), findings);
        }
    }
}
