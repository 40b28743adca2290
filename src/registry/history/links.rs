//! Resolves paths through symlinks, as a file system would.

use std::{collections::VecDeque, io};

use charthouse_core::{ObjectId, files, limits};

use super::{
    objects::{ObjectReadError, Objects},
    tree::{FileMode, TreeNode},
};

const MAX_HOPS: usize = 40;

/// Why a path leads to nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum LinkError {
    #[error("is a symlink to an absolute path")]
    Absolute,
    #[error("is a symlink that leaves the registry")]
    LeavesTop,
    #[error("is a symlink whose target doesn't exist")]
    Dangles,
    #[error("is a symlink whose target can't be read: {0}")]
    Disk(#[from] io::Error),
    #[error(transparent)]
    Unreadable(#[from] ObjectReadError),
}

/// Everything that a symlink may lead to. Paths are relative to the top.
pub(super) trait LinkTargets {
    fn top(&self) -> TreeNode;

    /// Returns the entry at `path`, whose folder is `parent`.
    fn entry(
        &self,
        objects: &Objects,
        parent: TreeNode,
        path: &str,
    ) -> Result<Option<TreeNode>, LinkError> {
        git_entry(objects, parent, path)
    }

    /// Returns `node`, which [`Self::entry`] gave for `path`, with everything below it readable.
    fn load(&self, node: TreeNode, _path: &str) -> Result<TreeNode, LinkError> {
        Ok(node)
    }
}

impl LinkTargets for TreeNode {
    fn top(&self) -> TreeNode {
        *self
    }
}

pub(super) fn git_entry(
    objects: &Objects,
    parent: TreeNode,
    path: &str,
) -> Result<Option<TreeNode>, LinkError> {
    let name = path.rsplit('/').next().unwrap_or(path);
    Ok(objects.tree(parent.as_tree())?.get(name))
}

/// Where a folder is in one commit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// The registry's root in that commit. Links don't leave it, because the rest of the repository
    /// may not be meant for the registry's readers.
    pub(super) tree: ObjectId,
    /// The folder's path from the registry's root, with no symlink in it.
    pub(crate) path: String,
}

impl Place {
    pub(crate) fn new(root: TreeNode, folder: &str) -> Option<Self> {
        Some(Self {
            tree: root.as_tree()?,
            path: folder.to_owned(),
        })
    }

    /// Returns the folder at `relative`, as seen from this place's subfolder `from`.
    ///
    /// As in Helm, `..` in `relative` cancels the name before it, even that of a symlink.
    pub(crate) fn find_folder(
        &self,
        objects: &Objects,
        from: &str,
        relative: &str,
    ) -> Result<Option<(Self, TreeNode)>, ObjectReadError> {
        let resolver = Resolver {
            objects,
            targets: &TreeNode::tree(self.tree),
            own_folder: None,
        };
        let folder_at = |path: &str| match resolver.resolve(path) {
            Ok((node, path)) => Ok(node.as_tree().map(|_| (path, node))),
            Err(LinkError::Unreadable(error)) => Err(error),
            Err(_) => Ok(None),
        };
        let start = folder_at(&format!("{}/{from}", self.path))?;
        let Some(path) = start.and_then(|(start, _)| files::join(&start, relative)) else {
            return Ok(None);
        };
        let tree = self.tree;
        Ok(folder_at(&path)?.map(|(path, node)| (Self { tree, path }, node)))
    }
}

/// Returns whether `path` is `folder` or is below it. The top folder's path is empty.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    (path.strip_prefix(folder))
        .is_some_and(|rest| folder.is_empty() || rest.is_empty() || rest.starts_with('/'))
}

pub(super) struct Resolver<'a> {
    pub(super) objects: &'a Objects,
    pub(super) targets: &'a dyn LinkTargets,
    /// The path and the contents of the folder being read, which replace what `targets` has there.
    pub(super) own_folder: Option<(&'a str, TreeNode)>,
}

impl Resolver<'_> {
    /// Returns what `path` leads to, and its path without symlinks.
    pub(super) fn resolve(&self, path: &str) -> Result<(TreeNode, String), LinkError> {
        let own_at = |path: &str| {
            (self.own_folder).and_then(|(own_path, node)| (own_path == path).then_some(node))
        };
        let top = (own_at("").unwrap_or(self.targets.top()), String::new());
        let mut remaining: VecDeque<String> = path.split('/').map(str::to_owned).collect();
        let mut resolved: Vec<(TreeNode, String)> = Vec::new();
        let mut hops = 0;
        while let Some(segment) = remaining.pop_front() {
            if segment == ".." {
                resolved.pop().ok_or(LinkError::LeavesTop)?;
            } else if !segment.is_empty() && segment != "." {
                let (parent, path) = match resolved.last() {
                    Some((parent, folder)) => (*parent, format!("{folder}/{segment}")),
                    None => (top.0, segment),
                };
                let node = match own_at(&path) {
                    Some(node) => node,
                    None => (self.targets.entry(self.objects, parent, &path)?)
                        .ok_or(LinkError::Dangles)?,
                };
                if node.mode != FileMode::Symlink {
                    resolved.push((node, path));
                    continue;
                }
                hops += 1;
                if self.objects.size(node.id)? > limits::PATH_BYTES || hops > MAX_HOPS {
                    return Err(LinkError::Dangles);
                }
                let target = self.objects.blob(node.id)?;
                let target = str::from_utf8(target.bytes()).map_err(|_| LinkError::Dangles)?;
                if target.starts_with('/') {
                    return Err(LinkError::Absolute);
                }
                (target.rsplit('/')).for_each(|segment| remaining.push_front(segment.to_owned()));
            }
        }
        Ok(resolved.pop().unwrap_or(top))
    }
}
