//! Working folders whose manifest could not be read at some commit, so that history may lack a version.

use super::Timeline;
use crate::{
    domain::Finding,
    history::{Landing, Unreadable},
};

/// The first commit at which one working folder could not be read.
#[derive(Clone, Debug)]
pub(super) struct Gap {
    pub(super) seq: usize,
    pub(super) cause: Unreadable,
}

impl Timeline {
    /// Why a version may be missing among those that had landed by the commit `seq`, if one may.
    pub(crate) fn gap_by(&self, seq: usize) -> Option<&Unreadable> {
        let gap = self.gaps.values().find(|gap| gap.seq <= seq);
        gap.map(|gap| &gap.cause)
    }

    /// Why the number of `landing` may have landed before, with other files, if it may.
    pub(crate) fn gap_before(&self, landing: &Landing) -> Option<&Unreadable> {
        let name = &landing.id.name;
        let is_of_type = |folder: &String| {
            let mut landed = self
                .types
                .get(name)
                .into_iter()
                .flat_map(|it| it.landed.values());
            folder.rsplit('/').next() == Some(name.as_str())
                || landed.any(|it| it.origin.folder == *folder)
        };
        (self.gaps.iter())
            .find(|(folder, gap)| gap.seq <= landing.seq && is_of_type(folder))
            .map(|(_, gap)| &gap.cause)
    }

    pub(crate) fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    pub(super) fn gap_findings(&self) -> impl Iterator<Item = Finding> {
        (self.gaps.iter()).map(|(folder, gap)| *gap.cause.finding(folder))
    }
}
