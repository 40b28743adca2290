//! The OpenAPI documents, generated from the routes and their response types.

use serde_json::{Value, json};
use utoipa::OpenApi;

use super::{
    reply::{self, Reply},
    routes::{catalog, feed, helm, operations, server, signatures, values},
};
use crate::api::{Problem, ProblemCode};

#[derive(OpenApi)]
#[openapi(
    info(title = "Charthouse"),
    servers((url = "../..")),
    paths(
        catalog::resolve, catalog::types, catalog::search, catalog::one_type, catalog::version,
        catalog::diff, catalog::bundle, catalog::downloads,
        catalog::schema, catalog::editor_schema, catalog::models, catalog::dependents, catalog::file,
        values::validate, values::diff, values::images, values::images_for_values,
        feed::registry_feed, feed::type_feed,
        helm::archive, helm::get, helm::index, helm::unyanked_index, helm::chart_index,
        signatures::keys, signatures::signatures,
        operations::status, operations::problems, operations::sync, operations::health, operations::readiness,
    ),
    components(schemas(Problem)),
)]
struct RegistryRoutes;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Charthouse",
        description = "The routes that cover several registries. Those of one registry are in `/{registry}/api/v1/openapi.json`.",
    ),
    servers((url = "../..")),
    paths(server::registries, server::search, operations::health, server::readiness),
    components(schemas(Problem)),
)]
struct ServerRoutes;

pub(super) async fn registry_document() -> Reply {
    respond::<RegistryRoutes>()
}

/// Serves the document of the routes that belong to a server with several registries.
pub(super) fn server_document() -> Reply {
    respond::<ServerRoutes>()
}

/// Serves a document, with a problem document as the default response of every operation.
fn respond<Routes: OpenApi>() -> Reply {
    let mut document = serde_json::to_value(Routes::openapi())
        .map_err(|error| Problem::new(ProblemCode::Internal, error))?;
    let paths = document["paths"]
        .as_object_mut()
        .into_iter()
        .flat_map(|paths| paths.values_mut());
    for operation in paths
        .filter_map(Value::as_object_mut)
        .flat_map(|methods| methods.values_mut())
    {
        operation["responses"]["default"] = json!({
            "description": "A problem document",
            "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
        });
    }
    reply::json(&document)
}
