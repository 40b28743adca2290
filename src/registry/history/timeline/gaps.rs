//! Tracks working folders whose manifest could not be read at some commit. Each such gap means that
//! the timeline may be missing a version.

use charthouse_core::Finding;

use super::Timeline;
use crate::registry::history::{CommittedVersion, ObjectReadError};

impl Timeline {
    /// Returns the read error if a version committed at or before `commit_index` may be missing.
    pub(crate) fn gap_up_to(&self, commit_index: usize) -> Option<&ObjectReadError> {
        let gap = self
            .gaps
            .values()
            .find(|gap| gap.commit_index <= commit_index);
        gap.map(|gap| &gap.cause)
    }

    /// Returns the read error if the number of `committed` may have been used by an earlier commit,
    /// with other files.
    pub(crate) fn gap_before(&self, committed: &CommittedVersion) -> Option<&ObjectReadError> {
        let name = &committed.id.name;
        let is_of_type = |folder: &String| {
            let mut versions = self
                .types
                .get(name)
                .into_iter()
                .flat_map(|history| history.versions.values());
            folder.rsplit('/').next() == Some(name.as_str())
                || versions.any(|version| version.origin.folder == *folder)
        };
        (self.gaps.iter())
            .find(|(folder, gap)| gap.commit_index <= committed.commit_index && is_of_type(folder))
            .map(|(_, gap)| &gap.cause)
    }

    pub(crate) fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub(super) fn gap_findings(&self) -> impl Iterator<Item = Finding> {
        (self.gaps.iter()).map(|(folder, gap)| *gap.cause.finding(folder))
    }
}
