//! Reads third-party charts from Helm repositories and OCI registries.

mod archive;
pub(crate) mod bearer;
mod http;
mod index;
mod oci;

use anyhow::{Context, Result, ensure};
use charthouse_core::{Blob, Range, Version, selection};
pub(crate) use http::UpstreamOptions;
pub(crate) use index::{HelmRepository, IndexEntry};

use self::{archive::select_version, oci::OciRegistry};

pub(crate) enum Upstream {
    Helm(HelmRepository),
    Oci(OciRegistry),
}

impl Upstream {
    /// Opens the repository or registry at `url`, which is written as in a chart's manifest.
    pub(crate) fn open(url: &str, options: UpstreamOptions) -> Result<Self> {
        match url.strip_prefix("oci://") {
            Some(address) => OciRegistry::open(address, options).map(Self::Oci),
            None => HelmRepository::at_url(url, options).map(Self::Helm),
        }
    }

    /// Returns the highest version of the chart `name` that satisfies `range`.
    pub(crate) fn highest(&self, name: &str, range: &Range) -> Result<Version> {
        let mut versions: Vec<Version> = match self {
            Self::Helm(repository) => repository
                .versions(name)
                .map(|(version, _)| version)
                .collect(),
            Self::Oci(registry) => registry
                .versions(name)?
                .into_iter()
                .map(|(version, _)| version)
                .collect(),
        };
        ensure!(
            !versions.is_empty(),
            "the repository has no chart of that name"
        );
        versions.sort_by(|a, b| b.cmp(a));
        let highest = versions
            .iter()
            .find(|version| range.matches(version))
            .cloned();
        highest.with_context(|| {
            format!(
                "no version is in range; the repository has {}",
                selection::abbreviate_list(versions.iter())
            )
        })
    }

    /// Downloads one version's archive, and verifies it against the digest that its publisher
    /// gives.
    pub(crate) fn archive(&self, name: &str, version: &Version) -> Result<Blob> {
        match self {
            Self::Helm(repository) => {
                repository.archive(select_version(repository.versions(name), version)?)
            }
            Self::Oci(registry) => registry.archive(name, version),
        }
    }
}
