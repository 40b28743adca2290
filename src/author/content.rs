//! A version's files as git would hold them: unlike in an archive, modes and symlinks stay.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use bytes::Bytes;

use super::{
    edit::{Editor, Language},
    workspace::shown,
};
use crate::{
    domain::{Files, files, limits},
    history::{Mode, Node, Objects},
};

#[derive(PartialEq)]
pub(super) enum Entry {
    File {
        bytes: Bytes,
        executable: bool,
    },
    /// A file that is read only when it is needed.
    OnDisk {
        path: PathBuf,
        size: usize,
        executable: bool,
    },
    Link(PathBuf),
}

impl Entry {
    pub(super) fn loaded(self) -> Result<Self> {
        let Self::OnDisk {
            path, executable, ..
        } = self
        else {
            return Ok(self);
        };
        let bytes = fs::read(&path).with_context(|| format!("can't read {}", shown(&path)))?;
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

/// Entries by their path from the version's folder.
#[derive(Default)]
pub(super) struct Content(pub(super) BTreeMap<String, Entry>);

impl From<Files> for Content {
    fn from(files: Files) -> Self {
        let entry = |bytes: &Bytes| Entry::File {
            bytes: bytes.clone(),
            executable: false,
        };
        Self(
            files
                .into_iter()
                .map(|(path, blob)| (path, entry(blob.bytes())))
                .collect(),
        )
    }
}

impl Content {
    /// All below `top` but `.git`, sockets, pipes and devices.
    pub(super) fn from_disk(top: &Path) -> Result<Self> {
        let mut content = Self::default();
        let mut pending = vec![(String::new(), top.to_owned())];
        while let Some((prefix, folder)) = pending.pop() {
            for entry in
                fs::read_dir(&folder).with_context(|| format!("can't read {}", shown(&folder)))?
            {
                let entry = entry?;
                let (name, path, about) = (entry.file_name(), entry.path(), entry.metadata()?);
                let name = name
                    .to_str()
                    .with_context(|| format!("{} is not UTF-8; rename it", shown(&path)))?;
                let key = format!("{prefix}{name}");
                if name == ".git" {
                    continue;
                }
                if about.is_dir() {
                    pending.push((key + "/", path));
                } else if about.is_symlink() {
                    content.0.insert(key, Entry::Link(fs::read_link(path)?));
                } else if about.is_file() {
                    let executable = about.permissions().mode() & 0o100 != 0;
                    content.0.insert(
                        key,
                        Entry::OnDisk {
                            path,
                            size: about.len().try_into()?,
                            executable,
                        },
                    );
                }
            }
        }
        Ok(content)
    }

    pub(super) fn from_git(objects: &Objects, folder: Node) -> Result<Self> {
        let mut content = Self::default();
        let edits = objects.edits(None, Some(folder))?;
        if !edits.is_whole {
            bail!(
                "it is over the limit of {} files; start from another version",
                limits::VERSION_FILES
            );
        }
        for edit in edits.files {
            let Some(node) = edit.is.filter(|node| node.mode != Mode::Submodule) else {
                continue;
            };
            if let Some(fault) = files::path_fault(&edit.path) {
                bail!(
                    "the path {:?} {fault}; start from another version",
                    edit.path
                );
            }
            let bytes = objects.blob(node.id)?.bytes().clone();
            let entry = match node.mode {
                Mode::Symlink => Entry::Link(str::from_utf8(&bytes)?.into()),
                mode => Entry::File {
                    bytes,
                    executable: mode == Mode::Executable,
                },
            };
            content.0.insert(edit.path, entry);
        }
        Ok(content)
    }

    /// The file that `path` is, or links to within the folder.
    fn target(&self, path: &str) -> Option<String> {
        let hop = |path: &String| match self.0.get(path)? {
            Entry::Link(target) => files::join(&format!("{path}/.."), target.to_str()?),
            _ => None,
        };
        let last = std::iter::successors(Some(path.to_owned()), hop)
            .take(limits::PATH_DEPTH)
            .last()?;
        (!matches!(self.0.get(&last)?, Entry::Link(_))).then_some(last)
    }

    pub(super) fn read(&self, path: &str) -> Result<Option<Bytes>> {
        match self.target(path).and_then(|path| self.0.get(&path)) {
            Some(Entry::File { bytes, .. }) => Ok(Some(bytes.clone())),
            Some(Entry::OnDisk { size, .. }) if *size > limits::FILE_BYTES => {
                bail!(
                    "{path} is over the limit of {}; shorten it",
                    limits::size(limits::FILE_BYTES)
                )
            }
            Some(Entry::OnDisk { path, .. }) => Ok(Some(
                fs::read(path)
                    .with_context(|| format!("can't read {}", shown(path)))?
                    .into(),
            )),
            Some(Entry::Link(_)) | None => Ok(None),
        }
    }

    /// Gives the file at `path`, or the one that it links to, other bytes.
    pub(super) fn set(&mut self, path: &str, text: String) {
        let path = self.target(path).unwrap_or_else(|| path.to_owned());
        let executable = matches!(
            self.0.get(&path),
            Some(
                Entry::File {
                    executable: true,
                    ..
                } | Entry::OnDisk {
                    executable: true,
                    ..
                }
            )
        );
        self.0.insert(
            path,
            Entry::File {
                bytes: text.into(),
                executable,
            },
        );
    }

    /// Replaces the scalar at `pointer` in the file at `path`, and leaves its other bytes alone.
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

    /// Makes the folder `top`.
    pub(super) fn write(&self, top: &Path) -> Result<()> {
        fs::create_dir(top)?;
        // With every folder made first, no link can lead a later entry out of `top`.
        for (folder, _) in self.0.keys().filter_map(|path| path.rsplit_once('/')) {
            fs::create_dir_all(top.join(folder))?;
        }
        for (name, entry) in &self.0 {
            entry.write(&top.join(name)).with_context(|| name.clone())?;
        }
        Ok(())
    }
}
