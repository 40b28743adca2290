//! The table of routes.

pub(super) mod catalog;
pub(super) mod helm;
mod oci;
pub(super) mod operations;
mod pages;

use actix_web::{
    FromRequest, Handler, HttpResponse, Resource, Responder, ResponseError, guard,
    http::header::{self, HeaderValue},
    web::{self, ServiceConfig},
};

use super::{memo::Repeatable, openapi};
use crate::api::{Code, Problem};

const VERSION: &str = "/api/v1/types/{name}/{version}";

/// Routes are tried in order, so those that every deploy asks for come first.
pub(super) fn all(routes: &mut ServiceConfig) {
    routes
        .service(repeatable("/api/v1/resolve", catalog::resolve))
        .service(repeatable("/archives/{name}/{file}", helm::archive))
        .service(repeatable(VERSION, catalog::version))
        .service(repeatable("/api/v1/types/{name}", catalog::one_type))
        .service(repeatable("/get/{ref:.*}", helm::get))
        .service(
            web::resource("/v2{path:(?:/.*)?}")
                .app_data(Repeatable)
                .to(oci::any),
        )
        .service(repeatable("/index.yaml", helm::index))
        .service(repeatable("/unyanked/index.yaml", helm::unyanked_index))
        .service(repeatable("/helm/{name}/index.yaml", helm::chart_index))
        .service(repeatable("/api/v1/types", catalog::types))
        .service(repeatable("/api/v1/diff", catalog::diff))
        .service(get("/api/v1/bundle", catalog::bundle))
        .service(get("/api/v1/search", catalog::search))
        .service(repeatable(&format!("{VERSION}/schema"), catalog::schema))
        .service(repeatable(&format!("{VERSION}/models"), catalog::models))
        .service(repeatable(
            &format!("{VERSION}/dependents"),
            catalog::dependents,
        ))
        .service(repeatable(
            &format!("{VERSION}/files/{{path:.*}}"),
            catalog::file,
        ))
        .service(post(&format!("{VERSION}/validate"), catalog::validate))
        .service(get("/api/v1/status", operations::status))
        .service(repeatable("/api/v1/problems", operations::problems))
        .service(post("/api/v1/sync", operations::sync))
        .service(repeatable("/api/v1/openapi.json", openapi::document))
        .service(get("/metrics", super::metrics::scrape))
        .service(get("/healthz", operations::health))
        .service(get("/readyz", operations::readiness))
        .service(repeatable("/assets/{file}", pages::asset))
        .service(
            only(
                "/types/{name}/{version}/try{slash:/?}",
                reading(pages::page),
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
    only(path, reading(handler), "GET, HEAD")
}

/// As [`get`], for an answer that may be given again while the snapshot lasts.
fn repeatable<F, Args>(path: &str, handler: F) -> Resource
where
    F: Handler<Args, Output: Responder + 'static>,
    Args: FromRequest + 'static,
{
    get(path, handler).app_data(Repeatable)
}

fn reading<F, Args>(handler: F) -> actix_web::Route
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
    only(path, web::post().to(handler), "POST")
}

fn only(path: &str, route: actix_web::Route, allowed: &'static str) -> Resource {
    web::resource(path)
        .route(route)
        .default_service(web::to(move || async move {
            let detail =
                format!("use {allowed}; no route changes the registry, so publish through git");
            let mut response = Problem::new(Code::MethodNotAllowed, detail).error_response();
            response
                .headers_mut()
                .insert(header::ALLOW, HeaderValue::from_static(allowed));
            response
        }))
}

async fn not_found() -> HttpResponse {
    Problem::new(
        Code::NotFound,
        "there is nothing at this path; /api/v1/openapi.json lists the routes",
    )
    .error_response()
}
