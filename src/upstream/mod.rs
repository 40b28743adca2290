//! Reading other publishers' charts, from Helm repositories and OCI registries.

pub(crate) mod bearer;
mod http;
mod index;
mod oci;

use anyhow::{Context, Result, ensure};
pub(crate) use http::Access;
pub(crate) use index::{Entry, HelmRepository};

use self::oci::OciRegistry;
use crate::domain::{Blob, Digest, Range, Version, selection, shorten};

pub(crate) enum Upstream {
    Helm(HelmRepository),
    Oci(OciRegistry),
}

impl Upstream {
    /// The repository or the registry at `url`, as a manifest spells it.
    pub(crate) fn open(url: &str, access: Access) -> Result<Self> {
        match url.strip_prefix("oci://") {
            Some(place) => OciRegistry::open(place, access).map(Self::Oci),
            None => HelmRepository::at_url(url, access).map(Self::Helm),
        }
    }

    /// The highest version of the chart `name` that is in `range`.
    pub(crate) fn highest(&self, name: &str, range: &Range) -> Result<Version> {
        let mut versions: Vec<Version> = match self {
            Self::Helm(it) => it.versions(name).map(|(version, _)| version).collect(),
            Self::Oci(it) => it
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
        let highest = versions.iter().find(|it| range.matches(it)).cloned();
        highest.with_context(|| {
            format!(
                "no version is in range; the repository has {}",
                selection::some_of(versions.iter())
            )
        })
    }

    /// One version's archive, held to the digest that its publisher gives.
    pub(crate) fn archive(&self, name: &str, version: &Version) -> Result<Blob> {
        match self {
            Self::Helm(it) => it.archive(pick(it.versions(name), version)?),
            Self::Oci(it) => it.archive(name, version),
        }
    }
}

/// What `offers` has for `wanted`. Among builds of one version, the one that is named comes first.
fn pick<T>(offers: impl Iterator<Item = (Version, T)>, wanted: &Version) -> Result<T> {
    let equal = offers.filter(|(version, _)| version == wanted);
    let best = equal.min_by_key(|(version, _)| version.build() != wanted.build());
    best.map(|(_, it)| it)
        .with_context(|| format!("the repository has no version {wanted} of it"))
}

fn parse_digest(text: &str) -> Result<Digest> {
    Ok(text.strip_prefix("sha256:").unwrap_or(text).parse()?)
}

fn verify(archive: Blob, promised: &str) -> Result<Blob> {
    let actual = archive.digest();
    ensure!(
        parse_digest(promised).is_ok_and(|it| it == actual),
        "digest mismatch: the repository promises {}, but the archive has {actual}",
        shorten(promised, 80)
    );
    Ok(archive)
}
