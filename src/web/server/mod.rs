//! The HTTP server. Its workers only read snapshots; git, parsing and disk access run on other
//! threads.

mod access;
mod app;
mod auth;
mod buffered;
mod cache;
mod config;
mod context;
mod downloads;
mod error_pages;
mod host;
mod metrics;
mod middleware;
mod oidc;
mod openapi;
mod options;
mod own_paths;
mod params;
mod peers;
mod pools;
mod reload;
mod reply;
mod request_log;
mod rounded_duration;
mod routes;
mod signing;
mod single_flight;
mod sync_state;
mod sync_thread;
mod system;
mod tls;

use std::{net::TcpListener, path::PathBuf, sync::Arc, time::Duration};

use actix_web::{HttpServer, middleware::from_fn, rt::System};
use anyhow::Result;

use self::{
    access::Readers,
    app::{AppState, Shared},
    config::RegistryConfig,
    host::{Directory, Host, Registries},
    metrics::Metrics,
    pools::Pools,
};
pub(crate) use self::{
    auth::Tokens,
    config::{ServerConfig, StorageConfig},
    options::ServerOptions,
    peers::{watch_peer_roots, watch_peer_secret},
    signing::Signing,
    sync_thread::{RegistryOpener, SnapshotSource},
    tls::watch_certificate,
};

/// How long an idle connection stays open. Load balancers close theirs after a minute, and this is
/// longer so that the load balancer closes first.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// How long requests in progress may take to finish when the server stops.
const SHUTDOWN_TIMEOUT_SECONDS: u64 = 20;

/// Serves until the process receives a stop signal, or until the first sync fails and there is no
/// stored snapshot to serve.
pub(crate) fn serve(feed: SnapshotSource, options: ServerOptions) -> Result<()> {
    let listener = system::listen(&options)?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() && options.tokens.is_none() {
        tracing::warn!(
            "anyone who can reach {address} can read the registry; use --tokens to restrict access"
        );
    }
    let mut config = RegistryConfig::default();
    config.read = Readers::of_single_registry(options.tokens.is_some());
    config.webhook_secret.clone_from(&options.webhook_secret);
    let shared = shared(options)?;
    let app = AppState::new(None, config, shared.clone());
    if let SnapshotSource::Indexer(indexer) = &feed {
        app.snapshot.store(indexer.snapshot().cloned());
    }
    run(
        listener,
        shared,
        Registries::Single(app.clone()),
        move || {
            let is_restart = app.snapshot.load().is_some();
            // Peers that restart together ask each other, so their connections must not queue up.
            let has_peers = !app.options.peers.urls.is_empty();
            if is_restart && has_peers {
                app.sync_state.start_removal_check();
            }
            let fatal_error = sync_thread::start(feed, app.clone())?;
            // The data folder may be a backup that still has a removed version. Connections queue up
            // until that has been checked.
            if is_restart && !has_peers {
                app.sync_state.wait_for_removal_check();
            }
            Ok(async { fatal_error.await.ok() })
        },
    )
}

/// Serves the registries of the configuration file at `path`, until the process receives a stop
/// signal. No failure of a registry ends it.
pub(crate) fn serve_config(
    path: PathBuf,
    data: PathBuf,
    open: RegistryOpener,
    options: ServerOptions,
) -> Result<()> {
    let listener = system::listen(&options)?;
    let shared = shared(options)?;
    let directory = Arc::new(Directory::new(shared.clone(), open));
    run(
        listener,
        shared,
        Registries::Named(directory.clone()),
        move || {
            let apply = move |[path]: &[PathBuf; 1], [bytes]: &[Vec<u8>; 1]| {
                directory.apply(ServerConfig::parse(path, bytes, &data)?)
            };
            let watcher = reload::watch("configuration", [path], apply)?;
            Ok(async move {
                let _watcher = watcher;
                std::future::pending().await
            })
        },
    )
}

fn shared(options: ServerOptions) -> Result<Shared> {
    system::release_memory_promptly();
    Ok(Shared {
        options: Arc::new(options),
        pools: Arc::new(Pools::new()?),
        is_stopping: Arc::default(),
    })
}

/// Runs the HTTP server. `start` starts the syncs, and returns a future for an error that must stop
/// the server.
fn run<F: Future<Output = Option<anyhow::Error>>>(
    listener: TcpListener,
    shared: Shared,
    registries: Registries,
    start: impl FnOnce() -> Result<F>,
) -> Result<()> {
    let (address, options) = (listener.local_addr()?, shared.options.clone());
    let host = Arc::new(Host {
        shared,
        registries,
        metrics: Metrics::default(),
    });
    let result = System::new().block_on(async {
        let worker_host = host.clone();
        let server = HttpServer::new(move || {
            let host = worker_host.clone();
            actix_web::App::new()
                .wrap(from_fn(move |request, next| {
                    middleware::handle(host.clone(), request, next)
                }))
                .configure(routes::configure)
        });
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        let server = server
            .workers(workers)
            .max_connections(system::max_connections().div_ceil(workers))
            .tcp_nodelay(true)
            .keep_alive(KEEP_ALIVE)
            .client_request_timeout(options.client_timeout)
            .tls_handshake_timeout(options.client_timeout)
            .shutdown_signal(system::shutdown_signal(host.shared.clone())?)
            .shutdown_timeout(SHUTDOWN_TIMEOUT_SECONDS);
        let fatal_error = start()?;
        let (scheme, server) = match options.tls.clone() {
            Some(tls) => ("https", server.listen_rustls_0_23(listener, tls)?.run()),
            None => ("http", server.listen(listener)?.run()),
        };
        tracing::info!("listening on {scheme}://{address}");
        let handle = server.handle();
        tokio::select! {
            stopped = server => Ok(stopped?),
            Some(error) = fatal_error => {
                drop(handle.stop(false));
                Err(error)
            }
        }
    });
    // The sync threads outlive this function, and would never drop these.
    for app in host.apps() {
        app.downloads.save();
        drop(app.mirror.lock().take());
    }
    result
}
