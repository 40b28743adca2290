//! Decides whether an edit of a working folder changes the version that it declares.

use std::collections::BTreeSet;

use charthouse_core::{Finding, PackagePath, Rule, VersionId, files};

use super::{Validator, outside::PlacedFolder};
use crate::registry::history::{
    Edit, Edits, ObjectReadError, Origin, TreeNode, settings::Settings,
};

impl Validator<'_> {
    /// Returns the edits from `old_node` to `new_node` that would change the archive, except for
    /// exempt files.
    pub(crate) fn significant_edits(
        &self,
        id: &VersionId,
        (old_node, new_node): (TreeNode, TreeNode),
        settings: &Settings,
    ) -> Result<Edits, ObjectReadError> {
        let is_exempt = |path: &str| settings.is_exempt(path);
        let mut edits = self
            .objects
            .edits_except(Some(old_node), Some(new_node), is_exempt)?;
        if edits.is_empty() {
            return Ok(edits);
        }
        // Both sides take the targets of their symlinks from the version's own commit, because an
        // edit of a target doesn't change the version.
        let original = self
            .timeline
            .version(id)
            .map(|committed| self.placed(committed));
        let [old, new] = [old_node, new_node].map(|node| {
            let placed = PlacedFolder {
                node,
                place: original.as_ref().and_then(|placed| placed.place.clone()),
                commit_index: original.as_ref().map_or(0, |placed| placed.commit_index),
            };
            self.read_placed(id, &placed).0
        });
        if [&old, &new]
            .iter()
            .any(|package| package.findings.iter().any(Finding::withholds))
        {
            return Ok(edits);
        }
        let changed: BTreeSet<&str> = (files::changed_paths(&old.files, &new.files).into_iter())
            .map(PackagePath::as_str)
            .filter(|path| !settings.is_exempt(path))
            .collect();
        // A file may have another path in the archive, as a file in a subchart's `.tgz` does.
        let changes_archive = |edit: &Edit| changed.contains(edit.path.as_str());
        if changed.is_empty() || edits.files.iter().any(changes_archive) {
            edits.files.retain(changes_archive);
        }
        edits.is_complete |= changed.is_empty();
        Ok(edits)
    }

    /// Returns the contents that a working folder must have while it declares the version `id`.
    ///
    /// An imported archive is never identical to its source folder, so the baseline is then that
    /// folder as it was committed, before the archive or with it.
    pub(crate) fn baseline(&self, id: &VersionId, origin: &Origin) -> TreeNode {
        let current = self
            .timeline
            .version(id)
            .filter(|current| current.origin == *origin);
        if let Some(replaced) = current.and_then(|current| current.replaced_by_import()) {
            return replaced.node;
        }
        let history = self.timeline.types.get(&id.name);
        let is_imported = current.is_some_and(|current| current.is_imported(self.objects));
        (history.and_then(|history| history.working_copy_at_commit(&id.version)))
            .filter(|_| is_imported)
            .unwrap_or(TreeNode::tree(origin.tree))
    }

    /// Reports the working folders that declare the version `id` but have different contents.
    pub(crate) fn working_drift(&self, id: &VersionId, origin: &Origin) -> Vec<Finding> {
        let Some(history) = self.timeline.types.get(&id.name) else {
            return Vec::new();
        };
        let folders = history
            .working_folders()
            .filter(|(_, version, _)| **version == id.version);
        let drifts = folders.filter_map(|(path, _, node)| {
            let edits = match self.significant_edits(
                id,
                (self.baseline(id, origin), node),
                &self.timeline.settings,
            ) {
                Ok(edits) if edits.is_empty() => return None,
                Ok(edits) => edits,
                Err(unreadable) => return Some(unreadable.finding(path).for_version(id)),
            };
            let message =
                format!("this folder was changed after {id} was committed, but its version number was not: {edits}");
            let help = format!(
                "set the version to {} to publish the change{}",
                history.next_free(history.last_in_working_folder(&id.version)),
                edits.exempt_advice()
            );
            Some(Finding::new(Rule::VersionMutated, path, message, help).for_version(id))
        });
        drifts.collect()
    }
}
