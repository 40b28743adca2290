//! What one commit changed in a registry's layout.

use std::collections::HashMap;

use super::{
    TYPES,
    objects::{Objects, Unreadable},
    settings::{NOTES_FILE, SETTINGS_FILE},
    tree::{Node, Tree},
    vendor::VENDOR,
};
use crate::domain::{ObjectId, Version};

/// One change. A `None` means that the thing is gone.
#[derive(Debug)]
pub(super) enum Change {
    Settings(Option<Node>),
    Notes {
        type_folder: String,
        node: Option<Node>,
    },
    VersionFolder {
        type_folder: String,
        folder: String,
        node: Option<Node>,
    },
    Vendored {
        path: String,
        node: Option<Node>,
    },
    /// A file such as `type.yml`, which was surely meant to be `wanted`.
    Misnamed {
        path: String,
        wanted: &'static str,
        present: bool,
    },
}

/// Compares one root after another.
pub(super) struct Comparer<'a> {
    objects: &'a Objects,
    /// The new side of a comparison is the old side of a later one.
    recent: HashMap<ObjectId, Tree>,
}

impl<'a> Comparer<'a> {
    pub(super) fn new(objects: &'a Objects) -> Self {
        Self {
            objects,
            recent: HashMap::new(),
        }
    }

    pub(super) fn trees(
        &mut self,
        old: Option<Node>,
        new: Option<Node>,
    ) -> Result<[Tree; 2], Unreadable> {
        let (old, new) = (old.and_then(Node::as_tree), new.and_then(Node::as_tree));
        let known = old.and_then(|id| self.recent.remove(&id));
        let trees = [
            known.map_or_else(|| self.objects.tree(old), Ok)?,
            self.objects.tree(new)?,
        ];
        self.recent.extend(new.map(|id| (id, trees[1].clone())));
        Ok(trees)
    }

    /// The changes from the root `old` to the root `new`, in byte order of path.
    pub(super) fn changes(
        &mut self,
        old: Option<Node>,
        new: Option<Node>,
    ) -> Result<Vec<Change>, Unreadable> {
        let mut changes = Vec::new();
        if old == new {
            return Ok(changes);
        }
        let [old, new] = self.trees(old, new)?;
        for (name, was, is) in old.differences(&new) {
            match &*String::from_utf8_lossy(name) {
                SETTINGS_FILE => changes.push(Change::Settings(is)),
                VENDOR => {
                    let archives = self
                        .objects
                        .edits(was, is)?
                        .into_iter()
                        .filter(|it| it.path.ends_with(".tgz"));
                    changes.extend(archives.map(|it| Change::Vendored {
                        path: format!("{VENDOR}/{}", it.path),
                        node: it.is,
                    }));
                }
                TYPES => {
                    let [old, new] = self.trees(was, is)?;
                    for (name, was, is) in old.differences(&new) {
                        self.compare_type(&String::from_utf8_lossy(name), was, is, &mut changes)?;
                    }
                }
                name => changes.extend(misnamed("", name, SETTINGS_FILE, is)),
            }
        }
        Ok(changes)
    }

    fn compare_type(
        &mut self,
        type_folder: &str,
        was: Option<Node>,
        is: Option<Node>,
        changes: &mut Vec<Change>,
    ) -> Result<(), Unreadable> {
        let [old, new] = self.trees(was, is)?;
        for (name, was, is) in old.differences(&new) {
            let name = String::from_utf8_lossy(name).into_owned();
            let parent = format!("{TYPES}/{type_folder}/");
            changes.extend(misnamed(&parent, &name, NOTES_FILE, is));
            // A symlink or submodule that is named like a version is refused, not overlooked.
            let is_folder = |node: &Node| {
                node.as_tree().is_some()
                    || (!node.mode.is_file() && name.parse::<Version>().is_ok())
            };
            let type_folder = type_folder.to_owned();
            if name == NOTES_FILE {
                changes.push(Change::Notes {
                    type_folder,
                    node: is,
                });
            } else if was.iter().chain(&is).any(is_folder) {
                let node = is.filter(is_folder);
                changes.push(Change::VersionFolder {
                    type_folder,
                    folder: name,
                    node,
                });
            }
        }
        Ok(())
    }
}

fn misnamed(parent: &str, name: &str, wanted: &'static str, is: Option<Node>) -> Option<Change> {
    let meant = name != wanted && name.to_ascii_lowercase().replace(".yml", ".yaml") == wanted;
    meant.then(|| Change::Misnamed {
        path: format!("{parent}{name}"),
        wanted,
        present: is.is_some(),
    })
}
