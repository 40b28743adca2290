//! The keys that a registry signs with, which are reloaded when their files change.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use arc_swap::ArcSwap;

use super::reload;
use crate::registry::{
    signing::{self, PrivateKey},
    snapshot::SignatureCache,
};

const DESCRIPTION: &str = "signing key";

/// The current keys of a file. There are none only if it has never been read.
type KeyFile = Arc<ArcSwap<Vec<PrivateKey>>>;

/// The current keys of some files.
#[derive(Clone, Default)]
pub(super) struct KeyFiles(Vec<KeyFile>);

impl KeyFiles {
    fn watch(paths: &[PathBuf]) -> Result<Self> {
        Self::with(paths, |path| reload::watch(DESCRIPTION, path, parse))
    }

    /// Watches files that may still be missing or wrong, which must stop no other registry.
    pub(super) fn watch_until_readable(paths: &[PathBuf]) -> Result<Self> {
        Self::with(paths, |path| {
            reload::watch_until_valid(DESCRIPTION, path, parse)
        })
    }

    fn with(paths: &[PathBuf], watch: impl Fn([PathBuf; 1]) -> Result<KeyFile>) -> Result<Self> {
        let watch = |path: &PathBuf| {
            signing::ensure_is_path(path)?;
            watch([path.clone()])
        };
        paths.iter().map(watch).collect::<Result<_>>().map(Self)
    }
}

fn parse([path]: &[PathBuf; 1], [bytes]: &[Vec<u8>; 1]) -> Result<Vec<PrivateKey>> {
    PrivateKey::parse(path, bytes)
}

/// What all registries of a server share for signing.
pub(crate) struct Signing {
    files: KeyFiles,
    pub(super) cache: SignatureCache,
}

impl Signing {
    pub(crate) fn watch(paths: &[PathBuf]) -> Result<Self> {
        Ok(Self {
            files: KeyFiles::watch(paths)?,
            cache: SignatureCache::default(),
        })
    }

    /// Returns the keys of a registry: its `own`, and then the server's. Returns `None` while one
    /// of its files has not been read.
    pub(super) fn keys(&self, own: &KeyFiles) -> Option<Vec<PrivateKey>> {
        let files = || own.0.iter().chain(&self.files.0);
        (files().all(|file| !file.load().is_empty()))
            .then(|| PrivateKey::distinct(files().flat_map(|file| file.load().to_vec())))
    }
}
