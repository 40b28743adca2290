//! The log in which a map notes how it is read.

use std::cell::{Cell, RefCell};

/// Beyond these limits a map counts as listed, which claims less and takes no memory.
const MAX_KEYS: usize = 200;
const MAX_KEY_BYTES: usize = 100;

/// The reads of one map.
pub(super) struct ReadLog<'a> {
    pub(super) is_listed: Cell<bool>,
    /// The keys that were asked for, sorted.
    pub(super) keys: RefCell<bumpalo::collections::Vec<'a, &'a [u8]>>,
}

impl ReadLog<'_> {
    pub(super) fn record_listing(&self) {
        self.is_listed.set(true);
    }

    pub(super) fn record_key(&self, key: &[u8]) {
        let mut keys = self.keys.borrow_mut();
        match keys.binary_search(&key) {
            Ok(_) => {}
            Err(_) if keys.len() == MAX_KEYS || key.len() > MAX_KEY_BYTES => self.record_listing(),
            Err(index) => {
                let copy = keys.bump().alloc_slice_copy(key);
                keys.insert(index, copy);
            }
        }
    }
}
