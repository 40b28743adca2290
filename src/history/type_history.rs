//! All that has happened to one type.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    TYPES,
    objects::Commit,
    settings::{Notes, Parsed},
    tree::Node,
};
use crate::domain::{Finding, Name, ObjectId, Rule, State, Timestamp, Version, VersionId};

/// Where and when a version landed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// From the registry's root.
    pub(crate) folder: String,
    pub(crate) tree: ObjectId,
    pub(crate) commit: ObjectId,
    pub(crate) created: Timestamp,
}

/// A version, as its folder first reached the branch.
#[derive(Debug)]
pub(crate) struct Landing {
    pub(crate) id: VersionId,
    pub(crate) origin: Origin,
    pub(crate) node: Node,
    /// The place of its commit in first-parent history.
    pub(crate) seq: usize,
}

/// One type's versions and notes, up to some commit.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeHistory {
    pub(crate) landed: BTreeMap<Version, Arc<Landing>>,
    /// The last good `type.yaml`.
    pub(crate) notes: Arc<Notes>,
    /// Every version that was ever listed as removed, with when and why.
    pub(crate) removed: BTreeMap<Version, (usize, String)>,
    /// Each good `type.yaml`, oldest first, with the place of its commit.
    past_notes: Vec<(usize, Arc<Notes>)>,
    notes_findings: Vec<Finding>,
    /// The folders that the type has now, by their path from the root.
    folders: BTreeMap<String, Node>,
}

impl TypeHistory {
    pub(super) fn set_notes(&mut self, seq: usize, (notes, findings): Parsed<Notes>) {
        self.notes_findings = findings;
        let Some(notes) = notes.map(Arc::new) else {
            return;
        };
        for (version, reason) in &notes.removed {
            self.removed
                .entry(version.clone())
                .or_insert_with(|| (seq, reason.clone()));
        }
        self.past_notes.push((seq, notes.clone()));
        self.notes = notes;
    }

    pub(super) fn set_folder(
        &mut self,
        name: &Name,
        folder: &str,
        node: Option<Node>,
        (seq, commit): (usize, &Commit),
    ) {
        let path = format!("{TYPES}/{name}/{folder}");
        let Some(node) = node else {
            self.folders.remove(&path);
            return;
        };
        self.folders.insert(path.clone(), node);
        if let Ok(version) = folder.parse::<Version>() {
            let id = VersionId::new(name, &version);
            self.landed.entry(version).or_insert_with(|| {
                let (commit, created) = (commit.id, commit.time);
                let origin = Origin {
                    folder: path,
                    tree: node.id,
                    commit,
                    created,
                };
                Arc::new(Landing {
                    id,
                    origin,
                    node,
                    seq,
                })
            });
        }
    }

    /// What the folder at `path`, told from the root, holds now.
    pub(crate) fn folder(&self, path: &str) -> Option<Node> {
        self.folders.get(path).copied()
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = (&String, Node)> {
        self.folders.iter().map(|(path, node)| (path, *node))
    }

    /// What `type.yaml` said of `version` at the commit `seq`. Admission is not looked at.
    pub(crate) fn state_at(&self, version: &Version, seq: usize) -> State {
        let then = self
            .past_notes
            .iter()
            .rev()
            .find(|(since, _)| *since <= seq);
        if self
            .removed
            .get(version)
            .is_some_and(|(since, _)| *since <= seq)
        {
            State::Removed
        } else if then.is_some_and(|(_, notes)| notes.yanked.contains_key(version)) {
            State::Yanked
        } else {
            State::Published
        }
    }

    /// How the folder of a version differs now from what landed, if it does.
    pub(crate) fn drift(&self, id: &VersionId, origin: &Origin) -> Option<Finding> {
        let (commit, folder) = (origin.commit, &origin.folder);
        let (rule, message, help) = match self.folders.get(folder) {
            Some(node) if node.id == origin.tree => return None,
            Some(_) => (
                Rule::VersionMutated,
                format!("{id} was changed after it landed"),
                format!(
                    "copy it to {}, and put this folder back",
                    self.next_free(&id.version)
                ),
            ),
            None => (
                Rule::VersionDeleted,
                format!("{id} was deleted after it landed"),
                "yank it instead, and put its folder back".to_owned(),
            ),
        };
        let help = format!("{help} as it was in commit {commit:.12}");
        Some(Finding::new(rule, folder, message, help).about(id))
    }

    /// The first number from `version` on, in its line of patches, that has never been used.
    pub(crate) fn next_free(&self, version: &Version) -> Version {
        let patches = version.patch()..=u64::MAX;
        patches
            .map(|patch| Version::new(version.major(), version.minor(), patch))
            .find(|next| !self.landed.contains_key(next) && !self.removed.contains_key(next))
            .unwrap_or_else(|| version.release())
    }

    /// What is wrong with `type.yaml`, and with folders that are not a version.
    pub(crate) fn findings(&self, name: &Name) -> Vec<Finding> {
        let strays = self.folders.keys().filter_map(|path| self.stray(path));
        let all = self.notes_findings.iter().cloned().chain(strays);
        all.map(|finding| finding.about_type(name)).collect()
    }

    fn stray(&self, path: &str) -> Option<Finding> {
        let version = match path.rsplit('/').next()?.parse::<Version>() {
            Ok(version) => version,
            Err(bad) => {
                return Some(Finding::new(
                    Rule::VersionInvalid,
                    path,
                    bad.message,
                    bad.help,
                ));
            }
        };
        let Landing { id, origin, .. } = &**self.landed.get(&version)?;
        (origin.folder != path).then(|| {
            let message = format!("this is {id}, which landed as {}", origin.folder);
            let help = format!("give it a new number, such as {}", self.next_free(&version));
            Finding::new(Rule::VersionDuplicate, path, message, help).about(id)
        })
    }
}
