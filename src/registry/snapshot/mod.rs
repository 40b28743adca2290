//! An immutable view of the registry at one commit. Only the search index is kept outside it.

mod advice;
mod dependencies;
mod events;
mod files;
mod helm_index;
mod inventories;
mod models;
mod oci;
mod search;
mod signature_cache;
mod signatures;
mod types;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use charthouse_core::{Digest, Files, Finding, Name, Range, Rule, VersionId};
pub(crate) use dependencies::{DependencyEdge, DependencyError};
pub(crate) use events::{Event, EventKind};
pub(crate) use files::{FileSource, FilesError};
pub(crate) use helm_index::{IndexView, archive_path, plain_archive_path};
pub(crate) use oci::{BlobSource, MANIFEST_TYPE, tag_order};
pub(crate) use search::{Outline, SearchHit, SearchIndex};
pub(crate) use signature_cache::SignatureCache;
pub(crate) use signatures::{EMPTY_CONFIG, Signatures};
pub(crate) use types::{SnapshotType, SnapshotVersion};

use crate::{
    analysis::inventory::Inventory,
    package::model::Model,
    registry::{
        catalog::{self, ResolveError},
        history::Objects,
        store::{Archives, IndexedHead, Record, Store, StoredArchive, Summary},
    },
};

pub(crate) struct Snapshot {
    pub(crate) head: IndexedHead,
    pub(crate) archives: Arc<Archives>,
    /// `None` for a stored snapshot, until its source has been reached.
    git: Option<Arc<files::GitFiles>>,
    types: BTreeMap<Name, Arc<SnapshotType>>,
    models: Arc<models::ModelCache>,
    inventories: Arc<inventories::InventoryCache>,
    cached_ledger_digest: OnceLock<Digest>,
}

impl SnapshotVersion<'_> {
    /// Returns this version, or an error if `range` has a newer major version that is waiting for a
    /// dependency to be vendored.
    pub(crate) fn unless_newer_major_is_waiting(
        self,
        range: &Range,
    ) -> Result<Self, Box<ResolveError>> {
        let skipped = self.parent_type.skipped(range, Some(self.version()));
        catalog::ensure_no_newer_major_is_waiting(
            &self.parent_type.name,
            self.version(),
            &skipped,
        )?;
        Ok(self)
    }
}

impl Snapshot {
    /// Builds the snapshot that follows `previous`. The types in `changed` are read from `store`
    /// and `summary`, and the others are shared with `previous`.
    pub(crate) fn new<'a>(
        previous: Option<&Self>,
        store: &Store,
        summary: &Summary,
        changed: impl IntoIterator<Item = &'a Name>,
    ) -> Self {
        let mut types = previous
            .map(|previous| previous.types.clone())
            .unwrap_or_default();
        let models = previous
            .map(|previous| previous.models.clone())
            .unwrap_or_default();
        let inventories = previous
            .map(|previous| previous.inventories.clone())
            .unwrap_or_default();
        for name in changed {
            let type_state = summary.types.get(name).cloned().unwrap_or_default();
            let after = Arc::new(SnapshotType::new(name, store.of_type(name), type_state));
            if let Some(before) = types.insert(name.clone(), after.clone()) {
                models.drop_removed(&before, &after);
                inventories.drop_removed(&before, &after);
            }
        }
        Self {
            head: summary.head.clone(),
            archives: store.archives().clone(),
            git: previous.and_then(|previous| previous.git.clone()),
            types,
            models,
            inventories,
            cached_ledger_digest: OnceLock::new(),
        }
    }

    /// Makes the snapshot read the files of its waiting versions from `objects`.
    pub(crate) fn reading_from(self, objects: &Objects) -> Self {
        Self {
            git: Some(Arc::new(files::GitFiles::new(objects, &self.head.root))),
            ..self
        }
    }

    pub(crate) fn can_read_git(&self) -> bool {
        self.git.is_some()
    }

    /// Returns the types that have at least one version, ordered by name.
    pub(crate) fn types(&self) -> impl Iterator<Item = &SnapshotType> + Clone {
        self.types
            .values()
            .map(Arc::as_ref)
            .filter(|ty| ty.has_versions())
    }

    pub(crate) fn find_type(&self, name: &str) -> Result<&SnapshotType, Box<ResolveError>> {
        self.types
            .get(name)
            .map(Arc::as_ref)
            .filter(|ty| ty.has_versions())
            .ok_or_else(|| ResolveError::no_type(name, self.types().map(|ty| &ty.name)))
    }

    pub(crate) fn version(&self, id: &VersionId) -> Option<SnapshotVersion<'_>> {
        self.types.get(&id.name)?.version(&id.version)
    }

    pub(crate) fn resolve(
        &self,
        name: &str,
        range: &Range,
    ) -> Result<SnapshotVersion<'_>, Box<ResolveError>> {
        let found = self.find_type(name)?;
        catalog::resolve(&found.name, range, found.candidates())
    }

    /// Returns a hash of every name, version and digest that is served. Replicas that agree have
    /// the same hash.
    pub(crate) fn ledger_digest(&self) -> Digest {
        *self.cached_ledger_digest.get_or_init(|| {
            Digest::of_parts(
                self.types()
                    .filter_map(SnapshotType::ledger_digest)
                    .map(|digest| *digest.as_bytes()),
            )
        })
    }

    pub(crate) fn files(&self, source: FileSource<'_>) -> Result<Arc<Files>, FilesError> {
        let read = || self.files_uncached(source).map(Arc::new);
        match (source, &self.git) {
            (FileSource::Archive(archive), _) => Ok(self.archives.files(archive)?),
            (FileSource::Git { .. }, Some(git)) => {
                git.cache.get_or_insert_with(&source.key(), read)
            }
            (FileSource::Git { .. }, None) => read(),
        }
    }

    pub(crate) fn files_uncached(&self, source: FileSource<'_>) -> Result<Files, FilesError> {
        match (source, &self.git) {
            (FileSource::Archive(archive), _) => Ok(self.archives.files_uncached(archive)?),
            (FileSource::Git { id, origin, .. }, Some(git)) => git.read(id, origin),
            (FileSource::Git { id, .. }, None) => Err(FilesError::SourceNotReached(id.clone())),
        }
    }

    /// Returns the `wanted` files in the folder that `entry` was published from.
    pub(crate) fn files_in_git(
        &self,
        entry: SnapshotVersion<'_>,
        wanted: fn(&str) -> bool,
    ) -> Result<Files, FilesError> {
        let id = &entry.record.id;
        match (&entry.record.origin, &self.git) {
            (None, _) => Ok(Files::new()),
            (Some(origin), Some(git)) => git.read_some(id, origin, wanted),
            (Some(_), None) => Err(FilesError::SourceNotReached(id.clone())),
        }
    }

    /// Returns the models in the files of the type `name`. Concurrent callers share one parse.
    pub(crate) fn models(
        &self,
        name: &Name,
        source: FileSource<'_>,
    ) -> Result<Arc<Vec<Model>>, FilesError> {
        self.models.get(name, source, || self.files(source))
    }

    /// Returns what the version `record`, whose archive is `archive`, installs with its defaults.
    pub(crate) fn inventory(
        &self,
        record: &Record,
        archive: &StoredArchive,
    ) -> Result<Arc<Inventory>, FilesError> {
        let read = || Ok(record.resolved(archive, self.archives.files(archive)?));
        self.inventories.get(archive.sha256, read)
    }

    /// Returns the errors in `charthouse.yaml` and in each `type.yaml`.
    pub(crate) fn settings_errors(&self) -> impl Iterator<Item = &Finding> {
        let type_findings = self.types.values().flat_map(|ty| &ty.type_state.findings);
        (self.head.findings.iter().chain(type_findings))
            .filter(|finding| finding.rule == Rule::SettingsInvalid)
    }

    /// Returns the findings that explain why a folder is not served as it is in git.
    pub(crate) fn problems(&self) -> impl Iterator<Item = &Finding> {
        let type_findings = self.types.values().flat_map(|ty| {
            let withheld = ty
                .type_state
                .withheld
                .iter()
                .flat_map(|record| &record.findings);
            ty.type_state
                .findings
                .iter()
                .chain(withheld.filter(|finding| finding.withholds()))
        });
        self.head
            .rewritten
            .iter()
            .chain(&self.head.findings)
            .chain(type_findings)
    }
}
