//! Locates the registry's folders, at any commit.

use super::Timeline;
use crate::registry::history::links::Place;

impl Timeline {
    /// Returns the place of `folder`, which is relative to the registry's root, in the commit at
    /// `commit_index`. An index beyond the head commit means the head commit.
    pub(crate) fn place(&self, commit_index: usize, folder: &str) -> Option<Place> {
        let step = self.steps.get(commit_index).or(self.steps.last())?;
        Place::new(step.root?, folder)
    }

    /// Returns whether later settings could make any folder a working folder that even the versions
    /// committed so far depend on. The first `sources` replace the detection for all of history.
    pub(crate) fn has_undecided_sources(&self) -> bool {
        !self.has_declared_layout
    }
}
