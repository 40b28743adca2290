//! Handles the data folder as a whole: its format, the source that it follows, and copying it while
//! it is in use.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use charthouse_core::{ObjectId, shorten};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{IndexedHead, set_aside::SET_ASIDE_FOLDER};
use crate::{
    registry::history::{Branch, BranchChoice},
    sys::disk::none_if_missing,
};

pub(super) const FORMAT: &str = "charthouse-data 1";
pub(super) const SUMMARY_FILE: &str = "state.json";
pub(super) const SOURCE_FILE: &str = "source.json";
pub(super) const LAST_SYNC_FILE: &str = "last-sync";
pub(super) const DOWNLOADS_FILE: &str = "downloads.json";
pub(super) const REWRITTEN_FILE: &str = "rewritten.json";
pub(super) const ARCHIVES_FOLDER: &str = "archives";

/// The top-level files in the order in which they are copied. Each contains everything that the
/// earlier ones refer to, even if a server writes in between.
const FILES: [&str; 8] = [
    "format",
    LAST_SYNC_FILE,
    DOWNLOADS_FILE,
    SOURCE_FILE,
    REWRITTEN_FILE,
    SUMMARY_FILE,
    "ledger",
    "ledger.copy",
];

/// The history that a data folder publishes. It has no URL or path, because a repository may move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FollowedSource {
    pub(crate) branch: Branch,
    pub(crate) first_commit: ObjectId,
    /// The path of the registry's root in the repository.
    pub(crate) root: String,
}

/// Returns the branch that a server follows with the data folder `folder`, unless the user names
/// another.
pub(crate) fn followed_branch(folder: &Path) -> BranchChoice {
    #[derive(Deserialize)]
    struct OnlyHead {
        head: IndexedHead,
    }
    if let Some(FollowedSource { branch, .. }) = read_json(&folder.join(SOURCE_FILE)) {
        return BranchChoice::Remembered(branch);
    }
    let head =
        read_json(&folder.join(SUMMARY_FILE)).map(|OnlyHead { head }| (head.branch, head.commit));
    match head {
        Some((Some(branch), Some(_))) => BranchChoice::Remembered(branch),
        Some((None, Some(commit))) => BranchChoice::Continuing(commit),
        _ => BranchChoice::Default,
    }
}

/// Copies the data folder `from`, which a server may be using, into the empty folder `to`.
pub(crate) fn copy_data_folder(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        for name in FILES {
            none_if_missing(fs::copy(from.join(name), to.join(name)))?;
        }
        for path in
            super::Archives::at(from.join(ARCHIVES_FOLDER)).unreferenced(&Default::default())?
        {
            let target = to.join(path.strip_prefix(from)?);
            fs::create_dir_all(crate::sys::disk::parent(&target))?;
            // A removal may have erased the archive in the meantime.
            none_if_missing(fs::copy(&path, target))?;
        }
        anyhow::Ok(())
    };
    copy().with_context(|| format!("can't copy {} to {}", from.display(), to.display()))
}

/// Reads a JSON file, or returns `None` if it is missing or invalid. Its contents can be rebuilt
/// from git and the other files.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Fails if the folder is not a data folder, or has a newer format. Returns whether its `format`
/// file still has to be written.
pub(super) fn check_format(folder: &Path) -> Result<bool> {
    let found = none_if_missing(fs::read(folder.join("format")))?.unwrap_or_default();
    let found = String::from_utf8_lossy(&found);
    if found.trim() == FORMAT {
        return Ok(false);
    }
    if !FORMAT.starts_with(found.trim()) {
        let found = shorten(found.trim(), 40);
        bail!("its format is `{found}` and this release reads `{FORMAT}`; upgrade Charthouse");
    }
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let name = name.to_string_lossy();
        let mut known_names =
            (FILES.iter()).chain(&["lock", ARCHIVES_FOLDER, SET_ASIDE_FOLDER, "lost+found", "."]);
        if !known_names.any(|known_names| name.starts_with(known_names)) {
            bail!("it contains `{name}`, which is not Charthouse's; choose an empty folder");
        }
    }
    Ok(true)
}
