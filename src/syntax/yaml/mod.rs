//! YAML, typed the way the tool that will read the file types it.
//!
//! `events` shields the parser, `tree` collects one document's nodes, and `compose` turns them
//! into a value, with `scalar` deciding the types. `explain` words the parser's errors.

mod compose;
mod events;
mod explain;
mod lines;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use serde_json::Value;

use self::compose::{Budget, Parts};
use self::events::{Events, Source};
pub(crate) use self::lines::lines;
use self::tree::Tree;
use super::document::{Document, Size};
use super::{Position, SyntaxError};
use crate::domain::shorten;

/// Whose reading of YAML to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `sigs.k8s.io/yaml`: YAML 1.1 booleans, Go's number syntax, and `<<` applied in order.
    Helm,
    /// PyYAML's YAML 1.1, except that dates stay strings.
    Python,
    /// The YAML 1.2 core schema, with unique keys that keep their source text.
    Core,
}

/// Parses the first document; an empty file is null. Only [`Dialect::Core`] looks any further,
/// to refuse content that would be ignored.
pub(crate) fn parse(text: &str, dialect: Dialect) -> Result<Document, SyntaxError> {
    first(text, dialect, Parts::Kept).map(|(document, _)| document)
}

/// Finds the errors that [`parse`] would, in a fraction of its memory. It gives the document with
/// nothing inside its top value, and the size that the whole would have.
pub(crate) fn measure(text: &str, dialect: Dialect) -> Result<(Document, Size), SyntaxError> {
    first(text, dialect, Parts::Dropped)
}

/// As [`measure`], for every document.
pub(crate) fn measure_all(text: &str, dialect: Dialect) -> Result<Size, SyntaxError> {
    read(text, dialect, usize::MAX, Parts::Dropped).map(|(_, size)| size)
}

fn first(text: &str, dialect: Dialect, parts: Parts) -> Result<(Document, Size), SyntaxError> {
    let limit = if dialect == Dialect::Core {
        usize::MAX
    } else {
        1
    };
    let (documents, size) = read(text, dialect, limit, parts)?;
    let mut documents = documents.into_iter();
    let first = documents.next().unwrap_or_else(Document::empty);
    match documents.find(|document| !document.value.is_null()) {
        Some(second) => Err(error(
            second.position(""),
            "the file holds more than one YAML document",
            "remove the `---` line and join the documents",
        )),
        None => Ok((first, size)),
    }
}

/// Parses every document, empty ones included.
pub(crate) fn parse_all(text: &str, dialect: Dialect) -> Result<Vec<Document>, SyntaxError> {
    read(text, dialect, usize::MAX, Parts::Kept).map(|(documents, _)| documents)
}

/// The text that Helm stores when a string field of `Chart.yaml` holds `value`.
pub(crate) fn helm_string(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(scalar::go_float),
        Value::Number(number) => Some(number.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// The offset of `at`, or of the end of its line or of the text if it lies beyond them.
pub(crate) fn offset(text: &str, at: Position) -> usize {
    let Some((start, line)) = lines(text).nth(at.line.saturating_sub(1) as usize) else {
        return text.len();
    };
    let before = line.chars().take(at.column.saturating_sub(1) as usize);
    start + before.map(char::len_utf8).sum::<usize>()
}

fn read(
    text: &str,
    dialect: Dialect,
    limit: usize,
    parts: Parts,
) -> Result<(Vec<Document>, Size), SyntaxError> {
    let source = Source::new(text, dialect)?;
    let mut events = Events::new(&source);
    let mut budget = Budget::default();
    let mut documents = Vec::new();
    while documents.len() < limit
        && let Some(tree) = Tree::read(&mut events, dialect)?
    {
        documents.push(compose::document(&tree, dialect, parts, &mut budget)?);
    }
    Ok((documents, budget.size))
}

fn error(at: Position, message: impl Into<String>, help: impl Into<String>) -> SyntaxError {
    SyntaxError {
        at: Some(at),
        // Either may quote a key, a tag or an alias, which can be of any length.
        message: shorten(&message.into(), 400),
        help: shorten(&help.into(), 400),
    }
}
