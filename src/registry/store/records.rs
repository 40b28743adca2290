//! Holds the ledger's records in memory.

use std::{collections::BTreeMap, sync::Arc};

use charthouse_core::{Name, Version, VersionId};

use super::Record;

/// The record of every version that was published or removed.
#[derive(Default)]
pub(crate) struct Records {
    by_name: BTreeMap<Name, BTreeMap<Version, Arc<Record>>>,
    /// The records of removed versions, kept separately because each sync needs them.
    tombstones: Vec<Arc<Record>>,
}

impl Records {
    pub(super) fn insert(&mut self, record: Arc<Record>) {
        if record.removal_reason().is_some() {
            self.tombstones.push(record.clone());
        }
        let VersionId { name, version } = record.id.clone();
        self.by_name
            .entry(name)
            .or_default()
            .insert(version, record);
    }

    pub(crate) fn get(&self, id: &VersionId) -> Option<&Arc<Record>> {
        self.by_name.get(&id.name)?.get(&id.version)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.by_name.keys()
    }

    pub(crate) fn of_type(&self, name: &Name) -> impl Iterator<Item = &Arc<Record>> {
        self.by_name
            .get(name)
            .into_iter()
            .flat_map(BTreeMap::values)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.by_name.values().flat_map(BTreeMap::values)
    }

    pub(crate) fn tombstones(&self) -> &[Arc<Record>] {
        &self.tombstones
    }

    pub(crate) fn count(&self) -> usize {
        self.by_name.values().map(BTreeMap::len).sum()
    }
}

impl FromIterator<Arc<Record>> for Records {
    fn from_iter<I: IntoIterator<Item = Arc<Record>>>(all: I) -> Self {
        let mut records = Self::default();
        all.into_iter().for_each(|record| records.insert(record));
        records
    }
}
