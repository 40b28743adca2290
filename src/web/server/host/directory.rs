//! The registries of a configuration file, which change when the file does.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use charthouse_core::Name;

use crate::web::server::{
    access::{Caller, Login, Readers},
    app::{AppState, Shared},
    config::{RegistryConfig, ServerConfig},
    oidc::Identities,
    signing::KeyFiles,
    sync_thread::{self, RegistryOpener},
};

/// How long readiness waits for a registry that is not `required`.
const READINESS_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Entries {
    by_name: BTreeMap<Name, Arc<AppState>>,
    metrics_readers: Readers,
    identities: Arc<Identities>,
}

pub(in crate::web::server) struct Directory {
    entries: ArcSwap<Entries>,
    shared: Shared,
    open: RegistryOpener,
    started: Instant,
    has_been_ready: AtomicBool,
}

impl Directory {
    pub(in crate::web::server) fn new(shared: Shared, open: RegistryOpener) -> Self {
        Self {
            entries: ArcSwap::default(),
            shared,
            open,
            started: Instant::now(),
            has_been_ready: AtomicBool::new(false),
        }
    }

    pub(in crate::web::server) fn get(&self, name: &str) -> Option<Arc<AppState>> {
        self.entries.load().by_name.get(name).cloned()
    }

    pub(in crate::web::server) fn all(&self) -> Vec<Arc<AppState>> {
        self.entries.load().by_name.values().cloned().collect()
    }

    pub(in crate::web::server) fn readable_by(&self, caller: &Caller) -> Vec<Arc<AppState>> {
        let mut apps = self.all();
        apps.retain(|app| app.config.load().read.allows(caller));
        apps
    }

    pub(super) fn cached_login(&self, token: &[u8]) -> Option<Arc<Login>> {
        self.entries.load().identities.cached(token)
    }

    pub(super) fn identities(&self) -> Arc<Identities> {
        self.entries.load().identities.clone()
    }

    pub(in crate::web::server) fn may_read_metrics(&self, caller: &Caller) -> bool {
        self.entries.load().metrics_readers.allows(caller)
    }

    /// Returns whether the server should get requests. Once it has been ready it stays so, and no
    /// later trouble of one registry takes the others out of service.
    pub(in crate::web::server) fn is_ready(&self) -> bool {
        let is_late = self.started.elapsed() > READINESS_TIMEOUT;
        let is_settled = |app: &Arc<AppState>| match app.config.load().required {
            true => app.sync_state.is_ready(),
            false => is_late || app.sync_state.syncs.get() > 0,
        };
        let is_ready =
            self.has_been_ready.load(Ordering::Relaxed) || self.all().iter().all(is_settled);
        self.has_been_ready.fetch_or(is_ready, Ordering::Relaxed) || is_ready
    }

    /// Starts, changes and stops registries to match `config`. The others are not interrupted.
    pub(in crate::web::server) fn apply(&self, mut config: ServerConfig) -> Result<()> {
        let old = self.entries.load_full();
        for (name, registry) in &mut config.registries {
            let _span = tracing::error_span!("config", registry = %name).entered();
            let previous = old.by_name.get(name).map(|app| app.config.load_full());
            registry.key_files = match previous {
                Some(previous) if previous.signing_keys == registry.signing_keys => {
                    previous.key_files.clone()
                }
                _ => KeyFiles::watch_until_readable(&registry.signing_keys)
                    .with_context(|| format!("in the `signingKeys` of {name}"))?,
            };
        }
        self.warn_about_readers(&config);
        let identities = Arc::new(old.identities.replaced_by(&config.identities)?);
        let count = config.registries.len();
        let mut by_name = BTreeMap::new();
        for (name, registry) in config.registries {
            let app = match old
                .by_name
                .get(&name)
                .filter(|app| can_continue(app, &registry))
            {
                Some(app) => {
                    let previous = app.config.swap(Arc::new(registry));
                    let current = app.config.load();
                    if previous.storage != current.storage || previous.poll != current.poll {
                        app.sync_state.request_sync();
                    }
                    if previous.read != current.read {
                        // A cached response says whether shared caches may store it.
                        app.cache.clear();
                    }
                    app.clone()
                }
                None => {
                    let app = AppState::new(Some(name.clone()), registry, self.shared.clone());
                    sync_thread::start_configured(app.clone(), name.clone(), self.open.clone())?;
                    app
                }
            };
            app.cache.share_between(count);
            by_name.insert(name, app);
        }
        let is_kept = |name, app| by_name.get(name).is_some_and(|new| Arc::ptr_eq(new, app));
        let dropped = Vec::from_iter(
            old.by_name
                .iter()
                .filter(|(name, app)| !is_kept(*name, *app)),
        );
        self.entries.store(Arc::new(Entries {
            by_name,
            metrics_readers: config.metrics.read,
            identities,
        }));
        dropped
            .into_iter()
            .for_each(|(_, app)| app.sync_state.retire());
        Ok(())
    }

    /// Reports what is probably a mistake. It is not an error, because tokens have their own file,
    /// which may be changed before or after this one.
    fn warn_about_readers(&self, config: &ServerConfig) {
        let tokens = self.shared.options.tokens.as_ref();
        let is_known = |name: &String| {
            config.identities.contains_key(name)
                || tokens.is_some_and(|tokens| tokens.has_name(name))
        };
        for (registry, RegistryConfig { read, metrics, .. }) in &config.registries {
            if *read == Readers::default() {
                tracing::warn!(%registry, "nobody may read this registry; list its readers under `read`");
            }
            for name in read
                .names()
                .chain(metrics.names())
                .filter(|name| !is_known(name))
            {
                tracing::warn!(%registry, "`{name}` is not the name of a token or an identity");
            }
            for name in config.metrics.read.names() {
                let scraper = Caller::from(Login::new(vec![name.as_str().into()], None));
                if !read.allows(&scraper) && !metrics.allows(&scraper) {
                    tracing::info!(%registry, "`{name}` doesn't see this registry in /metrics; to allow that, list it under the registry's `metrics`");
                }
            }
        }
    }
}

/// Returns whether `app` may go on serving its snapshot under `config`. With another data folder,
/// the name stands for other content.
fn can_continue(app: &AppState, config: &RegistryConfig) -> bool {
    app.config.load().storage.data == config.storage.data
}
