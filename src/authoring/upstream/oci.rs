//! Pulls charts from an OCI registry.

use std::cell::RefCell;

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{Blob, Version, limits};
use serde_json::Value;
use ureq::{Body, http::Response};
use url::Url;

use super::{
    archive::{parse_digest, select_version, verify_digest},
    bearer,
    http::{self, HttpClient, UpstreamOptions},
};
use crate::sys::net::is_loopback;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
/// The media types of a chart layer. Helm pushed the second one before version 3.7.
const CHART_LAYERS: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];
const MAX_JSON_BYTES: usize = 4 << 20;
const MAX_TAG_PAGES: usize = 1000;

pub(crate) struct OciRegistry {
    http: HttpClient,
    /// The registry's URL. Its path is the prefix of each chart's repository name.
    base: Url,
    token: RefCell<Option<String>>,
}

impl OciRegistry {
    /// Opens the registry at `address`, which is the part after `oci://`.
    pub(super) fn open(address: &str, options: UpstreamOptions) -> Result<Self> {
        let url_for = |scheme| {
            Url::parse(&format!("{scheme}://{address}"))
                .context("the repository's URL is not valid")
        };
        let is_plain = options.plain_http || is_loopback(&url_for("https")?);
        let mut base = url_for(if is_plain { "http" } else { "https" })?;
        let http = HttpClient::new(Some(&mut base), options)?;
        Ok(Self {
            http,
            base,
            token: RefCell::default(),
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

    fn get(&self, name: &str, url: &Url, accept: &str) -> Result<Response<Body>> {
        let request_token = |token_url: &Url| {
            ensure!(
                token_url.scheme() == "https" || self.base.scheme() == "http",
                "the registry's token service does not use TLS"
            );
            self.http.get(token_url, "*/*", None)
        };
        bearer::send(
            &self.repository(name),
            &mut self.token.borrow_mut(),
            |token| self.http.get(url, accept, token),
            request_token,
        )
    }

    /// Lists the tags that are versions. A tag can't contain `+`, so Helm writes `_` instead.
    pub(super) fn versions(&self, name: &str) -> Result<Vec<(Version, String)>> {
        let (mut url, mut versions) = (self.url(name, "tags/list"), Vec::new());
        for _ in 0..MAX_TAG_PAGES {
            let response = self.get(name, &url, "application/json")?;
            let next = http::header(&response, "Link").and_then(|links| {
                let link = links
                    .split(',')
                    .find(|link| link.replace('"', "").contains("rel=next"))?;
                url.join(link.split_once('<')?.1.split_once('>')?.0).ok()
            });
            let page = json(&url, response)?;
            let tags = page["tags"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            versions.extend(tags.filter_map(|tag| {
                Some((
                    Version::parse_loosely(&tag.replace('_', "+")).ok()?,
                    tag.to_owned(),
                ))
            }));
            let Some(next) = next else {
                return Ok(versions);
            };
            ensure!(
                next.origin() == url.origin(),
                "the next page of tags is on another host"
            );
            url = next;
        }
        bail!("the list of tags is over the limit of {MAX_TAG_PAGES} pages")
    }

    pub(super) fn archive(&self, name: &str, version: &Version) -> Result<Blob> {
        let mut url = self.url(
            name,
            &format!("manifests/{}", version.to_string().replace('+', "_")),
        );
        let mut response = self.get(name, &url, MANIFEST)?;
        if response.status() == 404 {
            // The tag may be written differently, for example with a `v` prefix.
            let tag = select_version(self.versions(name)?.into_iter(), version)?;
            url = self.url(name, &format!("manifests/{tag}"));
            response = self.get(name, &url, MANIFEST)?;
        }
        let manifest = json(&url, response)?;
        let is_chart = |layer: &&Value| {
            CHART_LAYERS
                .iter()
                .any(|media_type| layer["mediaType"] == *media_type)
        };
        let layer = manifest["layers"]
            .as_array()
            .into_iter()
            .flatten()
            .find(is_chart);
        let digest = layer
            .and_then(|layer| layer["digest"].as_str())
            .context("that tag is not a chart")?;
        let url = self.url(name, &format!("blobs/sha256:{}", parse_digest(digest)?));
        let bytes = http::body(&url, self.get(name, &url, "*/*")?, limits::FILE_BYTES)?;
        verify_digest(Blob::new(bytes), digest)
    }
}

fn json(url: &Url, response: Response<Body>) -> Result<Value> {
    serde_json::from_slice(&http::body(url, response, MAX_JSON_BYTES)?)
        .context("the registry's response is not JSON")
}
