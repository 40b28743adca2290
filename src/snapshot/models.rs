//! Models, parsed once. The cache passes from each snapshot to the next.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};

use super::{Snapshot, Type};
use crate::{
    domain::{Digest, Name},
    model::{self, Model, Parameter},
    package,
    store::{Damaged, Release},
};

const CAPACITY_BYTES: u64 = 8 << 20;
/// Larger models would drive out all others, and take too long to parse for each page.
const LARGE_BYTES: u64 = CAPACITY_BYTES / 2;
/// Enough to page through one KCL module of hundreds of megabytes while another is looked at.
const MOST_LARGE: usize = 2;

type Models = Arc<Vec<Model>>;

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, (u64, Models)> for BySize {
    fn weight(&self, _: &Digest, (weight, _): &(u64, Models)) -> u64 {
        *weight
    }
}

/// By the archive's SHA-256.
pub(super) struct ModelCache {
    /// Each with its weight.
    small: Cache<Digest, (u64, Models), BySize>,
    /// The last used first.
    large: Mutex<VecDeque<(Digest, Models)>>,
}

impl Default for ModelCache {
    fn default() -> Self {
        Self {
            // So low an estimate of the entries gives one shard, and an entry has to fit in its shard.
            small: Cache::with_weighter(32, CAPACITY_BYTES, BySize),
            large: Mutex::default(),
        }
    }
}

impl ModelCache {
    fn use_large(&self, sha256: Digest) -> Option<Models> {
        let mut large = self.large.lock();
        let place = large.iter().position(|(held, _)| *held == sha256)?;
        let found = large.remove(place)?;
        large.push_front(found.clone());
        Some(found.1)
    }

    /// Forgets the versions that a type had `before` and has lost.
    pub(super) fn drop_removed(&self, before: &Type, after: &Type) {
        let archives = |of: &Type| -> HashSet<Digest> {
            let releases = of.versions().filter_map(|entry| entry.record.release());
            releases.map(|release| release.sha256).collect()
        };
        for sha256 in archives(before).difference(&archives(after)) {
            self.small.remove(sha256);
            self.large.lock().retain(|(held, _)| held != sha256);
        }
    }
}

impl Snapshot {
    /// The models of a release of the type `name`. Callers that ask at once share one parse.
    pub(crate) fn models(
        &self,
        name: &Name,
        release: &Release,
    ) -> Result<Arc<Vec<Model>>, Damaged> {
        let (ModelCache { small, large }, key) = (&*self.models, release.sha256);
        if let Some(models) = self.models.use_large(key) {
            return Ok(models);
        }
        let parse = || {
            let files = self.archives.files(release)?;
            let models = Arc::new(package::format(release.kind).models(name, &files));
            let rows: usize = models.iter().map(|it| it.parameters.capacity()).sum();
            let fixed = models.len() * size_of::<Model>() + rows * size_of::<Parameter>();
            let weight = (fixed + model::weight(&models)) as u64;
            if weight < LARGE_BYTES {
                return Ok((weight, models));
            }
            let mut large = large.lock();
            large.push_front((key, models.clone()));
            large.truncate(MOST_LARGE);
            // The other cache hands it to those who wait, and keeps nothing as heavy as itself.
            Ok((CAPACITY_BYTES + 1, models))
        };
        small
            .get_or_insert_with(&key, parse)
            .map(|(_, models)| models)
    }
}
