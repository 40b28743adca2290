//! Chooses an unused version number, and the name of its folder.

use anyhow::{Context, Result};
use charthouse_core::Version;

use crate::{analysis::diff::Bump, registry::history::TypeHistory};

/// Returns every version number that has been used, including those of removed versions.
pub(super) fn used(history: &TypeHistory) -> impl Iterator<Item = &Version> {
    history.versions.keys().chain(history.removed.keys())
}

pub(super) fn next(history: &TypeHistory, from: &Version, bump: Bump) -> Result<Version> {
    (history.next_version(from, bump))
        .with_context(|| format!("no number is left above {from}; name a version"))
}

/// Returns the folder name for `version`, in the style of its nearest sibling. For example, `v1` is
/// followed by `v1.1` and `v2`.
pub(super) fn folder_name(history: Option<&TypeHistory>, version: &Version) -> String {
    let siblings = || {
        let all = history
            .into_iter()
            .flat_map(|history| history.versions.values());
        all.filter(|sibling| !sibling.origin.is_working)
    };
    let below = siblings().rfind(|sibling| sibling.id.version < *version);
    let sibling = below.or_else(|| siblings().next());
    let folder = sibling
        .and_then(|sibling| sibling.origin.folder.rsplit('/').next())
        .unwrap_or("0.0.0");
    let prefix = if folder.starts_with('v') { "v" } else { "" };
    let mut text = format!("{prefix}{version}");
    if !version.is_prerelease() && version.build().is_empty() {
        // A name such as `v1.0.1` doesn't show whether trailing zeros are omitted, so the shortest
        // sibling decides.
        let dots = |path: &str| path.rsplit('/').next().unwrap_or(path).matches('.').count();
        let fewest = siblings()
            .map(|sibling| dots(&sibling.origin.folder))
            .min()
            .unwrap_or(2);
        while dots(&text) > fewest && text.ends_with(".0") {
            text.truncate(text.len() - 2);
        }
    }
    text
}
