//! Defines the error for a dependency that can't be pinned or embedded.

use charthouse_core::Rule;

/// Why a dependency can't be embedded.
pub(super) struct EmbedError {
    pub(super) rule: Rule,
    /// The chain from the direct dependency down to the version that caused the error.
    pub(super) path: Vec<String>,
    pub(super) reason: String,
    pub(super) help: String,
    /// Whether the only problem is that a chart from another repository has not been vendored.
    pub(super) needs_vendoring: bool,
}
