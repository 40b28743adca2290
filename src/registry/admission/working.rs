//! Decides whether an edit of a working folder changes the version that it declares.

use std::collections::BTreeSet;

use charthouse_core::{Files, Finding, PackagePath, Rule, VersionId};

use super::Validator;
use crate::{
    package,
    registry::history::{
        Edit, Edits, ObjectReadError, Origin, TreeNode, read_folder, settings::Settings,
    },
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
        let [old, new] = [old_node, new_node]
            .map(|node| package::read(id, read_folder(self.objects, node), &self.parse_cache));
        if [&old, &new]
            .iter()
            .any(|package| package.findings.iter().any(Finding::withholds))
        {
            return Ok(edits);
        }
        let digest = |files: &Files, path: &PackagePath| files.get(path).map(|blob| blob.digest());
        let changed: BTreeSet<&str> = (old.files.keys().chain(new.files.keys()))
            .filter(|path| {
                digest(&old.files, path) != digest(&new.files, path) && !settings.is_exempt(path)
            })
            .map(PackagePath::as_str)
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
    /// History may start with an imported archive next to its source folder. The two are never
    /// identical, so the baseline is then the source folder as it was in that commit.
    pub(crate) fn baseline(&self, id: &VersionId, origin: &Origin) -> TreeNode {
        let current = self
            .timeline
            .version(id)
            .filter(|current| current.origin == *origin);
        if let Some(replaced) = current.and_then(|current| current.replaced_by_import()) {
            return replaced.node;
        }
        let history = self.timeline.types.get(&id.name);
        let is_imported = || {
            let committed = self.timeline.version(id);
            committed.is_some_and(|committed| self.read_package(committed).imported.is_some())
        };
        (history.and_then(|history| history.working_copy_at_commit(&id.version)))
            .filter(|_| self.timeline.start == Some(origin.commit) && is_imported())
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
                "set the version to {} to publish the change",
                history.next_free(&id.version)
            );
            Some(Finding::new(Rule::VersionMutated, path, message, help).for_version(id))
        });
        drifts.collect()
    }
}
