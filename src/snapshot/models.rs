//! Models, parsed once. The cache passes from each snapshot to the next.

use std::{collections::HashSet, sync::Arc};

use quick_cache::{Weighter, sync::Cache};

use super::{Snapshot, Type};
use crate::{
    domain::{Digest, Name},
    model::{self, Model, Parameter},
    package,
    store::{Damaged, Release},
};

/// Enough for the largest KCL module known, which is the one that most needs it.
const CAPACITY_BYTES: u64 = 384 << 20;

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, (u64, Arc<Vec<Model>>)> for BySize {
    fn weight(&self, _: &Digest, (weight, _): &(u64, Arc<Vec<Model>>)) -> u64 {
        *weight
    }
}

/// By the archive's SHA-256, each with its weight.
pub(super) struct ModelCache(Cache<Digest, (u64, Arc<Vec<Model>>), BySize>);

impl Default for ModelCache {
    fn default() -> Self {
        // So low an estimate of the entries gives one shard, and an entry has to fit in its shard.
        Self(Cache::with_weighter(32, CAPACITY_BYTES, BySize))
    }
}

impl ModelCache {
    /// Forgets the versions that a type had `before` and has lost.
    pub(super) fn drop_removed(&self, before: &Type, after: &Type) {
        let archives = |of: &Type| -> HashSet<Digest> {
            let releases = of.versions().filter_map(|entry| entry.record.release());
            releases.map(|release| release.sha256).collect()
        };
        for sha256 in archives(before).difference(&archives(after)) {
            self.0.remove(sha256);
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
        let parse = || {
            let files = self.archives.files(release)?;
            let models = package::format(release.kind).models(name, &files);
            let rows: usize = models.iter().map(|it| it.parameters.capacity()).sum();
            let fixed = models.len() * size_of::<Model>() + rows * size_of::<Parameter>();
            Ok(((fixed + model::weight(&models)) as u64, Arc::new(models)))
        };
        let cached = self.models.0.get_or_insert_with(&release.sha256, parse);
        cached.map(|(_, models)| models)
    }
}
