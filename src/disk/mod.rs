//! Writing a file so that a reader, or a crash, finds the old content or the new and nothing between.

mod scratch;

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

pub(crate) use self::scratch::Scratch;

/// A file that is written and has yet to get its name. Dropping it deletes it.
pub(crate) struct Draft(NamedTempFile);

impl Draft {
    /// `folder` has to be on the file system where the draft will be placed.
    pub(crate) fn new(folder: &Path, bytes: &[u8]) -> io::Result<Self> {
        Self::with_mode(folder, bytes, 0o666)
    }

    /// A draft for its owner's eyes only.
    pub(crate) fn private(folder: &Path, bytes: &[u8]) -> io::Result<Self> {
        Self::with_mode(folder, bytes, 0o600)
    }

    fn with_mode(folder: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        let mut file = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        // The wrapper's errors name the draft, so the same failure would never read the same twice.
        file.as_file_mut().write_all(bytes)?;
        Ok(Self(file))
    }

    /// Takes the place of whatever is at `path`.
    pub(crate) fn place(self, path: &Path) -> io::Result<()> {
        self.0.persist(path).map(drop).map_err(|error| error.error)
    }

    /// As [`Self::place`], but fails if something is at `path`.
    pub(crate) fn place_new(self, path: &Path) -> io::Result<()> {
        self.0.persist_noclobber(path)?;
        Ok(())
    }

    /// As [`Self::place`], and returns once the change is on the disk.
    pub(crate) fn place_durably(self, path: &Path) -> io::Result<()> {
        self.0.as_file().sync_all()?;
        self.place(path)?;
        sync_folder(parent(path))
    }
}

/// Replaces the file at `path`, and returns once the change is on the disk.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    Draft::new(parent(path), bytes)
        .and_then(|draft| draft.place_durably(path))
        .with_context(|| format!("can't write {}", path.display()))
}

/// As [`write_whole`], for content in JSON that is too large to be held in memory twice.
pub(crate) fn write_json(path: &Path, content: &impl Serialize) -> Result<()> {
    let write = || {
        let draft = Draft::new(parent(path), &[])?;
        let mut file = BufWriter::with_capacity(1 << 16, draft.0.as_file());
        serde_json::to_writer(&mut file, content)?;
        file.into_inner()?;
        draft.place_durably(path)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Has `make` create a folder, a link or a file beside `path`, and then moves that there.
pub(crate) fn stage(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let stage = TempDir::with_prefix_in(".charthouse-", parent(path))?;
    let draft = stage.path().join("draft");
    make(&draft)?;
    Ok(fs::rename(draft, path)?)
}

/// Deletes what killed processes left in `folder`, where nobody may be writing now.
pub(crate) fn discard_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Makes the names in `folder` durable, where the file system has a way to.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        other => other,
    }
}

/// Waits until no other process has locked `folder`. The lock lasts until the result is dropped.
pub(crate) fn lock_folder(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    folder.lock()?;
    Ok(folder)
}

/// The folder that holds `path`, even if that is a bare name.
pub(crate) fn parent(path: &Path) -> &Path {
    let parent = path.parent().filter(|it| !it.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// `None` if the file is not there.
pub(crate) fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The file's content, if it has `size` bytes and the kernel has all of them in memory. It never waits.
#[cfg(target_os = "linux")]
pub(crate) fn read_from_memory(path: &Path, size: u64) -> Option<Vec<u8>> {
    use rustix::{
        fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
        io::{ReadWriteFlags, preadv2},
    };
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::CACHED).ok()?;
    let mut bytes = vec![0; usize::try_from(size).ok()?];
    // A file that is too long spills into the second.
    let mut spill = [0];
    let places = &mut [&mut bytes[..], &mut spill].map(io::IoSliceMut::new);
    let read = preadv2(file, places, 0, ReadWriteFlags::NOWAIT).ok()?;
    (read == bytes.len()).then_some(bytes)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn read_from_memory(_: &Path, _: u64) -> Option<Vec<u8>> {
    None
}
