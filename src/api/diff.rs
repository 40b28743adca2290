//! The query that compares two versions of a snapshot.

use std::sync::{Arc, LazyLock};

use charthouse_core::{Digest, Reference, VersionId};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Api, Problem, ProblemCode};
use crate::{
    analysis::{
        diff::{self, Change, Diff, ValuesDiff},
        install::{Cluster, Threads},
    },
    registry::snapshot::SnapshotVersion,
    sys::cache::{SizedCache, sized_cache},
};

/// The id and content digest of the old and the new version. The name matters because it determines
/// which file is a DM template's schema.
type DiffKey = [(VersionId, Digest); 2];

/// A diff doesn't depend on the snapshot, so one cache serves all snapshots.
static DIFFS: LazyLock<SizedCache<DiffKey, Arc<Diff>>> =
    LazyLock::new(|| sized_cache(256, 16 << 20, |_, diff| cached_size(diff)));

fn cached_size(diff: &Diff) -> usize {
    let size = |change: &Change| {
        300 + change.path.len()
            + change.message.len()
            + change
                .witness
                .as_ref()
                .map_or(0, |witness| 8 * witness.to_string().len())
    };
    200 + diff.changes.iter().map(size).sum::<usize>()
}

impl<'a> Api<'a> {
    /// Resolves a reference like [`Self::find_version`], except that a bare version number means
    /// exactly that version if it exists.
    pub(crate) fn find_to_compare(
        self,
        reference: &Reference,
    ) -> Result<SnapshotVersion<'a>, Problem> {
        match reference.as_exact().map(|exact| self.find_version(&exact)) {
            Some(Err(problem)) if problem.is_no_match() => self.find_version(reference),
            Some(found) => found,
            None => self.find_version(reference),
        }
    }

    fn diff_key(self, versions: [SnapshotVersion<'a>; 2]) -> Result<DiffKey, Problem> {
        let [old, new] = versions.map(|entry| {
            (self.require_archive(entry)).map(|release| (entry.record.id.clone(), release.digest))
        });
        Ok([old?, new?])
    }

    /// Returns the result of [`Self::diff`] if that needs no work.
    pub(crate) fn known_diff(self, versions: [SnapshotVersion<'a>; 2]) -> Option<Arc<Diff>> {
        DIFFS.get(&self.diff_key(versions).ok()?)
    }

    pub(crate) fn diff(
        self,
        old: SnapshotVersion<'a>,
        new: SnapshotVersion<'a>,
    ) -> Result<Arc<Diff>, Problem> {
        DIFFS.get_or_insert_with(&self.diff_key([old, new])?, || {
            Ok(Arc::new(diff::compare(
                &self.package(old)?,
                &self.package(new)?,
                Threads::One,
            )))
        })
    }

    /// Compares only the manifests and the parameters of two versions, without rendering them.
    pub(crate) fn parameter_diff(
        self,
        [old, new]: [SnapshotVersion<'a>; 2],
    ) -> Result<Diff, Problem> {
        Ok(diff::compare_parameters(
            &self.package(old)?,
            &self.package(new)?,
        ))
    }

    /// Compares two versions for the YAML or JSON `values`.
    pub(crate) fn diff_for_values(
        self,
        [old, new]: [SnapshotVersion<'a>; 2],
        values: &[u8],
        cluster: &Cluster,
        migrates: bool,
    ) -> Result<UpgradeReport, Problem> {
        let (old, new) = (self.package(old)?, self.package(new)?);
        let found = diff::compare_with_values(
            &old,
            &new,
            &Self::read_values(&old, values)?,
            cluster,
            Threads::One,
        );
        let migrated = migrates.then(|| found.migrate(values)).transpose();
        let migrated =
            migrated.map_err(|error| Problem::new(ProblemCode::InvalidRequest, error))?;
        Ok(UpgradeReport {
            found,
            migrated: migrated.map(|moved| moved.text),
        })
    }
}

/// What an upgrade does to one set of values.
#[derive(Serialize, ToSchema)]
pub(crate) struct UpgradeReport {
    #[serde(flatten)]
    pub(crate) found: ValuesDiff,
    /// The values with the renames applied and the refused keys commented out, if `migrate` is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    migrated: Option<String>,
}
