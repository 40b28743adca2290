//! The pull, tag listing and referrers endpoints of the OCI distribution spec.

use actix_web::{
    HttpRequest, HttpResponse, HttpResponseBuilder,
    http::{
        Method,
        header::{self, HeaderValue},
    },
};
use bytes::Bytes;
use charthouse_core::{Digest, Name, Range, State, Version};
use serde_json::json;

use super::signatures::Signer;
use crate::{
    api::{Problem, ProblemCode, Query, TagsQuery},
    registry::snapshot::{
        BlobSource, EMPTY_CONFIG, MANIFEST_TYPE, SnapshotType, SnapshotVersion, tag_order,
    },
    web::server::{
        buffered::strong_etag,
        context::RequestContext,
        downloads::{Channel, Download},
        options::Lifetime,
        params::path_param_text,
        reply,
    },
};

const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";
/// The path under which a chart's manifest also has its `.prov`. Helm looks for it nowhere else,
/// and the version's own manifest must not change.
const SIGNED_PREFIX: &str = "signed/";

struct Repository<'a> {
    package_type: &'a SnapshotType,
    is_signed: bool,
}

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
        ["list", "tags", name] => tags(repository(&context, name)?.package_type, name, request),
        [reference, "manifests", name] => {
            manifest(&context, request, repository(&context, name)?, reference).await
        }
        [digest, "blobs", name] => blob(context, request, name, digest).await,
        [digest, "referrers", name] => referrers(&context, request, name, digest).await,
        _ => Err(not_found("NAME_UNKNOWN", "there is nothing at this path")),
    }
}

fn repository<'a>(context: &'a RequestContext, path: &str) -> Result<Repository<'a>, OciError> {
    let prefix = context.app.oci_prefix();
    let name = prefix.and_then(|prefix| path.strip_prefix(prefix)?.strip_prefix('/'));
    let name = name.unwrap_or(path);
    let signed_name = name.strip_prefix(SIGNED_PREFIX);
    let name: Name = signed_name.unwrap_or(name).parse().map_err(|_| {
        let prefix = prefix
            .map(|prefix| format!("{prefix}/"))
            .unwrap_or_default();
        let detail =
            format!("there is no repository {path}; repositories are named {prefix}<type>");
        not_found("NAME_UNKNOWN", detail)
    })?;
    Ok(Repository {
        package_type: (context.api().get_type(&name))
            .map_err(|problem| OciError::new("NAME_UNKNOWN", problem))?,
        is_signed: signed_name.is_some(),
    })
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

async fn manifest(
    context: &RequestContext,
    request: &HttpRequest,
    Repository {
        package_type,
        is_signed,
    }: Repository<'_>,
    reference: &str,
) -> OciResult {
    let (name, artifacts) = (&package_type.name, package_type.artifacts());
    let unknown = || {
        not_found(
            "MANIFEST_UNKNOWN",
            format!("{name} has no manifest {reference}"),
        )
    };
    let signer = || Signer::new(context, request).map_err(unavailable);
    let mut warning = None;
    let is_digest = reference.contains(':');
    let (digest, signatures) = if is_digest {
        let digest = parse_digest(reference)?;
        if artifacts.manifests.contains_key(&digest) {
            (digest, None)
        } else {
            (
                digest,
                signer()?.find(name, digest).await.map_err(unavailable)?,
            )
        }
    } else if let Some(subject) = subject_of_signature_tag(reference) {
        let signatures = signer()?.find(name, subject).await.map_err(unavailable)?;
        let found = (signatures.as_ref()).and_then(|signatures| signatures.subjects.get(&subject));
        (found.ok_or_else(unknown)?.tagged, signatures)
    } else {
        let (entry, range) = resolve_tag(context, package_type, reference)
            .map_err(|problem| OciError::new("MANIFEST_UNKNOWN", problem))?;
        warning = reply::skipped_versions_warning(entry, &range);
        if is_signed && entry.record.own_provenance().is_none() {
            let id = &entry.record.id;
            let signatures = signer()?.sign(id.clone()).await.map_err(unavailable)?;
            let signatures = signatures.ok_or_else(|| {
                let detail = format!("{id} is not signed; pull it without {SIGNED_PREFIX}");
                not_found("MANIFEST_UNKNOWN", detail)
            })?;
            (signatures.signed_manifest, Some(signatures))
        } else {
            (
                *artifacts.digests.get(entry.version()).ok_or_else(unknown)?,
                None,
            )
        }
    };
    let manifests = (signatures.as_ref()).map_or(&artifacts.manifests, |signed| &signed.manifests);
    let bytes = manifests.get(&digest).ok_or_else(unknown)?;
    let mut response = content_response(digest, MANIFEST_TYPE);
    if is_digest && signatures.is_none() {
        response.insert_header(context.app.cache_control(Lifetime::Forever));
    }
    if let Some(warning) = warning {
        response.insert_header(warning);
    }
    Ok(response.body(bytes.clone()))
}

/// Returns the digest in a tag `sha256-….sig`, under which cosign looks for a manifest's signatures.
fn subject_of_signature_tag(tag: &str) -> Option<Digest> {
    tag.strip_prefix("sha256-")?
        .strip_suffix(".sig")?
        .parse()
        .ok()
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

async fn blob(
    context: RequestContext,
    request: &HttpRequest,
    name: &str,
    reference: &str,
) -> OciResult {
    let package_type = repository(&context, name)?.package_type;
    let digest = parse_digest(reference)?;
    let unknown = || not_found("BLOB_UNKNOWN", format!("{name} has no blob {reference}"));
    let mut response = content_response(digest, "application/octet-stream");
    let Some(source) = package_type.artifacts().blobs.get(&digest) else {
        let signer = Signer::new(&context, request).map_err(unavailable)?;
        if signer.has_keys() && digest == Digest::of(EMPTY_CONFIG) {
            return Ok(response.body(Bytes::from_static(EMPTY_CONFIG)));
        }
        let signatures = (signer.find(&package_type.name, digest).await).map_err(unavailable)?;
        let bytes = signatures.and_then(|signatures| signatures.blobs.get(&digest).cloned());
        return Ok(response.body(bytes.ok_or_else(unknown)?));
    };
    let cache_forever = context.app.cache_control(Lifetime::Forever);
    let (bytes, download) = match source {
        BlobSource::InMemory(bytes) => (bytes.clone(), Download::default()),
        BlobSource::ArchiveOf(version) => {
            let entry = package_type.version(version).ok_or_else(unknown)?;
            let release = entry.record.archive().ok_or_else(unknown)?.clone();
            let download = context
                .app
                .downloads
                .of(request.query_string(), Channel::Oci, [entry]);
            (
                context.read_archive(release).await.map_err(unavailable)?,
                download,
            )
        }
    };
    Ok(download.attach_to(response.insert_header(cache_forever).body(bytes)))
}

/// Lists the manifests whose `subject` is `digest`, which are its signatures. An unknown digest gets
/// an empty list, because clients take a 404 to mean that the registry has no such route. Clients
/// filter the list themselves, since no header says that it is filtered.
async fn referrers(
    context: &RequestContext,
    request: &HttpRequest,
    name: &str,
    digest: &str,
) -> OciResult {
    let (name, digest) = (
        &repository(context, name)?.package_type.name,
        parse_digest(digest)?,
    );
    let signer = Signer::new(context, request).map_err(unavailable)?;
    let signatures = signer.find(name, digest).await;
    let manifests = (signatures.map_err(unavailable)?)
        .map_or_else(Vec::new, |signatures| signatures.referrers(digest));
    let index = json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": manifests});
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
