//! Reads a version's folder from git, and rejects entries that can't go into an archive.

use std::collections::VecDeque;

use charthouse_core::{Finding, Folder, ObjectId, PackagePath, PathError, Rule, limits};

use super::{
    objects::Objects,
    tree::{FileMode, TreeNode},
};

/// Reads the files below `node`.
pub(crate) fn read_folder(objects: &Objects, node: TreeNode) -> Folder {
    read_folder_filtered(objects, node, |_| true)
}

/// Reads only the files for whose path `wanted` returns true.
pub(crate) fn read_folder_filtered(
    objects: &Objects,
    node: TreeNode,
    wanted: fn(&str) -> bool,
) -> Folder {
    let mut reader = FolderReader {
        objects,
        wanted,
        root: node.id,
        folder: Folder::default(),
        entry_count: 0,
        total_bytes: 0,
        open_folders: Vec::new(),
    };
    let result = match node.mode {
        FileMode::Tree => reader.read_entry(node, "", ""),
        _ => Err(unsafe_path(
            "",
            "is a symlink or a submodule",
            "commit a real folder",
        )),
    };
    (reader.folder.findings).extend(result.err().map(ReadError::into_finding));
    reader.folder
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
    root: ObjectId,
    folder: Folder,
    entry_count: usize,
    total_bytes: usize,
    /// The real paths of the folders being read, used to detect a symlink back into one of them.
    open_folders: Vec<String>,
}

impl FolderReader<'_> {
    /// Reads `node`, whose real path is `real_path` and whose path in the archive is `path`.
    fn read_entry(&mut self, node: TreeNode, real_path: &str, path: &str) -> Result<(), ReadError> {
        match node.mode {
            FileMode::File | FileMode::Executable if !(self.wanted)(path) => Ok(()),
            FileMode::File | FileMode::Executable => self.read_file(node.id, path),
            FileMode::Tree if self.open_folders.iter().any(|open| open == real_path) => Err(
                unsafe_path(path, "is a symlink to a folder above it", "delete the link"),
            ),
            FileMode::Tree => {
                self.open_folders.push(real_path.to_owned());
                let result = self.read_tree(node.id, real_path, path);
                self.open_folders.pop();
                result
            }
            FileMode::Symlink => {
                let (target, real_path) = self.resolve_symlink(real_path, path)?;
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
                Err(ReadError::Entry(finding)) => self.folder.findings.push(*finding),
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
        self.folder.files.insert(parse_path(path)?, blob);
        Ok(())
    }

    /// Resolves the symlink at `link` as a file system would, and returns its target and the
    /// target's real path.
    fn resolve_symlink(&self, link: &str, path: &str) -> Result<(TreeNode, String), ReadError> {
        const MAX_HOPS: usize = 40;
        let broken =
            |reason: &str| unsafe_path(path, reason, "replace the link with a copy of its target");
        let escapes = || broken("is a symlink that leaves the version's folder");
        let dangles = || broken("is a symlink whose target doesn't exist");
        let mut remaining: VecDeque<String> = link.split('/').map(str::to_owned).collect();
        let mut resolved: Vec<(String, TreeNode)> = Vec::new();
        let current = |resolved: &[(String, TreeNode)]| {
            resolved
                .last()
                .map_or(TreeNode::tree(self.root), |(_, node)| *node)
        };
        let mut hops = 0;
        while let Some(segment) = remaining.pop_front() {
            if segment == ".." {
                resolved.pop().ok_or_else(escapes)?;
            } else if !segment.is_empty() && segment != "." {
                let tree = self.objects.tree(current(&resolved).as_tree());
                let node = tree
                    .map_err(|error| error.finding(path))?
                    .get(&segment)
                    .ok_or_else(dangles)?;
                if node.mode != FileMode::Symlink {
                    resolved.push((segment, node));
                    continue;
                }
                hops += 1;
                let size = self
                    .objects
                    .size(node.id)
                    .map_err(|error| error.finding(path))?;
                if hops > MAX_HOPS || size > limits::PATH_BYTES {
                    return Err(dangles());
                }
                let target = self
                    .objects
                    .blob(node.id)
                    .map_err(|error| error.finding(path))?;
                let target = str::from_utf8(target.bytes()).map_err(|_| dangles())?;
                if target.starts_with('/') {
                    return Err(escapes());
                }
                target
                    .rsplit('/')
                    .for_each(|segment| remaining.push_front(segment.to_owned()));
            }
        }
        let segments: Vec<&str> = resolved
            .iter()
            .map(|(segment, _)| segment.as_str())
            .collect();
        Ok((current(&resolved), segments.join("/")))
    }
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
