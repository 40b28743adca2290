//! Parses TOML and finds the positions of its keys.

use ::toml::de::{DeTable, DeValue};
use serde_json::Value;

use crate::{
    Position, SyntaxError, document,
    text::{self, LineBreaks},
};

/// A parsed TOML file, with its content converted to a JSON value.
pub struct Table<'a> {
    pub value: Value,
    source: &'a str,
    spans: DeTable<'a>,
}

impl<'a> Table<'a> {
    pub fn parse(source: &'a str) -> Result<Self, SyntaxError> {
        let explain = |error: ::toml::de::Error| {
            let offset = error.span().map(|span| span.start);
            text::paste_error(source, offset.unwrap_or(0), LineBreaks::Lf).unwrap_or_else(|| {
                SyntaxError {
                    position: offset.map(|offset| text::position(source, offset)),
                    message: format!("this is not valid TOML: {}", error.message().trim()),
                    help: "write each entry as key = \"value\", and do not repeat a key".to_owned(),
                }
            })
        };
        Ok(Self {
            value: ::toml::from_str(source).map_err(explain)?,
            source,
            spans: DeTable::parse(source).map_err(explain)?.into_inner(),
        })
    }

    /// Returns the position of the key at `pointer`, or of its nearest existing ancestor.
    pub fn position(&self, pointer: &str) -> Position {
        text::position(self.source, self.offset(pointer))
    }

    /// Works like [`Self::position`], but returns a byte offset.
    pub fn offset(&self, pointer: &str) -> usize {
        let (mut table, mut offset) = (Some(&self.spans), 0);
        for step in document::pointer_segments(pointer) {
            let entry =
                table.and_then(|table| table.iter().find(|(key, _)| *key.get_ref() == step));
            let Some((key, value)) = entry else { break };
            offset = key.span().start;
            table = DeValue::as_table(value.get_ref());
        }
        offset
    }
}
