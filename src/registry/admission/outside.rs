//! Reads a version's folder together with the files that its symlinks lead to elsewhere in its commit.

use std::collections::BTreeSet;

use charthouse_core::{Finding, Folder, Rule, State, VersionId};

use super::Validator;
use crate::{
    package::{self, Package},
    registry::history::{CommittedVersion, Place, TreeNode, read_folder},
};

/// A folder's contents, and where they are in history.
#[derive(Clone)]
pub(crate) struct PlacedFolder {
    pub(super) node: TreeNode,
    pub(super) place: Option<Place>,
    /// The position of the commit as of which removals apply.
    pub(super) commit_index: usize,
}

/// What a package has from outside its version's folder.
#[derive(Default)]
pub(super) struct Outside {
    pub(super) has_files: bool,
    /// The versions that those files belong to. Removing one removes the package too.
    pub(super) versions: BTreeSet<VersionId>,
}

impl PlacedFolder {
    /// Returns this folder with the contents `node` and at `place`, if it is edited or moved.
    pub(crate) fn moved(self, node: TreeNode, place: Option<Place>) -> Self {
        Self {
            node,
            place,
            ..self
        }
    }
}

impl Validator<'_> {
    /// Returns the version's folder in its own commit.
    pub(crate) fn placed(&self, committed: &CommittedVersion) -> PlacedFolder {
        let commit_index = committed.edited_at.unwrap_or(committed.commit_index);
        PlacedFolder {
            node: committed.node,
            place: (self.timeline).place(commit_index, &committed.origin.folder),
            commit_index,
        }
    }

    /// Reads the version's own package, without embedding its dependencies.
    pub(crate) fn read_package(&self, committed: &CommittedVersion) -> Package {
        self.read_placed(&committed.id, &self.placed(committed)).0
    }

    /// Reads the folder `placed` as the version `id`, without embedding its dependencies.
    pub(super) fn read_placed(&self, id: &VersionId, placed: &PlacedFolder) -> (Package, Outside) {
        let (folder, outside) = self.read_own(placed, |_| true);
        (package::read(id, folder, &self.parse_cache), outside)
    }

    /// Reads the files of a version's folder for whose path `wanted` returns true.
    pub(super) fn read_own(
        &self,
        placed: &PlacedFolder,
        wanted: fn(&str) -> bool,
    ) -> (Folder, Outside) {
        let read = read_folder(self.objects, placed.node, placed.place.as_ref(), wanted);
        self.with_owners(read.folder, &read.outside, placed)
    }

    /// Works like [`Self::read_own`] for a dependency's folder, all of which is outside the version.
    pub(super) fn read_other(
        &self,
        placed: &PlacedFolder,
        wanted: fn(&str) -> bool,
    ) -> (Folder, Outside) {
        let mut read = read_folder(self.objects, placed.node, placed.place.as_ref(), wanted);
        (read.outside).extend(placed.place.iter().map(|place| place.path.clone()));
        self.with_owners(read.folder, &read.outside, placed)
    }

    fn with_owners(
        &self,
        mut folder: Folder,
        paths: &BTreeSet<String>,
        placed: &PlacedFolder,
    ) -> (Folder, Outside) {
        let Some(place) = placed.place.as_ref().filter(|_| !paths.is_empty()) else {
            return (folder, Outside::default());
        };
        let versions = (place.owners(self.objects, paths))
            .map_err(|error| folder.findings.push(*error.finding("")))
            .unwrap_or_default();
        let was_removed =
            |id: &&VersionId| self.state_at(id, placed.commit_index) == State::Removed;
        (folder.findings).extend(versions.iter().find(was_removed).map(uses_removed_files));
        let outside = Outside {
            has_files: true,
            versions,
        };
        (folder, outside)
    }

    /// Returns the state that `type.yaml` gave the version `id` as of the commit at `commit_index`.
    pub(super) fn state_at(&self, id: &VersionId, commit_index: usize) -> State {
        (self.timeline.types.get(&id.name)).map_or(State::Published, |history| {
            history.state_at(&id.version, commit_index)
        })
    }

    /// Returns a finding if `outside` has files of a version that is removed by now.
    pub(super) fn check_not_removed(&self, outside: &Outside) -> Option<Finding> {
        let is_removed = |id: &&VersionId| {
            (self.timeline.types.get(&id.name))
                .is_some_and(|history| history.removed.contains_key(&id.version))
        };
        (outside.versions.iter().find(is_removed)).map(uses_removed_files)
    }
}

fn uses_removed_files(id: &VersionId) -> Finding {
    let message = format!("this uses files of {id}, which is removed");
    let help = "use the files of a version that is published";
    Finding::new(Rule::PathUnsafe, "", message, help)
}
