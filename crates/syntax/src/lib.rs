//! Parsers for the languages that packages are written in. Each turns text into a value or into an
//! error with a position. None of them depends on registries.

mod depth;
pub mod document;
mod error;
pub mod glob;
pub mod jinja;
pub mod json;
pub mod kcl;
pub mod patch;
pub mod python;
pub mod schema;
pub mod text;
pub mod tgz;
pub mod toml;
pub mod yaml;

pub use charthouse_core::Position;
use charthouse_core::{Finding, Rule};

pub use self::error::SyntaxError;

/// The language of a manifest or a configuration file.
#[derive(Clone, Copy)]
pub enum Language {
    Yaml(yaml::Dialect),
    Toml,
}

impl schema::Violation {
    /// Converts the violation to a finding at the position in `document` that it points to.
    pub fn finding(self, rule: Rule, path: &str, document: &document::Document) -> Finding {
        Finding::new(rule, path, self.message, self.help).at(document.position(&self.pointer))
    }
}

/// Decodes a file and parses its first YAML document.
pub fn read_yaml(bytes: &[u8], dialect: yaml::Dialect) -> Result<document::Document, SyntaxError> {
    yaml::parse(text::decode(bytes)?, dialect)
}
