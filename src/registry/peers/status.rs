//! Defines what a replica reports about each of its peers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The result of the last attempt to read a peer's ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PeerState {
    /// The peer has the same content for every version that both replicas have.
    Agrees,
    /// The peer has other content for a version.
    Differs,
    /// The URL leads to this replica.
    Itself,
    /// The peer has not indexed a commit yet.
    Empty,
    /// The peer follows another repository, folder or branch.
    OtherRegistry,
    /// The peer has no routes for peers, as in an older release.
    Unsupported,
    Unreachable,
    /// The peer doesn't accept this replica's secret, or doesn't have this registry.
    Unauthorized,
    /// The peer sent a ledger or an archive that failed a check.
    Invalid,
}

impl PeerState {
    /// Every state, with its label in metrics.
    pub(crate) const LABELS: [(Self, &str); 9] = [
        (Self::Agrees, "agrees"),
        (Self::Differs, "differs"),
        (Self::Itself, "itself"),
        (Self::Empty, "empty"),
        (Self::OtherRegistry, "other-registry"),
        (Self::Unsupported, "unsupported"),
        (Self::Unreachable, "unreachable"),
        (Self::Unauthorized, "unauthorized"),
        (Self::Invalid, "invalid"),
    ];
}

/// Another replica, as of the last sync.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PeerStatus {
    pub(crate) url: String,
    pub(crate) state: PeerState,
    /// What went wrong, and what to do about it.
    pub(crate) error: Option<String>,
    /// The number of versions for which the peer has another archive or date.
    pub(crate) differing: usize,
    /// The first ten of those versions, as `name:version`.
    pub(crate) differing_versions: Vec<String>,
    /// The number of versions that the peer has published and this replica has not.
    pub(crate) missing: usize,
}
