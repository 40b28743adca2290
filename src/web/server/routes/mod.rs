//! The routing table.

pub(super) mod catalog;
pub(super) mod helm;
mod metrics;
mod oci;
pub(super) mod operations;
mod pages;

use actix_web::{
    FromRequest, Handler, HttpResponse, Resource, Responder, ResponseError, guard,
    http::header::{self, HeaderValue},
    web::{self, ServiceConfig},
};

use super::{cache::Cacheable, openapi};
use crate::api::{Problem, ProblemCode};

const VERSION_PATH: &str = "/api/v1/types/{name}/{version}";

/// Registers every route. Routes are tried in order, so those that every deployment uses come
/// first.
pub(super) fn configure(routes: &mut ServiceConfig) {
    routes
        .service(cached_get("/api/v1/resolve", catalog::resolve))
        .service(cached_get("/archives/{name}/{file}", helm::archive))
        .service(cached_get(VERSION_PATH, catalog::version))
        .service(cached_get("/api/v1/types/{name}", catalog::one_type))
        .service(cached_get("/get/{ref:.*}", helm::get))
        .service(
            web::resource("/v2{path:(?:/.*)?}")
                .app_data(Cacheable)
                .to(oci::handle),
        )
        .service(cached_get("/index.yaml", helm::index))
        .service(cached_get("/unyanked/index.yaml", helm::unyanked_index))
        .service(cached_get("/helm/{name}/index.yaml", helm::chart_index))
        .service(cached_get("/api/v1/types", catalog::types))
        .service(cached_get("/api/v1/diff", catalog::diff))
        .service(get("/api/v1/bundle", catalog::bundle))
        .service(get("/api/v1/search", catalog::search))
        .service(cached_get(
            &format!("{VERSION_PATH}/schema"),
            catalog::schema,
        ))
        .service(cached_get(
            &format!("{VERSION_PATH}/models"),
            catalog::models,
        ))
        .service(cached_get(
            &format!("{VERSION_PATH}/dependents"),
            catalog::dependents,
        ))
        .service(cached_get(
            &format!("{VERSION_PATH}/files/{{path:.*}}"),
            catalog::file,
        ))
        .service(post(&format!("{VERSION_PATH}/validate"), catalog::validate))
        .service(get("/api/v1/status", operations::status))
        .service(cached_get("/api/v1/problems", operations::problems))
        .service(post("/api/v1/sync", operations::sync))
        .service(cached_get("/api/v1/openapi.json", openapi::document))
        .service(get("/metrics", metrics::scrape))
        .service(get("/healthz", operations::health))
        .service(get("/readyz", operations::readiness))
        .service(cached_get("/assets/{file}", pages::asset))
        .service(
            resource(
                "/types/{name}/{version}/try{slash:/?}",
                get_or_head(pages::page),
                "GET, HEAD, POST",
            )
            .route(web::post().to(pages::page)),
        )
        .service(get(
            "/{page:(?:(?:types|problems|~[0-9]+)(?:/.*)?)?}",
            pages::page,
        ))
        .default_service(web::to(not_found));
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
