//! Defines a snapshot's view of a type and of each of its versions.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use charthouse_core::{
    Digest, Files, Finding, Name, Range, Rule, State, Version, selection::Skipped,
};
use parking_lot::Mutex;

use super::{FileSource, oci::Artifacts};
use crate::registry::{
    catalog::{self, Outcome, Status},
    history::UsedNumbers,
    store::{Record, TypeState, VersionOutcome},
};

/// The number of reviews cached for each type. The lowest versions are evicted first, since they
/// are rarely requested.
const MAX_CACHED_REVIEWS: usize = 16;

/// A type and all its versions.
pub(crate) struct SnapshotType {
    pub(crate) name: Name,
    pub(crate) type_state: Arc<TypeState>,
    /// The versions, lowest first.
    versions: Vec<(Arc<Record>, Status)>,
    /// For each version, the indexes of its findings among the type's findings.
    findings: BTreeMap<Version, Vec<usize>>,
    cached_ledger_digest: OnceLock<Option<Digest>>,
    /// Cached reviews, since reviewing a large version takes seconds.
    reviews: Mutex<BTreeMap<Version, Arc<[Finding]>>>,
    /// This type's part of each view of the Helm index.
    pub(super) index_parts: [OnceLock<Bytes>; 3],
    artifacts: OnceLock<Artifacts>,
    used_numbers: OnceLock<UsedNumbers>,
}

/// One version of a type.
#[derive(Clone, Copy)]
pub(crate) struct SnapshotVersion<'a> {
    pub(crate) parent_type: &'a SnapshotType,
    pub(crate) record: &'a Arc<Record>,
    pub(crate) state: State,
    is_waiting: bool,
}

impl SnapshotType {
    pub(super) fn new<'a>(
        name: &Name,
        recorded: impl Iterator<Item = &'a Arc<Record>>,
        type_state: Arc<TypeState>,
    ) -> Self {
        // After a crash the summary may be older than the ledger, so the ledger takes precedence.
        let all = type_state.withheld.iter().cloned().chain(recorded.cloned());
        let by_version: BTreeMap<_, _> = all
            .map(|record| (record.id.version.clone(), record))
            .collect();
        let with_status = |(version, record): (Version, Arc<Record>)| {
            let outcome = match record.outcome {
                VersionOutcome::Published(_) => Outcome::Admitted,
                VersionOutcome::Withheld => Outcome::Withheld {
                    needs_vendoring: record.is_waiting,
                },
                VersionOutcome::Removed { .. } => Outcome::Removed,
            };
            (record, Status::new(&version, outcome, &type_state.config))
        };
        let mut findings = BTreeMap::<_, Vec<_>>::new();
        for (index, finding) in type_state.findings.iter().enumerate() {
            if let Some(version) = &finding.version {
                findings.entry(version.clone()).or_default().push(index);
            }
        }
        Self {
            name: name.clone(),
            findings,
            versions: by_version.into_iter().map(with_status).collect(),
            type_state,
            cached_ledger_digest: OnceLock::new(),
            reviews: Mutex::default(),
            index_parts: Default::default(),
            artifacts: OnceLock::new(),
            used_numbers: OnceLock::new(),
        }
    }

    pub(super) fn has_versions(&self) -> bool {
        !self.versions.is_empty()
    }

    /// Returns every version, lowest first.
    pub(crate) fn versions(&self) -> impl DoubleEndedIterator<Item = SnapshotVersion<'_>> + Clone {
        self.versions.iter().map(|stored| self.view(stored))
    }

    /// Returns every version, lowest first, in the form that resolution takes.
    pub(super) fn candidates(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&Version, Status, SnapshotVersion<'_>)> + Clone {
        (self.versions.iter()).map(|stored| (&stored.0.id.version, stored.1, self.view(stored)))
    }

    fn view<'a>(&'a self, (record, status): &'a (Arc<Record>, Status)) -> SnapshotVersion<'a> {
        SnapshotVersion {
            parent_type: self,
            record,
            state: status.state,
            is_waiting: status.is_waiting,
        }
    }

    pub(crate) fn version(&self, version: &Version) -> Option<SnapshotVersion<'_>> {
        let index = self
            .versions
            .binary_search_by(|(record, _)| record.id.version.cmp(version))
            .ok()?;
        Some(self.view(&self.versions[index]))
    }

    /// Returns the versions in `range` that were skipped above `chosen`, or all skipped versions if
    /// none was chosen.
    pub(crate) fn skipped(&self, range: &Range, chosen: Option<&Version>) -> Vec<Skipped> {
        catalog::skipped(range, chosen, self.candidates())
    }

    /// Returns the highest waiting release, if it is newer than the latest version. If nothing is
    /// served, it may be a prerelease.
    pub(crate) fn newer_waiting(&self) -> Option<SnapshotVersion<'_>> {
        let latest = self.latest().map(SnapshotVersion::version);
        let newer = (self.versions().rev()).take_while(|entry| Some(entry.version()) > latest);
        let mut waiting = newer.filter(|entry| entry.is_waiting());
        (waiting
            .clone()
            .find(|entry| !entry.version().is_prerelease()))
        .or_else(|| waiting.next().filter(|_| latest.is_none()))
    }

    /// Returns the version whose metadata describes the type: the latest, or if none is served, the
    /// one that is waiting, or else the highest whose kind is known.
    pub(crate) fn representative_version(&self) -> Option<SnapshotVersion<'_>> {
        (self.current_versions().next()).or_else(|| {
            self.versions()
                .rev()
                .find(|entry| entry.record.kind.is_some())
        })
    }

    /// Returns the versions that search covers: the current ones, or else one that stands for the
    /// type, so that every type is found by its name.
    pub(crate) fn searched_versions(&self) -> impl Iterator<Item = SnapshotVersion<'_>> {
        let first = (self.representative_version()).or_else(|| self.versions().next_back());
        first.into_iter().chain(self.current_versions().skip(1))
    }

    /// Returns the current versions: the latest, and then a newer one that is waiting.
    pub(crate) fn current_versions(&self) -> impl Iterator<Item = SnapshotVersion<'_>> {
        self.latest().into_iter().chain(self.newer_waiting())
    }

    /// Returns the waiting versions to list for clients that resolve ranges themselves: the highest
    /// of each major version that has nothing published. Their download then fails, rather than
    /// silently getting an older major version.
    pub(super) fn listed_waiting_versions(&self) -> BTreeSet<&Version> {
        let mut listed = BTreeSet::<&Version>::new();
        let mut published: Option<&Version> = None;
        for entry in self
            .versions()
            .filter(|entry| !entry.version().is_prerelease())
        {
            let (version, is_published) = (entry.version(), entry.state == State::Published);
            let is_needed =
                entry.is_waiting() && published.is_some_and(|lower| version.may_break(lower));
            if (is_published || is_needed)
                && listed.last().is_some_and(|lower| !version.may_break(lower))
            {
                listed.pop_last();
            }
            published = is_published.then_some(version).or(published);
            listed.extend(is_needed.then_some(version));
        }
        listed
    }

    /// Returns the version that represents the type: the highest release, or else the highest
    /// prerelease, or else the highest yanked version.
    pub(crate) fn latest(&self) -> Option<SnapshotVersion<'_>> {
        let highest = |state, prerelease: bool| {
            self.versions().rev().find(|entry| {
                entry.state == state && (prerelease || !entry.version().is_prerelease())
            })
        };
        highest(State::Published, false)
            .or_else(|| highest(State::Published, true))
            .or_else(|| highest(State::Yanked, true))
    }

    /// Returns why the type is deprecated, if `type.yaml` or its latest manifest says that it is.
    pub(crate) fn deprecation(&self) -> Option<&str> {
        let by_manifest =
            || (self.current_versions().next()).filter(|entry| entry.record.metadata.deprecated);
        (self.type_state.config.deprecated.as_deref())
            .or_else(|| by_manifest().map(|_| "Its latest version says that it is deprecated."))
    }

    /// Returns the number to suggest for a fix of `version`.
    pub(super) fn next_free(&self, version: &Version) -> Version {
        let used = self.used_numbers.get_or_init(|| {
            let mut used = UsedNumbers::default();
            let removed = self.type_state.listing_times.removed.keys();
            (self.versions().map(SnapshotVersion::version).chain(removed))
                .for_each(|number| used.insert(number));
            used
        });
        used.next_free(version)
    }

    pub(crate) fn artifacts(&self) -> &Artifacts {
        self.artifacts.get_or_init(|| {
            let versions = self.versions().map(|entry| (&**entry.record, entry.state));
            Artifacts::new(versions, self.listed_waiting_versions())
        })
    }

    pub(super) fn ledger_digest(&self) -> Option<Digest> {
        *self.cached_ledger_digest.get_or_init(|| {
            let lines = self
                .versions()
                .filter_map(|SnapshotVersion { record, .. }| {
                    let archive = record.archive()?;
                    Some(format!(
                        "{} {} {}\n",
                        record.id, archive.digest, archive.sha256
                    ))
                });
            let lines: String = lines.collect();
            (!lines.is_empty()).then(|| Digest::of(lines))
        })
    }
}

impl<'a> SnapshotVersion<'a> {
    pub(crate) fn version(self) -> &'a Version {
        &self.record.id.version
    }

    /// Returns whether the version is withheld only until a dependency is vendored, and is not
    /// yanked.
    pub(crate) fn is_waiting(self) -> bool {
        self.is_waiting
    }

    /// Returns where the version's files are, unless it is removed, or withheld and not waiting.
    pub(crate) fn file_source(self) -> Option<FileSource<'a>> {
        let record = self.record;
        if !self.is_waiting() {
            return record.archive().map(FileSource::Archive);
        }
        Some(FileSource::Git {
            id: &record.id,
            kind: record.kind?,
            origin: record.origin.as_ref()?,
        })
    }

    /// Returns why the version is yanked or removed.
    pub(crate) fn reason(self) -> Option<&'a str> {
        match self.state {
            State::Yanked => self
                .parent_type
                .type_state
                .config
                .yanked
                .get(self.version())
                .map(String::as_str),
            _ => self.record.removal_reason(),
        }
    }

    /// Returns whether the version's folder was changed or deleted after it was committed.
    pub(crate) fn is_drifted(self) -> bool {
        self.folder_findings()
            .any(|finding| matches!(finding.rule, Rule::VersionMutated | Rule::VersionDeleted))
    }

    pub(crate) fn findings(self) -> impl Iterator<Item = &'a Finding> {
        self.folder_findings().chain(&self.record.findings)
    }

    /// Returns what [`Self::review`] has found, if that is still cached.
    pub(crate) fn cached_review(self) -> Option<Arc<[Finding]>> {
        self.parent_type.reviews.lock().get(self.version()).cloned()
    }

    /// Runs the quality rules on `files`, which must be the files in the version's archive.
    pub(crate) fn review(self, files: &Arc<Files>) -> Arc<[Finding]> {
        let (
            Self {
                parent_type: of,
                record,
                ..
            },
            version,
        ) = (self, self.version());
        let cached = self.cached_review();
        let (None, Some(archive), Some(origin)) = (&cached, record.archive(), &record.origin)
        else {
            return cached.unwrap_or_default();
        };
        let has_owners = !of.type_state.config.owners.is_empty();
        let package = record.resolved(archive, files.clone());
        let findings = package.format().review(&package, has_owners);
        let findings: Arc<[Finding]> = findings
            .into_iter()
            .map(|finding| {
                finding
                    .with_path_prefix(&origin.folder)
                    .for_version(&record.id)
            })
            .collect();
        let mut reviews = of.reviews.lock();
        if reviews.len() == MAX_CACHED_REVIEWS {
            reviews.pop_first();
        }
        reviews.insert(version.clone(), findings.clone());
        findings
    }

    fn folder_findings(self) -> impl Iterator<Item = &'a Finding> {
        let indexes = self
            .parent_type
            .findings
            .get(self.version())
            .into_iter()
            .flatten();
        indexes.map(move |index| &self.parent_type.type_state.findings[*index])
    }
}
