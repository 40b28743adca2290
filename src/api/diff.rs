//! The query that compares two versions of a snapshot.

use std::sync::{Arc, LazyLock};

use charthouse_core::{Digest, Reference, VersionId};

use super::{Api, Problem};
use crate::{
    analysis::diff::{self, Change, Diff},
    registry::snapshot::SnapshotVersion,
    sys::cache::{SizedCache, sized_cache},
};

/// The id and content digest of the old and the new version. The name matters because it determines
/// which file is a DM template's schema.
type DiffKey = [(VersionId, Digest); 2];

/// A diff doesn't depend on the snapshot, so one cache serves all snapshots.
static DIFFS: LazyLock<SizedCache<DiffKey, Arc<Diff>>> =
    LazyLock::new(|| sized_cache(256, 16 << 20, |_, diff| cached_size(diff)));

fn cached_size(diff: &Diff) -> usize {
    let size = |change: &Change| {
        300 + change.path.len()
            + change.message.len()
            + change
                .witness
                .as_ref()
                .map_or(0, |witness| 8 * witness.to_string().len())
    };
    200 + diff.changes.iter().map(size).sum::<usize>()
}

impl<'a> Api<'a> {
    /// Resolves a reference like [`Self::find_version`], except that a bare version number means
    /// exactly that version if it exists.
    pub(crate) fn find_to_compare(
        self,
        reference: &Reference,
    ) -> Result<SnapshotVersion<'a>, Problem> {
        match reference.as_exact().map(|exact| self.find_version(&exact)) {
            Some(Err(problem)) if problem.is_no_match() => self.find_version(reference),
            Some(found) => found,
            None => self.find_version(reference),
        }
    }

    pub(crate) fn diff(
        self,
        old: SnapshotVersion<'a>,
        new: SnapshotVersion<'a>,
    ) -> Result<Arc<Diff>, Problem> {
        let (old_release, new_release) = (self.require_archive(old)?, self.require_archive(new)?);
        let key = [(old, old_release), (new, new_release)]
            .map(|(entry, release)| (entry.record.id.clone(), release.digest));
        DIFFS.get_or_insert_with(&key, || {
            let archives = &self.snapshot.archives;
            let old = old
                .record
                .resolved(old_release, archives.files(old_release)?);
            let new = new
                .record
                .resolved(new_release, archives.files(new_release)?);
            Ok(Arc::new(diff::compare(&old, &new)))
        })
    }
}
