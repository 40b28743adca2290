//! All that has happened to one type.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    TYPES,
    numbers::UsedNumbers,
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
    /// Whether the folder is edited in place, and so need not stay as it landed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_working: bool,
}

/// A version, as its folder first reached the branch.
#[derive(Debug)]
pub(crate) struct Landing {
    pub(crate) id: VersionId,
    pub(crate) origin: Origin,
    pub(crate) node: Node,
    /// The place of its commit in first-parent history.
    pub(crate) seq: usize,
    /// When it came to count, which is later if `sources` took in its folder only then.
    pub(crate) known_at: usize,
}

/// A commit, as a [`Landing`] has it.
#[derive(Clone, Copy)]
pub(super) struct Moment<'a> {
    pub(super) commit: &'a Commit,
    pub(super) seq: usize,
    pub(super) known_at: usize,
}

/// One type's versions and notes, up to some commit.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeHistory {
    pub(crate) landed: BTreeMap<Version, Arc<Landing>>,
    /// What `type.yaml` says now. Of a broken one, the lines that can be understood count.
    pub(crate) notes: Arc<Notes>,
    /// Every version that was ever listed as removed, with when and why.
    pub(crate) removed: BTreeMap<Version, (usize, String)>,
    /// Each good `type.yaml`, oldest first, with the place of its commit. Pins go by these alone.
    past_notes: Vec<(usize, Arc<Notes>)>,
    /// When a good `type.yaml` first listed each version as removed.
    removed_for_pins: BTreeMap<Version, usize>,
    /// `type.yaml` as it is now.
    pub(super) notes_file: Option<Node>,
    notes_findings: Vec<Finding>,
    /// The folders that the type has now, by their path from the root.
    folders: BTreeMap<String, Node>,
    /// Its working folders now, with the number that each has.
    working: BTreeMap<String, (Version, Node)>,
    /// What a working folder held in the commit in which a version folder landed with its number.
    twins: BTreeMap<Version, Node>,
    /// What a working folder last held under each number.
    last_held: BTreeMap<Version, Node>,
    /// The keys of `landed`.
    numbers: UsedNumbers,
}

impl TypeHistory {
    /// `salvaged` is what could be understood of a file that is broken.
    pub(super) fn set_notes(
        &mut self,
        seq: usize,
        (good, findings): Parsed<Notes>,
        salvaged: Option<Notes>,
    ) {
        self.notes_findings = findings;
        if let Some(good) = good.map(Arc::new) {
            for version in good.removed.keys() {
                self.removed_for_pins.entry(version.clone()).or_insert(seq);
            }
            self.past_notes.push((seq, good.clone()));
            self.notes = good;
        } else if let Some(salvaged) = salvaged {
            self.notes = Arc::new(salvaged);
        }
        for (version, reason) in &self.notes.removed {
            self.removed
                .entry(version.clone())
                .or_insert_with(|| (seq, reason.clone()));
        }
    }

    pub(super) fn set_folder(
        &mut self,
        name: &Name,
        folder: &str,
        node: Option<Node>,
        moment: Moment<'_>,
    ) {
        let path = format!("{TYPES}/{name}/{folder}");
        let Some(node) = node else {
            self.folders.remove(&path);
            return;
        };
        self.folders.insert(path.clone(), node);
        if let Ok(version) = folder.parse::<Version>() {
            self.land(VersionId::new(name, &version), path, node, moment, false);
        }
    }

    pub(super) fn set_working(
        &mut self,
        id: VersionId,
        path: &str,
        node: Node,
        moment: Moment<'_>,
    ) {
        self.working
            .insert(path.to_owned(), (id.version.clone(), node));
        self.last_held.insert(id.version.clone(), node);
        let landed = self.landed.get(&id.version);
        if landed.is_some_and(|it| !it.origin.is_working && it.seq == moment.seq) {
            self.twins.entry(id.version.clone()).or_insert(node);
        }
        self.land(id, path.to_owned(), node, moment, true);
    }

    pub(crate) fn twin(&self, version: &Version) -> Option<Node> {
        self.twins.get(version).copied()
    }

    pub(crate) fn last_held(&self, version: &Version) -> Option<Node> {
        self.last_held.get(version).copied()
    }

    pub(super) fn drop_working(&mut self, path: &str) {
        self.working.remove(path);
    }

    fn land(
        &mut self,
        id: VersionId,
        folder: String,
        node: Node,
        moment: Moment<'_>,
        is_working: bool,
    ) {
        let Moment {
            commit,
            seq,
            known_at,
        } = moment;
        self.numbers.insert(&id.version);
        self.landed.entry(id.version.clone()).or_insert_with(|| {
            let origin = Origin {
                folder,
                tree: node.id,
                commit: commit.id,
                created: commit.time,
                is_working,
            };
            Arc::new(Landing {
                id,
                origin,
                node,
                seq,
                known_at,
            })
        });
    }

    pub(crate) fn working_folders(&self) -> impl Iterator<Item = (&String, &Version, Node)> {
        self.working
            .iter()
            .map(|(path, (version, node))| (path, version, *node))
    }

    /// What the folder in which `landing` landed holds now, if that still has its number.
    pub(crate) fn present(&self, Landing { id, origin, .. }: &Landing) -> Option<Node> {
        let working = (self.working.get(&origin.folder))
            .filter(|(version, _)| *version == id.version)
            .map(|(_, node)| *node);
        working.or_else(|| self.folder(&origin.folder))
    }

    /// What the folder at `path`, told from the root, holds now.
    pub(crate) fn folder(&self, path: &str) -> Option<Node> {
        self.folders.get(path).copied()
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = (&String, Node)> {
        self.folders.iter().map(|(path, node)| (path, *node))
    }

    /// What `type.yaml` says of `version` now, even if it is broken. Admission is not looked at.
    pub(crate) fn state_now(&self, version: &Version) -> State {
        if self.removed.contains_key(version) {
            State::Removed
        } else if self.notes.yanked.contains_key(version) {
            State::Yanked
        } else {
            State::Published
        }
    }

    /// What the last good `type.yaml` said of `version` at the commit `seq`. Admission is not looked at.
    pub(crate) fn state_at(&self, version: &Version, seq: usize) -> State {
        let then = self
            .past_notes
            .iter()
            .rev()
            .find(|(since, _)| *since <= seq);
        if self
            .removed_for_pins
            .get(version)
            .is_some_and(|since| *since <= seq)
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
            _ if origin.is_working => return None,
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
        let after = |it: &Version| {
            let next = Version::new(it.major(), it.minor(), it.patch().checked_add(1)?);
            self.numbers.next_free(&next)
        };
        std::iter::successors(self.numbers.next_free(version), after)
            .find(|next| !self.removed.contains_key(next))
            .unwrap_or_else(|| version.release())
    }

    /// The versions that are never served, since their number was listed as removed before they landed.
    pub(crate) fn landed_after_removal(&self) -> impl Iterator<Item = Finding> {
        self.removed.iter().filter_map(|(version, (seq, _))| {
            let Landing { id, origin, .. } =
                &**self.landed.get(version).filter(|it| it.seq > *seq)?;
            let message =
                format!("{id} is not served, since `removed` listed its number before it landed");
            let help = format!("give it a new number, such as {}", self.next_free(version));
            let is_present = self.present(&self.landed[version]).is_some();
            is_present.then(|| {
                Finding::new(Rule::VersionDuplicate, &origin.folder, message, help).about(id)
            })
        })
    }

    /// What is wrong with `type.yaml`.
    pub(crate) fn notes_errors(&self, name: &Name) -> impl Iterator<Item = Finding> {
        (self.notes_findings.iter()).map(|it| it.clone().about_type(name))
    }

    /// What is wrong with `type.yaml`, and with folders that are not a version.
    pub(crate) fn findings(&self, name: &Name) -> Vec<Finding> {
        let strays = self.folders.keys().filter_map(|path| self.stray(path));
        let strays = strays.map(|finding| finding.about_type(name));
        self.notes_errors(name).chain(strays).collect()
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
        let is_moved_here = origin.is_working && self.folder(path) == Some(Node::tree(origin.tree));
        (origin.folder != path && !is_moved_here).then(|| {
            let message = format!("this is {id}, which landed as {}", origin.folder);
            let help = format!("give it a new number, such as {}", self.next_free(&version));
            Finding::new(Rule::VersionDuplicate, path, message, help).about(id)
        })
    }
}
