//! Parses YAML, giving scalars the same types as the tool that will read the file.
//!
//! `events` wraps the libyaml parser, `tree` collects the nodes of one document, and `compose`
//! turns them into a value, using `scalar` to determine types. `explain` writes the error messages.
//! `simple` builds the tree without libyaml for the common subset of YAML. `moves` edits a file of
//! values.

mod compose;
mod dialect;
mod escape;
mod events;
mod explain;
mod lines;
mod moves;
mod scalar;
mod simple;
#[cfg(test)]
mod simple_tests;
#[cfg(test)]
mod tests;
mod tree;

use serde_json::Value;

use self::{
    compose::{Budget, Children},
    events::{Events, SafeSource},
    explain::error,
    tree::Tree,
};
pub use self::{
    dialect::Dialect,
    escape::escape_json,
    lines::{lines, offset},
    moves::{KeyMove, Moved, move_keys},
    scalar::is_string_without_quotes,
};
use super::{
    SyntaxError,
    document::{Document, Size},
};

/// Apart from what aliases add, each value in a document but the first needs one of these bytes.
pub const SEPARATORS: &[u8] = b",:-?[{";

/// Parses the first document. An empty file is null. Only [`Dialect::Core`] reads the later
/// documents, to reject content that would otherwise be ignored.
pub fn parse(text: &str, dialect: Dialect) -> Result<Document, SyntaxError> {
    parse_measured(text, dialect).0
}

/// Works like [`parse`], and also returns the size of what was read, even after an error.
pub fn parse_measured(text: &str, dialect: Dialect) -> (Result<Document, SyntaxError>, Size) {
    let mut budget = Budget::default();
    let document = read_first(text, dialect, Children::Keep, &mut budget);
    (document, budget.size)
}

/// Finds the same errors as [`parse`] with much less memory. Returns the document with its
/// top-level list or map empty, and the size that the full document would have.
pub fn measure(text: &str, dialect: Dialect) -> Result<(Document, Size), SyntaxError> {
    let mut budget = Budget::default();
    let document = read_first(text, dialect, Children::Discard, &mut budget)?;
    Ok((document, budget.size))
}

/// Works like [`measure`], for all documents in the file.
pub fn measure_all(text: &str, dialect: Dialect) -> Result<Size, SyntaxError> {
    let mut budget = Budget::default();
    read_documents(text, dialect, usize::MAX, Children::Discard, &mut budget)?;
    Ok(budget.size)
}

fn read_first(
    text: &str,
    dialect: Dialect,
    children: Children,
    budget: &mut Budget,
) -> Result<Document, SyntaxError> {
    let max_documents = if dialect == Dialect::Core {
        usize::MAX
    } else {
        1
    };
    let documents = read_documents(text, dialect, max_documents, children, budget)?;
    let mut documents = documents.into_iter();
    let first = documents.next().unwrap_or_else(Document::empty);
    match documents.find(|document| !document.value.is_null()) {
        Some(second) => Err(error(
            second.position(""),
            "the file contains more than one YAML document",
            "remove the `---` line and merge the documents",
        )),
        None => Ok(first),
    }
}

/// Parses all documents, including empty ones.
pub fn parse_all(text: &str, dialect: Dialect) -> Result<Vec<Document>, SyntaxError> {
    let mut budget = Budget::default();
    read_documents(text, dialect, usize::MAX, Children::Keep, &mut budget)
}

/// Parses all documents of a file of values. Helm 4 reads one line by line, so the last line ends
/// in a line break even if the file doesn't, which shows in a block scalar.
pub fn parse_values(text: &str, dialect: Dialect) -> Result<Vec<Document>, SyntaxError> {
    if dialect == Dialect::Helm && !text.ends_with('\n') {
        // An error must not be on the added line.
        return parse_all(&format!("{text}\n"), dialect).or_else(|_| parse_all(text, dialect));
    }
    parse_all(text, dialect)
}

/// Returns the text that Helm stores when a string field of `Chart.yaml` is set to `value`.
pub fn helm_string(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(scalar::go_float),
        Value::Number(number) => Some(number.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Returns whether `text` is in the common subset, which is read several times as fast.
pub fn is_simple(text: &str) -> bool {
    simple::read(text).is_some()
}

/// Returns false if the reader for simple YAML accepts `text` and the full parser reads it
/// differently. Tests and the fuzzer use this.
pub fn readers_agree(text: &str) -> bool {
    let Some(simple) = simple::read(text) else {
        return true;
    };
    [Dialect::Helm, Dialect::Core].into_iter().all(|dialect| {
        SafeSource::new(text, dialect).is_ok_and(|source| {
            let mut events = Events::new(&source);
            Tree::read(&mut events, dialect).is_ok_and(|full| full.as_ref() == Some(&simple))
                && Tree::read(&mut events, dialect).is_ok_and(|next| next.is_none())
        })
    })
}

fn read_documents(
    text: &str,
    dialect: Dialect,
    max_documents: usize,
    children: Children,
    budget: &mut Budget,
) -> Result<Vec<Document>, SyntaxError> {
    if let Some(tree) = simple::read(text) {
        return Ok(vec![compose::document(&tree, dialect, children, budget)?]);
    }
    let source = SafeSource::new(text, dialect)?;
    let mut events = Events::new(&source);
    let mut documents = Vec::new();
    while documents.len() < max_documents
        && let Some(tree) = Tree::read(&mut events, dialect)?
    {
        documents.push(compose::document(&tree, dialect, children, budget)?);
    }
    Ok(documents)
}
