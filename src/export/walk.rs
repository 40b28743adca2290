//! Visits each page that links lead to, once, on every core.
//!
//! It has threads of its own: they block while they wait for links, and pages need rayon's pool.

use std::{collections::HashSet, num::NonZero, thread};

use anyhow::{Result, anyhow};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::pages::Address;

#[derive(Default)]
struct Walk {
    /// A stack, so that a version's pages are made while its files and models are cached.
    waiting: Vec<Address>,
    seen: HashSet<String>,
    busy: usize,
    failure: Option<anyhow::Error>,
}

impl Walk {
    fn add(&mut self, found: Vec<Address>) {
        let new = found.into_iter().filter(|it| self.seen.insert(it.path()));
        self.waiting.extend(new);
    }
}

/// Calls `visit`, which gives a page's links, from `start` on. Gives the number of pages.
pub(super) fn walk(
    start: Vec<Address>,
    visit: impl Fn(&Address) -> Result<Vec<Address>> + Sync,
) -> Result<usize> {
    let (walk, changed) = (Mutex::new(Walk::default()), Condvar::new());
    walk.lock().add(start);
    let work = || {
        let mut walk = walk.lock();
        while walk.failure.is_none() && (walk.busy > 0 || !walk.waiting.is_empty()) {
            let Some(address) = walk.waiting.pop() else {
                changed.wait(&mut walk);
                continue;
            };
            walk.busy += 1;
            // A thread that died here would leave the others waiting for ever.
            let visit = std::panic::AssertUnwindSafe(|| visit(&address));
            let found = MutexGuard::unlocked(&mut walk, || std::panic::catch_unwind(visit));
            walk.busy -= 1;
            match found.unwrap_or_else(|_| Err(anyhow!("can't make the page {address}"))) {
                Ok(found) => walk.add(found),
                Err(error) => walk.failure = Some(error),
            }
            changed.notify_all();
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, NonZero::get)).try_for_each(|_| {
            let thread = thread::Builder::new().stack_size(crate::STACK_BYTES);
            thread.spawn_scoped(scope, work).map(drop)
        })
    })?;
    let Walk { seen, failure, .. } = walk.into_inner();
    failure.map_or(Ok(seen.len()), Err)
}
