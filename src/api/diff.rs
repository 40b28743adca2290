//! What changed between two versions of a snapshot.

use std::sync::{Arc, LazyLock};

use quick_cache::{Weighter, sync::Cache};

use super::{Api, Problem};
use crate::{
    diff::{self, Change, Diff, Side},
    domain::{Digest, Files, Kind, Reference, VersionId},
    snapshot::Entry,
};

/// Each side's version and content. The name counts too, since it says which file is a template's schema.
type Key = [(VersionId, Digest); 2];

/// An answer holds for every snapshot.
static DIFFS: LazyLock<Cache<Key, Arc<Diff>, BySize>> =
    LazyLock::new(|| Cache::with_weighter(256, 16 << 20, BySize));

#[derive(Clone)]
struct BySize;

impl Weighter<Key, Arc<Diff>> for BySize {
    fn weight(&self, _: &Key, diff: &Arc<Diff>) -> u64 {
        let size = |it: &Change| {
            300 + it.path.len()
                + it.message.len()
                + it.witness.as_ref().map_or(0, |it| 8 * it.to_string().len())
        };
        200 + diff.changes.iter().map(size).sum::<usize>() as u64
    }
}

impl<'a> Api<'a> {
    /// As [`Self::find`], but a bare version means exactly that version, if there is one.
    pub(crate) fn find_to_compare(self, reference: &Reference) -> Result<Entry<'a>, Problem> {
        match reference.as_exact().map(|exact| self.find(&exact)) {
            Some(Err(problem)) if problem.is_no_match() => self.find(reference),
            Some(found) => found,
            None => self.find(reference),
        }
    }

    pub(crate) fn diff(self, old: Entry<'a>, new: Entry<'a>) -> Result<Arc<Diff>, Problem> {
        let (was, is) = (self.release(old)?, self.release(new)?);
        let key =
            [(old, was), (new, is)].map(|(it, release)| (it.record.id.clone(), release.digest));
        DIFFS.get_or_insert_with(&key, || {
            let archives = &self.snapshot.archives;
            let (before, after) = (archives.files(was)?, archives.files(is)?);
            Ok(Arc::new(diff::compare(
                side(old, was.kind, &before),
                side(new, is.kind, &after),
            )))
        })
    }
}

fn side<'a>(entry: Entry<'a>, kind: Kind, files: &'a Files) -> Side<'a> {
    Side {
        name: &entry.of.name,
        kind,
        metadata: &entry.record.metadata,
        files,
        dependencies: &entry.record.dependencies,
    }
}
