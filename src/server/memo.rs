//! Answers that were given from the present snapshot. The next snapshot starts with none.

use std::{
    collections::HashSet,
    hash::BuildHasher,
    sync::{Arc, Weak},
};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};

use super::content::Content;
use crate::snapshot::Snapshot;

const CAPACITY_BYTES: u64 = 20 << 20;
/// An archive is worth keeping if it is asked for twice within about this many others.
const RECENT_DOWNLOADS: usize = 1024;

/// On a route whose answer depends on the snapshot, the path and the query, and on nothing else.
pub(super) struct Repeatable;

#[derive(Default)]
pub(super) struct Memo(ArcSwapOption<Shelf>);

/// The answers of one snapshot, by path and query.
pub(super) struct Shelf {
    /// While this is held, no other snapshot can have the same address.
    of: Weak<Snapshot>,
    answers: Cache<Box<str>, Arc<Content>, BySize>,
    downloads: Mutex<Recent>,
}

/// The hashes of the archives that were asked for lately and not kept.
#[derive(Default)]
struct Recent(HashSet<u64>);

impl Recent {
    /// Notes `target`, and tells whether it was noted already.
    fn repeats(&mut self, target: &str) -> bool {
        if self.0.len() == RECENT_DOWNLOADS {
            self.0.clear();
        }
        !self.0.insert(self.0.hasher().hash_one(target))
    }
}

#[derive(Clone)]
struct BySize;

impl Weighter<Box<str>, Arc<Content>> for BySize {
    fn weight(&self, target: &Box<str>, content: &Arc<Content>) -> u64 {
        (target.len() + content.weight()) as u64
    }
}

impl Memo {
    /// The shelf of the snapshot that is being served, if one is.
    pub(super) fn shelf(&self, served: &ArcSwapOption<Snapshot>) -> Option<Arc<Shelf>> {
        let served = served.load();
        let snapshot = served.as_ref()?;
        let known = (self.0.load_full()).filter(|it| it.of.as_ptr() == Arc::as_ptr(snapshot));
        known.or_else(|| {
            let shelf = Arc::new(Shelf {
                of: Arc::downgrade(snapshot),
                // So low an estimate of the entries gives few shards, and an answer has to fit in one.
                answers: Cache::with_weighter(128, CAPACITY_BYTES, BySize),
                downloads: Mutex::default(),
            });
            self.0.store(Some(shelf.clone()));
            Some(shelf)
        })
    }
}

impl Shelf {
    pub(super) fn get(&self, target: &str) -> Option<Arc<Content>> {
        self.answers.get(target)
    }

    pub(super) fn keep(&self, target: &str, content: Arc<Content>) {
        // A mirror asks for every archive once. The kernel caches those better than we can.
        if !content.is_archive() || self.downloads.lock().repeats(target) {
            self.answers.insert(target.into(), content);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_of_a_short_round_of_downloads_repeat_and_none_of_a_long_one() {
        for (archives, expected) in [(500, 500), (5000, 0)] {
            let mut recent = Recent::default();
            let twice = (0..archives).chain(0..archives);
            let repeats = twice.filter(|n| recent.repeats(&format!("/{n}.tgz")));
            assert_eq!(repeats.count(), expected);
        }
    }
}
