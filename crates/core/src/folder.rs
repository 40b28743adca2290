//! The contents of a version's folder, before it is known what kind of package it holds.

use crate::{Files, Finding};

/// A version's files, with each symlink replaced by its target.
#[derive(Debug, Default)]
pub struct Folder {
    pub files: Files,
    /// The entries that were rejected. Each finding has the entry's own path, so that a package
    /// that ignores the path can ignore the finding too.
    pub findings: Vec<Finding>,
}
