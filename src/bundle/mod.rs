//! Bundles: some versions, with all that they depend on, in one file that is itself a registry.
//!
//! `docs/bundles.md` describes the format.

mod read;

use std::sync::Arc;

use anyhow::Result;
pub(crate) use read::Bundle;
use serde::{Deserialize, Serialize};

use crate::{
    archive,
    domain::{Blob, Dependency, Files, Identity, Metadata, Reference, State, VersionId},
    history::Origin,
    snapshot::{Entry, Snapshot},
    store::{Outcome, Record, Release},
    syntax::tgz::Layout,
};

const FORMAT: u64 = 1;
const MANIFEST: &str = "bundle.json";

/// `bundle.json`. Its JSON is a format, and holds nothing from the clock or the tip commit.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u64,
    /// Tells which of the dependencies' repositories mean the bundle itself.
    identity: Identity,
    references: Vec<Resolved>,
    versions: Vec<Item>,
}

/// What a reference meant when the bundle was made.
#[derive(Serialize, Deserialize)]
pub(crate) struct Resolved {
    pub(crate) reference: Reference,
    #[serde(flatten)]
    pub(crate) id: VersionId,
}

/// One version in a bundle.
#[derive(Serialize, Deserialize)]
pub(crate) struct Item {
    #[serde(flatten)]
    id: VersionId,
    #[serde(flatten)]
    release: Release,
    origin: Option<Origin>,
    state: State,
    /// Why the version is yanked.
    reason: Option<String>,
    /// Why its type is deprecated.
    deprecated: Option<String>,
    metadata: Arc<Metadata>,
    dependencies: Vec<Dependency>,
}

impl Item {
    pub(crate) fn new(entry: Entry<'_>, release: &Release) -> Self {
        Self {
            id: entry.record.id.clone(),
            release: release.clone(),
            origin: entry.record.origin.clone(),
            state: entry.state,
            reason: entry.reason().map(str::to_owned),
            deprecated: entry.of.standing.notes.deprecated.clone(),
            metadata: entry.record.metadata.clone(),
            dependencies: entry.record.dependencies.clone(),
        }
    }

    fn path(&self) -> String {
        let VersionId { name, version } = &self.id;
        format!("archives/{name}/{name}-{version}.tgz")
    }

    fn into_record(self) -> Arc<Record> {
        Arc::new(Record {
            id: self.id,
            origin: self.origin,
            kind: Some(self.release.kind),
            metadata: self.metadata,
            dependencies: self.dependencies,
            findings: Vec::new(),
            is_waiting: false,
            spelling: None,
            outcome: Outcome::Published(self.release),
        })
    }
}

impl Manifest {
    /// The order of `references` and `versions` makes no difference, nor does a repeated reference.
    pub(crate) fn new(
        snapshot: &Snapshot,
        mut references: Vec<Resolved>,
        mut versions: Vec<Item>,
    ) -> Self {
        references.sort_by_cached_key(|it| it.reference.to_string());
        references.dedup_by_key(|it| it.reference.to_string());
        versions.sort_by(|a, b| a.id.cmp(&b.id));
        Self {
            format: FORMAT,
            identity: snapshot.head.identity.clone(),
            references,
            versions,
        }
    }

    fn json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// The size of the bundle's files together.
    pub(crate) fn size(&self) -> Result<u64> {
        let archives: u64 = self.versions.iter().map(|it| it.release.size).sum();
        Ok(archives + self.json()?.len() as u64)
    }

    pub(crate) fn pack(&self, snapshot: &Snapshot) -> Result<Vec<u8>> {
        let mut files = Files::from([(MANIFEST.to_owned(), Blob::new(self.json()?))]);
        for item in &self.versions {
            let bytes = snapshot.archives.read(&item.release)?;
            files.insert(item.path(), Blob::new(bytes));
        }
        Ok(archive::pack(&"bundle".parse()?, Layout::Flat, &files)?)
    }
}
