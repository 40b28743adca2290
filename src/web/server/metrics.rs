//! The request metrics, and the request ids that link a response to its log lines.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use actix_web::http::header::HeaderValue;
use prometheus_client::{
    encoding::EncodeLabelSet,
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RequestLabels {
    route: &'static str,
    status: u16,
}

pub(super) type Label = [(&'static str, &'static str); 1];

pub(super) struct Metrics {
    requests: Family<RequestLabels, Counter>,
    durations: Family<Label, Histogram, fn() -> Histogram>,
    /// Starts at the current time, so that ids from different runs don't collide.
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
    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register("http_requests", "Requests answered", self.requests.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time until the response starts",
            self.durations.clone(),
        );
    }

    pub(super) fn new_request_id(&self) -> HeaderValue {
        let mut digits = [0; 16];
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        hex::encode_to_slice(id.to_be_bytes(), &mut digits).expect("a byte takes two digits");
        HeaderValue::from_bytes(&digits).expect("hex digits are valid in a header")
    }

    pub(super) fn record_request(&self, route: &'static str, status: u16, duration: Duration) {
        (self
            .requests
            .get_or_create(&RequestLabels { route, status }))
        .inc();
        (self.durations.get_or_create(&[("route", route)])).observe(duration.as_secs_f64());
    }
}
