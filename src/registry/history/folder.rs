//! Reads a version's folder from git, and rejects entries that can't go into an archive.

use std::collections::BTreeSet;

use charthouse_core::{Finding, Folder, ObjectId, PackagePath, PathError, Rule, limits};

use super::{
    links::{LinkError, LinkTargets, Place, Resolver, is_within},
    objects::Objects,
    tree::{FileMode, TreeNode},
};
use crate::package;

/// A folder's files, and where its symlinks led.
#[derive(Default)]
pub(crate) struct LinkedFolder {
    pub(crate) folder: Folder,
    /// The files and folders outside the folder that were read, from the top of the repository.
    pub(crate) outside: BTreeSet<String>,
    /// The symlinks that leave the folder and were not followed, by their path in the archive.
    unfollowed: BTreeSet<String>,
}

/// Reads the files below `node` for whose path `wanted` returns true. Symlinks may lead anywhere in
/// the registry of `place`.
pub(crate) fn read_folder(
    objects: &Objects,
    node: TreeNode,
    place: Option<&Place>,
    wanted: fn(&str) -> bool,
) -> LinkedFolder {
    let (top, path) = place.map_or((node, ""), |place| {
        (TreeNode::tree(place.tree), &place.path)
    });
    read_among(objects, node, (&top, path), wanted)
}

/// Reads the folder `node`, which is at `path` among `targets`.
///
/// A symlink out of the folder is followed only if the package would be withheld without it. An
/// ignored link thus counts towards no limit and satisfies no dependency, as published archives
/// require.
pub(super) fn read_among(
    objects: &Objects,
    node: TreeNode,
    (targets, path): (&dyn LinkTargets, &str),
    wanted: fn(&str) -> bool,
) -> LinkedFolder {
    let read = |targets: &dyn LinkTargets, own_path: &str, unfollowed| {
        let reader = FolderReader {
            objects,
            wanted,
            resolver: Resolver {
                objects,
                targets,
                own_folder: Some((own_path, node)),
            },
            own_path,
            read: LinkedFolder {
                unfollowed,
                ..LinkedFolder::default()
            },
            entry_count: 0,
            total_bytes: 0,
            open_folders: Vec::new(),
        };
        reader.read(node)
    };
    let mut result = read(&node, "", BTreeSet::new());
    while !path.is_empty() && !result.unfollowed.is_empty() {
        let reported = package::unignored_findings(&result.folder);
        let mut unfollowed = result.unfollowed.clone();
        for finding in reported {
            unfollowed.remove(&finding.path);
        }
        if unfollowed == result.unfollowed {
            break;
        }
        result = read(targets, path, unfollowed);
    }
    result
}

enum ReadError {
    /// One entry is left out, and the others are still read.
    Entry(Box<Finding>),
    /// The version as a whole is over a limit, so nothing more is read.
    VersionTooLarge { limit: String },
}

impl From<Box<Finding>> for ReadError {
    fn from(finding: Box<Finding>) -> Self {
        Self::Entry(finding)
    }
}

impl ReadError {
    fn into_finding(self) -> Finding {
        match self {
            Self::Entry(finding) => *finding,
            Self::VersionTooLarge { limit } => too_large("version", "", &limit),
        }
    }
}

struct FolderReader<'a> {
    objects: &'a Objects,
    wanted: fn(&str) -> bool,
    resolver: Resolver<'a>,
    /// The folder's path from the top. It is empty if symlinks may not leave the folder.
    own_path: &'a str,
    read: LinkedFolder,
    entry_count: usize,
    total_bytes: usize,
    /// The real paths of the folders being read, used to detect a symlink back into one of them.
    open_folders: Vec<String>,
}

impl FolderReader<'_> {
    fn read(mut self, node: TreeNode) -> LinkedFolder {
        let result = match node.mode {
            FileMode::Tree => self.read_entry(node, self.own_path, ""),
            _ => Err(unsafe_path(
                "",
                "is a symlink or a submodule",
                "commit a real folder",
            )),
        };
        (self.read.folder.findings).extend(result.err().map(ReadError::into_finding));
        self.read
    }

    /// Reads `node`, whose real path is `real_path` and whose path in the archive is `path`.
    fn read_entry(&mut self, node: TreeNode, real_path: &str, path: &str) -> Result<(), ReadError> {
        match node.mode {
            FileMode::File | FileMode::Executable if !(self.wanted)(path) => Ok(()),
            FileMode::File | FileMode::Executable => self.read_file(node.id, path),
            FileMode::Tree if self.open_folders.iter().any(|open| open == real_path) => {
                Err(links_to_folder_above(path))
            }
            FileMode::Tree => {
                self.note_if_outside(real_path);
                self.open_folders.push(real_path.to_owned());
                let result = self.read_tree(node.id, real_path, path);
                self.open_folders.pop();
                result
            }
            FileMode::Symlink => {
                let (target, real_path) = self.resolve_symlink(real_path, path)?;
                self.note_if_outside(&real_path);
                self.read_entry(target, &real_path, path)
            }
            FileMode::Submodule => Err(unsafe_path(
                path,
                "is a submodule",
                "commit its files instead",
            )),
        }
    }

    fn read_tree(&mut self, id: ObjectId, real_path: &str, path: &str) -> Result<(), ReadError> {
        let tree = self.objects.tree(id).map_err(|error| error.finding(path))?;
        for (name, node) in tree.entries() {
            self.entry_count += 1;
            if self.entry_count > limits::VERSION_FILES {
                let limit = format!("{} files", limits::VERSION_FILES);
                return Err(ReadError::VersionTooLarge { limit });
            }
            let text = String::from_utf8_lossy(name);
            let join = |parent: &str| match parent {
                "" => text.to_string(),
                _ => format!("{parent}/{text}"),
            };
            let path = join(path);
            let result = match std::str::from_utf8(name) {
                Ok(name) if name.contains('/') => {
                    Err(invalid_name(&path, "has a name with a slash"))
                }
                Ok(_) => {
                    parse_path(&path).and_then(|_| self.read_entry(node, &join(real_path), &path))
                }
                Err(_) => Err(invalid_name(&path, PathError::NotUtf8)),
            };
            match result {
                Err(ReadError::Entry(finding)) => self.read.folder.findings.push(*finding),
                other => other?,
            }
        }
        Ok(())
    }

    fn read_file(&mut self, id: ObjectId, path: &str) -> Result<(), ReadError> {
        let size = self.objects.size(id).map_err(|error| error.finding(path))?;
        if size > limits::FILE_BYTES {
            let limit = limits::format_size(limits::FILE_BYTES);
            return Err(Box::new(too_large("file", path, &limit)).into());
        }
        self.total_bytes += size;
        if self.total_bytes > limits::VERSION_BYTES {
            let limit = limits::format_size(limits::VERSION_BYTES);
            return Err(ReadError::VersionTooLarge { limit });
        }
        let blob = self.objects.blob(id).map_err(|error| error.finding(path))?;
        if size < 1024
            && blob
                .bytes()
                .starts_with(b"version https://git-lfs.github.com/spec/")
        {
            let help = "commit the file itself: untrack it with `git lfs untrack`";
            return Err(unsafe_path(path, "is a Git LFS pointer", help));
        }
        self.read.folder.files.insert(parse_path(path)?, blob);
        Ok(())
    }

    fn note_if_outside(&mut self, real_path: &str) {
        if !is_within(real_path, self.own_path) {
            self.read.outside.insert(real_path.to_owned());
        }
    }

    /// Returns the target of the symlink at `link`, and the target's real path.
    fn resolve_symlink(&mut self, link: &str, path: &str) -> Result<(TreeNode, String), ReadError> {
        let broken = |error| match error {
            LinkError::Unreadable(error) => error.finding(path).into(),
            _ => unsafe_path(
                path,
                &error.to_string(),
                "replace the link with a copy of its target",
            ),
        };
        let resolved = match self.read.unfollowed.contains(path) {
            true => Err(LinkError::LeavesTop),
            false => self.resolver.resolve(link),
        };
        if self.own_path.is_empty() && matches!(resolved, Err(LinkError::LeavesTop)) {
            self.read.unfollowed.insert(path.to_owned());
        }
        let (target, real_path) = resolved.map_err(broken)?;
        if is_within(self.own_path, &real_path) {
            return Err(links_to_folder_above(path));
        }
        let target = self.resolver.targets.load(target, &real_path);
        Ok((target.map_err(broken)?, real_path))
    }
}

fn links_to_folder_above(path: &str) -> ReadError {
    unsafe_path(path, "is a symlink to a folder above it", "delete the link")
}

fn parse_path(path: &str) -> Result<PackagePath, ReadError> {
    path.parse()
        .map_err(|error: PathError| invalid_name(path, error))
}

fn invalid_name(path: &str, reason: impl ToString) -> ReadError {
    unsafe_path(path, &reason.to_string(), "rename it")
}

fn unsafe_path(path: &str, reason: &str, help: &str) -> ReadError {
    let message = format!("this path {reason}");
    Box::new(Finding::new(Rule::PathUnsafe, path, message, help)).into()
}

fn too_large(subject: &str, path: &str, limit: &str) -> Finding {
    let message = format!("this {subject} is over the limit of {limit}");
    Finding::new(
        Rule::TooLarge,
        path,
        message,
        "keep large data outside the package",
    )
}
