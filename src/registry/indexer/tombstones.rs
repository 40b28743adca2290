//! Turns removals into the tombstones that the ledger stores.

use std::sync::Arc;

use crate::registry::{
    catalog::Removals,
    history::Timeline,
    store::{Record, Records},
};

/// Returns the removals that `timeline` lists or that `records` already has.
pub(super) fn known_removals(timeline: &Timeline, records: &Records) -> Removals {
    let recorded = (records.tombstones().iter())
        .filter_map(|record| Some((&record.id, record.removal_reason()?)));
    Removals::new(timeline, recorded)
}

/// Returns the tombstones that `records` is missing. With `may_be_partial`, it may have only part
/// of an earlier removal.
pub(super) fn missing_tombstones(
    removals: &Removals,
    timeline: &Timeline,
    records: &Records,
    may_be_partial: bool,
) -> Vec<Arc<Record>> {
    let mut tombstones = Vec::new();
    for (id, reason) in removals.iter() {
        let stored = records.get(id);
        if stored.is_none_or(|record| record.removal_reason().is_none()) {
            let committed = timeline.version(id);
            let id = stored
                .map(|record| &record.id)
                .or(committed.map(|committed| &committed.id))
                .unwrap_or(id);
            let origin = stored
                .and_then(|record| record.origin.as_ref())
                .or(committed.map(|committed| &committed.origin));
            tombstones.push(Record::tombstone(id, origin, reason.to_owned()));
        }
    }
    if may_be_partial || !tombstones.is_empty() {
        let unlisted = records
            .all()
            .filter(|record| !removals.contains(&record.id));
        tombstones.extend(unlisted.filter_map(|record| {
            let reason = removals.embedded_removal_reason(&record.archive()?.embeds)?;
            Some(Record::tombstone(
                &record.id,
                record.origin.as_ref(),
                reason,
            ))
        }));
    }
    tombstones.into_iter().map(Arc::new).collect()
}
