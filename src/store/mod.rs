//! The data folder: what has been published, kept so that nothing in git can change it.
//!
//! `docs/data-folder.md` describes the files.

mod archives;
mod folder;
mod ledger;
mod record;
mod set_aside;

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
pub(crate) use archives::{Archives, Damaged};
use folder::{ARCHIVES, FOLLOWED, FORMAT, LAST_SYNC, REWRITTEN, SUMMARY, check_format, read_json};
pub(crate) use folder::{Followed, branch_of, copy_folder};
use ledger::Ledger;
use rayon::prelude::*;
pub(crate) use record::{Head, Import, Outcome, Record, Release, Standing, Summary};

use crate::{
    disk::{self, unless_absent},
    domain::{Digest, Files, Finding, Name, Version, VersionId},
    history,
};

/// Another process has the data folder.
#[derive(Debug, thiserror::Error)]
#[error("another server is using it; give each server a folder of its own")]
pub(crate) struct Busy;

/// What to do when another process has the folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WhenBusy {
    Refuse,
    Wait,
}

/// A data folder. While it is open, no other process can open it.
pub(crate) struct Store {
    folder: PathBuf,
    ledger: Ledger,
    records: BTreeMap<Name, BTreeMap<Version, Arc<Record>>>,
    /// The removed among the records, since each sync asks for them.
    tombstones: Vec<Arc<Record>>,
    /// The archives of versions that were removed, until they are erased.
    buried: HashSet<Digest>,
    archives: Arc<Archives>,
    _lock: Option<File>,
}

/// A data folder as it was at one moment, which a server may be using. Nothing can be recorded in it.
pub(crate) struct Glimpse {
    store: Store,
    pub(crate) summary: Option<Summary>,
}

impl Glimpse {
    /// It writes nothing and takes no lock.
    pub(crate) fn of(folder: &Path) -> Result<Self> {
        let read = || {
            let is_ours = !check_format(folder)? || folder.join(ARCHIVES).is_dir();
            ensure!(
                is_ours,
                "no server has used it; name the folder that `serve --data` has"
            );
            // A server writes the summary last, so the ledger that is read after it has all its versions.
            let summary = read_json(&folder.join(SUMMARY));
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
    pub(crate) fn open(folder: &Path, when_busy: WhenBusy) -> Result<Self> {
        Self::open_unexplained(folder, when_busy)
            .with_context(|| format!("can't use {} as a data folder", folder.display()))
    }

    fn open_unexplained(folder: &Path, when_busy: WhenBusy) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let is_new = check_format(folder)?;
        let lock = File::create(folder.join("lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) if when_busy == WhenBusy::Wait => lock.lock()?,
            Err(TryLockError::WouldBlock) => bail!(Busy),
            other => other?,
        }
        let archives = folder.join(ARCHIVES);
        fs::create_dir_all(&archives)?;
        disk::discard_drafts(folder)?;
        disk::discard_drafts(&archives)?;
        if is_new {
            disk::write_whole(&folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
        let mut store = Self::read(folder, Some(lock))?;
        // What is there can be served from a full disk. Each sync tries again, and reports.
        drop(store.mend_ledger());
        Ok(store)
    }

    fn read(folder: &Path, lock: Option<File>) -> Result<Self> {
        let (ledger, records) = Ledger::read(folder)?;
        let mut store = Self {
            folder: folder.to_owned(),
            ledger,
            records: BTreeMap::new(),
            tombstones: Vec::new(),
            buried: HashSet::new(),
            archives: Arc::new(Archives::at(folder.join(ARCHIVES))),
            _lock: lock,
        };
        records
            .into_iter()
            .for_each(|record| store.remember(record));
        Ok(store)
    }

    fn remember(&mut self, record: Arc<Record>) {
        if record.removal().is_some() {
            self.tombstones.push(record.clone());
        }
        let VersionId { name, version } = record.id.clone();
        self.records
            .entry(name)
            .or_default()
            .insert(version, record);
    }

    /// Where a server notes when it last read its source.
    pub(crate) fn last_sync_file(&self) -> PathBuf {
        self.folder.join(LAST_SYNC)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn archives(&self) -> &Arc<Archives> {
        &self.archives
    }

    pub(crate) fn get(&self, id: &VersionId) -> Option<&Arc<Record>> {
        self.records.get(&id.name)?.get(&id.version)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.records.keys()
    }

    pub(crate) fn of_type(&self, name: &Name) -> impl Iterator<Item = &Arc<Record>> {
        self.records
            .get(name)
            .into_iter()
            .flat_map(BTreeMap::values)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.records.values().flat_map(BTreeMap::values)
    }

    pub(crate) fn tombstones(&self) -> &[Arc<Record>] {
        &self.tombstones
    }

    pub(crate) fn count(&self) -> usize {
        self.records.values().map(BTreeMap::len).sum()
    }

    /// Records versions for good. Their archives must have been put already.
    pub(crate) fn record(&mut self, records: Vec<Arc<Record>>) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        self.archives.flush()?;
        if !self.ledger.is_whole() || records.iter().any(|record| self.get(&record.id).is_some()) {
            let mut merged: BTreeMap<_, _> =
                self.all().map(|r| (r.id.clone(), r.clone())).collect();
            merged.extend(
                records
                    .into_iter()
                    .map(|record| (record.id.clone(), record)),
            );
            return self.replace_all(merged.into_values().collect());
        }
        self.ledger.append(&records)?;
        records.into_iter().for_each(|record| self.remember(record));
        Ok(())
    }

    /// Reads from the archives how versions spell their numbers, for records that came without that.
    pub(crate) fn fill_in_spellings(&mut self) -> Result<()> {
        let lacks = |it: &Record| it.spelling.is_none() && it.id.version.patch() == 0;
        self.amend(lacks, |record, files| {
            Some(Record {
                spelling: Some(history::short_spelling(&record.id.version, &files)?),
                ..record.clone()
            })
        })
    }

    /// Replaces each published record that is `wanted` with what `amend` makes of it and its files,
    /// if anything. A damaged archive is noted as such, and its record stays.
    pub(crate) fn amend(
        &mut self,
        wanted: impl Fn(&Record) -> bool,
        amend: impl Fn(&Record, Files) -> Option<Record> + Sync,
    ) -> Result<()> {
        let records: Vec<_> = self.all().filter(|it| wanted(it)).collect();
        let amended = records.into_par_iter().filter_map(|record| {
            amend(record, self.archives.files_once(record.release()?).ok()?).map(Arc::new)
        });
        let amended = amended.collect();
        self.record(amended)
    }

    /// Removes versions at once, whatever the disk does. [`Self::mend_ledger`] makes it last.
    pub(crate) fn bury(&mut self, tombstones: Vec<Arc<Record>>) {
        for tombstone in tombstones {
            let release = self.get(&tombstone.id).and_then(|it| it.release());
            self.buried.extend(release.map(|it| it.sha256));
            self.remember(tombstone);
            self.ledger.outdate();
        }
    }

    /// Deletes the archives of the versions that were removed, unless another version has the same.
    pub(crate) fn erase_buried(&mut self) -> Result<()> {
        if !self.buried.is_empty() {
            let erased = self.archives.erase(self.buried.difference(&self.named()));
            erased.context("can't erase archives")?;
            self.buried.clear();
        }
        Ok(())
    }

    /// Only the ledger's old lines say whose the archives of removed versions are, so those go first.
    fn rewrite_ledger(&mut self, records: &[Arc<Record>]) -> Result<()> {
        // The removal has to last even so. The end of the sync tries again, and reports.
        drop(self.erase_buried());
        self.ledger.rewrite(records)
    }

    pub(crate) fn has_whole_ledger(&self) -> bool {
        self.ledger.is_whole()
    }

    /// Makes both copies of the ledger hold what is in memory, unless they do.
    pub(crate) fn mend_ledger(&mut self) -> Result<()> {
        if self.ledger.is_whole() {
            return Ok(());
        }
        let records: Vec<_> = self.all().cloned().collect();
        self.rewrite_ledger(&records)?;
        if !records.is_empty() {
            tracing::info!(versions = records.len(), "the ledger was written anew");
        }
        Ok(())
    }

    /// Writes the ledger anew, so that no byte of what it no longer holds is left in it.
    pub(crate) fn replace_all(&mut self, records: Vec<Arc<Record>>) -> Result<()> {
        self.rewrite_ledger(&records)?;
        self.records.clear();
        self.tombstones.clear();
        records.into_iter().for_each(|record| self.remember(record));
        Ok(())
    }

    fn releases(&self) -> impl Iterator<Item = &Release> {
        self.all().filter_map(|record| record.release())
    }

    fn named(&self) -> HashSet<Digest> {
        self.releases().map(|release| release.sha256).collect()
    }

    /// Notes each archive that is absent or has another size as damaged.
    pub(crate) fn inspect(&self) {
        let releases: Vec<_> = self.releases().collect();
        (releases.into_par_iter()).for_each(|it| self.archives.inspect(it));
    }

    /// The archives that no record names.
    pub(crate) fn strays(&self) -> Result<Vec<PathBuf>> {
        (self.archives.strays(&self.named())).context("can't list archives")
    }

    /// Deletes each archive that no record names, which only a cache may do.
    pub(crate) fn sweep(&self) -> Result<()> {
        (self.archives.keep_only(&self.named())).context("can't erase archives")
    }

    /// What the last sync knew beyond the ledger.
    pub(crate) fn summary(&self) -> Option<Summary> {
        read_json(&self.folder.join(SUMMARY))
    }

    /// The one part of the summary that git can't tell again, and that is therefore kept twice.
    pub(crate) fn rewritten(&self) -> Option<Finding> {
        read_json(&self.folder.join(REWRITTEN))
    }

    pub(crate) fn followed(&self) -> Option<Followed> {
        read_json(&self.folder.join(FOLLOWED))
    }

    pub(crate) fn save_followed(&self, followed: &Followed) -> Result<()> {
        self.update(FOLLOWED, followed)
    }

    pub(crate) fn save_summary(&self, summary: &Summary) -> Result<()> {
        if let Some(finding) = &summary.head.rewritten {
            self.update(REWRITTEN, finding)?;
        }
        disk::write_json(&self.folder.join(SUMMARY), summary)
    }

    /// Writes `content` to the file `name`, unless that holds it already.
    fn update(&self, name: &str, content: &impl serde::Serialize) -> Result<()> {
        let (path, json) = (self.folder.join(name), serde_json::to_vec(content)?);
        match fs::read(&path).is_ok_and(|stored| stored == json) {
            true => Ok(()),
            false => disk::write_whole(&path, &json),
        }
    }

    pub(crate) fn discard_summary(&self) -> Result<()> {
        let path = self.folder.join(SUMMARY);
        let deleted = unless_absent(fs::remove_file(&path)).map(drop);
        deleted.with_context(|| format!("can't delete {}", path.display()))
    }
}
