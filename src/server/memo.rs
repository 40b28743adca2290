//! Answers that were given from the present snapshot. The next snapshot starts with none.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use arc_swap::ArcSwapOption;
use quick_cache::{Weighter, sync::Cache};

use super::content::Content;
use crate::snapshot::Snapshot;

const CAPACITY_BYTES: u64 = 20 << 20;
/// How many downloads back an archive must have been asked for, to be worth keeping.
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
    /// The hashes of archives that were asked for lately and not kept, each at its own place.
    asked_once: [AtomicU64; RECENT_DOWNLOADS],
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
                asked_once: [const { AtomicU64::new(0) }; RECENT_DOWNLOADS],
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
        if content.is_archive() {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(target);
            let place = &self.asked_once[hash as usize % RECENT_DOWNLOADS];
            if place.swap(hash, Ordering::Relaxed) != hash {
                return;
            }
        }
        self.answers.insert(target.into(), content);
    }
}
