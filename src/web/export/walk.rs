//! Visits every reachable page once, in parallel.
//!
//! It starts its own threads instead of using rayon's, because they block while waiting for links
//! and rendering a page needs rayon's pool.

use std::{collections::HashSet, num::NonZero, thread};

use anyhow::{Result, anyhow};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::web::pages::Address;

#[derive(Default)]
struct WalkState {
    /// A stack, so that a version's pages are rendered while its files and models are still cached.
    pending: Vec<Address>,
    seen: HashSet<String>,
    in_progress: usize,
    failure: Option<anyhow::Error>,
}

impl WalkState {
    fn add(&mut self, links: Vec<Address>) {
        let new = links
            .into_iter()
            .filter(|address| self.seen.insert(address.path()));
        self.pending.extend(new);
    }
}

/// Calls `visit` for each page in `start`, and for each page that the links it returns lead to.
pub(super) fn visit_all(
    start: Vec<Address>,
    visit: impl Fn(&Address) -> Result<Vec<Address>> + Sync,
) -> Result<()> {
    let (state, changed) = (Mutex::new(WalkState::default()), Condvar::new());
    state.lock().add(start);
    let work = || {
        let mut state = state.lock();
        while state.failure.is_none() && (state.in_progress > 0 || !state.pending.is_empty()) {
            let Some(address) = state.pending.pop() else {
                changed.wait(&mut state);
                continue;
            };
            state.in_progress += 1;
            // A thread that panicked here would leave the others waiting forever.
            let visit = std::panic::AssertUnwindSafe(|| visit(&address));
            let links = MutexGuard::unlocked(&mut state, || std::panic::catch_unwind(visit));
            state.in_progress -= 1;
            match links.unwrap_or_else(|_| Err(anyhow!("can't render the page {address}"))) {
                Ok(links) => state.add(links),
                Err(error) => state.failure = Some(error),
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
    state.into_inner().failure.map_or(Ok(()), Err)
}
