//! The result of an audit, which `verify` prints.

use charthouse_core::{Digest, Name, ObjectId, State, Version, VersionId};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditReport {
    pub(crate) ok: bool,
    /// The last commit that the data folder or the server indexed.
    pub(crate) commit: Option<ObjectId>,
    pub(crate) source_commit: ObjectId,
    /// The number of commits in the source after `commit`, or `None` if `commit` is not in the
    /// source's history.
    pub(crate) behind: Option<usize>,
    /// Whether the data folder or the server reports that history has been rewritten.
    pub(crate) rewritten: bool,
    pub(crate) versions: usize,
    /// The number of archives that were read.
    pub(crate) archives: usize,
    #[serde(rename = "faults")]
    pub(crate) findings: Vec<AuditFinding>,
    /// Information that is worth reporting but does not fail the audit.
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum AuditFindingKind {
    Missing,
    Extra,
    Differing,
    Damaged,
    Settings,
}

impl AuditFindingKind {
    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Differing => "differing",
            Self::Damaged => "damaged",
            Self::Settings => "settings",
        }
    }
}

impl Serialize for AuditFindingKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

/// A difference from git, or damage, that fails the audit.
#[derive(Serialize)]
pub(crate) struct AuditFinding {
    pub(crate) kind: AuditFindingKind,
    /// The type's name, or `None` for a finding about one of the data folder's own files.
    pub(super) name: Option<Name>,
    pub(super) version: Option<Version>,
    pub(super) found: Option<VersionFacts>,
    /// The properties that the version has according to git.
    pub(super) expected: Option<VersionFacts>,
    pub(crate) message: String,
    pub(crate) help: String,
}

impl AuditFinding {
    pub(super) fn new(kind: AuditFindingKind, message: String, help: impl Into<String>) -> Self {
        Self {
            kind,
            name: None,
            version: None,
            found: None,
            expected: None,
            message,
            help: help.into(),
        }
    }

    pub(super) fn for_version(
        self,
        id: &VersionId,
        found: Option<VersionFacts>,
        expected: Option<VersionFacts>,
    ) -> Self {
        Self {
            name: Some(id.name.clone()),
            version: Some(id.version.clone()),
            found,
            expected,
            ..self
        }
    }
}

/// The properties of a version that an audit compares.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(super) struct VersionFacts {
    pub(super) state: State,
    pub(super) digest: Option<Digest>,
    pub(super) sha256: Option<Digest>,
}
