//! Reads a chart's archive with its signature, which is only valid while the archive is unchanged.

use std::{fs, io, path::Path};

use anyhow::{Context, Result, ensure};
use charthouse_core::{Blob, Files, VersionId, limits};

use super::paths::display_path;
use crate::package;

/// An archive that has a `.prov` file next to it.
pub(super) struct SignedArchive {
    archive: Blob,
    provenance: Blob,
}

impl SignedArchive {
    /// Reads the archive at `path` and its signature. Returns `None` if there is no signature.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        let provenance_path = path.with_added_extension("prov");
        let metadata = match fs::metadata(&provenance_path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            metadata => metadata
                .with_context(|| format!("can't read {}", display_path(&provenance_path)))?,
        };
        ensure!(
            metadata.is_file() && metadata.len() <= limits::PROVENANCE_BYTES as u64,
            "{} is not a file of at most {}; use the one that `helm package --sign` wrote",
            display_path(&provenance_path),
            limits::format_size(limits::PROVENANCE_BYTES)
        );
        let read = |path: &Path| {
            fs::read(path).with_context(|| format!("can't read {}", display_path(path)))
        };
        Ok(Some(Self {
            archive: Blob::new(read(path)?),
            provenance: Blob::new(read(&provenance_path)?),
        }))
    }

    /// Returns the file names under which the signature has the archive's digest.
    pub(super) fn signed_names(&self) -> Result<Vec<&str>> {
        let digest = self.archive.digest().to_string();
        let text = str::from_utf8(self.provenance.bytes())
            .context("its .prov is not UTF-8; use the one that `helm package --sign` wrote")?;
        let names = text.lines().filter_map(|line| {
            let (file, sum) = line.trim().split_once(": ")?;
            let sum = sum.trim_matches(['"', '\'']).strip_prefix("sha256:")?;
            (sum == digest).then_some(file)
        });
        Ok(names.collect())
    }

    /// Returns the files of the imported version `id`. The archive gets the file name that was
    /// signed, because Helm also verifies the name.
    pub(super) fn into_files(self, id: &VersionId) -> Result<Files> {
        let signed_name =
            (self.signed_names()?.into_iter()).find(|file| package::is_archive_of(id, file));
        let file = signed_name.with_context(|| {
            format!("its .prov does not sign these bytes as {}-{}.tgz; sign the chart again, or move the .prov away", id.name, id.version)
        })?;
        Ok(Files::from([
            (format!("{file}.prov").try_into()?, self.provenance.clone()),
            (file.parse()?, self.archive),
        ]))
    }
}
