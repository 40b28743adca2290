//! The interface that local and remote registries share.

use charthouse_core::{Name, ParseError, Reference, State, Version, VersionId};

use serde_json::Value;

use super::ClientResult;
use crate::api::{
    ModelList, ModelsQuery, Resolution, SchemaQuery, SearchQuery, SearchResults, SignatureList,
    TypeDetail, TypeDownloads, TypeList, TypesQuery, VersionDetail,
};

/// A registry that can be queried.
pub(crate) trait Registry {
    /// Returns whether a reference's `prefix` is this registry's name or one of its URLs.
    fn matches_prefix(&self, _prefix: &str) -> bool {
        false
    }
    fn resolve_without_warning(&self, reference: &Reference) -> ClientResult<Resolution>;
    /// Resolves `reference`, and warns if a higher version was skipped because it is withheld.
    fn resolve(&self, reference: &Reference) -> ClientResult<Resolution> {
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
    fn resolve_exactly(&self, id: &VersionId) -> ClientResult<Resolution> {
        self.resolve(&exact_reference(&id.name, &id.version)?)
    }
    /// Returns the version that `reference` names exactly, in any state, or else resolves it.
    fn find_to_describe(&self, reference: &Reference) -> ClientResult<VersionId> {
        let version = match reference.spec.range().exact() {
            Some(version) => version.clone(),
            None => self.resolve(reference)?.version,
        };
        Ok(VersionId::new(&reference.name, &version))
    }
    fn types(&self, query: &TypesQuery) -> ClientResult<TypeList>;
    fn search(&self, query: &SearchQuery) -> ClientResult<SearchResults>;
    fn type_detail(&self, name: &Name) -> ClientResult<TypeDetail>;
    /// Returns the download counts of a type, if the registry keeps any.
    fn downloads(&self, _name: &Name) -> ClientResult<Option<TypeDownloads>> {
        Ok(None)
    }
    fn version_detail(&self, id: &VersionId) -> ClientResult<VersionDetail>;
    /// Returns the `.tgz` archive of a version, verified against its digest.
    fn archive(&self, id: &VersionId) -> ClientResult<bytes::Bytes>;
    /// Returns the signatures of a version, unverified. Only a server has any.
    fn signatures(&self, _id: &VersionId) -> ClientResult<SignatureList> {
        Ok(SignatureList::default())
    }
    /// Returns the bundle of `references`, unverified. Parsing it verifies it.
    fn bundle(&self, references: &[Reference]) -> ClientResult<Vec<u8>>;
    fn models(&self, id: &VersionId, query: &ModelsQuery) -> ClientResult<ModelList>;
    fn editor_schema(&self, id: &VersionId, query: &SchemaQuery) -> ClientResult<Value>;
}

pub(super) fn exact_reference(name: &Name, version: &Version) -> Result<Reference, ParseError> {
    format!("{name}:={version}").parse()
}

/// The credentials and restrictions for contacting a registry.
pub(super) struct AccessOptions {
    pub(super) token: Option<String>,
    pub(super) is_offline: bool,
}
