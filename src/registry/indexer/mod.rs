//! Brings a store up to date with a source's head commit, and builds the snapshot of it.

mod errors;
mod flush;
mod lineage;
mod publish;
mod removals;
mod repair;
mod reread;
mod summary;
mod unreferenced;

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Context, Result, anyhow};
use charthouse_core::{Name, ObjectId};

pub(crate) use self::errors::SyncError;
use self::{
    errors::UnrelatedHistoryError,
    publish::{MANY_VERSIONS, Publisher},
    removals::Removals,
    repair::Repairer,
};
use crate::registry::{
    history::{CommittedVersion, ReplayError, Source, SourceHead, Timeline},
    snapshot::Snapshot,
    store::{Record, Store, Summary, VersionOutcome},
};

/// Identifies this build. Another build may validate a version differently, even if it has the same
/// release number.
const BUILD_ID: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));

/// What happens to published versions when history is rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retention {
    /// Published versions are kept unchanged, because the store is the authority.
    Permanent,
    /// Published versions follow the source, because the store is only a cache.
    Cache,
}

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
            snapshot: None,
            summary_status,
            must_check_unreferenced: retention == Retention::Permanent,
            repairs: Repairer::default(),
            has_synced: false,
            accepted: None,
            rejected: None,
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
    pub(crate) fn sync(&mut self, mut publish: impl FnMut(&Arc<Snapshot>)) -> Result<(), SyncError> {
        // Finish a removal that a crash or a panic interrupted first, because reading the source
        // may hang.
        if self.must_erase {
            self.apply_yanks_and_removals(None);
            drop(self.flush());
        }
        let result = (self.source.head().map_err(SyncError::from))
            .and_then(|source_head| self.advance_to(&source_head, &mut publish));
        if result.is_err() {
            self.snapshot.iter().for_each(publish);
        }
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
        if source_head.commit.is_none() && self.has_published() {
            let branch = source_head
                .branch
                .as_ref()
                .map(|branch| format!(" `{branch}`"));
            return Err(anyhow!(
                "the published branch{} is gone; restore it, or pass --branch",
                branch.unwrap_or_default()
            ).into());
        }
        let is_first = !self.has_synced;
        let is_source_unrecorded = || {
            source_head
                .commit
                .and(source_head.branch.as_ref())
                .is_some()
                && self.store.followed_source().is_none()
        };
        if !self.is_at(source_head) || (is_first && is_source_unrecorded()) {
            self.index_unless_rejected(source_head, publish)?;
        } else if is_first {
            self.snapshot.iter().for_each(publish);
        }
        self.has_synced = true;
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
        match self.summary.head.first_gap() {
            Some(gap) => Err(anyhow!(
                "versions that may depend on an unreadable manifest are withheld until it can be read: {gap}"
            ).into()),
            None => Ok(()),
        }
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
                SyncError::UnrelatedHistory(rejection) => Some((source_head.commit, rejection.clone())),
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
        let known = self.known_timeline(source_head)?;
        let epoch = known.as_ref().map(Timeline::admission_epoch);
        let mut timeline = known.unwrap_or_else(|| Timeline::new(&source_head.root));
        let changed_types = (source_head.commit)
            .map(|commit| timeline.advance_with_gaps(&source_head.objects, commit))
            .transpose()?;
        self.ensure_same_registry(source_head, &timeline)?;
        let is_new_epoch = epoch != Some(timeline.admission_epoch());
        let rewrite = self.rewrite(source_head, &timeline, is_new_epoch);
        let resets_cache = rewrite.is_some() && self.retention == Retention::Cache;
        if self.snapshot.is_none() {
            // Otherwise the old summary's record count could match a ledger that is only half
            // restored.
            self.store.discard_summary()?;
        }
        if resets_cache {
            self.evict_changed_versions(&timeline)?;
            self.must_erase = true;
        }
        let removals = Removals::new(&timeline, &self.store);
        let has_removals = self.apply_removals(&removals, &timeline);
        if epoch.is_none() {
            self.store.check_archive_sizes();
        }
        // Repair now, in case a later step fails. A failed repair is reported when it runs again.
        drop(
            self.repairs
                .run(&source_head.objects, &timeline, &self.store),
        );

        // Any change that could admit a withheld version causes all of them to be validated again.
        let head = &self.summary.head;
        let validates_all = is_new_epoch
            || has_removals
            || rewrite.is_some()
            || timeline.settings.exempt != head.settings.exempt
            || timeline.identity != head.identity;
        let mut names: BTreeSet<Name> = changed_types.unwrap_or_default();
        let (mut withheld, mut unreadable) = (Vec::new(), BTreeSet::new());
        if validates_all {
            let stored_names = self.store.names().chain(self.summary.types.keys());
            names.extend(timeline.types.keys().chain(stored_names).cloned());
        } else {
            names.extend(self.types_with_changed_config(&timeline));
            let type_states = names.iter().filter_map(|name| self.summary.types.get(name));
            withheld.extend(
                type_states
                    .flat_map(|type_state| &type_state.withheld)
                    .cloned(),
            );
            unreadable.clone_from(&head.unreadable);
        }
        let new = self.unvalidated_versions(&timeline, &names, &withheld);

        // Apply yanks and removals first, so that a long or failing sync doesn't delay them.
        if !self.has_synced || new.len() > MANY_VERSIONS {
            self.apply_yanks_and_removals(Some(&timeline));
            self.snapshot.iter().for_each(&mut *publish);
        }
        let newly_withheld = self.admit(source_head, &timeline, &new, &removals);
        withheld.extend(
            newly_withheld.inspect_err(|_| self.apply_yanks_and_removals(Some(&timeline)))?,
        );

        self.update_summary(source_head, &timeline, &names, withheld);
        unreadable.extend(source_head.objects.unreadable());
        self.summary.head = self.head(
            source_head,
            &timeline,
            rewrite.filter(|_| !resets_cache),
            unreadable,
        );
        let snapshot = Snapshot::new(self.snapshot.as_deref(), &self.store, &self.summary, &names);
        self.summary_status = self.summary_status.max(SummaryStatus::Outdated);
        // A full disk must not delay a yank or a removal. `flush` tries again, and reports the
        // error.
        drop(self.save());
        publish(self.snapshot.insert(Arc::new(snapshot)));
        self.timeline = Some(timeline);
        Ok(())
    }

    /// Returns the timeline at the summary's commit, if indexing can continue from the summary.
    fn known_timeline(&mut self, source_head: &SourceHead) -> Result<Option<Timeline>, ReplayError> {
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

    /// Adds tombstones for removed versions that the store doesn't have as removed yet. Returns
    /// whether there were any.
    fn apply_removals(&mut self, removals: &Removals, timeline: &Timeline) -> bool {
        let tombstones = removals.tombstones(timeline, &self.store, !self.has_synced);
        let has_removals = !tombstones.is_empty();
        for removed in tombstones
            .iter()
            .filter(|record| self.store.get(&record.id).is_some())
        {
            tracing::warn!(version = %removed.id, "a published version was permanently removed");
        }
        self.must_erase |= has_removals || (!self.has_synced && !removals.is_empty());
        self.must_check_unreferenced |= has_removals && self.retention == Retention::Permanent;
        self.store.add_tombstones(tombstones);
        self.forget_removed();
        has_removals
    }

    /// Returns the versions of the types `names` that are neither recorded nor in `withheld`.
    fn unvalidated_versions<'a>(
        &self,
        timeline: &'a Timeline,
        names: &BTreeSet<Name>,
        withheld: &[Arc<Record>],
    ) -> Vec<&'a Arc<CommittedVersion>> {
        let validated: BTreeSet<_> = withheld.iter().map(|record| &record.id).collect();
        (names.iter().filter_map(|name| timeline.types.get(name)))
            .flat_map(|history| history.versions.values())
            .filter(|committed| {
                self.store.get(&committed.id).is_none() && !validated.contains(&committed.id)
            })
            .collect()
    }

    /// Validates `new`, records the published and removed versions, and returns the withheld ones.
    fn admit(
        &mut self,
        source_head: &SourceHead,
        timeline: &Timeline,
        new: &[&Arc<CommittedVersion>],
        removals: &Removals,
    ) -> Result<Vec<Arc<Record>>, SyncError> {
        self.save_followed_source(source_head, timeline)?;
        if self.summary.head.program != BUILD_ID {
            reread::reread(&mut self.store)?;
        }
        let attempt =
            || Publisher::new(&source_head.objects, timeline, &self.store).publish(new, removals);
        let records = match attempt()? {
            Ok(records) => records,
            Err(damaged) => {
                (self.repairs).repair_now(&damaged, &source_head.objects, timeline, &self.store)?;
                attempt()?.map_err(anyhow::Error::from)?
            }
        };
        source_head.objects.ensure_fetched()?;
        let (withheld, permanent) = (records.into_iter())
            .partition(|record| matches!(record.outcome, VersionOutcome::Withheld));
        self.store.record(permanent)?;
        Ok(withheld)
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
