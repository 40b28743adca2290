//! Making responses, and the headers that all of them get.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};

use actix_web::{
    Error, HttpResponse, ResponseError,
    body::{BodySize, MessageBody},
    dev::{ServiceRequest, ServiceResponse},
    http::{
        StatusCode,
        header::{self, HeaderValue},
    },
    middleware::Next,
    web::Data,
};
use bytes::Bytes;
use serde::Serialize;

use super::App;
use crate::api::{Code, Problem};

pub(super) type Reply = Result<HttpResponse, Problem>;

pub(super) const FOR_EVER: (header::HeaderName, &str) =
    (header::CACHE_CONTROL, "public, max-age=31536000, immutable");

impl ResponseError for Problem {
    fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status_code());
        if self.status_code() == StatusCode::SERVICE_UNAVAILABLE {
            response.insert_header((header::RETRY_AFTER, "2"));
        }
        response.content_type("application/problem+json").json(self)
    }
}

pub(super) fn encode(value: &impl Serialize) -> Result<Bytes, Problem> {
    serde_json::to_vec(value)
        .map(Bytes::from)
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

/// Unless its route says otherwise, an answer may change with the next commit.
pub(super) async fn finish(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>, Error> {
    let is_preview = request
        .app_data::<Data<App>>()
        .is_some_and(|app| app.options.is_preview);
    let mut response = next.call(request).await?;
    let headers = response.headers_mut();
    if is_preview || !headers.contains_key(header::CACHE_CONTROL) {
        let rule = if is_preview { "no-store" } else { "no-cache" };
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(rule));
    }
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    Ok(response)
}
