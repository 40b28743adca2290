//! The routes of a server with several registries that belong to none of them. Each answers only
//! from the registries that the caller may read.

use std::sync::{Arc, atomic::Ordering};

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, header},
};
use charthouse_core::Name;
use serde_json::json;

use super::{metrics, operations::report_readiness, pages};
use crate::{
    api::{
        Api, ArchiveLinks, NamedRegistry, Problem, ProblemCode, Query, RegistryList, SearchQuery,
        SearchResults,
    },
    web::{
        pages::render_registries,
        server::{
            access::Caller,
            app::AppState,
            host::{Directory, Host},
            openapi,
            pools::{Pools, Workload},
            reply::{self, Reply},
        },
    },
};

pub(in crate::web::server) async fn respond(
    (host, directory): (&Arc<Host>, &Directory),
    caller: &Caller,
    request: &HttpRequest,
) -> Reply {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return Err(Problem::new(
            ProblemCode::MethodNotAllowed,
            "use GET or HEAD; a registry's routes are under its name",
        ));
    }
    let pools = &host.shared.pools;
    let must_log_in = caller.name().is_none() && host.has_logins();
    match request.path() {
        "/healthz" => Ok(HttpResponse::Ok().body("ok\n")),
        "/readyz" => readiness(host, directory),
        // A client checks its password here, and a browser then sends it to every path.
        "/v2" | "/v2/" | "/login" if must_log_in => Err(reply::unauthorized()),
        "/v2" | "/v2/" => Ok(HttpResponse::Ok()
            .insert_header(("docker-distribution-api-version", "registry/2.0"))
            .json(json!({}))),
        "/login" => Ok(HttpResponse::Found()
            .insert_header((header::LOCATION, "./"))
            .finish()),
        "/metrics" if !directory.may_read_metrics(caller) => Err(reply::unauthorized()),
        "/metrics" => {
            let mut apps = directory.all();
            apps.retain(|app| {
                let config = app.config.load();
                config.read.allows(caller) || config.metrics.allows(caller)
            });
            let host = host.clone();
            metrics::respond(pools, move || metrics::render_all(&host.metrics, &apps)).await
        }
        "/api/v1/registries" => registries(pools, directory.readable_by(caller)).await,
        "/api/v1/search" => search(pools, directory.readable_by(caller), request).await,
        "/api/v1/openapi.json" => openapi::server_document(),
        "/" => {
            let (apps, query) = (
                directory.readable_by(caller),
                SearchQuery::parse(request.query_string())?,
            );
            let name = caller.name().cloned();
            let page = move || {
                with_registries(&apps, |registries| {
                    render_registries(registries, &query, name.as_deref(), must_log_in)
                })
            };
            let html = pools.get(Workload::Describing).run(page).await?;
            Ok(pages::html_response(
                actix_web::http::StatusCode::OK,
                html.into(),
            ))
        }
        path if path.starts_with("/assets/") => {
            pages::asset_response(path, &host.shared.options, true)
        }
        _ => Err(Problem::new(
            ProblemCode::NotFound,
            "this server has several registries; add one's name to the URL, as listed at /api/v1/registries",
        )),
    }
}

/// Responds with 200 once the `required` registries serve, until the server begins to shut down.
#[utoipa::path(get, path = "/readyz", responses((status = 200, description = "Ready", body = String)))]
fn readiness(host: &Host, directory: &Directory) -> Reply {
    let is_stopping = host.shared.is_stopping.load(Ordering::Relaxed);
    Ok(HttpResponse::Ok().body(report_readiness(is_stopping, directory.is_ready())?))
}

/// Lists the registries that the caller may read.
#[utoipa::path(
    get, path = "/api/v1/registries",
    responses((status = 200, description = "The registries, by name", body = RegistryList)),
)]
async fn registries(pools: &Pools, apps: Vec<Arc<AppState>>) -> Reply {
    let list = move || with_registries(&apps, |registries| Ok(RegistryList::new(registries)));
    reply::json(&pools.get(Workload::Reading).run(list).await?)
}

/// Searches the registries that the caller may read.
#[utoipa::path(
    get, path = "/api/v1/search",
    params(SearchQuery),
    responses((status = 200, description = "One page of results, 20 by default", body = SearchResults)),
)]
async fn search(pools: &Pools, apps: Vec<Arc<AppState>>, request: &HttpRequest) -> Reply {
    let query = SearchQuery::parse(request.query_string())?;
    let search = move || {
        with_registries(&apps, |registries| {
            NamedRegistry::search_all(registries, &query)
        })
    };
    reply::json(&pools.get(Workload::Describing).run(search).await?)
}

/// Runs `work` on the current snapshots of `apps`.
fn with_registries<T>(
    apps: &[Arc<AppState>],
    work: impl FnOnce(&[NamedRegistry<'_>]) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let snapshot = |app: &Arc<AppState>| {
        app.snapshot
            .load_full()
            .filter(|_| !app.sync_state.is_checking_removals())
    };
    let snapshots = Vec::from_iter(apps.iter().map(snapshot));
    let registries = apps.iter().zip(&snapshots).filter_map(|(app, snapshot)| {
        let name: &Name = app.name.as_ref()?;
        Some(NamedRegistry {
            name,
            api: (snapshot.as_deref()).map(|snapshot| Api {
                snapshot,
                links: ArchiveLinks::StoredFiles,
            }),
            search: &app.search,
            sync_error: app.sync_state.status().sync_error,
        })
    });
    work(&Vec::from_iter(registries))
}
