//! How a kind's versions are packed and served, so that the kind's own tools can download them.

use std::collections::BTreeMap;

use charthouse_core::{Dependency, Digest, Files, Metadata, VersionId};
use charthouse_syntax::tgz::Layout;

/// The annotation that names an OCI artifact or one of its layers.
pub(crate) const OCI_TITLE: &str = "org.opencontainers.image.title";
pub(in crate::package) const OCI_PLAIN_LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";

/// The parts of a version's OCI manifest that depend on its kind. Users pin manifests by digest, so
/// these must never change for an existing version.
pub(crate) struct OciArtifact {
    pub(crate) artifact_type: Option<&'static str>,
    pub(crate) config_type: &'static str,
    pub(crate) config: std::borrow::Cow<'static, [u8]>,
    pub(crate) layer_type: &'static str,
    /// The archive's file name, unless the archive was imported under another one.
    pub(crate) file: String,
    /// The manifest omits the annotations that are empty.
    pub(crate) annotations: BTreeMap<&'static str, String>,
}

impl OciArtifact {
    /// Returns an artifact with an empty configuration and the standard annotations.
    pub(in crate::package) fn standard(id: &VersionId, metadata: &Metadata) -> Self {
        Self {
            artifact_type: None,
            config_type: "application/vnd.oci.empty.v1+json",
            config: b"{}".as_slice().into(),
            layer_type: OCI_PLAIN_LAYER,
            file: format!("{}-{}.tgz", id.name, id.version),
            annotations: BTreeMap::from([
                (OCI_TITLE, id.name.to_string()),
                ("org.opencontainers.image.version", id.version.to_string()),
                (
                    "org.opencontainers.image.description",
                    metadata.description.clone(),
                ),
            ]),
        }
    }
}

/// Describes the archives and the OCI artifacts of a kind.
pub(crate) trait Distribution {
    fn archive_layout(&self) -> Layout {
        Layout::TopFolder
    }

    /// Computes the checksum that the kind's own tool verifies, if it has one.
    fn checksum(&self, _files: &Files) -> Option<Digest> {
        None
    }

    /// Describes a version as an OCI artifact. `checksum` is the result of [`Self::checksum`].
    fn oci_artifact(
        &self,
        id: &VersionId,
        metadata: &Metadata,
        checksum: Option<Digest>,
    ) -> OciArtifact;

    /// Returns the media type of a signature's OCI layer, or `None` if the kind has no signatures.
    fn signature_media_type(&self) -> Option<&'static str> {
        None
    }

    /// Returns whether `index.yaml` lists the versions of this kind.
    fn is_in_helm_index(&self) -> bool {
        false
    }

    /// Rewrites `files` so that the kind's tool finds each dependency in the folder that
    /// `folder_of` returns, instead of downloading it.
    fn use_local_dependencies(
        &self,
        _files: &mut Files,
        _folder_of: &dyn Fn(&Dependency) -> Option<String>,
    ) -> anyhow::Result<()> {
        Ok(())
    }
}
