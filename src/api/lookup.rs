//! The [`Api`] type, and the lookups of types, versions and archives that every query uses.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Code, Problem};
use crate::{
    domain::{Digest, Name, Range, State, Version},
    snapshot::{Entry, Snapshot, Type, Unresolved, archive_path},
    store::Release,
};

/// Answers queries on one snapshot.
#[derive(Clone, Copy)]
pub(crate) struct Api<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) links: Links<'a>,
}

/// How responses link to archives.
#[derive(Clone, Copy)]
pub(crate) enum Links<'a> {
    /// Links are URLs under this server root.
    Below(&'a str),
    /// Links are the paths of the stored files.
    Files,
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
    pub(crate) fn get(self, name: &Name) -> Result<&'a Type, Problem> {
        self.snapshot
            .get(name.as_str())
            .map_err(|unresolved| self.resolution_problem(&unresolved))
    }

    /// Returns one exact version, in any state.
    pub(crate) fn entry(self, name: &Name, version: &Version) -> Result<Entry<'a>, Problem> {
        let package_type = self.get(name)?;
        package_type.version(version).ok_or_else(|| {
            let published = package_type
                .versions()
                .rev()
                .filter(|entry| entry.state == State::Published);
            let published: Vec<_> = published.map(Entry::version).collect();
            let detail = match published.is_empty() {
                true => format!("{name} has no version {version}, and no published versions"),
                false => {
                    let published = crate::domain::selection::some_of(published.iter());
                    format!("{name} has no version {version}; published: {published}")
                }
            };
            Problem::new(Code::VersionNotFound, detail)
        })
    }

    /// Returns the stored archive of `entry`, or an error that says why it was removed or withheld.
    pub(crate) fn release(self, entry: Entry<'a>) -> Result<&'a Release, Problem> {
        let id = &entry.record.id;
        entry
            .record
            .release()
            .ok_or_else(|| match entry.record.removal() {
                Some(reason) => {
                    Problem::new(Code::VersionRemoved, format!("{id} was removed: {reason}"))
                }
                None => {
                    let findings: Vec<_> = entry
                        .findings()
                        .filter(|finding| finding.withholds())
                        .cloned()
                        .collect();
                    let first = findings
                        .first()
                        .map(|first| format!(": {first}"))
                        .unwrap_or_default();
                    Problem::new(Code::VersionWithheld, format!("{id} is withheld{first}"))
                        .with_findings(findings)
                }
            })
    }

    /// Returns the version that `range` currently resolves to.
    pub(crate) fn select(self, name: &Name, range: &Range) -> Result<Entry<'a>, Problem> {
        (self.snapshot.resolve(name.as_str(), range))
            .map_err(|error| self.resolution_problem(&error))
    }

    /// Returns the type's latest version. Fails if a newer major version is withheld only because a
    /// dependency has not been vendored.
    pub(crate) fn latest(self, package_type: &'a Type) -> Result<Option<Entry<'a>>, Problem> {
        let latest = package_type
            .latest()
            .map(|entry| entry.standing_in(&Range::any()));
        latest
            .transpose()
            .map_err(|error| self.resolution_problem(&error))
    }

    /// Converts a failed resolution to a problem. If the range names exactly one removed or
    /// withheld version, the problem explains that version's state.
    fn resolution_problem(self, unresolved: &Unresolved) -> Problem {
        let (name, range) = match unresolved {
            Unresolved::NoType { .. } => return Problem::new(Code::TypeNotFound, unresolved),
            Unresolved::Waiting { awaited, .. } => {
                let cause = self
                    .snapshot
                    .entry(awaited)
                    .and_then(|entry| self.release(entry).err());
                let findings = cause.map(|problem| problem.findings).unwrap_or_default();
                return Problem::new(Code::VersionWithheld, unresolved).with_findings(findings);
            }
            Unresolved::NoVersion { name, range, .. } => (name, range),
        };
        let exact = range
            .exact()
            .and_then(|version| self.entry(name, version).ok());
        (exact.and_then(|entry| self.release(entry).err()))
            .unwrap_or_else(|| Problem::new(Code::NoMatch, unresolved.to_string()))
    }

    pub(super) fn archive(self, entry: Entry<'_>) -> Option<Archive> {
        entry
            .record
            .release()
            .map(|release| self.archive_of(entry, release))
    }

    pub(super) fn archive_of(
        self,
        entry: Entry<'_>,
        &Release { sha256, size, .. }: &Release,
    ) -> Archive {
        let url = match self.links {
            Links::Below(root) => format!("{root}{}", archive_path(entry.record)),
            Links::Files => self.snapshot.archives.path(sha256).display().to_string(),
        };
        Archive { url, sha256, size }
    }
}
