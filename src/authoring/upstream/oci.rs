//! Pulls charts from an OCI registry.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{Blob, Digest, Range, Timestamp, Version, limits};
use serde_json::Value;
use url::Url;

use super::{
    archive::{parse_digest, verify_digest},
    download::Download,
    http::{self, HttpClient},
    memo::Memo,
    oci_session::Session,
    releases::{Releases, no_such_version, parse_date},
};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
/// The media types of a chart layer. Helm pushed the second one before version 3.7.
const CHART_LAYERS: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];
const PROVENANCE_LAYER: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";
const MAX_JSON_BYTES: usize = 4 << 20;
const MAX_TAG_PAGES: usize = 1000;

pub(crate) struct OciRegistry {
    session: Session,
    /// The registry's URL. Its path is the prefix of each chart's repository name.
    base: Url,
    tags: Memo<Tags>,
    /// The manifests by chart and tag. A tag that does not exist has `None`.
    manifests: Memo<Option<Arc<Manifest>>>,
}

/// What a manifest says about one version of a chart.
pub(super) struct Manifest {
    name: String,
    pub(super) digest: Digest,
    created: Option<Timestamp>,
    archive: Option<String>,
    provenance: Option<String>,
}

/// The tags of one chart that are versions.
struct Tags {
    /// The tags that are strict SemVer, which are the only ones that Helm matches with a range.
    strict: Releases<String>,
    /// Also tags such as `v1.2.3` and `1.2`, but not a bare number, which is usually a build's.
    dotted: Releases<String>,
    all: Releases<String>,
}

impl OciRegistry {
    /// Opens the registry at an `oci://` address.
    pub(super) fn open(address: &Url, http: HttpClient) -> Result<Self> {
        Ok(Self {
            base: http::registry_url(address, http.options().plain_http)?,
            session: Session::new(http),
            tags: Memo::default(),
            manifests: Memo::default(),
        })
    }

    fn repository(&self, name: &str) -> String {
        format!("{}/{name}", self.base.path().trim_end_matches('/'))
            .trim_start_matches('/')
            .to_owned()
    }

    fn url(&self, name: &str, rest: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("/v2/{}/{rest}", self.repository(name)));
        url
    }

    fn get(&self, name: &str, url: &Url, accept: &str, limit: usize) -> Result<Download> {
        self.session.get(&self.repository(name), url, accept, limit)
    }

    fn list_tags(&self, name: &str) -> Result<Vec<String>> {
        let (mut url, mut tags) = (self.url(name, "tags/list"), Vec::new());
        for _ in 0..MAX_TAG_PAGES {
            let response = self.get(name, &url, "application/json", MAX_JSON_BYTES)?;
            let next = response.header("Link").and_then(|links| {
                let link = links
                    .split(',')
                    .find(|link| link.replace('"', "").contains("rel=next"))?;
                url.join(link.split_once('<')?.1.split_once('>')?.0).ok()
            });
            let page = json(&response.into_body()?)?;
            let listed = page["tags"].as_array().into_iter().flatten();
            tags.extend(listed.filter_map(Value::as_str).map(str::to_owned));
            let Some(next) = next else {
                return Ok(tags);
            };
            ensure!(
                next.origin() == url.origin(),
                "the next page of tags is on another host"
            );
            url = next;
        }
        bail!("the list of tags is over the limit of {MAX_TAG_PAGES} pages")
    }

    fn tags(&self, name: &str) -> Result<Arc<Tags>> {
        self.tags.get(name, || {
            let tags = self.list_tags(name)?;
            let versions = |is_wanted: fn(&Version, &str) -> bool| {
                let parse = |tag: &String| {
                    let version = Version::parse_loosely(&tag.replace('_', "+")).ok()?;
                    is_wanted(&version, tag).then(|| (version, tag.clone()))
                };
                tags.iter().filter_map(parse).collect()
            };
            Ok(Tags {
                strict: versions(|version, tag| tag_of(version) == tag),
                dotted: versions(|_, tag| {
                    (tag.split(['-', '_']).next()).is_some_and(|numbers| numbers.contains('.'))
                }),
                all: versions(|_, _| true),
            })
        })
    }

    pub(super) fn select(
        &self,
        name: &str,
        range: &Range,
        published_by: Option<Timestamp>,
    ) -> Result<Version> {
        let tags = self.tags(name)?;
        let has_strict_match = (tags.strict.iter()).any(|(version, _)| range.matches(version));
        let releases = match has_strict_match {
            true => &tags.strict,
            false => &tags.dotted,
        };
        releases.select(range, published_by, |tag| {
            Ok((self.manifest(name, tag)?).and_then(|manifest| manifest.created))
        })
    }

    /// Returns the manifest that has `reference` as its tag or digest, if there is one.
    pub(super) fn manifest(&self, name: &str, reference: &str) -> Result<Option<Arc<Manifest>>> {
        let fetch = || {
            let url = self.url(name, &format!("manifests/{reference}"));
            let response = self.get(name, &url, MANIFEST, MAX_JSON_BYTES)?;
            if response.status() == 404 {
                return Ok(None);
            }
            let mut bytes = Blob::new(response.into_body()?);
            if reference.starts_with("sha256:") {
                bytes = verify_digest(bytes, reference)?;
            }
            let manifest = json(bytes.bytes())?;
            let layer = |media_types: &[&str]| {
                let mut layers = manifest["layers"].as_array()?.iter();
                let layer = layers.find(|layer| {
                    (layer["mediaType"].as_str()).is_some_and(|found| media_types.contains(&found))
                })?;
                Some(layer["digest"].as_str()?.to_owned())
            };
            let created = manifest["annotations"]["org.opencontainers.image.created"].as_str();
            Ok(Some(Arc::new(Manifest {
                name: name.to_owned(),
                digest: bytes.digest(),
                created: created.and_then(parse_date),
                archive: layer(&CHART_LAYERS),
                provenance: layer(&[PROVENANCE_LAYER]),
            })))
        };
        let found = self.manifests.get(&format!("{name}:{reference}"), fetch)?;
        Ok(Option::clone(&found))
    }

    /// Returns the manifest of one version.
    pub(super) fn version(&self, name: &str, version: &Version) -> Result<Arc<Manifest>> {
        if let Some(manifest) = self.manifest(name, &tag_of(version))? {
            return Ok(manifest);
        }
        // The tag may be written differently, for example with a `v` prefix.
        let tags = self.tags(name)?;
        (self.manifest(name, tags.all.find(version)?)?).with_context(|| no_such_version(version))
    }

    pub(super) fn archive(&self, manifest: &Manifest) -> Result<Blob> {
        let digest = (manifest.archive.as_ref()).context("that tag is not a chart")?;
        self.blob(&manifest.name, digest, limits::FILE_BYTES)
    }

    pub(super) fn provenance(&self, manifest: &Manifest) -> Result<Option<Blob>> {
        (manifest.provenance.as_ref())
            .map(|digest| self.blob(&manifest.name, digest, limits::PROVENANCE_BYTES))
            .transpose()
    }

    fn blob(&self, name: &str, digest: &str, limit: usize) -> Result<Blob> {
        let url = self.url(name, &format!("blobs/sha256:{}", parse_digest(digest)?));
        let bytes = self.get(name, &url, "*/*", limit)?.into_body()?;
        verify_digest(Blob::new(bytes), digest)
    }
}

/// Returns the tag for `version`. A tag can't contain `+`, so Helm writes `_` instead.
fn tag_of(version: &Version) -> String {
    version.to_string().replace('+', "_")
}

fn json(bytes: &[u8]) -> Result<Value> {
    serde_json::from_slice(bytes).context("the registry's response is not JSON")
}
