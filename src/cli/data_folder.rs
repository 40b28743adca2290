//! Chooses and opens the data folder that `serve` uses when `--data` is not given.

use std::{
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use charthouse_core::{Digest, redact};

use super::source_flags::SourceFlags;
use crate::{
    client::{self, Location},
    registry::{
        history::{BranchChoice, Source},
        store::{self, OpenError, Store, WhenBusy},
    },
    sys::disk::TempFolder,
};

/// Returns the default data folder. Each source and branch has its own, in the user's data
/// directory.
pub(super) fn default_for(flags: &SourceFlags) -> Result<PathBuf> {
    let location = match Location::parse(&flags.source)? {
        Location::Path(path) => (Source::repository(path)?.location()?.display()).to_string(),
        Location::Git { url, folder } => format!("{}/{folder}", repository_identity(&url)),
        Location::Server(url) => repository_identity(url),
    };
    let location = location.trim_end_matches('/');
    let last_step = location.trim_end_matches("/.git").rsplit(['/', ':']).next();
    let source_folder =
        user_data_folder()?.join(folder_name(last_step.unwrap_or_default(), location));
    let default_folder = source_folder.join("default");
    let branch_folder = |branch: &str| source_folder.join(folder_name(branch, branch));
    let Some(branch) = &flags.branch else {
        // Every earlier run named its branch. If one of them named the default branch, reuse its
        // folder.
        if source_folder.exists() && !default_folder.exists() {
            let (source, _mirror) = flags.open(BranchChoice::Default)?;
            let named = source
                .head()?
                .branch
                .map(|branch| branch_folder(branch.name()));
            if let Some(name) = named
                .as_ref()
                .filter(|folder| folder.exists())
                .and_then(|folder| folder.file_name())
            {
                symlink(name, &default_folder)
                    .with_context(|| format!("can't write {}", default_folder.display()))?;
            }
        }
        return Ok(default_folder);
    };
    let is_default_branch = matches!(store::followed_branch(&default_folder), BranchChoice::Remembered(remembered) if remembered.name() == branch);
    Ok(Some(branch_folder(branch))
        .filter(|folder| !is_default_branch || folder.exists())
        .unwrap_or(default_folder))
}

/// Returns the default folder for the registries of the configuration `file`.
pub(super) fn default_for_config(file: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(file)?;
    let label = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(user_data_folder()?.join(folder_name(&label, &path.to_string_lossy())))
}

fn user_data_folder() -> Result<PathBuf> {
    client::user_folder("XDG_DATA_HOME", ".local/share")
        .context("there is no home folder in which to store published versions; pass --data")
}

/// Removes the parts of a URL that don't identify the repository, such as a token, which may
/// change.
fn repository_identity(url: &str) -> String {
    let url = redact(url);
    (url.trim_end_matches('/').trim_end_matches(".git")).to_owned()
}

/// Returns a folder name that people can recognize by `label` and that is unique to `key`.
fn folder_name(label: &str, key: &str) -> String {
    let label = label.chars().take(40);
    let label: String = label
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
        .collect();
    format!("{label}-{:.16}", Digest::of(key))
}

/// Opens the store in `folder`. If another server is using it, opens a temporary copy, which serves
/// the same bytes.
pub(super) fn open_or_copy(folder: &Path) -> Result<(Store, Option<TempFolder>)> {
    match Store::open(folder, WhenBusy::Fail) {
        Err(OpenError::Busy(_)) => {
            tracing::warn!(
                "another server is using {}, so this one uses a temporary copy; pass --data to give it a permanent folder",
                folder.display()
            );
            let copy = TempFolder::new()?;
            store::copy_data_folder(folder, copy.path())?;
            Ok((Store::open(copy.path(), WhenBusy::Fail)?, Some(copy)))
        }
        opened => Ok((opened?, None)),
    }
}
