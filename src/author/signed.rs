//! A chart's archive with its signature, which holds only for as long as the bytes stay.

use std::{fs, io, path::Path};

use anyhow::{Context, Result, ensure};

use super::workspace::shown;
use crate::{
    domain::{Blob, Files, VersionId, limits},
    package,
};

/// An archive that has a `.prov` beside it.
pub(super) struct Signed {
    archive: Blob,
    provenance: Blob,
}

impl Signed {
    /// The archive at `path`, if it has a signature.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        let beside = path.with_added_extension("prov");
        let about = match fs::metadata(&beside) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            about => about.with_context(|| format!("can't read {}", shown(&beside)))?,
        };
        ensure!(
            about.is_file() && about.len() <= limits::PROVENANCE_BYTES as u64,
            "{} is not a file of at most {}; use the one that `helm package --sign` wrote",
            shown(&beside),
            limits::size(limits::PROVENANCE_BYTES)
        );
        let read =
            |path: &Path| fs::read(path).with_context(|| format!("can't read {}", shown(path)));
        Ok(Some(Self {
            archive: Blob::new(read(path)?),
            provenance: Blob::new(read(&beside)?),
        }))
    }

    /// The files of the imported version `id`. The archive gets the name that was signed, since
    /// Helm verifies that too.
    pub(super) fn into_files(self, id: &VersionId) -> Result<Files> {
        let digest = self.archive.digest().to_string();
        let text = str::from_utf8(self.provenance.bytes())
            .context("its .prov is not UTF-8; use the one that `helm package --sign` wrote")?;
        let signed_name = text.lines().find_map(|line| {
            let (file, sum) = line.trim().split_once(": ")?;
            let sum = sum.trim_matches(['"', '\'']).strip_prefix("sha256:")?;
            (sum == digest && package::is_archive_of(id, file)).then_some(file)
        });
        let file = signed_name.with_context(|| {
            format!("its .prov does not sign these bytes as {}-{}.tgz; sign the chart again, or move the .prov away", id.name, id.version)
        })?;
        Ok(Files::from([
            (format!("{file}.prov"), self.provenance.clone()),
            (file.to_owned(), self.archive),
        ]))
    }
}
