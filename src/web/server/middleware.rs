//! The middleware around every route: authentication, the response cache, caching headers, logging
//! and metrics.

use std::{
    rc::Rc,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use actix_web::{
    Error, FromRequest, HttpMessage, HttpRequest, HttpResponse, ResponseError,
    body::BoxBody,
    dev::{Extensions, ServiceRequest, ServiceResponse},
    http::{
        ConnectionType, Method, Uri,
        header::{self, HeaderName, HeaderValue},
    },
    middleware::Next,
    web::{Data, Payload},
};
use charthouse_core::{Name, limits};
use tracing::Instrument;

use super::{
    AppState,
    access::Caller,
    buffered::BufferedResponse,
    cache::{Cacheable, DependsOnKeys, ResponseCache},
    context::RequestContext,
    error_pages,
    host::{Destination, Host, Registries},
    options::Lifetime,
    reply,
    request_log::LoggedRequest,
    routes::{self, RouteGroup, WEBHOOK_PATH, operations::is_signed_webhook},
};
use crate::{
    api::{Problem, ProblemCode},
    registry::peers::ROUTE_PREFIX,
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub(super) async fn handle(
    host: Arc<Host>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    let started = Instant::now();
    let id_header = (request.headers().get(REQUEST_ID))
        .filter(|id| is_safe_request_id(id.as_bytes()))
        .map_or_else(|| host.metrics.new_request_id(), HeaderValue::clone);
    let id = id_header.to_str().unwrap_or_default();
    let (caller, refusal) = match host.caller(request.headers()).await {
        Ok(caller) => (caller, None),
        Err(refusal) => (Caller::default(), Some(refusal)),
    };
    let mut sent_uri = None;
    let Dispatched {
        request,
        mut response,
        app,
        prefix_length,
    } = dispatch(&host, &caller, request, next, id, &mut sent_uri).await?;
    if response.status().as_u16() >= 400 {
        let uri = sent_uri.as_ref().unwrap_or(request.uri());
        response = error_pages::replace_problem(&host, app.as_deref(), (&request, uri), response);
    }
    let is_open = app.as_ref().is_some_and(|app| app.is_open());
    set_common_headers(&host, is_open, &mut response);

    let registry = app
        .as_ref()
        .and_then(|app| app.name.as_ref())
        .map(Name::as_str);
    let (status, elapsed) = (response.status(), started.elapsed());
    let path = &request.path()[prefix_length..];
    let logged = LoggedRequest {
        id,
        caller: &caller,
        refusal: refusal.as_ref(),
        registry,
        method: request.method(),
        path,
        status,
        elapsed,
    };
    logged.write();
    let metrics = app.as_ref().map_or(&host.metrics, |app| &app.metrics);
    let (index, group) = RouteGroup::of(path);
    metrics.record_request((index, group.label), status.as_u16(), elapsed);
    if host.shared.is_stopping.load(Ordering::Relaxed) {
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

/// A request, its response, and the registry whose headers and metrics apply to them.
struct Dispatched {
    request: HttpRequest,
    response: HttpResponse,
    app: Option<Arc<AppState>>,
    /// The length of the registry's name that is still at the start of the request's path.
    prefix_length: usize,
}

/// Decides whether `caller` may have what the path names, and responds. Nothing about a registry is
/// looked at, not even its cache, before that is decided. If the registry's name is removed from the
/// request's URI, `sent_uri` gets the original.
async fn dispatch(
    host: &Arc<Host>,
    caller: &Caller,
    mut request: ServiceRequest,
    next: Next<BoxBody>,
    id: &str,
    sent_uri: &mut Option<Uri>,
) -> Result<Dispatched, Error> {
    let single = match &host.registries {
        Registries::Single(app) => Some(app),
        Registries::Named(_) => None,
    };
    let finish = |request: ServiceRequest,
                  reply: Result<HttpResponse, Problem>,
                  app: Option<&Arc<AppState>>| {
        let response =
            reply.unwrap_or_else(|problem| reply::error_for_path(request.path(), problem));
        Ok(Dispatched {
            request: request.into_parts().0,
            response,
            app: app.cloned(),
            prefix_length: 0,
        })
    };
    let is_too_long = target(request.request()).len() > limits::URL_BYTES;
    let too_long = || {
        let limit = limits::format_size(limits::URL_BYTES);
        Problem::new(
            ProblemCode::UrlTooLong,
            format!("the path and query are over the limit of {limit}"),
        )
    };
    let (app, prefix_length) = match host.destination(request.path()) {
        Destination::Server(_) if is_too_long => return finish(request, Err(too_long()), None),
        Destination::Server(directory) => {
            let reply = Box::pin(routes::server::respond(
                (host, directory),
                caller,
                request.request(),
            ))
            .await;
            return finish(request, reply, None);
        }
        Destination::Registry { app, prefix_length } => (Some(app), prefix_length),
        Destination::Unknown => (None, 0),
    };
    let path = request.path().get(prefix_length..).unwrap_or_default();
    if let Some(app) = app.as_ref().filter(|_| path.starts_with(ROUTE_PREFIX))
        // The boxes keep rare work from making every request's future larger.
        && let Some(reply) = Box::pin(routes::peer::respond(app, caller, request.request(), path)).await
    {
        return finish(request, reply, Some(app));
    }
    let is_allowed = |app: &&Arc<AppState>| {
        let path = request.path();
        let config = app.config.load();
        let is_exempt = || {
            RouteGroup::of(path).1.is_public(path) || (path == WEBHOOK_PATH && config.has_webhook())
        };
        config.read.allows(caller) || (single.is_some() && is_exempt())
    };
    let Some(app) = app.as_ref().filter(is_allowed).cloned() else {
        let reply = Box::pin(respond_to_outsider(host, app.as_deref(), &mut request)).await;
        return finish(request, reply, single);
    };
    if is_too_long {
        return finish(request, Err(too_long()), Some(&app));
    }
    if prefix_length == request.path().len() {
        // The pages' links are relative, so the root's address has to end with a slash.
        let location = format!(
            "{}/{}",
            &request.path()[1..],
            &target(request.request())[prefix_length..]
        );
        let redirect = HttpResponse::Found()
            .insert_header((header::LOCATION, location))
            .finish();
        return finish(request, Ok(redirect), Some(&app));
    }
    while app.sync_state.is_checking_removals() {
        Box::pin(tokio::time::sleep(Duration::from_millis(10))).await;
    }
    // The cache is chosen before the route loads its snapshot, so that a response from an older
    // snapshot is never stored in a newer snapshot's cache.
    let cache = (app.cache.current(&app.snapshot)).filter(|_| is_read(request.request()));
    let own_target = &target(request.request())[prefix_length..];
    if let Some(cached) = cache.as_ref().and_then(|cache| cache.get(own_target)) {
        let response = (cached.respond_to(request.request(), caller.name(), &app.pools)).await;
        return Ok(Dispatched {
            request: request.into_parts().0,
            response,
            app: Some(app),
            prefix_length,
        });
    }
    if prefix_length > 0 {
        let uri: Uri = own_target
            .parse()
            .map_err(actix_web::error::ErrorBadRequest)?;
        request.match_info_mut().get_mut().update(&uri);
        *sent_uri = Some(std::mem::replace(&mut request.head_mut().uri, uri));
    }
    let (request, response) = Box::pin(call_route(&app, cache, caller, request, next, id)).await?;
    Ok(Dispatched {
        request,
        response,
        app: Some(app),
        prefix_length: 0,
    })
}

fn is_read(request: &HttpRequest) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
}

/// Responds to a caller that may not read `app`, or that names no registry. Only a webhook's
/// signature can make the answer differ between the two.
async fn respond_to_outsider(
    host: &Host,
    app: Option<&AppState>,
    request: &mut ServiceRequest,
) -> Result<HttpResponse, Problem> {
    let after_name = request
        .path()
        .get(1..)
        .and_then(|path| path.get(path.find('/')?..));
    if *request.method() == Method::POST && after_name == Some(WEBHOOK_PATH) {
        let (request, payload) = request.parts_mut();
        let payload = Payload::from_request(request, payload)
            .await
            .map_err(|_| reply::unauthorized())?;
        let app = app.filter(|app| app.name.is_some());
        if let (true, Some(app)) = (
            is_signed_webhook(app, &host.shared.options, request, payload).await?,
            app,
        ) {
            app.sync_state.request_sync();
            return Ok(HttpResponse::Accepted().finish());
        }
    }
    Err(reply::unauthorized())
}

/// Calls the route, and keeps its response in `cache` if that is allowed.
async fn call_route(
    app: &Arc<AppState>,
    cache: Option<Arc<ResponseCache>>,
    caller: &Caller,
    mut request: ServiceRequest,
    next: Next<BoxBody>,
    id: &str,
) -> Result<(HttpRequest, HttpResponse), Error> {
    // A mirror asks for more archives than the cache holds, and routing would take a tenth of its time.
    let archive = (routes::helm::archive_at(request.path()).filter(|_| is_read(request.request())))
        .and_then(|id| Some((id, RequestContext::new(app, request.request())?)));
    let (request, response, is_cacheable) = match archive {
        Some((id, context)) => {
            let request = request.into_parts().0;
            let reply = routes::helm::send_archive(context, &request, &id).await;
            (
                request,
                reply.unwrap_or_else(|problem| problem.error_response()),
                true,
            )
        }
        None => {
            let mut data = Extensions::new();
            data.insert(Data::from(app.clone()));
            request.add_data_container(Rc::new(data));
            request.extensions_mut().insert(caller.clone());
            let routed = next
                .call(request)
                .instrument(tracing::info_span!("request", id));
            let (request, response) = routed.await?.into_parts();
            let is_cacheable = request.app_data::<Cacheable>().is_some()
                && !request.extensions().contains::<DependsOnKeys>();
            (request, response, is_cacheable)
        }
    };
    if !is_read(&request)
        || response.status().is_client_error()
        || response.status().is_server_error()
    {
        return Ok((request, response));
    }
    let buffered = match BufferedResponse::from_response(response, &app.pools).await {
        Ok(buffered) => Arc::new(buffered),
        Err(problem) => return Ok((request, problem.error_response())),
    };
    if let Some(cache) = cache.filter(|_| is_cacheable) {
        cache.insert(target(&request), buffered.clone());
    }
    let response = buffered
        .respond_to(&request, caller.name(), &app.pools)
        .await;
    Ok((request, response))
}

/// Sets `X-Content-Type-Options`, and `Cache-Control` unless the route has set it.
fn set_common_headers(host: &Host, is_open: bool, response: &mut HttpResponse) {
    let (name, value) = (host.shared.options).cache_control(is_open, Lifetime::UntilNextCommit);
    let headers = response.headers_mut();
    if !headers.contains_key(&name) {
        headers.insert(name, value);
    }
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
}
