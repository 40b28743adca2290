//! A registry behind a server.

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::{Agent, http::StatusCode};
use url::Url;

use super::{Access, Registry, cache};
use crate::{
    api::{
        Archive, Code, Filter, ModelFilter, ModelList, Problem, Resolution, SearchResults,
        TypeDetail, TypeList, VersionDetail,
    },
    domain::{Digest, Name, Reference, VersionId, selection},
    net::{self, without_credentials},
    snapshot::plain_archive_path,
};

const LARGEST_ANSWER: u64 = 256 << 20;

pub(crate) struct Remote {
    agent: Agent,
    /// Ends in a slash.
    base: Url,
    token: Option<String>,
    is_offline: bool,
    /// The types whose versions this command has cached.
    listed: RefCell<BTreeSet<Name>>,
}

impl Remote {
    pub(super) fn new(location: &str, access: &Access) -> Result<Self> {
        let base = Url::parse(&format!("{}/", location.trim_end_matches('/')))
            .context("the registry's URL is malformed")?;
        ensure!(
            base.query().is_none(),
            "a server's URL can't have a query; give a token with `charthouse registry add`, or in CHARTHOUSE_TOKEN"
        );
        let config = net::config(Duration::from_secs(300));
        Ok(Self {
            agent: config.build().into(),
            base,
            token: access.token.clone(),
            is_offline: access.is_offline,
            listed: RefCell::default(),
        })
    }

    /// What the server has at `path` now. The cache has no part in it.
    pub(crate) fn fresh(&self, path: &str) -> Result<Vec<u8>> {
        ensure!(
            !self.is_offline,
            "this asks the server; run it without --offline"
        );
        self.download(&self.base.join(path)?)
    }

    fn url(&self, path: &str, query: &[(&str, String)]) -> Result<Url> {
        let mut url = self.base.join(&format!("api/v1/{path}"))?;
        if !query.is_empty() {
            let pairs = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(query)
                .finish();
            // The server would have to guess whether a `+` is a space.
            url.set_query(Some(&pairs.replace('+', "%20")));
        }
        Ok(url)
    }

    fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, String)]) -> Result<T> {
        let body = self.answer(&self.url(path, query)?)?;
        serde_json::from_slice(&body).with_context(|| self.strange(StatusCode::OK))
    }

    /// Makes the links of the answer from `path` absolute.
    fn link<'a>(
        &self,
        path: &str,
        archives: impl IntoIterator<Item = &'a mut Archive>,
    ) -> Result<()> {
        let asked = without_credentials(&self.url(path, &[])?);
        for archive in archives {
            archive.url = (asked.join(&archive.url).map(String::from))
                .with_context(|| self.strange(StatusCode::OK))?;
        }
        Ok(())
    }

    /// A type with all its versions, from as many pages as that takes.
    pub(crate) fn all_pages(
        mut page: impl FnMut(&[(&str, String)]) -> Result<TypeDetail>,
    ) -> Result<TypeDetail> {
        let mut whole = page(&[])?;
        while whole.next_offset == Some(whole.versions.len()) {
            let next = page(&[("offset", whole.versions.len().to_string())])?;
            whole.next_offset = next.next_offset.filter(|_| !next.versions.is_empty());
            whole.versions.extend(next.versions);
        }
        Ok(whole)
    }

    /// Asks the server and keeps what it says, a no included, or else recalls what it said.
    fn answer(&self, url: &Url) -> Result<Vec<u8>> {
        if self.is_offline {
            let kept = cache::read(&answer_key(url))
                .filter(|it| serde_json::from_slice::<Value>(it).is_ok());
            let body = kept.with_context(|| not_cached(without_credentials(url)))?;
            return serde_json::from_slice::<Problem>(&body).map_or(Ok(body), |no| Err(no.into()));
        }
        let answer = self.download(url);
        match answer
            .as_ref()
            .map_err(anyhow::Error::downcast_ref::<Problem>)
        {
            Ok(body) => cache::keep(&answer_key(url), body),
            Err(Some(no)) if no.status < 500 => {
                cache::keep(&answer_key(url), &serde_json::to_vec(no)?)
            }
            Err(_) => {}
        }
        answer
    }

    fn ask(&self, reference: impl ToString) -> Result<Resolution> {
        let mut found: Resolution = self.get("resolve", &[("ref", reference.to_string())])?;
        let below = found.dependencies.iter_mut().flat_map(|it| &mut it.archive);
        self.link("resolve", below.chain([&mut found.archive]))?;
        Ok(found)
    }

    /// Chooses among the cached versions, which are at least as fresh as any cached resolution.
    fn resolve_offline(&self, reference: &Reference) -> Result<Resolution> {
        let (name, range) = (&reference.name, reference.spec.range());
        let Ok(known) = self.type_detail(name) else {
            return self.ask(reference);
        };
        let ascending = known
            .versions
            .iter()
            .rev()
            .map(|it| (&it.version, it.state, it));
        let chosen =
            selection::select(range, ascending).map_err(|miss| match self.ask(reference) {
                Err(no) if no.is::<Problem>() => no,
                _ => Problem::new(Code::NoMatch, miss.explain(name, range)).into(),
            })?;
        let descending = (known.versions.iter()).map(|it| (&it.version, it.state, it.waiting));
        let skipped = selection::skipped(range, Some(&chosen.version), descending);
        if let Some(awaited) = selection::awaited(&chosen.version, &skipped) {
            let detail = selection::explain_wait(name, awaited, &chosen.version);
            bail!(Problem::new(Code::VersionWithheld, detail));
        }
        let found = Resolution {
            range: range.clone(),
            state: chosen.state,
            reason: chosen.reason.clone(),
            ..(self.ask(format!("{name}:={}", chosen.version)))
                .map_err(|_| anyhow!(not_cached(VersionId::new(name, &chosen.version))))?
        };
        Ok(found.skipping(skipped))
    }

    fn download(&self, url: &Url) -> Result<Vec<u8>> {
        let server = without_credentials(&self.base);
        // The agent drops this header when it follows a redirect.
        let mut request = self.agent.get(url.as_str());
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response = request
            .call()
            .map_err(net::explain)
            .with_context(|| format!("can't reach {server}"))?;
        let body = response
            .body_mut()
            .with_config()
            .limit(LARGEST_ANSWER)
            .read_to_vec();
        let body = body.with_context(|| format!("{server} broke off its answer"))?;
        match response.status() {
            status if status.is_success() => Ok(body),
            StatusCode::UNAUTHORIZED => bail!(
                "{server} {}; give one with `charthouse registry add NAME URL --token-stdin`, or set CHARTHOUSE_TOKEN and pass the URL to --registry",
                if self.token.is_some() {
                    "refuses the token"
                } else {
                    "needs a token"
                }
            ),
            status => Err(serde_json::from_slice::<Problem>(&body)
                .map_or_else(|_| self.strange(status), Into::into)),
        }
    }

    fn strange(&self, status: StatusCode) -> anyhow::Error {
        let server = without_credentials(&self.base);
        anyhow!("{server} answered {status}, and not as Charthouse does; check the URL")
    }
}

fn answer_key(url: &Url) -> String {
    format!("answers/{}", Digest::of(without_credentials(url).as_str()))
}

fn not_cached(what: impl std::fmt::Display) -> String {
    format!("{what} is not cached; run this once without --offline")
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
    fn is_called(&self, prefix: &str) -> bool {
        // Another registry's credentials, and this machine's paths, are not for this server.
        if prefix.contains('@') || prefix.starts_with(['/', '.']) {
            return false;
        }
        // The server looks at the prefix before the name, so any name will do.
        self.ask(format!("{prefix}/any")).map_or_else(
            |error| error.downcast_ref().is_some_and(Problem::is_a_no),
            |_| true,
        )
    }

    fn resolve_quietly(&self, reference: &Reference) -> Result<Resolution> {
        if self.is_offline {
            return self.resolve_offline(reference);
        }
        let found = self.ask(reference)?;
        // With these two, other ranges that lead to this version resolve offline.
        let exact = self.url(
            "resolve",
            &[("ref", format!("{}:={}", found.name, found.version))],
        )?;
        cache::keep(&answer_key(&exact), &serde_json::to_vec(&found)?);
        if self.listed.borrow_mut().insert(found.name.clone())
            && let Err(error) = self.type_detail(&found.name)
        {
            tracing::warn!("the versions of {} are not cached: {error:#}", found.name);
        }
        Ok(found)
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
        let expected = self.resolve_exactly(id)?.archive.sha256;
        let key = format!("archives/{expected}.tgz");
        if let Some(bytes) = cache::read(&key).filter(|it| Digest::of(it) == expected) {
            return Ok(bytes.into());
        }
        if self.is_offline {
            bail!(not_cached(format_args!("an intact archive of {id}")));
        }
        // The answer's own link may lead to another host, which must not get the credentials.
        let bytes = self.download(&self.base.join(&plain_archive_path(id))?)?;
        ensure!(
            Digest::of(&bytes) == expected,
            "the archive of {id} does not have the digest {expected}; try again, and check any proxy on the way"
        );
        cache::keep(&key, &bytes);
        Ok(bytes.into())
    }

    fn bundle(&self, references: &[Reference]) -> Result<Vec<u8>> {
        ensure!(
            !self.is_offline,
            "the server makes the bundle; run this without --offline"
        );
        let query: Vec<_> = references
            .iter()
            .map(|it| ("ref", it.to_string()))
            .collect();
        self.download(&self.url("bundle", &query)?)
    }

    fn type_detail(&self, name: &Name) -> Result<TypeDetail> {
        let path = format!("types/{name}");
        let mut found = Self::all_pages(|query| self.get(&path, query))?;
        self.link(
            &path,
            found.versions.iter_mut().flat_map(|it| &mut it.archive),
        )?;
        Ok(found)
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
        let path = format!("types/{}/{}", id.name, id.version);
        let mut found: VersionDetail = self.get(&path, &[])?;
        let below = found.dependencies.iter_mut().flat_map(|it| &mut it.archive);
        self.link(&path, below.chain(&mut found.summary.archive))?;
        Ok(found)
    }
}
