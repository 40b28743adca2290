//! Defines the errors that the indexer handles itself before it reports them.

use std::collections::BTreeSet;

use charthouse_core::{ObjectId, VersionId, selection::abbreviate_list};

/// The source is most likely another registry. Applying it would add its versions and removals to
/// the data folder permanently.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{reason}, so none of it is applied; check SOURCE and --branch; if it is the same registry, \
     restart with `--accept-history {first_commit}`; to publish it from scratch, give it an empty \
     data folder"
)]
pub(super) struct UnrelatedHistoryError {
    pub(super) reason: String,
    pub(super) first_commit: ObjectId,
}

/// New versions embed these published versions, whose archives can't be read.
#[derive(Debug, thiserror::Error)]
#[error("the stored archives of {} can't be read; check the data folder's disk", abbreviate_list(.0.iter()))]
pub(super) struct DamagedArchives(pub(super) BTreeSet<VersionId>);
