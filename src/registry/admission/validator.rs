//! The validator's inputs and caches, and how it reads packages from git.

use std::{collections::HashSet, sync::Arc};

use charthouse_core::{Blob, Finding, Kind, Rule, VersionId, files, limits};
use parking_lot::Mutex;

use crate::{
    package::{self, FindingCache, Package, ResolvedPackage, embed::Subchart},
    registry::history::{ObjectReadError, Objects, Place, Timeline, VendoredChart},
    sys::cache::{SizedCache, sized_cache},
};

/// Looks up the contents of a version that is already published. They take precedence over git.
pub(crate) type PublishedLookup<'a> = &'a (dyn Fn(&VersionId) -> Option<ResolvedPackage> + Sync);

fn cached_size<K>(_: &K, contents: &Arc<Subchart>) -> usize {
    files::total_bytes(&contents.files) + 1
}

/// Validates the versions of one timeline. The results don't depend on the order or the thread.
pub(crate) struct Validator<'a> {
    pub(super) objects: &'a Objects,
    pub(super) timeline: &'a Timeline,
    pub(super) published: PublishedLookup<'a>,
    pub(super) parse_cache: FindingCache,
    pub(super) embedded_cache: SizedCache<VersionId, Arc<Subchart>>,
    /// Vendored charts by path. Only charts that need nothing more embedded are cached, because
    /// those pins would depend on the version that uses the chart.
    pub(super) vendored_cache: SizedCache<String, Arc<Subchart>>,
    /// The folders that `file://` dependencies name, by the version that they are pinned for and
    /// the position of its commit.
    pub(super) local_cache: SizedCache<(VersionId, usize, Place), Arc<Subchart>>,
    /// The versions far down a chain that can't be embedded, so that each chart above them does not
    /// read the rest of the chain again.
    pub(super) unembeddable: Mutex<HashSet<VersionId>>,
}

impl<'a> Validator<'a> {
    pub(crate) fn new(
        objects: &'a Objects,
        timeline: &'a Timeline,
        published: PublishedLookup<'a>,
    ) -> Self {
        Self {
            objects,
            timeline,
            published,
            parse_cache: FindingCache::default(),
            embedded_cache: sized_cache(256, 32 << 20, cached_size),
            vendored_cache: sized_cache(64, 32 << 20, cached_size),
            local_cache: sized_cache(64, 32 << 20, cached_size),
            unembeddable: Mutex::default(),
        }
    }

    /// Reads a vendored archive, without embedding its dependencies.
    pub(crate) fn read_vendored(&self, chart: &VendoredChart) -> Package {
        match self.vendored_archive(chart) {
            Ok(archive) => Package {
                kind: Some(Kind::Helm),
                ..package::read_vendored(&archive, &chart.name, &chart.version, &self.parse_cache)
            },
            Err(finding) => Package {
                findings: vec![*finding],
                ..Package::default()
            },
        }
    }

    fn vendored_archive(&self, chart: &VendoredChart) -> Result<Blob, Box<Finding>> {
        let unreadable = |error: ObjectReadError| error.finding("");
        let size = self.objects.size(chart.node.id).map_err(unreadable)?;
        if size > limits::FILE_BYTES || !chart.node.mode.is_file() {
            let limit = limits::format_size(limits::FILE_BYTES);
            let message = format!("this is not a regular file within the limit of {limit}");
            return Err(Finding::new(Rule::TooLarge, "", message, "replace it").into());
        }
        self.objects.blob(chart.node.id).map_err(unreadable)
    }
}
