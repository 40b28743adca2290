//! A registry behind a server.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::{Agent, http::StatusCode};
use url::Url;

use super::Registry;
use crate::{
    api::{
        Filter, ModelFilter, ModelList, Problem, Resolution, SearchResults, TypeDetail, TypeList,
        VersionDetail,
    },
    domain::{Name, Reference, VersionId},
    net,
};

const LARGEST_ANSWER: u64 = 256 << 20;

pub(super) struct Remote {
    agent: Agent,
    /// Ends in a slash.
    base: Url,
}

impl Remote {
    pub(super) fn new(location: &str) -> Result<Self> {
        let base = Url::parse(&format!("{}/", location.trim_end_matches('/')))
            .context("the registry's URL is malformed")?;
        let config = net::config(Duration::from_secs(300));
        Ok(Self {
            agent: config.build().into(),
            base,
        })
    }

    fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, String)]) -> Result<T> {
        let mut url = self.base.join(&format!("api/v1/{path}"))?;
        if !query.is_empty() {
            let pairs = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(query)
                .finish();
            // The server would have to guess whether a `+` is a space.
            url.set_query(Some(&pairs.replace('+', "%20")));
        }
        let body = self.download(&url)?;
        let strange = || self.strange(StatusCode::OK);
        let mut answer: Value = serde_json::from_slice(&body).map_err(|_| strange())?;
        make_links_absolute(&mut answer, &without_credentials(&url));
        serde_json::from_value(answer).with_context(strange)
    }

    fn download(&self, url: &Url) -> Result<Vec<u8>> {
        let server = without_credentials(&self.base);
        let mut response = self
            .agent
            .get(url.as_str())
            .call()
            .with_context(|| format!("can't reach {server}"))?;
        let body = response
            .body_mut()
            .with_config()
            .limit(LARGEST_ANSWER)
            .read_to_vec();
        let body = body.with_context(|| format!("{server} broke off its answer"))?;
        match response.status() {
            status if status.is_success() => Ok(body),
            status => Err(serde_json::from_slice::<Problem>(&body)
                .map_or_else(|_| self.strange(status), Into::into)),
        }
    }

    fn strange(&self, status: StatusCode) -> anyhow::Error {
        let server = without_credentials(&self.base);
        anyhow!("{server} answered {status}, and not as Charthouse does; check the URL")
    }
}

fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    // Both fail only on a URL that can have no credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

fn make_links_absolute(value: &mut Value, asked: &Url) {
    if let Some(Value::String(link)) = value.pointer_mut("/archive/url")
        && let Ok(absolute) = asked.join(link)
    {
        *link = absolute.into();
    }
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| make_links_absolute(item, asked)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| make_links_absolute(field, asked)),
        _ => {}
    }
}

fn filter_query(filter: &Filter) -> Vec<(&'static str, String)> {
    let mut query = vec![
        ("offset", filter.offset.to_string()),
        ("limit", filter.limit.to_string()),
    ];
    query.extend(filter.kind.map(|kind| ("kind", kind.to_string())));
    query.extend(filter.keyword.clone().map(|keyword| ("keyword", keyword)));
    query
}

impl Registry for Remote {
    fn resolve(&self, reference: &Reference) -> Result<Resolution> {
        self.get("resolve", &[("ref", reference.to_string())])
    }

    fn types(&self, filter: &Filter) -> Result<TypeList> {
        self.get("types", &filter_query(filter))
    }

    fn search(&self, words: &str, filter: &Filter) -> Result<SearchResults> {
        self.get(
            "search",
            &[vec![("q", words.to_owned())], filter_query(filter)].concat(),
        )
    }

    fn archive(&self, id: &VersionId) -> Result<bytes::Bytes> {
        let expected = self
            .resolve(&format!("{}:={}", id.name, id.version).parse()?)?
            .archive
            .sha256;
        // The answer's own link may lead to another host, which must not get the credentials.
        let bytes = self.download(&self.base.join(&crate::snapshot::plain_archive_path(id))?)?;
        anyhow::ensure!(
            crate::domain::Digest::of(&bytes) == expected,
            "the archive of {id} does not have the digest {expected}; try again, and check any proxy on the way"
        );
        Ok(bytes.into())
    }

    fn type_detail(&self, name: &Name) -> Result<TypeDetail> {
        self.get(&format!("types/{name}"), &[])
    }

    fn models(&self, id: &VersionId, filter: &ModelFilter) -> Result<ModelList> {
        let mut query = vec![
            ("offset", filter.offset.to_string()),
            ("limit", filter.limit.to_string()),
        ];
        query.extend(filter.model.clone().map(|model| ("model", model)));
        self.get(&format!("types/{}/{}/models", id.name, id.version), &query)
    }

    fn version_detail(&self, id: &VersionId) -> Result<VersionDetail> {
        self.get(&format!("types/{}/{}", id.name, id.version), &[])
    }
}
