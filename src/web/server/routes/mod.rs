//! The routing table.

pub(super) mod catalog;
pub(super) mod feed;
pub(super) mod helm;
mod metrics;
mod oci;
pub(super) mod operations;
pub(super) mod pages;
pub(super) mod peer;
pub(super) mod server;
pub(super) mod signatures;
pub(super) mod values;

use actix_web::{
    FromRequest, Handler, HttpResponse, Resource, Responder, ResponseError, guard,
    http::header::{self, HeaderValue},
    web::{self, ServiceConfig},
};

use super::{cache::Cacheable, metrics::MAX_ROUTE_GROUPS, openapi};
use crate::api::{Problem, ProblemCode};

/// Routes with similar paths. The middleware needs a request's group before any routing, because a
/// rejected request or a cached response never reaches a route.
pub(super) struct RouteGroup {
    paths: Paths,
    /// The `route` label in metrics. The labels are fixed, so a client can't create new series.
    pub(super) label: &'static str,
    routes: fn() -> Vec<Resource>,
}

/// The paths in a group. When tokens are configured, each needs one unless it says otherwise.
enum Paths {
    Prefix(&'static str),
    Suffix(&'static str),
    /// Like `Prefix`, but exactly this path needs no token.
    Public(&'static str),
}

const fn group(paths: Paths, label: &'static str, routes: fn() -> Vec<Resource>) -> RouteGroup {
    RouteGroup {
        paths,
        label,
        routes,
    }
}

/// Groups and routes are tried in order, so those that every deployment uses come first.
#[rustfmt::skip]
const GROUPS: &[RouteGroup] = &[
    group(Paths::Prefix("/api/v1/resolve"), "resolve", || vec![
        cached_get("/api/v1/resolve", catalog::resolve),
    ]),
    group(Paths::Prefix("/archives/"), "archives", || vec![
        cached_get("/archives/{name}/{file}", helm::archive),
    ]),
    group(Paths::Prefix("/api/v1/types/"), "api", || vec![
        cached_get("/api/v1/types/{name}/{version}", catalog::version),
        cached_get("/api/v1/types/{name}", catalog::one_type),
    ]),
    group(Paths::Prefix("/get/"), "get", || vec![cached_get("/get/{ref:.*}", helm::get)]),
    group(Paths::Prefix("/v2"), "oci", || vec![
        web::resource("/v2{path:(?:/.*)?}").app_data(Cacheable).to(oci::handle),
    ]),
    group(Paths::Prefix("/api/v1/search"), "search", || vec![
        get("/api/v1/search", catalog::search),
    ]),
    group(Paths::Prefix(WEBHOOK_PATH), "api", || vec![post(WEBHOOK_PATH, operations::sync)]),
    group(Paths::Prefix("/api/"), "api", || vec![
        cached_get("/api/v1/types", catalog::types),
        cached_get_or_post("/api/v1/diff", catalog::diff, values::diff),
        get("/api/v1/bundle", catalog::bundle),
        get("/api/v1/downloads/{name}", catalog::downloads),
        cached_get("/api/v1/types/{name}/{version}/schema", catalog::schema),
        cached_get("/api/v1/types/{name}/{version}/models", catalog::models),
        cached_get("/api/v1/types/{name}/{version}/dependents", catalog::dependents),
        cached_get("/api/v1/types/{name}/{version}/files/{path:.*}", catalog::file),
        get("/api/v1/types/{name}/{version}/signatures", signatures::signatures),
        post("/api/v1/types/{name}/{version}/validate", values::validate),
        cached_get_or_post("/api/v1/types/{name}/{version}/images", values::images, values::images_for_values),
        get("/api/v1/status", operations::status),
        cached_get("/api/v1/problems", operations::problems),
        cached_get("/api/v1/openapi.json", openapi::registry_document),
    ]),
    group(Paths::Public("/healthz"), "health", || vec![get("/healthz", operations::health)]),
    group(Paths::Public("/readyz"), "health", || vec![get("/readyz", operations::readiness)]),
    group(Paths::Prefix("/schema/"), "schema", || vec![
        cached_get("/schema/{ref:.*}", catalog::editor_schema),
    ]),
    group(Paths::Prefix("/keys/"), "keys", || vec![get("/keys/{file}", signatures::keys)]),
    group(Paths::Prefix("/metrics"), "metrics", || vec![get("/metrics", metrics::scrape)]),
    group(Paths::Prefix("/types/"), "pages", || vec![
        get_or_post("/types/{name}/{version}/try{slash:/?}", pages::page),
        get_or_post("/types/{name}/compare/{old}/{new}{slash:/?}", pages::page),
        cached_get("/types/{name}/feed.atom", feed::type_feed),
        get("/types/{page:.*}", pages::page),
    ]),
    group(Paths::Suffix("/index.yaml"), "index", || vec![
        cached_get("/index.yaml", helm::index),
        cached_get("/unyanked/index.yaml", helm::unyanked_index),
        cached_get("/helm/{name}/index.yaml", helm::chart_index),
    ]),
];

/// The group of every path that is in none of [`GROUPS`].
static OTHER: RouteGroup = group(Paths::Prefix(""), "other", || {
    vec![
        cached_get("/feed.atom", feed::registry_feed),
        cached_get("/assets/{file}", pages::asset),
        get(
            "/{page:(?:types|(?:problems|~[0-9]+)(?:/.*)?)?}",
            pages::page,
        ),
    ]
});

const _: () = assert!(GROUPS.len() < MAX_ROUTE_GROUPS);

impl RouteGroup {
    /// Returns the group of `path`, and its index, which is below [`MAX_ROUTE_GROUPS`].
    pub(super) fn of(path: &str) -> (usize, &'static Self) {
        let contains_path = |(_, group): &(usize, &Self)| match group.paths {
            Paths::Prefix(start) | Paths::Public(start) => path.starts_with(start),
            Paths::Suffix(end) => path.ends_with(end),
        };
        (GROUPS.iter().enumerate().find(contains_path)).unwrap_or((GROUPS.len(), &OTHER))
    }

    /// Returns whether `path`, which is relative to a registry, is the address of a page. For a
    /// browser, so is any path outside the groups of routes.
    pub(super) fn is_page(path: &str, is_browser: bool) -> bool {
        let is_other = std::ptr::eq(Self::of(path).1, &OTHER);
        let segments = Vec::from_iter(path.split('/').skip(1).take(4));
        match segments[..] {
            ["types", _, "feed.atom"] => false,
            [] | [""] | ["types" | "problems", ..] => true,
            [first, ..] => is_other && (is_browser || first.starts_with('~')),
        }
    }

    /// Returns whether a server with one registry answers `path` without a token.
    pub(super) fn is_public(&self, path: &str) -> bool {
        matches!(self.paths, Paths::Public(public) if path == public)
    }
}

/// The path at which a caller that may not read a registry can present its webhook's signature.
pub(super) const WEBHOOK_PATH: &str = "/api/v1/sync";

pub(super) fn configure(config: &mut ServiceConfig) {
    for group in GROUPS.iter().chain([&OTHER]) {
        config.service((group.routes)());
    }
    config.default_service(web::to(not_found));
}

fn get<F, Args>(path: &str, handler: F) -> Resource
where
    F: Handler<Args, Output: Responder + 'static>,
    Args: FromRequest + 'static,
{
    resource(path, get_or_head(handler), "GET, HEAD")
}

/// Creates a route like [`get`], whose responses are cached until the snapshot changes.
fn cached_get<F, Args>(path: &str, handler: F) -> Resource
where
    F: Handler<Args, Output: Responder + 'static>,
    Args: FromRequest + 'static,
{
    get(path, handler).app_data(Cacheable)
}

fn get_or_head<F, Args>(handler: F) -> actix_web::Route
where
    F: Handler<Args, Output: Responder + 'static>,
    Args: FromRequest + 'static,
{
    web::route()
        .guard(guard::Any(guard::Get()).or(guard::Head()))
        .to(handler)
}

fn post<F, Args>(path: &str, handler: F) -> Resource
where
    F: Handler<Args, Output: Responder + 'static>,
    Args: FromRequest + 'static,
{
    resource(path, web::post().to(handler), "POST")
}

fn get_or_post<F, Args>(path: &str, handler: F) -> Resource
where
    F: Handler<Args, Output: Responder + 'static>,
    Args: FromRequest + 'static,
{
    resource(path, get_or_head(handler.clone()), "GET, HEAD, POST").route(web::post().to(handler))
}

/// Creates a route like [`cached_get`], whose `post` handler's responses are not cached.
fn cached_get_or_post<G, GetArgs, P, PostArgs>(path: &str, get: G, post: P) -> Resource
where
    G: Handler<GetArgs, Output: Responder + 'static>,
    GetArgs: FromRequest + 'static,
    P: Handler<PostArgs, Output: Responder + 'static>,
    PostArgs: FromRequest + 'static,
{
    let resource = resource(path, get_or_head(get), "GET, HEAD, POST");
    resource.route(web::post().to(post)).app_data(Cacheable)
}

/// Creates a resource that responds 405 to any method other than the `allowed` ones.
fn resource(path: &str, route: actix_web::Route, allowed: &'static str) -> Resource {
    web::resource(path)
        .route(route)
        .default_service(web::to(move || async move {
            let detail =
                format!("use {allowed}; no route changes the registry, so publish through git");
            let mut response = Problem::new(ProblemCode::MethodNotAllowed, detail).error_response();
            response
                .headers_mut()
                .insert(header::ALLOW, HeaderValue::from_static(allowed));
            response
        }))
}

async fn not_found() -> HttpResponse {
    Problem::new(
        ProblemCode::NotFound,
        "there is nothing at this path; /api/v1/openapi.json lists the routes",
    )
    .error_response()
}
