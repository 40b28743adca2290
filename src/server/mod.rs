//! The HTTP server. Its workers read snapshots; git, parsing and the disk are left to other threads.

mod access;
mod ask;
mod follow;
mod metrics;
mod openapi;
mod reply;
mod routes;

use std::{net::TcpListener, sync::Arc, time::Duration};

use actix_web::{HttpServer, middleware, rt::System, web::Data};
use anyhow::{Context, Result};
use arc_swap::ArcSwapOption;

pub(crate) use self::access::Tokens;
use self::follow::Progress;
use crate::{
    indexer::Indexer,
    snapshot::{Search, Snapshot},
};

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
    pub(crate) tokens: Option<Arc<Tokens>>,
    pub(crate) webhook_secret: Option<String>,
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
    metrics: metrics::Metrics,
}

/// Serves until the process is told to stop, or until the first sync fails with nothing to serve.
pub(crate) fn serve(feed: Feed, options: Options) -> Result<()> {
    let listener = TcpListener::bind(&options.listen).with_context(|| {
        format!(
            "can't listen on {}; choose another --listen",
            options.listen
        )
    })?;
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
        metrics: metrics::Metrics::default(),
    });
    System::new().block_on(async move {
        let data = Data::from(app.clone());
        let server = HttpServer::new(move || {
            actix_web::App::new()
                .app_data(data.clone())
                .wrap(middleware::from_fn(reply::finish))
                .wrap(middleware::from_fn(access::guard))
                .wrap(middleware::from_fn(metrics::observe))
                .configure(routes::all)
        });
        let server = server
            .tcp_nodelay(true)
            .shutdown_timeout(20)
            .listen(listener)?
            .run();
        tracing::info!("listening on http://{address}");
        let (handle, failure) = (server.handle(), follow::start(feed, app)?);
        tokio::select! {
            stopped = server => Ok(stopped?),
            Ok(error) = failure => {
                drop(handle.stop(false));
                Err(error)
            }
        }
    })
}
