//! Keeps archives that no record refers to. If the ledger was lost, such an archive may be the only
//! copy of a version.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use charthouse_core::Digest;

use super::{Archives, StoredArchive};
use crate::sys::disk::{self, none_if_missing};

pub(super) const SET_ASIDE_FOLDER: &str = "set-aside";

impl Archives {
    pub(crate) fn set_aside_folder(&self) -> PathBuf {
        disk::parent(self.folder()).join(SET_ASIDE_FOLDER)
    }

    /// Returns the paths of the archives that were set aside.
    pub(crate) fn list_set_aside(&self) -> io::Result<Vec<PathBuf>> {
        let entries = none_if_missing(fs::read_dir(self.set_aside_folder()))?;
        (entries.into_iter().flatten())
            .map(|entry| Ok(entry?.path()))
            .collect()
    }

    /// Moves the archive at `path` to the set-aside folder, where it is not served and only a
    /// removal deletes it.
    pub(crate) fn move_aside(&self, path: &Path) -> Result<()> {
        let folder = self.set_aside_folder();
        let target = folder.join(path.file_name().unwrap_or_default());
        (fs::create_dir_all(&folder).and_then(|()| fs::rename(path, target)))
            .with_context(|| format!("can't move {} to {}", path.display(), folder.display()))
    }

    /// Moves `archive` back if it was set aside. This is needed when a restored ledger refers to it
    /// again.
    pub(crate) fn restore_set_aside(&self, archive: &StoredArchive) -> Result<()> {
        let path = (self.set_aside_folder()).join(format!("{}.tgz", archive.sha256));
        if let Some(bytes) = none_if_missing(fs::read(&path))?
            && Digest::of(&bytes) == archive.sha256
        {
            self.put(archive.sha256, &bytes)?;
            self.flush()?;
            fs::remove_file(path)?;
        }
        Ok(())
    }
}
