//! A version's files as git stores them. Unlike an archive, this keeps file modes and symlinks.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use charthouse_core::{Blob, Files, PackagePath, files, limits};
use charthouse_syntax::Language;

use super::{edit::Editor, paths::display_path};
use crate::registry::history::{FileMode, Objects, TreeNode};

#[derive(Clone, PartialEq)]
pub(super) enum FileEntry {
    File {
        bytes: Bytes,
        executable: bool,
    },
    /// A file on disk that is only read when it is needed.
    OnDisk {
        path: PathBuf,
        size: usize,
        executable: bool,
    },
    Link(PathBuf),
}

impl FileEntry {
    /// Returns whether this entry, which is at `path`, is a symlink out of its version's folder.
    pub(super) fn leaves_folder(&self, path: &str) -> bool {
        let inside = |target: &PathBuf| files::join(&format!("{path}/.."), target.to_str()?);
        matches!(self, Self::Link(target) if inside(target).is_none())
    }

    /// Returns a file that is not executable.
    pub(super) fn plain(bytes: impl Into<Bytes>) -> Self {
        Self::File {
            bytes: bytes.into(),
            executable: false,
        }
    }

    /// Returns the entry for the regular file at `path`, without reading it.
    pub(super) fn on_disk(path: PathBuf, metadata: &fs::Metadata) -> Result<Self> {
        Ok(Self::OnDisk {
            path,
            size: metadata.len().try_into()?,
            executable: metadata.permissions().mode() & 0o100 != 0,
        })
    }

    /// Returns the mode and the bytes with which git stores the entry.
    pub(super) fn into_git(self) -> Result<(FileMode, Bytes)> {
        match self {
            Self::File {
                bytes,
                executable: true,
            } => Ok((FileMode::Executable, bytes)),
            Self::File { bytes, .. } => Ok((FileMode::File, bytes)),
            Self::OnDisk { .. } => self.loaded()?.into_git(),
            Self::Link(target) => {
                let target = target.into_os_string().into_encoded_bytes();
                Ok((FileMode::Symlink, target.into()))
            }
        }
    }

    pub(super) fn loaded(self) -> Result<Self> {
        let Self::OnDisk {
            path, executable, ..
        } = self
        else {
            return Ok(self);
        };
        let bytes =
            fs::read(&path).with_context(|| format!("can't read {}", display_path(&path)))?;
        Ok(Self::File {
            bytes: bytes.into(),
            executable,
        })
    }

    pub(super) fn write(&self, to: &Path) -> std::io::Result<()> {
        let create = |executable: bool| {
            let mode = if executable { 0o777 } else { 0o666 };
            fs::File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(to)
        };
        match self {
            Self::File { bytes, executable } => create(*executable)?.write_all(bytes),
            Self::OnDisk {
                path, executable, ..
            } => std::io::copy(&mut fs::File::open(path)?, &mut create(*executable)?).map(drop),
            Self::Link(target) => symlink(target, to),
        }
    }
}

/// A version's files, by their path relative to the version's folder.
#[derive(Clone, Default)]
pub(super) struct FileTree(pub(super) BTreeMap<String, FileEntry>);

impl From<Files> for FileTree {
    fn from(files: Files) -> Self {
        Self(
            files
                .into_iter()
                .map(|(path, blob)| (path.into(), FileEntry::plain(blob.bytes().clone())))
                .collect(),
        )
    }
}

impl FileTree {
    /// Reads everything below `top` except `.git`, sockets, pipes and devices.
    pub(super) fn from_disk(top: &Path) -> Result<Self> {
        let mut content = Self::default();
        let mut pending = vec![(String::new(), top.to_owned())];
        while let Some((prefix, folder)) = pending.pop() {
            for entry in fs::read_dir(&folder)
                .with_context(|| format!("can't read {}", display_path(&folder)))?
            {
                let entry = entry?;
                let (name, path, metadata) = (entry.file_name(), entry.path(), entry.metadata()?);
                let name = name
                    .to_str()
                    .with_context(|| format!("{} is not UTF-8; rename it", display_path(&path)))?;
                let key = format!("{prefix}{name}");
                if name == ".git" {
                    continue;
                }
                if metadata.is_dir() {
                    pending.push((key + "/", path));
                } else if metadata.is_symlink() {
                    content.0.insert(key, FileEntry::Link(fs::read_link(path)?));
                } else if metadata.is_file() {
                    content.0.insert(key, FileEntry::on_disk(path, &metadata)?);
                }
            }
        }
        Ok(content)
    }

    pub(super) fn from_git(objects: &Objects, folder: TreeNode) -> Result<Self> {
        let mut content = Self::default();
        let edits = objects.edits(None, Some(folder))?;
        if !edits.is_complete {
            bail!(
                "it is over the limit of {} files; start from another version",
                limits::VERSION_FILES
            );
        }
        for edit in edits.files {
            let Some(node) = edit.new.filter(|node| node.mode != FileMode::Submodule) else {
                continue;
            };
            if let Err(problem) = edit.path.parse::<PackagePath>() {
                bail!(
                    "the path {:?} {problem}; start from another version",
                    edit.path
                );
            }
            let bytes = objects.blob(node.id)?.bytes().clone();
            let entry = match node.mode {
                FileMode::Symlink => FileEntry::Link(str::from_utf8(&bytes)?.into()),
                mode => FileEntry::File {
                    bytes,
                    executable: mode == FileMode::Executable,
                },
            };
            content.0.insert(edit.path, entry);
        }
        Ok(content)
    }

    /// Replaces each symlink that leaves the folder with its target's files in `resolved`, because
    /// it would lead somewhere else in a copy. A link that `resolved` has no files for is kept.
    pub(super) fn copy_link_targets(
        &mut self,
        resolved: impl FnOnce() -> Result<Files>,
    ) -> Result<()> {
        let leaving: Vec<String> = (self.0.iter())
            .filter(|(path, entry)| entry.leaves_folder(path))
            .map(|(path, _)| path.clone())
            .collect();
        if leaving.is_empty() {
            return Ok(());
        }
        let resolved = resolved()?;
        for link in leaving {
            let mut targets = Files::new();
            let folder = format!("{link}/");
            files::copy_into(&mut targets, &folder, &files::subfolder(&resolved, &folder))?;
            let file = resolved.get_key_value(&link);
            targets.extend(file.map(|(path, blob)| (path.clone(), blob.clone())));
            if !targets.is_empty() {
                self.0.remove(&link);
                self.0.extend(Self::from(targets).0);
            }
        }
        Ok(())
    }

    /// Returns whether there is a symlink at `path` that leaves the folder.
    pub(super) fn links_outside(&self, path: &str) -> bool {
        self.0.contains_key(path) && self.resolve_links(path).is_none()
    }

    /// Follows symlinks from `path` within the folder, and returns the path of the resulting file.
    fn resolve_links(&self, path: &str) -> Option<String> {
        let follow_link = |path: &String| match self.0.get(path)? {
            FileEntry::Link(target) => files::join(&format!("{path}/.."), target.to_str()?),
            _ => None,
        };
        let last = std::iter::successors(Some(path.to_owned()), follow_link)
            .take(limits::PATH_DEPTH)
            .last()?;
        (!matches!(self.0.get(&last)?, FileEntry::Link(_))).then_some(last)
    }

    pub(super) fn read(&self, path: &str) -> Result<Option<Bytes>> {
        match self.resolve_links(path).and_then(|path| self.0.get(&path)) {
            Some(FileEntry::File { bytes, .. }) => Ok(Some(bytes.clone())),
            Some(FileEntry::OnDisk { size, .. }) if *size > limits::FILE_BYTES => {
                bail!(
                    "{path} is over the limit of {}; shorten it",
                    limits::format_size(limits::FILE_BYTES)
                )
            }
            Some(FileEntry::OnDisk { path, .. }) => Ok(Some(
                fs::read(path)
                    .with_context(|| format!("can't read {}", display_path(path)))?
                    .into(),
            )),
            Some(FileEntry::Link(_)) | None => Ok(None),
        }
    }

    /// Returns the files as an archive would have them. Fails for a path that it can't have.
    pub(super) fn to_files(&self) -> Result<Files> {
        let mut files = Files::new();
        for path in self.0.keys() {
            let parsed = (path.parse::<PackagePath>())
                .map_err(|problem| anyhow!("the path {path:?} {problem}; rename it"))?;
            files.extend(self.read(path)?.map(|bytes| (parsed, Blob::new(bytes))));
        }
        Ok(files)
    }

    /// Sets the content of the file at `path`, or of the file that it links to.
    pub(super) fn set(&mut self, path: &str, text: String) {
        let path = self.resolve_links(path).unwrap_or_else(|| path.to_owned());
        let executable = matches!(
            self.0.get(&path),
            Some(
                FileEntry::File {
                    executable: true,
                    ..
                } | FileEntry::OnDisk {
                    executable: true,
                    ..
                }
            )
        );
        self.0.insert(
            path,
            FileEntry::File {
                bytes: text.into(),
                executable,
            },
        );
    }

    /// Replaces the scalar at `pointer` in the file at `path`, and keeps all other bytes unchanged.
    pub(super) fn set_scalar(
        &mut self,
        path: &str,
        language: Language,
        pointer: &str,
        value: &str,
    ) -> Result<()> {
        let bytes = self.read(path)?.unwrap_or_default();
        let edited = Editor::new(&bytes, language).and_then(|file| file.set(pointer, value));
        self.set(path, edited.with_context(|| path.to_owned())?);
        Ok(())
    }

    /// Creates the folder `top` and writes the files into it.
    pub(super) fn write(&self, top: &Path) -> Result<()> {
        fs::create_dir(top)?;
        // All folders are created first, so that no symlink can redirect a later file outside
        // `top`.
        for (folder, _) in self.0.keys().filter_map(|path| path.rsplit_once('/')) {
            fs::create_dir_all(top.join(folder))?;
        }
        for (name, entry) in &self.0 {
            entry.write(&top.join(name)).with_context(|| name.clone())?;
        }
        Ok(())
    }
}
