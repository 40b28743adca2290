//! Stores archives, each under its SHA-256.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, Weak},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use charthouse_core::{Digest, Files, files};
use charthouse_syntax::tgz;
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use super::StoredArchive;
use crate::{
    package,
    sys::{
        cache::{SizedCache, sized_cache},
        disk::{self, TempFile, none_if_missing},
    },
};

const LARGE_BYTES: u64 = 1 << 20;

/// A stored archive is missing, or doesn't match its digest.
#[derive(Debug, thiserror::Error)]
#[error("the stored archive {0} is missing or damaged")]
pub(crate) struct DamagedArchiveError(Digest);

/// The files of the versions that were read last.
pub(crate) type FileCache = SizedCache<Digest, Arc<Files>>;

pub(crate) fn file_cache() -> FileCache {
    sized_cache(32, 8 << 20, |_, files| {
        files::total_bytes(files) + 200 * files.len() + 1
    })
}

struct SharedBytes(Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The stored archives. The indexer adds to them, and requests read them.
pub(crate) struct Archives {
    folder: PathBuf,
    /// The large archives that are being read, so that slow clients share one copy in memory.
    in_use: Mutex<HashMap<Digest, Weak<Vec<u8>>>>,
    /// The CRC-32 of each archive that has passed a SHA-256 check. It detects damage ten times as
    /// fast.
    checksums: RwLock<HashMap<Digest, u32>>,
    unpacked: FileCache,
    unflushed: Mutex<Unflushed>,
    /// An archive stays in this set until it is stored again, read intact, or erased.
    damaged: Mutex<HashSet<Digest>>,
    callback: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

#[derive(Default)]
struct Unflushed {
    archives: HashSet<Digest>,
    /// After a flush has failed, a file may be read correctly from the page cache without being on
    /// disk.
    has_failed: bool,
}

impl Archives {
    /// Opens the archives in `folder`. It writes nothing.
    pub(super) fn at(folder: PathBuf) -> Self {
        Self {
            folder,
            in_use: Mutex::default(),
            checksums: RwLock::default(),
            unpacked: file_cache(),
            unflushed: Mutex::default(),
            damaged: Mutex::default(),
            callback: OnceLock::new(),
        }
    }

    /// Registers `callback`, which is called when an archive is first found to be damaged, rather
    /// than on each read.
    pub(crate) fn on_damage(&self, callback: impl Fn() + Send + Sync + 'static) {
        self.callback.get_or_init(|| Box::new(callback));
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn path(&self, sha256: Digest) -> PathBuf {
        let name = sha256.to_string();
        let mut path = PathBuf::with_capacity(self.folder.as_os_str().len() + 80);
        path.extend([&*self.folder, name[..2].as_ref(), name.as_ref()]);
        path.as_mut_os_string().push(".tgz");
        path
    }

    /// Stores `bytes` under `sha256`. They may be lost in a crash until [`Self::flush`] is called.
    pub(crate) fn put(&self, sha256: Digest, bytes: &[u8]) -> Result<()> {
        let path = self.path(sha256);
        let write = || -> io::Result<()> {
            // Two versions may share an archive, and rewriting a flushed file would expose it to a
            // crash again.
            let is_trusted = !self.unflushed.lock().has_failed;
            if is_trusted && fs::read(&path).is_ok_and(|stored| stored == bytes) {
                return Ok(());
            }
            if !disk::parent(&path).is_dir() {
                fs::create_dir_all(disk::parent(&path))?;
            }
            TempFile::new(&self.folder, bytes)?.persist(&path)
        };
        write().with_context(|| format!("can't write {}", path.display()))?;
        self.unflushed.lock().archives.insert(sha256);
        self.damaged.lock().remove(&sha256);
        Ok(())
    }

    pub(crate) fn flush(&self) -> Result<()> {
        let mut unflushed = self.unflushed.lock();
        unflushed.has_failed = true;
        (self.sync(&unflushed.archives))
            .with_context(|| format!("can't flush {}", self.folder.display()))?;
        *unflushed = Unflushed::default();
        Ok(())
    }

    fn sync(&self, archives: &HashSet<Digest>) -> io::Result<()> {
        // Flushing the whole file system once is much faster than flushing thousands of files.
        #[cfg(target_os = "linux")]
        if archives.len() > 16 {
            return Ok(rustix::fs::syncfs(File::open(&self.folder)?)?);
        }
        for path in archives.iter().map(|sha256| self.path(*sha256)) {
            if let Some(file) = none_if_missing(File::open(&path))? {
                file.sync_all()?;
                disk::sync_folder(disk::parent(&path))?;
            }
        }
        disk::sync_folder(&self.folder)
    }

    /// Returns the archive if it was verified earlier and can be read without waiting for the disk.
    pub(crate) fn read_nonblocking(&self, archive: &StoredArchive) -> Option<Bytes> {
        let checksum = *self.checksums.read().get(&archive.sha256)?;
        let bytes = disk::read_if_cached(&self.path(archive.sha256), archive.size)?;
        (crc32fast::hash(&bytes) == checksum).then(|| bytes.into())
    }

    pub(crate) fn read(&self, archive: &StoredArchive) -> Result<Bytes, DamagedArchiveError> {
        if archive.size < LARGE_BYTES {
            let bytes = self.read_verified(archive)?;
            let checksum = crc32fast::hash(&bytes);
            self.checksums.write().insert(archive.sha256, checksum);
            return Ok(bytes.into());
        }
        let shared = (self.in_use.lock().get(&archive.sha256)).and_then(Weak::upgrade);
        let bytes = shared.map_or_else(|| self.read_verified(archive).map(Arc::new), Ok)?;
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, weak| weak.strong_count() > 0);
        in_use.insert(archive.sha256, Arc::downgrade(&bytes));
        Ok(Bytes::from_owner(SharedBytes(bytes)))
    }

    /// Reads the archive from disk, and checks its SHA-256.
    pub(crate) fn read_verified(
        &self,
        archive: &StoredArchive,
    ) -> Result<Vec<u8>, DamagedArchiveError> {
        match fs::read(self.path(archive.sha256)) {
            Ok(bytes) if Digest::of(&bytes) == archive.sha256 => {
                self.damaged.lock().remove(&archive.sha256);
                Ok(bytes)
            }
            _ => {
                self.mark_damaged(archive.sha256);
                Err(DamagedArchiveError(archive.sha256))
            }
        }
    }

    fn mark_damaged(&self, sha256: Digest) {
        let is_new = self.damaged.lock().insert(sha256);
        if is_new && let Some(callback) = self.callback.get() {
            callback();
        }
    }

    pub(crate) fn files(&self, archive: &StoredArchive) -> Result<Arc<Files>, DamagedArchiveError> {
        self.unpacked.get_or_insert_with(&archive.sha256, || {
            self.files_uncached(archive).map(Arc::new)
        })
    }

    /// Unpacks the archive without caching its files.
    pub(crate) fn files_uncached(
        &self,
        archive: &StoredArchive,
    ) -> Result<Files, DamagedArchiveError> {
        let bytes = self.read_verified(archive)?;
        let layout = package::format(archive.kind).archive_layout();
        tgz::unpack(&bytes, layout).map_err(|_| DamagedArchiveError(archive.sha256))
    }

    /// Marks the archive as damaged if it is missing or has the wrong size. Its contents are not
    /// read.
    pub(super) fn check_size(&self, archive: &StoredArchive) {
        if !fs::metadata(self.path(archive.sha256)).is_ok_and(|file| file.len() == archive.size) {
            self.mark_damaged(archive.sha256);
        }
    }

    /// Returns the archives that were found to be damaged and have not been repaired since.
    pub(crate) fn damaged(&self) -> HashSet<Digest> {
        self.damaged.lock().clone()
    }

    /// Forgets the damage to an archive that no version uses any more.
    pub(crate) fn forget_damage(&self, sha256: Digest) {
        self.damaged.lock().remove(&sha256);
    }

    /// Returns the files in the archive folders whose digest is not in `referenced`.
    pub(super) fn unreferenced(&self, referenced: &HashSet<Digest>) -> io::Result<Vec<PathBuf>> {
        let mut unreferenced = Vec::new();
        for folder in none_if_missing(fs::read_dir(&self.folder))?
            .into_iter()
            .flatten()
        {
            let folder = folder?;
            if !folder.file_type()?.is_dir() {
                continue;
            }
            for file in fs::read_dir(folder.path())? {
                let path = file?.path();
                let sha256 = path
                    .file_stem()
                    .and_then(|stem| stem.to_str()?.parse().ok());
                if !sha256.is_some_and(|sha256| referenced.contains(&sha256)) {
                    unreferenced.push(path);
                }
            }
        }
        Ok(unreferenced)
    }

    pub(super) fn erase<'a>(&self, digests: impl Iterator<Item = &'a Digest>) -> io::Result<()> {
        let erase = |sha256: &Digest| {
            self.unpacked.remove(sha256);
            none_if_missing(fs::remove_file(self.path(*sha256))).map(drop)
        };
        // Try all of them, even if one can't be deleted.
        digests.map(erase).collect::<Vec<_>>().into_iter().collect()
    }

    pub(super) fn keep_only(&self, referenced: &HashSet<Digest>) -> io::Result<()> {
        self.unpacked
            .retain(|sha256, _| referenced.contains(sha256));
        // Try all of them, even if one can't be deleted.
        let deleted: Vec<_> = self
            .unreferenced(referenced)?
            .iter()
            .map(fs::remove_file)
            .collect();
        deleted.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use charthouse_core::Kind;

    use super::*;

    #[test]
    fn a_failed_flush_keeps_archives_pending() {
        let folder = tempfile::tempdir().unwrap();
        let archives = Archives::at(folder.path().join("archives"));
        let (sha256, moved) = (Digest::of("a"), folder.path().join("away"));
        archives.put(sha256, b"a").unwrap();
        fs::rename(&archives.folder, &moved).unwrap();
        archives.flush().unwrap_err();
        assert!(archives.unflushed.lock().archives.contains(&sha256));
        fs::rename(&moved, &archives.folder).unwrap();
        archives.flush().unwrap();
        assert!(archives.unflushed.lock().archives.is_empty());
    }

    fn archive_of(bytes: &[u8]) -> StoredArchive {
        StoredArchive {
            kind: Kind::Helm,
            digest: Digest::of(""),
            sha256: Digest::of(bytes),
            size: bytes.len() as u64,
            embeds: Vec::new(),
            reads_outside: false,
            imported: None,
            kcl_sum: None,
        }
    }

    #[test]
    fn readers_of_a_large_archive_share_it_while_any_holds_it() {
        let folder = tempfile::tempdir().unwrap();
        let archives = Archives::at(folder.path().to_owned());
        let bytes = vec![1; LARGE_BYTES as usize];
        let archive = archive_of(&bytes);
        archives.put(archive.sha256, &bytes).unwrap();
        let held = archives.read(&archive).unwrap();
        fs::remove_file(archives.path(archive.sha256)).unwrap();
        assert_eq!(archives.read(&archive).unwrap().as_ptr(), held.as_ptr());
        drop(held);
        archives.read(&archive).unwrap_err();
    }

    #[test]
    fn only_verified_and_unchanged_archives_are_read_without_blocking() {
        let folder = tempfile::tempdir().unwrap();
        let (archives, archive) = (Archives::at(folder.path().to_owned()), archive_of(b"ab"));
        let path = archives.path(archive.sha256);
        archives.put(archive.sha256, b"ab").unwrap();
        assert_eq!(archives.read_nonblocking(&archive), None);
        archives.read(&archive).unwrap();
        // Not every file system can report what is in the page cache.
        let expected = disk::read_if_cached(&path, 2).map(|_| Bytes::from("ab"));
        assert_eq!(archives.read_nonblocking(&archive), expected);
        for damaged in ["ac", "a", "abc"] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(archives.read_nonblocking(&archive), None, "{damaged}");
        }
    }

    #[test]
    fn damage_is_reported_once_until_it_is_repaired() {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let folder = tempfile::tempdir().unwrap();
        let archives = Archives::at(folder.path().to_owned());
        archives.on_damage(|| _ = CALLS.fetch_add(1, Ordering::Relaxed));
        let archive = archive_of(b"a");
        for round in 1..=2 {
            archives.read(&archive).unwrap_err();
            archives.read(&archive).unwrap_err();
            assert_eq!(CALLS.load(Ordering::Relaxed), round);
            archives.put(archive.sha256, b"a").unwrap();
            fs::write(archives.path(archive.sha256), "b").unwrap();
        }
    }
}
