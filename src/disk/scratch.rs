//! Temporary folders that do not pile up when their process is killed.

use std::{
    env,
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use anyhow::{Context, Result};
use tempfile::TempDir;

const PREFIX: &str = "charthouse-scratch-";

/// A folder for its owner's eyes only. It is removed when dropped, or else by whoever makes the next.
pub(crate) struct Scratch {
    folder: TempDir,
    /// On the folder itself, which also keeps systemd-tmpfiles from ageing files out of it.
    _lock: File,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let parent = env::temp_dir();
        remove_abandoned(&parent);
        Self::new_in(&parent).with_context(|| {
            let parent = parent.display();
            format!("can't make a folder in {parent}; set TMPDIR to one that can be written")
        })
    }

    fn new_in(parent: &Path) -> Result<Self> {
        loop {
            let folder = (tempfile::Builder::new().prefix(PREFIX))
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            let lock = super::lock_folder(folder.path());
            // Until it was locked, another process could take it for abandoned.
            if folder.path().exists() {
                let _lock = lock?;
                return Ok(Self { folder, _lock });
            }
        }
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && (entry.metadata()).is_ok_and(|it| it.is_dir() && it.uid() == user)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}
