//! The server's shared state.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use arc_swap::ArcSwapOption;

use super::{
    cache::CurrentCache, metrics::Metrics, options::ServerOptions, pools::Pools,
    sync_state::SyncState,
};
use crate::registry::snapshot::{SearchIndex, Snapshot};

/// The state that the routes share with the sync thread.
pub(super) struct AppState {
    pub(super) options: ServerOptions,
    pub(super) snapshot: ArcSwapOption<Snapshot>,
    pub(super) search: SearchIndex,
    pub(super) sync_state: SyncState,
    pub(super) metrics: Metrics,
    pub(super) cache: CurrentCache,
    pub(super) pools: Arc<Pools>,
    pub(super) is_stopping: AtomicBool,
}

impl AppState {
    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}
