//! The pull, tag listing and referrers endpoints of the OCI distribution spec.

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder,
    http::{
        Method,
        header::{self, HeaderValue},
    },
};
use charthouse_core::{Digest, Name, Range, State, Version};
use serde_json::json;

use crate::{
    api::{Problem, ProblemCode, Query, TagsQuery},
    registry::snapshot::{BlobSource, MANIFEST_TYPE, SnapshotType, SnapshotVersion, tag_order},
    web::server::{
        buffered::strong_etag, context::RequestContext, options::Lifetime, params::path_param_text,
        reply,
    },
};

const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";

/// An error code of the OCI distribution spec, and the problem that it reports.
struct OciError(&'static str, Box<Problem>);

impl OciError {
    fn new(code: &'static str, problem: Problem) -> Self {
        Self(code, problem.into())
    }
}

type OciResult = Result<HttpResponse, OciError>;

fn not_found(code: &'static str, detail: impl ToString) -> OciError {
    OciError::new(code, Problem::new(ProblemCode::NotFound, detail))
}

fn unavailable(problem: Problem) -> OciError {
    OciError::new("UNAVAILABLE", problem)
}

/// Handles every path under `/v2`. One handler parses them all, because a repository name may
/// contain slashes.
pub(super) async fn handle(
    context: Result<RequestContext, Problem>,
    request: HttpRequest,
) -> HttpResponse {
    let mut response = (route(context, &request).await)
        .unwrap_or_else(|OciError(code, problem)| reply::oci_error(code, &problem));
    response.headers_mut().insert(
        header::HeaderName::from_static("docker-distribution-api-version"),
        HeaderValue::from_static("registry/2.0"),
    );
    response
}

async fn route(context: Result<RequestContext, Problem>, request: &HttpRequest) -> OciResult {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        let detail = "this registry does not accept pushes or deletions; publish through git";
        let problem = Problem::new(ProblemCode::MethodNotAllowed, detail);
        return Err(OciError::new("UNSUPPORTED", problem));
    }
    let context = context.map_err(unavailable)?;
    let path =
        path_param_text(request, "path").map_err(|problem| not_found("NAME_UNKNOWN", problem))?;
    let path = path.strip_prefix('/').unwrap_or_default();
    match path.rsplitn(3, '/').collect::<Vec<_>>()[..] {
        [""] => Ok(HttpResponse::Ok().json(json!({}))),
        ["list", "tags", name] => tags(repository(&context, name)?, name, request),
        [reference, "manifests", name] => {
            manifest(&context, repository(&context, name)?, reference)
        }
        [digest, "blobs", name] => blob(context, name, digest).await,
        [digest, "referrers", name] => referrers(&context, name, digest),
        _ => Err(not_found("NAME_UNKNOWN", "there is nothing at this path")),
    }
}

fn repository<'a>(context: &'a RequestContext, path: &str) -> Result<&'a SnapshotType, OciError> {
    let prefix = context.app.oci_prefix();
    let name = prefix.and_then(|prefix| path.strip_prefix(prefix)?.strip_prefix('/'));
    let name: Name = name.unwrap_or(path).parse().map_err(|_| {
        let prefix = prefix
            .map(|prefix| format!("{prefix}/"))
            .unwrap_or_default();
        let detail =
            format!("there is no repository {path}; repositories are named {prefix}<type>");
        not_found("NAME_UNKNOWN", detail)
    })?;
    (context.api().get_type(&name)).map_err(|problem| OciError::new("NAME_UNKNOWN", problem))
}

/// Lists a repository's tags. kpm reads only the last page of a list, so all tags are on one page
/// unless the client sets a page size.
fn tags(package_type: &SnapshotType, name: &str, request: &HttpRequest) -> OciResult {
    let query = TagsQuery::parse(request.query_string())
        .map_err(|problem| OciError::new("PAGINATION_NUMBER_INVALID", problem))?;
    let count = query.n.map_or(usize::MAX, |count| count as usize);
    let all_tags = &package_type.artifacts().tags;
    let last = tag_order(&query.last.unwrap_or_default());
    let rest = &all_tags[all_tags.partition_point(|tag| tag_order(tag) <= last)..];
    let page = &rest[..count.min(rest.len())];
    let mut response = HttpResponse::Ok();
    if let Some(last) = page.last().filter(|_| page.len() < rest.len()) {
        let link = format!("</v2/{name}/tags/list?n={count}&last={last}>; rel=\"next\"");
        response.insert_header((header::LINK, link));
    }
    Ok(response.json(json!({"name": name, "tags": page})))
}

fn manifest(context: &RequestContext, package_type: &SnapshotType, reference: &str) -> OciResult {
    let artifacts = package_type.artifacts();
    let is_digest = reference.contains(':');
    let mut warning = None;
    let digest = if is_digest {
        Some(parse_digest(reference)?)
    } else {
        let (entry, range) = resolve_tag(context, package_type, reference)
            .map_err(|problem| OciError::new("MANIFEST_UNKNOWN", problem))?;
        warning = reply::skipped_versions_warning(entry, &range);
        artifacts.digests.get(entry.version()).copied()
    };
    let found = digest.and_then(|digest| artifacts.manifests.get_key_value(&digest));
    let (digest, bytes) = found.ok_or_else(|| {
        let detail = format!("{} has no manifest {reference}", package_type.name);
        not_found("MANIFEST_UNKNOWN", detail)
    })?;
    let mut response = content_response(*digest, MANIFEST_TYPE);
    if is_digest {
        response.insert_header(context.app.cache_control(Lifetime::Forever));
    }
    if let Some(warning) = warning {
        response.insert_header(warning);
    }
    Ok(response.body(bytes.clone()))
}

/// Resolves a tag to a version, and also returns the range that the tag was parsed as. Helm sends
/// `1.2`, `1` and `v1.0.0` as the user typed them, so tags that are not in the tag list resolve
/// too.
fn resolve_tag<'a>(
    context: &'a RequestContext,
    package_type: &'a SnapshotType,
    tag: &str,
) -> Result<(SnapshotVersion<'a>, Range), Problem> {
    let unknown = || {
        let detail = format!("{} has no tag {tag}; tags are versions", package_type.name);
        Problem::new(ProblemCode::VersionNotFound, detail)
    };
    if tag == "latest" {
        let latest = context
            .api()
            .latest(package_type)?
            .filter(|entry| entry.state == State::Published);
        return Ok((latest.ok_or_else(unknown)?, Range::any()));
    }
    let text = tag.replace('_', "+");
    let version = Version::parse_loosely(&text).map_err(|_| unknown())?;
    let numbers = text.split(['-', '+']).next().unwrap_or_default();
    let written_as = package_type
        .version(&version)
        .and_then(|entry| entry.record.short_version.as_deref());
    if numbers.split('.').count() == 3 || written_as == Some(tag) {
        let entry = context.api().get_version(&package_type.name, &version)?;
        return context
            .api()
            .require_archive(entry)
            .map(|_| (entry, Range::exactly(&version)));
    }
    let range: Range = text.parse().map_err(|_| unknown())?;
    Ok((
        context.api().resolve_range(&package_type.name, &range)?,
        range,
    ))
}

async fn blob(context: RequestContext, name: &str, reference: &str) -> OciResult {
    let (package_type, digest) = (repository(&context, name)?, parse_digest(reference)?);
    let unknown = || not_found("BLOB_UNKNOWN", format!("{name} has no blob {reference}"));
    let cache_forever = context.app.cache_control(Lifetime::Forever);
    let bytes = match package_type
        .artifacts()
        .blobs
        .get(&digest)
        .ok_or_else(unknown)?
    {
        BlobSource::InMemory(bytes) => bytes.clone(),
        BlobSource::ArchiveOf(version) => {
            let release = package_type
                .version(version)
                .and_then(|entry| entry.record.archive());
            let release = release.ok_or_else(unknown)?.clone();
            context.read_archive(release).await.map_err(unavailable)?
        }
    };
    let mut response = content_response(digest, "application/octet-stream");
    Ok(response.insert_header(cache_forever).body(bytes))
}

/// Lists the manifests whose `subject` is `digest`. No manifest here has a subject, so the list is
/// empty. An unknown digest gets the same answer, because clients take a 404 to mean that the
/// registry has no such route.
fn referrers(context: &RequestContext, name: &str, digest: &str) -> OciResult {
    repository(context, name)?;
    parse_digest(digest)?;
    let index = json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": []});
    Ok(HttpResponse::Ok().content_type(INDEX_TYPE).json(index))
}

fn parse_digest(text: &str) -> Result<Digest, OciError> {
    let digest = (text.strip_prefix("sha256:")).and_then(|digits| digits.parse().ok());
    digest.ok_or_else(|| {
        let detail = "write a digest as sha256: and 64 hexadecimal digits";
        OciError::new(
            "DIGEST_INVALID",
            Problem::new(ProblemCode::InvalidRequest, detail),
        )
    })
}

fn content_response(digest: Digest, media_type: &'static str) -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response
        .content_type(media_type)
        .insert_header((header::ETAG, strong_etag(digest)))
        .insert_header(("docker-content-digest", format!("sha256:{digest}")));
    response
}
