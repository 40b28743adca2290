//! The routes that render a chart, or answer for a user's values.

use actix_web::{HttpRequest, web::Payload};

use crate::{
    analysis::{images::ImageList, values::Validation},
    api::{ClusterQuery, DiffQuery, MigrateQuery, Query, UpgradeReport, ValidateQuery},
    web::server::{
        context::{RequestContext, read_body},
        params::VersionPath,
        pools::{Subject, Workload::Computing},
        reply::{self, Reply},
    },
};

/// Validates values against a version, after merging them with its defaults as the package's own
/// tool does. A chart is also rendered, and its objects are validated.
#[utoipa::path(
    post, path = "/api/v1/types/{name}/{version}/validate",
    params(VersionPath, ValidateQuery, ClusterQuery),
    request_body(description = "The values", content((Object = "application/json"), (String = "application/yaml"))),
    responses((status = 200, description = "The result, whether or not the values are valid", body = Validation)),
)]
pub(in crate::web::server) async fn validate(
    context: RequestContext,
    request: HttpRequest,
    payload: Payload,
) -> Reply {
    let ValidateQuery { model } = ValidateQuery::parse(request.query_string())?;
    let cluster = ClusterQuery::parse(request.query_string())?.cluster()?;
    let values = read_body(&context.app, payload).await?;
    let json = context.run_on_version(Computing, &request, move |api, entry| {
        reply::encode(&api.validate(entry, model.as_deref(), &values, &cluster)?)
    });
    json.await.map(reply::json_response)
}

/// Compares two versions for the given values, and returns only the changes that affect them.
#[utoipa::path(
    post, path = "/api/v1/diff", operation_id = "diff_for_values",
    params(DiffQuery, MigrateQuery, ClusterQuery),
    request_body(description = "The values", content((Object = "application/json"), (String = "application/yaml"))),
    responses((status = 200, description = "The changes, and the differences in the objects", body = UpgradeReport)),
)]
pub(in crate::web::server) async fn diff(
    context: RequestContext,
    request: HttpRequest,
    payload: Payload,
) -> Reply {
    let DiffQuery { old, new } = DiffQuery::parse(request.query_string())?;
    let migrates = MigrateQuery::parse(request.query_string())?.migrate == Some(true);
    let cluster = ClusterQuery::parse(request.query_string())?.cluster()?;
    let values = read_body(&context.app, payload).await?;
    let subject = Subject::Type(new.name.clone());
    let compare = move |context: &RequestContext| {
        let api = context.api();
        let versions = [api.find_to_compare(&old)?, api.find_to_compare(&new)?];
        api.diff_for_values(versions, &values, &cluster, migrates)
    };
    context
        .run_json(Computing, &request, Some(subject), compare)
        .await
}

/// Lists the container images that a version pulls, with its defaults and with each optional part.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/images", params(VersionPath, ClusterQuery),
    responses((status = 200, description = "The images", body = ImageList)),
)]
pub(in crate::web::server) async fn images(context: RequestContext, request: HttpRequest) -> Reply {
    let cluster = ClusterQuery::parse(request.query_string())?.cluster()?;
    let json = context.run_on_version(Computing, &request, move |api, entry| {
        reply::encode(&api.images(entry, None, &cluster)?)
    });
    json.await.map(reply::json_response)
}

/// Lists the container images that a chart pulls with the given values.
#[utoipa::path(
    post, path = "/api/v1/types/{name}/{version}/images", params(VersionPath, ClusterQuery),
    request_body(description = "The values", content((Object = "application/json"), (String = "application/yaml"))),
    responses((status = 200, description = "The images", body = ImageList)),
)]
pub(in crate::web::server) async fn images_for_values(
    context: RequestContext,
    request: HttpRequest,
    payload: Payload,
) -> Reply {
    let cluster = ClusterQuery::parse(request.query_string())?.cluster()?;
    let values = read_body(&context.app, payload).await?;
    let json = context.run_on_version(Computing, &request, move |api, entry| {
        reply::encode(&api.images(entry, Some(&values), &cluster)?)
    });
    json.await.map(reply::json_response)
}
