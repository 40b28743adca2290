//! The error that every reader gives.

use crate::domain::{Finding, Position, Rule};

/// Why a file can't be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct SyntaxError {
    pub(crate) at: Option<Position>,
    pub(crate) message: String,
    pub(crate) help: String,
}

impl SyntaxError {
    pub(crate) fn finding(self, rule: Rule, path: &str) -> Finding {
        Finding::new(rule, path, self.message, self.help).at(self.at)
    }
}
