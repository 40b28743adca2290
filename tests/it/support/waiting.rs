//! Waiting for what another process does.

use std::{
    thread,
    time::{Duration, Instant},
};

/// Ends a test that would otherwise hang. No test asserts that anything is quick.
pub(crate) const PATIENCE: Duration = Duration::from_secs(180);

/// Asks `probe` until it has an answer.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
