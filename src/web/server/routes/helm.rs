//! The routes for archives and for the indexes of a classic Helm repository.

use actix_web::{HttpRequest, HttpResponse, http::header};
use bytes::Bytes;
use charthouse_core::Reference;

use crate::{
    api::{Problem, ProblemCode},
    package,
    registry::snapshot::{IndexView, archive_path},
    web::server::{
        buffered::strong_etag,
        context::RequestContext,
        options::Lifetime,
        params::{TypePath, path_param, path_param_text},
        pools::Workload::Reading,
        reply::{self, ChunkedBody, Reply},
    },
};

/// Downloads a version's archive.
#[utoipa::path(
    get, path = "/archives/{name}/{file}",
    params(TypePath, ("file" = String, Path, description = "`<name>-<version>.tgz`", example = "redis-1.0.2.tgz")),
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
    let release = context
        .api()
        .require_archive(context.api().get_version(&name, &version)?)?;
    let cache_forever = context.app.cache_control(Lifetime::Forever);
    if signed_file.is_some() {
        let provenance = release
            .imported
            .as_ref()
            .and_then(|imported| imported.provenance.clone());
        let provenance = provenance.ok_or_else(|| {
            Problem::new(
                ProblemCode::FileNotFound,
                format!("{name}:{version} is not signed"),
            )
        })?;
        return Ok(HttpResponse::Ok()
            .content_type("text/plain; charset=utf-8")
            .insert_header(cache_forever)
            .body(provenance));
    }
    let (etag, release) = (strong_etag(release.sha256), release.clone());
    let bytes = context.read_archive(release).await?;
    Ok(HttpResponse::Ok()
        .content_type("application/gzip")
        .insert_header((header::ETAG, etag))
        .insert_header(cache_forever)
        .body(bytes))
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
