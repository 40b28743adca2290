//! The response cache. Each snapshot has its own, which starts empty.

use std::{
    hash::BuildHasher,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use arc_swap::ArcSwapOption;
use foldhash::HashSet;
use parking_lot::Mutex;

use super::buffered::BufferedResponse;
use crate::{
    registry::snapshot::Snapshot,
    sys::cache::{SizedCache, sized_cache},
};

const CAPACITY_BYTES: u64 = 20 << 20;
/// The capacity of the caches of all registries together.
const TOTAL_BYTES: u64 = 100 << 20;
/// An archive is cached only if it is requested twice within about this many downloads.
const RECENT_DOWNLOADS: usize = 1024;

/// Marks a route whose response depends only on the snapshot, the path and the query.
pub(super) struct Cacheable;

/// Marks a request to such a route whose response also depends on the signing keys. They change
/// without a new snapshot, so that response is not cached.
pub(super) struct DependsOnKeys;

/// Holds the cache of the snapshot that is being served.
#[derive(Default)]
pub(super) struct CurrentCache {
    cache: ArcSwapOption<ResponseCache>,
    /// The number of registries in the server.
    registry_count: AtomicU64,
}

/// The cached responses for one snapshot, by path and query.
pub(super) struct ResponseCache {
    /// Identifies the snapshot. The weak reference keeps its address from being reused.
    snapshot: Weak<Snapshot>,
    responses: SizedCache<Box<str>, Arc<BufferedResponse>>,
    downloads: Mutex<RecentDownloads>,
}

/// The hashed URLs of recently requested archives that were not cached.
#[derive(Default)]
struct RecentDownloads(HashSet<u64>);

impl RecentDownloads {
    /// Records `target`, and returns whether it was already recorded.
    fn record(&mut self, target: &str) -> bool {
        if self.0.len() == RECENT_DOWNLOADS {
            self.0.clear();
        }
        !self.0.insert(self.0.hasher().hash_one(target))
    }
}

impl CurrentCache {
    /// Makes the next snapshot's cache small enough for a server with `registry_count` registries.
    pub(super) fn share_between(&self, registry_count: usize) {
        self.registry_count
            .store(registry_count as u64, Ordering::Relaxed);
    }

    pub(super) fn clear(&self) {
        self.cache.store(None);
    }

    fn capacity(&self) -> u64 {
        CAPACITY_BYTES.min(TOTAL_BYTES / self.registry_count.load(Ordering::Relaxed).max(1))
    }

    /// Returns the cache for the served snapshot, or `None` if no snapshot is served yet.
    pub(super) fn current(&self, served: &ArcSwapOption<Snapshot>) -> Option<Arc<ResponseCache>> {
        let served = served.load();
        let snapshot = served.as_ref()?;
        let existing = (self.cache.load_full())
            .filter(|cache| cache.snapshot.as_ptr() == Arc::as_ptr(snapshot));
        existing.or_else(|| {
            let cache = Arc::new(ResponseCache {
                snapshot: Arc::downgrade(snapshot),
                // A low estimate of the item count gives few, large shards. Each response must fit
                // in one shard.
                responses: sized_cache(128, self.capacity(), |target, response| {
                    target.len() + response.weight()
                }),
                downloads: Mutex::default(),
            });
            self.cache.store(Some(cache.clone()));
            Some(cache)
        })
    }
}

impl ResponseCache {
    pub(super) fn get(&self, target: &str) -> Option<Arc<BufferedResponse>> {
        self.responses.get(target)
    }

    pub(super) fn insert(&self, target: &str, response: Arc<BufferedResponse>) {
        // A mirror downloads every archive once, and the kernel's page cache handles that better.
        if !response.is_archive() || self.downloads.lock().record(target) {
            self.responses.insert(target.into(), response);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_detected_only_among_recent_downloads() {
        for (archives, expected) in [(500, 500), (5000, 0)] {
            let mut recent = RecentDownloads::default();
            let twice = (0..archives).chain(0..archives);
            let repeats = twice.filter(|n| recent.record(&format!("/{n}.tgz")));
            assert_eq!(repeats.count(), expected);
        }
    }
}
