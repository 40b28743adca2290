//! A data folder as a whole: its format, what it follows, and copying it while it is in use.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Head, set_aside::SET_ASIDE};
use crate::{
    disk::unless_absent,
    domain::{ObjectId, shorten},
    history::{Branch, BranchChoice},
};

pub(super) const FORMAT: &str = "charthouse-data 1";
pub(super) const SUMMARY: &str = "state.json";
pub(super) const FOLLOWED: &str = "source.json";
pub(super) const LAST_SYNC: &str = "last-sync";
pub(super) const REWRITTEN: &str = "rewritten.json";
pub(super) const ARCHIVES: &str = "archives";

/// The files at the top, in an order in which each has all that the ones before it name.
const FILES: [&str; 7] = [
    "format",
    LAST_SYNC,
    FOLLOWED,
    REWRITTEN,
    SUMMARY,
    "ledger",
    "ledger.copy",
];

/// The history that a data folder publishes. It has no URL or path, since a repository may move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Followed {
    pub(crate) branch: Branch,
    pub(crate) first_commit: ObjectId,
    /// The registry's folder in each commit.
    pub(crate) root: String,
}

/// The branch that a server with the data folder `folder` follows, unless it is told another.
pub(crate) fn branch_of(folder: &Path) -> BranchChoice {
    #[derive(Deserialize)]
    struct OnlyHead {
        head: Head,
    }
    if let Some(Followed { branch, .. }) = read_json(&folder.join(FOLLOWED)) {
        return BranchChoice::Remembered(branch);
    }
    let head = read_json(&folder.join(SUMMARY)).map(|OnlyHead { head }| (head.branch, head.commit));
    match head {
        Some((Some(branch), Some(_))) => BranchChoice::Remembered(branch),
        Some((None, Some(commit))) => BranchChoice::Continuing(commit),
        _ => BranchChoice::Default,
    }
}

/// Copies the data folder `from`, which a server may be using, into the empty folder `to`.
pub(crate) fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        for name in FILES {
            unless_absent(fs::copy(from.join(name), to.join(name)))?;
        }
        for path in super::Archives::at(from.join(ARCHIVES)).strays(&Default::default())? {
            let target = to.join(path.strip_prefix(from)?);
            fs::create_dir_all(crate::disk::parent(&target))?;
            // A removal may have erased it meanwhile.
            unless_absent(fs::copy(&path, target))?;
        }
        anyhow::Ok(())
    };
    copy().with_context(|| format!("can't copy {} to {}", from.display(), to.display()))
}

/// `None` if the file is absent or broken. Git and the other files tell its content again.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Refuses a folder that is not ours or is too new. Returns whether it lacks its `format` file.
pub(super) fn check_format(folder: &Path) -> Result<bool> {
    let found = unless_absent(fs::read(folder.join("format")))?.unwrap_or_default();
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
        let mut ours = (FILES.iter()).chain(&["lock", ARCHIVES, SET_ASIDE, "lost+found", "."]);
        if !ours.any(|ours| name.starts_with(ours)) {
            bail!("it holds `{name}`, which is not Charthouse's; choose an empty folder");
        }
    }
    Ok(true)
}
