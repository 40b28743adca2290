//! The user's own folders, and files in them that several processes write at once.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Ours under the folder that `variable` names, or else under `fallback` in the home folder.
pub(super) fn user_folder(variable: &str, fallback: &str) -> Option<PathBuf> {
    let shared = path_in(variable).or_else(|| Some(env::home_dir()?.join(fallback)));
    Some(shared?.join("charthouse"))
}

pub(super) fn folder() -> Option<PathBuf> {
    path_in("CHARTHOUSE_CACHE").or_else(|| user_folder("XDG_CACHE_HOME", ".cache"))
}

/// A file beside `path`, for its owner's eyes only, that is ready to be renamed to it.
pub(super) fn draft(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().context("it is not a file's path")?;
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    Ok(draft)
}

pub(super) fn read(key: &str) -> Option<Vec<u8>> {
    fs::read(folder()?.join(key)).ok()
}

/// A command goes on without a cache that it can't write.
pub(super) fn keep(key: &str, bytes: &[u8]) {
    if let Some(path) = folder().map(|it| it.join(key))
        && let Err(error) = draft(&path, bytes).and_then(|it| Ok(it.persist(&path)?))
    {
        tracing::warn!("can't cache {}: {error:#}", path.display());
    }
}
