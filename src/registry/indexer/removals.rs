//! Works out which versions are removed: those that a `type.yaml` ever listed, and all versions
//! that embed one of them.

use std::{collections::BTreeMap, sync::Arc};

use charthouse_core::VersionId;

use crate::registry::{
    history::Timeline,
    store::{Record, Store},
};

/// Each version that was listed as removed, with the position of that commit and the reason.
pub(super) struct Removals(BTreeMap<VersionId, (usize, String)>);

impl Removals {
    pub(super) fn new(timeline: &Timeline, store: &Store) -> Self {
        let listed = timeline.types.iter().flat_map(|(name, history)| {
            (history.removed.iter())
                .map(move |(version, removal)| (VersionId::new(name, version), removal.clone()))
        });
        let mut reasons: BTreeMap<_, _> = listed.collect();
        // A rewrite of history may have dropped the line that listed the version.
        for record in store.tombstones() {
            reasons.entry(record.id.clone()).or_insert_with(|| {
                (
                    usize::MAX,
                    record.removal_reason().unwrap_or_default().to_owned(),
                )
            });
        }
        Self(reasons)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the reason for removing a version that embeds `embeds`, if one of them is removed.
    /// The text is stored in the ledger.
    pub(super) fn embedded_removal_reason<'a>(
        &self,
        embeds: impl IntoIterator<Item = &'a VersionId>,
    ) -> Option<String> {
        // Use the earliest removal, because that is the one that a replica running at the time saw.
        let removed = embeds.into_iter().filter_map(|id| self.0.get_key_value(id));
        let (id, (_, reason)) = removed.min_by_key(|(_, (commit_index, _))| commit_index)?;
        Some(format!("It embeds {id}, which was removed: {reason}"))
    }

    /// Returns the tombstones that `store` is missing. With `may_be_partial`, the store may have
    /// recorded only part of an earlier removal.
    pub(super) fn tombstones(
        &self,
        timeline: &Timeline,
        store: &Store,
        may_be_partial: bool,
    ) -> Vec<Arc<Record>> {
        let mut tombstones = Vec::new();
        for (id, (_, reason)) in &self.0 {
            let stored = store.get(id);
            if stored.is_none_or(|record| record.removal_reason().is_none()) {
                let committed = timeline.version(id);
                let id = stored
                    .map(|record| &record.id)
                    .or(committed.map(|committed| &committed.id))
                    .unwrap_or(id);
                let origin = stored
                    .and_then(|record| record.origin.as_ref())
                    .or(committed.map(|committed| &committed.origin));
                tombstones.push(Record::tombstone(id, origin, reason.clone()));
            }
        }
        if may_be_partial || !tombstones.is_empty() {
            tombstones.extend(
                store
                    .all()
                    .filter(|record| !self.0.contains_key(&record.id))
                    .filter_map(|record| {
                        let reason = self.embedded_removal_reason(&record.archive()?.embeds)?;
                        Some(Record::tombstone(
                            &record.id,
                            record.origin.as_ref(),
                            reason,
                        ))
                    }),
            );
        }
        tombstones.into_iter().map(Arc::new).collect()
    }
}
