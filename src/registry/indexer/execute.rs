//! Carries out the plan of a sync.
//!
//! Crash safety depends on the order of the writes: the plan's steps, the followed source, the
//! archives, the ledger that refers to them, and last the summary that counts the ledger's records.

use std::sync::Arc;

use super::{
    BUILD_ID, Indexer, Retention, SummaryStatus, authors,
    errors::SyncError,
    plan::{Plan, Step},
    publish::Publisher,
    reread,
};
use crate::registry::{
    catalog::Removals,
    history::{CommittedVersion, SourceHead, Timeline},
    snapshot::Snapshot,
    store::{Record, VersionOutcome},
};

impl Indexer {
    /// Passes each snapshot to `publish` as soon as it is safe to serve.
    pub(super) fn execute(
        &mut self,
        plan: Plan<'_>,
        source_head: &SourceHead,
        timeline: &Timeline,
        publish: &mut impl FnMut(&Arc<Snapshot>),
    ) -> Result<(), SyncError> {
        let Plan {
            steps,
            removals,
            to_validate,
            types,
            mut withheld,
            mut unreadable,
            rewrite,
        } = plan;
        for step in steps {
            match step {
                Step::DiscardSummary => self.store.discard_summary()?,
                Step::Evict { kept } => {
                    self.store.replace_all(kept)?;
                    self.must_erase = true;
                }
                Step::ResumeErasure => self.must_erase = true,
                Step::AddTombstones(tombstones) => self.add_tombstones(tombstones),
                Step::CheckArchiveSizes => self.store.check_archive_sizes(),
                // A failed repair is reported when it runs again, at the end of the sync.
                Step::RepairArchives => {
                    drop((self.repairs).run(&source_head.objects, timeline, &self.store))
                }
                Step::PublishYanksAndRemovals => {
                    self.apply_yanks_and_removals(Some(timeline));
                    self.snapshot.iter().for_each(&mut *publish);
                }
            }
        }
        let newly_withheld = self.admit(source_head, timeline, &to_validate, &removals);
        withheld
            .extend(newly_withheld.inspect_err(|_| self.apply_yanks_and_removals(Some(timeline)))?);

        self.update_summary(source_head, timeline, &types, withheld);
        unreadable.extend(source_head.objects.unreadable());
        self.summary.head = self.head(source_head, timeline, rewrite, unreadable);
        let snapshot = Snapshot::new(self.snapshot.as_deref(), &self.store, &self.summary, &types)
            .reading_from(&source_head.objects);
        self.summary_status = self.summary_status.max(SummaryStatus::Outdated);
        // A full disk must not delay a yank or a removal. `flush` tries again, and reports the
        // error.
        drop(self.save());
        let snapshot = self.snapshot.insert(Arc::new(snapshot)).clone();
        // Peers must be able to see a version before any client has it.
        self.share_ledger(source_head.commit);
        publish(&snapshot);
        Ok(())
    }

    pub(super) fn add_tombstones(&mut self, tombstones: Vec<Arc<Record>>) {
        for tombstone in &tombstones {
            // A cache, such as the temporary index of `verify`, has not published anything.
            if self.retention == Retention::Permanent && self.store.get(&tombstone.id).is_some() {
                tracing::warn!(version = %tombstone.id, "a published version was permanently removed");
            }
        }
        if !tombstones.is_empty() {
            self.must_erase = true;
            self.must_check_unreferenced |= self.retention == Retention::Permanent;
        }
        self.store.add_tombstones(tombstones);
        self.forget_removed();
        self.share_ledger(self.summary.head.commit);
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
        authors::fill_in(&mut self.store, &source_head.objects, timeline)?;
        let mut records = self.build(source_head, timeline, new, removals)?;
        let mut superseded = Vec::new();
        if self.take_differing_versions(&records, source_head, timeline, removals)? {
            let mut rest = new.to_vec();
            rest.retain(|committed| self.store.get(&committed.id).is_none());
            let rebuilt = self.build(source_head, timeline, &rest, removals)?;
            superseded = std::mem::replace(&mut records, rebuilt);
        }
        let (withheld, permanent) = (records.into_iter())
            .partition(|record| matches!(record.outcome, VersionOutcome::Withheld));
        self.store.record(permanent)?;
        if !superseded.is_empty() {
            self.store.erase_archives_unless_recorded(&superseded)?;
        }
        Ok(withheld)
    }

    /// Validates `new`, and stores their archives without recording them.
    fn build(
        &mut self,
        source_head: &SourceHead,
        timeline: &Timeline,
        new: &[&Arc<CommittedVersion>],
        removals: &Removals,
    ) -> Result<Vec<Arc<Record>>, SyncError> {
        let attempt = || {
            Publisher::new(&source_head.objects, timeline, &self.store).publish(
                new,
                removals,
                &self.validated,
            )
        };
        let records = match attempt()? {
            Ok(records) => records,
            Err(damaged) => {
                (self.repairs).repair_now(&damaged, &source_head.objects, timeline, &self.store)?;
                attempt()?.map_err(anyhow::Error::from)?
            }
        };
        source_head.objects.ensure_fetched()?;
        Ok(records)
    }
}
