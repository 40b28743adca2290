//! Caches parsed models. Each snapshot passes the cache on to the next.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use charthouse_core::{Digest, Files, Name};
use parking_lot::Mutex;

use super::{FileSource, FilesError, SnapshotType};
use crate::{
    package::{
        self,
        model::{self, Model, Parameter},
    },
    sys::cache::{SizedCache, sized_cache},
};

const CAPACITY_BYTES: u64 = 8 << 20;
/// Models of this size are cached separately, since they would evict all others but are too slow to
/// parse for each page.
const LARGE_BYTES: u64 = CAPACITY_BYTES / 2;
/// This is enough to page through one KCL module of hundreds of megabytes while someone views
/// another.
const MAX_LARGE_ENTRIES: usize = 2;

type Models = Arc<Vec<Model>>;

/// The models of each version, by the key of its [`FileSource`].
pub(super) struct ModelCache {
    /// Each entry holds its own weight.
    small: SizedCache<Digest, (u64, Models)>,
    /// The most recently used entry comes first.
    large: Mutex<VecDeque<(Digest, Models)>>,
}

impl Default for ModelCache {
    fn default() -> Self {
        Self {
            // Such a low estimate of the number of entries gives a single shard. That matters
            // because an entry has to fit in its shard.
            small: sized_cache(32, CAPACITY_BYTES, |_, (weight, _)| *weight as usize),
            large: Mutex::default(),
        }
    }
}

impl ModelCache {
    fn get_large(&self, sha256: Digest) -> Option<Models> {
        let mut large = self.large.lock();
        let index = large.iter().position(|(key, _)| *key == sha256)?;
        let found = large.remove(index)?;
        large.push_front(found.clone());
        Some(found.1)
    }

    /// Evicts the models of the files that the type has in `before` but not in `after`.
    pub(super) fn drop_removed(&self, before: &SnapshotType, after: &SnapshotType) {
        let keys = |ty: &SnapshotType| -> HashSet<Digest> {
            let sources = ty.versions().filter_map(|entry| entry.file_source());
            sources.map(FileSource::key).collect()
        };
        for removed in keys(before).difference(&keys(after)) {
            self.small.remove(removed);
            self.large.lock().retain(|(key, _)| key != removed);
        }
    }

    /// Returns the models in the files of the type `name`, and parses them if they are not cached.
    pub(super) fn get(
        &self,
        name: &Name,
        source: FileSource<'_>,
        read: impl FnOnce() -> Result<Arc<Files>, FilesError>,
    ) -> Result<Arc<Vec<Model>>, FilesError> {
        let (Self { small, large }, key) = (self, source.key());
        if let Some(models) = self.get_large(key) {
            return Ok(models);
        }
        let parse = || {
            let files = read()?;
            let models = Arc::new(package::format(source.kind()).models(name, &files));
            let rows: usize = models.iter().map(|model| model.parameters.capacity()).sum();
            let fixed = models.len() * size_of::<Model>() + rows * size_of::<Parameter>();
            let weight = (fixed + model::estimated_size(&models)) as u64;
            if weight < LARGE_BYTES {
                return Ok((weight, models));
            }
            let mut large = large.lock();
            large.push_front((key, models.clone()));
            large.truncate(MAX_LARGE_ENTRIES);
            // With this weight, `small` passes the models to waiting callers but doesn't keep them.
            Ok((CAPACITY_BYTES + 1, models))
        };
        small
            .get_or_insert_with(&key, parse)
            .map(|(_, models)| models)
    }
}
