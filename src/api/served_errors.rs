//! Finds the errors of versions that are served in spite of them.

use std::sync::Arc;

use charthouse_core::{Finding, Level, RuleClass};

use super::Api;
use crate::registry::snapshot::SnapshotVersion;

/// The errors of every served version.
pub(crate) struct ServedErrors<'a> {
    pub(crate) errors: Vec<(SnapshotVersion<'a>, Finding)>,
    /// The number of types whose latest version has not been reviewed yet.
    pub(crate) unreviewed: usize,
}

/// Returns whether `finding` is an error that doesn't keep its version from being served.
pub(crate) fn is_served_error(finding: &Finding) -> bool {
    finding.level == Level::Error && finding.rule.class() == RuleClass::Quality
}

impl<'a> Api<'a> {
    /// Returns the errors that admission recorded for any version, and those that a review of its
    /// files finds in the latest version of each type.
    ///
    /// Reviews are cached. A call starts no new one after it has read `archive_bytes` of archives.
    pub(crate) fn served_errors(self, mut archive_bytes: u64) -> ServedErrors<'a> {
        let (mut errors, mut unreviewed) = (Vec::new(), 0);
        let mut add = |entry: SnapshotVersion<'a>, findings: &[Finding]| {
            let adjusted = (findings.iter()).filter_map(|finding| self.as_reported(entry, finding));
            errors.extend(adjusted.filter(is_served_error).map(|error| (entry, error)));
        };
        for package_type in self.snapshot.types() {
            let served = (package_type.versions()).filter(|entry| entry.record.archive().is_some());
            served.for_each(|entry| add(entry, &entry.record.findings));
            if let Some(latest) = package_type.latest() {
                match self.review_within(latest, &mut archive_bytes) {
                    Some(findings) => add(latest, &findings),
                    None => unreviewed += 1,
                }
            }
        }
        ServedErrors { errors, unreviewed }
    }

    /// Returns `None` if the budget is spent, or while the version's archive is damaged.
    fn review_within(
        self,
        entry: SnapshotVersion<'a>,
        archive_bytes: &mut u64,
    ) -> Option<Arc<[Finding]>> {
        entry.cached_review().or_else(|| {
            let archive = entry.record.archive().filter(|_| *archive_bytes > 0)?;
            let files = self.snapshot.archives.files_uncached(archive).ok()?;
            *archive_bytes = archive_bytes.saturating_sub(archive.size);
            Some(entry.review(&Arc::new(files)))
        })
    }
}
