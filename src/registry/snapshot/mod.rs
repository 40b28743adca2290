//! An immutable view of the registry at one commit. Only the search index is kept outside it.

mod dependencies;
mod helm_index;
mod models;
mod oci;
mod search;
mod types;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use charthouse_core::{
    Digest, Finding, Name, Range, Rule, Version, VersionId,
    selection::{self, NoMatchError},
    suggest,
};
pub(crate) use dependencies::{DependencyEdge, DependencyError};
pub(crate) use helm_index::{IndexView, archive_path, plain_archive_path};
pub(crate) use oci::{BlobSource, MANIFEST_TYPE, kcl_sum, tag_order};
pub(crate) use search::{SearchHit, SearchIndex, searchable_items};
pub(crate) use types::{SnapshotType, SnapshotVersion};

use crate::{
    package::model::Model,
    registry::store::{Archives, DamagedArchiveError, IndexedHead, Store, StoredArchive, Summary},
};

pub(crate) struct Snapshot {
    pub(crate) head: IndexedHead,
    pub(crate) archives: Arc<Archives>,
    types: BTreeMap<Name, Arc<SnapshotType>>,
    models: Arc<models::ModelCache>,
    cached_ledger_digest: OnceLock<Digest>,
}

/// Why a name and a range can't be resolved to a version.
#[derive(Debug)]
pub(crate) enum ResolveError {
    NoType {
        name: String,
        nearest: Option<Name>,
    },
    NoVersion {
        name: Name,
        range: Range,
        miss: NoMatchError,
        /// The highest version in the range that is only waiting for a dependency to be vendored.
        waiting: Option<Version>,
    },
    /// The range has a published version, but a newer major version in the range is waiting.
    Waiting {
        awaited: VersionId,
        older: Version,
    },
}

impl std::fmt::Display for ResolveError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoType { name, nearest } => f.write_str(&selection::unknown_type_message(
                name,
                nearest.as_ref().map(Name::as_str),
            )),
            Self::NoVersion {
                name,
                range,
                miss,
                waiting,
            } => {
                f.write_str(&miss.explain(name, range))?;
                waiting.iter().try_for_each(|version| {
                    let fix = selection::VENDOR_HELP;
                    write!(
                        f,
                        "; {version} is waiting for a dependency to be vendored, so {fix}"
                    )
                })
            }
            Self::Waiting { awaited, older } => f.write_str(&selection::explain_wait(
                &awaited.name,
                &awaited.version,
                older,
            )),
        }
    }
}

impl SnapshotVersion<'_> {
    /// Returns this version, or an error if `range` has a newer major version that is waiting for a
    /// dependency to be vendored.
    pub(crate) fn unless_newer_major_is_waiting(
        self,
        range: &Range,
    ) -> Result<Self, Box<ResolveError>> {
        let skipped = self.parent_type.skipped(range, Some(self.version()));
        selection::awaited_version(self.version(), &skipped).map_or(Ok(self), |awaited| {
            Err(Box::new(ResolveError::Waiting {
                awaited: VersionId::new(&self.parent_type.name, awaited),
                older: self.version().clone(),
            }))
        })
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
        for name in changed {
            let type_state = summary.types.get(name).cloned().unwrap_or_default();
            let after = Arc::new(SnapshotType::new(name, store.of_type(name), type_state));
            if let Some(before) = types.insert(name.clone(), after.clone()) {
                models.drop_removed(&before, &after);
            }
        }
        Self {
            head: summary.head.clone(),
            archives: store.archives().clone(),
            types,
            models,
            cached_ledger_digest: OnceLock::new(),
        }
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
            .ok_or_else(|| {
                let nearest = suggest::nearest(name, self.types().map(|ty| ty.name.as_str()));
                let nearest = nearest.and_then(|nearest| nearest.parse().ok());
                Box::new(ResolveError::NoType {
                    name: name.to_owned(),
                    nearest,
                })
            })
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
        let chosen = found.select(range).map_err(|miss| {
            let waiting = found
                .skipped(range, None)
                .into_iter()
                .find(|skipped| skipped.waiting);
            Box::new(ResolveError::NoVersion {
                name: found.name.clone(),
                range: range.clone(),
                miss,
                waiting: waiting.map(|skipped| skipped.version),
            })
        })?;
        chosen.unless_newer_major_is_waiting(range)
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

    /// Returns the models in an archive of the type `name`. Concurrent callers share one parse.
    pub(crate) fn models(
        &self,
        name: &Name,
        archive: &StoredArchive,
    ) -> Result<Arc<Vec<Model>>, DamagedArchiveError> {
        self.models.get(&self.archives, name, archive)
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
