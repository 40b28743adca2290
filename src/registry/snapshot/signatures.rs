//! Presents the signatures of one version as OCI content.

use std::collections::HashMap;

use bytes::Bytes;
use charthouse_core::Digest;
use serde_json::{Value, json};

use super::{
    oci::{self, MANIFEST_TYPE},
    types::SnapshotVersion,
};
use crate::registry::signing::{self, BUNDLE_TYPE, Claim, PrivateKey, SIGN_PREDICATE};

/// The config of every manifest that holds signatures.
pub(crate) const EMPTY_CONFIG: &[u8] = b"{}";
const SIMPLE_SIGNING_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";

/// Everything that some keys add to a version.
pub(crate) struct Signatures {
    pub(crate) provenance: Bytes,
    /// The manifest that has the `.prov` as a layer. It is the version's own manifest if that has
    /// the layer already, or if the version is not a chart.
    pub(crate) signed_manifest: Digest,
    /// The JSON of each key's bundle for the version's own manifest.
    pub(crate) bundles: Vec<Bytes>,
    /// The cosign signatures of the version's own manifest and of the signed one.
    pub(crate) subjects: HashMap<Digest, CosignSignatures>,
    pub(crate) manifests: HashMap<Digest, Bytes>,
    pub(crate) blobs: HashMap<Digest, Bytes>,
}

pub(crate) struct CosignSignatures {
    /// The manifests of the bundles.
    referrers: Vec<Digest>,
    /// The manifest that the `.sig` tag points to.
    pub(crate) tagged: Digest,
}

impl Signatures {
    /// Signs a version. Returns `None` if it has no archive, or if there is no key.
    pub(crate) fn new(entry: SnapshotVersion<'_>, keys: &[PrivateKey]) -> Option<Self> {
        let record = entry.record;
        let archive = record.archive().filter(|_| !keys.is_empty())?;
        let provenance = signing::provenance(record, keys)?;
        let own = oci::manifest_with(record, archive, record.own_provenance());
        let signed = oci::manifest_with(record, archive, Some(&provenance));
        let provenance = Bytes::from(provenance.into_owned());
        let mut signatures = Self {
            signed_manifest: Digest::of(&signed),
            bundles: Vec::new(),
            subjects: HashMap::new(),
            manifests: HashMap::from([(Digest::of(&signed), signed.clone())]),
            blobs: HashMap::from([(Digest::of(&provenance), provenance.clone())]),
            provenance,
        };
        let claim = Claim {
            id: &record.id,
            archive: archive.sha256,
        };
        signatures.bundles = signatures.sign_manifest(&own, claim, keys);
        if signed != own {
            signatures.sign_manifest(&signed, claim, keys);
        }
        Some(signatures)
    }

    /// Adds both forms of cosign's signature for `manifest`, and returns the bundles.
    fn sign_manifest(&mut self, manifest: &[u8], claim: Claim, keys: &[PrivateKey]) -> Vec<Bytes> {
        let subject = Digest::of(manifest);
        let (mut bundles, mut referrers, mut layers) = (Vec::new(), Vec::new(), Vec::new());
        let payload = Bytes::from(claim.simple_signing_payload(subject));
        for key in keys {
            let bundle = oci::json(&claim.bundle(subject, key));
            let layer = self.add_blob(BUNDLE_TYPE, &bundle);
            referrers.push(self.add_manifest(json!({
                "schemaVersion": 2,
                "mediaType": MANIFEST_TYPE,
                "artifactType": BUNDLE_TYPE,
                "config": descriptor("application/vnd.oci.empty.v1+json", EMPTY_CONFIG),
                "layers": [layer],
                "subject": descriptor(MANIFEST_TYPE, manifest),
                "annotations": bundle_annotations(),
            })));
            bundles.push(bundle);
            let mut layer = self.add_blob(SIMPLE_SIGNING_TYPE, &payload);
            layer["annotations"] =
                json!({"dev.cosignproject.cosign/signature": key.sign_to_base64(&payload)});
            layers.push(layer);
        }
        let tagged = self.add_manifest(json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": descriptor("application/vnd.oci.image.config.v1+json", EMPTY_CONFIG),
            "layers": layers,
        }));
        (self.subjects).insert(subject, CosignSignatures { referrers, tagged });
        bundles
    }

    fn add_blob(&mut self, media_type: &str, bytes: &Bytes) -> Value {
        self.blobs.insert(Digest::of(bytes), bytes.clone());
        descriptor(media_type, bytes)
    }

    fn add_manifest(&mut self, manifest: Value) -> Digest {
        let bytes = oci::json(&manifest);
        let digest = Digest::of(&bytes);
        self.manifests.insert(digest, bytes);
        digest
    }

    /// Returns the descriptors of the manifests whose subject is `subject`.
    pub(crate) fn referrers(&self, subject: Digest) -> Vec<Value> {
        let digests = (self.subjects.get(&subject).into_iter()).flat_map(|found| &found.referrers);
        let describe = |manifest: &Bytes| {
            let mut entry = descriptor(MANIFEST_TYPE, manifest);
            entry["artifactType"] = BUNDLE_TYPE.into();
            entry["annotations"] = bundle_annotations();
            entry
        };
        (digests.filter_map(|digest| self.manifests.get(digest)))
            .map(describe)
            .collect()
    }

    /// Returns the digest and the bytes of every manifest and blob.
    pub(crate) fn contents(&self) -> impl Iterator<Item = (&Digest, &Bytes)> {
        self.manifests.iter().chain(&self.blobs)
    }
}

fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    let digest = format!("sha256:{}", Digest::of(bytes));
    json!({"mediaType": media_type, "digest": digest, "size": bytes.len()})
}

fn bundle_annotations() -> Value {
    json!({
        "dev.sigstore.bundle.content": "dsse-envelope",
        "dev.sigstore.bundle.predicateType": SIGN_PREDICATE,
    })
}
