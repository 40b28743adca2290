//! Writes a set of files and folders so that either all or none are changed, and never overwrites a
//! user's work.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use charthouse_core::VersionId;

use super::{
    file_tree::{FileEntry, FileTree},
    outcome::{WriteAction, WrittenPath},
    paths::display_path,
};
use crate::{
    registry::history::FileEdit,
    sys::disk::{create_atomic, parent},
};

enum PlannedChange {
    Folder(FileTree),
    /// A file or symlink that git tracks, so it can be replaced without losing work.
    Tracked {
        old: Option<FileEntry>,
        new: Option<FileEntry>,
    },
    File {
        old: Option<Vec<u8>>,
        new: Option<String>,
    },
}

/// The changes that a command plans to write.
#[derive(Default)]
pub(super) struct Changes {
    planned: Vec<(PathBuf, PlannedChange)>,
    versions: Vec<(VersionId, Vec<String>)>,
}

impl Changes {
    pub(super) fn create_version(&mut self, path: PathBuf, id: &VersionId, content: FileTree) {
        self.versions
            .push((id.clone(), content.0.keys().cloned().collect()));
        self.planned.push((path, PlannedChange::Folder(content)));
    }

    /// Registers `id` to be validated after writing, although its folder is not new.
    pub(super) fn expect_version(&mut self, id: &VersionId, files: Vec<String>) {
        self.versions.push((id.clone(), files));
    }

    /// Plans the changes that turn `old` into `new`. Other files in the folder are kept.
    pub(super) fn replace_folder(
        &mut self,
        top: &Path,
        mut old: FileTree,
        new: FileTree,
    ) -> Result<()> {
        let mut written = Vec::new();
        for (path, new) in new.0 {
            let (old, new) = (old.0.remove(&path), Some(new.loaded()?));
            if old != new {
                written.push((top.join(path), PlannedChange::Tracked { old, new }));
            }
        }
        // Deletions come first, because a new folder may have the name of a deleted file.
        for (path, old) in old.0 {
            let (old, new) = (Some(old), None);
            self.planned
                .push((top.join(path), PlannedChange::Tracked { old, new }));
        }
        self.planned.extend(written);
        Ok(())
    }

    /// Returns the tracked files that will be deleted.
    pub(super) fn deleted(&self) -> impl Iterator<Item = &Path> {
        (self.planned.iter())
            .filter(|(_, change)| matches!(change, PlannedChange::Tracked { new: None, .. }))
            .map(|(path, _)| path.as_path())
    }

    /// Returns each new version, with the paths of its files.
    pub(super) fn versions(&self) -> &[(VersionId, Vec<String>)] {
        &self.versions
    }

    pub(super) fn create_file(&mut self, path: PathBuf, text: String) {
        self.planned.push((
            path,
            PlannedChange::File {
                old: None,
                new: Some(text),
            },
        ));
    }

    /// Plans to replace a file with the result of `edit`. A missing file is read as empty, and a
    /// file that becomes empty is deleted.
    pub(super) fn edit_file(
        &mut self,
        path: PathBuf,
        edit: impl FnOnce(&[u8]) -> Result<String>,
    ) -> Result<()> {
        let old = read(&path)?;
        let before = old.as_deref().unwrap_or_default();
        let new = edit(before).with_context(|| display_path(&path))?;
        if new.as_bytes() != before {
            let new = Some(new).filter(|text| !text.is_empty());
            self.planned.push((path, PlannedChange::File { old, new }));
        }
        Ok(())
    }

    /// Returns the changes as edits to a git tree, for a registry that has no work tree.
    /// `exists` tells whether the tree has anything at a path.
    pub(super) fn into_edits(self, exists: impl Fn(&str) -> bool) -> Result<Vec<FileEdit>> {
        let mut edits = Vec::new();
        for (path, change) in self.planned {
            let path = path.to_str().context("a path is not UTF-8; rename it")?;
            let mut add = |path: String, entry: Option<FileEntry>| {
                let content = entry.map(FileEntry::into_git).transpose()?;
                edits.push(FileEdit { path, content });
                anyhow::Ok(())
            };
            match change {
                PlannedChange::Folder(_) if exists(path) => {
                    bail!("the registry already has something else at {path}; move it away")
                }
                PlannedChange::Folder(content) => (content.0.into_iter())
                    .try_for_each(|(name, entry)| add(format!("{path}/{name}"), Some(entry)))?,
                PlannedChange::Tracked { new, .. } => add(path.to_owned(), new)?,
                PlannedChange::File { new, .. } => add(path.to_owned(), new.map(FileEntry::plain))?,
            }
        }
        Ok(edits)
    }

    /// Writes all the changes and then calls `confirm`. If either step fails, rolls everything
    /// back.
    pub(super) fn apply(self, confirm: impl FnOnce() -> Result<()>) -> Result<Vec<WrittenPath>> {
        let mut rollback = Rollback::default();
        let mut written = Vec::new();
        for (path, change) in self.planned {
            let displayed = display_path(&path);
            let action = rollback
                .write(path, change)
                .with_context(|| format!("can't write {displayed}"))?;
            written.push(WrittenPath {
                path: displayed,
                action,
            });
        }
        confirm()?;
        rollback.0.clear();
        Ok(written)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.symlink_metadata() {
        Ok(metadata) if !metadata.is_file() => {
            bail!(
                "{} is not a regular file; replace it with one",
                display_path(path)
            )
        }
        Ok(_) => {
            Ok(Some(fs::read(path).with_context(|| {
                format!("can't read {}", display_path(path))
            })?))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("can't read {}", display_path(path))),
    }
}

fn set_file(path: &Path, bytes: Option<&[u8]>) -> Result<()> {
    let Some(bytes) = bytes else {
        return Ok(fs::remove_file(path)?);
    };
    create_atomic(path, |temp_path| {
        fs::write(temp_path, bytes)?;
        Ok(path.metadata().map_or(Ok(()), |old| {
            fs::set_permissions(temp_path, old.permissions())
        })?)
    })
}

fn set_entry(path: &Path, entry: Option<FileEntry>) -> Result<()> {
    let Some(entry) = entry else {
        fs::remove_file(path)?;
        // As git does, remove the folders that are now empty.
        let _kept = path.ancestors().skip(1).try_for_each(fs::remove_dir);
        return Ok(());
    };
    fs::create_dir_all(parent(path))?;
    create_atomic(path, |temp_path| Ok(entry.write(temp_path)?))
}

enum UndoStep {
    Tracked(Option<FileEntry>),
    Parent,
    Folder,
    File(Option<Vec<u8>>),
}

/// The changes written so far. Dropping this value rolls them back.
#[derive(Default)]
struct Rollback(Vec<(PathBuf, UndoStep)>);

impl Rollback {
    fn write(&mut self, path: PathBuf, change: PlannedChange) -> Result<WriteAction> {
        let missing: Vec<&Path> = path
            .ancestors()
            .skip(1)
            .take_while(|ancestor| !ancestor.exists())
            .collect();
        for parent in missing.into_iter().rev() {
            fs::create_dir(parent)?;
            self.0.push((parent.to_owned(), UndoStep::Parent));
        }
        let is_new = !matches!(
            change,
            PlannedChange::File { old: Some(_), .. } | PlannedChange::Tracked { old: Some(_), .. }
        );
        if is_new && path.symlink_metadata().is_ok() {
            bail!("it already exists; move it away");
        }
        let action = |remains: bool| match remains {
            _ if is_new => WriteAction::Created,
            true => WriteAction::Edited,
            false => WriteAction::Deleted,
        };
        let (action, undo) = match change {
            PlannedChange::Tracked { old, new } => {
                let action = action(new.is_some());
                set_entry(&path, new)?;
                (action, UndoStep::Tracked(old))
            }
            PlannedChange::Folder(content) => {
                create_atomic(&path, |temp_path| content.write(temp_path))?;
                (WriteAction::Created, UndoStep::Folder)
            }
            PlannedChange::File { old, new } => {
                if read(&path)? != old {
                    bail!("it changed while this command was running; run the command again");
                }
                set_file(&path, new.as_ref().map(String::as_bytes))?;
                (action(new.is_some()), UndoStep::File(old))
            }
        };
        self.0.push((path, undo));
        Ok(action)
    }
}

impl Drop for Rollback {
    fn drop(&mut self) {
        for (path, undo) in self.0.drain(..).rev() {
            let result = match undo {
                UndoStep::Tracked(old) => set_entry(&path, old),
                UndoStep::Parent if !path.exists() => Ok(()),
                UndoStep::Parent => fs::remove_dir(&path).map_err(Into::into),
                UndoStep::Folder => fs::remove_dir_all(&path).map_err(Into::into),
                UndoStep::File(old) => set_file(&path, old.as_deref()),
            };
            if let Err(error) = result {
                tracing::warn!("can't restore {path:?}: {error}");
            }
        }
    }
}
