//! The state of one registry in a server.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use actix_web::http::header::{HeaderName, HeaderValue};
use arc_swap::{ArcSwap, ArcSwapOption};
use charthouse_core::Name;
use parking_lot::Mutex;

use super::{
    cache::CurrentCache,
    config::RegistryConfig,
    downloads::Downloads,
    metrics::Metrics,
    options::{Lifetime, ServerOptions},
    pools::Pools,
    sync_state::SyncState,
};
use crate::{
    registry::{
        peers::PeerView,
        snapshot::{SearchIndex, Snapshot},
    },
    sys::disk::TempFolder,
};

/// What the registries of one server have in common.
#[derive(Clone)]
pub(super) struct Shared {
    pub(super) options: Arc<ServerOptions>,
    pub(super) pools: Arc<Pools>,
    pub(super) is_stopping: Arc<AtomicBool>,
}

/// The state that a registry's routes share with its sync thread.
pub(super) struct AppState {
    /// The first segment of the registry's paths, if the server has a configuration file.
    pub(super) name: Option<Name>,
    pub(super) options: Arc<ServerOptions>,
    pub(super) config: ArcSwap<RegistryConfig>,
    pub(super) snapshot: ArcSwapOption<Snapshot>,
    pub(super) search: SearchIndex,
    pub(super) sync_state: SyncState,
    pub(super) peers: Arc<PeerView>,
    pub(super) metrics: Metrics,
    pub(super) downloads: Downloads,
    pub(super) cache: CurrentCache,
    pub(super) pools: Arc<Pools>,
    /// The copy of a remote, which is deleted when the server stops.
    pub(super) mirror: Mutex<Option<TempFolder>>,
    is_stopping: Arc<AtomicBool>,
}

impl AppState {
    pub(super) fn new(name: Option<Name>, config: RegistryConfig, shared: Shared) -> Arc<Self> {
        Arc::new(Self {
            name,
            options: shared.options,
            config: ArcSwap::from_pointee(config),
            snapshot: ArcSwapOption::empty(),
            search: SearchIndex::default(),
            sync_state: SyncState::default(),
            peers: Arc::default(),
            metrics: Metrics::default(),
            downloads: Downloads::default(),
            cache: CurrentCache::default(),
            pools: shared.pools,
            mirror: Mutex::default(),
            is_stopping: shared.is_stopping,
        })
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    pub(super) fn is_open(&self) -> bool {
        self.config.load().read.is_open()
    }

    /// Returns the URL of the registry's root, given that of the server's. Both end with a slash.
    pub(super) fn url_under(&self, server: &str) -> String {
        match &self.name {
            Some(name) => format!("{server}{name}/"),
            None => server.to_owned(),
        }
    }

    /// Returns the URL at which clients reach the registry, with a trailing slash, if it is known.
    pub(super) fn public_url(&self) -> Option<String> {
        Some(self.url_under(self.options.public_url.as_ref()?))
    }

    /// Returns the path prefix of the OCI repositories, with no slash at either end.
    pub(super) fn oci_prefix(&self) -> Option<&str> {
        (self.name.as_ref().map(Name::as_str)).or(self.options.oci_prefix.as_deref())
    }

    pub(super) fn cache_control(&self, lifetime: Lifetime) -> (HeaderName, HeaderValue) {
        self.options.cache_control(self.is_open(), lifetime)
    }

    /// Returns how long to wait between polls, or `None` if the source is read only on request.
    pub(super) fn poll(&self, is_remote: bool) -> Option<Duration> {
        let own =
            (self.config.load().poll).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let default = Duration::from_secs(if is_remote { 30 } else { 1 });
        Some(own.or(self.options.poll).unwrap_or(default)).filter(|poll| !poll.is_zero())
    }
}
