//! Writing several files and folders, all or none, and never over a user's work.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::{
    content::{Content, Entry},
    workspace::shown,
};
use crate::{
    disk::{parent, stage},
    domain::VersionId,
};

/// One file or folder that was changed.
#[derive(Debug, Serialize)]
pub(crate) struct Written {
    pub(crate) path: String,
    /// `created`, `edited` or `deleted`.
    pub(crate) action: &'static str,
}

enum Change {
    Folder(Content),
    /// A file or a link that git has, and so can be lost without harm.
    Tracked {
        was: Option<Entry>,
        is: Option<Entry>,
    },
    File {
        was: Option<Vec<u8>>,
        is: Option<String>,
    },
}

/// What a command is going to write.
#[derive(Default)]
pub(super) struct Changes {
    planned: Vec<(PathBuf, Change)>,
    versions: Vec<(VersionId, Vec<String>)>,
}

impl Changes {
    pub(super) fn create_version(&mut self, path: PathBuf, id: &VersionId, content: Content) {
        self.versions
            .push((id.clone(), content.0.keys().cloned().collect()));
        self.planned.push((path, Change::Folder(content)));
    }

    /// Has `id` judged, though its folder is not new.
    pub(super) fn expect_version(&mut self, id: &VersionId, files: Vec<String>) {
        self.versions.push((id.clone(), files));
    }

    /// Plans the differences from `was` to `is`. Other files in the folder stay.
    pub(super) fn replace_folder(
        &mut self,
        top: &Path,
        mut was: Content,
        is: Content,
    ) -> Result<()> {
        let mut written = Vec::new();
        for (path, is) in is.0 {
            let (was, is) = (was.0.remove(&path), Some(is.loaded()?));
            if was != is {
                written.push((top.join(path), Change::Tracked { was, is }));
            }
        }
        // These go first, since a folder may take the name of one.
        for (path, was) in was.0 {
            let (was, is) = (Some(was), None);
            self.planned
                .push((top.join(path), Change::Tracked { was, is }));
        }
        self.planned.extend(written);
        Ok(())
    }

    /// Each new version, with the paths of its files.
    pub(super) fn versions(&self) -> &[(VersionId, Vec<String>)] {
        &self.versions
    }

    pub(super) fn create_file(&mut self, path: PathBuf, text: String) {
        self.planned.push((
            path,
            Change::File {
                was: None,
                is: Some(text),
            },
        ));
    }

    /// Plans what `edit` makes of a file. A missing file reads as empty, and an emptied one goes.
    pub(super) fn edit_file(
        &mut self,
        path: PathBuf,
        edit: impl FnOnce(&[u8]) -> Result<String>,
    ) -> Result<()> {
        let was = read(&path)?;
        let before = was.as_deref().unwrap_or_default();
        let is = edit(before).with_context(|| shown(&path))?;
        if is.as_bytes() != before {
            let is = Some(is).filter(|text| !text.is_empty());
            self.planned.push((path, Change::File { was, is }));
        }
        Ok(())
    }

    /// Writes everything and calls `confirm`. If either fails, all is put back as it was.
    pub(super) fn apply(self, confirm: impl FnOnce() -> Result<()>) -> Result<Vec<Written>> {
        let mut undo = Undo::default();
        let mut written = Vec::new();
        for (path, change) in self.planned {
            let shown = shown(&path);
            let action = undo
                .write(path, change)
                .with_context(|| format!("can't write {shown}"))?;
            written.push(Written {
                path: shown,
                action,
            });
        }
        confirm()?;
        undo.0.clear();
        Ok(written)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.symlink_metadata() {
        Ok(about) if !about.is_file() => {
            bail!("{} is not a regular file; replace it with one", shown(path))
        }
        Ok(_) => Ok(Some(
            fs::read(path).with_context(|| format!("can't read {}", shown(path)))?,
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("can't read {}", shown(path))),
    }
}

fn set_file(path: &Path, bytes: Option<&[u8]>) -> Result<()> {
    let Some(bytes) = bytes else {
        return Ok(fs::remove_file(path)?);
    };
    stage(path, |draft| {
        fs::write(draft, bytes)?;
        Ok(path
            .metadata()
            .map_or(Ok(()), |old| fs::set_permissions(draft, old.permissions()))?)
    })
}

fn set_entry(path: &Path, entry: Option<Entry>) -> Result<()> {
    let Some(entry) = entry else {
        fs::remove_file(path)?;
        // As in git, an emptied folder goes too.
        let _kept = path.ancestors().skip(1).try_for_each(fs::remove_dir);
        return Ok(());
    };
    fs::create_dir_all(parent(path))?;
    stage(path, |draft| Ok(entry.write(draft)?))
}

enum Done {
    Tracked(Option<Entry>),
    Parent,
    Folder,
    File(Option<Vec<u8>>),
}

/// What has been written so far. Dropping it takes that back.
#[derive(Default)]
struct Undo(Vec<(PathBuf, Done)>);

impl Undo {
    fn write(&mut self, path: PathBuf, change: Change) -> Result<&'static str> {
        let missing: Vec<&Path> = path
            .ancestors()
            .skip(1)
            .take_while(|it| !it.exists())
            .collect();
        for parent in missing.into_iter().rev() {
            fs::create_dir(parent)?;
            self.0.push((parent.to_owned(), Done::Parent));
        }
        let is_new = !matches!(
            change,
            Change::File { was: Some(_), .. } | Change::Tracked { was: Some(_), .. }
        );
        if is_new && path.symlink_metadata().is_ok() {
            bail!("it exists already; move it away");
        }
        let action = |remains: bool| match remains {
            _ if is_new => "created",
            true => "edited",
            false => "deleted",
        };
        let (action, done) = match change {
            Change::Tracked { was, is } => {
                let action = action(is.is_some());
                set_entry(&path, is)?;
                (action, Done::Tracked(was))
            }
            Change::Folder(content) => {
                stage(&path, |draft| content.write(draft))?;
                ("created", Done::Folder)
            }
            Change::File { was, is } => {
                if read(&path)? != was {
                    bail!("it changed meanwhile; run the command again");
                }
                set_file(&path, is.as_ref().map(String::as_bytes))?;
                (action(is.is_some()), Done::File(was))
            }
        };
        self.0.push((path, done));
        Ok(action)
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        for (path, done) in self.0.drain(..).rev() {
            let result = match done {
                Done::Tracked(was) => set_entry(&path, was),
                Done::Parent if !path.exists() => Ok(()),
                Done::Parent => fs::remove_dir(&path).map_err(Into::into),
                Done::Folder => fs::remove_dir_all(&path).map_err(Into::into),
                Done::File(was) => set_file(&path, was.as_deref()),
            };
            if let Err(error) = result {
                tracing::warn!("can't put {path:?} back: {error}");
            }
        }
    }
}
