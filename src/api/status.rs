//! How the registry as a whole is doing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Span};
use crate::domain::{Digest, Finding, Name, ObjectId, State, Timestamp};

/// What is being served.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    /// The last commit that was indexed.
    pub(crate) commit: Option<ObjectId>,
    /// The branch that it is on. A bundle, a preview and the demo have none.
    pub(crate) branch: Option<String>,
    pub(crate) types: usize,
    pub(crate) versions: VersionCounts,
    /// A hash of every name, version and digest. Replicas that agree have the same.
    pub(crate) ledger: Digest,
    /// Whether history was ever rewritten under this data folder.
    pub(crate) rewritten: bool,
    /// How many findings `/api/v1/problems` has.
    #[serde(default)]
    pub(crate) problems: usize,
    /// How many of them are errors in `charthouse.yaml` or a `type.yaml`, which may keep a yank or a
    /// removal from applying.
    #[serde(default)]
    pub(crate) settings_errors: usize,
    /// How many git objects could not be read. Each sync tries them again.
    #[serde(default)]
    pub(crate) unreadable_objects: usize,
    /// How many archives the data folder keeps without serving them, since its ledger does not name them.
    #[serde(default)]
    pub(crate) archives_set_aside: usize,
    #[serde(flatten)]
    pub(crate) sync: SyncStatus,
}

/// How following the source is going.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SyncStatus {
    /// When the source was last read in full, by the server's clock.
    pub(crate) last_sync: Option<Timestamp>,
    /// How long ago that was.
    pub(crate) seconds_since_sync: Option<u64>,
    /// When the attempt that is under way began, if one is.
    pub(crate) syncing_since: Option<Timestamp>,
    /// Why the last attempt failed, if it did.
    pub(crate) sync_error: Option<String>,
}

/// Versions by state. One that has drifted is counted under its state too.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct VersionCounts {
    pub(crate) published: usize,
    pub(crate) yanked: usize,
    pub(crate) removed: usize,
    pub(crate) withheld: usize,
    /// Those of the withheld that only wait for a dependency to be vendored.
    #[serde(default)]
    pub(crate) waiting: usize,
    pub(crate) drifted: usize,
}

/// A page of what keeps folders from being served as they are.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Problems {
    pub(crate) total: usize,
    pub(crate) findings: Vec<Finding>,
    /// The `offset` of the next page, if there is one.
    pub(crate) next_offset: Option<usize>,
}

impl Api<'_> {
    pub(crate) fn status(self, sync: SyncStatus) -> Status {
        let mut versions = VersionCounts::default();
        for entry in self.snapshot.types().flat_map(|it| it.versions()) {
            *match entry.state {
                State::Published => &mut versions.published,
                State::Yanked => &mut versions.yanked,
                State::Removed => &mut versions.removed,
                State::Withheld => &mut versions.withheld,
            } += 1;
            versions.waiting += usize::from(entry.is_waiting());
            versions.drifted += usize::from(entry.is_drifted());
        }
        Status {
            commit: self.snapshot.head.commit,
            branch: self.snapshot.head.branch.as_ref().map(ToString::to_string),
            types: self.snapshot.types().count(),
            versions,
            ledger: self.snapshot.ledger(),
            rewritten: self.snapshot.head.rewritten.is_some(),
            problems: self.snapshot.problems().count(),
            settings_errors: self.snapshot.settings_errors().count(),
            unreadable_objects: self.snapshot.head.unreadable.len(),
            // A folder that can't be listed fails the sync, which says why.
            archives_set_aside: self.snapshot.archives.set_aside().map_or(0, |it| it.len()),
            sync,
        }
    }

    pub(crate) fn problems(self, name: Option<&Name>, span: Span) -> Problems {
        let all =
            (self.snapshot.problems()).filter(|it| name.is_none() || it.name.as_ref() == name);
        let page = span.of(all, Finding::clone);
        Problems {
            total: page.total,
            findings: page.items,
            next_offset: page.next_offset,
        }
    }
}
