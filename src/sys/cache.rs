//! A concurrent in-memory cache whose capacity is a number of bytes.

use std::hash::Hash;

use quick_cache::{Weighter, sync::Cache};

pub(crate) type SizedCache<K, V> = Cache<K, V, BySize<K, V>>;

/// Returns a cache that holds `capacity_bytes`, as estimated by `size`.
///
/// `expected_entries` decides the number of shards, and an entry is kept only if it fits in its
/// shard. An entry of size zero is never evicted.
pub(crate) fn sized_cache<K: Eq + Hash, V: Clone>(
    expected_entries: usize,
    capacity_bytes: u64,
    size: fn(&K, &V) -> usize,
) -> SizedCache<K, V> {
    Cache::with_weighter(expected_entries, capacity_bytes, BySize(size))
}

pub(crate) struct BySize<K, V>(fn(&K, &V) -> usize);

impl<K, V> Clone for BySize<K, V> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<K, V> Weighter<K, V> for BySize<K, V> {
    fn weight(&self, key: &K, value: &V) -> u64 {
        self.0(key, value) as u64
    }
}
