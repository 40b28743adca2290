//! What a package's files add to its schema: places, comments and defaults.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Place;
use crate::syntax::document::Document;

/// A parsed file, and the pointer to the part of it that matters.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub(crate) path: &'a str,
    pub(crate) document: &'a Document,
    pub(crate) root: &'a str,
}

impl Written<'_> {
    pub(crate) fn place(self, pointer: &str) -> Place {
        let at = self.document.position(&format!("{}{pointer}", self.root));
        Place {
            path: self.path.to_owned(),
            line: at.line,
        }
    }
}

/// What comments say about a value and those below it.
#[derive(Debug, Default)]
pub(crate) struct Note {
    pub(crate) description: String,
    pub(crate) type_name: Option<String>,
    pub(crate) default: Option<String>,
    pub(crate) examples: Vec<Value>,
    /// Whether its author wants it left out of the docs.
    pub(crate) is_hidden: bool,
    pub(crate) line: u32,
    /// By key. The items of a list are under [`Note::ITEMS`].
    pub(crate) below: BTreeMap<String, Note>,
}

impl Note {
    pub(crate) const ITEMS: &str = "[]";

    /// Whether no comment says anything about the value, or about one below it.
    pub(crate) fn is_empty(&self) -> bool {
        self.description.is_empty()
            && self.type_name.is_none()
            && self.default.is_none()
            && self.examples.is_empty()
            && !self.is_hidden
            && self.below.is_empty()
    }

    pub(super) fn describes_below(&self) -> bool {
        (self.below.values()).any(|it| !it.description.is_empty() || it.describes_below())
    }
}

/// Whether `value` only holds a place: null, or an empty text, list or map.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(keys) => keys.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The reason, if `description` opens by saying that its subject is deprecated.
pub(super) fn deprecation(description: &str) -> Option<String> {
    let text = description.trim_start_matches(['(', '[', '*', '@']);
    let (word, rest) = text.split_at_checked("deprecated".len())?;
    let is_label = word == "DEPRECATED" || !rest.trim_start().starts_with(char::is_lowercase);
    (word.eq_ignore_ascii_case("deprecated") && is_label).then(|| {
        let reason = rest.trim_start_matches(|c: char| ")]*:.,-! ".contains(c));
        reason.to_owned()
    })
}
