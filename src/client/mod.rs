//! Asking a registry questions, wherever it is.

mod local;
mod operand;
mod remote;

use std::path::Path;

use anyhow::Result;
pub(crate) use local::Local;
pub(crate) use operand::Operand;

use crate::{
    api::{
        Filter, ModelFilter, ModelList, Resolution, SearchResults, TypeDetail, TypeList,
        VersionDetail,
    },
    domain::{Name, Reference, VersionId},
};

/// A registry. A question that it refuses fails with an [`crate::api::Problem`].
pub(crate) trait Registry {
    fn resolve(&self, reference: &Reference) -> Result<Resolution>;
    fn types(&self, filter: &Filter) -> Result<TypeList>;
    fn search(&self, words: &str, filter: &Filter) -> Result<SearchResults>;
    fn type_detail(&self, name: &Name) -> Result<TypeDetail>;
    fn version_detail(&self, id: &VersionId) -> Result<VersionDetail>;
    /// The `.tgz` of a version, verified against its digest.
    fn archive(&self, id: &VersionId) -> Result<bytes::Bytes>;
    fn models(&self, id: &VersionId, filter: &ModelFilter) -> Result<ModelList>;
}

pub(crate) fn is_server(location: &str) -> bool {
    location.starts_with("http://") || location.starts_with("https://")
}

/// Opens a server's URL or a path.
pub(crate) fn open(location: &str) -> Result<Box<dyn Registry>> {
    if is_server(location) {
        Ok(Box::new(remote::Remote::new(location)?))
    } else {
        Ok(Box::new(Local::open(Path::new(location))?))
    }
}
