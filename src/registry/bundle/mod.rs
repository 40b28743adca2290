//! Writes and reads bundles. A bundle is one file that holds some versions and all their
//! dependencies, and can be used as a registry.
//!
//! `docs/guides/work-offline.md` describes the format.

mod read;

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use charthouse_core::{
    Blob, Dependency, Files, Metadata, PackagePath, Reference, RegistryIdentity, State, VersionId,
};
use charthouse_syntax::tgz::{self, Layout};
pub(crate) use read::Bundle;
use serde::{Deserialize, Serialize};

use crate::analysis::images::ImageList;
use crate::registry::{
    history::Origin,
    snapshot::{Snapshot, SnapshotVersion},
    store::{DamagedArchiveError, Record, StoredArchive, VersionOutcome},
};

const FORMAT: u64 = 1;
const MANIFEST: &str = "bundle.json";

/// Why a bundle can't be written.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PackError {
    #[error(transparent)]
    DamagedArchive(#[from] DamagedArchiveError),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

/// The contents of `bundle.json`. Its JSON is a stable format, and depends on neither the clock nor
/// the head commit.
#[derive(Serialize, Deserialize)]
pub(crate) struct BundleManifest {
    format: u64,
    /// Identifies the dependency repositories that refer to the bundle itself.
    identity: RegistryIdentity,
    references: Vec<ResolvedReference>,
    versions: Vec<BundledVersion>,
}

/// A reference, and the version that it resolved to when the bundle was made.
#[derive(Serialize, Deserialize)]
pub(crate) struct ResolvedReference {
    pub(crate) reference: Reference,
    #[serde(flatten)]
    pub(crate) id: VersionId,
}

/// One version in a bundle.
#[derive(Serialize, Deserialize)]
pub(crate) struct BundledVersion {
    #[serde(flatten)]
    id: VersionId,
    #[serde(flatten)]
    archive: StoredArchive,
    origin: Option<Origin>,
    state: State,
    /// Why the version is yanked.
    reason: Option<String>,
    /// Why the version's type is deprecated.
    deprecated: Option<String>,
    metadata: Arc<Metadata>,
    dependencies: Vec<Dependency>,
    /// The container images of a version that a reference resolved to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pulls: Option<ImageList>,
}

impl BundledVersion {
    pub(crate) fn new(
        entry: SnapshotVersion<'_>,
        release: &StoredArchive,
        pulls: Option<ImageList>,
    ) -> Self {
        Self {
            id: entry.record.id.clone(),
            archive: release.clone(),
            origin: entry.record.origin.clone(),
            state: entry.state,
            reason: entry.reason().map(str::to_owned),
            deprecated: entry.parent_type.type_state.config.deprecated.clone(),
            metadata: entry.record.metadata.clone(),
            dependencies: entry.record.dependencies.clone(),
            pulls,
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
            authorship: None,
            kind: Some(self.archive.kind),
            metadata: self.metadata,
            dependencies: self.dependencies,
            findings: Vec::new(),
            is_waiting: false,
            needs_settings: false,
            short_version: None,
            outcome: VersionOutcome::Published(self.archive),
        })
    }
}

impl BundleManifest {
    /// Creates a manifest that doesn't depend on the order of `references` and `versions`, or on
    /// repeated references.
    pub(crate) fn new(
        snapshot: &Snapshot,
        mut references: Vec<ResolvedReference>,
        mut versions: Vec<BundledVersion>,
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
    pub(crate) fn size(&self) -> Result<u64, PackError> {
        let archives: u64 = self.versions.iter().map(|item| item.archive.size).sum();
        Ok(archives + self.json()?.len() as u64)
    }

    pub(crate) fn pack(&self, snapshot: &Snapshot) -> Result<Vec<u8>, PackError> {
        let archives = (self.versions.iter()).map(|item| snapshot.archives.read(&item.archive));
        Ok(self.pack_archives(archives.collect::<Result<_, _>>()?)?)
    }

    /// Packs the manifest with `archives`, which are in the order of its versions.
    fn pack_archives(&self, archives: Vec<Bytes>) -> Result<Vec<u8>> {
        let mut files =
            Files::from([(PackagePath::from_static(MANIFEST), Blob::new(self.json()?))]);
        for (item, bytes) in self.versions.iter().zip(archives) {
            files.insert(item.path().try_into()?, Blob::new(bytes));
        }
        Ok(tgz::pack(&"bundle".parse()?, Layout::Flat, &files)?)
    }
}
