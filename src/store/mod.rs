//! The data folder: what has been published, kept so that nothing in git can change it.
//!
//! `docs/data-folder.md` describes the files.

mod archives;
mod disk;
mod ledger;
mod record;

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
pub(crate) use archives::{Archives, Damaged};
use ledger::Ledger;
pub(crate) use record::{Head, Import, Outcome, Record, Release, Standing, Summary};

use crate::domain::{Name, Version, VersionId};

const FORMAT: &str = "charthouse-data 1";
const SUMMARY: &str = "state.json";
const LAST_SYNC: &str = "last-sync";

/// What to do when another process has the folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WhenBusy {
    Refuse,
    Wait,
}

/// An open data folder, which no other process can have.
pub(crate) struct Store {
    folder: PathBuf,
    ledger: Ledger,
    records: BTreeMap<Name, BTreeMap<Version, Arc<Record>>>,
    /// The removed among the records, since each sync asks for them.
    tombstones: Vec<Arc<Record>>,
    archives: Arc<Archives>,
    _lock: File,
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
            Err(TryLockError::WouldBlock) => {
                bail!("another server is using it; give each server a folder of its own")
            }
            other => other?,
        }
        if is_new {
            disk::replace(&folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
        let (ledger, records) = Ledger::open(folder)?;
        let mut store = Self {
            folder: folder.to_owned(),
            ledger,
            records: BTreeMap::new(),
            tombstones: Vec::new(),
            archives: Arc::new(Archives::open(folder.join("archives"))?),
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

    /// Where a server notes when it last reached its remote.
    pub(crate) fn last_sync_file(&self) -> PathBuf {
        self.folder.join(LAST_SYNC)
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
        if records.iter().any(|record| self.get(&record.id).is_some()) {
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

    /// Writes the ledger anew, so that no byte of what it no longer holds is left in it.
    pub(crate) fn replace_all(&mut self, records: Vec<Arc<Record>>) -> Result<()> {
        self.ledger.rewrite(&records)?;
        self.records.clear();
        self.tombstones.clear();
        records.into_iter().for_each(|record| self.remember(record));
        Ok(())
    }

    /// Deletes each archive that no record names.
    pub(crate) fn sweep(&self) -> Result<()> {
        let named = self
            .all()
            .filter_map(|record| Some(record.release()?.sha256))
            .collect();
        self.archives
            .keep_only(&named)
            .context("can't erase archives")
    }

    /// What the last sync knew beyond the ledger. All of it can be found again from git.
    pub(crate) fn summary(&self) -> Option<Summary> {
        serde_json::from_slice(&fs::read(self.folder.join(SUMMARY)).ok()?).ok()
    }

    pub(crate) fn save_summary(&self, summary: &Summary) -> Result<()> {
        disk::replace(&self.folder.join(SUMMARY), &serde_json::to_vec(summary)?)
    }
}

/// Refuses a folder that is not ours or is too new. Returns whether it lacks its `format` file.
fn check_format(folder: &Path) -> Result<bool> {
    let found = match fs::read(folder.join("format")) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    let found = String::from_utf8_lossy(&found);
    if found.trim() == FORMAT {
        return Ok(false);
    }
    if !FORMAT.starts_with(found.trim()) {
        let found = crate::domain::shorten(found.trim(), 40);
        bail!("its format is `{found}` and this release reads `{FORMAT}`; upgrade Charthouse");
    }
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let name = name.to_string_lossy();
        let ours = [
            "format",
            "lock",
            "ledger",
            SUMMARY,
            LAST_SYNC,
            "archives",
            "lost+found",
            ".",
        ];
        if !ours.iter().any(|ours| name.starts_with(ours)) {
            bail!("it holds `{name}`, which is not Charthouse's; choose an empty folder");
        }
    }
    Ok(true)
}
