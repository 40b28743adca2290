//! Writes the served state to disk. This is attempted after every sync, even a failed one.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::Result;
use charthouse_core::State;

use super::{Indexer, Retention, SummaryStatus, plan::types_with_changed_config, unreferenced};
use crate::registry::{history::Timeline, snapshot::Snapshot};

impl Indexer {
    /// Drops removed versions from the summary's withheld records.
    pub(super) fn forget_removed(&mut self) {
        for id in self.store.tombstones().iter().map(|record| &record.id) {
            if let Some(type_state) = self.summary.types.get_mut(&id.name)
                && type_state.withheld.iter().any(|record| record.id == *id)
            {
                Arc::make_mut(type_state)
                    .withheld
                    .retain(|record| record.id != *id);
                self.summary_status = SummaryStatus::HasRemovedVersion;
            }
        }
    }

    /// Applies removals to the snapshot, along with the yanks and other `type.yaml` changes in
    /// `timeline`. They need no disk space, so they apply even if the new versions in the same
    /// commits can't be published.
    pub(super) fn apply_yanks_and_removals(&mut self, timeline: Option<&Timeline>) {
        let Some(last) = self.snapshot.clone() else {
            return;
        };
        let mut names = BTreeSet::new();
        if let Some(timeline) = timeline {
            names.extend(types_with_changed_config(&self.summary, timeline));
            for name in &names {
                let history = timeline.types.get(name).cloned().unwrap_or_default();
                let (config, listing_times) = self.config_with_lost_yanks(name, timeline);
                let type_state = Arc::make_mut(self.summary.types.entry(name.clone()).or_default());
                type_state.set_config(config, history.config_errors(name));
                type_state.listing_times = listing_times;
                self.summary.head.has_newer_config = true;
                self.summary_status = self.summary_status.max(SummaryStatus::Outdated);
            }
        }
        let is_served = |id| {
            last.version(id)
                .is_some_and(|entry| entry.state != State::Removed)
        };
        let removed = (self.store.tombstones().iter()).filter(|record| is_served(&record.id));
        names.extend(removed.map(|record| record.id.name.clone()));
        if !names.is_empty() {
            let next = Snapshot::new(Some(&last), &self.store, &self.summary, &names);
            self.snapshot = Some(Arc::new(next));
        }
    }

    /// Saves the ledger and then the summary, since the summary counts the ledger's records.
    pub(super) fn save(&mut self) -> Result<()> {
        self.store.repair_ledger()?;
        if self.summary_status != SummaryStatus::Current {
            self.store.save_summary(&self.summary)?;
            self.summary_status = SummaryStatus::Current;
        }
        Ok(())
    }

    /// Erases archives and then saves, since erasing needs no disk space and frees some.
    pub(super) fn flush(&mut self) -> Result<()> {
        let erased = match self.retention {
            _ if !self.must_erase => Ok(()),
            Retention::Cache => self.store.erase_unreferenced(),
            Retention::Permanent => (self.store.erase_removed_archives())
                .and(unreferenced::erase_removed(&self.store, &HashSet::new())),
        };
        self.must_erase = erased.is_err();
        if self.summary_status == SummaryStatus::HasRemovedVersion && self.save().is_err() {
            self.store.discard_summary()?;
            self.summary_status = SummaryStatus::Outdated;
        }
        erased.and(self.save())
    }
}
