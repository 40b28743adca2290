//! The interface that local and remote registries share.

use anyhow::Result;
use charthouse_core::{Name, Reference, State, VersionId};

use crate::api::{
    ModelFilter, ModelList, Resolution, SearchResults, TypeDetail, TypeFilter, TypeList,
    VersionDetail,
};

/// A registry that can be queried. A request that it rejects fails with an [`crate::api::Problem`].
pub(crate) trait Registry {
    /// Returns whether a reference's `prefix` is this registry's name or one of its URLs.
    fn matches_prefix(&self, _prefix: &str) -> bool {
        false
    }
    fn resolve_without_warning(&self, reference: &Reference) -> Result<Resolution>;
    /// Resolves `reference`, and warns if a higher version was skipped because it is withheld.
    fn resolve(&self, reference: &Reference) -> Result<Resolution> {
        let found = self.resolve_without_warning(reference)?;
        if found
            .skipped
            .iter()
            .any(|skipped| skipped.state == State::Withheld)
        {
            let (name, version, skipped) = (&found.name, &found.version, found.describe_skipped());
            tracing::warn!(
                "{reference} resolves to {name}:{version}, after skipping {skipped}; run `charthouse list {name}` to see why"
            );
        }
        Ok(found)
    }
    fn resolve_exactly(&self, id: &VersionId) -> Result<Resolution> {
        self.resolve(&format!("{}:={}", id.name, id.version).parse()?)
    }
    fn types(&self, filter: &TypeFilter) -> Result<TypeList>;
    fn search(&self, words: &str, filter: &TypeFilter) -> Result<SearchResults>;
    fn type_detail(&self, name: &Name) -> Result<TypeDetail>;
    fn version_detail(&self, id: &VersionId) -> Result<VersionDetail>;
    /// Returns the `.tgz` archive of a version, verified against its digest.
    fn archive(&self, id: &VersionId) -> Result<bytes::Bytes>;
    /// Returns the bundle of `references`, unverified. [`crate::bundle::Bundle`] verifies it.
    fn bundle(&self, references: &[Reference]) -> Result<Vec<u8>>;
    fn models(&self, id: &VersionId, filter: &ModelFilter) -> Result<ModelList>;
}

/// The credentials and restrictions for contacting a registry.
pub(super) struct AccessOptions {
    pub(super) token: Option<String>,
    pub(super) is_offline: bool,
}
