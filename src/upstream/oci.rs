//! Pulling charts from an OCI registry.

use std::cell::RefCell;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use ureq::{Body, http::Response};
use url::Url;

use super::{
    bearer,
    http::{self, Access, Http},
    parse_digest, pick, verify,
};
use crate::{
    domain::{Blob, Version, limits},
    net::is_loopback,
};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
/// The second is what Helm pushed before 3.7.
const CHART_LAYERS: [&str; 2] = [
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    "application/tar+gzip",
];
const JSON_BYTES: usize = 4 << 20;
const TAG_PAGES: usize = 1000;

pub(crate) struct OciRegistry {
    http: Http,
    /// Its path is what comes before a chart's name.
    base: Url,
    token: RefCell<Option<String>>,
}

impl OciRegistry {
    /// `place` is what follows `oci://`.
    pub(super) fn open(place: &str, access: Access) -> Result<Self> {
        let at = |scheme| {
            Url::parse(&format!("{scheme}://{place}")).context("the repository's URL can't be read")
        };
        let is_plain = access.plain_http || is_loopback(&at("https")?);
        let mut base = at(if is_plain { "http" } else { "https" })?;
        let http = Http::new(Some(&mut base), access)?;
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
        let answer = self.http.get(url, accept, self.token.borrow().as_deref())?;
        let token_url = bearer::token_url(&answer, &self.repository(name));
        let Some(token_url) = token_url.filter(|_| answer.status() == 401) else {
            return Ok(answer);
        };
        ensure!(
            token_url.scheme() == "https" || self.base.scheme() == "http",
            "the registry sends for its token without TLS"
        );
        self.token
            .replace(bearer::token(self.http.get(&token_url, "*/*", None)?)?);
        self.http.get(url, accept, self.token.borrow().as_deref())
    }

    /// The tags that are versions. A tag can't hold `+`, so Helm writes `_`.
    pub(super) fn versions(&self, name: &str) -> Result<Vec<(Version, String)>> {
        let (mut url, mut versions) = (self.url(name, "tags/list"), Vec::new());
        for _ in 0..TAG_PAGES {
            let answer = self.get(name, &url, "application/json")?;
            let next = http::header(&answer, "Link").and_then(|links| {
                let link = links
                    .split(',')
                    .find(|it| it.replace('"', "").contains("rel=next"))?;
                url.join(link.split_once('<')?.1.split_once('>')?.0).ok()
            });
            let page = json(&url, answer)?;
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
                "the list of tags goes on at another host"
            );
            url = next;
        }
        bail!("the list of tags is over the limit of {TAG_PAGES} pages")
    }

    pub(super) fn archive(&self, name: &str, version: &Version) -> Result<Blob> {
        let mut url = self.url(
            name,
            &format!("manifests/{}", version.to_string().replace('+', "_")),
        );
        let mut answer = self.get(name, &url, MANIFEST)?;
        if answer.status() == 404 {
            // The tag may be spelled otherwise, as with a `v`.
            let tag = pick(self.versions(name)?.into_iter(), version)?;
            url = self.url(name, &format!("manifests/{tag}"));
            answer = self.get(name, &url, MANIFEST)?;
        }
        let manifest = json(&url, answer)?;
        let is_chart = |layer: &&Value| CHART_LAYERS.iter().any(|it| layer["mediaType"] == *it);
        let layer = manifest["layers"]
            .as_array()
            .into_iter()
            .flatten()
            .find(is_chart);
        let digest = layer
            .and_then(|it| it["digest"].as_str())
            .context("that tag is not a chart")?;
        let url = self.url(name, &format!("blobs/sha256:{}", parse_digest(digest)?));
        let bytes = http::body(&url, self.get(name, &url, "*/*")?, limits::FILE_BYTES)?;
        verify(Blob::new(bytes), digest)
    }
}

fn json(url: &Url, answer: Response<Body>) -> Result<Value> {
    serde_json::from_slice(&http::body(url, answer, JSON_BYTES)?)
        .context("the registry's answer is not JSON")
}
