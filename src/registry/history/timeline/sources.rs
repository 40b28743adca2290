//! Follows working folders during the replay of history.

use std::collections::BTreeSet;

use charthouse_core::Name;

use super::{Gap, Step, Timeline};
use crate::registry::history::{
    FoundBy,
    objects::ObjectReadError,
    tree::TreeNode,
    type_history::CommitPosition,
    working::{SourcePattern, WorkingFolderScanner, WorkingFolderState},
};

impl Timeline {
    /// Returns whether the working folder `folder` has a manifest without a valid name and version.
    pub(crate) fn has_invalid_manifest(&self, folder: &str) -> bool {
        self.untyped_findings.contains_key(folder)
    }

    pub(super) fn root_before(&self, commit_index: usize) -> Option<TreeNode> {
        self.steps[self.start_index..commit_index].last()?.root
    }

    /// Adds the versions that earlier commits had in folders matched by newly added `sources`
    /// patterns.
    pub(super) fn apply_new_sources(
        &mut self,
        scanner: &mut WorkingFolderScanner<'_>,
        changed_types: &mut BTreeSet<Name>,
    ) -> Result<(), ObjectReadError> {
        let unseen = self
            .settings
            .sources
            .iter()
            .filter(|text| !self.sources.iter().any(|pattern| pattern.text == **text));
        let new: Vec<SourcePattern> = unseen
            .filter_map(|text| SourcePattern::parse(text))
            .collect();
        let visible_from = self.steps.len();
        for commit_index in (self.start_index..visible_from).take_while(|_| !new.is_empty()) {
            let Step { commit, root } = self.steps[commit_index].clone();
            let working = scanner.changes(&new, self.root_before(commit_index), root)?;
            self.set_working(
                working,
                CommitPosition {
                    commit: &commit,
                    commit_index,
                    visible_from,
                    found_by: FoundBy::Layout,
                },
                changed_types,
            );
        }
        self.sources.extend(new);
        Ok(())
    }

    pub(super) fn set_working(
        &mut self,
        changes: Vec<(String, WorkingFolderState)>,
        position: CommitPosition<'_>,
        changed_types: &mut BTreeSet<Name>,
    ) {
        for (path, content) in changes {
            self.untyped_findings.remove(&path);
            if let Some(name) = self.working.remove(&path) {
                self.mark_changed(&name, changed_types)
                    .remove_working(&path);
            }
            match content {
                WorkingFolderState::Version(id, node) => {
                    self.working.insert(path.clone(), id.name.clone());
                    self.mark_changed(&id.name, changed_types)
                        .set_working(id, &path, node, position);
                }
                WorkingFolderState::InvalidManifest(finding) => drop(
                    self.untyped_findings
                        .insert(path.clone(), finding.with_path_prefix(&path)),
                ),
                WorkingFolderState::Unreadable(cause) => {
                    let commit_index = position.commit_index;
                    let gap = self.gaps.entry(path).or_insert(Gap {
                        commit_index,
                        cause,
                    });
                    gap.commit_index = gap.commit_index.min(commit_index);
                }
                WorkingFolderState::NoPackage => {}
            }
        }
    }
}
