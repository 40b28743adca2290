//! The HTTP server. Its workers read snapshots; git, parsing and the disk are left to other threads.

mod access;
mod ask;
mod content;
mod follow;
mod front;
mod lanes;
mod memo;
mod metrics;
mod openapi;
mod reload;
mod reply;
mod routes;
mod sharing;
mod system;
mod tls;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use actix_web::{HttpServer, middleware, rt::System, web::Data};
use anyhow::Result;
use arc_swap::ArcSwapOption;

pub(crate) use self::{access::Tokens, tls::follow_certificate};
use self::{follow::Progress, lanes::Lanes, memo::Memo, metrics::Metrics};
use crate::{
    indexer::Indexer,
    snapshot::{Search, Snapshot},
};

/// Longer than the minute for which load balancers keep an idle connection, so that they close it.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// For the requests that are under way when the server stops.
const LAST_REQUESTS_SECONDS: u64 = 20;

pub(crate) struct Options {
    pub(crate) listen: String,
    /// How long to wait between looks at the source. `None` looks only when asked to.
    pub(crate) poll: Option<Duration>,
    /// Ends in a slash.
    pub(crate) public_url: Option<String>,
    /// A path below which OCI repositories are found as well. It has no slash at either end.
    pub(crate) oci_prefix: Option<String>,
    /// Whether a version may change, so that nothing may be cached.
    pub(crate) is_preview: bool,
    /// `None` lets anyone ask.
    pub(crate) tokens: Option<Tokens>,
    pub(crate) webhook_secret: Option<String>,
    pub(crate) tls: Option<rustls::ServerConfig>,
    /// How long a client may take to send a head or a body, and may pause in reading.
    pub(crate) client_timeout: Duration,
    /// How long to go on serving after SIGTERM, while load balancers learn of it.
    pub(crate) drain: Duration,
}

/// Where the snapshots come from.
pub(crate) enum Feed {
    Following(Box<Indexer>),
    /// One that nothing follows, such as a bundle's.
    Fixed(Arc<Snapshot>),
}

/// What the routes and the thread that follows the source share.
struct App {
    options: Options,
    snapshot: ArcSwapOption<Snapshot>,
    search: Search,
    progress: Progress,
    metrics: Metrics,
    memo: Memo,
    lanes: Arc<Lanes>,
    is_stopping: AtomicBool,
}

impl App {
    fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}

/// Serves until the process is told to stop, or until the first sync fails with nothing to serve.
pub(crate) fn serve(feed: Feed, options: Options) -> Result<()> {
    let listener = system::listen(&options)?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() && options.tokens.is_none() {
        tracing::warn!(
            "anyone who reaches {address} can read the registry; --tokens restricts that"
        );
    }
    let app = Arc::new(App {
        options,
        snapshot: ArcSwapOption::new(match &feed {
            Feed::Following(indexer) => indexer.snapshot().cloned(),
            Feed::Fixed(_) => None,
        }),
        search: Search::default(),
        progress: Progress::default(),
        metrics: Metrics::default(),
        memo: Memo::default(),
        lanes: Arc::new(Lanes::new()?),
        is_stopping: AtomicBool::new(false),
    });
    System::new().block_on(async move {
        let shared = app.clone();
        let server = HttpServer::new(move || {
            let app = shared.clone();
            actix_web::App::new()
                .app_data(Data::from(app.clone()))
                .wrap(middleware::from_fn(move |request, next| {
                    front::handle(app.clone(), request, next)
                }))
                .configure(routes::all)
        });
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        let server = server
            .workers(workers)
            .max_connections(system::room_for_connections().div_ceil(workers))
            .tcp_nodelay(true)
            .keep_alive(KEEP_ALIVE)
            .client_request_timeout(app.options.client_timeout)
            .tls_handshake_timeout(app.options.client_timeout)
            .shutdown_signal(system::time_to_stop(app.clone())?)
            .shutdown_timeout(LAST_REQUESTS_SECONDS);
        let is_restart = app.snapshot.load().is_some();
        let failure = follow::start(feed, app.clone())?;
        // The folder may be a backup from before a removal. Meanwhile, connections wait in the queue.
        if is_restart {
            app.progress.wait_for_first_look();
        }
        let (scheme, server) = match app.options.tls.clone() {
            Some(tls) => ("https", server.listen_rustls_0_23(listener, tls)?.run()),
            None => ("http", server.listen(listener)?.run()),
        };
        tracing::info!("listening on {scheme}://{address}");
        let handle = server.handle();
        tokio::select! {
            stopped = server => Ok(stopped?),
            Ok(error) = failure => {
                drop(handle.stop(false));
                Err(error)
            }
        }
    })
}
