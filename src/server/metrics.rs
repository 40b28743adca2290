//! Prometheus metrics, and the id that ties a response to its lines in the log.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Instant,
};

use actix_web::{
    Error, HttpResponse,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::header::{HeaderName, HeaderValue},
    middleware::Next,
    web::{self, Data},
};
use prometheus_client::{
    encoding::{EncodeLabelSet, text::encode},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tracing::Instrument;

use super::{App, reply::Reply};
use crate::{
    api::{Api, Code, Links, Problem},
    domain::Timestamp,
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// The beginning of a path, and its label. Labels are fixed, so no client can add a series.
const ROUTES: [(&str, &str); 10] = [
    ("/api/v1/resolve", "resolve"),
    ("/archives/", "archives"),
    ("/v2", "oci"),
    ("/get/", "get"),
    ("/api/v1/search", "search"),
    ("/api/", "api"),
    ("/healthz", "health"),
    ("/readyz", "health"),
    ("/metrics", "metrics"),
    ("/types/", "pages"),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: &'static str,
    status: u16,
}

type Label = [(&'static str, &'static str); 1];

pub(super) struct Metrics {
    requests: Family<Answered, Counter>,
    durations: Family<Label, Histogram, fn() -> Histogram>,
    /// Starts at the time, so that ids from different runs don't meet.
    next_id: AtomicU64,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000_25, 4.0, 9))
            }),
            next_id: AtomicU64::new(jiff::Timestamp::now().as_nanosecond() as u64),
        }
    }
}

/// Counts and times each request, and gives it an id unless a proxy has.
pub(super) async fn observe(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>, Error> {
    let Some(app) = request.app_data::<Data<App>>().cloned() else {
        return next.call(request).await;
    };
    let (metrics, started, path) = (&app.metrics, Instant::now(), request.path());
    let route = match ROUTES.iter().find(|(start, _)| path.starts_with(start)) {
        Some((_, label)) => *label,
        None if path.ends_with("/index.yaml") => "index",
        None => "other",
    };
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    let given = request
        .headers()
        .get(REQUEST_ID)
        .and_then(|id| id.to_str().ok())
        .filter(is_plain);
    let id = given.map_or_else(
        || format!("{:016x}", metrics.next_id.fetch_add(1, Ordering::Relaxed)),
        str::to_owned,
    );
    let span = tracing::info_span!("request", id);
    let mut response = next.call(request).instrument(span.clone()).await?;

    let (status, took, path) = (
        response.status().as_u16(),
        started.elapsed(),
        response.request().path(),
    );
    match status {
        500 => tracing::error!(parent: &span, status, path, ?took, "failed"),
        _ => tracing::debug!(parent: &span, status, path, ?took, "answered"),
    }
    metrics
        .requests
        .get_or_create(&Answered { route, status })
        .inc();
    metrics
        .durations
        .get_or_create(&[("route", route)])
        .observe(took.as_secs_f64());
    response
        .headers_mut()
        .insert(REQUEST_ID, HeaderValue::try_from(id)?);
    Ok(response)
}

pub(super) async fn scrape(app: Data<App>) -> Reply {
    let text = web::block(move || render(&app)).await;
    let text = text.map_err(|error| Problem::new(Code::Internal, error))?;
    let text = text.map_err(|error| Problem::new(Code::Internal, error))?;
    Ok(HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(text))
}

fn render(app: &App) -> Result<String, std::fmt::Error> {
    let mut registry = Registry::with_prefix("charthouse");
    registry.register(
        "http_requests",
        "Requests answered",
        app.metrics.requests.clone(),
    );
    registry.register(
        "http_request_duration_seconds",
        "Time until the response starts",
        app.metrics.durations.clone(),
    );
    let sync = app.progress.status();
    let mut gauges = vec![
        (
            "ready",
            "Whether the first snapshot is complete",
            i64::from(app.progress.is_ready()),
        ),
        (
            "sync_failing",
            "Whether the last sync failed",
            i64::from(sync.sync_error.is_some()),
        ),
        (
            "last_sync_timestamp_seconds",
            "When a sync last succeeded",
            sync.last_sync.map_or(0, Timestamp::seconds),
        ),
    ];
    if let Some(snapshot) = app.snapshot.load_full() {
        let status = Api {
            snapshot: &snapshot,
            links: Links::Files,
        }
        .status(sync);
        let (counts, versions) = (status.versions, Family::<Label, Gauge>::default());
        for (state, count) in [
            ("published", counts.published),
            ("yanked", counts.yanked),
            ("removed", counts.removed),
            ("withheld", counts.withheld),
        ] {
            versions
                .get_or_create(&[("state", state)])
                .set(count as i64);
        }
        registry.register("versions", "Versions by state", versions);
        gauges.push((
            "drifted_versions",
            "Versions whose folder is not what landed",
            counts.drifted as i64,
        ));
        gauges.push((
            "rewritten",
            "Whether history was ever rewritten",
            i64::from(status.rewritten),
        ));
    }
    for (name, help, value) in gauges {
        registry.register(name, help, ConstGauge::new(value));
    }
    let mut text = String::new();
    encode(&mut text, &registry).map(|()| text)
}
