//! Detects working folders in a repository that has neither settings nor version folders.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{Name, Rule};

use super::{Timeline, read_config_file};
use crate::registry::history::{
    FoundBy,
    changes::Change,
    objects::{ObjectReadError, Objects},
    search::is_skipped_folder,
    settings::{SETTINGS_FILE, Settings},
    tree::TreeNode,
    type_history::CommitPosition,
    working::{SourcePattern, WorkingFolderScanner, WorkingFolderState},
};

/// The `sources` that stand for the detected working folders.
pub(crate) struct DetectedSources {
    pub(crate) patterns: Vec<String>,
    /// Whether the patterns alone might give other versions, or other pins, than the detection.
    pub(crate) needs_detected_versions: bool,
}

impl Timeline {
    /// Returns whether a commit with `changes` ends the detection.
    pub(super) fn declares_layout(changes: &[Change]) -> bool {
        (changes.iter())
            .any(|change| matches!(change, Change::Settings(_) | Change::VersionFolder { .. }))
    }

    /// Returns whether a commit with `changes` has settings with `keepDetectedVersions`.
    pub(super) fn keeps_detected_versions(
        objects: &Objects,
        changes: &[Change],
    ) -> Result<bool, ObjectReadError> {
        let Some(Change::Settings(node)) =
            (changes.iter()).find(|change| matches!(change, Change::Settings(_)))
        else {
            return Ok(false);
        };
        let (settings, _) = read_config_file(objects, *node, SETTINGS_FILE, Settings::parse)?;
        Ok(settings.is_some_and(|settings| settings.keep_detected_versions))
    }

    /// Returns whether any version was detected, and the detection has not ended.
    pub(crate) fn is_detected(&self) -> bool {
        !self.has_declared_layout && self.versions().next().is_some()
    }

    /// Returns the `sources` for the detected folders, unless the registry declares its layout.
    pub(crate) fn detected_sources(&self, objects: &Objects) -> Option<DetectedSources> {
        if !self.is_detected() {
            return None;
        }
        let found = |found_by| {
            (self
                .versions()
                .flat_map(|committed| committed.with_replaced()))
            .filter(move |committed| committed.found_by == found_by)
            .map(|committed| committed.origin.folder.as_str())
        };
        let usual_pattern = |folder| self.sources.iter().find(|pattern| pattern.covers(folder));
        let mut patterns: Vec<String> = Vec::new();
        for pattern in found(FoundBy::UsualFolder).filter_map(usual_pattern) {
            if !patterns.contains(&pattern.text) {
                patterns.push(pattern.text.clone());
            }
        }
        let searched: BTreeSet<&str> = found(FoundBy::Search).collect();
        let is_mixed = !patterns.is_empty() && !searched.is_empty();
        let is_covered = |folder: &str| {
            let mut parsed = patterns
                .iter()
                .filter_map(|text| SourcePattern::parse(text));
            parsed.any(|pattern| pattern.covers(folder))
        };
        let uncovered = self
            .working
            .iter()
            .filter(|(folder, _)| !is_covered(folder));
        let more = self.patterns_for(objects, uncovered);
        patterns.extend(more);
        let parsed: Vec<_> = (patterns
            .iter()
            .filter_map(|text| SourcePattern::parse(text)))
        .collect();
        let is_uncovered = |folder: &&str| !parsed.iter().any(|pattern| pattern.covers(folder));
        Some(DetectedSources {
            needs_detected_versions: is_mixed || searched.iter().any(is_uncovered),
            patterns,
        })
    }

    /// Returns `sources` for the charts that the search finds in the head commit, and that are not
    /// working folders.
    pub(crate) fn unlisted_sources(
        &self,
        objects: &Objects,
    ) -> Result<Vec<String>, ObjectReadError> {
        let found = WorkingFolderScanner::new(objects).search(None, self.root_node())?;
        let unlisted = found
            .changes
            .iter()
            .filter_map(|(folder, state)| match state {
                WorkingFolderState::Version(id, _) if !self.working.contains_key(folder) => {
                    Some((folder, &id.name))
                }
                _ => None,
            });
        Ok(self.patterns_for(objects, unlisted))
    }

    /// Returns patterns that match `folders`, and the charts that will be added beside them.
    fn patterns_for<'a>(
        &self,
        objects: &Objects,
        folders: impl Iterator<Item = (&'a String, &'a Name)>,
    ) -> Vec<String> {
        let mut by_parent = BTreeMap::<&str, Vec<(&String, &Name)>>::new();
        for (folder, name) in folders {
            let parent = folder.trim_end_matches(|c| c != '/');
            by_parent.entry(parent).or_default().push((folder, name));
        }
        let patterns = by_parent.into_iter().flat_map(|(parent, folders)| {
            // A lone folder such as `app/chart` does not suggest that charts will be added beside it.
            let is_for_charts = match folders[..] {
                [(folder, name)] => folder[parent.len()..] == *name.as_str(),
                _ => true,
            };
            match is_for_charts && !self.has_skipped_chart(objects, parent) {
                true => vec![format!("{}*", literal(parent))],
                false => Vec::from_iter(folders.iter().map(|(folder, _)| literal(folder))),
            }
        });
        let or_root = |pattern: String| {
            if pattern.is_empty() {
                ".".to_owned()
            } else {
                pattern
            }
        };
        patterns.map(or_root).collect()
    }

    /// Returns whether `parent/*` would match a chart that the search leaves out.
    fn has_skipped_chart(&self, objects: &Objects, parent: &str) -> bool {
        let tree = self.node(objects, parent).and_then(TreeNode::as_tree);
        let is_skipped_chart = |(name, node): (&[u8], TreeNode)| {
            is_skipped_folder(&String::from_utf8_lossy(name))
                && (objects.tree(node.as_tree())).is_ok_and(|tree| tree.get("Chart.yaml").is_some())
        };
        (objects.tree(tree)).is_ok_and(|tree| tree.entries().any(is_skipped_chart))
    }

    /// Applies what a commit changed in the usual folders, and then in those that the search finds.
    pub(super) fn detect_working(
        &mut self,
        scanner: &mut WorkingFolderScanner<'_>,
        root: Option<TreeNode>,
        position: CommitPosition<'_>,
        changed_types: &mut BTreeSet<Name>,
    ) -> Result<(), ObjectReadError> {
        let old_root = self.root_before(position.commit_index);
        let usual = scanner.changes(&self.sources, old_root, root)?;
        let mut searched = scanner.search(old_root, root)?;
        if let Some(finding) = searched.limit_finding() {
            self.set_untyped_finding(finding, true);
        }
        // The search leaves alone the folders in which a usual pattern finds a package. It does so
        // even if that package has not changed.
        let is_usual = |folder: &String| {
            let change = usual.binary_search_by(|(other, _)| other.cmp(folder));
            match change {
                Ok(index) => !matches!(usual[index].1, WorkingFolderState::NoPackage),
                Err(_) => self
                    .sources
                    .iter()
                    .any(|pattern| pattern.finds_all_in(folder)),
            }
        };
        searched.changes.retain(|(folder, _)| !is_usual(folder));
        for (changes, found_by) in [
            (usual, FoundBy::UsualFolder),
            (searched.changes, FoundBy::Search),
        ] {
            self.set_working(
                changes,
                CommitPosition {
                    found_by,
                    ..position
                },
                changed_types,
            );
        }
        Ok(())
    }

    /// Stops following the detected folders, and keeps their versions.
    pub(super) fn end_detection(&mut self, changed_types: &mut BTreeSet<Name>) {
        self.has_declared_layout = true;
        self.sources.clear();
        (self.untyped_findings).retain(|_, finding| finding.rule == Rule::SettingsInvalid);
        for (folder, name) in std::mem::take(&mut self.working) {
            self.mark_changed(&name, changed_types)
                .remove_working(&folder);
        }
    }
}

/// Returns the pattern that matches exactly `path`.
fn literal(path: &str) -> String {
    let escape = |c: char| match "*?[\\".contains(c) {
        true => format!("\\{c}"),
        false => c.to_string(),
    };
    path.chars().map(escape).collect()
}
