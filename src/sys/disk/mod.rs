//! File system helpers. Files are written atomically, so that a reader sees either the old content
//! or the new content, even after a crash.

mod temp_folder;

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::{NamedTempFile, TempDir};

const PREFIX: &str = ".draft-";

pub(crate) use self::temp_folder::TempFolder;

/// A fully written temporary file that has not been moved to its final path. Dropping it deletes
/// it.
pub(crate) struct TempFile(NamedTempFile);

impl TempFile {
    /// Writes `bytes` to a temporary file in `folder`, which must be on the same file system as the
    /// final path.
    pub(crate) fn new(folder: &Path, bytes: &[u8]) -> io::Result<Self> {
        Self::with_mode(folder, bytes, 0o666)
    }

    /// Like [`Self::new`], but only the owner can read the file.
    pub(crate) fn private(folder: &Path, bytes: &[u8]) -> io::Result<Self> {
        Self::with_mode(folder, bytes, 0o600)
    }

    fn with_mode(folder: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        let mut file = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        // Write to the inner file, because the wrapper's errors include the random file name and
        // would make every occurrence of the same failure read differently.
        file.as_file_mut().write_all(bytes)?;
        Ok(Self(file))
    }

    /// Moves the file to `path`, replacing any file that is there.
    pub(crate) fn persist(self, path: &Path) -> io::Result<()> {
        self.0.persist(path).map(drop).map_err(|error| error.error)
    }

    /// Like [`Self::persist`], but fails if `path` already exists.
    pub(crate) fn persist_new(self, path: &Path) -> io::Result<()> {
        self.0.persist_noclobber(path)?;
        Ok(())
    }

    /// Like [`Self::persist`], but also waits until the change is flushed to disk.
    pub(crate) fn persist_durably(self, path: &Path) -> io::Result<()> {
        self.0.as_file().sync_all()?;
        self.persist(path)?;
        sync_folder(parent(path))
    }
}

/// Atomically replaces the file at `path`, and waits until the change is flushed to disk.
pub(crate) fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_file(path, bytes).with_context(|| format!("can't write {}", path.display()))
}

/// Like [`write_atomic`], for a caller that handles some errors. They don't name the file.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    TempFile::new(parent(path), bytes)?.persist_durably(path)
}

/// Like [`write_atomic`], but streams JSON, for content that is too large to keep in memory twice.
pub(crate) fn write_json_atomic(path: &Path, content: &impl Serialize) -> Result<()> {
    let write = || {
        let temp = TempFile::new(parent(path), &[])?;
        let mut file = BufWriter::with_capacity(1 << 16, temp.0.as_file());
        serde_json::to_writer(&mut file, content)?;
        file.into_inner()?;
        temp.persist_durably(path)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Calls `make` to create a folder, symlink or file at a temporary path next to `path`, and then
/// renames it to `path`.
pub(crate) fn create_atomic(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let staging_folder = TempDir::with_prefix_in(PREFIX, parent(path))?;
    let temp = staging_folder.path().join("draft");
    make(&temp)?;
    Ok(fs::rename(temp, path)?)
}

/// Deletes the temporary files that killed processes left in `folder`. No process may be writing to
/// the folder during the call.
pub(crate) fn remove_temp_files(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes())
        {
            match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(entry.path())?,
                false => fs::remove_file(entry.path())?,
            }
        }
    }
    Ok(())
}

/// Flushes the directory entries of `folder` to disk, if the file system supports that.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        other => other,
    }
}

/// Waits for an exclusive lock on `folder`. The lock is held until the result is dropped.
pub(crate) fn lock_folder(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    folder.lock()?;
    Ok(folder)
}

/// Returns the folder that contains `path`, which is `.` for a bare file name.
pub(crate) fn parent(path: &Path) -> &Path {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Converts a "not found" error into `None`.
pub(crate) fn none_if_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Returns the file's content if it has `size` bytes and is entirely in the kernel's page cache.
/// Never blocks on disk I/O.
#[cfg(target_os = "linux")]
pub(crate) fn read_if_cached(path: &Path, size: u64) -> Option<Vec<u8>> {
    use rustix::{
        fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
        io::{ReadWriteFlags, preadv2},
    };
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::CACHED).ok()?;
    let mut bytes = vec![0; usize::try_from(size).ok()?];
    // If the file is longer than `size`, the read continues into this second buffer.
    let mut overflow = [0];
    let buffers = &mut [&mut bytes[..], &mut overflow].map(io::IoSliceMut::new);
    let read = preadv2(file, buffers, 0, ReadWriteFlags::NOWAIT).ok()?;
    (read == bytes.len()).then_some(bytes)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn read_if_cached(_: &Path, _: u64) -> Option<Vec<u8>> {
    None
}
