//! Which versions are removed: those that a `type.yaml` ever listed, and all that embed one.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    domain::VersionId,
    history::Timeline,
    store::{Record, Store},
};

/// Each version that was listed as removed, with the place of that commit and the reason.
pub(super) struct Removals(BTreeMap<VersionId, (usize, String)>);

impl Removals {
    pub(super) fn new(timeline: &Timeline, store: &Store) -> Self {
        let listed = timeline.types.iter().flat_map(|(name, history)| {
            (history.removed.iter())
                .map(move |(version, removal)| (VersionId::new(name, version), removal.clone()))
        });
        let mut reasons: BTreeMap<_, _> = listed.collect();
        // The line may have gone with a rewrite of history.
        for record in store.tombstones() {
            reasons
                .entry(record.id.clone())
                .or_insert_with(|| (usize::MAX, record.removal().unwrap_or_default().to_owned()));
        }
        Self(reasons)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Why a version that embeds `embeds` goes too, if it does.
    pub(super) fn taken_along<'a>(
        &self,
        embeds: impl IntoIterator<Item = &'a VersionId>,
    ) -> Option<String> {
        // The earliest, which is the one that a replica saw if it was running at the time.
        let removed = embeds.into_iter().filter_map(|id| self.0.get_key_value(id));
        let (id, (_, reason)) = removed.min_by_key(|(_, (seq, _))| seq)?;
        Some(format!("It embeds {id}, which was removed: {reason}"))
    }

    /// The tombstones that `store` lacks. One that `may_be_torn` may have only a part of a removal.
    pub(super) fn tombstones(
        &self,
        timeline: &Timeline,
        store: &Store,
        may_be_torn: bool,
    ) -> Vec<Arc<Record>> {
        let mut tombstones = Vec::new();
        for (id, (_, reason)) in &self.0 {
            let stored = store.get(id);
            if stored.is_none_or(|record| record.removal().is_none()) {
                let landing = timeline.landing(id);
                let id = stored
                    .map(|it| &it.id)
                    .or(landing.map(|it| &it.id))
                    .unwrap_or(id);
                let origin = stored
                    .and_then(|it| it.origin.as_ref())
                    .or(landing.map(|it| &it.origin));
                tombstones.push(Record::tombstone(id, origin, reason.clone()));
            }
        }
        if may_be_torn || !tombstones.is_empty() {
            tombstones.extend(
                store
                    .all()
                    .filter(|it| !self.0.contains_key(&it.id))
                    .filter_map(|record| {
                        let reason = self.taken_along(&record.release()?.embeds)?;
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
