//! The user's own folders, and files in them that several processes write at once.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::disk::{self, Draft};

pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Ours under the folder that `variable` names, or else under `fallback` in the home folder.
pub(crate) fn user_folder(variable: &str, fallback: &str) -> Option<PathBuf> {
    let shared = path_in(variable).or_else(|| Some(env::home_dir()?.join(fallback)));
    Some(shared?.join("charthouse"))
}

pub(super) fn folder() -> Option<PathBuf> {
    path_in("CHARTHOUSE_CACHE").or_else(|| user_folder("XDG_CACHE_HOME", ".cache"))
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(disk::parent(path))?;
    Draft::private(disk::parent(path), bytes)?.place(path)
}

pub(super) fn read(key: &str) -> Option<Vec<u8>> {
    fs::read(folder()?.join(key)).ok()
}

/// A command goes on without a cache that it can't write.
pub(super) fn keep(key: &str, bytes: &[u8]) {
    if let Some(path) = folder().map(|it| it.join(key))
        && let Err(error) = write(&path, bytes)
    {
        tracing::warn!("can't cache {}: {error:#}", path.display());
    }
}
