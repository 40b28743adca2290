//! The queries for the registry's overall status and its list of problems.

use charthouse_core::{Digest, Finding, ObjectId, State, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, PageRange, ProblemsQuery};
use crate::registry::peers::PeerStatus;

/// The status of the registry.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    /// The last commit that was indexed.
    pub(crate) commit: Option<ObjectId>,
    /// The branch that is followed. It is null for a bundle, a preview and the demo.
    pub(crate) branch: Option<String>,
    pub(crate) types: usize,
    pub(crate) versions: VersionCounts,
    /// A hash of every name, version and digest. Replicas that serve the same content have the same
    /// hash.
    pub(crate) ledger: Digest,
    /// Whether git history has been rewritten since this data folder was created.
    pub(crate) rewritten: bool,
    /// The number of findings that `/api/v1/problems` lists.
    #[serde(default)]
    pub(crate) problems: usize,
    /// How many of those findings are errors in `charthouse.yaml` or a `type.yaml`. Such an error
    /// may stop a yank or a removal from taking effect.
    #[serde(default)]
    pub(crate) settings_errors: usize,
    /// The number of git objects that could not be read. Each sync retries them.
    #[serde(default)]
    pub(crate) unreadable_objects: usize,
    /// The number of archives that are kept in the data folder but not served, because the ledger
    /// does not list them.
    #[serde(default)]
    pub(crate) archives_set_aside: usize,
    /// The other replicas, if the server has `--peer`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) peers: Vec<PeerStatus>,
    #[serde(flatten)]
    pub(crate) sync: SyncStatus,
}

/// The status of syncing with the source.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SyncStatus {
    /// When the last successful sync happened, by the server's clock.
    pub(crate) last_sync: Option<Timestamp>,
    /// The number of seconds since the last successful sync.
    pub(crate) seconds_since_sync: Option<u64>,
    /// When the current sync started, if one is in progress.
    pub(crate) syncing_since: Option<Timestamp>,
    /// Why the last sync failed, if it did.
    pub(crate) sync_error: Option<String>,
}

/// The number of versions in each state. A drifted version is also counted under its state.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct VersionCounts {
    pub(crate) published: usize,
    pub(crate) yanked: usize,
    pub(crate) removed: usize,
    pub(crate) withheld: usize,
    /// How many of the withheld versions are only waiting for a dependency to be vendored.
    #[serde(default)]
    pub(crate) waiting: usize,
    pub(crate) drifted: usize,
}

/// A page of the findings that stop folders in git from being served as they are.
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
        for entry in self
            .snapshot
            .types()
            .flat_map(|package_type| package_type.versions())
        {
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
            ledger: self.snapshot.ledger_digest(),
            rewritten: self.snapshot.head.rewritten.is_some(),
            problems: self.snapshot.problems().count(),
            settings_errors: self.snapshot.settings_errors().count(),
            unreadable_objects: self.snapshot.head.unreadable.len(),
            // If the folder can't be listed, the sync fails and reports the error.
            archives_set_aside: self
                .snapshot
                .archives
                .list_set_aside()
                .map_or(0, |archives| archives.len()),
            peers: Vec::new(),
            sync,
        }
    }

    pub(crate) fn problems(self, query: &ProblemsQuery) -> Problems {
        let findings = (self.snapshot.problems())
            .filter(|finding| query.name.is_none() || finding.name == query.name);
        let page = PageRange::new(query.offset, query.limit, 100).paginate(findings, |finding| {
            match (finding.version_id()).and_then(|id| self.snapshot.version(&id)) {
                Some(entry) => entry.with_current_help(finding.clone()),
                None => finding.clone(),
            }
        });
        Problems {
            total: page.total,
            findings: page.items,
            next_offset: page.next_offset,
        }
    }
}
