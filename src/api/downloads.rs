//! The response that says how often a type's versions were downloaded.

use std::sync::Arc;

use charthouse_core::{Name, Timestamp, Version, VersionId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, PageRange, Problem};

/// The downloads of a type from one replica.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TypeDownloads {
    /// When this replica started to count.
    pub(crate) since: Timestamp,
    /// One page of the versions that were downloaded, highest first.
    pub(crate) versions: Vec<VersionDownloads>,
    /// The `offset` of the next page, if there is one.
    pub(crate) next_offset: Option<usize>,
}

/// The downloads of one version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct VersionDownloads {
    pub(crate) version: Version,
    pub(crate) count: u64,
    /// When the version was last downloaded.
    pub(crate) last: Timestamp,
    /// The last few tokens and identities that downloaded it, most recent first. This is null unless
    /// the request has a token or an identity itself.
    pub(crate) callers: Option<Vec<Downloader>>,
}

/// A token or an identity, and when it last downloaded a version.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Downloader {
    #[schema(value_type = String)]
    pub(crate) name: Arc<str>,
    pub(crate) last: Timestamp,
}

/// The download counts, as one caller may see them.
pub(crate) trait DownloadCounts: Sync {
    fn since(&self) -> Timestamp;
    /// Returns `None` if the version was never downloaded.
    fn of(&self, id: &VersionId) -> Option<VersionDownloads>;
}

impl Api<'_> {
    pub(crate) fn downloads(
        self,
        name: &Name,
        span: PageRange,
        counts: &dyn DownloadCounts,
    ) -> Result<TypeDownloads, Problem> {
        let versions = self.get_type(name)?.versions().rev();
        let served = versions.filter(|entry| entry.record.archive().is_some());
        let downloaded = served.filter_map(|entry| counts.of(&entry.record.id));
        let page = span.paginate(downloaded, |downloads| downloads);
        Ok(TypeDownloads {
            since: counts.since(),
            versions: page.items,
            next_offset: page.next_offset,
        })
    }
}
