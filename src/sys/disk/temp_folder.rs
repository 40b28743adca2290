//! Temporary folders that are cleaned up even if their process is killed.

use std::{
    env,
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use anyhow::{Context, Result};
use tempfile::TempDir;

const PREFIX: &str = "charthouse-scratch-";

/// A temporary folder that only its owner can access. It is removed when dropped. If the process is
/// killed, the next process that creates such a folder removes it.
pub(crate) struct TempFolder {
    folder: TempDir,
    /// A lock on the folder itself, which also stops systemd-tmpfiles from deleting old files in
    /// it.
    _lock: File,
}

impl TempFolder {
    pub(crate) fn new() -> Result<Self> {
        let parent = env::temp_dir();
        remove_abandoned(&parent);
        Self::new_in(&parent).with_context(|| {
            let parent = parent.display();
            format!("can't create a temporary folder in {parent}; set TMPDIR to a writable folder")
        })
    }

    fn new_in(parent: &Path) -> Result<Self> {
        loop {
            let folder = (tempfile::Builder::new().prefix(PREFIX))
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent)?;
            let lock = super::lock_folder(folder.path());
            // Before the lock was taken, another process may have removed the folder as abandoned.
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
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes())
            && (entry.metadata()).is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == user)
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}
