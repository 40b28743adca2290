//! Polls until another process has done something.

use std::{
    thread,
    time::{Duration, Instant},
};

/// The timeout that ends a test that would otherwise hang. No test asserts that anything is fast.
pub(crate) const WAIT_LIMIT: Duration = Duration::from_secs(180);

/// Calls `probe` until it returns a value.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < WAIT_LIMIT, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
