//! Writes an edited copy of a git tree straight into a repository's objects.
//!
//! No work tree or index is involved, so ignore rules, attributes and line ending settings can't
//! change or drop a file.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use bytes::Bytes;
use charthouse_core::ObjectId;
use git2::{ObjectType, Odb};

use crate::registry::history::{
    objects::{Objects, object_id},
    tree::{FileMode, Tree, TreeNode},
};

/// The new state of one file.
pub(crate) struct FileEdit {
    pub(crate) path: String,
    /// The mode and the bytes, or `None` to delete the file.
    pub(crate) content: Option<(FileMode, Bytes)>,
}

/// The edits to one entry of a tree, and to the entries below it.
#[derive(Default)]
struct EntryEdits {
    is_deleted: bool,
    file: Option<TreeNode>,
    children: BTreeMap<String, Self>,
}

pub(super) struct TreeWriter<'a> {
    pub(super) objects: &'a Objects,
    pub(super) database: &'a Odb<'a>,
}

impl TreeWriter<'_> {
    /// Applies `edits`, whose paths are relative to the folder `root` of the tree `base`.
    pub(super) fn write(
        &self,
        base: Option<ObjectId>,
        root: &str,
        edits: &[FileEdit],
    ) -> Result<ObjectId> {
        let mut top = EntryEdits::default();
        for FileEdit { path, content } in edits {
            let names = (root.split('/').chain(path.split('/'))).filter(|name| !name.is_empty());
            let entry = names.fold(&mut top, |folder, name| {
                folder.children.entry(name.to_owned()).or_default()
            });
            match content {
                Some((mode, bytes)) => {
                    let id = self.store(ObjectType::Blob, bytes)?;
                    entry.file = Some(TreeNode { mode: *mode, id });
                }
                None => entry.is_deleted = true,
            }
        }
        match self.apply(base.map(TreeNode::tree), &top, "")? {
            Some(tree) => Ok(tree.id),
            None => self.store(ObjectType::Tree, &[]),
        }
    }

    /// Returns what the entry `old` becomes. As in git, a folder without files disappears.
    fn apply(
        &self,
        old: Option<TreeNode>,
        edits: &EntryEdits,
        path: &str,
    ) -> Result<Option<TreeNode>> {
        if edits.file.is_some() || edits.children.is_empty() {
            return Ok(edits.file);
        }
        let old = old.filter(|_| !edits.is_deleted);
        ensure!(
            old.is_none_or(|node| node.mode == FileMode::Tree),
            "{path} is not a folder in the registry's repository; move it away"
        );
        let tree = self.objects.tree(old.map(|node| node.id))?;
        let mut entries: BTreeMap<Vec<u8>, TreeNode> = (tree.entries())
            .map(|(name, node)| (name.to_vec(), node))
            .collect();
        for (name, edits) in &edits.children {
            let path = format!("{path}/{name}");
            let old = entries.remove(name.as_bytes());
            let new = self.apply(old, edits, path.trim_start_matches('/'))?;
            entries.extend(new.map(|node| (name.clone().into_bytes(), node)));
        }
        if entries.is_empty() {
            return Ok(None);
        }
        let tree = Tree::from_entries(entries.into_iter().collect());
        Ok(Some(TreeNode::tree(self.store(ObjectType::Tree, &tree.0)?)))
    }

    fn store(&self, kind: ObjectType, bytes: &[u8]) -> Result<ObjectId> {
        object_id(self.database.write(kind, bytes)?)
    }
}
