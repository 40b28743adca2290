//! Bringing the disk up to what is served. It is tried after every sync, whether that failed or not.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;

use super::Indexer;
use crate::{domain::State, snapshot::Snapshot};

/// How the stored summary compares with the one in memory, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stored {
    Current,
    Behind,
    /// It describes a withheld version that has been removed since.
    Tainted,
}

impl Indexer {
    /// Drops from the summary what it knows of removed versions.
    pub(super) fn forget_removed(&mut self) {
        for id in self.store.tombstones().iter().map(|it| &it.id) {
            if let Some(standing) = self.summary.types.get_mut(&id.name)
                && standing.withheld.iter().any(|it| it.id == *id)
            {
                Arc::make_mut(standing).withheld.retain(|it| it.id != *id);
                self.stored = Stored::Tainted;
            }
        }
    }

    /// Stops serving what is removed, though the rest of its commit could not be published.
    pub(super) fn withdraw_removed(&mut self, publish: impl FnOnce(&Arc<Snapshot>)) {
        let Some(last) = &self.snapshot else { return };
        let names: BTreeSet<_> = (self.store.tombstones().iter())
            .filter(|it| {
                last.entry(&it.id)
                    .is_some_and(|it| it.state != State::Removed)
            })
            .map(|it| &it.id.name)
            .collect();
        if !names.is_empty() {
            let next = Snapshot::new(Some(last), &self.store, &self.summary, names);
            publish(self.snapshot.insert(Arc::new(next)));
        }
    }

    /// The ledger comes first, since the summary counts its records.
    pub(super) fn save(&mut self) -> Result<()> {
        self.store.mend_ledger()?;
        if self.stored != Stored::Current {
            self.store.save_summary(&self.summary)?;
            self.stored = Stored::Current;
        }
        Ok(())
    }

    /// Erasing comes first, since it needs no room and makes some.
    pub(super) fn settle(&mut self) -> Result<()> {
        let swept = if self.must_sweep {
            self.store.sweep()
        } else {
            Ok(())
        };
        self.must_sweep = swept.is_err();
        if self.stored == Stored::Tainted && self.save().is_err() {
            self.store.discard_summary()?;
            self.stored = Stored::Behind;
        }
        swept.and(self.save())
    }
}
