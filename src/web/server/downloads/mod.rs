//! Counts the downloads of each version from this replica.
//!
//! A route attaches a [`Download`] to its response, and the response cache keeps it. Each time that
//! response is sent, it is counted without any lookup.

mod counts;
mod file;

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, StatusCode, header},
};
use charthouse_core::{State, Timestamp};
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};

pub(super) use self::counts::CountsView;
use self::{
    counts::{Counts, Tally},
    file::{CountsFile, Saver},
};
use crate::{
    api::{DownloadQuery, Query},
    registry::{
        snapshot::{Snapshot, SnapshotVersion},
        store::Store,
    },
};

/// How a version is downloaded.
#[derive(Clone, Copy)]
pub(super) enum Channel {
    Archive,
    Oci,
    Bundle,
}

/// How a version stands among those of its type.
#[derive(Clone, Copy)]
enum Age {
    Latest,
    Other,
    Yanked,
}

type Labels = [(&'static str, &'static str); 2];

/// The labels are fixed, so the number of series doesn't depend on the registry, and no series names
/// a type.
fn labels(channel: Channel, age: Age) -> Labels {
    let via = match channel {
        Channel::Archive => "archive",
        Channel::Oci => "oci",
        Channel::Bundle => "bundle",
    };
    let version = match age {
        Age::Latest => "latest",
        Age::Other => "other",
        Age::Yanked => "yanked",
    };
    [("via", via), ("version", version)]
}

/// The download counts of one registry.
#[derive(Default)]
pub(super) struct Downloads {
    counts: Arc<Counts>,
    file: Arc<CountsFile>,
    series: Family<Labels, Counter>,
}

/// The counters of the versions in one response.
#[derive(Default)]
pub(super) struct Download(Vec<(Arc<Tally>, Counter)>);

impl Downloads {
    /// Returns the counters for a response that has the archives of `entries`. There are none if the
    /// request asks not to be counted.
    pub(super) fn of<'a>(
        &self,
        query_string: &str,
        channel: Channel,
        entries: impl IntoIterator<Item = SnapshotVersion<'a>>,
    ) -> Download {
        let opts_out = |query: DownloadQuery| query.count == Some(false);
        if !query_string.is_empty() && DownloadQuery::parse(query_string).is_ok_and(opts_out) {
            return Download::default();
        }
        let counters = entries.into_iter().map(|entry| {
            let latest = entry.parent_type.latest().map(SnapshotVersion::version);
            let age = match entry.state {
                State::Yanked => Age::Yanked,
                _ if latest == Some(entry.version()) => Age::Latest,
                _ => Age::Other,
            };
            let series = self.series.get_or_create(&labels(channel, age)).clone();
            (self.counts.tally(&entry.record.id), series)
        });
        Download(counters.collect())
    }

    /// Returns the counts, with the names of callers only if `shows_callers`.
    pub(super) fn view(&self, shows_callers: bool) -> CountsView {
        CountsView {
            counts: self.counts.clone(),
            shows_callers,
        }
    }

    /// Loads the counts from the data folder, and saves them there until the result is dropped.
    pub(super) fn keep_in(&self, store: &Store) -> std::io::Result<Saver> {
        self.file.open(store.downloads_file(), self.counts.clone())
    }

    pub(super) fn save(&self) {
        self.file.save(&self.counts);
    }

    /// Erases the counts of the versions that `snapshot` does not serve.
    pub(super) fn forget_removed(&self, snapshot: &Snapshot) {
        let has_forgotten = self.counts.retain(|id| {
            (snapshot.version(id)).is_some_and(|entry| entry.record.archive().is_some())
        });
        if has_forgotten {
            self.file.save_or_delete(&self.counts);
        }
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        // Prometheus misses the first increase of a series that does not start at zero.
        for channel in [Channel::Archive, Channel::Oci, Channel::Bundle] {
            for age in [Age::Latest, Age::Other, Age::Yanked] {
                drop(self.series.get_or_create(&labels(channel, age)));
            }
        }
        registry.register("downloads", "Versions downloaded", self.series.clone());
    }
}

impl Download {
    /// Marks `response` as this download.
    pub(super) fn attach_to(self, mut response: HttpResponse) -> HttpResponse {
        response.extensions_mut().insert(self);
        response
    }

    /// Counts `response` if it starts a download, or confirms the client's copy.
    pub(super) fn count(
        &self,
        request: &HttpRequest,
        response: &HttpResponse,
        caller: Option<&Arc<str>>,
    ) {
        let is_download = match response.status() {
            StatusCode::OK | StatusCode::NOT_MODIFIED => true,
            // Of the parts of one download, only the first is counted.
            StatusCode::PARTIAL_CONTENT => (response.headers().get(header::CONTENT_RANGE))
                .is_some_and(|range| range.as_bytes().starts_with(b"bytes 0-")),
            _ => false,
        };
        if is_download && request.method() == Method::GET {
            let now = Timestamp::now();
            for (tally, series) in &self.0 {
                tally.add(now, caller);
                series.inc();
            }
        }
    }
}
