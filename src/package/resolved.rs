//! A version with its files, which is what every analysis takes.

use std::{collections::BTreeSet, fmt, sync::Arc};

use charthouse_core::{Dependency, Files, Kind, Metadata, VersionId};

/// A valid version with the files that are in its archive, including its subcharts. It may come
/// from admission, a store, a server or a folder. Clones share the files and the metadata.
#[derive(Clone, Debug)]
pub(crate) struct ResolvedPackage {
    pub(crate) id: VersionId,
    pub(crate) kind: Kind,
    pub(crate) metadata: Arc<Metadata>,
    pub(crate) files: Arc<Files>,
    pub(crate) dependencies: Vec<Dependency>,
    /// The registry's versions that are embedded in the files, at any depth. It is only filled in
    /// for a version that comes from admission or a store.
    pub(crate) embeds: BTreeSet<VersionId>,
    /// The folder or the archive that the user named, if the version was read from one.
    pub(crate) path: Option<String>,
}

/// Writes how messages refer to the version: by its path if it has one, and otherwise by its id.
impl fmt::Display for ResolvedPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => path.fmt(f),
            None => self.id.fmt(f),
        }
    }
}
