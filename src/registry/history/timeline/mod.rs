//! Replays a registry's history commit by commit, along first parents.

pub(super) mod detection;
mod gaps;
mod places;
mod sources;
mod type_config;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::bail;
use charthouse_core::{
    Finding, Name, ObjectId, RegistryIdentity, Rule, Version, VersionId, limits,
};
use rayon::prelude::*;

use super::{
    CommittedVersion, FoundBy, TYPES_FOLDER, TypeHistory,
    changes::{self, Change},
    objects::{Commit, ObjectReadError, Objects, PartialCloneError},
    replacement::is_replacement,
    salvage::salvage,
    settings::{Parsed, SETTINGS_FILE, Settings, TYPE_CONFIG_FILE, TypeConfig},
    tree::TreeNode,
    type_history::CommitPosition,
    vendor::VendorIndex,
    working::{SourcePattern, WorkingFolderScanner},
};

/// A commit, and the registry's root folder in that commit.
#[derive(Clone, Debug)]
struct Step {
    commit: Commit,
    root: Option<TreeNode>,
}

/// The first commit at which a working folder's manifest could not be read.
#[derive(Clone, Debug)]
struct Gap {
    commit_index: usize,
    cause: ObjectReadError,
}

/// Why history can't be replayed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplayError {
    #[error(transparent)]
    Unreadable(#[from] ObjectReadError),
    #[error(transparent)]
    PartialClone(#[from] PartialCloneError),
}

/// Counts what a later commit can add to change the admission result of a withheld version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AdmissionEpoch {
    removed_versions: usize,
    replaced_versions: usize,
    vendored_charts: usize,
    vendor_pins: usize,
    source_patterns: usize,
    has_declared_layout: bool,
}

/// Everything about a registry that follows from git alone, up to one commit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    root: String,
    steps: Vec<Step>,
    /// The first commit whose settings have `historyStartsHere`.
    pub(crate) start: Option<ObjectId>,
    /// The index in `steps` at which history starts.
    start_index: usize,
    /// The last valid `charthouse.yaml`.
    pub(crate) settings: Arc<Settings>,
    pub(crate) identity: RegistryIdentity,
    pub(crate) types: BTreeMap<Name, Arc<TypeHistory>>,
    pub(crate) vendor: VendorIndex,
    /// The registry's identity after each commit that changed the settings.
    past_identities: Vec<(usize, RegistryIdentity)>,
    /// Every pattern that `sources` has listed so far, or else those of the usual folders.
    sources: Vec<SourcePattern>,
    /// The type that each working folder belongs to, by path.
    working: BTreeMap<String, Name>,
    /// Whether the registry ever had settings or a version folder. If so, no folders are detected.
    has_declared_layout: bool,
    ever_had_settings: bool,
    settings_findings: Vec<Finding>,
    /// The findings that belong to no type, by path.
    untyped_findings: BTreeMap<String, Finding>,
    /// The first read error of each working folder, by path.
    gaps: BTreeMap<String, Gap>,
}

impl Timeline {
    pub(crate) fn new(root: &str) -> Self {
        Self {
            root: root.to_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn head_commit(&self) -> Option<&Commit> {
        self.steps.last().map(|step| &step.commit)
    }

    /// Returns whether `commit` is on the first-parent chain of the head commit.
    pub(crate) fn contains_commit(&self, commit: ObjectId) -> bool {
        self.steps.iter().rev().any(|step| step.commit.id == commit)
    }

    pub(crate) fn version(&self, id: &VersionId) -> Option<&Arc<CommittedVersion>> {
        self.types.get(&id.name)?.versions.get(&id.version)
    }

    pub(crate) fn version_for_finding(&self, finding: &Finding) -> Option<&Arc<CommittedVersion>> {
        self.types
            .get(finding.name.as_ref()?)?
            .versions
            .get(finding.version.as_ref()?)
    }

    /// Returns every version, ordered by name and then lowest first.
    pub(crate) fn versions(&self) -> impl Iterator<Item = &CommittedVersion> {
        self.types
            .values()
            .flat_map(|history| history.versions.values())
            .map(|committed| &**committed)
    }

    /// Returns the path of the registry's root in the repository.
    pub(crate) fn root(&self) -> &str {
        &self.root
    }

    pub(crate) fn root_node(&self) -> Option<TreeNode> {
        self.steps.last()?.root
    }

    /// Returns the node at `path` in the head commit. The path is relative to the registry's root.
    pub(crate) fn node(&self, objects: &Objects, path: &str) -> Option<TreeNode> {
        objects.find(self.root_node()?.as_tree()?, path).ok()?
    }

    /// Returns whether any commit so far had a `charthouse.yaml`.
    pub(crate) fn ever_had_settings(&self) -> bool {
        self.ever_had_settings
    }

    /// Returns the findings that belong to no type, such as errors in the settings and invalid type
    /// folders.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.settings_findings
            .iter()
            .chain(self.untyped_findings.values())
            .cloned()
            .chain(self.gap_findings())
            .chain(self.vendor.findings())
            .collect()
    }

    /// Returns the number of commits, which is also the index that the next commit would have.
    pub(crate) fn commit_count(&self) -> usize {
        self.steps.len()
    }

    /// Returns the index of the first commit at which `repository` referred to this registry.
    pub(crate) fn own_repository_since(&self, repository: &str) -> Option<usize> {
        let initial = (0, RegistryIdentity::default());
        let mut past = [&initial].into_iter().chain(&self.past_identities);
        past.find(|(_, identity)| identity.matches_repository(repository))
            .map(|(commit_index, _)| *commit_index)
    }

    /// Returns whether `repository` is this registry, and has removed `version` of the chart `name`.
    pub(crate) fn is_removed_at(&self, repository: &str, name: &str, version: &Version) -> bool {
        let history = (Name::for_imported(name).ok()).and_then(|name| self.types.get(&name));
        self.identity.matches_repository(repository)
            && history.is_some_and(|history| history.removed.contains_key(version))
    }

    pub(crate) fn admission_epoch(&self) -> AdmissionEpoch {
        let removed = self.types.values().map(|history| history.removed.len());
        AdmissionEpoch {
            removed_versions: removed.sum(),
            vendored_charts: self.vendor.all().count(),
            replaced_versions: self
                .types
                .values()
                .map(|history| history.replaced_count)
                .sum(),
            vendor_pins: self.vendor.pins.len(),
            source_patterns: self.sources.len(),
            has_declared_layout: self.has_declared_layout,
        }
    }

    /// Returns the root commit of the first-parent history.
    pub(crate) fn first_commit(&self) -> Option<ObjectId> {
        self.steps.first().map(|step| step.commit.id)
    }

    /// Works like [`Self::advance_with_gaps`], but fails if any manifest can't be read.
    pub(crate) fn advance(
        &mut self,
        objects: &Objects,
        head: ObjectId,
    ) -> anyhow::Result<BTreeSet<Name>> {
        let changed_types = self.advance_with_gaps(objects, head)?;
        match self.gap_findings().next() {
            Some(gap) => bail!("{gap}"),
            None => Ok(changed_types),
        }
    }

    /// Advances to the commit `head`, and returns the types that changed on the way. A manifest
    /// that can't be read leaves a gap, which [`Self::findings`] reports.
    ///
    /// If `head` does not descend from the current commit, history is replayed from the beginning.
    /// After an error, the timeline is left at an intermediate commit.
    pub(crate) fn advance_with_gaps(
        &mut self,
        objects: &Objects,
        head: ObjectId,
    ) -> Result<BTreeSet<Name>, ReplayError> {
        let previous_head = self.head_commit().map(|commit| commit.id);
        let mut commits = Vec::new();
        let mut next = Some(head);
        while let Some(id) = next.filter(|id| Some(*id) != previous_head) {
            let commit = objects.commit(id)?;
            next = commit.parents.first().copied();
            commits.push(commit);
        }
        let mut changed_types = BTreeSet::new();
        if next != previous_head {
            changed_types.extend(
                std::mem::replace(self, Self::new(&self.root))
                    .types
                    .into_keys(),
            );
        }
        commits.reverse();
        let compared = self.compare(objects, commits)?;
        if !self.has_declared_layout
            && let Some((_, changes)) = compared
                .iter()
                .find(|(_, changes)| Self::declares_layout(changes))
            && !Self::keeps_detected_versions(objects, changes)?
        {
            if !self.steps.is_empty() {
                changed_types.extend(
                    std::mem::replace(self, Self::new(&self.root))
                        .types
                        .into_keys(),
                );
                changed_types.extend(self.advance_with_gaps(objects, head)?);
                return Ok(changed_types);
            }
            self.end_detection(&mut changed_types);
        }
        if !self.has_declared_layout {
            self.sources = SourcePattern::usual();
        }
        let mut scanner = WorkingFolderScanner::new(objects);
        for (step, changes) in compared {
            self.apply(objects, &mut scanner, step, changes, &mut changed_types)?;
        }
        objects.ensure_fetched()?;
        Ok(changed_types)
    }

    /// Returns what each of `commits` changed. The first of them must follow the current head
    /// commit.
    fn compare(
        &self,
        objects: &Objects,
        commits: Vec<Commit>,
    ) -> Result<Vec<(Step, Vec<Change>)>, ObjectReadError> {
        let roots = (commits.par_iter().with_min_len(256))
            .map(|commit| objects.find(commit.tree, &self.root));
        let mut roots = roots.collect::<Result<Vec<_>, _>>()?;
        roots.insert(0, self.root_node());
        let changes = changes::between(objects, &roots)?;
        let steps =
            (commits.into_iter().zip(&roots[1..])).map(|(commit, &root)| Step { commit, root });
        Ok(steps.zip(changes).collect())
    }

    fn apply(
        &mut self,
        objects: &Objects,
        scanner: &mut WorkingFolderScanner<'_>,
        step: Step,
        mut changes: Vec<Change>,
        changed_types: &mut BTreeSet<Name>,
    ) -> Result<(), ObjectReadError> {
        if !self.has_declared_layout && Self::declares_layout(&changes) {
            self.end_detection(changed_types);
        }
        for change in &changes {
            if let Change::Settings(node) = change {
                let (settings, findings) =
                    read_config_file(objects, *node, SETTINGS_FILE, Settings::parse)?;
                self.ever_had_settings |= node.is_some();
                self.settings_findings = findings;
                self.settings = settings.map_or_else(|| self.settings.clone(), Arc::new);
            }
        }
        if self.settings.history_starts_here && self.start.is_none() {
            changes = changes::between(objects, &[None, step.root])?.remove(0);
            changed_types.extend(std::mem::take(&mut self.types).into_keys());
            self.untyped_findings.clear();
            self.gaps.clear();
            self.identity = RegistryIdentity::default();
            self.past_identities.clear();
            self.vendor = VendorIndex::default();
            self.sources.clear();
            self.working.clear();
            self.start_index = self.steps.len();
            self.start = Some(step.commit.id);
        }
        let commit_index = self.steps.len();
        let position = CommitPosition {
            commit: &step.commit,
            commit_index,
            visible_from: commit_index,
            found_by: FoundBy::Layout,
        };
        if changes
            .iter()
            .any(|change| matches!(change, Change::Settings(_)))
        {
            self.apply_new_sources(scanner, changed_types)?;
        }
        for change in changes {
            match change {
                Change::Settings(_) => {
                    self.identity
                        .extend(self.settings.name.as_deref(), &self.settings.urls);
                    self.past_identities
                        .push((commit_index, self.identity.clone()));
                }
                Change::TypeConfig { type_folder, node } => {
                    let path = format!("{TYPES_FOLDER}/{type_folder}/{TYPE_CONFIG_FILE}");
                    match type_folder.parse() {
                        Ok(name) => {
                            let history = self.mark_changed(&name, changed_types);
                            let mut salvaged = None;
                            let config = read_config_file(objects, node, &path, |bytes| {
                                let parsed = TypeConfig::parse(bytes, &path);
                                salvaged =
                                    parsed.0.is_none().then(|| salvage(bytes, &history.config));
                                parsed
                            })?;
                            history.set_config(position, config, salvaged);
                            history.config_file = node;
                        }
                        Err(invalid) => {
                            let message =
                                format!("this file is not read, since {}", invalid.message);
                            let finding =
                                Finding::new(Rule::SettingsInvalid, path, message, invalid.help);
                            self.set_untyped_finding(finding, node.is_some());
                        }
                    }
                }
                Change::VersionFolder {
                    type_folder,
                    folder,
                    node,
                } => match type_folder.parse() {
                    Ok(name) => {
                        let history = self.mark_changed(&name, changed_types);
                        let replaces = is_replacement(objects, history, &folder, node)?;
                        history.set_folder(&name, &folder, node, position, replaces);
                    }
                    Err(invalid) => {
                        let path = format!("{TYPES_FOLDER}/{type_folder}/{folder}");
                        let finding =
                            Finding::new(Rule::NameInvalid, path, invalid.message, invalid.help);
                        self.set_untyped_finding(finding, node.is_some());
                    }
                },
                Change::Vendored { path, node } => self.vendor.set(path, node, commit_index),
                Change::VendorPins { path, node } => {
                    self.vendor.pins.set(objects, path, node, commit_index)?;
                }
                Change::VendorFolder { node, is_complete } => {
                    self.vendor.check_for_unread(objects, node, is_complete)?;
                }
                Change::MisnamedFile { finding, present } => {
                    self.set_untyped_finding(*finding, present)
                }
            }
        }
        if self.has_declared_layout {
            let old_root = self.root_before(commit_index);
            let working = scanner.changes(&self.sources, old_root, step.root)?;
            self.set_working(working, position, changed_types);
        } else {
            self.detect_working(scanner, step.root, position, changed_types)?;
        }
        self.steps.push(step);
        Ok(())
    }

    fn mark_changed(
        &mut self,
        name: &Name,
        changed_types: &mut BTreeSet<Name>,
    ) -> &mut TypeHistory {
        changed_types.insert(name.clone());
        Arc::make_mut(self.types.entry(name.clone()).or_default())
    }

    fn set_untyped_finding(&mut self, finding: Finding, present: bool) {
        match present {
            true => self.untyped_findings.insert(finding.path.clone(), finding),
            false => self.untyped_findings.remove(&finding.path),
        };
    }
}

/// Reads and parses one of the registry's configuration files. A missing file gives the defaults.
fn read_config_file<T: Default>(
    objects: &Objects,
    node: Option<TreeNode>,
    path: &str,
    parse: impl FnOnce(&[u8]) -> Parsed<T>,
) -> Result<Parsed<T>, ObjectReadError> {
    let invalid_file = |message: String, help| {
        Ok((
            None,
            vec![Finding::new(Rule::SettingsInvalid, path, message, help)],
        ))
    };
    match node {
        None => Ok((Some(T::default()), Vec::new())),
        Some(node) if !node.mode.is_file() => invalid_file(
            "this is not a regular file".to_owned(),
            "replace it with one",
        ),
        Some(node) if objects.size(node.id)? > limits::FILE_BYTES => {
            let limit = limits::format_size(limits::FILE_BYTES);
            invalid_file(
                format!("this file is over the limit of {limit}"),
                "shorten it",
            )
        }
        Some(node) => Ok(parse(objects.blob(node.id)?.bytes())),
    }
}
