//! Writing files so that a crash leaves the old content or the new, and nothing between.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};

/// Replaces the file at `path`, and returns once the change is on the disk.
///
/// The draft has a fixed name, so one that a crash leaves behind is overwritten the next time.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let draft = path.with_added_extension("draft");
        let mut file = File::create(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        path.parent().map_or(Ok(()), sync_folder)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Makes the names in `folder` durable, where the system has a way to.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}
