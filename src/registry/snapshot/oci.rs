//! Presents versions as OCI artifacts.
//!
//! Users pin manifests by digest, so a manifest's bytes must never change. The structs here are
//! used for nothing else, and hold only data that comes from a version's own files.

use std::collections::{BTreeMap, HashMap};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use charthouse_core::{Digest, Files, Kind, Name, State, Version};
use serde::Serialize;

use crate::registry::store::{Record, StoredArchive};

pub(crate) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const HELM_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const HELM_CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
const HELM_PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";
const EMPTY_CONFIG: &str = "application/vnd.oci.empty.v1+json";
const PLAIN_LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const DM_TEMPLATE: &str = "application/vnd.charthouse.dm.template.v1";
const TITLE: &str = "org.opencontainers.image.title";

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChartConfig<'a> {
    name: &'a Name,
    version: &'a Version,
    #[serde(skip_serializing_if = "str::is_empty")]
    api_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(rename = "type", skip_serializing_if = "str::is_empty")]
    chart_type: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    app_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    kube_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    home: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    sources: &'a [String],
}

fn tag_of(version: &Version) -> String {
    version.to_string().replace('+', "_")
}

/// Returns the sort key of a tag. The OCI specification orders tags ignoring case, so case only
/// breaks ties.
pub(crate) fn tag_order(tag: &str) -> (String, String) {
    (tag.to_ascii_lowercase(), tag.to_owned())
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
        let manifest = json(&self.manifest(record, archive));
        let digest = Digest::of(&manifest);
        self.manifests.insert(digest, manifest);
        self.digests.insert(version.clone(), digest);
        self.blobs
            .insert(archive.sha256, BlobSource::ArchiveOf(version.clone()));
        if state == State::Published {
            self.tags.push(tag_of(version));
        }
    }

    fn manifest(&mut self, record: &Record, archive: &StoredArchive) -> Manifest {
        let (name, version) = (&record.id.name, &record.id.version);
        let description = &record.metadata.description;
        let mut annotations = BTreeMap::from([
            (TITLE, name.to_string()),
            ("org.opencontainers.image.version", version.to_string()),
            ("org.opencontainers.image.description", description.clone()),
        ]);
        let mut file = (record.import()).map_or_else(
            || format!("{name}-{version}.tgz"),
            |import| import.file.clone(),
        );
        let (artifact_type, layer_type) = match archive.kind {
            Kind::Helm => (None, HELM_CHART),
            Kind::Dm => (Some(DM_TEMPLATE), PLAIN_LAYER),
            Kind::Kcl => {
                file = format!("{name}_{version}.tgz");
                annotations = BTreeMap::from([
                    ("org.kcllang.package.name", name.to_string()),
                    ("org.kcllang.package.version", version.to_string()),
                    ("org.kcllang.package.description", description.clone()),
                ]);
                let sum = archive.kcl_sum.map(|sum| STANDARD.encode(sum.as_bytes()));
                annotations.extend(sum.map(|sum| ("org.kcllang.package.sum", sum)));
                (Some(PLAIN_LAYER), PLAIN_LAYER)
            }
        };
        annotations.retain(|_, value| !value.is_empty());
        let config = match archive.kind {
            Kind::Helm => self.add_blob(HELM_CONFIG, chart_config(record)),
            Kind::Dm | Kind::Kcl => self.add_blob(EMPTY_CONFIG, Bytes::from_static(b"{}")),
        };
        let mut layers =
            vec![Descriptor::new(layer_type, archive.sha256, archive.size).with_title(&file)];
        if let Some(provenance) = record.import().and_then(|import| import.provenance.clone()) {
            let layer = self.add_blob(HELM_PROVENANCE, provenance.into());
            layers.push(layer.with_title(&format!("{file}.prov")));
        }
        Manifest {
            schema_version: 2,
            media_type: MANIFEST_TYPE,
            artifact_type,
            config,
            layers,
            annotations,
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
        self.annotations.insert(TITLE, file.to_owned());
        self
    }
}

fn chart_config(Record { id, metadata, .. }: &Record) -> Bytes {
    json(&ChartConfig {
        name: &id.name,
        version: &id.version,
        api_version: &metadata.api_version,
        description: &metadata.description,
        chart_type: &metadata.chart_type,
        app_version: &metadata.app_version,
        kube_version: &metadata.kube_version,
        home: &metadata.home,
        sources: &metadata.sources,
    })
}

fn json(value: &impl Serialize) -> Bytes {
    let bytes = serde_json::to_vec(value);
    bytes.expect("strings and numbers are always JSON").into()
}

/// Computes kpm's checksum of a module. kpm walks folder by folder, so `a/b.k` comes before `a.k`.
pub(crate) fn kcl_sum(files: &Files) -> Digest {
    let mut included: Vec<_> = files
        .iter()
        .filter(|(path, _)| !path.contains(".git") && !path.contains(".tar"))
        .collect();
    included.sort_by(|(a, _), (b, _)| a.split('/').cmp(b.split('/')));
    Digest::of_parts(included.into_iter().map(|(_, blob)| blob.bytes()))
}
