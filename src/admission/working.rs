//! Whether an edit of a working folder changes its version.

use std::collections::BTreeSet;

use super::Judge;
use crate::{
    domain::{Files, Finding, Rule, VersionId},
    history::{Edit, Edits, Folder, Node, Origin, Unreadable, settings::Settings},
    package,
};

impl Judge<'_> {
    /// The edits from `was` to `is` that would show in the archive, but for those that are exempt.
    pub(crate) fn edits_that_count(
        &self,
        id: &VersionId,
        (was, is): (Node, Node),
        settings: &Settings,
    ) -> Result<Edits, Unreadable> {
        let is_exempt = |path: &str| settings.exempts(path);
        let mut edits = self.objects.edits_except(Some(was), Some(is), is_exempt)?;
        if edits.is_empty() {
            return Ok(edits);
        }
        let [old, new] =
            [was, is].map(|node| package::read(id, Folder::read(self.objects, node), &self.memo));
        if [&old, &new]
            .iter()
            .any(|it| it.findings.iter().any(Finding::withholds))
        {
            return Ok(edits);
        }
        let digest = |files: &Files, path: &String| files.get(path).map(|blob| blob.digest());
        let changed: BTreeSet<&String> = (old.files.keys().chain(new.files.keys()))
            .filter(|path| {
                digest(&old.files, path) != digest(&new.files, path) && !settings.exempts(path)
            })
            .collect();
        // A file may reach the archive under another path, as one in a subchart's `.tgz` does.
        let shows = |edit: &Edit| changed.contains(&edit.path);
        if changed.is_empty() || edits.files.iter().any(shows) {
            edits.files.retain(shows);
        }
        edits.is_whole |= changed.is_empty();
        Ok(edits)
    }

    /// What a working folder with the number of `id` has to hold. Where history starts with an
    /// imported archive beside its source, the two never look alike, so the source counts as it was.
    pub(crate) fn baseline(&self, id: &VersionId, origin: &Origin) -> Node {
        let history = self.timeline.types.get(&id.name);
        let is_imported = || {
            let landing = self.timeline.landing(id);
            landing.is_some_and(|it| self.package(it).imported.is_some())
        };
        (history.and_then(|it| it.twin(&id.version)))
            .filter(|_| self.timeline.start == Some(origin.commit) && is_imported())
            .unwrap_or(Node::tree(origin.tree))
    }

    /// The findings for the working folders that have the number of `id` and other content.
    pub(crate) fn working_drift(&self, id: &VersionId, origin: &Origin) -> Vec<Finding> {
        let Some(history) = self.timeline.types.get(&id.name) else {
            return Vec::new();
        };
        let claims = history
            .working_folders()
            .filter(|(_, version, _)| **version == id.version);
        let drifts = claims.filter_map(|(path, _, node)| {
            let edits = match self.edits_that_count(
                id,
                (self.baseline(id, origin), node),
                &self.timeline.settings,
            ) {
                Ok(edits) if edits.is_empty() => return None,
                Ok(edits) => edits,
                Err(unreadable) => return Some(unreadable.finding(path).about(id)),
            };
            let message =
                format!("this folder was changed after {id} landed, and kept its number: {edits}");
            let help = format!(
                "set the version to {} to publish the change",
                history.next_free(&id.version)
            );
            Some(Finding::new(Rule::VersionMutated, path, message, help).about(id))
        });
        drifts.collect()
    }
}
