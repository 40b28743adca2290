//! Locates the registry's folders in the repository, at any commit.

use super::Timeline;
use crate::registry::history::links::{Place, is_within};

impl Timeline {
    /// Returns the place of `folder`, which is relative to the registry's root, in the commit at
    /// `commit_index`. An index beyond the head commit means the head commit.
    pub(crate) fn place(&self, commit_index: usize, folder: &str) -> Option<Place> {
        let step = self.steps.get(commit_index).or(self.steps.last())?;
        let path = format!("{}/{folder}", self.root);
        Some(Place {
            tree: step.commit.tree,
            path: path.trim_matches('/').to_owned(),
        })
    }

    /// Returns whether later settings could make `place` a working folder that even the versions
    /// committed so far depend on. The first `sources` replace the assumed ones for all of history.
    pub(crate) fn may_become_source_of_history(&self, place: &Place) -> bool {
        !self.has_declared_layout && is_within(&place.path, &self.root)
    }
}
