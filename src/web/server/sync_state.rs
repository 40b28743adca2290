//! The state that the sync thread shares with request handlers.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use charthouse_core::Timestamp;
use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::counter::Counter;

use crate::{api::SyncStatus, registry::indexer::ValidationCounter};

/// How long the server waits at startup for new removals, before it serves the stored snapshot.
const REMOVAL_CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// The state of the sync thread. Request handlers read it, and use it to request a sync.
#[derive(Default)]
pub(super) struct SyncState {
    is_ready: AtomicBool,
    pub(super) syncs: Counter,
    pub(super) validated: Arc<ValidationCounter>,
    status: Mutex<SyncStatus>,
    is_sync_requested: Mutex<bool>,
    sync_requested: Condvar,
    /// Whether the source has been checked for new removals since startup, or the attempt has
    /// failed.
    has_checked_removals: Mutex<bool>,
    removals_checked: Condvar,
    /// When requests stop waiting for the check for removals. Unset while there is no such wait.
    held_until: ArcSwapOption<Instant>,
    is_retired: AtomicBool,
}

impl SyncState {
    pub(super) fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Acquire)
    }

    pub(super) fn set_ready(&self, is_ready: bool) {
        self.is_ready.store(is_ready, Ordering::Release);
    }

    /// Restores the time of the last sync from before a restart.
    pub(super) fn restore_last_sync(&self, time: Option<Timestamp>) {
        self.status.lock().last_sync = time;
    }

    pub(super) fn mark_started(&self) {
        self.validated.restart(0);
        self.status.lock().syncing_since = Some(Timestamp::now());
    }

    pub(super) fn status(&self) -> SyncStatus {
        let mut status = self.status.lock().clone();
        let age = |time: Timestamp| u64::try_from(Timestamp::now().seconds() - time.seconds());
        status.seconds_since_sync = status.last_sync.map(|time| age(time).unwrap_or(0));
        status
    }

    /// Requests a sync. Any number of requests made during a sync cause exactly one more sync.
    pub(super) fn request_sync(&self) {
        *self.is_sync_requested.lock() = true;
        self.sync_requested.notify_one();
    }

    /// Blocks until the stored snapshot is known to contain no removed version, or until
    /// [`REMOVAL_CHECK_TIMEOUT`] passes.
    pub(super) fn wait_for_removal_check(&self) {
        let mut has_checked_removals = self.has_checked_removals.lock();
        let waited = (self.removals_checked).wait_while_for(
            &mut has_checked_removals,
            |is_done| !*is_done,
            REMOVAL_CHECK_TIMEOUT,
        );
        if waited.timed_out() {
            tracing::warn!(
                "the source was not read within {REMOVAL_CHECK_TIMEOUT:?}; serving the stored snapshot until it has been read"
            );
        }
    }

    /// Makes requests wait, as [`Self::wait_for_removal_check`] makes connections wait.
    pub(super) fn start_removal_check(&self) {
        (self.held_until).store(Some(Arc::new(Instant::now() + REMOVAL_CHECK_TIMEOUT)));
    }

    pub(super) fn is_checking_removals(&self) -> bool {
        (self.held_until.load().as_deref()).is_some_and(|deadline| Instant::now() < *deadline)
    }

    /// Asks the sync thread to end, because the registry is no longer served.
    pub(super) fn retire(&self) {
        self.is_retired.store(true, Ordering::Relaxed);
        self.request_sync();
    }

    pub(super) fn is_retired(&self) -> bool {
        self.is_retired.load(Ordering::Relaxed)
    }

    pub(super) fn mark_removals_checked(&self) {
        self.held_until.store(None);
        *self.has_checked_removals.lock() = true;
        self.removals_checked.notify_all();
    }

    /// Records that the source's head commit is being served, although the sync hasn't finished.
    pub(super) fn mark_caught_up(&self) {
        let mut status = self.status.lock();
        (status.last_sync, status.sync_error) = (Some(Timestamp::now()), None);
    }

    pub(super) fn mark_synced(&self) {
        *self.status.lock() = SyncStatus {
            last_sync: Some(Timestamp::now()),
            ..SyncStatus::default()
        };
    }

    /// Records a failed sync, and returns whether `reason` differs from the previous failure's.
    pub(super) fn mark_failed(&self, reason: String) -> bool {
        let mut status = self.status.lock();
        status.syncing_since = None;
        status.sync_error.replace(reason.clone()) != Some(reason)
    }

    /// Blocks until a sync is requested, or until the delay passes if there is one.
    pub(super) fn wait_for_next_sync(&self, delay: Option<Duration>) {
        let mut is_sync_requested = self.is_sync_requested.lock();
        match delay {
            Some(delay) => drop(self.sync_requested.wait_while_for(
                &mut is_sync_requested,
                |is_requested| !*is_requested,
                delay,
            )),
            None => self
                .sync_requested
                .wait_while(&mut is_sync_requested, |is_requested| !*is_requested),
        }
        *is_sync_requested = false;
    }
}
