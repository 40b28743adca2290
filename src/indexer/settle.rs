//! Bringing the disk up to what is served. It is tried after every sync, whether that failed or not.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::Result;

use super::{Indexer, Memory, strays};
use crate::{
    domain::{Finding, Name, Rule, State},
    history::Timeline,
    snapshot::Snapshot,
    store::Standing,
};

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

    /// The types whose notes in `timeline`, or the errors in them, are not those in the summary.
    pub(super) fn with_other_notes(&self, timeline: &Timeline) -> Vec<Name> {
        let differs = |(name, standing): &(&Name, &Arc<Standing>)| {
            let history = timeline.types.get(*name).cloned().unwrap_or_default();
            let stored = standing.findings.iter().filter(|it| is_on_notes(it));
            history.notes != standing.notes || !history.notes_errors(name).eq(stored.cloned())
        };
        let changed = self.summary.types.iter().filter(differs);
        changed.map(|(name, _)| name.clone()).collect()
    }

    /// Takes removals, and the yanks and other notes of `timeline`, into the snapshot. They need no
    /// room on the disk, so they apply while the new versions of their commits are not published.
    pub(super) fn withdraw(&mut self, timeline: Option<&Timeline>) {
        let Some(last) = self.snapshot.clone() else {
            return;
        };
        let mut names = BTreeSet::new();
        if let Some(timeline) = timeline {
            names.extend(self.with_other_notes(timeline));
            for (name, standing) in &mut self.summary.types {
                if names.contains(name) {
                    let history = timeline.types.get(name).cloned().unwrap_or_default();
                    let standing = Arc::make_mut(standing);
                    standing.notes = history.notes.clone();
                    standing.findings.retain(|it| !is_on_notes(it));
                    standing.findings.splice(0..0, history.notes_errors(name));
                    self.summary.head.has_later_notes = true;
                    self.stored = self.stored.max(Stored::Behind);
                }
            }
        }
        let is_served = |id| last.entry(id).is_some_and(|it| it.state != State::Removed);
        let removed = (self.store.tombstones().iter()).filter(|it| is_served(&it.id));
        names.extend(removed.map(|it| it.id.name.clone()));
        if !names.is_empty() {
            let next = Snapshot::new(Some(&last), &self.store, &self.summary, &names);
            self.snapshot = Some(Arc::new(next));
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
        let swept = match self.memory {
            _ if !self.must_sweep => Ok(()),
            Memory::Cache => self.store.sweep(),
            Memory::Permanent => {
                (self.store.erase_buried()).and(strays::erase_removed(&self.store, &HashSet::new()))
            }
        };
        self.must_sweep = swept.is_err();
        if self.stored == Stored::Tainted && self.save().is_err() {
            self.store.discard_summary()?;
            self.stored = Stored::Behind;
        }
        swept.and(self.save())
    }
}

fn is_on_notes(finding: &Finding) -> bool {
    finding.rule == Rule::SettingsInvalid
}
