//! Finds the source and the data folder of each registry in the file of `serve --config`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;

use super::{data_folder, source_flags::SourceFlags};
use crate::{
    client::Location,
    registry::{
        indexer::{Indexer, Retention},
        store::{self, Store, WhenBusy},
    },
    web::server::{RegistryOpener, StorageConfig},
};

pub(super) struct ConfiguredRegistries {
    /// The flags that apply to every source.
    flags: SourceFlags,
    /// The folder that has the registries' default data folders.
    pub(super) data: PathBuf,
}

impl ConfiguredRegistries {
    pub(super) fn new(file: &Path, flags: &SourceFlags, data: Option<PathBuf>) -> Result<Self> {
        let data = data.map_or_else(|| data_folder::default_for_config(file), Ok)?;
        Ok(Self {
            flags: flags.clone(),
            data: data.join("registries"),
        })
    }

    pub(super) fn source_flags(&self, storage: &StorageConfig) -> Result<SourceFlags> {
        let source = storage.source()?;
        let mut flags = self.flags.clone();
        flags.branch.clone_from(&storage.branch);
        flags.source = match Location::parse(&source)? {
            Location::Path(path) => storage.base.join(path).display().to_string(),
            _ => source,
        };
        Ok(flags)
    }

    pub(super) fn into_opener(self) -> RegistryOpener {
        Arc::new(move |storage| {
            let data = &storage.data;
            let (source, mirror) = self
                .source_flags(storage)?
                .open(store::followed_branch(data))?;
            let store = Store::open(data, WhenBusy::Fail)?;
            tracing::info!("the data folder is {}", store.folder().display());
            let indexer = Indexer::new(source, store, Retention::Permanent);
            Ok((indexer.accepting(storage.accept_history), mirror))
        })
    }
}
