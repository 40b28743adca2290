//! The error type that all parsers share.

use charthouse_core::{Finding, Position, Rule};

/// The reason why a file can't be parsed, with its position and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub position: Option<Position>,
    pub message: String,
    pub help: String,
}

impl SyntaxError {
    pub fn into_finding(self, rule: Rule, path: &str) -> Finding {
        Finding::new(rule, path, self.message, self.help).at(self.position)
    }
}
