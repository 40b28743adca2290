//! The documentation that a package's files add to its schema: source locations, comments and
//! defaults.

use std::collections::BTreeMap;

use charthouse_syntax::document::Document;
use serde_json::Value;

use super::SourceLocation;

/// A parsed file, with the JSON pointer to the relevant part of it.
#[derive(Clone, Copy)]
pub(crate) struct SourceFile<'a> {
    pub(crate) path: &'a str,
    pub(crate) document: &'a Document,
    pub(crate) root: &'a str,
}

impl SourceFile<'_> {
    pub(crate) fn location(self, pointer: &str) -> SourceLocation {
        let position = self.document.position(&format!("{}{pointer}", self.root));
        SourceLocation {
            path: self.path.to_owned(),
            line: position.line,
        }
    }
}

/// The documentation that comments give for a value and its children.
#[derive(Debug, Default)]
pub(crate) struct ValueDocs {
    pub(crate) description: String,
    pub(crate) type_name: Option<String>,
    pub(crate) default: Option<String>,
    pub(crate) examples: Vec<Value>,
    /// Whether the author has asked to omit the value from the docs.
    pub(crate) is_hidden: bool,
    pub(crate) line: u32,
    /// The documentation of each child, by key. List items use the key [`ValueDocs::ITEMS`].
    pub(crate) children: BTreeMap<String, ValueDocs>,
}

impl ValueDocs {
    pub(crate) const ITEMS: &str = "[]";

    /// Returns whether neither the value nor any of its children is documented.
    pub(crate) fn is_empty(&self) -> bool {
        self.description.is_empty()
            && self.type_name.is_none()
            && self.default.is_none()
            && self.examples.is_empty()
            && !self.is_hidden
            && self.children.is_empty()
    }

    pub(super) fn has_described_descendant(&self) -> bool {
        (self.children.values())
            .any(|child| !child.description.is_empty() || child.has_described_descendant())
    }
}

/// Returns whether `value` is a placeholder: null, or an empty string, list or map.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(keys) => keys.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Returns the reason for a deprecation, if `description` starts with a deprecation notice.
pub(super) fn parse_deprecation(description: &str) -> Option<String> {
    let text = description.trim_start_matches(['(', '[', '*', '@']);
    let (word, rest) = text.split_at_checked("deprecated".len())?;
    let is_label = word == "DEPRECATED" || !rest.trim_start().starts_with(char::is_lowercase);
    (word.eq_ignore_ascii_case("deprecated") && is_label).then(|| {
        let reason = rest.trim_start_matches(|c: char| ")]*:.,-! ".contains(c));
        reason.to_owned()
    })
}
