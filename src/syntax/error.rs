//! The error type that all parsers share.

use crate::domain::{Finding, Position, Rule};

/// The reason why a file can't be parsed, with its position and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct SyntaxError {
    pub(crate) position: Option<Position>,
    pub(crate) message: String,
    pub(crate) help: String,
}

impl SyntaxError {
    pub(crate) fn into_finding(self, rule: Rule, path: &str) -> Finding {
        Finding::new(rule, path, self.message, self.help).at(self.position)
    }
}
