//! The download counts in memory.

use std::{collections::HashMap, sync::Arc};

use charthouse_core::{Timestamp, VersionId};
use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};

use crate::api::{DownloadCounts, Downloader, VersionDownloads};

/// The number of callers that are remembered for each version.
const MAX_CALLERS: usize = 5;

pub(super) struct Counts {
    since: Mutex<Timestamp>,
    /// Only the versions that were requested have an entry.
    versions: RwLock<HashMap<VersionId, Arc<Tally>, foldhash::fast::RandomState>>,
}

/// The downloads of one version.
#[derive(Default)]
pub(super) struct Tally(Mutex<Totals>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Totals {
    count: u64,
    last: Option<Timestamp>,
    /// The most recent is first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    callers: Vec<Downloader>,
}

/// The contents of the file in the data folder.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredCounts {
    since: Timestamp,
    versions: Vec<(VersionId, Totals)>,
}

impl Tally {
    pub(super) fn add(&self, now: Timestamp, caller: Option<&Arc<str>>) {
        let mut totals = self.0.lock();
        totals.count = totals.count.saturating_add(1);
        totals.last = Some(now);
        let (Some(name), callers) = (caller, &mut totals.callers) else {
            return;
        };
        if let Some(index) = callers.iter().position(|known| known.name == *name) {
            callers[index].last = now;
            callers[..=index].rotate_right(1);
        } else {
            callers.truncate(MAX_CALLERS - 1);
            callers.reserve_exact(1);
            callers.insert(
                0,
                Downloader {
                    name: name.clone(),
                    last: now,
                },
            );
        }
    }
}

impl Default for Counts {
    fn default() -> Self {
        Self {
            since: Mutex::new(Timestamp::now()),
            versions: RwLock::default(),
        }
    }
}

impl Counts {
    pub(super) fn tally(&self, id: &VersionId) -> Arc<Tally> {
        let known = self.versions.read().get(id).cloned();
        known.unwrap_or_else(|| self.versions.write().entry(id.clone()).or_default().clone())
    }

    /// Forgets the versions that `is_kept` rejects, and returns whether there were any.
    pub(super) fn retain(&self, is_kept: impl Fn(&VersionId) -> bool) -> bool {
        // Downloads go on during the search, which nearly always finds nothing.
        let has_others = !self.versions.read().keys().all(&is_kept);
        if has_others {
            self.versions.write().retain(|id, _| is_kept(id));
        }
        has_others
    }

    /// Returns a number that changes with each download.
    pub(super) fn total(&self) -> u64 {
        let versions = self.versions.read();
        (versions.values()).fold(0, |total, tally| total.wrapping_add(tally.0.lock().count))
    }

    pub(super) fn to_stored(&self) -> StoredCounts {
        let mut versions: Vec<_> = (self.versions.read().iter())
            .map(|(id, tally)| (id.clone(), tally.0.lock().clone()))
            .filter(|(_, totals)| totals.count > 0)
            .collect();
        versions.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        let since = *self.since.lock();
        StoredCounts { since, versions }
    }

    /// Takes each stored count that is higher, so that loading a file twice changes nothing.
    pub(super) fn restore(&self, stored: StoredCounts) {
        *self.since.lock() = stored.since;
        for (id, stored) in stored.versions {
            let tally = self.tally(&id);
            let mut totals = tally.0.lock();
            if stored.count > totals.count {
                *totals = stored;
            }
        }
    }
}

/// The counts, as one caller may see them.
pub(in crate::web::server) struct CountsView {
    pub(super) counts: Arc<Counts>,
    pub(super) shows_callers: bool,
}

impl DownloadCounts for CountsView {
    fn since(&self) -> Timestamp {
        *self.counts.since.lock()
    }

    fn of(&self, id: &VersionId) -> Option<VersionDownloads> {
        let totals = self.counts.versions.read().get(id)?.0.lock().clone();
        Some(VersionDownloads {
            version: id.version.clone(),
            count: totals.count,
            last: totals.last?,
            callers: self.shows_callers.then_some(totals.callers),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_most_recent_distinct_callers_are_kept() {
        let tally = Tally::default();
        for (seconds, name) in (0..).zip(["a", "b", "c", "d", "e", "a", "f", "d"]) {
            tally.add(Timestamp::from_seconds(seconds), Some(&name.into()));
        }
        tally.add(Timestamp::from_seconds(8), None);
        let totals = tally.0.into_inner();
        let callers = (totals.callers.iter()).map(|caller| (&*caller.name, caller.last.seconds()));
        assert_eq!(
            Vec::from_iter(callers),
            [("d", 7), ("f", 6), ("a", 5), ("e", 4), ("c", 2)]
        );
        assert_eq!(totals.count, 9);
    }
}
