//! Archives that no record names. After the ledger was lost, one may be the only copy of a version.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Archives, Release};
use crate::{
    disk::{self, unless_absent},
    domain::Digest,
};

pub(super) const SET_ASIDE: &str = "set-aside";

impl Archives {
    pub(crate) fn set_aside_folder(&self) -> PathBuf {
        disk::parent(self.folder()).join(SET_ASIDE)
    }

    /// The archives that were set aside.
    pub(crate) fn set_aside(&self) -> io::Result<Vec<PathBuf>> {
        let entries = unless_absent(fs::read_dir(self.set_aside_folder()))?;
        (entries.into_iter().flatten())
            .map(|entry| Ok(entry?.path()))
            .collect()
    }

    /// Moves the archive at `path` to where nothing serves or deletes it, but for a removal.
    pub(crate) fn put_aside(&self, path: &Path) -> Result<()> {
        let folder = self.set_aside_folder();
        let target = folder.join(path.file_name().unwrap_or_default());
        (fs::create_dir_all(&folder).and_then(|()| fs::rename(path, target)))
            .with_context(|| format!("can't move {} to {}", path.display(), folder.display()))
    }

    /// Takes back the archive of `release`, if it was set aside. A restored ledger names it again.
    pub(crate) fn take_back(&self, release: &Release) -> Result<()> {
        let path = (self.set_aside_folder()).join(format!("{}.tgz", release.sha256));
        if let Some(bytes) = unless_absent(fs::read(&path))?
            && Digest::of(&bytes) == release.sha256
        {
            self.put(release.sha256, &bytes)?;
            self.flush()?;
            fs::remove_file(path)?;
        }
        Ok(())
    }
}
