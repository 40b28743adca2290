//! The keys that a registry signs with, which are reloaded when their files change.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use arc_swap::ArcSwap;

use super::reload;
use crate::registry::{
    signing::{self, PrivateKey},
    snapshot::SignatureCache,
};

/// The current keys of some files.
#[derive(Clone, Default)]
pub(super) struct KeyFiles(Vec<Arc<ArcSwap<Vec<PrivateKey>>>>);

impl KeyFiles {
    pub(super) fn watch(paths: &[PathBuf]) -> Result<Self> {
        let watch = |path: &PathBuf| {
            signing::ensure_is_path(path)?;
            reload::watch("signing key", [path.clone()], |[path], [bytes]| {
                PrivateKey::parse(path, bytes)
            })
        };
        paths.iter().map(watch).collect::<Result<_>>().map(Self)
    }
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

    /// Returns the keys of a registry: its `own`, and then the server's.
    pub(super) fn keys(&self, own: &KeyFiles) -> Vec<PrivateKey> {
        let files = own.0.iter().chain(&self.files.0);
        PrivateKey::distinct(files.flat_map(|file| file.load().to_vec()))
    }
}
