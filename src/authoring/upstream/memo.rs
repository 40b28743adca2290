//! Remembers what an upstream answered, so that each question is only asked once.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

type Slot<T> = Arc<OnceLock<Result<Arc<T>, String>>>;

/// Results by key. Failures are kept too, so that an unreachable host costs one timeout.
pub(super) struct Memo<T>(Mutex<HashMap<String, Slot<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Memo<T> {
    /// Returns the result for `key`. Only threads that ask for the same key wait for `compute`.
    pub(super) fn get(&self, key: &str, compute: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let slot = self.0.lock().entry(key.to_owned()).or_default().clone();
        let compute = || {
            compute()
                .map(Arc::new)
                .map_err(|error| format!("{error:#}"))
        };
        let result = slot.get_or_init(compute).clone();
        result.map_err(|reason| anyhow!(reason))
    }
}
