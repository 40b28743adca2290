//! Records the history of one type: its versions, its folders and its `type.yaml`.

use std::{collections::BTreeMap, sync::Arc};

use charthouse_core::{Finding, Name, ObjectId, Rule, State, Timestamp, Version, VersionId};
use serde::{Deserialize, Serialize};

use super::{
    TYPES_FOLDER,
    objects::Commit,
    settings::{Parsed, TypeConfig},
    tree::TreeNode,
    used_numbers::UsedNumbers,
};
use crate::analysis::diff::Bump;

/// Where and when a version was committed. This is part of the ledger and bundle formats.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The version's folder, relative to the registry's root.
    pub(crate) folder: String,
    pub(crate) tree: ObjectId,
    pub(crate) commit: ObjectId,
    pub(crate) created: Timestamp,
    /// Whether the folder is a working folder, which is edited in place and so may change later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_working: bool,
}

/// A version, with the contents that its folder had when it first reached the published branch.
#[derive(Clone, Debug)]
pub(crate) struct CommittedVersion {
    pub(crate) id: VersionId,
    pub(crate) origin: Origin,
    pub(crate) node: TreeNode,
    /// In a preview, the position of the commit whose edit `node` shows. The version's own
    /// dependencies are pinned as of that commit.
    pub(crate) edited_at: Option<usize>,
    /// The position of the version's commit in first-parent history.
    pub(crate) commit_index: usize,
    /// The position of the commit from which the version counts. This is later than the version's
    /// own commit if its folder was added to `sources` only afterwards.
    pub(crate) visible_from: usize,
    pub(crate) found_by: FoundBy,
    /// The version that had this number first.
    pub(crate) replaced: Option<Arc<CommittedVersion>>,
}

/// How a version's folder was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FoundBy {
    /// It is a version folder, or `sources` matches it.
    Layout,
    /// There were no settings, and it is one of the usual folders. Such a version is the same
    /// whatever the search finds.
    UsualFolder,
    /// There were no settings, and the search found it.
    Search,
}

impl CommittedVersion {
    /// Returns this version, and then those that had its number before it.
    pub(crate) fn with_replaced(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |committed| committed.replaced.as_deref())
    }

    /// Returns the version that had this number, if this is an imported archive that took it over.
    pub(crate) fn replaced_by_import(&self) -> Option<&Self> {
        self.replaced.as_deref().filter(|_| !self.origin.is_working)
    }
}

/// A commit and its position in history, as a `CommittedVersion` records them.
#[derive(Clone, Copy)]
pub(super) struct CommitPosition<'a> {
    pub(super) commit: &'a Commit,
    pub(super) commit_index: usize,
    pub(super) visible_from: usize,
    pub(super) found_by: FoundBy,
}

impl CommitPosition<'_> {
    fn origin(self, folder: String, node: TreeNode, is_working: bool) -> Origin {
        Origin {
            folder,
            tree: node.id,
            commit: self.commit.id,
            created: self.commit.time,
            is_working,
        }
    }
}

/// The time of the commit that listed each version in `type.yaml`. For a version that was yanked
/// more than once, it is the last time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ListingTimes {
    pub(crate) yanked: BTreeMap<Version, Timestamp>,
    pub(crate) removed: BTreeMap<Version, Timestamp>,
}

/// One type's versions and configuration, up to some commit.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeHistory {
    pub(crate) versions: BTreeMap<Version, Arc<CommittedVersion>>,
    /// The current contents of `type.yaml`. If the file is invalid, the lines that can be
    /// understood still apply.
    pub(crate) config: Arc<TypeConfig>,
    /// Every version that was ever listed as removed, with the position of that commit and the
    /// reason.
    pub(crate) removed: BTreeMap<Version, (usize, String)>,
    pub(crate) listing_times: ListingTimes,
    /// Each valid `type.yaml`, oldest first, with the position of its commit. Pinning uses only
    /// valid files.
    past_configs: Vec<(usize, Arc<TypeConfig>)>,
    /// The position of the first commit at which a valid `type.yaml` listed each version as
    /// removed.
    removed_for_pins: BTreeMap<Version, usize>,
    /// The current `type.yaml` file.
    pub(super) config_file: Option<TreeNode>,
    config_findings: Vec<Finding>,
    /// The type's current version folders, by path relative to the registry's root.
    folders: BTreeMap<String, TreeNode>,
    /// The type's current working folders, each with the version that it declares.
    working: BTreeMap<String, (Version, TreeNode)>,
    /// For a version that was committed as a version folder, the contents of a working folder that
    /// declared the same version in the same commit.
    working_copies_at_commit: BTreeMap<Version, TreeNode>,
    /// The last contents that a working folder had while it declared each version.
    last_working_copies: BTreeMap<Version, TreeNode>,
    /// The numbers of all committed versions, and of those that were ever listed as removed.
    numbers: UsedNumbers,
    /// How often a number went from one version to another.
    pub(super) replaced_count: usize,
}

impl TypeHistory {
    /// Applies a new `type.yaml`. If the file is invalid, `salvaged` is the part that could be
    /// understood.
    pub(super) fn set_config(
        &mut self,
        CommitPosition {
            commit,
            commit_index,
            ..
        }: CommitPosition<'_>,
        (valid, findings): Parsed<TypeConfig>,
        salvaged: Option<TypeConfig>,
    ) {
        self.config_findings = findings;
        if let Some(valid) = valid.map(Arc::new) {
            for version in valid.removed.keys() {
                self.removed_for_pins
                    .entry(version.clone())
                    .or_insert(commit_index);
            }
            self.past_configs.push((commit_index, valid.clone()));
            self.config = valid;
        } else if let Some(salvaged) = salvaged {
            self.config = Arc::new(salvaged);
        }
        let ListingTimes { yanked, removed } = &mut self.listing_times;
        yanked.retain(|version, _| self.config.yanked.contains_key(version));
        for version in self.config.yanked.keys() {
            yanked.entry(version.clone()).or_insert(commit.time);
        }
        for (version, reason) in &self.config.removed {
            removed.entry(version.clone()).or_insert(commit.time);
            self.numbers.insert(version);
            self.removed
                .entry(version.clone())
                .or_insert_with(|| (commit_index, reason.clone()));
        }
    }

    pub(super) fn set_folder(
        &mut self,
        name: &Name,
        folder: &str,
        node: Option<TreeNode>,
        position: CommitPosition<'_>,
        replaces: bool,
    ) {
        let path = format!("{TYPES_FOLDER}/{name}/{folder}");
        let Some(node) = node else {
            self.folders.remove(&path);
            return;
        };
        self.folders.insert(path.clone(), node);
        if let Ok(version) = folder.parse::<Version>() {
            let origin = position.origin(path, node, false);
            self.add_version(
                VersionId::new(name, &version),
                origin,
                node,
                position,
                replaces,
            );
        }
    }

    pub(super) fn set_working(
        &mut self,
        id: VersionId,
        path: &str,
        node: TreeNode,
        position: CommitPosition<'_>,
    ) {
        self.working
            .insert(path.to_owned(), (id.version.clone(), node));
        self.last_working_copies.insert(id.version.clone(), node);
        let existing = self.versions.get(&id.version);
        let replaces = position.found_by == FoundBy::UsualFolder
            && existing.is_some_and(|earlier| earlier.found_by == FoundBy::Search);
        if existing.is_some_and(|earlier| {
            !earlier.origin.is_working && earlier.commit_index == position.commit_index
        }) {
            self.working_copies_at_commit
                .entry(id.version.clone())
                .or_insert(node);
        }
        let origin = position.origin(path.to_owned(), node, true);
        self.add_version(id, origin, node, position, replaces);
    }

    pub(crate) fn working_copy_at_commit(&self, version: &Version) -> Option<TreeNode> {
        self.working_copies_at_commit.get(version).copied()
    }

    pub(crate) fn last_working_copy(&self, version: &Version) -> Option<TreeNode> {
        self.last_working_copies.get(version).copied()
    }

    pub(super) fn remove_working(&mut self, path: &str) {
        self.working.remove(path);
    }

    fn add_version(
        &mut self,
        id: VersionId,
        origin: Origin,
        node: TreeNode,
        position: CommitPosition<'_>,
        replaces: bool,
    ) {
        let replaced = self.versions.get(&id.version).cloned();
        if replaced.is_some() && !replaces {
            return;
        }
        self.replaced_count += usize::from(replaced.is_some());
        self.numbers.insert(&id.version);
        let committed = CommittedVersion {
            id,
            origin,
            node,
            commit_index: position.commit_index,
            visible_from: position.visible_from,
            found_by: position.found_by,
            edited_at: None,
            replaced,
        };
        self.versions.remove(&committed.id.version);
        (self.versions).insert(committed.id.version.clone(), Arc::new(committed));
    }

    pub(crate) fn working_folders(&self) -> impl Iterator<Item = (&String, &Version, TreeNode)> {
        self.working
            .iter()
            .map(|(path, (version, node))| (path, version, *node))
    }

    /// Returns the current contents of the folder in which a version was committed, if the folder
    /// still has that version number.
    pub(crate) fn current_contents(
        &self,
        CommittedVersion { id, origin, .. }: &CommittedVersion,
    ) -> Option<TreeNode> {
        let working = (self.working.get(&origin.folder))
            .filter(|(version, _)| *version == id.version)
            .map(|(_, node)| *node);
        working.or_else(|| self.folder(&origin.folder))
    }

    /// Returns the current contents of the version folder at `path`, relative to the registry's
    /// root.
    pub(crate) fn folder(&self, path: &str) -> Option<TreeNode> {
        self.folders.get(path).copied()
    }

    /// Returns whether the head commit has a version folder or a working folder of this type.
    pub(crate) fn has_folders(&self) -> bool {
        !self.folders.is_empty() || !self.working.is_empty()
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = (&String, TreeNode)> {
        self.folders.iter().map(|(path, node)| (path, *node))
    }

    /// Returns the state that the current `type.yaml` gives `version`, even if the file is invalid.
    /// Admission is not considered.
    pub(crate) fn current_state(&self, version: &Version) -> State {
        if self.removed.contains_key(version) {
            State::Removed
        } else if self.config.yanked.contains_key(version) {
            State::Yanked
        } else {
            State::Published
        }
    }

    /// Returns the state that the last valid `type.yaml` gave `version` as of the commit at
    /// `commit_index`. Admission is not considered.
    pub(crate) fn state_at(&self, version: &Version, commit_index: usize) -> State {
        let config_then = self
            .past_configs
            .iter()
            .rev()
            .find(|(since, _)| *since <= commit_index);
        if self
            .removed_for_pins
            .get(version)
            .is_some_and(|since| *since <= commit_index)
        {
            State::Removed
        } else if config_then.is_some_and(|(_, config)| config.yanked.contains_key(version)) {
            State::Yanked
        } else {
            State::Published
        }
    }

    /// Returns a finding if the version's folder was changed or deleted after it was committed.
    pub(crate) fn drift(&self, id: &VersionId, origin: &Origin) -> Option<Finding> {
        let (commit, folder) = (origin.commit, &origin.folder);
        let (rule, message, help) = match self.folders.get(folder) {
            _ if origin.is_working => return None,
            Some(node) if node.id == origin.tree => return None,
            Some(_) => (
                Rule::VersionMutated,
                format!("{id} was changed after it was committed"),
                format!(
                    "copy it to {next}, set the copy's version to {next}, and put this folder back",
                    next = self.next_free(&id.version)
                ),
            ),
            None => (
                Rule::VersionDeleted,
                format!("{id} was deleted after it was committed"),
                "yank it instead, and put its folder back".to_owned(),
            ),
        };
        let help = format!("{help} as it was in commit {commit:.12}");
        Some(Finding::new(rule, folder, message, help).for_version(id))
    }

    /// Returns the number that `bump` gives the version after `from`, or `None` if it would
    /// overflow. The number is above every used number of its series.
    pub(crate) fn next_version(&self, from: &Version, bump: Bump) -> Option<Version> {
        self.numbers.next(from, bump)
    }

    /// Returns the number to suggest for a fix of `version`.
    pub(crate) fn next_free(&self, version: &Version) -> Version {
        self.numbers.next_free(version)
    }

    /// Returns the version that the next one in a working folder follows. That is the one that it
    /// declares, unless that is the placeholder 0.0.0, which stands for the highest release.
    pub(crate) fn last_in_working_folder<'a>(&'a self, declared: &'a Version) -> &'a Version {
        let is_placeholder = declared.release() == Version::new(0, 0, 0);
        let mut releases = self
            .versions
            .keys()
            .filter(|version| !version.is_prerelease());
        (releases.next_back().filter(|_| is_placeholder)).unwrap_or(declared)
    }

    /// Returns whether a valid `type.yaml` has ever listed `version` as yanked.
    pub(crate) fn has_ever_yanked(&self, version: &Version) -> bool {
        (self.past_configs.iter()).any(|(_, config)| config.yanked.contains_key(version))
    }

    /// Reports the versions that are never served, because their number was listed as removed
    /// before they were committed.
    pub(crate) fn committed_after_removal(&self) -> impl Iterator<Item = Finding> {
        self.removed
            .iter()
            .filter_map(|(version, (commit_index, _))| {
                let CommittedVersion { id, origin, .. } = &**self
                    .versions
                    .get(version)
                    .filter(|committed| committed.commit_index > *commit_index)?;
                let message = format!(
                    "{id} is not served, since `removed` listed its number before it was committed"
                );
                let help = format!("give it a new number, such as {}", self.next_free(version));
                let is_present = self.current_contents(&self.versions[version]).is_some();
                is_present.then(|| {
                    Finding::new(Rule::VersionDuplicate, &origin.folder, message, help)
                        .for_version(id)
                })
            })
    }

    /// Returns the errors in `type.yaml`.
    pub(crate) fn config_errors(&self, name: &Name) -> impl Iterator<Item = Finding> {
        (self.config_findings.iter()).map(|finding| finding.clone().for_type(name))
    }

    /// Returns the errors in `type.yaml`, and findings for folders that are not a valid version.
    pub(crate) fn findings(&self, name: &Name) -> Vec<Finding> {
        let invalid_folders = self
            .folders
            .keys()
            .filter_map(|path| self.check_folder(path));
        let invalid_folders = invalid_folders.map(|finding| finding.for_type(name));
        self.config_errors(name).chain(invalid_folders).collect()
    }

    fn check_folder(&self, path: &str) -> Option<Finding> {
        let version = match path.rsplit('/').next()?.parse::<Version>() {
            Ok(version) => version,
            Err(invalid) => {
                return Some(Finding::new(
                    Rule::VersionInvalid,
                    path,
                    invalid.message,
                    invalid.help,
                ));
            }
        };
        let committed = self.versions.get(&version)?;
        let CommittedVersion { id, origin, .. } = &**committed;
        let is_its_folder =
            committed
                .with_replaced()
                .any(|CommittedVersion { origin, node, .. }| {
                    origin.folder == path || (origin.is_working && self.folder(path) == Some(*node))
                });
        (!is_its_folder).then(|| {
            let message = format!(
                "this is {id}, which was first committed as {}",
                origin.folder
            );
            let help = format!("give it a new number, such as {}", self.next_free(&version));
            Finding::new(Rule::VersionDuplicate, path, message, help).for_version(id)
        })
    }
}
