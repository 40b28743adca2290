//! Brings a store up to date with a source's head commit, and builds the snapshot of it.
//!
//! A sync reads history and checks its `lineage`, makes a `plan` without any I/O, and then
//! `execute`s the plan. It always ends with a `flush`.

mod authors;
mod counter;
mod errors;
mod execute;
mod flush;
mod from_peers;
mod lineage;
mod lost_yanks;
mod plan;
mod preview;
mod progress;
mod publish;
mod repair;
mod reread;
mod summary;
mod tombstones;
mod unreferenced;

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result, anyhow};
use charthouse_core::ObjectId;

pub(crate) use self::{counter::ValidationCounter, errors::SyncError, plan::Retention};
use self::{
    errors::{HistoryMismatch, UnrelatedHistoryError},
    plan::{History, Indexed, Plan},
    progress::{Advanced, PreviewState},
    repair::Repairer,
};
use crate::registry::{
    history::{ReplayError, Source, SourceHead, Timeline},
    peers::Peers,
    snapshot::Snapshot,
    store::{Store, Summary},
};

/// Identifies this build. Another build may validate a version differently, even if it has the same
/// release number.
const BUILD_ID: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));

/// How the stored summary compares with the one in memory, ordered from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SummaryStatus {
    Current,
    Outdated,
    /// The stored summary describes a withheld version that has since been removed.
    HasRemovedVersion,
}

/// Keeps a store and its snapshot up to date with a source.
pub(crate) struct Indexer {
    source: Source,
    store: Store,
    retention: Retention,
    summary: Summary,
    /// The timeline at the summary's commit. It is `None` until history has been read, and after a
    /// failure.
    timeline: Option<Timeline>,
    preview: Option<PreviewState>,
    snapshot: Option<Arc<Snapshot>>,
    summary_status: SummaryStatus,
    /// Whether the store may hold archives that must be erased.
    must_erase: bool,
    /// Whether the store may hold archives that no record refers to.
    must_check_unreferenced: bool,
    repairs: Repairer,
    /// Whether a head commit has been applied since the store was opened.
    has_synced: bool,
    /// A commit that the user says belongs to this registry, although its history is not the
    /// published one.
    accepted: Option<ObjectId>,
    /// The last head commit that was rejected, and the reason.
    rejected: Option<(Option<ObjectId>, UnrelatedHistoryError)>,
    peers: Option<Peers>,
    /// Until this time, a version that the peers failed to send starts no sync of its own.
    peer_retry_at: Option<Instant>,
    validated: Arc<ValidationCounter>,
}

impl Indexer {
    pub(crate) fn new(source: Source, store: Store, retention: Retention) -> Self {
        let retention = if source.has_history() {
            retention
        } else {
            Retention::Cache
        };
        let summary = store.summary();
        let lost =
            (summary.as_ref()).map(|summary| summary.head.recorded.saturating_sub(store.count()));
        let is_complete = lost == Some(0);
        let mut summary = summary.unwrap_or_default();
        summary.head.rewritten = summary.head.rewritten.or_else(|| store.rewrite_finding());
        let summary_status = match summary.head.rewritten == store.rewrite_finding() || !is_complete
        {
            true => SummaryStatus::Current,
            false => SummaryStatus::Outdated,
        };
        if retention == Retention::Permanent {
            store.check_archive_sizes();
            if let Some(lost @ 1..) = lost {
                tracing::error!(
                    "the ledger has lost {lost} of its versions, and nothing is served until git is read; \
                     if history was ever rewritten, restore the data folder from a replica or a backup"
                );
            }
        }
        let mut indexer = Self {
            // A crash may have interrupted a removal.
            must_erase: retention == Retention::Permanent
                && is_complete
                && !store.tombstones().is_empty(),
            source,
            store,
            retention,
            summary,
            timeline: None,
            preview: None,
            snapshot: None,
            summary_status,
            must_check_unreferenced: retention == Retention::Permanent,
            repairs: Repairer::default(),
            has_synced: false,
            accepted: None,
            rejected: None,
            peers: None,
            peer_retry_at: None,
            validated: Arc::default(),
        };
        indexer.forget_removed();
        if is_complete {
            let Self { store, summary, .. } = &indexer;
            let names = store.names().chain(summary.types.keys());
            indexer.snapshot = Some(Arc::new(Snapshot::new(None, store, summary, names)));
        }
        indexer
    }

    /// Allows a history that contains `commit`, even if it has no commit in common with the
    /// published history.
    pub(crate) fn accepting(self, commit: Option<ObjectId>) -> Self {
        Self {
            accepted: commit,
            ..self
        }
    }

    /// Makes each sync report its progress to `validated`.
    pub(crate) fn counting_in(self, validated: Arc<ValidationCounter>) -> Self {
        Self { validated, ..self }
    }

    /// Returns the latest snapshot. After a restart, that is the stored one.
    pub(crate) fn snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.snapshot.as_ref()
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Returns whether there is a snapshot, and none of its archives is known to be damaged.
    pub(crate) fn is_intact(&self) -> bool {
        self.snapshot.is_some() && self.store.archives().damaged().is_empty()
    }

    /// Returns whether the latest snapshot is intact and at the source's head commit. No history is
    /// read.
    pub(crate) fn is_current(&self) -> Result<bool> {
        Ok(self.is_intact() && self.is_at(&self.source.head()?))
    }

    /// Returns whether indexing `source_head` would give the current summary.
    fn is_at(&self, source_head: &SourceHead) -> bool {
        let head = &self.summary.head;
        (head.commit, &head.branch) == (source_head.commit, &source_head.branch)
            && !head.has_newer_config
            && self.admission_results_are_current(source_head)
    }

    /// Returns whether the withheld versions would get the same admission results again, apart from
    /// the effect of later commits.
    fn admission_results_are_current(&self, source_head: &SourceHead) -> bool {
        let head = &self.summary.head;
        self.snapshot.is_some()
            && (head.program.as_str(), &head.root) == (BUILD_ID, &source_head.root)
            && (head.recorded, head.removed) == (self.store.count(), self.store.tombstones().len())
            && !head
                .unreadable
                .iter()
                .any(|id| source_head.objects.can_read(*id))
    }

    /// Indexes new commits, and passes each snapshot to `publish` as soon as it is safe to serve.
    /// After a restart, the first is the stored snapshot, without the versions that the source has
    /// removed since.
    pub(crate) fn sync(
        &mut self,
        mut publish: impl FnMut(&Arc<Snapshot>),
    ) -> Result<(), SyncError> {
        // Finish a removal that a crash or a panic interrupted first, because reading the source
        // may hang.
        if self.must_erase {
            self.apply_yanks_and_removals(None);
            drop(self.flush());
        }
        let result = (self.source.head().map_err(SyncError::from)).and_then(|source_head| {
            // If an object is missing only because it couldn't be fetched, that is the cause to report.
            self.advance_to(&source_head, &mut publish)
                .or_else(|error| {
                    source_head.objects.ensure_fetched()?;
                    Err(error)
                })
        });
        if result.is_err() {
            self.snapshot.iter().for_each(publish);
        }
        self.report_on_peers();
        result.and(self.flush().map_err(SyncError::from))
    }

    /// Returns the snapshot at `source_head`, which may be older than the source's current head.
    pub(crate) fn snapshot_at(&mut self, source_head: &SourceHead) -> Result<Arc<Snapshot>> {
        self.advance_to(source_head, &mut |_| {})?;
        self.snapshot.clone().context("the source was not indexed")
    }

    fn advance_to(
        &mut self,
        source_head: &SourceHead,
        publish: &mut impl FnMut(&Arc<Snapshot>),
    ) -> Result<(), SyncError> {
        self.ensure_branch_exists(source_head)?;
        if let Some(stored) = (self.snapshot.as_deref()).filter(|stored| !stored.can_read_git()) {
            let same = Snapshot::new(Some(stored), &self.store, &self.summary, []);
            self.snapshot = Some(Arc::new(same.reading_from(&source_head.objects)));
        }
        let is_first = !self.has_synced;
        let is_source_unrecorded = || {
            source_head
                .commit
                .and(source_head.branch.as_ref())
                .is_some()
                && self.store.followed_source().is_none()
        };
        if !self.is_at(source_head)
            || (is_first && is_source_unrecorded())
            || self.should_take_from_peers()
        {
            self.index_unless_rejected(source_head, publish)?;
        } else if is_first {
            self.snapshot.iter().for_each(publish);
        }
        self.has_synced = true;
        self.maintain_archives(source_head, is_first)?;
        match self.summary.head.first_gap() {
            Some(gap) => Err(anyhow!(
                "versions that may depend on an unreadable manifest are withheld until it can be read: {gap}"
            ).into()),
            None => Ok(()),
        }
    }

    /// Repairs damaged archives, and erases or sets aside those that no record refers to.
    fn maintain_archives(
        &mut self,
        source_head: &SourceHead,
        is_first: bool,
    ) -> Result<(), SyncError> {
        if self.must_check_unreferenced {
            let archives = self.store.archives();
            self.must_check_unreferenced =
                self.store.unreferenced_archives()?.len() + archives.list_set_aside()?.len() > 0;
        }
        // The first sync after a restart finishes without reading history. The next sync reads it,
        // to be ready for a new commit.
        if !is_first || self.must_check_unreferenced || !self.is_intact() {
            let timeline = match &mut self.timeline {
                Some(timeline) => timeline,
                none => none.insert(replay(source_head, source_head.commit)?),
            };
            self.repairs
                .run(&source_head.objects, timeline, &self.store)?;
            if self.must_check_unreferenced && !timeline.has_gaps() {
                unreferenced::erase_or_set_aside(&self.store, &source_head.objects, timeline)?;
                self.must_check_unreferenced = false;
            }
        }
        Ok(())
    }

    /// Indexes `source_head` unless it was already rejected. The rejection is cached, because
    /// detecting it reads all of history and each poll would repeat that.
    fn index_unless_rejected(
        &mut self,
        source_head: &SourceHead,
        publish: &mut impl FnMut(&Arc<Snapshot>),
    ) -> Result<(), SyncError> {
        if let Some((_, rejection)) = self
            .rejected
            .as_ref()
            .filter(|(commit, _)| *commit == source_head.commit)
        {
            return Err(rejection.clone().into());
        }
        self.index(source_head, publish).inspect_err(|error| {
            self.rejected = match error {
                // The peers' answer may change while the commit stays the same.
                SyncError::UnrelatedHistory(rejection)
                    if !matches!(rejection.mismatch, HistoryMismatch::NoCommonCommitWithPeers) =>
                {
                    Some((source_head.commit, rejection.clone()))
                }
                _ => None,
            };
        })
    }

    fn index(
        &mut self,
        source_head: &SourceHead,
        publish: &mut impl FnMut(&Arc<Snapshot>),
    ) -> Result<(), SyncError> {
        self.ensure_related(source_head)?;
        let Advanced {
            timeline,
            previous_epoch,
            changed_types,
        } = match self.source {
            Source::Preview(_) => self.advance_preview(source_head)?,
            _ => self.advance_timeline(source_head)?,
        };
        self.ensure_same_registry(source_head, &timeline)?;
        let has_taken = (self.take_lost_versions(source_head, &timeline))
            .inspect_err(|error| self.apply_despite(error, &timeline))?;
        let previous_epoch = previous_epoch.filter(|_| !has_taken);
        let indexed = Indexed {
            summary: &self.summary,
            records: &self.store,
            retention: self.retention,
            has_snapshot: self.snapshot.is_some(),
            has_synced: self.has_synced,
        };
        let history = History {
            timeline: &timeline,
            previous_epoch,
            changed_types,
        };
        let plan = Plan::new(indexed, history);
        self.execute(plan, source_head, &timeline, publish)?;
        self.timeline = Some(timeline);
        Ok(())
    }

    fn advance_timeline(&mut self, source_head: &SourceHead) -> Result<Advanced, ReplayError> {
        let known = self.known_timeline(source_head)?;
        let previous_epoch = known.as_ref().map(Timeline::admission_epoch);
        let mut timeline = known.unwrap_or_else(|| Timeline::new(&source_head.root));
        let changed_types = (source_head.commit)
            .map(|commit| timeline.advance_with_gaps(&source_head.objects, commit))
            .transpose()?;
        Ok(Advanced {
            timeline,
            previous_epoch,
            changed_types: changed_types.unwrap_or_default(),
        })
    }

    /// Returns the timeline at the summary's commit, if indexing can continue from the summary.
    fn known_timeline(
        &mut self,
        source_head: &SourceHead,
    ) -> Result<Option<Timeline>, ReplayError> {
        // A timeline with gaps is read again, so that this sync learns which objects are still
        // missing.
        let known = self.timeline.take().filter(|timeline| !timeline.has_gaps());
        let last = self.summary.head.commit;
        Ok(
            match last.filter(|_| {
                source_head.commit.is_some() && self.admission_results_are_current(source_head)
            }) {
                Some(_) if known.is_some() => known,
                Some(commit)
                    if source_head
                        .objects
                        .first_parent_distance(source_head.commit, commit)?
                        .is_some() =>
                {
                    Some(replay(source_head, last)?)
                }
                _ => None,
            },
        )
    }
}

/// Replays the history of the source of `source_head`, up to `commit`.
fn replay(source_head: &SourceHead, commit: Option<ObjectId>) -> Result<Timeline, ReplayError> {
    let mut timeline = Timeline::new(&source_head.root);
    if let Some(commit) = commit {
        timeline.advance_with_gaps(&source_head.objects, commit)?;
    }
    Ok(timeline)
}
