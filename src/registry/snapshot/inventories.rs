//! Caches what each version installs. Each snapshot passes the cache on to the next.

use std::sync::Arc;

use charthouse_core::Digest;

use super::{FilesError, SnapshotType};
use crate::{
    analysis::inventory::Inventory,
    package::{ResolvedPackage, model::estimated_size},
    sys::cache::{SizedCache, sized_cache},
};

const CAPACITY_BYTES: u64 = 2 << 20;

/// The inventories, by the SHA-256 of the archive.
pub(super) struct InventoryCache(SizedCache<Digest, Arc<Inventory>>);

impl Default for InventoryCache {
    fn default() -> Self {
        Self(sized_cache(32, CAPACITY_BYTES, |_, inventory| {
            estimated_size(&**inventory)
        }))
    }
}

impl InventoryCache {
    /// Concurrent callers share one computation.
    pub(super) fn get(
        &self,
        archive: Digest,
        read: impl FnOnce() -> Result<ResolvedPackage, FilesError>,
    ) -> Result<Arc<Inventory>, FilesError> {
        (self.0).get_or_insert_with(&archive, || Ok(Arc::new(Inventory::of(&read()?))))
    }

    /// Evicts the versions that have an archive in `before` but not in `after`.
    pub(super) fn drop_removed(&self, before: &SnapshotType, after: &SnapshotType) {
        for entry in before.versions() {
            let later = after.version(entry.version());
            if let Some(archive) = entry.record.archive()
                && later.is_none_or(|later| later.record.archive().is_none())
            {
                self.0.remove(&archive.sha256);
            }
        }
    }
}
