//! The list of every version that was published or removed.
//!
//! One line a record, `<CRC-32> <JSON>`, only ever appended to unless a version is removed. After
//! a rewrite of history it can't be made again from git, so it is kept twice.

use std::{
    collections::BTreeMap,
    fs::{self, OpenOptions},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Record, disk};

pub(super) struct Ledger {
    copies: [PathBuf; 2],
}

impl Ledger {
    /// Reads every line that is whole in either copy, and mends the copies if they differ.
    pub(super) fn open(folder: &Path) -> Result<(Self, Vec<Arc<Record>>)> {
        let ledger = Self {
            copies: ["ledger", "ledger.copy"].map(|name| folder.join(name)),
        };
        let [first, second] = ledger.copies.each_ref().map(|path| match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            other => other.with_context(|| format!("can't read {}", path.display())),
        });
        let (first, second) = (first?, second?);
        let (mut records, is_whole) = decode(&first)?;
        if is_whole && first == second && !first.is_empty() {
            return Ok((ledger, records));
        }
        if !first.is_empty() || !second.is_empty() {
            tracing::warn!("the ledger was cut short or damaged, and is being mended");
        }
        records.extend(decode(&second)?.0);
        let mut by_id: BTreeMap<_, Arc<Record>> = BTreeMap::new();
        for record in records {
            // A removal that reached only one copy still stands.
            if record.removal().is_some() || !by_id.contains_key(&record.id) {
                by_id.insert(record.id.clone(), record);
            }
        }
        let records: Vec<_> = by_id.into_values().collect();
        ledger.rewrite(&records)?;
        Ok((ledger, records))
    }

    pub(super) fn append(&self, records: &[Arc<Record>]) -> Result<()> {
        let lines = encode(records)?;
        self.copies.iter().try_for_each(|path| {
            let append = || {
                let mut file = OpenOptions::new().append(true).create(true).open(path)?;
                let length = file.metadata()?.len();
                // Half a line, left by a full disk, would spoil the one that is written after it.
                file.write_all(&lines)
                    .inspect_err(|_| drop(file.set_len(length)))?;
                file.sync_data()
            };
            append().with_context(|| format!("can't write {}", path.display()))
        })
    }

    pub(super) fn rewrite(&self, records: &[Arc<Record>]) -> Result<()> {
        let lines = encode(records)?;
        self.copies
            .iter()
            .try_for_each(|path| disk::replace(path, &lines))
    }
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
        (sum == checksum(json).as_bytes()).then(|| serde_json::from_slice(json))
    });
    let records: Vec<_> = whole
        .collect::<Result<_, _>>()
        .context("the ledger has a record that this release can't read; upgrade Charthouse")?;
    let is_whole = records.len() == lines.len();
    Ok((records, is_whole))
}
