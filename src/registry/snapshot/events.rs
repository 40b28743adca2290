//! Lists releases, yanks and removals by the times of their commits.

use std::{cmp::Reverse, collections::HashMap};

use charthouse_core::{State, Timestamp, VersionId};

use super::{Snapshot, SnapshotType, SnapshotVersion};
use crate::registry::catalog::Removals;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EventKind {
    Release,
    Yank,
    Removal,
}

pub(crate) struct Event<'a> {
    pub(crate) time: Timestamp,
    pub(crate) kind: EventKind,
    pub(crate) entry: SnapshotVersion<'a>,
}

impl Snapshot {
    /// Returns the `limit` newest events of `types`, newest first. A removed version has only its
    /// removal, and only while git still lists that.
    pub(crate) fn newest_events<'a>(
        &self,
        types: &[&'a SnapshotType],
        limit: usize,
    ) -> Vec<Event<'a>> {
        let embedded_removals = self.embedded_removal_times();
        let events_of = |entry: SnapshotVersion<'a>| {
            let (record, times) = (entry.record, &entry.parent_type.type_state.listing_times);
            let released = record.archive().and(record.created());
            let yanked = (times.yanked.get(entry.version()))
                .filter(|_| released.is_some() && entry.state == State::Yanked);
            let removed = record.removal_reason().and_then(|reason| {
                (times.removed.get(entry.version())).or(embedded_removals.get(reason))
            });
            // A number can be listed before its version is committed.
            let after_release = |time: &Timestamp| Some(record.created()?.max(*time));
            [
                (EventKind::Release, released),
                (EventKind::Yank, yanked.and_then(after_release)),
                (EventKind::Removal, removed.and_then(after_release)),
            ]
            .into_iter()
            .filter_map(move |(kind, time)| {
                Some(Event {
                    time: time?,
                    kind,
                    entry,
                })
            })
        };
        let versions = types
            .iter()
            .flat_map(|package_type| package_type.versions());
        let mut events: Vec<_> = versions.flat_map(events_of).collect();
        let order = |event: &Event<'a>| {
            let VersionId { name, version } = &event.entry.record.id;
            (Reverse((event.time, event.kind)), name, Reverse(version))
        };
        if events.len() > limit {
            events.select_nth_unstable_by_key(limit, order);
            events.truncate(limit);
        }
        events.sort_unstable_by_key(order);
        events
    }

    /// Returns the time of each listed removal, by the reason that it gives to the versions that
    /// embed it. That reason is all that their records keep of the cause.
    fn embedded_removal_times(&self) -> HashMap<String, Timestamp> {
        let listed = self.types().flat_map(|package_type| {
            (package_type.type_state.listing_times.removed.iter()).filter_map(|(version, time)| {
                let record = package_type.version(version)?.record;
                let reason = Removals::reason_for_embedding(&record.id, record.removal_reason()?);
                Some((reason, *time))
            })
        });
        listed.collect()
    }
}
