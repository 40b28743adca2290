//! Stores the list of every version that was published or removed.
//!
//! Each record is one line, `<CRC-32> <JSON>`. The file is only appended to, unless a version is
//! removed. After history is rewritten the ledger can't be rebuilt from git, so two copies are
//! kept.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use charthouse_core::VersionId;
use rayon::prelude::*;

use super::Record;
use crate::sys::disk::{self, none_if_missing};

pub(super) struct Ledger {
    copies: [PathBuf; 2],
    /// The length of each copy, or `None` while either may differ from the records in memory.
    length: Option<u64>,
}

impl Ledger {
    /// Reads every line that is intact in either copy. It writes nothing.
    pub(super) fn read(folder: &Path) -> Result<(Self, Vec<Arc<Record>>)> {
        let copies = ["ledger", "ledger.copy"].map(|name| folder.join(name));
        let [first, second] = match copies.each_ref().map(|path| read_or_empty(path)) {
            [Ok(only), Err(_)] | [Err(_), Ok(only)] if !only.is_empty() => [only, Vec::new()],
            [first, second] => [first?, second?],
        };
        let (mut records, is_intact) = decode(&first)?;
        let length = (is_intact && first == second).then_some(first.len() as u64);
        if length.is_none() {
            records.extend(decode(&second)?.0);
            records = merge(records).into_values().collect();
        }
        Ok((Self { copies, length }, records))
    }

    /// Returns whether both copies are up to date, and neither has been truncated since it was
    /// written.
    pub(super) fn is_intact(&self) -> bool {
        let has_length =
            |path| fs::metadata(path).is_ok_and(|file| Some(file.len()) == self.length);
        self.copies.iter().all(has_length)
    }

    /// Records that the copies no longer match the records in memory.
    pub(super) fn mark_stale(&mut self) {
        self.length = None;
    }

    /// Appends to both copies, or to neither. The ledger must be intact.
    pub(super) fn append(&mut self, records: &[Arc<Record>]) -> Result<()> {
        let lines = encode(records)?;
        let length = self
            .length
            .take()
            .context("the ledger has to be repaired before it can be appended to")?;
        let open = |path| File::options().append(true).open(path);
        for path in &self.copies {
            let append = |mut file: File| file.write_all(&lines).and_then(|()| file.sync_data());
            if let Err(error) = open(path).and_then(append) {
                // Undo the append: these versions were not served, and the next attempt may find
                // different ones in git.
                let undo = |path| open(path).and_then(|file| file.set_len(length));
                self.length = self.copies.iter().try_for_each(undo).ok().map(|()| length);
                return Err(error).with_context(|| format!("can't write {}", path.display()));
            }
        }
        self.length = Some(length + lines.len() as u64);
        Ok(())
    }

    pub(super) fn rewrite(&mut self, records: &[Arc<Record>]) -> Result<()> {
        let lines = encode(records)?;
        self.length = None;
        let [first, second] = &self.copies;
        let written =
            [(first, second), (second, first)].map(|(path, other)| replace(path, other, &lines));
        written.into_iter().collect::<Result<()>>()?;
        self.length = Some(lines.len() as u64);
        Ok(())
    }
}

/// Replaces one copy. If the disk is full, the old copy is deleted first, provided that `other` has
/// everything in it.
fn replace(path: &Path, other: &Path, lines: &[u8]) -> Result<()> {
    if read_or_empty(path).is_ok_and(|bytes| bytes == lines)
        && File::open(path).and_then(|file| file.sync_all()).is_ok()
    {
        return Ok(());
    }
    let is_full = |error: &io::Error| {
        matches!(
            error.kind(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded
        )
    };
    let mut written = disk::replace_file(path, lines);
    if written.as_ref().is_err_and(is_full) && covers(other, path)? {
        none_if_missing(fs::remove_file(path))?;
        written = disk::replace_file(path, lines);
    }
    written.with_context(|| format!("can't write {}", path.display()))
}

/// Returns whether the copy at `path` has every version and removal that the copy at `other` has.
fn covers(path: &Path, other: &Path) -> Result<bool> {
    let known = merge(decode(&read_or_empty(path)?)?.0);
    Ok(decode(&read_or_empty(other)?)?.0.iter().all(|record| {
        (known.get(&record.id)).is_some_and(|existing| {
            existing.removal_reason().is_some() || record.removal_reason().is_none()
        })
    }))
}

/// Keeps the first record of each version, except that a removal wins even if it reached only one
/// copy.
fn merge(records: Vec<Arc<Record>>) -> BTreeMap<VersionId, Arc<Record>> {
    let mut by_id = BTreeMap::new();
    for record in records {
        if record.removal_reason().is_some() || !by_id.contains_key(&record.id) {
            by_id.insert(record.id.clone(), record);
        }
    }
    by_id
}

fn read_or_empty(path: &Path) -> Result<Vec<u8>> {
    let bytes = none_if_missing(fs::read(path));
    Ok(bytes
        .with_context(|| format!("can't read {}", path.display()))?
        .unwrap_or_default())
}

fn checksum(json: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(json))
}

fn encode(records: &[Arc<Record>]) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for record in records {
        let json = serde_json::to_vec(record)?;
        lines.extend([checksum(&json).as_bytes(), &json, b"\n"].concat());
    }
    Ok(lines)
}

/// Returns the records on the intact lines, and whether all lines are intact.
fn decode(bytes: &[u8]) -> Result<(Vec<Arc<Record>>, bool)> {
    let lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let intact = lines.par_iter().filter_map(|line| {
        let (sum, json) = line.strip_suffix(b"\n")?.split_at_checked(9)?;
        (sum == checksum(json).as_bytes()).then_some(json)
    });
    let records: Vec<_> = intact
        .map_init(Arc::default, |last, json| {
            serde_json::from_slice(json).map(|record: Record| record.share_metadata_with(last))
        })
        .collect::<Result<_, _>>()
        .context("the ledger has a record that this release can't read; upgrade Charthouse")?;
    let is_intact = records.len() == lines.len();
    Ok((records, is_intact))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(name: &str) -> Arc<Record> {
        let id = VersionId::new(&name.parse().unwrap(), &"1.0.0".parse().unwrap());
        Arc::new(Record::tombstone(&id, None, String::new()))
    }

    #[test]
    fn an_append_that_fails_on_the_second_copy_leaves_the_first_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let mut ledger = Ledger::read(folder.path()).unwrap().0;
        ledger.rewrite(&[record("a")]).unwrap();
        fs::remove_file(&ledger.copies[1]).unwrap();
        fs::create_dir(&ledger.copies[1]).unwrap();
        ledger.append(&[record("b")]).unwrap_err();
        assert!(!ledger.is_intact());
        let records = Ledger::read(folder.path()).unwrap().1;
        assert_eq!(encode(&records).unwrap(), encode(&[record("a")]).unwrap());
    }

    #[test]
    fn a_copy_covers_another_only_if_it_has_all_its_records() {
        let folder = tempfile::tempdir().unwrap();
        let withheld = Record {
            outcome: crate::registry::store::VersionOutcome::Withheld,
            ..Record::clone(&record("a"))
        };
        let growing = [
            vec![],
            vec![Arc::new(withheld)],
            vec![record("a")],
            vec![record("a"), record("b")],
        ];
        let path = |index: usize| folder.path().join(index.to_string());
        for (index, records) in growing.iter().enumerate() {
            fs::write(path(index), encode(records).unwrap()).unwrap();
        }
        for index in 1..growing.len() {
            assert!(covers(&path(index), &path(index - 1)).unwrap());
            assert!(!covers(&path(index - 1), &path(index)).unwrap());
        }
    }
}
