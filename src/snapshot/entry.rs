//! A type and its versions, as a snapshot holds them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{
    domain::{
        Digest, Files, Finding, Name, Range, Rule, State, Version,
        selection::{self, Miss, Skipped},
    },
    package::{self, Subject},
    store::{Outcome, Record, Standing},
};

/// For each type. The lowest versions make room, since they are seldom asked about.
const KEPT_REVIEWS: usize = 16;

pub(crate) struct Type {
    pub(crate) name: Name,
    pub(crate) standing: Arc<Standing>,
    /// Lowest first.
    versions: Vec<(Arc<Record>, State)>,
    /// The places in the standing of the findings on each version.
    findings: BTreeMap<Version, Vec<usize>>,
    ledger: OnceLock<Option<Digest>>,
    /// Of the versions that were asked about. Reviewing a large one takes seconds.
    reviews: Mutex<BTreeMap<Version, Arc<[Finding]>>>,
    /// Its part of each view of the Helm index.
    pub(super) index_parts: [OnceLock<Bytes>; 3],
    pub(super) artifacts: OnceLock<super::oci::Artifacts>,
}

/// One version of a type.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub(crate) of: &'a Type,
    pub(crate) record: &'a Arc<Record>,
    pub(crate) state: State,
}

impl Type {
    pub(super) fn new<'a>(
        name: &Name,
        recorded: impl Iterator<Item = &'a Arc<Record>>,
        standing: Arc<Standing>,
    ) -> Self {
        // After a crash the summary may be older than the ledger, which then wins.
        let all = standing.withheld.iter().cloned().chain(recorded.cloned());
        let by_version: BTreeMap<_, _> = all.map(|it| (it.id.version.clone(), it)).collect();
        let with_state = |(version, record): (Version, Arc<Record>)| {
            let state = match record.outcome {
                Outcome::Published(_) if standing.notes.yanked.contains_key(&version) => {
                    State::Yanked
                }
                Outcome::Published(_) => State::Published,
                Outcome::Withheld => State::Withheld,
                Outcome::Removed { .. } => State::Removed,
            };
            (record, state)
        };
        let mut findings = BTreeMap::<_, Vec<_>>::new();
        for (place, finding) in standing.findings.iter().enumerate() {
            if let Some(version) = &finding.version {
                findings.entry(version.clone()).or_default().push(place);
            }
        }
        Self {
            name: name.clone(),
            findings,
            versions: by_version.into_iter().map(with_state).collect(),
            standing,
            ledger: OnceLock::new(),
            reviews: Mutex::default(),
            index_parts: Default::default(),
            artifacts: OnceLock::new(),
        }
    }

    pub(super) fn has_versions(&self) -> bool {
        !self.versions.is_empty()
    }

    /// Every version, lowest first.
    pub(crate) fn versions(&self) -> impl DoubleEndedIterator<Item = Entry<'_>> + Clone {
        self.versions.iter().map(|(record, state)| Entry {
            of: self,
            record,
            state: *state,
        })
    }

    pub(crate) fn version(&self, version: &Version) -> Option<Entry<'_>> {
        let index = self
            .versions
            .binary_search_by(|(it, _)| it.id.version.cmp(version))
            .ok()?;
        let (record, state) = &self.versions[index];
        Some(Entry {
            of: self,
            record,
            state: *state,
        })
    }

    /// The versions that `range` skips on its way down to `chosen`, or all that it has.
    pub(crate) fn skipped(&self, range: &Range, chosen: Option<&Version>) -> Vec<Skipped> {
        let descending =
            (self.versions().rev()).map(|it| (it.version(), it.state, it.is_waiting()));
        selection::skipped(range, chosen, descending)
    }

    /// The highest release that is waiting, if it is above the latest version.
    pub(crate) fn newer_waiting(&self) -> Option<Entry<'_>> {
        let latest = self.latest().map(Entry::version);
        let mut newer = (self.versions().rev()).take_while(|it| Some(it.version()) > latest);
        newer.find(|it| it.is_waiting() && !it.version().is_prerelease())
    }

    /// The waiting versions to list for a client that resolves ranges by itself, so that its download
    /// fails and it takes no older major: the highest of each major that has nothing published.
    pub(super) fn waiting_to_list(&self) -> BTreeSet<&Version> {
        let mut listed = BTreeSet::<&Version>::new();
        let mut published: Option<&Version> = None;
        for entry in self.versions().filter(|it| !it.version().is_prerelease()) {
            let (version, is_published) = (entry.version(), entry.state == State::Published);
            let is_needed = entry.is_waiting() && published.is_some_and(|it| version.may_break(it));
            if (is_published || is_needed) && listed.last().is_some_and(|it| !version.may_break(it))
            {
                listed.pop_last();
            }
            published = is_published.then_some(version).or(published);
            listed.extend(is_needed.then_some(version));
        }
        listed
    }

    pub(super) fn select(&self, range: &Range) -> Result<Entry<'_>, Miss> {
        selection::select(
            range,
            self.versions().map(|it| (it.version(), it.state, it)),
        )
    }

    /// The version that stands for the type: the highest release, or failing that the highest
    /// prerelease, or the highest that is yanked.
    pub(crate) fn latest(&self) -> Option<Entry<'_>> {
        let highest = |state, prerelease: bool| {
            self.versions()
                .rev()
                .find(|it| it.state == state && (prerelease || !it.version().is_prerelease()))
        };
        highest(State::Published, false)
            .or_else(|| highest(State::Published, true))
            .or_else(|| highest(State::Yanked, true))
    }

    /// Why the type is deprecated, if `type.yaml` or its latest manifest says that it is.
    pub(crate) fn deprecation(&self) -> Option<&str> {
        let by_manifest = || self.latest().filter(|it| it.record.metadata.deprecated);
        (self.standing.notes.deprecated.as_deref())
            .or_else(|| by_manifest().map(|_| "Its latest version says that it is deprecated."))
    }

    pub(super) fn ledger(&self) -> Option<Digest> {
        *self.ledger.get_or_init(|| {
            let lines = self.versions().filter_map(|Entry { record, .. }| {
                let release = record.release()?;
                Some(format!(
                    "{} {} {}\n",
                    record.id, release.digest, release.sha256
                ))
            });
            let lines: String = lines.collect();
            (!lines.is_empty()).then(|| Digest::of(lines))
        })
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn version(self) -> &'a Version {
        &self.record.id.version
    }

    /// Whether it is withheld only until a dependency is vendored, and is not yanked.
    pub(crate) fn is_waiting(self) -> bool {
        self.record.is_waiting && !self.of.standing.notes.yanked.contains_key(self.version())
    }

    /// Why it is yanked or removed.
    pub(crate) fn reason(self) -> Option<&'a str> {
        match self.state {
            State::Yanked => self
                .of
                .standing
                .notes
                .yanked
                .get(self.version())
                .map(String::as_str),
            _ => self.record.removal(),
        }
    }

    /// Whether its folder is no longer what landed.
    pub(crate) fn is_drifted(self) -> bool {
        self.folder_findings()
            .any(|it| matches!(it.rule, Rule::VersionMutated | Rule::VersionDeleted))
    }

    pub(crate) fn findings(self) -> impl Iterator<Item = &'a Finding> {
        self.folder_findings().chain(&self.record.findings)
    }

    /// What the quality rules find in `files`, which are those of its archive.
    pub(crate) fn review(self, files: &Files) -> Arc<[Finding]> {
        let (Self { of, record, .. }, version) = (self, self.version());
        let known = of.reviews.lock().get(version).cloned();
        let (None, Some(kind), Some(origin)) = (&known, record.kind, &record.origin) else {
            return known.unwrap_or_default();
        };
        let has_owners = !of.standing.notes.owners.is_empty();
        let found = package::format(kind).review(Subject {
            name: &of.name,
            files,
            metadata: &record.metadata,
            has_owners,
        });
        let found: Arc<[Finding]> = found
            .into_iter()
            .map(|it| it.within(&origin.folder).about(&record.id))
            .collect();
        let mut reviews = of.reviews.lock();
        if reviews.len() == KEPT_REVIEWS {
            reviews.pop_first();
        }
        reviews.insert(version.clone(), found.clone());
        found
    }

    fn folder_findings(self) -> impl Iterator<Item = &'a Finding> {
        let places = self.of.findings.get(self.version()).into_iter().flatten();
        places.map(move |place| &self.of.standing.findings[*place])
    }
}
