//! Checks a schema against the meta-schema of its draft.

use std::collections::HashSet;

use jsonschema::error::ValidationErrorKind;
use serde_json::{Map, Value};

use super::{Draft, Violation, declared_draft, describe, violation, walk};
use crate::document::child_pointer;

/// Validates `schema` against `draft`. A subschema that declares another draft is validated against
/// that draft instead.
pub(super) fn check(schema: &Value, draft: Draft) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut parts = vec![(String::new(), schema.clone(), draft)];
    while let Some((base_pointer, mut part, draft)) = parts.pop() {
        walk::for_each_mut(&mut part, &mut |pointer, object| {
            let declared = declared_draft(object.get("$schema"));
            if let Some(other) = declared.filter(|&other| other != draft && !pointer.is_empty()) {
                parts.push((
                    format!("{base_pointer}{pointer}"),
                    std::mem::take(object).into(),
                    other,
                ));
            } else if matches!(draft, Draft::Draft6 | Draft::Draft7) {
                violations.extend(duplicate_enum_value(
                    schema,
                    &format!("{base_pointer}{pointer}"),
                    object,
                ));
            }
        });
        let meta = match draft {
            Draft::Draft4 => jsonschema::draft4::meta::validator(),
            Draft::Draft6 => jsonschema::draft6::meta::validator(),
            Draft::Draft7 => jsonschema::draft7::meta::validator(),
            Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
            _ => jsonschema::draft202012::meta::validator(),
        };
        // Patterns and references are checked separately, in a way that is closer to Helm's.
        let errors = meta.iter_errors(&part);
        let errors =
            errors.filter(|error| !matches!(error.kind(), ValidationErrorKind::Format { .. }));
        for mut violation in violation::explain(&part, "", errors, &()) {
            if let Some(help) = draft_help(&part, &violation.pointer) {
                help.clone_into(&mut violation.help);
            }
            violation.pointer.insert_str(0, &base_pointer);
            violations.push(violation);
        }
    }
    violations
}

/// Returns help for a keyword that is written in the syntax of a different draft.
fn draft_help(schema: &Value, pointer: &str) -> Option<&'static str> {
    Some(
        match (pointer.rsplit('/').next()?, schema.pointer(pointer)?) {
            ("items", Value::Array(_)) => {
                "give `items` one schema, use `prefixItems`, or declare draft 7 in `$schema`"
            }
            ("required", Value::Bool(_)) => {
                "list the key in the `required` of the enclosing object"
            }
            ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => {
                "write the bound as a number here"
            }
            ("$id", Value::String(_)) => "remove the `$id`, or declare draft 7 in `$schema`",
            _ => return None,
        },
    )
}

/// Reports a duplicate in an `enum`, which Helm's copies of the draft 6 and 7 meta-schemas forbid.
fn duplicate_enum_value(
    root: &Value,
    pointer: &str,
    schema: &Map<String, Value>,
) -> Option<Violation> {
    let mut seen = HashSet::new();
    let options = schema.get("enum")?.as_array()?;
    let repeated = options.iter().find(|&option| !seen.insert(option))?;
    let pointer = child_pointer(pointer, "enum");
    let message = format!(
        "{} lists {} twice",
        describe::subject(root, &pointer),
        describe::literal(repeated)
    );
    Some(Violation::other(&pointer, message, "remove the duplicate"))
}
