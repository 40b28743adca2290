//! Lets other threads see how far a sync has come.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Counts the versions that the current sync has validated.
#[derive(Default)]
pub(crate) struct ValidationCounter {
    done: AtomicUsize,
    total: AtomicUsize,
}

impl ValidationCounter {
    pub(crate) fn restart(&self, total: usize) {
        self.done.store(0, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }

    pub(super) fn add_one(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    /// Returns how many versions are validated, and of how many. Both are zero until history has
    /// been read.
    pub(crate) fn done_and_total(&self) -> (usize, usize) {
        let total = self.total.load(Ordering::Relaxed);
        (self.done.load(Ordering::Relaxed).min(total), total)
    }
}
