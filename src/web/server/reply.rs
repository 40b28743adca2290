//! Helpers that build responses, including error responses.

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
use charthouse_core::{Range, selection::abbreviate_list};
use serde::Serialize;
use serde_json::json;

use crate::{
    api::{Problem, ProblemCode},
    registry::snapshot::SnapshotVersion,
    web::images,
};

pub(super) type Reply = Result<HttpResponse, Problem>;

impl ResponseError for Problem {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = error_builder(self.status_code(), &self.code);
        // The middleware makes a page of it, if a page was requested.
        response.extensions_mut().insert(self.clone());
        response.content_type("application/problem+json").json(self)
    }
}

/// Starts an error response, with the headers that `code` requires.
fn error_builder(status: StatusCode, code: &ProblemCode) -> HttpResponseBuilder {
    let mut response = HttpResponse::build(status);
    match code {
        ProblemCode::NotReady | ProblemCode::Busy | ProblemCode::ArchiveDamaged => {
            response.insert_header((header::RETRY_AFTER, "2"))
        }
        ProblemCode::MethodNotAllowed => response.insert_header((header::ALLOW, "GET, HEAD")),
        ProblemCode::Unauthorized => {
            response.insert_header((header::WWW_AUTHENTICATE, "Basic realm=\"charthouse\""))
        }
        _ => &mut response,
    };
    response
}

/// Returns the answer for a caller that may not read a path. It is the same for a registry that
/// doesn't exist, and asks for a login, so that a client can try other credentials.
pub(super) fn unauthorized() -> Problem {
    let detail =
        "a token is required; send it as a bearer token, or as the password with any user name";
    Problem::new(ProblemCode::Unauthorized, detail)
}

/// Formats a problem as an error of the OCI distribution spec, with that spec's `code`.
pub(super) fn oci_error(code: &str, problem: &Problem) -> HttpResponse {
    // The spec doesn't use 410, and clients treat only 404 as "not found".
    let status = match problem.code {
        ProblemCode::VersionRemoved => StatusCode::NOT_FOUND,
        _ => problem.status_code(),
    };
    let detail = json!({"code": problem.code});
    error_builder(status, &problem.code)
        .json(json!({"errors": [{"code": code, "message": problem.detail, "detail": detail}]}))
}

/// Formats a problem that can occur on any route: as an OCI error under `/v2`, and as a problem
/// document elsewhere.
pub(super) fn error_for_path(path: &str, problem: Problem) -> HttpResponse {
    match problem.code {
        _ if path != "/v2" && !path.starts_with("/v2/") => problem.error_response(),
        ProblemCode::Unauthorized => oci_error("UNAUTHORIZED", &problem),
        ProblemCode::InvalidRange => oci_error("SIZE_INVALID", &problem),
        _ => oci_error("UNSUPPORTED", &problem),
    }
}

/// Returns a `Warning` header that lists the versions in `range` that are higher than `chosen` but
/// were skipped. It is for responses whose body has no field for them.
pub(super) fn skipped_versions_warning(
    chosen: SnapshotVersion<'_>,
    range: &Range,
) -> Option<(header::HeaderName, String)> {
    let skipped = chosen.parent_type.skipped(range, Some(chosen.version()));
    let text = || format!("299 - \"skipped {}\"", abbreviate_list(skipped.iter()));
    (!skipped.is_empty()).then(|| (header::WARNING, text()))
}

pub(super) fn encode(value: &impl Serialize) -> Result<Bytes, Problem> {
    serde_json::to_vec(value)
        .map(|json| json.into_boxed_slice().into())
        .map_err(|error| Problem::new(ProblemCode::Internal, error))
}

pub(super) fn json_response(json: Bytes) -> HttpResponse {
    HttpResponse::Ok()
        .content_type("application/json")
        .body(json)
}

pub(super) fn json(value: &impl Serialize) -> Reply {
    encode(value).map(json_response)
}

/// Sends a file from a package, with headers that stop a browser from running it as a page of this
/// origin.
pub(super) fn raw_file(path: &str, bytes: Bytes) -> HttpResponse {
    let content_type =
        images::media_type(path).unwrap_or_else(|| match std::str::from_utf8(&bytes) {
            Ok(_) => "text/plain; charset=utf-8",
            Err(_) => "application/octet-stream",
        });
    let policy = "sandbox; default-src 'none'; style-src 'unsafe-inline'";
    HttpResponse::Ok()
        .content_type(content_type)
        .insert_header((header::CONTENT_SECURITY_POLICY, policy))
        .body(bytes)
}

/// A response body whose chunks are sent one by one, without being copied into one buffer.
pub(super) struct ChunkedBody {
    len: u64,
    chunks: std::vec::IntoIter<Bytes>,
}

impl From<Vec<Bytes>> for ChunkedBody {
    fn from(chunks: Vec<Bytes>) -> Self {
        Self {
            len: chunks.iter().map(|chunk| chunk.len() as u64).sum(),
            chunks: chunks.into_iter(),
        }
    }
}

impl MessageBody for ChunkedBody {
    type Error = Infallible;

    fn size(&self) -> BodySize {
        BodySize::Sized(self.len)
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Infallible>>> {
        Poll::Ready(self.chunks.next().map(Ok))
    }
}
