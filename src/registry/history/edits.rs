//! Finds the files that differ between two trees.

use std::fmt;

use charthouse_core::{limits, selection::abbreviate_list};

use super::{
    objects::{ObjectReadError, Objects},
    tree::TreeNode,
};

/// One file that differs between two trees.
pub(crate) struct Edit {
    pub(crate) path: String,
    pub(crate) old: Option<TreeNode>,
    pub(crate) new: Option<TreeNode>,
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let description = match (self.old, self.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            (Some(old), Some(new)) if old.id == new.id => "mode changed",
            _ => "edited",
        };
        write!(f, "{} ({description})", self.path)
    }
}

/// The files that differ between two folders, with paths relative to those folders.
pub(crate) struct Edits {
    pub(crate) files: Vec<Edit>,
    /// Whether `files` has every difference. The search stops when it finds more files than a
    /// version may have, because a few nested trees can name billions.
    pub(crate) is_complete: bool,
}

impl Edits {
    /// Returns whether the folders are known to be the same.
    pub(crate) fn is_empty(&self) -> bool {
        self.is_complete && self.files.is_empty()
    }

    /// Returns the end of a help text that mentions `exempt`, if only documentation was edited.
    pub(crate) fn exempt_advice(&self) -> &'static str {
        let is_documentation = |Edit { path, .. }: &Edit| {
            let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
            !path.starts_with("templates/") && (name.starts_with("readme") || name.ends_with(".md"))
        };
        match self.is_complete && self.files.iter().all(is_documentation) {
            true => {
                "; to allow such edits without a new version, merge a change that lists these files under `exempt` in charthouse.yaml"
            }
            false => "",
        }
    }
}

impl fmt::Display for Edits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_complete {
            true => f.write_str(&abbreviate_list(self.files.iter())),
            false => write!(
                f,
                "more than the limit of {} files differ",
                limits::VERSION_FILES
            ),
        }
    }
}

impl Objects {
    pub(crate) fn edits(
        &self,
        old_node: Option<TreeNode>,
        new_node: Option<TreeNode>,
    ) -> Result<Edits, ObjectReadError> {
        self.edits_except(old_node, new_node, |_| false)
    }

    /// Returns the differences, except for paths that `is_excluded` accepts. Excluded folders are
    /// not read.
    pub(crate) fn edits_except(
        &self,
        old_node: Option<TreeNode>,
        new_node: Option<TreeNode>,
        is_excluded: impl Fn(&str) -> bool,
    ) -> Result<Edits, ObjectReadError> {
        let (mut edits, mut excluded_count) = (Vec::new(), 0);
        let mut pending = vec![(String::new(), old_node, new_node)];
        while edits.len() + pending.len() <= limits::VERSION_FILES
            // Two folders that are both within the limit can't differ in more paths than this.
            && excluded_count <= 2 * limits::VERSION_FILES
            && let Some((folder, old_node, new_node)) = pending.pop()
        {
            let (old, new) = (
                self.tree(old_node.and_then(TreeNode::as_tree))?,
                self.tree(new_node.and_then(TreeNode::as_tree))?,
            );
            for (name, old_node, new_node) in old.differences(&new) {
                let path = format!("{folder}{}", String::from_utf8_lossy(name));
                if is_excluded(&path) {
                    excluded_count += 1;
                    continue;
                }
                if old_node
                    .iter()
                    .chain(&new_node)
                    .any(|node| node.as_tree().is_some())
                {
                    pending.push((format!("{path}/"), old_node, new_node));
                }
                let [old_node, new_node] =
                    [old_node, new_node].map(|node| node.filter(|node| node.as_tree().is_none()));
                if old_node != new_node {
                    edits.push(Edit {
                        path,
                        old: old_node,
                        new: new_node,
                    });
                }
            }
        }
        edits.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Edits {
            files: edits,
            is_complete: pending.is_empty(),
        })
    }
}
