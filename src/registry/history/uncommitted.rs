//! Presents files that are not in git as a single commit, so that the same code can index them.

use std::{fs, io, path::Path, time::UNIX_EPOCH};

use anyhow::{Context, Result};
use bytes::Bytes;
use charthouse_core::{Folder, ObjectId};
use git2::ObjectType;
use include_dir::{Dir, DirEntry, include_dir};

use super::{
    folder::read_folder,
    objects::{InMemoryObject, Objects},
    tree::{FileMode, TreeNode},
};
use crate::sys::disk::none_if_missing;

static DEMO: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/registry-layout");
/// The demo's commit time, 2026-01-01. It is fixed so that every demo gives the same answers.
const DEMO_TIME: i64 = 1_767_225_600;

pub(super) fn commit_demo(objects: &Objects) -> Result<ObjectId> {
    objects.put_commit(embedded_tree(objects, &DEMO)?.id, None, DEMO_TIME)
}

fn embedded_tree(objects: &Objects, folder: &'static Dir<'_>) -> Result<TreeNode> {
    let mut entries = Vec::new();
    for entry in folder.entries() {
        let node = match entry {
            DirEntry::Dir(inner) => embedded_tree(objects, inner)?,
            DirEntry::File(file) => TreeNode {
                mode: FileMode::File,
                id: objects.put(ObjectType::Blob, Bytes::from_static(file.contents()))?,
            },
        };
        let name = entry.path().file_name().unwrap_or_default();
        entries.push((name.as_encoded_bytes().to_vec(), node));
    }
    objects.put_tree(entries)
}

/// Returns an in-memory commit of `folder`, dated by its newest file. The commit's id changes
/// whenever a file does.
pub(super) fn commit_disk(objects: &Objects, folder: &Path) -> Result<ObjectId> {
    let (tree, modified) = scan_disk(objects, folder)?;
    objects.put_commit(tree.id, None, modified)
}

/// Returns an in-memory tree of `folder`, and the time of its newest file in seconds.
pub(super) fn scan_disk(objects: &Objects, folder: &Path) -> Result<(TreeNode, i64)> {
    let mut scan = DiskScanner {
        objects,
        newest_modified: 0,
    };
    let tree = scan
        .folder(folder)
        .with_context(|| format!("can't read {}", folder.display()))?;
    let tree = tree.map_or_else(|| objects.put_tree(Vec::new()), Ok)?;
    Ok((tree, scan.newest_modified))
}

/// Reads a folder on disk as it would be read once committed.
pub(crate) fn read_folder_from_disk(folder: &Path) -> Result<Folder> {
    let objects = &Objects::new(Vec::new());
    let tree = (DiskScanner {
        objects,
        newest_modified: 0,
    }
    .folder(folder))
    .with_context(|| format!("can't read {}", folder.display()))?;
    Ok(tree
        .map(|tree| read_folder(objects, tree))
        .unwrap_or_default())
}

struct DiskScanner<'a> {
    objects: &'a Objects,
    newest_modified: i64,
}

impl DiskScanner<'_> {
    /// Returns the folder's tree, or `None` if it has no files, since git doesn't store such
    /// folders.
    fn folder(&mut self, folder: &Path) -> io::Result<Option<TreeNode>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (name, path) = (entry.file_name(), entry.path());
            if name == ".git" || name == "node_modules" {
                continue;
            }
            // An editor may replace the file while the folder is being listed.
            let node = none_if_missing(self.entry(&path))
                .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
            entries.extend(node.flatten().map(|node| (name.into_encoded_bytes(), node)));
        }
        (!entries.is_empty())
            .then(|| self.objects.put_tree(entries).map_err(io::Error::other))
            .transpose()
    }

    fn entry(&mut self, path: &Path) -> io::Result<Option<TreeNode>> {
        let metadata = fs::symlink_metadata(path)?;
        if metadata.is_dir() {
            let is_cache = path.join("CACHEDIR.TAG").exists();
            return if is_cache {
                Ok(None)
            } else {
                self.folder(path)
            };
        }
        if metadata.is_symlink() {
            let target = fs::read_link(path)?.into_os_string().into_encoded_bytes();
            let id = self
                .objects
                .put(ObjectType::Blob, target.into())
                .map_err(io::Error::other)?;
            return Ok(Some(TreeNode {
                mode: FileMode::Symlink,
                id,
            }));
        }
        if !metadata.is_file() {
            return Ok(None);
        }
        // The id is derived from the file's path, size and times, so that checking for changes
        // costs no more than listing the folders.
        let modified = metadata
            .modified()?
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        self.newest_modified = self
            .newest_modified
            .max(modified.as_secs().try_into().unwrap_or(0));
        let fingerprint = format!(
            "{path:?} {} {modified:?} {:?}",
            metadata.len(),
            changed_at(&metadata)
        );
        let id = self
            .objects
            .put(ObjectType::Tag, fingerprint.into())
            .map_err(io::Error::other)?;
        let size = metadata.len().try_into().unwrap_or(usize::MAX);
        self.objects
            .insert_in_memory(id, InMemoryObject::File(path.to_owned(), size));
        Ok(Some(TreeNode {
            mode: FileMode::File,
            id,
        }))
    }
}

/// Returns the time of the last status change. Unlike the modification time, it can't be set back
/// by `cp -p` or `tar`.
#[cfg(unix)]
fn changed_at(metadata: &fs::Metadata) -> impl std::fmt::Debug {
    use std::os::unix::fs::MetadataExt;
    (metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn changed_at(metadata: &fs::Metadata) -> impl std::fmt::Debug {
    metadata.created().ok()
}
