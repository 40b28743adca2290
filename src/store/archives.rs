//! The stored archives, each under its SHA-256.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, Weak},
};

use anyhow::{Context, Result};
use bytes::Bytes;
use parking_lot::{Mutex, RwLock};
use quick_cache::{Weighter, sync::Cache};

use super::Release;
use crate::{
    disk::{self, Draft, unless_absent},
    domain::{Digest, Files, files},
    syntax::tgz,
};

const LARGE_BYTES: u64 = 1 << 20;

/// The archive is absent, or does not have its digest.
#[derive(Debug, thiserror::Error)]
#[error("the stored archive {0} is missing or damaged")]
pub(crate) struct Damaged(Digest);

struct Shared(Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Arc<Files>> for BySize {
    fn weight(&self, _: &Digest, files: &Arc<Files>) -> u64 {
        (files::total_bytes(files) + 200 * files.len()) as u64 + 1
    }
}

/// Shared between the indexer, which adds archives, and requests, which read them.
pub(crate) struct Archives {
    folder: PathBuf,
    /// The large ones that are being read, so that slow clients hold one copy between them.
    in_use: Mutex<HashMap<Digest, Weak<Vec<u8>>>>,
    /// The CRC-32 of each that has been read with its digest. It finds damage ten times as fast.
    checksums: RwLock<HashMap<Digest, u32>>,
    unpacked: Cache<Digest, Arc<Files>, BySize>,
    unflushed: Mutex<Unflushed>,
    /// Each stays here until it is stored or read whole, or is erased.
    damaged: Mutex<HashSet<Digest>>,
    alarm: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

#[derive(Default)]
struct Unflushed {
    archives: HashSet<Digest>,
    /// After a flush has failed, a file may read well from memory and not be on the disk.
    has_failed: bool,
}

impl Archives {
    /// It writes nothing.
    pub(super) fn at(folder: PathBuf) -> Self {
        Self {
            folder,
            in_use: Mutex::default(),
            checksums: RwLock::default(),
            unpacked: Cache::with_weighter(32, 8 << 20, BySize),
            unflushed: Mutex::default(),
            damaged: Mutex::default(),
            alarm: OnceLock::new(),
        }
    }

    /// Has `alarm` called when an archive is first found damaged, and not for each read of it.
    pub(crate) fn on_damage(&self, alarm: impl Fn() + Send + Sync + 'static) {
        self.alarm.get_or_init(|| Box::new(alarm));
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn path(&self, sha256: Digest) -> PathBuf {
        self.folder.join(format!("{sha256:.2}/{sha256}.tgz"))
    }

    /// Stores `bytes` under `sha256`. They are not safe from a crash until [`Self::flush`].
    pub(crate) fn put(&self, sha256: Digest, bytes: &[u8]) -> Result<()> {
        let path = self.path(sha256);
        let write = || -> io::Result<()> {
            // Two versions may share an archive, and one that is safe must not become unsafe.
            let is_trusted = !self.unflushed.lock().has_failed;
            if is_trusted && fs::read(&path).is_ok_and(|stored| stored == bytes) {
                return Ok(());
            }
            fs::create_dir_all(disk::parent(&path))?;
            Draft::new(&self.folder, bytes)?.place(&path)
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
        // One flush of the file system is far quicker than thousands of flushes of a file.
        #[cfg(target_os = "linux")]
        if archives.len() > 16 {
            return Ok(rustix::fs::syncfs(File::open(&self.folder)?)?);
        }
        for path in archives.iter().map(|sha256| self.path(*sha256)) {
            if let Some(file) = unless_absent(File::open(&path))? {
                file.sync_all()?;
                disk::sync_folder(disk::parent(&path))?;
            }
        }
        disk::sync_folder(&self.folder)
    }

    /// The archive, if it has been read before and can be again without waiting for the disk.
    pub(crate) fn read_at_once(&self, release: &Release) -> Option<Bytes> {
        let checksum = *self.checksums.read().get(&release.sha256)?;
        let bytes = disk::read_from_memory(&self.path(release.sha256), release.size)?;
        (crc32fast::hash(&bytes) == checksum).then(|| bytes.into())
    }

    pub(crate) fn read(&self, release: &Release) -> Result<Bytes, Damaged> {
        if release.size < LARGE_BYTES {
            let bytes = self.read_verified(release)?;
            let checksum = crc32fast::hash(&bytes);
            self.checksums.write().insert(release.sha256, checksum);
            return Ok(bytes.into());
        }
        let known = (self.in_use.lock().get(&release.sha256)).and_then(Weak::upgrade);
        let bytes = known.map_or_else(|| self.read_verified(release).map(Arc::new), Ok)?;
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, it| it.strong_count() > 0);
        in_use.insert(release.sha256, Arc::downgrade(&bytes));
        Ok(Bytes::from_owner(Shared(bytes)))
    }

    /// The archive as the disk has it now.
    pub(crate) fn read_verified(&self, release: &Release) -> Result<Vec<u8>, Damaged> {
        match fs::read(self.path(release.sha256)) {
            Ok(bytes) if Digest::of(&bytes) == release.sha256 => {
                self.damaged.lock().remove(&release.sha256);
                Ok(bytes)
            }
            _ => {
                self.note_damage(release.sha256);
                Err(Damaged(release.sha256))
            }
        }
    }

    fn note_damage(&self, sha256: Digest) {
        let is_news = self.damaged.lock().insert(sha256);
        if is_news && let Some(alarm) = self.alarm.get() {
            alarm();
        }
    }

    pub(crate) fn files(&self, release: &Release) -> Result<Arc<Files>, Damaged> {
        self.unpacked
            .get_or_insert_with(&release.sha256, || self.files_once(release).map(Arc::new))
    }

    /// The files, for a reader that won't come back for them.
    pub(crate) fn files_once(&self, release: &Release) -> Result<Files, Damaged> {
        let bytes = self.read_verified(release)?;
        tgz::unpack(&bytes, release.kind.into()).map_err(|_| Damaged(release.sha256))
    }

    /// Notes the archive as damaged unless it is there at its size. Its content is not read.
    pub(super) fn inspect(&self, release: &Release) {
        if !fs::metadata(self.path(release.sha256)).is_ok_and(|file| file.len() == release.size) {
            self.note_damage(release.sha256);
        }
    }

    /// The archives that were found damaged, and have not been mended since.
    pub(crate) fn damaged(&self) -> HashSet<Digest> {
        self.damaged.lock().clone()
    }

    /// Forgets the damage to an archive that no version has any more.
    pub(crate) fn write_off(&self, sha256: Digest) {
        self.damaged.lock().remove(&sha256);
    }

    /// The files among the archives that are not one of `named`.
    pub(super) fn strays(&self, named: &HashSet<Digest>) -> io::Result<Vec<PathBuf>> {
        let mut strays = Vec::new();
        for folder in unless_absent(fs::read_dir(&self.folder))?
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
                if !sha256.is_some_and(|sha256| named.contains(&sha256)) {
                    strays.push(path);
                }
            }
        }
        Ok(strays)
    }

    pub(super) fn erase<'a>(&self, digests: impl Iterator<Item = &'a Digest>) -> io::Result<()> {
        let erase = |sha256: &Digest| {
            self.unpacked.remove(sha256);
            unless_absent(fs::remove_file(self.path(*sha256))).map(drop)
        };
        // One that can't be deleted must not keep the others.
        digests.map(erase).collect::<Vec<_>>().into_iter().collect()
    }

    pub(super) fn keep_only(&self, named: &HashSet<Digest>) -> io::Result<()> {
        self.unpacked.retain(|sha256, _| named.contains(sha256));
        // One that can't be deleted must not keep the others.
        let deleted: Vec<_> = self.strays(named)?.iter().map(fs::remove_file).collect();
        deleted.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::domain::Kind;

    #[test]
    fn a_failed_flush_forgets_nothing() {
        let home = tempfile::tempdir().unwrap();
        let archives = Archives::at(home.path().join("archives"));
        let (sha256, away) = (Digest::of("a"), home.path().join("away"));
        archives.put(sha256, b"a").unwrap();
        fs::rename(&archives.folder, &away).unwrap();
        archives.flush().unwrap_err();
        assert!(archives.unflushed.lock().archives.contains(&sha256));
        fs::rename(&away, &archives.folder).unwrap();
        archives.flush().unwrap();
        assert!(archives.unflushed.lock().archives.is_empty());
    }

    fn release_of(bytes: &[u8]) -> Release {
        Release {
            kind: Kind::Helm,
            digest: Digest::of(""),
            sha256: Digest::of(bytes),
            size: bytes.len() as u64,
            embeds: Vec::new(),
            imported: None,
            kcl_sum: None,
        }
    }

    #[test]
    fn readers_of_a_large_archive_share_it_while_any_holds_it() {
        let home = tempfile::tempdir().unwrap();
        let archives = Archives::at(home.path().to_owned());
        let bytes = vec![1; LARGE_BYTES as usize];
        let release = release_of(&bytes);
        archives.put(release.sha256, &bytes).unwrap();
        let held = archives.read(&release).unwrap();
        fs::remove_file(archives.path(release.sha256)).unwrap();
        assert_eq!(archives.read(&release).unwrap().as_ptr(), held.as_ptr());
        drop(held);
        archives.read(&release).unwrap_err();
    }

    #[test]
    fn only_what_was_verified_and_is_unchanged_is_read_at_once() {
        let home = tempfile::tempdir().unwrap();
        let (archives, release) = (Archives::at(home.path().to_owned()), release_of(b"ab"));
        let path = archives.path(release.sha256);
        archives.put(release.sha256, b"ab").unwrap();
        assert_eq!(archives.read_at_once(&release), None);
        archives.read(&release).unwrap();
        // Not every file system can say what is in memory.
        let expected = disk::read_from_memory(&path, 2).map(|_| Bytes::from("ab"));
        assert_eq!(archives.read_at_once(&release), expected);
        for damaged in ["ac", "a", "abc"] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(archives.read_at_once(&release), None, "{damaged}");
        }
    }

    #[test]
    fn damage_raises_one_alarm_until_it_is_mended() {
        static ALARMS: AtomicUsize = AtomicUsize::new(0);
        let home = tempfile::tempdir().unwrap();
        let archives = Archives::at(home.path().to_owned());
        archives.on_damage(|| _ = ALARMS.fetch_add(1, Ordering::Relaxed));
        let release = release_of(b"a");
        for round in 1..=2 {
            archives.read(&release).unwrap_err();
            archives.read(&release).unwrap_err();
            assert_eq!(ALARMS.load(Ordering::Relaxed), round);
            archives.put(release.sha256, b"a").unwrap();
            fs::write(archives.path(release.sha256), "b").unwrap();
        }
    }
}
