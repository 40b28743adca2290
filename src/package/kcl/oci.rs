//! Describes a module as the OCI artifact that kpm expects. These bytes must never change.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::{Digest, Files, Metadata, VersionId};

use crate::package::kind::{OCI_PLAIN_LAYER, OciArtifact};

pub(super) fn artifact(
    id: &VersionId,
    metadata: &Metadata,
    checksum: Option<Digest>,
) -> OciArtifact {
    let checksum = checksum.map(|sum| STANDARD.encode(sum.as_bytes()));
    OciArtifact {
        artifact_type: Some(OCI_PLAIN_LAYER),
        file: format!("{}_{}.tgz", id.name, id.version),
        annotations: BTreeMap::from([
            ("org.kcllang.package.name", id.name.to_string()),
            ("org.kcllang.package.version", id.version.to_string()),
            (
                "org.kcllang.package.description",
                metadata.description.clone(),
            ),
            ("org.kcllang.package.sum", checksum.unwrap_or_default()),
        ]),
        ..OciArtifact::standard(id, metadata)
    }
}

/// Computes kpm's checksum of a module. kpm walks folder by folder, so `a/b.k` comes before `a.k`.
pub(super) fn checksum(files: &Files) -> Digest {
    let mut included: Vec<_> = files
        .iter()
        .filter(|(path, _)| !path.contains(".git") && !path.contains(".tar"))
        .collect();
    included.sort_by(|(a, _), (b, _)| a.split('/').cmp(b.split('/')));
    Digest::of_parts(included.into_iter().map(|(_, blob)| blob.bytes()))
}
