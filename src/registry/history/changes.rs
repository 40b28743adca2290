//! Finds what each commit changed in a registry's layout.

use std::collections::{BTreeMap, HashMap};

use charthouse_core::{Finding, ObjectId, Rule, Version};
use rayon::prelude::*;

use super::{
    edits::Edits,
    layout::{SETTINGS_FILE, TYPE_CONFIG_FILE, TYPES_FOLDER, VENDOR_FOLDER},
    objects::{ObjectReadError, Objects},
    tree::{Tree, TreeNode},
    vendor_pins::PINS_FILE,
};

/// One change made by a commit. A `node` of `None` means that the file or folder was deleted.
#[derive(Debug)]
pub(super) enum Change {
    Settings(Option<TreeNode>),
    TypeConfig {
        type_folder: String,
        node: Option<TreeNode>,
    },
    VersionFolder {
        type_folder: String,
        folder: String,
        node: Option<TreeNode>,
    },
    Vendored {
        path: String,
        node: Option<TreeNode>,
    },
    VendorPins {
        path: String,
        node: Option<TreeNode>,
    },
    /// Comes after a commit's `Vendored` changes. `is_complete` says whether those are all of them.
    VendorFolder {
        node: Option<TreeNode>,
        is_complete: bool,
    },
    /// A file that is not read because of its name, although it was almost certainly meant to be.
    MisnamedFile {
        finding: Box<Finding>,
        present: bool,
    },
}

/// A change at the top level of a registry's root.
enum TopLevelChange {
    Known(Change),
    /// A type's folder changed. Holds the folder's name, and its old and new nodes.
    Type(String, Option<TreeNode>, Option<TreeNode>),
}

/// Returns the changes from each of `roots` to the next, in byte order of path.
///
/// Reading trees takes most of the time of a replay. Git stores a folder as a delta against an
/// earlier or later state of the same folder, so all states of one type's folder are read in a row,
/// while they are still cached.
pub(super) fn between(
    objects: &Objects,
    roots: &[Option<TreeNode>],
) -> Result<Vec<Vec<Change>>, ObjectReadError> {
    let top_level = (roots.par_windows(2).with_min_len(256))
        .map_init(
            || TreeComparer::new(objects),
            |comparer, pair| comparer.top_level_changes(pair[0], pair[1]),
        )
        .collect::<Result<Vec<_>, _>>()?;
    let mut by_type = BTreeMap::<&str, Vec<_>>::new();
    for (index, change) in top_level.iter().flatten().enumerate() {
        if let TopLevelChange::Type(folder, old_node, new_node) = change {
            by_type
                .entry(folder)
                .or_default()
                .push((index, *old_node, *new_node));
        }
    }
    let within_types = by_type.into_par_iter().flat_map_iter(|(folder, states)| {
        let mut comparer = TreeComparer::new(objects);
        (states.into_iter()).map(move |(index, old_node, new_node)| {
            Ok((index, comparer.changes_in_type(folder, old_node, new_node)?))
        })
    });
    let mut within_types = within_types.collect::<Result<Vec<_>, _>>()?;
    within_types.sort_unstable_by_key(|(index, _)| *index);
    let mut within_types = within_types.into_iter().map(|(_, changes)| changes);
    let mut expand = |change| match change {
        TopLevelChange::Known(change) => vec![change],
        TopLevelChange::Type(..) => within_types.next().unwrap_or_default(),
    };
    let commit_changes = |top_level: Vec<TopLevelChange>| {
        let mut changes = Vec::with_capacity(top_level.len());
        changes.extend(top_level.into_iter().flat_map(&mut expand));
        changes
    };
    Ok(top_level.into_iter().map(commit_changes).collect())
}

/// Compares successive states of folders.
pub(super) struct TreeComparer<'a> {
    objects: &'a Objects,
    /// The new tree of each comparison, kept because it is the old tree of a later one.
    recent: HashMap<ObjectId, Tree>,
}

impl<'a> TreeComparer<'a> {
    pub(super) fn new(objects: &'a Objects) -> Self {
        Self {
            objects,
            recent: HashMap::new(),
        }
    }

    pub(super) fn trees(
        &mut self,
        old: Option<TreeNode>,
        new: Option<TreeNode>,
    ) -> Result<[Tree; 2], ObjectReadError> {
        let (old, new) = (
            old.and_then(TreeNode::as_tree),
            new.and_then(TreeNode::as_tree),
        );
        let cached = old.and_then(|id| self.recent.remove(&id));
        let trees = [
            cached.map_or_else(|| self.objects.tree(old), Ok)?,
            self.objects.tree(new)?,
        ];
        self.recent.extend(new.map(|id| (id, trees[1].clone())));
        Ok(trees)
    }

    fn top_level_changes(
        &mut self,
        old: Option<TreeNode>,
        new: Option<TreeNode>,
    ) -> Result<Vec<TopLevelChange>, ObjectReadError> {
        let mut changes = Vec::with_capacity(1);
        if old == new {
            return Ok(changes);
        }
        let [old, new] = self.trees(old, new)?;
        for (name, old_node, new_node) in old.differences(&new) {
            match &*String::from_utf8_lossy(name) {
                SETTINGS_FILE => changes.push(TopLevelChange::Known(Change::Settings(new_node))),
                VENDOR_FOLDER => {
                    changes.extend(
                        vendor_changes(self.objects.edits(old_node, new_node)?, new_node)
                            .map(TopLevelChange::Known),
                    );
                }
                TYPES_FOLDER => {
                    let [old, new] = self.trees(old_node, new_node)?;
                    for (name, old_node, new_node) in old.differences(&new) {
                        changes.push(TopLevelChange::Type(
                            String::from_utf8_lossy(name).into_owned(),
                            old_node,
                            new_node,
                        ));
                    }
                }
                name => changes.extend(
                    misnamed_file("", name, SETTINGS_FILE, new_node).map(TopLevelChange::Known),
                ),
            }
        }
        Ok(changes)
    }

    fn changes_in_type(
        &mut self,
        type_folder: &str,
        old_node: Option<TreeNode>,
        new_node: Option<TreeNode>,
    ) -> Result<Vec<Change>, ObjectReadError> {
        let mut changes = Vec::with_capacity(1);
        let [old, new] = self.trees(old_node, new_node)?;
        for (name, old_node, new_node) in old.differences(&new) {
            let name = String::from_utf8_lossy(name).into_owned();
            let parent = format!("{TYPES_FOLDER}/{type_folder}/");
            changes.extend(misnamed_file(&parent, &name, TYPE_CONFIG_FILE, new_node));
            // A symlink or submodule that is named like a version is reported, not ignored.
            let is_folder = |node: &TreeNode| {
                node.as_tree().is_some()
                    || (!node.mode.is_file() && name.parse::<Version>().is_ok())
            };
            let type_folder = type_folder.to_owned();
            if name == TYPE_CONFIG_FILE {
                changes.push(Change::TypeConfig {
                    type_folder,
                    node: new_node,
                });
            } else if old_node.iter().chain(&new_node).any(is_folder) {
                let node = new_node.filter(is_folder);
                changes.push(Change::VersionFolder {
                    type_folder,
                    folder: name,
                    node,
                });
            }
        }
        Ok(changes)
    }
}

fn vendor_changes(edits: Edits, node: Option<TreeNode>) -> impl Iterator<Item = Change> {
    let is_complete = edits.is_complete;
    (edits.files.into_iter())
        .filter_map(|edit| {
            let (path, node) = (format!("{VENDOR_FOLDER}/{}", edit.path), edit.new);
            match path.rsplit('/').next() {
                Some(PINS_FILE) => Some(Change::VendorPins { path, node }),
                _ => (path.ends_with(".tgz")).then_some(Change::Vendored { path, node }),
            }
        })
        .chain([Change::VendorFolder { node, is_complete }])
}

/// Reports a file such as `type.yml`, which was almost certainly meant to be named `expected`.
fn misnamed_file(
    parent: &str,
    name: &str,
    expected: &str,
    new_node: Option<TreeNode>,
) -> Option<Change> {
    let is_misnamed =
        name != expected && name.to_ascii_lowercase().replace(".yml", ".yaml") == expected;
    is_misnamed.then(|| Change::MisnamedFile {
        finding: Box::new(Finding::new(
            Rule::SettingsInvalid,
            format!("{parent}{name}"),
            "this file is not read",
            format!("name it {expected}"),
        )),
        present: new_node.is_some(),
    })
}
