//! Locates the user's Charthouse folders, and reads and writes the cache, which several processes
//! may use at once.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::sys::disk::{self, TempFile};

pub(super) fn path_from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Returns the `charthouse` folder inside the folder that the environment variable `variable`
/// names, or else inside `fallback` in the home folder.
pub(crate) fn user_folder(variable: &str, fallback: &str) -> Option<PathBuf> {
    let shared = path_from_env(variable).or_else(|| Some(env::home_dir()?.join(fallback)));
    Some(shared?.join("charthouse"))
}

pub(super) fn folder() -> Option<PathBuf> {
    path_from_env("CHARTHOUSE_CACHE").or_else(|| user_folder("XDG_CACHE_HOME", ".cache"))
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(disk::parent(path))?;
    TempFile::private(disk::parent(path), bytes)?.persist(path)
}

pub(super) fn read(key: &str) -> Option<Vec<u8>> {
    fs::read(folder()?.join(key)).ok()
}

/// Writes a cache entry. A failure is only a warning, since commands work without the cache.
pub(super) fn store_or_warn(key: &str, bytes: &[u8]) {
    if let Some(path) = folder().map(|cache| cache.join(key))
        && let Err(error) = write(&path, bytes)
    {
        tracing::warn!("can't cache {}: {error:#}", path.display());
    }
}
