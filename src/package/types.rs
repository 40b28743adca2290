//! The result of reading a version: the package, its dependencies and its imported archive.

use charthouse_core::{
    Blob, Dependency, Files, Finding, Kind, Metadata, Position, Rule, Timestamp, Version,
};

/// A version that has been read and checked without its dependencies. Paths are relative to the
/// version's folder.
#[derive(Debug, Default)]
pub(crate) struct Package {
    /// The kind, or `None` if the files are of no known kind.
    pub(crate) kind: Option<Kind>,
    pub(crate) metadata: Metadata,
    /// The files that go into the archive, before dependencies are added.
    pub(crate) files: Files,
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) findings: Vec<Finding>,
    /// The original archive, if the version was imported.
    pub(crate) imported: Option<ImportedArchive>,
}

/// A dependency, and the location of its declaration.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub(crate) dependency: Dependency,
    pub(crate) path: String,
    pub(crate) at: Option<Position>,
    /// The archive folder to embed the dependency in, if it must be embedded.
    pub(crate) embed_in: Option<String>,
    /// The version in the lock file, if that version is within the range.
    pub(crate) locked: Option<Version>,
}

impl Requirement {
    pub(super) fn new(dependency: Dependency, path: &str, at: Option<Position>) -> Self {
        Self {
            dependency,
            path: path.to_owned(),
            at,
            embed_in: None,
            locked: None,
        }
    }

    pub(crate) fn needs_embedding(&self) -> bool {
        self.embed_in.is_some()
    }

    pub(crate) fn finding(&self, rule: Rule, message: String, help: impl Into<String>) -> Finding {
        Finding::new(rule, &self.path, message, help).at(self.at)
    }
}

/// An archive that was packaged elsewhere, and is served byte for byte.
#[derive(Clone, Debug)]
pub(crate) struct ImportedArchive {
    pub(crate) archive: Blob,
    /// The archive's file name, which the signature covers.
    pub(crate) file: String,
    /// The chart's name in the archive, if that is not the type's name.
    pub(crate) name: Option<String>,
    pub(crate) provenance: Option<String>,
    pub(crate) created: Option<Timestamp>,
}
