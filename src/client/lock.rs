//! The lock file of `fetch`. Its JSON format is stable, and contains no registry location and no
//! timestamp.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use charthouse_core::{Digest, Name, Version, VersionId};
use serde::{Deserialize, Serialize};

use crate::sys::disk::{lock_folder, none_if_missing, parent, write_atomic};

const FORMAT: u64 = 1;

/// Pins, keyed by the reference that resolved to each.
pub(super) type Pins = BTreeMap<String, Pin>;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    format: u64,
    pub(super) references: Pins,
    /// The pins of dependencies, keyed by the `name:version` that declares them.
    pub(super) dependencies: BTreeMap<String, Pins>,
}

/// An exact version and its content digest.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pin {
    pub(super) name: Name,
    pub(super) version: Version,
    /// The digest of the files, not of the archive, so it also matches a mirror that compresses
    /// them differently.
    pub(super) digest: Digest,
}

impl Default for Lock {
    fn default() -> Self {
        Self {
            format: FORMAT,
            references: Pins::new(),
            dependencies: BTreeMap::new(),
        }
    }
}

impl Lock {
    /// Reads a lock file, or returns `None` if it does not exist.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        let read = || {
            let Some(bytes) = none_if_missing(fs::read(path))? else {
                return Ok(None);
            };
            let json: serde_json::Value = serde_json::from_slice(&bytes)?;
            let format = json["format"].as_u64().context("it has no `format`")?;
            ensure!(
                format == FORMAT,
                "its format is {format}, but this release reads {FORMAT}; upgrade Charthouse"
            );
            Ok(Some(serde_json::from_slice(&bytes)?))
        };
        read().with_context(|| format!("can't use {} as a lock file", path.display()))
    }

    /// Writes this lock to `path`, provided that the file still holds `expected`. Returns false if
    /// another process has changed it.
    pub(crate) fn replace(&self, expected: Option<&Self>, path: &Path) -> Result<bool> {
        // The file is about to be replaced, so its folder is locked instead. A failure is ignored,
        // because some file systems can't lock a folder.
        let _guard = lock_folder(parent(path));
        if Self::read(path)?.as_ref() != expected {
            return Ok(false);
        }
        write_atomic(
            path,
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
        )?;
        Ok(true)
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = &String> {
        self.references.keys()
    }

    /// Copies the references that only `older` has into this lock, with their transitive
    /// dependencies. If both locks pin the dependencies of a version, this lock's pins are kept.
    pub(crate) fn retain_others_from(&mut self, older: &Self) {
        for (key, pin) in &older.references {
            (self.references.entry(key.clone())).or_insert_with(|| pin.clone());
        }
        let mut pending: Vec<Pin> = self.references.values().cloned().collect();
        while let Some(pin) = pending.pop() {
            let dependent = VersionId::new(&pin.name, &pin.version).to_string();
            if !self.dependencies.contains_key(&dependent)
                && let Some(pins) = older.dependencies.get(&dependent)
            {
                pending.extend(pins.values().cloned());
                self.dependencies.insert(dependent, pins.clone());
            }
        }
    }

    /// Describes each pin that `newer` adds, changes or drops.
    pub(crate) fn changes(&self, newer: &Self) -> Vec<String> {
        let (old, new) = (self.edges(), newer.edges());
        let changed = new.iter().filter_map(|(edge, &pin)| match old.get(edge) {
            None => Some(format!("adds {edge} at {}", pin.version)),
            Some(&old_pin) if old_pin == pin => None,
            Some(old_pin) if old_pin.version == pin.version => {
                Some(format!("changes the digest of {edge}"))
            }
            Some(old_pin) => Some(format!(
                "moves {edge} from {} to {}",
                old_pin.version, pin.version
            )),
        });
        let dropped = old.keys().filter(|edge| !new.contains_key(*edge));
        changed
            .chain(dropped.map(|edge| format!("drops {edge}")))
            .collect()
    }

    fn edges(&self) -> BTreeMap<String, &Pin> {
        let top = self.references.iter().map(|(key, pin)| (key.clone(), pin));
        let dependencies = self.dependencies.iter().flat_map(|(dependent, pins)| {
            pins.iter()
                .map(move |(key, pin)| (format!("{dependent} → {key}"), pin))
        });
        top.chain(dependencies).collect()
    }
}
