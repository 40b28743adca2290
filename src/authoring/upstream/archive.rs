//! Selects and verifies a chart archive, for both Helm repositories and OCI registries.

use anyhow::{Context, Result, ensure};
use charthouse_core::{Blob, Digest, Version, shorten};

/// Returns the item for `wanted` in `available`. Among builds of the same version, the one with the
/// same build metadata is preferred.
pub(super) fn select_version<T>(
    available: impl Iterator<Item = (Version, T)>,
    wanted: &Version,
) -> Result<T> {
    let equal = available.filter(|(version, _)| version == wanted);
    let best = equal.min_by_key(|(version, _)| version.build() != wanted.build());
    best.map(|(_, item)| item)
        .with_context(|| format!("the repository has no version {wanted} of it"))
}

pub(super) fn parse_digest(text: &str) -> Result<Digest> {
    Ok(text.strip_prefix("sha256:").unwrap_or(text).parse()?)
}

pub(super) fn verify_digest(archive: Blob, expected: &str) -> Result<Blob> {
    let actual = archive.digest();
    ensure!(
        parse_digest(expected).is_ok_and(|digest| digest == actual),
        "digest mismatch: the repository lists {}, but the archive has {actual}",
        shorten(expected, 80)
    );
    Ok(archive)
}
