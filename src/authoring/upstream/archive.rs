//! Verifies a download, for both Helm repositories and OCI registries.

use anyhow::{Result, ensure};
use charthouse_core::{Blob, Digest, shorten};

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
