//! The lock of `fetch`. Its JSON is a format, and names no registry and no time.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{
    disk::{lock_folder, parent, unless_absent, write_whole},
    domain::{Digest, Name, Version, VersionId},
};

const FORMAT: u64 = 1;

/// Pins, by the reference that asks for each.
pub(super) type Pins = BTreeMap<String, Pin>;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    format: u64,
    pub(super) references: Pins,
    /// By the `name:version` that declares them.
    pub(super) dependencies: BTreeMap<String, Pins>,
}

/// One version, for good.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pin {
    pub(super) name: Name,
    pub(super) version: Version,
    /// Of the files, so it holds for a mirror that compresses them otherwise.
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
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        let read = || {
            let Some(bytes) = unless_absent(fs::read(path))? else {
                return Ok(None);
            };
            let json: serde_json::Value = serde_json::from_slice(&bytes)?;
            let format = json["format"].as_u64().context("it has no `format`")?;
            ensure!(
                format == FORMAT,
                "its format is {format} and this release reads {FORMAT}; upgrade Charthouse"
            );
            Ok(Some(serde_json::from_slice(&bytes)?))
        };
        read().with_context(|| format!("can't use {} as a lock", path.display()))
    }

    /// Writes this in place of `found`. False if another process has changed the file since.
    pub(crate) fn replace(&self, found: Option<&Self>, path: &Path) -> Result<bool> {
        // The file is replaced, so its folder is what lasts. Some file systems can't lock one.
        let _turn = lock_folder(parent(path));
        if Self::read(path)?.as_ref() != found {
            return Ok(false);
        }
        write_whole(
            path,
            (serde_json::to_string_pretty(self)? + "\n").as_bytes(),
        )?;
        Ok(true)
    }

    pub(crate) fn references(&self) -> impl Iterator<Item = &String> {
        self.references.keys()
    }

    /// Takes over the references of `older` that this lock lacks, with all that they depend on.
    /// Where both have pins for one version's dependencies, this lock's stay.
    pub(crate) fn keep_rest_of(&mut self, older: &Self) {
        for (key, pin) in &older.references {
            (self.references.entry(key.clone())).or_insert_with(|| pin.clone());
        }
        let mut pending: Vec<Pin> = self.references.values().cloned().collect();
        while let Some(pin) = pending.pop() {
            let user = VersionId::new(&pin.name, &pin.version).to_string();
            if !self.dependencies.contains_key(&user)
                && let Some(pins) = older.dependencies.get(&user)
            {
                pending.extend(pins.values().cloned());
                self.dependencies.insert(user, pins.clone());
            }
        }
    }

    /// What `newer` adds, drops and moves, in words.
    pub(crate) fn changes(&self, newer: &Self) -> Vec<String> {
        let (old, new) = (self.edges(), newer.edges());
        let changed = new.iter().filter_map(|(edge, &pin)| match old.get(edge) {
            None => Some(format!("adds {edge} at {}", pin.version)),
            Some(&was) if was == pin => None,
            Some(was) if was.version == pin.version => {
                Some(format!("changes the digest of {edge}"))
            }
            Some(was) => Some(format!(
                "moves {edge} from {} to {}",
                was.version, pin.version
            )),
        });
        let dropped = old.keys().filter(|edge| !new.contains_key(*edge));
        changed
            .chain(dropped.map(|edge| format!("drops {edge}")))
            .collect()
    }

    fn edges(&self) -> BTreeMap<String, &Pin> {
        let top = self.references.iter().map(|(key, pin)| (key.clone(), pin));
        let below = self.dependencies.iter().flat_map(|(user, pins)| {
            pins.iter()
                .map(move |(key, pin)| (format!("{user} → {key}"), pin))
        });
        top.chain(below).collect()
    }
}
