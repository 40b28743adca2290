//! Decides which version each release is compared with, and sums up that comparison.

use charthouse_core::State;

use crate::{
    analysis::diff::{Diff, Impact, Severity},
    registry::snapshot::{SnapshotType, SnapshotVersion},
};

/// Returns every version, lowest first. Each version that has an archive is paired with the nearest
/// lower published version that is not a prerelease.
pub(super) fn with_bases(
    package_type: &SnapshotType,
) -> Vec<(SnapshotVersion<'_>, Option<SnapshotVersion<'_>>)> {
    let mut base = None;
    let paired = package_type.versions().map(|entry| {
        let pair = (entry, base.filter(|_| entry.record.archive().is_some()));
        if entry.state == State::Published && !entry.version().is_prerelease() {
            base = Some(entry);
        }
        pair
    });
    paired.collect()
}

/// Returns the severity of the most severe breaking change, and how many changes have it.
pub(super) fn breaking_changes(diff: &Diff) -> Option<(Severity, usize)> {
    let most_severe = diff.changes.first();
    let severity = Severity::of(most_severe.filter(|change| change.impact == Impact::Breaking)?);
    let same_severity = (diff.changes.iter()).filter(|change| Severity::of(change) == severity);
    Some((severity, same_severity.count()))
}
