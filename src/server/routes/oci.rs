//! The pull and tag-listing parts of the OCI distribution spec.

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder,
    http::{
        Method,
        header::{self, HeaderValue},
    },
};
use serde_json::json;

use crate::{
    api::{Code, Problem},
    domain::{Digest, Name, Range, State, Version},
    server::{
        ask::{Ask, Query, segment_text},
        content::tag_of,
        reply,
    },
    snapshot::{Content, Entry, MANIFEST_TYPE, Type, tag_order},
};

/// A problem, and the spec's code for it.
struct Refusal(&'static str, Problem);

type Answer = Result<HttpResponse, Refusal>;

fn absent(code: &'static str, detail: impl ToString) -> Refusal {
    Refusal(code, Problem::new(Code::NotFound, detail))
}

fn unavailable(problem: Problem) -> Refusal {
    Refusal("UNAVAILABLE", problem)
}

/// Answers everything under `/v2`, since a repository's name may hold slashes.
pub(super) async fn any(ask: Result<Ask, Problem>, request: HttpRequest) -> HttpResponse {
    let mut response = (route(ask, &request).await)
        .unwrap_or_else(|Refusal(code, problem)| reply::oci_error(code, &problem));
    response.headers_mut().insert(
        header::HeaderName::from_static("docker-distribution-api-version"),
        HeaderValue::from_static("registry/2.0"),
    );
    response
}

async fn route(ask: Result<Ask, Problem>, request: &HttpRequest) -> Answer {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        let detail = "this registry takes no pushes or deletions; publish through git";
        let problem = Problem::new(Code::MethodNotAllowed, detail);
        return Err(Refusal("UNSUPPORTED", problem));
    }
    let ask = ask.map_err(unavailable)?;
    let path = segment_text(request, "path");
    let path = path.strip_prefix('/').unwrap_or_default();
    match path.rsplitn(3, '/').collect::<Vec<_>>()[..] {
        [""] => Ok(HttpResponse::Ok().json(json!({}))),
        ["list", "tags", name] => tags(repository(&ask, name)?, name, request),
        [reference, "manifests", name] => manifest(&ask, repository(&ask, name)?, reference),
        [digest, "blobs", name] => blob(ask, name, digest).await,
        _ => Err(absent("NAME_UNKNOWN", "there is nothing at this path")),
    }
}

fn repository<'a>(ask: &'a Ask, path: &str) -> Result<&'a Type, Refusal> {
    let prefix = ask.app.options.oci_prefix.as_deref();
    let name = prefix.and_then(|prefix| path.strip_prefix(prefix)?.strip_prefix('/'));
    let name: Name = name.unwrap_or(path).parse().map_err(|_| {
        let place = prefix.map(|it| format!("{it}/")).unwrap_or_default();
        let detail = format!("there is no repository {path}; they are named {place}<type>");
        absent("NAME_UNKNOWN", detail)
    })?;
    (ask.api().get(&name)).map_err(|problem| Refusal("NAME_UNKNOWN", problem))
}

/// kpm reads only the last page of a list, so there is one page unless the client asks for more.
fn tags(of: &Type, name: &str, request: &HttpRequest) -> Answer {
    let query = Query::of(request);
    let count = (query.number("n", usize::MAX, 0..=usize::MAX))
        .map_err(|problem| Refusal("PAGINATION_NUMBER_INVALID", problem))?;
    let all = &of.artifacts().tags;
    let last = tag_order(&query.text("last").unwrap_or_default());
    let rest = &all[all.partition_point(|tag| tag_order(tag) <= last)..];
    let page = &rest[..count.min(rest.len())];
    let mut response = HttpResponse::Ok();
    if let Some(last) = page.last().filter(|_| page.len() < rest.len()) {
        let link = format!("</v2/{name}/tags/list?n={count}&last={last}>; rel=\"next\"");
        response.insert_header((header::LINK, link));
    }
    Ok(response.json(json!({"name": name, "tags": page})))
}

fn manifest(ask: &Ask, of: &Type, reference: &str) -> Answer {
    let artifacts = of.artifacts();
    let is_digest = reference.contains(':');
    let mut warning = None;
    let digest = if is_digest {
        Some(parse_digest(reference)?)
    } else {
        let (entry, range) =
            tagged(ask, of, reference).map_err(|it| Refusal("MANIFEST_UNKNOWN", it))?;
        warning = reply::warn_of_skipped(entry, &range);
        artifacts.digests.get(entry.version()).copied()
    };
    let found = digest.and_then(|digest| artifacts.manifests.get_key_value(&digest));
    let (digest, bytes) = found.ok_or_else(|| {
        let detail = format!("{} has no manifest {reference}", of.name);
        absent("MANIFEST_UNKNOWN", detail)
    })?;
    let mut response = content(*digest, MANIFEST_TYPE);
    if is_digest {
        response.insert_header(reply::FOR_EVER);
    }
    if let Some(warning) = warning {
        response.insert_header(warning);
    }
    Ok(response.body(bytes.clone()))
}

/// Helm sends `1.2`, `1` and `v1.0.0` as they are typed, so tags that no list shows resolve too.
/// The range is what the tag was read as.
fn tagged<'a>(ask: &'a Ask, of: &'a Type, tag: &str) -> Result<(Entry<'a>, Range), Problem> {
    let unknown = || {
        let detail = format!("{} has no tag {tag}; tags are versions", of.name);
        Problem::new(Code::VersionNotFound, detail)
    };
    if tag == "latest" {
        let latest = ask
            .api()
            .latest(of)?
            .filter(|it| it.state == State::Published);
        return Ok((latest.ok_or_else(unknown)?, Range::any()));
    }
    let text = tag.replace('_', "+");
    let version = Version::parse_loosely(&text).map_err(|_| unknown())?;
    let numbers = text.split(['-', '+']).next().unwrap_or_default();
    let spelling = of
        .version(&version)
        .and_then(|it| it.record.spelling.as_deref());
    if numbers.split('.').count() == 3 || spelling == Some(tag) {
        let entry = ask.api().entry(&of.name, &version)?;
        return ask
            .api()
            .release(entry)
            .map(|_| (entry, Range::exactly(&version)));
    }
    let range: Range = text.parse().map_err(|_| unknown())?;
    Ok((ask.api().select(&of.name, &range)?, range))
}

async fn blob(ask: Ask, name: &str, reference: &str) -> Answer {
    let (of, digest) = (repository(&ask, name)?, parse_digest(reference)?);
    let unknown = || absent("BLOB_UNKNOWN", format!("{name} has no blob {reference}"));
    let bytes = match of.artifacts().blobs.get(&digest).ok_or_else(unknown)? {
        Content::Held(bytes) => bytes.clone(),
        Content::ArchiveOf(version) => {
            let release = of.version(version).and_then(|it| it.record.release());
            let release = release.ok_or_else(unknown)?.clone();
            ask.archive(release).await.map_err(unavailable)?
        }
    };
    let mut response = content(digest, "application/octet-stream");
    Ok(response.insert_header(reply::FOR_EVER).body(bytes))
}

fn parse_digest(text: &str) -> Result<Digest, Refusal> {
    let digest = (text.strip_prefix("sha256:")).and_then(|digits| digits.parse().ok());
    digest.ok_or_else(|| {
        let detail = "write a digest as sha256: and 64 hexadecimal digits";
        Refusal("DIGEST_INVALID", Problem::new(Code::InvalidRequest, detail))
    })
}

fn content(digest: Digest, media_type: &'static str) -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response
        .content_type(media_type)
        .insert_header((header::ETAG, tag_of(digest)))
        .insert_header(("docker-content-digest", format!("sha256:{digest}")));
    response
}
