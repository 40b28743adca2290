//! The routes for archives and for the indexes of a classic Helm repository.

use actix_web::{
    HttpRequest, HttpResponse,
    http::header::{self, HeaderValue},
};
use bytes::Bytes;
use charthouse_core::{Reference, VersionId};

use super::signatures::Signer;
use crate::{
    api::{DownloadQuery, Problem, ProblemCode},
    package,
    registry::{
        snapshot::{IndexView, archive_path},
        store::Record,
    },
    web::server::{
        buffered::strong_etag,
        context::RequestContext,
        downloads::Channel,
        options::Lifetime,
        params::{TypePath, path_param, path_param_text},
        pools::Workload::Reading,
        reply::{self, ChunkedBody, Reply},
    },
};

/// Downloads a version's archive.
#[utoipa::path(
    get, path = "/archives/{name}/{file}",
    params(TypePath, ("file" = String, Path, description = "`<name>-<version>.tgz`", example = "redis-1.0.2.tgz"), DownloadQuery),
    responses((status = 200, description = "The archive, which never changes", content_type = "application/gzip")),
)]
pub(in crate::web::server) async fn archive(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let TypePath { name } = TypePath::parse(&request)?;
    let file = path_param_text(&request, "file")?;
    let signed_file = file.strip_suffix(".prov");
    let version =
        package::archive_version(&name, signed_file.unwrap_or(&file)).ok_or_else(|| {
            Problem::new(
                ProblemCode::FileNotFound,
                format!("archives are named {name}-<version>.tgz"),
            )
        })?;
    if signed_file.is_none() {
        return send_archive(context, &request, &VersionId { name, version }).await;
    }
    let entry = context.api().get_version(&name, &version)?;
    context.api().require_archive(entry)?;
    provenance(&context, &request, entry.record).await
}

/// Returns the version whose archive is at `path`, unless the path has escapes.
pub(in crate::web::server) fn archive_at(path: &str) -> Option<VersionId> {
    let (name, file) = path.strip_prefix("/archives/")?.split_once('/')?;
    let name = name.parse().ok()?;
    let version = package::archive_version(&name, file)?;
    Some(VersionId { name, version })
}

pub(in crate::web::server) async fn send_archive(
    context: RequestContext,
    request: &HttpRequest,
    id: &VersionId,
) -> Reply {
    let entry = context.api().get_version(&id.name, &id.version)?;
    let release = context.api().require_archive(entry)?;
    let cache_forever = context.app.cache_control(Lifetime::Forever);
    let (etag, release) = (strong_etag(release.sha256), release.clone());
    let download = (context.app.downloads).of(request.query_string(), Channel::Archive, [entry]);
    let bytes = context.read_archive(release).await?;
    let response = HttpResponse::Ok()
        .insert_header((
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/gzip"),
        ))
        .insert_header((header::ETAG, etag))
        .insert_header(cache_forever)
        .body(bytes);
    Ok(download.attach_to(response))
}

/// Responds with a version's `.prov`. Only one that was imported with the version never changes.
async fn provenance(context: &RequestContext, request: &HttpRequest, record: &Record) -> Reply {
    let mut response = HttpResponse::Ok();
    response.content_type("text/plain; charset=utf-8");
    if let Some(own) = record.own_provenance() {
        response.insert_header(context.app.cache_control(Lifetime::Forever));
        return Ok(response.body(own.to_owned()));
    }
    let id = &record.id;
    let signatures = Signer::new(context, request)?.sign(id.clone()).await?;
    let signatures = signatures
        .ok_or_else(|| Problem::new(ProblemCode::FileNotFound, format!("{id} is not signed")))?;
    Ok(response.body(signatures.provenance.clone()))
}

/// Redirects to the archive of the version that a reference currently resolves to.
#[utoipa::path(
    get, path = "/get/{ref}",
    params(("ref" = String, Path, description = "`name` or `name:spec`", example = "redis:~1.0")),
    responses((status = 302, description = "The archive is at `Location`")),
)]
pub(in crate::web::server) async fn get(context: RequestContext, request: HttpRequest) -> Reply {
    let reference: Reference = path_param(&request, "ref")?;
    let entry = context.api().find_version(&reference)?;
    let mut response = HttpResponse::Found();
    if let Some(warning) = reply::skipped_versions_warning(entry, reference.spec.range()) {
        response.insert_header(warning);
    }
    let location = format!("{}{}", context.root, archive_path(entry.record));
    Ok(response
        .insert_header((header::LOCATION, location))
        .finish())
}

/// Returns the Helm index of all charts. A yanked version is listed only once a higher patch
/// version is published.
#[utoipa::path(get, path = "/index.yaml", responses((status = 200, description = "The index", body = Object)))]
pub(in crate::web::server) async fn index(context: RequestContext) -> Reply {
    context
        .run_blocking(Reading, |context| {
            Ok(context.snapshot.helm_index(IndexView::All, &context.root))
        })
        .await
        .map(index_response)
}

/// Returns the Helm index without any yanked versions.
#[utoipa::path(get, path = "/unyanked/index.yaml", responses((status = 200, description = "The index", body = Object)))]
pub(in crate::web::server) async fn unyanked_index(context: RequestContext) -> Reply {
    context
        .run_blocking(Reading, |context| {
            Ok(context
                .snapshot
                .helm_index(IndexView::Unyanked, &context.root))
        })
        .await
        .map(index_response)
}

/// Returns the Helm index of one chart.
#[utoipa::path(
    get, path = "/helm/{name}/index.yaml", params(TypePath),
    responses((status = 200, description = "The index", body = Object)),
)]
pub(in crate::web::server) async fn chart_index(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let TypePath { name } = TypePath::parse(&request)?;
    let chunks = context.run_blocking(Reading, move |context| {
        Ok(context.snapshot.helm_index(
            IndexView::Chart(context.api().get_type(&name)?),
            &context.root,
        ))
    });
    chunks.await.map(index_response)
}

fn index_response(chunks: Vec<Bytes>) -> HttpResponse {
    HttpResponse::Ok()
        .content_type("application/json")
        .body(ChunkedBody::from(chunks))
}
