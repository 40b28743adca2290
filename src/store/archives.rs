//! The stored archives, each under its SHA-256.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Context, Result};
use bytes::Bytes;
use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};

use super::{Release, disk};
use crate::{
    domain::{Digest, Files, files},
    syntax::tgz,
};

/// The archive is absent, or does not have its digest.
#[derive(Debug, thiserror::Error)]
#[error("the stored archive {0} is missing or damaged")]
pub(crate) struct Damaged(Digest);

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Bytes> for BySize {
    fn weight(&self, _: &Digest, bytes: &Bytes) -> u64 {
        bytes.len() as u64 + 1
    }
}

impl Weighter<Digest, Arc<Files>> for BySize {
    fn weight(&self, _: &Digest, files: &Arc<Files>) -> u64 {
        (files::total_bytes(files) + 200 * files.len()) as u64 + 1
    }
}

/// Shared between the indexer, which adds archives, and requests, which read them.
pub(crate) struct Archives {
    folder: PathBuf,
    packed: Cache<Digest, Bytes, BySize>,
    unpacked: Cache<Digest, Arc<Files>, BySize>,
    unflushed: Mutex<Vec<PathBuf>>,
    damaged: Mutex<HashSet<Digest>>,
}

impl Archives {
    pub(super) fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self {
            folder,
            packed: Cache::with_weighter(512, 24 << 20, BySize),
            unpacked: Cache::with_weighter(64, 16 << 20, BySize),
            unflushed: Mutex::default(),
            damaged: Mutex::default(),
        })
    }

    pub(crate) fn path(&self, sha256: Digest) -> PathBuf {
        self.folder.join(format!("{sha256:.2}/{sha256}.tgz"))
    }

    /// Stores `bytes` under `sha256`. They are not safe from a crash until [`Self::flush`].
    pub(crate) fn put(&self, sha256: Digest, bytes: &[u8]) -> Result<()> {
        let path = self.path(sha256);
        let write = || -> io::Result<()> {
            let folder = path.parent().unwrap_or(&self.folder);
            fs::create_dir_all(folder)?;
            let mut draft =
                tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
            draft.write_all(bytes)?;
            draft.persist(&path).map(drop).map_err(|error| error.error)
        };
        write().with_context(|| format!("can't write {}", path.display()))?;
        self.unflushed.lock().push(path);
        Ok(())
    }

    pub(crate) fn flush(&self) -> Result<()> {
        let paths = std::mem::take(&mut *self.unflushed.lock());
        // One flush of the file system is far quicker than thousands of flushes of a file.
        #[cfg(target_os = "linux")]
        if paths.len() > 16 {
            return Ok(rustix::fs::syncfs(File::open(&self.folder)?)?);
        }
        for path in &paths {
            File::options().write(true).open(path)?.sync_all()?;
            path.parent().map_or(Ok(()), disk::sync_folder)?;
        }
        Ok(disk::sync_folder(&self.folder)?)
    }

    /// The archive, if it can be had without touching the disk.
    pub(crate) fn cached(&self, release: &Release) -> Option<Bytes> {
        self.packed.get(&release.sha256)
    }

    pub(crate) fn read(&self, release: &Release) -> Result<Bytes, Damaged> {
        self.packed
            .get_or_insert_with(&release.sha256, || self.read_verified(release))
    }

    fn read_verified(&self, release: &Release) -> Result<Bytes, Damaged> {
        match fs::read(self.path(release.sha256)) {
            Ok(bytes) if Digest::of(&bytes) == release.sha256 => Ok(bytes.into()),
            _ => {
                self.damaged.lock().insert(release.sha256);
                Err(Damaged(release.sha256))
            }
        }
    }

    pub(crate) fn files(&self, release: &Release) -> Result<Arc<Files>, Damaged> {
        self.unpacked
            .get_or_insert_with(&release.sha256, || self.files_once(release).map(Arc::new))
    }

    /// The files, for a reader that won't come back for them.
    pub(crate) fn files_once(&self, release: &Release) -> Result<Files, Damaged> {
        let bytes = self
            .cached(release)
            .map_or_else(|| self.read_verified(release), Ok)?;
        tgz::unpack(&bytes, release.kind.into()).map_err(|_| Damaged(release.sha256))
    }

    /// Notes the archive as damaged unless it is there at its size. Its content is not read.
    pub(crate) fn inspect(&self, release: &Release) {
        if !fs::metadata(self.path(release.sha256)).is_ok_and(|file| file.len() == release.size) {
            self.damaged.lock().insert(release.sha256);
        }
    }

    /// The archives that were found damaged since this was last asked.
    pub(crate) fn take_damaged(&self) -> HashSet<Digest> {
        std::mem::take(&mut self.damaged.lock())
    }

    pub(super) fn keep_only(&self, named: &HashSet<Digest>) -> io::Result<()> {
        for folder in fs::read_dir(&self.folder)? {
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
                    fs::remove_file(path)?;
                }
            }
        }
        self.packed.retain(|sha256, _| named.contains(sha256));
        self.unpacked.retain(|sha256, _| named.contains(sha256));
        Ok(())
    }
}
