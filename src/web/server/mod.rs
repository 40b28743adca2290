//! The HTTP server. Its workers only read snapshots; git, parsing and disk access run on other
//! threads.

mod app;
mod auth;
mod buffered;
mod cache;
mod context;
mod metrics;
mod middleware;
mod openapi;
mod options;
mod params;
mod pools;
mod reload;
mod reply;
mod rounded_duration;
mod routes;
mod single_flight;
mod sync_state;
mod sync_thread;
mod system;
mod tls;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use actix_web::{HttpServer, middleware::from_fn, rt::System, web::Data};
use anyhow::Result;
use arc_swap::ArcSwapOption;

use self::{
    app::AppState, cache::CurrentCache, metrics::Metrics, pools::Pools, sync_state::SyncState,
};
pub(crate) use self::{
    auth::Tokens, options::ServerOptions, sync_thread::SnapshotSource, tls::watch_certificate,
};
use crate::registry::snapshot::SearchIndex;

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
    let app = Arc::new(AppState {
        options,
        snapshot: ArcSwapOption::new(match &feed {
            SnapshotSource::Indexer(indexer) => indexer.snapshot().cloned(),
            SnapshotSource::Fixed(_) => None,
        }),
        search: SearchIndex::default(),
        sync_state: SyncState::default(),
        metrics: Metrics::default(),
        cache: CurrentCache::default(),
        pools: Arc::new(Pools::new()?),
        is_stopping: AtomicBool::new(false),
    });
    System::new().block_on(async move {
        let worker_app = app.clone();
        let server = HttpServer::new(move || {
            let app = worker_app.clone();
            actix_web::App::new()
                .app_data(Data::from(app.clone()))
                .wrap(from_fn(move |request, next| {
                    middleware::handle(app.clone(), request, next)
                }))
                .configure(routes::configure)
        });
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        let server = server
            .workers(workers)
            .max_connections(system::max_connections().div_ceil(workers))
            .tcp_nodelay(true)
            .keep_alive(KEEP_ALIVE)
            .client_request_timeout(app.options.client_timeout)
            .tls_handshake_timeout(app.options.client_timeout)
            .shutdown_signal(system::shutdown_signal(app.clone())?)
            .shutdown_timeout(SHUTDOWN_TIMEOUT_SECONDS);
        let is_restart = app.snapshot.load().is_some();
        let fatal_error = sync_thread::start(feed, app.clone())?;
        // The data folder may be a backup that still has a removed version. Connections queue up
        // until that has been checked.
        if is_restart {
            app.sync_state.wait_for_removal_check();
        }
        let (scheme, server) = match app.options.tls.clone() {
            Some(tls) => ("https", server.listen_rustls_0_23(listener, tls)?.run()),
            None => ("http", server.listen(listener)?.run()),
        };
        tracing::info!("listening on {scheme}://{address}");
        let handle = server.handle();
        tokio::select! {
            stopped = server => Ok(stopped?),
            Ok(error) = fatal_error => {
                drop(handle.stop(false));
                Err(error)
            }
        }
    })
}
