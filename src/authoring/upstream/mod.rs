//! Reads third-party charts from Helm repositories and OCI registries.

mod archive;
pub(crate) mod bearer;
mod docker_config;
mod download;
mod helm_config;
mod http;
mod index;
mod login;
mod memo;
mod mirrors;
mod oci;
mod oci_session;
mod releases;
mod retry;

use anyhow::Result;
use charthouse_core::{Blob, Range, Timestamp, Version};
pub(crate) use helm_config::helm_repository_url;
pub(crate) use http::UpstreamOptions;
pub(crate) use index::{HelmRepository, IndexEntry};
pub(crate) use mirrors::Mirrors;

use self::oci::OciRegistry;

/// A source of charts. Several threads can download through one at once.
pub(crate) enum Upstream {
    Helm(HelmRepository),
    Oci(OciRegistry),
}

impl Upstream {
    /// Opens the repository at `address`, or its mirror.
    pub(crate) fn open(address: &str, options: UpstreamOptions) -> Result<Self> {
        let address = (options.mirrors.apply(address)).unwrap_or_else(|| address.to_owned());
        let (url, http) = http::HttpClient::new(options)?.for_address(&address)?;
        match url.scheme() {
            "oci" => OciRegistry::open(&url, http).map(Self::Oci),
            _ => HelmRepository::open(url, http).map(Self::Helm),
        }
    }

    /// Returns the highest version of the chart `name` that satisfies `range`.
    ///
    /// With a time, only versions that the upstream had published by then count. If no match is
    /// dated that early, as in a regenerated index, the lowest match is returned.
    pub(crate) fn select(
        &self,
        name: &str,
        range: &Range,
        published_by: Option<Timestamp>,
    ) -> Result<Version> {
        match self {
            Self::Helm(repository) => repository.select(name, range, published_by),
            Self::Oci(registry) => registry.select(name, range, published_by),
        }
    }

    /// Downloads one version's archive, and verifies it against the digest that its publisher
    /// gives.
    pub(crate) fn archive(&self, name: &str, version: &Version) -> Result<Blob> {
        match self {
            Self::Helm(repository) => repository.archive(repository.entry(name, version)?),
            Self::Oci(registry) => registry.archive(&*registry.version(name, version)?),
        }
    }
}
