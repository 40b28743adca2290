//! What happens to every request, before its route and after it.

use std::{sync::Arc, time::Instant};

use actix_web::{
    Error, HttpMessage, HttpRequest, HttpResponse, ResponseError,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    http::{
        ConnectionType, Method,
        header::{self, HeaderMap, HeaderName, HeaderValue},
    },
    middleware::Next,
};
use tracing::Instrument;

use super::{
    App,
    access::{self, Admitted},
    content::Content,
    memo::Repeatable,
    reply,
};
use crate::{
    api::{Code, Problem},
    domain::limits,
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub(super) async fn handle(
    app: Arc<App>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    let started = Instant::now();
    let id_header = (request.headers().get(REQUEST_ID))
        .filter(|id| is_plain(id.as_bytes()))
        .map_or_else(|| app.metrics.new_id(), HeaderValue::clone);
    let id = id_header.to_str().unwrap_or_default();
    let token = (app.options.tokens.as_ref()).and_then(|it| it.holder(request.headers()));

    let (request, mut response) = match admit(&app, &request, token.is_some()) {
        Ok(()) => answer(&app, request, next, id).await?,
        Err(problem) => {
            let refusal = reply::refusal(request.path(), problem);
            (request.into_parts().0, refusal)
        }
    };
    label(&app, response.headers_mut());

    let (status, took) = (response.status().as_u16(), started.elapsed());
    let (method, path) = (request.method().as_str(), request.path());
    let token = token.as_deref();
    if status == 500 {
        tracing::error!(id, token, method, path, status, ?took, "request");
    } else if token.is_some() || status == 401 {
        tracing::info!(id, token, method, path, status, ?took, "request");
    } else {
        tracing::debug!(id, method, path, status, ?took, "request");
    }
    app.metrics.count(path, status, took);
    if app.is_stopping() {
        (response.head_mut()).set_connection_type(ConnectionType::Close);
    }
    response.headers_mut().insert(REQUEST_ID, id_header);
    Ok(ServiceResponse::new(request, response))
}

/// Whether a proxy's id can go into the log as it is.
fn is_plain(id: &[u8]) -> bool {
    (1..=64).contains(&id.len()) && id.iter().all(|&b| b.is_ascii_alphanumeric() || b == b'-')
}

fn target(request: &HttpRequest) -> &str {
    request.uri().path_and_query().map_or("", |it| it.as_str())
}

fn admit(app: &App, request: &ServiceRequest, has_token: bool) -> Result<(), Problem> {
    if has_token {
        request.extensions_mut().insert(Admitted);
    } else if access::needs_token(&app.options, request.path()) {
        let detail = "give a token, as a bearer token or as the password of any user";
        return Err(Problem::new(Code::Unauthorized, detail));
    }
    if target(request.request()).len() > limits::URL_BYTES {
        let limit = limits::size(limits::URL_BYTES);
        let detail = format!("the path and query are over the limit of {limit}");
        return Err(Problem::new(Code::UrlTooLong, detail));
    }
    Ok(())
}

/// What was answered before, or else what the route answers.
async fn answer(
    app: &App,
    request: ServiceRequest,
    next: Next<BoxBody>,
    id: &str,
) -> Result<(HttpRequest, HttpResponse), Error> {
    let reads = matches!(*request.method(), Method::GET | Method::HEAD);
    // Taken before the route takes its snapshot, so that it never gets an answer from an older one.
    let shelf = app.memo.shelf(&app.snapshot).filter(|_| reads);
    if let Some(known) = (shelf.as_ref()).and_then(|it| it.get(target(request.request()))) {
        let response = known.answer(request.request(), &app.lanes).await;
        return Ok((request.into_parts().0, response));
    }
    let routed = next
        .call(request)
        .instrument(tracing::info_span!("request", id));
    let (request, response) = routed.await?.into_parts();
    if !reads || response.status().as_u16() >= 400 {
        return Ok((request, response));
    }
    let content = match Content::of(response, &app.lanes).await {
        Ok(content) => Arc::new(content),
        Err(problem) => return Ok((request, problem.error_response())),
    };
    if let (Some(shelf), Some(Repeatable)) = (shelf, request.app_data()) {
        shelf.keep(target(&request), content.clone());
    }
    let response = content.answer(&request, &app.lanes).await;
    Ok((request, response))
}

/// Says who may cache an answer. Unless its route says otherwise, it may change with the next commit.
fn label(app: &App, headers: &mut HeaderMap) {
    let options = &app.options;
    let is_lasting = (headers.get(header::CACHE_CONTROL)).is_some_and(|it| it == reply::FOR_EVER.1);
    let rule = match (options.tokens.is_some(), options.is_preview, is_lasting) {
        (false, true, _) => "no-store",
        (false, false, true) => reply::FOR_EVER.1,
        (false, false, false) => "no-cache",
        (true, true, _) => "private, no-store",
        (true, false, true) => "private, max-age=31536000, immutable",
        (true, false, false) => "private, no-cache",
    };
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(rule));
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
}
