//! A registry that is reached over HTTP, with its responses cached for offline use.

use std::{cell::RefCell, collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use charthouse_core::{Digest, Name, Reference, VersionId, selection};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::StatusCode;
use url::Url;

use super::{
    ClientError, ClientResult, Registry, cache,
    paging::collect_pages,
    registry::{AccessOptions, exact_reference},
};
use crate::{
    api::{
        Archive, BundleQuery, ModelList, ModelsQuery, Problem, ProblemClass, ProblemCode, Query,
        RegistryList, Resolution, ResolveQuery, SchemaQuery, SearchQuery, SearchResults,
        SignatureList, TypeDetail, TypeDownloads, TypeList, TypesQuery, VersionDetail,
        VersionsQuery,
    },
    registry::snapshot::plain_archive_path,
    sys::net::{self, Client, Payload, without_credentials},
};

const MAX_RESPONSE_BYTES: u64 = 256 << 20;

pub(crate) struct RemoteRegistry {
    http: Client,
    /// The server's URL, which ends with a slash.
    base: Url,
    token: Option<String>,
    is_offline: bool,
    /// The types whose version lists this command has already cached.
    cached_types: RefCell<BTreeSet<Name>>,
}

impl RemoteRegistry {
    pub(super) fn new(location: &str, access: &AccessOptions) -> Result<Self> {
        let base = Url::parse(&format!("{}/", location.trim_end_matches('/')))
            .context("the registry's URL is malformed")?;
        ensure!(
            base.query().is_none(),
            "a server's URL can't have a query; give a token with `charthouse registry add`, or in CHARTHOUSE_TOKEN"
        );
        Ok(Self {
            http: Client::new(Duration::from_secs(300)),
            base,
            token: access.token.clone(),
            is_offline: access.is_offline,
            cached_types: RefCell::default(),
        })
    }

    /// Returns the registry `name` of this server, which has several.
    pub(crate) fn into_named(self, name: &Name) -> Result<Self> {
        let base = self.base.join(&format!("{name}/"))?;
        Ok(Self { base, ..self })
    }

    /// Returns whether this is a server with several registries, and lists one called `name`.
    pub(super) fn lists_registry(&self, name: &Name) -> bool {
        (self.get::<RegistryList>("registries", ""))
            .is_ok_and(|list| list.registries.iter().any(|listed| listed.name == *name))
    }

    /// Downloads `path` from the server without reading or writing the cache.
    pub(crate) fn get_uncached(&self, path: &str) -> ClientResult<Vec<u8>> {
        if self.is_offline {
            return Err(anyhow!("this command needs the server; run it without --offline").into());
        }
        self.download(&self.base.join(path)?)
    }

    fn url(&self, path: &str, query: &str) -> Result<Url> {
        let mut url = self.base.join(&format!("api/v1/{path}"))?;
        url.set_query(Some(query).filter(|query| !query.is_empty()));
        Ok(url)
    }

    fn get<T: DeserializeOwned>(&self, path: &str, query: &str) -> ClientResult<T> {
        self.get_json(&self.url(path, query)?)
    }

    fn get_json<T: DeserializeOwned>(&self, url: &Url) -> ClientResult<T> {
        let body = self.get_cached(url)?;
        Ok(serde_json::from_slice(&body)
            .with_context(|| self.unexpected_response(StatusCode::OK))?)
    }

    /// Makes absolute the archive URLs in the response from `path`.
    fn make_urls_absolute<'a>(
        &self,
        path: &str,
        archives: impl IntoIterator<Item = &'a mut Archive>,
    ) -> Result<()> {
        let request_url = without_credentials(&self.url(path, "")?);
        for archive in archives {
            archive.url = (request_url.join(&archive.url).map(String::from))
                .with_context(|| self.unexpected_response(StatusCode::OK))?;
        }
        Ok(())
    }

    /// Requests `url` and caches the response, including a rejection that is not the server's fault.
    /// When offline, returns the cached response instead.
    fn get_cached(&self, url: &Url) -> ClientResult<Vec<u8>> {
        if self.is_offline {
            let cached = cache::read(&response_key(url))
                .filter(|body| serde_json::from_slice::<Value>(body).is_ok());
            let body = cached.with_context(|| not_cached(without_credentials(url)))?;
            return serde_json::from_slice::<Problem>(&body)
                .map_or(Ok(body), |problem| Err(problem.into()));
        }
        let response = self.download(url);
        match &response {
            Ok(body) => cache::store_or_warn(&response_key(url), body),
            Err(ClientError::Rejected(problem)) if problem.class() != ProblemClass::ServerFault => {
                cache::store_or_warn(&response_key(url), &serde_json::to_vec(problem)?)
            }
            Err(_) => {}
        }
        response
    }

    fn request_resolution(&self, reference: &Reference) -> ClientResult<Resolution> {
        let mut found: Resolution = self.get("resolve", &resolve_query(reference))?;
        let dependency_archives = found
            .dependencies
            .iter_mut()
            .flat_map(|dependency| &mut dependency.archive);
        self.make_urls_absolute("resolve", dependency_archives.chain([&mut found.archive]))?;
        Ok(found)
    }

    /// Resolves against the cached version list, which is at least as new as any cached resolution.
    fn resolve_offline(&self, reference: &Reference) -> ClientResult<Resolution> {
        let (name, range) = (&reference.name, reference.spec.range());
        let Ok(known) = self.type_detail(name) else {
            return self.request_resolution(reference);
        };
        let ascending = known
            .versions
            .iter()
            .rev()
            .map(|summary| (&summary.version, summary.state, summary));
        let chosen = selection::select(range, ascending).map_err(|miss| {
            match self.request_resolution(reference) {
                Err(ClientError::Rejected(problem)) => problem,
                _ => Problem::new(ProblemCode::NoMatch, miss.explain(name, range)),
            }
        })?;
        let descending = (known.versions.iter())
            .map(|summary| (&summary.version, summary.state, summary.waiting));
        let skipped = selection::skipped_versions(range, Some(&chosen.version), descending);
        if let Some(awaited) = selection::awaited_version(&chosen.version, &skipped) {
            let detail = selection::explain_wait(name, awaited, &chosen.version);
            return Err(Problem::new(ProblemCode::VersionWithheld, detail).into());
        }
        let found = Resolution {
            range: range.clone(),
            state: chosen.state,
            reason: chosen.reason.clone(),
            ..(self.request_resolution(&exact_reference(name, &chosen.version)?))
                .map_err(|_| anyhow!(not_cached(VersionId::new(name, &chosen.version))))?
        };
        Ok(found.with_skipped(skipped))
    }

    fn download(&self, url: &Url) -> ClientResult<Vec<u8>> {
        let server = without_credentials(&self.base);
        let mut bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        let send = |url: &Url| {
            // The token does not follow a redirect.
            let bearer = bearer.take();
            let headers = bearer.as_deref().map(|bearer| ("authorization", bearer));
            (self.http.send(Payload::Get, url, headers.as_slice()))
                .map_err(|error| self.http.describe_error(url, error))
        };
        let mut response =
            net::follow_redirects(url, send, |error| self.http.describe_error(url, error))
                .with_context(|| format!("can't reach {server}"))?;
        let body = response
            .body_mut()
            .with_config()
            .limit(MAX_RESPONSE_BYTES)
            .read_to_vec();
        let body = body.with_context(|| format!("can't read the whole response from {server}"))?;
        match response.status() {
            status if status.is_success() => Ok(body),
            StatusCode::UNAUTHORIZED => Err(anyhow!(
                "{server} {}; give one with `charthouse registry add NAME URL --token-stdin`, or set CHARTHOUSE_TOKEN and pass the URL to --registry",
                if self.token.is_some() {
                    "rejected the token"
                } else {
                    "needs a token"
                }
            ).into()),
            status => Err(serde_json::from_slice::<Problem>(&body)
                .map_or_else(|_| self.unexpected_response(status).into(), ClientError::Rejected)),
        }
    }

    fn unexpected_response(&self, status: StatusCode) -> anyhow::Error {
        let server = without_credentials(&self.base);
        anyhow!(
            "{server} answered {status}, but does not look like a Charthouse server; check the URL"
        )
    }
}

fn response_key(url: &Url) -> String {
    format!("answers/{}", Digest::of(without_credentials(url).as_str()))
}

fn not_cached(what: impl std::fmt::Display) -> String {
    format!("{what} is not cached; run the command once without --offline")
}

fn resolve_query(reference: &Reference) -> String {
    ResolveQuery {
        r#ref: reference.clone(),
    }
    .to_query_string()
}

/// Returns the query for the page of a type's versions at `offset`.
pub(super) fn versions_query(offset: usize) -> String {
    let offset = (offset > 0).then_some(offset);
    VersionsQuery {
        offset,
        limit: None,
    }
    .to_query_string()
}

impl Registry for RemoteRegistry {
    fn matches_prefix(&self, prefix: &str) -> bool {
        // Never send another registry's credentials or this machine's paths to the server.
        if prefix.contains('@') || prefix.starts_with(['/', '.']) {
            return false;
        }
        // The server checks the prefix before the name, so any name works here.
        let Ok(mut reference) = "any".parse::<Reference>() else {
            return false;
        };
        reference.registry = Some(prefix.to_owned());
        match self.request_resolution(&reference) {
            Ok(_) => true,
            Err(error) => error.problem().is_some_and(Problem::is_negative_answer),
        }
    }

    fn resolve_without_warning(&self, reference: &Reference) -> ClientResult<Resolution> {
        if self.is_offline {
            return self.resolve_offline(reference);
        }
        let found = self.request_resolution(reference)?;
        // Caching the exact resolution and the version list lets other ranges that select this
        // version resolve offline.
        let exact = exact_reference(&found.name, &found.version)?;
        let exact = self.url("resolve", &resolve_query(&exact))?;
        cache::store_or_warn(&response_key(&exact), &serde_json::to_vec(&found)?);
        if self.cached_types.borrow_mut().insert(found.name.clone())
            && let Err(error) = self.type_detail(&found.name)
        {
            tracing::warn!("the versions of {} are not cached: {error}", found.name);
        }
        Ok(found)
    }

    fn types(&self, query: &TypesQuery) -> ClientResult<TypeList> {
        self.get("types", &query.to_query_string())
    }

    fn search(&self, query: &SearchQuery) -> ClientResult<SearchResults> {
        self.get("search", &query.to_query_string())
    }

    fn archive(&self, id: &VersionId) -> ClientResult<bytes::Bytes> {
        let expected = self.resolve_exactly(id)?.archive.sha256;
        let key = format!("archives/{expected}.tgz");
        if let Some(bytes) = cache::read(&key).filter(|bytes| Digest::of(bytes) == expected) {
            return Ok(bytes.into());
        }
        if self.is_offline {
            return Err(anyhow!(not_cached(format_args!("an intact archive of {id}"))).into());
        }
        // The URL in the response is not used: it may point to another host, which must not receive
        // the credentials.
        let bytes = self.download(&self.base.join(&plain_archive_path(id))?)?;
        if Digest::of(&bytes) != expected {
            return Err(anyhow!(
            "the archive of {id} does not have the digest {expected}; try again, and check any proxy in between"
        ).into());
        }
        cache::store_or_warn(&key, &bytes);
        Ok(bytes.into())
    }

    fn signatures(&self, id: &VersionId) -> ClientResult<SignatureList> {
        match self.get(&format!("types/{}/{}/signatures", id.name, id.version), "") {
            // A server of an earlier release has no such route.
            Err(ClientError::Rejected(problem)) if problem.code == ProblemCode::NotFound => {
                Ok(SignatureList::default())
            }
            answer => answer,
        }
    }

    fn bundle(&self, references: &[Reference]) -> ClientResult<Vec<u8>> {
        if self.is_offline {
            let message = "bundles are built by the server; run the command without --offline";
            return Err(anyhow!(message).into());
        }
        let query = BundleQuery {
            r#ref: references.to_vec(),
        }
        .to_query_string();
        self.download(&self.url("bundle", &query)?)
    }

    fn type_detail(&self, name: &Name) -> ClientResult<TypeDetail> {
        let path = format!("types/{name}");
        let mut found: TypeDetail =
            collect_pages(|offset| self.get(&path, &versions_query(offset)))?;
        self.make_urls_absolute(
            &path,
            found
                .versions
                .iter_mut()
                .flat_map(|summary| &mut summary.archive),
        )?;
        Ok(found)
    }

    fn downloads(&self, name: &Name) -> ClientResult<Option<TypeDownloads>> {
        if self.is_offline {
            return Ok(None);
        }
        // These are not cached, since they are soon out of date and may name callers.
        let page_at = |offset| -> ClientResult<TypeDownloads> {
            let url = self.url(&format!("downloads/{name}"), &versions_query(offset))?;
            Ok(serde_json::from_slice(&self.download(&url)?)
                .with_context(|| self.unexpected_response(StatusCode::OK))?)
        };
        match collect_pages(page_at) {
            Err(ClientError::Rejected(problem)) if problem.code == ProblemCode::NotFound => {
                Ok(None)
            }
            downloads => downloads.map(Some),
        }
    }

    fn models(&self, id: &VersionId, query: &ModelsQuery) -> ClientResult<ModelList> {
        self.get(
            &format!("types/{}/{}/models", id.name, id.version),
            &query.to_query_string(),
        )
    }

    fn editor_schema(&self, id: &VersionId, query: &SchemaQuery) -> ClientResult<Value> {
        let mut url = self
            .base
            .join(&format!("schema/{}:={}", id.name, id.version))?;
        url.set_query(Some(query.to_query_string().as_str()).filter(|query| !query.is_empty()));
        self.get_json(&url)
    }

    fn version_detail(&self, id: &VersionId) -> ClientResult<VersionDetail> {
        let path = format!("types/{}/{}", id.name, id.version);
        let mut found: VersionDetail = self.get(&path, "")?;
        let dependency_archives = found
            .dependencies
            .iter_mut()
            .flat_map(|dependency| &mut dependency.archive);
        self.make_urls_absolute(&path, dependency_archives.chain(&mut found.summary.archive))?;
        Ok(found)
    }
}
