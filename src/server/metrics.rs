//! Prometheus metrics, and the id that ties a response to its lines in the log.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use actix_web::{HttpResponse, http::header::HeaderValue, web::Data};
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

use super::{App, lanes::Work, reply::Reply};
use crate::{
    api::{Api, Code, Links, Problem},
    domain::Timestamp,
};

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

impl Metrics {
    pub(super) fn new_id(&self) -> HeaderValue {
        let mut digits = [0; 16];
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        hex::encode_to_slice(id.to_be_bytes(), &mut digits).expect("a byte takes two digits");
        HeaderValue::from_bytes(&digits).expect("digits may be in a header")
    }

    pub(super) fn count(&self, path: &str, status: u16, took: Duration) {
        let route = match ROUTES.iter().find(|(start, _)| path.starts_with(start)) {
            Some((_, label)) => *label,
            None if path.ends_with("/index.yaml") => "index",
            None => "other",
        };
        (self.requests.get_or_create(&Answered { route, status })).inc();
        (self.durations.get_or_create(&[("route", route)])).observe(took.as_secs_f64());
    }
}

pub(super) async fn scrape(app: Data<App>) -> Reply {
    let shared = app.clone();
    let text = move || render(&shared).map_err(|error| Problem::new(Code::Internal, error));
    let text = app.lanes.of(Work::Reading).run(text).await?;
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
    registry.register(
        "syncs",
        "Syncs that have ended, well or not",
        app.progress.syncs.clone(),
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
            "damaged_archives",
            "Archives that were found damaged and are not mended",
            snapshot.archives.damaged().len() as i64,
        ));
        gauges.push((
            "settings_errors",
            "Errors in charthouse.yaml and type.yaml files",
            status.settings_errors as i64,
        ));
        gauges.push((
            "unreadable_objects",
            "Git objects that could not be read",
            status.unreadable_objects as i64,
        ));
        gauges.push((
            "archives_set_aside",
            "Archives that are kept and not served, since the ledger does not name them",
            status.archives_set_aside as i64,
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
