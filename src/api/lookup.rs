//! The [`Api`] type, and the lookups of types, versions and archives that every query uses.

use std::sync::Arc;

use charthouse_core::{Digest, Files, Name, Range, State, Version};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Problem, ProblemCode};
use crate::registry::{
    catalog::ResolveError,
    snapshot::{FileSource, Snapshot, SnapshotType, SnapshotVersion, archive_path},
    store::StoredArchive,
};

/// Answers queries on one snapshot.
#[derive(Clone, Copy)]
pub(crate) struct Api<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) links: ArchiveLinks<'a>,
}

/// How responses link to archives.
#[derive(Clone, Copy)]
pub(crate) enum ArchiveLinks<'a> {
    /// Links are URLs under this server root.
    UnderRoot(&'a str),
    /// Links are the paths of the stored files.
    StoredFiles,
}

/// A version's `.tgz` archive.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Archive {
    /// The download URL. It is relative to the request's URL, unless the server has a public URL.
    pub(crate) url: String,
    pub(crate) sha256: Digest,
    pub(crate) size: u64,
}

impl<'a> Api<'a> {
    pub(crate) fn get_type(self, name: &Name) -> Result<&'a SnapshotType, Problem> {
        self.snapshot
            .find_type(name.as_str())
            .map_err(|unresolved| self.resolution_problem(&unresolved))
    }

    /// Returns one exact version, in any state.
    pub(crate) fn get_version(
        self,
        name: &Name,
        version: &Version,
    ) -> Result<SnapshotVersion<'a>, Problem> {
        let package_type = self.get_type(name)?;
        package_type.version(version).ok_or_else(|| {
            let published = package_type
                .versions()
                .rev()
                .filter(|entry| entry.state == State::Published);
            let published: Vec<_> = published.map(SnapshotVersion::version).collect();
            let detail = match published.is_empty() {
                true => format!("{name} has no version {version}, and no published versions"),
                false => {
                    let published = charthouse_core::selection::abbreviate_list(published.iter());
                    format!("{name} has no version {version}; published: {published}")
                }
            };
            Problem::new(ProblemCode::VersionNotFound, detail)
        })
    }

    /// Returns the stored archive of `entry`, or an error that says why it was removed or withheld.
    pub(crate) fn require_archive(
        self,
        entry: SnapshotVersion<'a>,
    ) -> Result<&'a StoredArchive, Problem> {
        let id = &entry.record.id;
        entry
            .record
            .archive()
            .ok_or_else(|| match entry.record.removal_reason() {
                Some(reason) => Problem::new(
                    ProblemCode::VersionRemoved,
                    format!("{id} was removed: {reason}"),
                ),
                None => {
                    let findings: Vec<_> = entry
                        .findings()
                        .filter(|finding| finding.withholds())
                        .map(|finding| entry.with_current_help(finding.clone()))
                        .collect();
                    let first = findings
                        .first()
                        .map(|first| format!(": {first}"))
                        .unwrap_or_default();
                    Problem::new(
                        ProblemCode::VersionWithheld,
                        format!("{id} is withheld{first}"),
                    )
                    .with_findings(findings)
                }
            })
    }

    /// Like [`Self::require_archive`], but also accepts a waiting version. Use it only to describe
    /// a version, never to hand it out or to render it.
    pub(crate) fn require_files(
        self,
        entry: SnapshotVersion<'a>,
    ) -> Result<FileSource<'a>, Problem> {
        (entry.file_source())
            .map_or_else(|| self.require_archive(entry).map(FileSource::Archive), Ok)
    }

    pub(crate) fn files(self, entry: SnapshotVersion<'a>) -> Result<Arc<Files>, Problem> {
        Ok(self.snapshot.files(self.require_files(entry)?)?)
    }

    /// Returns the version that `range` currently resolves to.
    pub(crate) fn resolve_range(
        self,
        name: &Name,
        range: &Range,
    ) -> Result<SnapshotVersion<'a>, Problem> {
        (self.snapshot.resolve(name.as_str(), range))
            .map_err(|error| self.resolution_problem(&error))
    }

    /// Returns the type's latest version. Fails if a newer major version is withheld only because a
    /// dependency has not been vendored.
    pub(crate) fn latest(
        self,
        package_type: &'a SnapshotType,
    ) -> Result<Option<SnapshotVersion<'a>>, Problem> {
        let latest = package_type
            .latest()
            .map(|entry| entry.unless_newer_major_is_waiting(&Range::any()));
        latest
            .transpose()
            .map_err(|error| self.resolution_problem(&error))
    }

    /// Converts a failed resolution to a problem. If the range names exactly one removed or
    /// withheld version, the problem explains that version's state.
    fn resolution_problem(self, unresolved: &ResolveError) -> Problem {
        let (name, range) = match unresolved {
            ResolveError::NoType { .. } => return unresolved.into(),
            ResolveError::Waiting { awaited, .. } => {
                let cause = self
                    .snapshot
                    .version(awaited)
                    .and_then(|entry| self.require_archive(entry).err());
                let findings = cause.map(|problem| problem.findings).unwrap_or_default();
                return Problem::from(unresolved).with_findings(findings);
            }
            ResolveError::NoVersion { name, range, .. } => (name, range),
        };
        let exact = range
            .exact()
            .and_then(|version| self.get_version(name, version).ok());
        (exact.and_then(|entry| self.require_archive(entry).err()))
            .unwrap_or_else(|| unresolved.into())
    }

    pub(super) fn archive(self, entry: SnapshotVersion<'_>) -> Option<Archive> {
        entry
            .record
            .archive()
            .map(|release| self.archive_of(entry, release))
    }

    pub(super) fn archive_of(
        self,
        entry: SnapshotVersion<'_>,
        &StoredArchive { sha256, size, .. }: &StoredArchive,
    ) -> Archive {
        let url = match self.links {
            ArchiveLinks::UnderRoot(root) => format!("{root}{}", archive_path(entry.record)),
            ArchiveLinks::StoredFiles => self.snapshot.archives.path(sha256).display().to_string(),
        };
        Archive { url, sha256, size }
    }
}
