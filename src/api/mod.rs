//! The answers to questions about a snapshot. The server sends them as JSON, and the commands
//! print them, so both say the same. Their fields are a promise.

mod bundle;
mod catalog;
mod diff;
mod models;
mod paging;
mod problem;
mod resolution;
mod status;
mod validation;

pub(crate) use catalog::*;
pub(crate) use models::*;
pub(crate) use paging::Span;
pub(crate) use problem::{Code, Problem};
pub(crate) use resolution::*;
pub(crate) use status::*;

use crate::{
    domain::{Name, Range, State, Version},
    snapshot::{Entry, Snapshot, Type, Unresolved, archive_path},
    store::Release,
};

/// A snapshot, and how answers about it link to archives.
#[derive(Clone, Copy)]
pub(crate) struct Api<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) links: Links<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Links<'a> {
    /// To a server, whose root this leads to.
    Below(&'a str),
    /// To the stored files.
    Files,
}

impl<'a> Api<'a> {
    pub(crate) fn get(self, name: &Name) -> Result<&'a Type, Problem> {
        self.snapshot
            .get(name.as_str())
            .map_err(|unresolved| self.unresolved(&unresolved))
    }

    /// One exact version, whatever its state.
    pub(crate) fn entry(self, name: &Name, version: &Version) -> Result<Entry<'a>, Problem> {
        let found = self.get(name)?;
        found.version(version).ok_or_else(|| {
            let served = found
                .versions()
                .rev()
                .filter(|it| it.state == State::Published);
            let served: Vec<_> = served.map(Entry::version).collect();
            let detail = match served.is_empty() {
                true => format!("{name} has no version {version}, and none that is published"),
                false => {
                    let served = crate::domain::selection::some_of(served.iter());
                    format!("{name} has no version {version}; published: {served}")
                }
            };
            Problem::new(Code::VersionNotFound, detail)
        })
    }

    /// The archive of `entry`, or why it has none.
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
                        .filter(|it| it.withholds())
                        .cloned()
                        .collect();
                    let first = findings
                        .first()
                        .map(|first| format!(": {first}"))
                        .unwrap_or_default();
                    Problem::new(Code::VersionWithheld, format!("{id} is withheld{first}"))
                        .with(findings)
                }
            })
    }

    /// The version that `range` means now.
    pub(crate) fn select(self, name: &Name, range: &Range) -> Result<Entry<'a>, Problem> {
        (self.snapshot.resolve(name.as_str(), range)).map_err(|it| self.unresolved(&it))
    }

    /// The version that stands for the type, unless a newer major only waits for `vendor`.
    pub(crate) fn latest(self, of: &'a Type) -> Result<Option<Entry<'a>>, Problem> {
        let latest = of.latest().map(|it| it.standing_in(&Range::any()));
        latest.transpose().map_err(|it| self.unresolved(&it))
    }

    fn unresolved(self, unresolved: &Unresolved) -> Problem {
        let (name, range) = match unresolved {
            Unresolved::NoType { .. } => return Problem::new(Code::TypeNotFound, unresolved),
            Unresolved::Waiting { awaited, .. } => {
                let why = self
                    .snapshot
                    .entry(awaited)
                    .and_then(|it| self.release(it).err());
                let findings = why.map(|it| it.findings).unwrap_or_default();
                return Problem::new(Code::VersionWithheld, unresolved).with(findings);
            }
            Unresolved::NoVersion { name, range, .. } => (name, range),
        };
        let named = range
            .exact()
            .and_then(|version| self.entry(name, version).ok());
        (named.and_then(|entry| self.release(entry).err()))
            .unwrap_or_else(|| Problem::new(Code::NoMatch, unresolved.to_string()))
    }

    fn archive(self, entry: Entry<'_>) -> Option<Archive> {
        entry
            .record
            .release()
            .map(|release| self.archive_of(entry, release))
    }

    fn archive_of(self, entry: Entry<'_>, &Release { sha256, size, .. }: &Release) -> Archive {
        let url = match self.links {
            Links::Below(root) => format!("{root}{}", archive_path(entry.record)),
            Links::Files => self.snapshot.archives.path(sha256).display().to_string(),
        };
        Archive { url, sha256, size }
    }
}
