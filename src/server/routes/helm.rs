//! Archives, and the routes of a classic Helm repository.

use actix_web::{HttpRequest, HttpResponse, http::header};
use bytes::Bytes;

use crate::{
    api::{Code, Problem},
    domain::{Name, Reference, Version},
    server::{
        ask::{Ask, segment, segment_text},
        content::tag_of,
        lanes::Work::Reading,
        openapi::TypePath,
        reply::{self, Pieces, Reply},
    },
    snapshot::{IndexView, archive_path},
};

/// Downloads a version's archive.
#[utoipa::path(
    get, path = "/archives/{name}/{file}",
    params(TypePath, ("file" = String, Path, description = "`<name>-<version>.tgz`", example = "redis-1.0.2.tgz")),
    responses((status = 200, description = "The archive, which never changes", content_type = "application/gzip")),
)]
pub(in crate::server) async fn archive(ask: Ask, request: HttpRequest) -> Reply {
    let (name, file): (Name, _) = (segment(&request, "name")?, segment_text(&request, "file"));
    let signed = file.strip_suffix(".prov");
    let version = signed
        .unwrap_or(&file)
        .strip_prefix(name.as_str())
        .and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".tgz"));
    let version = version
        .and_then(|version| Version::parse_loosely(version).ok())
        .ok_or_else(|| {
            Problem::new(
                Code::FileNotFound,
                format!("archives are named {name}-<version>.tgz"),
            )
        })?;
    let release = ask.api().release(ask.api().entry(&name, &version)?)?;
    if signed.is_some() {
        let provenance = release
            .imported
            .as_ref()
            .and_then(|it| it.provenance.clone());
        let provenance = provenance.ok_or_else(|| {
            Problem::new(
                Code::FileNotFound,
                format!("{name}:{version} is not signed"),
            )
        })?;
        return Ok(HttpResponse::Ok()
            .content_type("text/plain; charset=utf-8")
            .insert_header(reply::FOR_EVER)
            .body(provenance));
    }
    let (tag, release) = (tag_of(release.sha256), release.clone());
    let bytes = ask.archive(release).await?;
    Ok(HttpResponse::Ok()
        .content_type("application/gzip")
        .insert_header((header::ETAG, tag))
        .insert_header(reply::FOR_EVER)
        .body(bytes))
}

/// Redirects to the archive that a reference means now.
#[utoipa::path(
    get, path = "/get/{ref}",
    params(("ref" = String, Path, description = "`name` or `name:spec`", example = "redis:~1.0")),
    responses((status = 302, description = "The archive is at `Location`")),
)]
pub(in crate::server) async fn get(ask: Ask, request: HttpRequest) -> Reply {
    let reference: Reference = segment(&request, "ref")?;
    let entry = ask.api().find(&reference)?;
    let mut response = HttpResponse::Found();
    if let Some(warning) = reply::warn_of_skipped(entry, reference.spec.range()) {
        response.insert_header(warning);
    }
    let location = format!("{}{}", ask.root, archive_path(entry.record));
    Ok(response
        .insert_header((header::LOCATION, location))
        .finish())
}

/// Gives the Helm index of every chart. It has a yanked version once a higher patch is published.
#[utoipa::path(get, path = "/index.yaml", responses((status = 200, description = "The index", body = Object)))]
pub(in crate::server) async fn index(ask: Ask) -> Reply {
    ask.aside(Reading, |ask| {
        Ok(ask.snapshot.helm_index(IndexView::Whole, &ask.root))
    })
    .await
    .map(send_index)
}

/// Gives the Helm index without yanked versions.
#[utoipa::path(get, path = "/unyanked/index.yaml", responses((status = 200, description = "The index", body = Object)))]
pub(in crate::server) async fn unyanked_index(ask: Ask) -> Reply {
    ask.aside(Reading, |ask| {
        Ok(ask.snapshot.helm_index(IndexView::Unyanked, &ask.root))
    })
    .await
    .map(send_index)
}

/// Gives the Helm index of one chart.
#[utoipa::path(
    get, path = "/helm/{name}/index.yaml", params(TypePath),
    responses((status = 200, description = "The index", body = Object)),
)]
pub(in crate::server) async fn chart_index(ask: Ask, request: HttpRequest) -> Reply {
    let name: Name = segment(&request, "name")?;
    let pieces = ask.aside(Reading, move |ask| {
        Ok(ask
            .snapshot
            .helm_index(IndexView::Chart(ask.api().get(&name)?), &ask.root))
    });
    pieces.await.map(send_index)
}

fn send_index(pieces: Vec<Bytes>) -> HttpResponse {
    HttpResponse::Ok()
        .content_type("application/json")
        .body(Pieces::from(pieces))
}
