//! A registry on this machine, which is indexed into the cache in the same way as a server indexes
//! it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use charthouse_core::{Digest, Name, Reference, VersionId};
use serde_json::Value;
use tempfile::TempDir;

use super::{ClientResult, Registry};
use crate::{
    api::{
        Api, ArchiveLinks, ModelList, ModelsQuery, PageRange, ProblemCode, Resolution, SchemaQuery,
        SearchQuery, SearchResults, TypeDetail, TypeList, TypesQuery, VersionDetail,
    },
    registry::{
        bundle::Bundle,
        history::{self, BranchChoice, Repository, Source},
        indexer::{Indexer, Retention},
        snapshot::{SearchIndex, Snapshot, SnapshotVersion},
        store::{Store, StoredArchive, WhenBusy},
    },
};

pub(crate) struct LocalRegistry {
    snapshot: Arc<Snapshot>,
    /// `None` for a bundle, whose archives are all stored again each time it is opened.
    source: Option<Source>,
    /// The store's folder. The store is open only while it is written, so commands can share it.
    folder: PathBuf,
    /// Keeps alive the temporary folder that is used when the cache folder is unusable.
    _temporary: Option<TempDir>,
}

impl LocalRegistry {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            let bundle = Bundle::read(path)?;
            let (mut store, folder, temporary) = open_store(bundle.sha256)?;
            return Ok(Self {
                snapshot: bundle.load(&mut store)?,
                source: None,
                folder,
                _temporary: temporary,
            });
        }
        let source = match Repository::discover(path)? {
            Some(_) => Source::git(path, &BranchChoice::Current)?,
            None if history::looks_like_registry_root(path) => Source::disk(path)?,
            None => bail!(
                "{} is not a registry; pass --registry with a server's URL or a registry's path",
                path.display()
            ),
        };
        let key = Digest::of(source.cache_key());
        let (store, folder, temporary) = open_store(key)?;
        let mut indexer = Indexer::new(source.clone(), store, Retention::Cache);
        indexer.sync(|_| {})?;
        let snapshot = indexer
            .snapshot()
            .context("the registry was not indexed")?
            .clone();
        history::log_assumed_sources(snapshot.head.assumed.as_ref());
        for broken in snapshot.settings_errors() {
            tracing::warn!("{broken}");
        }
        if snapshot.types().next().is_none() {
            tracing::warn!(
                "{} has no committed versions; to use another registry, pass --registry",
                path.display()
            );
        }
        Ok(Self {
            snapshot,
            source: Some(source),
            folder,
            _temporary: temporary,
        })
    }

    /// Rebuilds the archive of `entry` if it is missing or damaged in the cache, as a server's next
    /// sync would.
    fn repair_archive(&self, entry: SnapshotVersion<'_>) -> Result<()> {
        let is_damaged = |release: &&StoredArchive| self.snapshot.archives.read(release).is_err();
        let (Some(release), Some(source)) =
            (entry.record.archive().filter(is_damaged), &self.source)
        else {
            return Ok(());
        };
        let store = Store::open(&self.folder, WhenBusy::Wait)?;
        // A failed read marks the archive for repair. Another command may have repaired it by now.
        if store.archives().read(release).is_err() {
            Indexer::new(source.clone(), store, Retention::Cache).sync(|_| {})?;
        }
        Ok(())
    }

    /// Returns the snapshot after repairing every missing or damaged archive.
    pub(crate) fn repaired_snapshot(&self) -> Result<&Snapshot> {
        let mut entries = self
            .snapshot
            .types()
            .flat_map(|type_entry| type_entry.versions());
        entries.try_for_each(|entry| self.repair_archive(entry))?;
        Ok(&self.snapshot)
    }

    fn api(&self) -> Api<'_> {
        Api {
            snapshot: &self.snapshot,
            links: ArchiveLinks::StoredFiles,
        }
    }
}

/// Opens the cached store for `key`, or else a temporary store. Also returns the store's folder.
fn open_store(key: Digest) -> Result<(Store, PathBuf, Option<TempDir>)> {
    let cached = super::cache::folder().map(|cache| {
        let folder = cache.join(format!("indexes/{key:.32}"));
        Store::open(&folder, WhenBusy::Wait).map(|store| (store, folder))
    });
    Ok(match cached {
        Some(Ok((store, folder))) => (store, folder, None),
        unusable => {
            if let Some(Err(error)) = unusable {
                tracing::warn!("the cache can't be used: {error:#}");
            }
            let temporary = TempDir::new()?;
            (
                Store::open(temporary.path(), WhenBusy::Fail)?,
                temporary.path().to_owned(),
                Some(temporary),
            )
        }
    })
}

impl Registry for LocalRegistry {
    fn matches_prefix(&self, prefix: &str) -> bool {
        self.snapshot.head.identity.matches_repository(prefix)
    }

    fn resolve_without_warning(&self, reference: &Reference) -> ClientResult<Resolution> {
        self.repair_archive(self.api().find_version(reference)?)?;
        Ok(self.api().resolve(reference)?)
    }

    fn types(&self, query: &TypesQuery) -> ClientResult<TypeList> {
        Ok(self.api().types(query))
    }

    fn search(&self, query: &SearchQuery) -> ClientResult<SearchResults> {
        Ok(self.api().search(&SearchIndex::default(), query)?)
    }

    fn archive(&self, id: &VersionId) -> ClientResult<bytes::Bytes> {
        let entry = self.api().get_version(&id.name, &id.version)?;
        self.repair_archive(entry)?;
        Ok(self
            .snapshot
            .archives
            .read(self.api().require_archive(entry)?)?)
    }

    fn bundle(&self, references: &[Reference]) -> ClientResult<Vec<u8>> {
        // The archives in a bundle are not known in advance, so they are repaired after a failure.
        match self.api().bundle(references) {
            Err(problem) if problem.code == ProblemCode::ArchiveDamaged => {
                self.repaired_snapshot()?;
                Ok(self.api().bundle(references)?)
            }
            other => Ok(other?),
        }
    }

    fn type_detail(&self, name: &Name) -> ClientResult<TypeDetail> {
        Ok(self.api().type_detail(name, PageRange::ALL)?)
    }

    fn models(&self, id: &VersionId, query: &ModelsQuery) -> ClientResult<ModelList> {
        let entry = self.api().get_version(&id.name, &id.version)?;
        self.repair_archive(entry)?;
        Ok(self.api().models(entry, query)?)
    }

    fn editor_schema(&self, id: &VersionId, query: &SchemaQuery) -> ClientResult<Value> {
        let entry = self.api().get_version(&id.name, &id.version)?;
        self.repair_archive(entry)?;
        Ok(self.api().editor_schema(entry, query)?)
    }

    fn version_detail(&self, id: &VersionId) -> ClientResult<VersionDetail> {
        let entry = self.api().get_version(&id.name, &id.version)?;
        self.repair_archive(entry)?;
        Ok(self.api().version_detail(entry)?)
    }
}
