//! Defines the ways in which a sync can fail.

use std::{collections::BTreeSet, io};

use charthouse_core::{ObjectId, VersionId, selection::abbreviate_list};

use crate::registry::history::{ObjectReadError, PartialCloneError, ReplayError};

/// Why a sync failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SyncError {
    #[error(transparent)]
    UnrelatedHistory(#[from] UnrelatedHistoryError),
    #[error(transparent)]
    PartialClone(#[from] PartialCloneError),
    /// The peers have published a version, and this replica can't get it.
    #[error(transparent)]
    Peers(anyhow::Error),
    #[error("Charthouse has a bug; please report it, with the location shown in the log")]
    Panic,
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

impl From<ObjectReadError> for SyncError {
    fn from(error: ObjectReadError) -> Self {
        Self::Other(error.into())
    }
}

impl From<io::Error> for SyncError {
    fn from(error: io::Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<ReplayError> for SyncError {
    fn from(error: ReplayError) -> Self {
        match error {
            ReplayError::Unreadable(error) => error.into(),
            ReplayError::PartialClone(error) => error.into(),
        }
    }
}

/// The source is most likely another registry. Applying it would add its versions and removals to
/// the data folder permanently.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{mismatch}, so none of it is applied; check the source and its branch; if it is the same \
     registry, restart with `--accept-history {first_commit}`, or set `acceptHistory` in the \
     configuration file; to publish it from scratch, give it an empty data folder{}",
    if matches!(.mismatch, HistoryMismatch::NoCommonCommitWithPeers) { " and no peers" } else { "" }
)]
pub(crate) struct UnrelatedHistoryError {
    pub(super) mismatch: HistoryMismatch,
    pub(super) first_commit: ObjectId,
}

/// How a source differs from the history that a data folder has published.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum HistoryMismatch {
    #[error(
        "the source has no commit in common with the history that this data folder has published"
    )]
    NoCommonCommit,
    #[error("the source has no commit in common with the history that the peers have published")]
    NoCommonCommitWithPeers,
    #[error(
        "./{root} has none of the versions that this data folder has published from ./{previous_root}"
    )]
    OtherRoot { root: String, previous_root: String },
}

/// New versions embed these published versions, whose archives can't be read.
#[derive(Debug, thiserror::Error)]
#[error("the stored archives of {} can't be read; check the data folder's disk", abbreviate_list(.0.iter()))]
pub(super) struct DamagedArchives(pub(super) BTreeSet<VersionId>);
