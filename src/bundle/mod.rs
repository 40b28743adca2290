//! Writes and reads bundles. A bundle is one file that holds some versions and all their
//! dependencies, and can be used as a registry.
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

/// The contents of `bundle.json`. Its JSON is a stable format, and depends on neither the clock nor
/// the head commit.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u64,
    /// Identifies the dependency repositories that refer to the bundle itself.
    identity: Identity,
    references: Vec<Resolved>,
    versions: Vec<Item>,
}

/// A reference, and the version that it resolved to when the bundle was made.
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
    /// Why the version's type is deprecated.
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
    /// Creates a manifest that doesn't depend on the order of `references` and `versions`, or on
    /// repeated references.
    pub(crate) fn new(
        snapshot: &Snapshot,
        mut references: Vec<Resolved>,
        mut versions: Vec<Item>,
    ) -> Self {
        references.sort_by_cached_key(|resolved| resolved.reference.to_string());
        references.dedup_by_key(|resolved| resolved.reference.to_string());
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

    /// Returns the total size of the bundle's files.
    pub(crate) fn size(&self) -> Result<u64> {
        let archives: u64 = self.versions.iter().map(|item| item.release.size).sum();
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
