//! Presents versions as OCI artifacts.
//!
//! Users pin manifests by digest, so a manifest's bytes must never change. The structs here are
//! used for nothing else, and hold only data that comes from a version's own files.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use bytes::Bytes;
use charthouse_core::{Digest, State, Version};
use serde::Serialize;

use crate::{
    package,
    registry::store::{Record, StoredArchive},
};

pub(crate) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

/// Everything in one type's OCI repository.
#[derive(Default)]
pub(crate) struct Artifacts {
    /// The tags in lexical order. They exclude yanked versions, and include the waiting versions
    /// that the Helm index lists.
    pub(crate) tags: Vec<String>,
    pub(crate) digests: HashMap<Version, Digest>,
    pub(crate) manifests: HashMap<Digest, Bytes>,
    pub(crate) blobs: HashMap<Digest, BlobSource>,
}

/// Where to find a blob's bytes.
pub(crate) enum BlobSource {
    InMemory(Bytes),
    ArchiveOf(Version),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    schema_version: u8,
    media_type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    artifact_type: Option<&'static str>,
    config: Descriptor,
    layers: Vec<Descriptor>,
    annotations: BTreeMap<&'static str, String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: &'static str,
    digest: String,
    size: u64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<&'static str, String>,
}

fn tag_of(version: &Version) -> String {
    version.to_string().replace('+', "_")
}

/// Returns the sort key of a tag. The OCI specification orders tags ignoring case, so case only
/// breaks ties.
pub(crate) fn tag_order(tag: &str) -> (String, String) {
    (tag.to_ascii_lowercase(), tag.to_owned())
}

/// Returns a version's manifest, with `provenance` as a layer if its kind has such a layer.
pub(super) fn manifest_with(
    record: &Record,
    archive: &StoredArchive,
    provenance: Option<&str>,
) -> Bytes {
    json(&Artifacts::default().manifest(record, archive, provenance))
}

impl Artifacts {
    /// Builds the artifacts of `versions`. The `waiting` versions get a tag, but no manifest.
    pub(super) fn new<'a>(
        versions: impl Iterator<Item = (&'a Record, State)>,
        waiting: impl IntoIterator<Item = &'a Version>,
    ) -> Self {
        let mut artifacts = Self::default();
        versions.for_each(|(record, state)| artifacts.add(record, state));
        artifacts.tags.extend(waiting.into_iter().map(tag_of));
        artifacts.tags.sort_by_cached_key(|tag| tag_order(tag));
        artifacts
    }

    fn add(&mut self, record: &Record, state: State) {
        let Some(archive) = record.archive() else {
            return;
        };
        let version = &record.id.version;
        let manifest = json(&self.manifest(record, archive, record.own_provenance()));
        let digest = Digest::of(&manifest);
        self.manifests.insert(digest, manifest);
        self.digests.insert(version.clone(), digest);
        self.blobs
            .insert(archive.sha256, BlobSource::ArchiveOf(version.clone()));
        if state == State::Published {
            self.tags.push(tag_of(version));
        }
    }

    fn manifest(
        &mut self,
        record: &Record,
        archive: &StoredArchive,
        provenance: Option<&str>,
    ) -> Manifest {
        let (format, import) = (package::format(archive.kind), record.import());
        let mut artifact = format.oci_artifact(&record.id, &record.metadata, archive.kcl_sum);
        artifact.annotations.retain(|_, value| !value.is_empty());
        let config = match artifact.config {
            Cow::Borrowed(bytes) => Bytes::from_static(bytes),
            Cow::Owned(bytes) => bytes.into(),
        };
        let file = import.map_or(&artifact.file, |import| &import.file);
        let mut layers = vec![
            Descriptor::new(artifact.layer_type, archive.sha256, archive.size).with_title(file),
        ];
        if let Some(provenance) = provenance
            && let Some(media_type) = format.signature_media_type()
        {
            let layer = self.add_blob(media_type, provenance.to_owned().into());
            layers.push(layer.with_title(&format!("{file}.prov")));
        }
        Manifest {
            schema_version: 2,
            media_type: MANIFEST_TYPE,
            artifact_type: artifact.artifact_type,
            config: self.add_blob(artifact.config_type, config),
            layers,
            annotations: artifact.annotations,
        }
    }

    fn add_blob(&mut self, media_type: &'static str, bytes: Bytes) -> Descriptor {
        let (digest, size) = (Digest::of(&bytes), bytes.len() as u64);
        self.blobs.insert(digest, BlobSource::InMemory(bytes));
        Descriptor::new(media_type, digest, size)
    }
}

impl Descriptor {
    fn new(media_type: &'static str, digest: Digest, size: u64) -> Self {
        Self {
            media_type,
            digest: format!("sha256:{digest}"),
            size,
            annotations: BTreeMap::new(),
        }
    }

    /// Adds a title, because oras and kpm save a layer under its title and skip a layer that has
    /// none.
    fn with_title(mut self, file: &str) -> Self {
        self.annotations.insert(package::OCI_TITLE, file.to_owned());
        self
    }
}

pub(super) fn json(value: &impl Serialize) -> Bytes {
    let bytes = serde_json::to_vec(value);
    bytes.expect("strings and numbers are always JSON").into()
}
