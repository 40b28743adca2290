//! The list of every version that was published or removed.
//!
//! One line a record, `<CRC-32> <JSON>`, only ever appended to unless a version is removed. After
//! a rewrite of history it can't be made again from git, so it is kept twice.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::Record;
use crate::{
    disk::{self, unless_absent},
    domain::VersionId,
};

pub(super) struct Ledger {
    copies: [PathBuf; 2],
    /// Of each copy. `None` while either may differ from the records in memory.
    length: Option<u64>,
}

impl Ledger {
    /// Reads every line that is whole in either copy. It writes nothing.
    pub(super) fn read(folder: &Path) -> Result<(Self, Vec<Arc<Record>>)> {
        let copies = ["ledger", "ledger.copy"].map(|name| folder.join(name));
        let [first, second] = match copies.each_ref().map(|path| content(path)) {
            [Ok(only), Err(_)] | [Err(_), Ok(only)] if !only.is_empty() => [only, Vec::new()],
            [first, second] => [first?, second?],
        };
        let (mut records, is_whole) = decode(&first)?;
        let length = (is_whole && first == second).then_some(first.len() as u64);
        if length.is_none() {
            records.extend(decode(&second)?.0);
            records = merge(records).into_values().collect();
        }
        Ok((Self { copies, length }, records))
    }

    /// Whether both copies are as they should be, even if somebody has cut one short meanwhile.
    pub(super) fn is_whole(&self) -> bool {
        let has_length = |path| fs::metadata(path).is_ok_and(|it| Some(it.len()) == self.length);
        self.copies.iter().all(has_length)
    }

    /// Notes that the records in memory have changed.
    pub(super) fn outdate(&mut self) {
        self.length = None;
    }

    /// Adds to both copies of a whole ledger, or to neither.
    pub(super) fn append(&mut self, records: &[Arc<Record>]) -> Result<()> {
        let lines = encode(records)?;
        let length = self.length.take().context("the ledger is not whole")?;
        let open = |path| File::options().append(true).open(path);
        for path in &self.copies {
            let append = |mut file: File| file.write_all(&lines).and_then(|()| file.sync_data());
            if let Err(error) = open(path).and_then(append) {
                // These versions were not served, and the next attempt may find others in git.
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
            [(first, second), (second, first)].map(|(it, other)| replace(it, other, &lines));
        written.into_iter().collect::<Result<()>>()?;
        self.length = Some(lines.len() as u64);
        Ok(())
    }
}

/// Replaces one copy. On a full disk it gives up its own room, if `other` can stand in for it.
fn replace(path: &Path, other: &Path, lines: &[u8]) -> Result<()> {
    if content(path).is_ok_and(|it| it == lines)
        && File::open(path).and_then(|it| it.sync_all()).is_ok()
    {
        return Ok(());
    }
    let is_full = |error: &anyhow::Error| {
        let kind = error.downcast_ref().map(io::Error::kind);
        matches!(
            kind,
            Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
        )
    };
    match disk::write_whole(path, lines) {
        Err(error) if is_full(&error) && covers(other, path)? => {
            unless_absent(fs::remove_file(path))?;
            disk::write_whole(path, lines)
        }
        written => written,
    }
}

/// Whether the copy at `path` knows of every version and removal that the one at `other` does.
fn covers(path: &Path, other: &Path) -> Result<bool> {
    let known = merge(decode(&content(path)?)?.0);
    Ok(decode(&content(other)?)?.0.iter().all(|record| {
        (known.get(&record.id))
            .is_some_and(|it| it.removal().is_some() || record.removal().is_none())
    }))
}

/// The first record of each version, but a removal stands even if it reached only one copy.
fn merge(records: Vec<Arc<Record>>) -> BTreeMap<VersionId, Arc<Record>> {
    let mut by_id = BTreeMap::new();
    for record in records {
        if record.removal().is_some() || !by_id.contains_key(&record.id) {
            by_id.insert(record.id.clone(), record);
        }
    }
    by_id
}

fn content(path: &Path) -> Result<Vec<u8>> {
    let bytes = unless_absent(fs::read(path));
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

/// The records on the lines that are whole, and whether all lines are.
fn decode(bytes: &[u8]) -> Result<(Vec<Arc<Record>>, bool)> {
    let lines: Vec<&[u8]> = bytes.split_inclusive(|&b| b == b'\n').collect();
    let whole = lines.par_iter().filter_map(|line| {
        let (sum, json) = line.strip_suffix(b"\n")?.split_at_checked(9)?;
        (sum == checksum(json).as_bytes()).then_some(json)
    });
    let records: Vec<_> = whole
        .map_init(Arc::default, |last, json| {
            serde_json::from_slice(json).map(|record: Record| record.sharing_with(last))
        })
        .collect::<Result<_, _>>()
        .context("the ledger has a record that this release can't read; upgrade Charthouse")?;
    let is_whole = records.len() == lines.len();
    Ok((records, is_whole))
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
        assert!(!ledger.is_whole());
        let records = Ledger::read(folder.path()).unwrap().1;
        assert_eq!(encode(&records).unwrap(), encode(&[record("a")]).unwrap());
    }

    #[test]
    fn a_copy_stands_in_only_for_one_that_knows_no_more() {
        let folder = tempfile::tempdir().unwrap();
        let withheld = Record {
            outcome: crate::store::Outcome::Withheld,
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
