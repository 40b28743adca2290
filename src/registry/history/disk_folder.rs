//! Reads a package's folder on disk, with the files that its symlinks lead to.

use std::{io, path::Path};

use anyhow::{Context, Result};
use charthouse_core::{Folder, ObjectId};

use super::{
    folder::read_among,
    links::{LinkError, LinkTargets, git_entry},
    objects::Objects,
    tree::TreeNode,
    uncommitted::DiskScanner,
};
use crate::sys::disk::none_if_missing;

/// Reads a folder on disk as it would be read once committed.
pub(crate) fn read_folder_from_disk(folder: &Path) -> Result<Folder> {
    let objects = &Objects::new(Vec::new());
    let read = || {
        let Some(node) = DiskScanner::new(objects).folder(folder)? else {
            return Ok(Folder::default());
        };
        let folder = folder.canonicalize()?;
        let top = top_of(&folder);
        let path = folder.strip_prefix(top)?.to_string_lossy();
        let disk = Disk { objects, top };
        anyhow::Ok(read_among(objects, node, (&disk, &path), |_| true).folder)
    };
    read().with_context(|| format!("can't read {}", folder.display()))
}

/// Returns the folder that symlinks may not leave: the folder with the registry's settings, or else
/// the work tree. Someone else may have written the links, so they don't reach the whole disk.
fn top_of(folder: &Path) -> &Path {
    let is_top = |above: &&Path| {
        [super::layout::SETTINGS_FILE, ".git"]
            .iter()
            .any(|name| above.join(name).exists())
    };
    folder.ancestors().find(is_top).unwrap_or(folder)
}

/// The files below `top`. A folder is listed only if a symlink ends at it.
struct Disk<'a> {
    objects: &'a Objects,
    top: &'a Path,
}

/// Stands for a folder that has not been listed.
fn unlisted() -> TreeNode {
    TreeNode::tree(ObjectId::from([0; 20]))
}

impl LinkTargets for Disk<'_> {
    fn top(&self) -> TreeNode {
        unlisted()
    }

    fn entry(
        &self,
        objects: &Objects,
        parent: TreeNode,
        path: &str,
    ) -> Result<Option<TreeNode>, LinkError> {
        if parent != unlisted() {
            return git_entry(objects, parent, path);
        }
        let path = self.top.join(path);
        if (path.file_name()).is_some_and(|name| name.eq_ignore_ascii_case(".git")) {
            return Ok(None);
        }
        Ok(match none_if_missing(path.symlink_metadata())? {
            None => None,
            Some(metadata) if metadata.is_dir() => Some(unlisted()),
            Some(_) => DiskScanner::new(objects).entry(&path)?,
        })
    }

    fn load(&self, node: TreeNode, path: &str) -> Result<TreeNode, LinkError> {
        if node != unlisted() {
            return Ok(node);
        }
        let listed: io::Result<_> = DiskScanner::new(self.objects).folder(&self.top.join(path));
        // Git doesn't store a folder that has no files.
        listed?.ok_or(LinkError::Dangles)
    }
}
