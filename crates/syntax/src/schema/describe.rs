//! Describes values, types and failed constraints for use in messages.

use charthouse_core::shorten;
use jsonschema::{JsonType, error::ValidationErrorKind as Kind};
use serde_json::Value;

use crate::document::dotted_path;

/// The most characters of a value or a pattern that a message quotes.
pub(super) const MAX_TEXT_CHARS: usize = 60;
const MAX_LISTED_OPTIONS: usize = 12;

pub(super) fn subject(root: &Value, pointer: &str) -> String {
    if pointer.is_empty() {
        "the top level".to_owned()
    } else {
        format!("`{}`", dotted_path(root, pointer))
    }
}

pub(super) fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => Value::String(shorten(text, MAX_TEXT_CHARS)).to_string(),
        other => shorten(&other.to_string(), MAX_TEXT_CHARS),
    }
}

/// Describes a value with its type, as in "a number (1.1)".
pub(super) fn typed(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(_) => format!("a boolean ({value})"),
        Value::Number(_) => format!("a number ({value})"),
        Value::String(_) => format!("a string ({})", literal(value)),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "a map".to_owned(),
    }
}

pub(super) fn type_name(kind: JsonType) -> &'static str {
    match kind {
        JsonType::Null => "null",
        JsonType::Boolean => "a boolean",
        JsonType::Integer => "an integer",
        JsonType::Number => "a number",
        JsonType::String => "a string",
        JsonType::Array => "a list",
        JsonType::Object => "a map",
    }
}

/// Joins `options` as in "a, b or c".
pub(super) fn join_with_or(options: &[String]) -> String {
    match options {
        [] => "absent".to_owned(),
        [only] => only.clone(),
        _ if options.len() > MAX_LISTED_OPTIONS => {
            let more = options.len() - MAX_LISTED_OPTIONS;
            format!(
                "{} or {more} more",
                options[..MAX_LISTED_OPTIONS].join(", ")
            )
        }
        [leading @ .., last] => format!("{} or {last}", leading.join(", ")),
    }
}

fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    let plural = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Returns what is wrong with `value`, worded to follow its name, and how to fix it.
pub(super) fn failed_constraint(kind: &Kind, value: &Value) -> (String, String) {
    let must = |rule: String| {
        let problem = format!("is {}, but must be {rule}", literal(value));
        (problem, format!("use a value that is {rule}"))
    };
    let sized = |bound: &str, limit: u64| {
        let (size, noun) = match value {
            Value::String(text) => (text.chars().count(), "character"),
            Value::Array(items) => (items.len(), "item"),
            other => (other.as_object().map_or(0, |keys| keys.len()), "key"),
        };
        let rule = format!("{bound} {}", count(limit, noun));
        let problem = format!("has {}, but must have {rule}", count(size, noun));
        (problem, format!("change it to have {rule}"))
    };
    let plain = |problem: &str, help: &str| (problem.to_owned(), help.to_owned());
    match kind {
        Kind::Minimum { limit } => must(format!("at least {limit}")),
        Kind::Maximum { limit } => must(format!("at most {limit}")),
        Kind::ExclusiveMinimum { limit } => must(format!("greater than {limit}")),
        Kind::ExclusiveMaximum { limit } => must(format!("less than {limit}")),
        Kind::MultipleOf { multiple_of } => must(format!("a multiple of {multiple_of}")),
        Kind::Format { format } => must(format!("in the `{format}` format")),
        Kind::MinLength { limit } | Kind::MinItems { limit } | Kind::MinProperties { limit } => {
            sized("at least", *limit)
        }
        Kind::MaxLength { limit } | Kind::MaxItems { limit } | Kind::MaxProperties { limit } => {
            sized("at most", *limit)
        }
        Kind::AdditionalItems { limit } => sized("at most", *limit as u64),
        Kind::UnevaluatedItems { .. } => plain(
            "has items that the schema does not allow",
            "remove the extra items",
        ),
        Kind::UniqueItems => plain("contains the same item twice", "remove the duplicate"),
        Kind::Contains => plain(
            "has no item that matches the schema's `contains`",
            "add an item that matches the schema's `contains`",
        ),
        Kind::MinContains { limit } => (
            format!(
                "must have at least {} matching `contains`",
                count(limit, "item")
            ),
            "add matching items".to_owned(),
        ),
        Kind::MaxContains { limit } => (
            format!(
                "must have at most {} matching `contains`",
                count(limit, "item")
            ),
            "remove some of the matching items".to_owned(),
        ),
        Kind::FalseSchema => plain("is not allowed", "remove it"),
        Kind::Not { schema } => (
            format!("is {}, which the schema forbids", typed(value)),
            format!("change it so that it does not match {}", literal(schema)),
        ),
        Kind::OneOfMultipleValid { .. } => plain(
            "matches several alternatives of a `oneOf`, but must match exactly one",
            "keep the settings of one alternative, or use `anyOf` in the schema",
        ),
        Kind::Referencing(error) => (
            format!("has a reference that cannot be followed: {error}"),
            "correct the reference".to_owned(),
        ),
        other => (
            format!("does not satisfy the schema's `{}`", other.keyword()),
            "change the value to match the schema".to_owned(),
        ),
    }
}
