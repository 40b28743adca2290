//! Parsers for the languages that packages are written in. Each turns text into a value or into an
//! error with a position. None of them depends on registries.

pub(crate) mod builtin_schemas;
mod depth;
pub(crate) mod document;
mod error;
pub(crate) mod glob;
pub(crate) mod gotemplate;
pub(crate) mod jinja;
pub(crate) mod json;
pub(crate) mod kcl;
pub(crate) mod patch;
pub(crate) mod python;
pub(crate) mod schema;
pub(crate) mod text;
pub(crate) mod tgz;
pub(crate) mod toml;
pub(crate) mod yaml;

pub(crate) use self::error::SyntaxError;
pub(crate) use crate::domain::Position;
use crate::domain::{Finding, Rule};

impl schema::Violation {
    /// Converts the violation to a finding at the position in `document` that it points to.
    pub(crate) fn finding(self, rule: Rule, path: &str, document: &document::Document) -> Finding {
        Finding::new(rule, path, self.message, self.help).at(document.position(&self.pointer))
    }
}

/// Decodes a file and parses its first YAML document.
pub(crate) fn read_yaml(
    bytes: &[u8],
    dialect: yaml::Dialect,
) -> Result<document::Document, SyntaxError> {
    yaml::parse(text::decode(bytes)?, dialect)
}
