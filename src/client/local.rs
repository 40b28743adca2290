//! A registry on this machine, indexed as a server would index it, into a cache.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::Registry;
use crate::{
    api::{
        Api, Filter, Links, ModelFilter, ModelList, Resolution, SearchResults, Span, TypeDetail,
        TypeList, VersionDetail,
    },
    bundle::Bundle,
    domain::{Digest, Name, Reference, VersionId},
    history::{self, BranchChoice, Repository, Source},
    indexer::{Indexer, Memory},
    snapshot::{Entry, Search, Snapshot},
    store::{Release, Store, WhenBusy},
};

pub(crate) struct Local {
    snapshot: Arc<Snapshot>,
    /// A bundle has none: its archives are all put anew when it is opened.
    source: Option<Source>,
    /// Where the store is. It is open only while it is written, so that commands can share it.
    folder: PathBuf,
    /// Stands in for a cache folder that can't be used.
    _scratch: Option<TempDir>,
}

impl Local {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            let bundle = Bundle::read(path)?;
            let (mut store, folder, scratch) = open_store(bundle.sha256)?;
            return Ok(Self {
                snapshot: bundle.load(&mut store)?,
                source: None,
                folder,
                _scratch: scratch,
            });
        }
        let source = match Repository::discover(path)? {
            Some(_) => Source::git(path, &BranchChoice::Current)?,
            None if history::looks_like_root(path) => Source::disk(path)?,
            None => bail!(
                "{} is not a registry; pass --registry with a server's URL or a registry's path",
                path.display()
            ),
        };
        let key = Digest::of(format!("{source:?}"));
        let (store, folder, scratch) = open_store(key)?;
        let mut indexer = Indexer::new(source.clone(), store, Memory::Cache);
        indexer.sync(|_| {})?;
        let snapshot = indexer
            .snapshot()
            .context("the registry was not indexed")?
            .clone();
        history::say_assumed(snapshot.head.assumed.as_ref());
        for broken in snapshot.settings_errors() {
            tracing::warn!("{broken}");
        }
        if snapshot.types().next().is_none() {
            tracing::warn!(
                "{} has no committed version; to ask another registry, pass --registry",
                path.display()
            );
        }
        Ok(Self {
            snapshot,
            source: Some(source),
            folder,
            _scratch: scratch,
        })
    }

    /// Builds the archive of `entry` again if the cache has lost it, as a server's next sync would.
    fn mend(&self, entry: Entry<'_>) -> Result<()> {
        let is_damaged = |it: &&Release| self.snapshot.archives.read(it).is_err();
        let (Some(release), Some(source)) =
            (entry.record.release().filter(is_damaged), &self.source)
        else {
            return Ok(());
        };
        let store = Store::open(&self.folder, WhenBusy::Wait)?;
        // Reading it is what marks it for repair, unless another command has mended it by now.
        if store.archives().read(release).is_err() {
            Indexer::new(source.clone(), store, Memory::Cache).sync(|_| {})?;
        }
        Ok(())
    }

    /// The snapshot, with every archive in place.
    pub(crate) fn whole(&self) -> Result<&Snapshot> {
        let mut entries = self.snapshot.types().flat_map(|it| it.versions());
        entries.try_for_each(|entry| self.mend(entry))?;
        Ok(&self.snapshot)
    }

    fn api(&self) -> Api<'_> {
        Api {
            snapshot: &self.snapshot,
            links: Links::Files,
        }
    }
}

/// The cache's store for `key` and its folder, or a temporary one.
fn open_store(key: Digest) -> Result<(Store, PathBuf, Option<TempDir>)> {
    let cached = super::cache::folder().map(|cache| {
        let folder = cache.join(format!("indexes/{key:.32}"));
        Store::open(&folder, WhenBusy::Wait).map(|store| (store, folder))
    });
    Ok(match cached {
        Some(Ok((store, folder))) => (store, folder, None),
        unusable => {
            if let Some(Err(error)) = unusable {
                tracing::warn!("nothing is cached: {error:#}");
            }
            let scratch = TempDir::new()?;
            (
                Store::open(scratch.path(), WhenBusy::Refuse)?,
                scratch.path().to_owned(),
                Some(scratch),
            )
        }
    })
}

impl Registry for Local {
    fn is_called(&self, prefix: &str) -> bool {
        self.snapshot.head.identity.covers(prefix)
    }

    fn resolve_quietly(&self, reference: &Reference) -> Result<Resolution> {
        self.mend(self.api().find(reference)?)?;
        Ok(self.api().resolve(reference)?)
    }

    fn types(&self, filter: &Filter) -> Result<TypeList> {
        Ok(self.api().types(filter))
    }

    fn search(&self, words: &str, filter: &Filter) -> Result<SearchResults> {
        Ok(self.api().search(&Search::default(), words, filter)?)
    }

    fn archive(&self, id: &VersionId) -> Result<bytes::Bytes> {
        let entry = self.api().entry(&id.name, &id.version)?;
        self.mend(entry)?;
        Ok(self.snapshot.archives.read(self.api().release(entry)?)?)
    }

    fn bundle(&self, references: &[Reference]) -> Result<Vec<u8>> {
        // Which archives it takes is known only once it is made, so mend after a failure.
        match self.api().bundle(references) {
            Err(problem) if problem.status == 503 => {
                self.whole()?;
                Ok(self.api().bundle(references)?)
            }
            other => Ok(other?),
        }
    }

    fn type_detail(&self, name: &Name) -> Result<TypeDetail> {
        Ok(self.api().type_detail(name, Span::ALL)?)
    }

    fn models(&self, id: &VersionId, filter: &ModelFilter) -> Result<ModelList> {
        let entry = self.api().entry(&id.name, &id.version)?;
        self.mend(entry)?;
        Ok(self.api().models(entry, filter)?)
    }

    fn version_detail(&self, id: &VersionId) -> Result<VersionDetail> {
        let entry = self.api().entry(&id.name, &id.version)?;
        self.mend(entry)?;
        Ok(self.api().version_detail(entry)?)
    }
}
