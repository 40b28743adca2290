//! The request metrics, and the request ids that link a response to its log lines.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering},
    },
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

/// The number of groups of routes that there is room for.
pub(super) const MAX_ROUTE_GROUPS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RequestLabels {
    route: &'static str,
    status: u16,
}

pub(super) type Label = [(&'static str, &'static str); 1];

pub(super) struct Metrics {
    requests: Family<RequestLabels, Counter>,
    durations: Family<Label, Histogram, fn() -> Histogram>,
    /// The series of each route group for the status 200, which saves most requests two lookups.
    successes: [OnceLock<(Counter, Histogram)>; MAX_ROUTE_GROUPS],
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
            successes: [const { OnceLock::new() }; _],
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

    /// `index` and `route` are the index and the label of the request's group of routes.
    pub(super) fn record_request(
        &self,
        (index, route): (usize, &'static str),
        status: u16,
        duration: Duration,
    ) {
        let find = || {
            let requests = self
                .requests
                .get_or_create_owned(&RequestLabels { route, status });
            (
                requests,
                self.durations.get_or_create_owned(&[("route", route)]),
            )
        };
        let (requests, durations) = match status {
            200 => self.successes[index].get_or_init(find),
            _ => &find(),
        };
        requests.inc();
        durations.observe(duration.as_secs_f64());
    }
}
