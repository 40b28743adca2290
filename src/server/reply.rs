//! Making responses and refusals.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};

use actix_web::{
    HttpResponse, HttpResponseBuilder, ResponseError,
    body::{BodySize, MessageBody},
    http::{StatusCode, header},
};
use bytes::Bytes;
use serde::Serialize;
use serde_json::json;

use crate::{
    api::{Code, Problem},
    domain::{Range, selection::some_of},
    snapshot::Entry,
};

pub(super) type Reply = Result<HttpResponse, Problem>;

pub(super) const FOR_EVER: (header::HeaderName, &str) =
    (header::CACHE_CONTROL, "public, max-age=31536000, immutable");

impl ResponseError for Problem {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        (refusing(self.status_code()).content_type("application/problem+json")).json(self)
    }
}

/// A response with the headers that go with `status`.
fn refusing(status: StatusCode) -> HttpResponseBuilder {
    let mut response = HttpResponse::build(status);
    match status {
        StatusCode::SERVICE_UNAVAILABLE => response.insert_header((header::RETRY_AFTER, "2")),
        StatusCode::METHOD_NOT_ALLOWED => response.insert_header((header::ALLOW, "GET, HEAD")),
        StatusCode::UNAUTHORIZED => {
            response.insert_header((header::WWW_AUTHENTICATE, "Basic realm=\"charthouse\""))
        }
        _ => &mut response,
    };
    response
}

/// A problem as the OCI distribution spec writes one, under its `code`.
pub(super) fn oci_error(code: &str, problem: &Problem) -> HttpResponse {
    // The spec has no 410, and clients take only a 404 to mean that something is absent.
    let status = match problem.status_code() {
        StatusCode::GONE => StatusCode::NOT_FOUND,
        status => status,
    };
    let detail = json!({"code": problem.code});
    refusing(status)
        .json(json!({"errors": [{"code": code, "message": problem.detail, "detail": detail}]}))
}

/// A problem that any route can have, in the form that the clients of `path` read.
pub(super) fn refusal(path: &str, problem: Problem) -> HttpResponse {
    match problem.status_code() {
        _ if path != "/v2" && !path.starts_with("/v2/") => problem.error_response(),
        StatusCode::UNAUTHORIZED => oci_error("UNAUTHORIZED", &problem),
        StatusCode::RANGE_NOT_SATISFIABLE => oci_error("SIZE_INVALID", &problem),
        _ => oci_error("UNSUPPORTED", &problem),
    }
}

/// The header that names the higher versions in `range` than `chosen`, for an answer without a body for it.
pub(super) fn warn_of_skipped(
    chosen: Entry<'_>,
    range: &Range,
) -> Option<(header::HeaderName, String)> {
    let skipped = chosen.of.skipped(range, Some(chosen.version()));
    let text = || format!("299 - \"skipped {}\"", some_of(skipped.iter()));
    (!skipped.is_empty()).then(|| (header::WARNING, text()))
}

pub(super) fn encode(value: &impl Serialize) -> Result<Bytes, Problem> {
    serde_json::to_vec(value)
        .map(|json| json.into_boxed_slice().into())
        .map_err(|error| Problem::new(Code::Internal, error))
}

pub(super) fn encoded(json: Bytes) -> HttpResponse {
    HttpResponse::Ok()
        .content_type("application/json")
        .body(json)
}

pub(super) fn json(value: &impl Serialize) -> Reply {
    encode(value).map(encoded)
}

/// A package's own file, sent so that no browser runs it as a page of ours.
pub(super) fn raw_file(path: &str, bytes: Bytes) -> HttpResponse {
    let extension = path
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_ascii_lowercase());
    let content_type = match extension.as_deref() {
        Some("png") => "image/png",
        Some("jpg" | "jpeg") => "image/jpeg",
        Some("gif") => "image/gif",
        Some("webp") => "image/webp",
        Some("svg") => "image/svg+xml",
        _ if std::str::from_utf8(&bytes).is_ok() => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    };
    let policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'";
    HttpResponse::Ok()
        .content_type(content_type)
        .insert_header((header::CONTENT_SECURITY_POLICY, policy))
        .body(bytes)
}

/// A body in pieces, which are sent as they are and never joined.
pub(super) struct Pieces(u64, std::vec::IntoIter<Bytes>);

impl From<Vec<Bytes>> for Pieces {
    fn from(pieces: Vec<Bytes>) -> Self {
        Self(
            pieces.iter().map(|piece| piece.len() as u64).sum(),
            pieces.into_iter(),
        )
    }
}

impl MessageBody for Pieces {
    type Error = Infallible;

    fn size(&self) -> BodySize {
        BodySize::Sized(self.0)
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Infallible>>> {
        Poll::Ready(self.1.next().map(Ok))
    }
}
