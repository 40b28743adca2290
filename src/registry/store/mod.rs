//! The data folder, which keeps what has been published so that no change in git can alter it.
//!
//! `docs/reference/server.md` describes the files.

mod archives;
mod folder;
mod ledger;
mod record;
mod records;
mod set_aside;

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
pub(crate) use archives::{Archives, DamagedArchiveError, FileCache, file_cache};
use charthouse_core::{Digest, Files, Finding};
use folder::{
    ARCHIVES_FOLDER, FORMAT, LAST_SYNC_FILE, REWRITTEN_FILE, SOURCE_FILE, SUMMARY_FILE,
    check_format, read_json,
};
pub(crate) use folder::{FollowedSource, copy_data_folder, followed_branch};
use ledger::Ledger;
use rayon::prelude::*;
pub(crate) use record::{
    CurrentFolders, ImportDetails, IndexedHead, Record, StoredArchive, Summary, TypeState,
    VersionOutcome, Yank,
};
pub(crate) use records::Records;

use crate::{
    registry::history,
    sys::disk::{self, none_if_missing},
};

/// Why a data folder can't be opened.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OpenError {
    #[error("{}: another server is using it; give each server its own folder", unusable(.0))]
    Busy(PathBuf),
    #[error(transparent)]
    Unusable(anyhow::Error),
}

fn unusable(folder: &Path) -> String {
    format!("can't use {} as a data folder", folder.display())
}

/// What to do if another process is using the data folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WhenBusy {
    Fail,
    Wait,
}

/// A data folder. While it is open, no other process can open it.
pub(crate) struct Store {
    folder: PathBuf,
    ledger: Ledger,
    records: Records,
    /// The archives of removed versions that have not been erased yet.
    pending_erasure: HashSet<Digest>,
    archives: Arc<Archives>,
    _lock: Option<File>,
}

/// A store's records can be read directly. Every change goes through the store, which writes it to
/// the ledger.
impl std::ops::Deref for Store {
    type Target = Records;

    fn deref(&self) -> &Records {
        &self.records
    }
}

/// A read-only view of a data folder at one moment. A server may be using the folder.
pub(crate) struct ReadOnlyStore {
    store: Store,
    pub(crate) summary: Option<Summary>,
}

impl ReadOnlyStore {
    /// Reads the data folder, without writing anything or taking its lock.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let read = || {
            let is_data_folder = !check_format(folder)? || folder.join(ARCHIVES_FOLDER).is_dir();
            ensure!(
                is_data_folder,
                "no server has used it; name the folder that `serve --data` has"
            );
            // A server writes the summary last, so a ledger that is read after the summary has all
            // of its versions.
            let summary = read_json(&folder.join(SUMMARY_FILE));
            let store = Store::read(folder, None)?;
            Ok(Self { store, summary })
        };
        read().with_context(|| format!("can't read {} as a data folder", folder.display()))
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }
}

impl Store {
    pub(crate) fn open(folder: &Path, when_busy: WhenBusy) -> Result<Self, OpenError> {
        Self::open_unless_busy(folder, when_busy)
            .map_err(|error| OpenError::Unusable(error.context(unusable(folder))))?
            .ok_or_else(|| OpenError::Busy(folder.to_owned()))
    }

    fn open_unless_busy(folder: &Path, when_busy: WhenBusy) -> Result<Option<Self>> {
        fs::create_dir_all(folder)?;
        let is_new = check_format(folder)?;
        let lock = File::create(folder.join("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) if when_busy == WhenBusy::Wait => lock.lock()?,
            Err(TryLockError::WouldBlock) => return Ok(None),
            other => other?,
        }
        let archives = folder.join(ARCHIVES_FOLDER);
        fs::create_dir_all(&archives)?;
        disk::remove_temp_files(folder)?;
        disk::remove_temp_files(&archives)?;
        if is_new {
            disk::write_atomic(&folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
        let mut store = Self::read(folder, Some(lock))?;
        // A failure is ignored so that existing versions can be served from a full disk. Each sync
        // tries again, and reports the error.
        drop(store.repair_ledger());
        Ok(Some(store))
    }

    fn read(folder: &Path, lock: Option<File>) -> Result<Self> {
        let (ledger, records) = Ledger::read(folder)?;
        Ok(Self {
            folder: folder.to_owned(),
            ledger,
            records: records.into_iter().collect(),
            pending_erasure: HashSet::new(),
            archives: Arc::new(Archives::at(folder.join(ARCHIVES_FOLDER))),
            _lock: lock,
        })
    }

    /// Returns the file in which a server records when it last read its source.
    pub(crate) fn last_sync_file(&self) -> PathBuf {
        self.folder.join(LAST_SYNC_FILE)
    }

    pub(crate) fn downloads_file(&self) -> PathBuf {
        self.folder.join(folder::DOWNLOADS_FILE)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn archives(&self) -> &Arc<Archives> {
        &self.archives
    }

    /// Records versions permanently. Their archives must already be stored.
    pub(crate) fn record(&mut self, records: Vec<Arc<Record>>) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        self.archives.flush()?;
        if !self.ledger.is_intact() || records.iter().any(|record| self.get(&record.id).is_some()) {
            let mut merged: BTreeMap<_, _> = self
                .all()
                .map(|record| (record.id.clone(), record.clone()))
                .collect();
            merged.extend(
                records
                    .into_iter()
                    .map(|record| (record.id.clone(), record)),
            );
            return self.replace_all(merged.into_values().collect());
        }
        self.ledger.append(&records)?;
        records
            .into_iter()
            .for_each(|record| self.records.insert(record));
        Ok(())
    }

    /// Fills in the short form of the version number, such as `1.2`, from the archive of each
    /// record that doesn't have it.
    pub(crate) fn fill_in_short_versions(&mut self) -> Result<()> {
        let may_be_short =
            |record: &Record| record.short_version.is_none() && record.id.version.patch() == 0;
        self.amend(may_be_short, |record, files| {
            Some(Record {
                short_version: Some(history::short_version(&record.id.version, &files)?),
                ..record.clone()
            })
        })
    }

    /// Calls `amend` with each published record that `wanted` accepts and its files, and stores the
    /// record that it returns, if any. A damaged archive is marked as such, and its record is
    /// unchanged.
    pub(crate) fn amend(
        &mut self,
        wanted: impl Fn(&Record) -> bool,
        amend: impl Fn(&Record, Files) -> Option<Record> + Sync,
    ) -> Result<()> {
        let records: Vec<_> = self.all().filter(|record| wanted(record)).collect();
        let amended = records.into_par_iter().filter_map(|record| {
            amend(
                record,
                self.archives.files_uncached(record.archive()?).ok()?,
            )
            .map(Arc::new)
        });
        let amended = amended.collect();
        self.record(amended)
    }

    /// Removes versions in memory, which can't fail. [`Self::repair_ledger`] writes the removal to
    /// disk.
    pub(crate) fn add_tombstones(&mut self, tombstones: Vec<Arc<Record>>) {
        for tombstone in tombstones {
            let archive = self.get(&tombstone.id).and_then(|record| record.archive());
            self.pending_erasure
                .extend(archive.map(|archive| archive.sha256));
            self.records.insert(tombstone);
            self.ledger.mark_stale();
        }
    }

    /// Deletes the archives that were stored for `unused`, except those that a record refers to.
    pub(crate) fn erase_archives_unless_recorded(&mut self, unused: &[Arc<Record>]) -> Result<()> {
        let archives = unused.iter().filter_map(|record| record.archive());
        (self.pending_erasure).extend(archives.map(|archive| archive.sha256));
        self.erase_removed_archives()
    }

    /// Deletes the archives of removed versions, unless another version has the same archive.
    pub(crate) fn erase_removed_archives(&mut self) -> Result<()> {
        if !self.pending_erasure.is_empty() {
            let erased = self
                .archives
                .erase(self.pending_erasure.difference(&self.referenced_digests()));
            erased.context("can't erase archives")?;
            self.pending_erasure.clear();
        }
        Ok(())
    }

    /// Erases the archives of removed versions first, because only the old ledger says which
    /// versions they belong to.
    fn rewrite_ledger(&mut self, records: &[Arc<Record>]) -> Result<()> {
        // The removal must be recorded even if erasing fails. The end of the sync tries again, and
        // reports the error.
        drop(self.erase_removed_archives());
        self.ledger.rewrite(records)
    }

    pub(crate) fn has_intact_ledger(&self) -> bool {
        self.ledger.is_intact()
    }

    /// Rewrites both copies of the ledger from memory, unless they are up to date.
    pub(crate) fn repair_ledger(&mut self) -> Result<()> {
        if self.ledger.is_intact() {
            return Ok(());
        }
        let records: Vec<_> = self.all().cloned().collect();
        self.rewrite_ledger(&records)?;
        if !records.is_empty() {
            tracing::info!(versions = records.len(), "the ledger was rewritten");
        }
        Ok(())
    }

    /// Replaces all records and rewrites the ledger, so that nothing of the old records is left in
    /// it.
    pub(crate) fn replace_all(&mut self, records: Vec<Arc<Record>>) -> Result<()> {
        self.rewrite_ledger(&records)?;
        // Free the old records first, so that both sets are never in memory.
        self.records = Records::default();
        self.records = records.into_iter().collect();
        Ok(())
    }

    fn stored_archives(&self) -> impl Iterator<Item = &StoredArchive> {
        self.all().filter_map(|record| record.archive())
    }

    fn referenced_digests(&self) -> HashSet<Digest> {
        self.stored_archives()
            .map(|archive| archive.sha256)
            .collect()
    }

    /// Marks each archive that is missing or has the wrong size as damaged.
    pub(crate) fn check_archive_sizes(&self) {
        let stored_archives: Vec<_> = self.stored_archives().collect();
        (stored_archives.into_par_iter()).for_each(|archive| self.archives.check_size(archive));
    }

    /// Returns the archives that no record refers to.
    pub(crate) fn unreferenced_archives(&self) -> Result<Vec<PathBuf>> {
        (self.archives.unreferenced(&self.referenced_digests())).context("can't list archives")
    }

    /// Deletes every archive that no record refers to. This is only safe if the store is a cache.
    pub(crate) fn erase_unreferenced(&self) -> Result<()> {
        (self.archives.keep_only(&self.referenced_digests())).context("can't erase archives")
    }

    /// Returns the summary that the last sync saved.
    pub(crate) fn summary(&self) -> Option<Summary> {
        read_json(&self.folder.join(SUMMARY_FILE))
    }

    /// Returns the finding about the last rewrite of history. It is the only part of the summary
    /// that can't be rebuilt from git, so it is also kept in its own file.
    pub(crate) fn rewrite_finding(&self) -> Option<Finding> {
        read_json(&self.folder.join(REWRITTEN_FILE))
    }

    pub(crate) fn followed_source(&self) -> Option<FollowedSource> {
        read_json(&self.folder.join(SOURCE_FILE))
    }

    pub(crate) fn save_followed(&self, followed: &FollowedSource) -> Result<()> {
        self.write_if_changed(SOURCE_FILE, followed)
    }

    pub(crate) fn save_summary(&self, summary: &Summary) -> Result<()> {
        if let Some(finding) = &summary.head.rewritten {
            self.write_if_changed(REWRITTEN_FILE, finding)?;
        }
        disk::write_json_atomic(&self.folder.join(SUMMARY_FILE), summary)
    }

    /// Writes `content` to the file `name`, unless the file already has it.
    fn write_if_changed(&self, name: &str, content: &impl serde::Serialize) -> Result<()> {
        let (path, json) = (self.folder.join(name), serde_json::to_vec(content)?);
        match fs::read(&path).is_ok_and(|stored| stored == json) {
            true => Ok(()),
            false => disk::write_atomic(&path, &json),
        }
    }

    pub(crate) fn discard_summary(&self) -> Result<()> {
        let path = self.folder.join(SUMMARY_FILE);
        let deleted = none_if_missing(fs::remove_file(&path)).map(drop);
        deleted.with_context(|| format!("can't delete {}", path.display()))
    }
}
