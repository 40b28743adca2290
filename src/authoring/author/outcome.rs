//! The report that an editing command returns.

use std::fmt;

use charthouse_core::{Finding, VersionId};
use serde::Serialize;

/// What a command did. Paths below the current folder are relative to it.
#[derive(Debug, Default, Serialize)]
pub(crate) struct EditReport {
    pub(crate) written: Vec<WrittenPath>,
    /// The versions that the command created.
    pub(crate) versions: Vec<VersionId>,
    /// The versions that embed the yanked version.
    pub(crate) embedders: Vec<VersionId>,
    /// The findings that would cause a created version to be withheld.
    pub(crate) findings: Vec<Finding>,
    /// Explanations of the decisions that the command made.
    pub(crate) notes: Vec<String>,
    /// What the user should do next.
    pub(crate) next: String,
}

/// One file or folder that was changed.
#[derive(Debug, Serialize)]
pub(crate) struct WrittenPath {
    pub(crate) path: String,
    pub(crate) action: WriteAction,
}

/// What happened to a file or folder.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum WriteAction {
    Created,
    Edited,
    Deleted,
}

impl fmt::Display for WriteAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
