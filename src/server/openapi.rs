//! The OpenAPI document, made from the routes and the types that they send.

use serde_json::{Value, json};
use utoipa::{IntoParams, OpenApi};

use super::{
    reply::{self, Reply},
    routes::{catalog, helm, operations},
};
use crate::{
    api::{Code, Problem},
    domain::Kind,
};

#[derive(OpenApi)]
#[openapi(
    info(title = "Charthouse"),
    servers((url = "../..")),
    paths(
        catalog::resolve, catalog::types, catalog::search, catalog::one_type, catalog::version,
        catalog::diff, catalog::bundle,
        catalog::schema, catalog::models, catalog::dependents, catalog::file, catalog::validate,
        helm::archive, helm::get, helm::index, helm::unyanked_index, helm::chart_index,
        operations::status, operations::problems, operations::sync, operations::health, operations::readiness,
    ),
    components(schemas(Problem)),
)]
struct Routes;

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct TypePath {
    #[param(example = "redis")]
    name: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct VersionPath {
    #[param(example = "redis")]
    name: String,
    /// An exact version, in any spelling.
    #[param(example = "1.0.2")]
    version: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct Paging {
    kind: Option<Kind>,
    keyword: Option<String>,
    offset: Option<u32>,
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes parameters")]
pub(super) struct VersionPaging {
    offset: Option<u32>,
    #[param(minimum = 1, maximum = 10_000, default = 10_000)]
    limit: Option<u32>,
}

pub(super) async fn document() -> Reply {
    let mut document = serde_json::to_value(Routes::openapi())
        .map_err(|error| Problem::new(Code::Internal, error))?;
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
