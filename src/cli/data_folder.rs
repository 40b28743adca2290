//! The data folder that `serve` uses when it is given none.

use std::{
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::followed::SourceFlags;
use crate::{
    client::{self, Location},
    disk::Scratch,
    domain::Digest,
    history::{self, BranchChoice, Source},
    store::{self, Busy, Store, WhenBusy},
};

/// There is one for each source and branch, in the user's data directory.
pub(super) fn default_for(flags: &SourceFlags) -> Result<PathBuf> {
    let place = match Location::parse(&flags.source)? {
        Location::Path(path) => (Source::repository(path)?.location()?.display()).to_string(),
        Location::Git { url, folder } => format!("{}/{folder}", without_login(&url)),
        Location::Server(url) => without_login(url),
    };
    let place = place.trim_end_matches('/');
    let last_step = place.trim_end_matches("/.git").rsplit(['/', ':']).next();
    let of_source = client::user_folder("XDG_DATA_HOME", ".local/share")
        .context("there is no home folder to keep published versions in; pass --data")?
        .join(folder_name(last_step.unwrap_or_default(), place));
    let usual = of_source.join("default");
    let own = |branch: &str| of_source.join(folder_name(branch, branch));
    let Some(branch) = &flags.branch else {
        // Each start so far has named its branch, and one may have named the default one.
        if of_source.exists() && !usual.exists() {
            let (source, _mirror) = flags.open(BranchChoice::Default)?;
            let named = source.tip()?.branch.map(|it| own(it.name()));
            if let Some(name) = named
                .as_ref()
                .filter(|it| it.exists())
                .and_then(|it| it.file_name())
            {
                symlink(name, &usual)
                    .with_context(|| format!("can't write {}", usual.display()))?;
            }
        }
        return Ok(usual);
    };
    let is_usual =
        matches!(store::branch_of(&usual), BranchChoice::Remembered(it) if it.name() == branch);
    Ok(Some(own(branch))
        .filter(|own| !is_usual || own.exists())
        .unwrap_or(usual))
}

/// A token may change, and is no part of which repository a URL means.
fn without_login(url: &str) -> String {
    let url = history::redact(url);
    (url.trim_end_matches('/').trim_end_matches(".git")).to_owned()
}

/// A name that people recognise by `label`, and that only `key` has.
fn folder_name(label: &str, key: &str) -> String {
    let label = label.chars().take(40);
    let label: String = label
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
        .collect();
    format!("{label}-{:.16}", Digest::of(key))
}

/// Opens `folder`. If another server has it, this one serves the same bytes from a temporary copy.
pub(super) fn open_or_copy(folder: &Path) -> Result<(Store, Option<Scratch>)> {
    match Store::open(folder, WhenBusy::Refuse) {
        Err(error) if error.is::<Busy>() => {
            tracing::warn!(
                "another server is using {}, so this one works on a temporary copy; --data gives it a permanent folder",
                folder.display()
            );
            let copy = Scratch::new()?;
            store::copy_folder(folder, copy.path())?;
            Ok((Store::open(copy.path(), WhenBusy::Refuse)?, Some(copy)))
        }
        opened => Ok((opened?, None)),
    }
}
