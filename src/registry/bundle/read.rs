//! Reads and verifies a bundle, which may come from an untrusted source.

use std::{fs::File, io::Read, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use charthouse_core::{Digest, Files, State, VersionId, limits};
use charthouse_syntax::tgz::{self, Layout};
use serde::Deserialize;

use super::{BundleManifest, FORMAT, MANIFEST};
use crate::{
    analysis::images::ImageList,
    package,
    registry::{
        snapshot::Snapshot,
        store::{Store, Summary},
    },
};

/// A bundle in which every archive has been verified against both of its digests.
pub(crate) struct Bundle {
    /// The SHA-256 of the whole file.
    pub(crate) sha256: Digest,
    manifest: BundleManifest,
    /// The archives, in the order of the manifest's versions.
    archives: Vec<Bytes>,
}

/// The part of `bundle.json` that is the same in every format version.
#[derive(Deserialize)]
struct Header {
    format: u64,
}

impl Bundle {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || {
            // A larger file is truncated here, and is then rejected as incomplete.
            let max_bytes = 2 * limits::BUNDLE_BYTES as u64;
            let mut bytes = Vec::new();
            File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;
            Self::parse(&bytes)
        };
        read().with_context(|| format!("can't use {} as a bundle", path.display()))
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let mut files: Files = tgz::unpack(bytes, Layout::Flat)?;
        let json = files
            .remove(MANIFEST)
            .context("it has no bundle.json; make one with `charthouse bundle`")?;
        let Header { format } = serde_json::from_slice(json.bytes()).context(MANIFEST)?;
        ensure!(
            format == FORMAT,
            "its format is {format} and this release reads {FORMAT}; upgrade Charthouse"
        );
        let manifest: BundleManifest = serde_json::from_slice(json.bytes()).context(MANIFEST)?;
        let mut archives = Vec::new();
        for item in &manifest.versions {
            let path = item.path();
            let archive = files
                .remove(&path)
                .with_context(|| format!("{path} is missing, or is listed twice"))?;
            let (archive, expected) = (archive.bytes(), &item.archive);
            ensure!(
                archive.len() as u64 == expected.size,
                "{path} does not have the size {}; get the bundle again",
                expected.size
            );
            let layout = package::format(expected.kind).archive_layout();
            tgz::unpack_verified(archive, layout, expected.sha256, expected.digest)
                .with_context(|| format!("{path} failed verification"))?;
            ensure!(
                matches!(item.state, State::Published | State::Yanked),
                "{} is neither published nor yanked",
                item.id
            );
            archives.push(archive.clone());
        }
        if let Some(unlisted) = files.keys().next() {
            anyhow::bail!("it contains {unlisted:?}, which bundle.json does not list");
        }
        Ok(Self {
            sha256: Digest::of(bytes),
            manifest,
            archives,
        })
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = &VersionId> {
        self.manifest.versions.iter().map(|item| &item.id)
    }

    /// Returns the container images of the referenced versions.
    pub(crate) fn images(&self) -> impl Iterator<Item = (&VersionId, &ImageList)> {
        self.manifest
            .versions
            .iter()
            .filter_map(|item| Some((&item.id, item.pulls.as_ref()?)))
    }

    /// Loads the bundle into `store`, which must be used for nothing else, and returns its
    /// snapshot.
    pub(crate) fn load(self, store: &mut Store) -> Result<Arc<Snapshot>> {
        let mut summary = Summary::default();
        summary.head.identity = self.manifest.identity;
        let mut records = Vec::new();
        for (item, archive) in self.manifest.versions.into_iter().zip(self.archives) {
            store.archives().put(item.archive.sha256, &archive)?;
            let type_state = summary.types.entry(item.id.name.clone()).or_default();
            let config = Arc::make_mut(&mut Arc::make_mut(type_state).config);
            config.deprecated.clone_from(&item.deprecated);
            if item.state == State::Yanked {
                let reason = item.reason.clone().unwrap_or_default();
                config.yanked.insert(item.id.version.clone(), reason);
            }
            records.push(item.into_record());
        }
        summary.head.time = records.iter().filter_map(|record| record.created()).max();
        store.replace_all(records)?;
        store.fill_in_short_versions()?;
        Ok(Arc::new(Snapshot::new(
            None,
            store,
            &summary,
            store.names(),
        )))
    }
}
