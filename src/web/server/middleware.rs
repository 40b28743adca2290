//! The middleware around every route: authentication, the response cache, caching headers, logging
//! and metrics.

use std::{sync::Arc, time::Instant};

use actix_web::{
    Error, HttpMessage, HttpRequest, HttpResponse, ResponseError,
    body::BoxBody,
    dev::{ServiceRequest, ServiceResponse},
    http::{
        ConnectionType, Method, StatusCode,
        header::{self, HeaderMap, HeaderName, HeaderValue},
    },
    middleware::Next,
};
use charthouse_core::limits;
use tracing::Instrument;

use super::{
    AppState, auth::Authenticated, buffered::BufferedResponse, cache::Cacheable, options::Lifetime,
    reply, rounded_duration::RoundedDuration, routes::RouteGroup,
};
use crate::api::{Problem, ProblemCode};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub(super) async fn handle(
    app: Arc<AppState>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    let started = Instant::now();
    let id_header = (request.headers().get(REQUEST_ID))
        .filter(|id| is_safe_request_id(id.as_bytes()))
        .map_or_else(|| app.metrics.new_request_id(), HeaderValue::clone);
    let id = id_header.to_str().unwrap_or_default();
    let token =
        (app.options.tokens.as_ref()).and_then(|tokens| tokens.authenticate(request.headers()));

    let group = RouteGroup::of(request.path());
    let (request, mut response) = match check_request(&app, &request, group, token.is_some()) {
        Ok(()) => respond(&app, request, next, id).await?,
        Err(problem) => {
            let response = reply::error_for_path(request.path(), problem);
            (request.into_parts().0, response)
        }
    };
    set_common_headers(&app, response.headers_mut());

    let (code, elapsed) = (response.status(), started.elapsed());
    let took = RoundedDuration(elapsed);
    let status = code.as_u16();
    let (method, path) = (request.method().as_str(), request.path());
    let token = token.as_deref();
    if code == StatusCode::INTERNAL_SERVER_ERROR {
        tracing::error!(id, token, method, path, status, %took, "request");
    } else if token.is_some() || code == StatusCode::UNAUTHORIZED {
        tracing::info!(id, token, method, path, status, %took, "request");
    } else {
        tracing::debug!(id, method, path, status, %took, "request");
    }
    app.metrics.record_request(group.label, status, elapsed);
    if app.is_stopping() {
        (response.head_mut()).set_connection_type(ConnectionType::Close);
    }
    response.headers_mut().insert(REQUEST_ID, id_header);
    Ok(ServiceResponse::new(request, response))
}

/// Returns whether a request id from a proxy is safe to write to the log unchanged.
fn is_safe_request_id(id: &[u8]) -> bool {
    (1..=64).contains(&id.len()) && id.iter().all(|&b| b.is_ascii_alphanumeric() || b == b'-')
}

fn target(request: &HttpRequest) -> &str {
    request
        .uri()
        .path_and_query()
        .map_or("", |target| target.as_str())
}

/// Rejects a request that is missing a required token or whose URL is too long.
fn check_request(
    app: &AppState,
    request: &ServiceRequest,
    group: &RouteGroup,
    has_token: bool,
) -> Result<(), Problem> {
    if has_token {
        request.extensions_mut().insert(Authenticated);
    } else if group.needs_token(&app.options, request.path()) {
        let detail =
            "a token is required; send it as a bearer token, or as the password with any user name";
        return Err(Problem::new(ProblemCode::Unauthorized, detail));
    }
    if target(request.request()).len() > limits::URL_BYTES {
        let limit = limits::format_size(limits::URL_BYTES);
        let detail = format!("the path and query are over the limit of {limit}");
        return Err(Problem::new(ProblemCode::UrlTooLong, detail));
    }
    Ok(())
}

/// Returns the cached response if there is one, and otherwise calls the route.
async fn respond(
    app: &AppState,
    request: ServiceRequest,
    next: Next<BoxBody>,
    id: &str,
) -> Result<(HttpRequest, HttpResponse), Error> {
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    // The cache is chosen before the route loads its snapshot, so that a response from an older
    // snapshot is never stored in a newer snapshot's cache.
    let cache = app.cache.current(&app.snapshot).filter(|_| is_read);
    if let Some(cached) = (cache.as_ref()).and_then(|cache| cache.get(target(request.request()))) {
        let response = cached.respond_to(request.request(), &app.pools).await;
        return Ok((request.into_parts().0, response));
    }
    let routed = next
        .call(request)
        .instrument(tracing::info_span!("request", id));
    let (request, response) = routed.await?.into_parts();
    if !is_read || response.status().is_client_error() || response.status().is_server_error() {
        return Ok((request, response));
    }
    let buffered = match BufferedResponse::from_response(response, &app.pools).await {
        Ok(buffered) => Arc::new(buffered),
        Err(problem) => return Ok((request, problem.error_response())),
    };
    if let (Some(cache), Some(Cacheable)) = (cache, request.app_data()) {
        cache.insert(target(&request), buffered.clone());
    }
    let response = buffered.respond_to(&request, &app.pools).await;
    Ok((request, response))
}

/// Sets `X-Content-Type-Options`, and `Cache-Control` unless the route has set it.
fn set_common_headers(app: &AppState, headers: &mut HeaderMap) {
    let (name, value) = app.options.cache_control(Lifetime::UntilNextCommit);
    if !headers.contains_key(&name) {
        headers.insert(name, value);
    }
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
}
