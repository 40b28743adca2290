//! The routes that look up types and versions.

use actix_web::{HttpRequest, HttpResponse, web::Payload};
use bytes::Bytes;
use charthouse_core::limits;

use crate::{
    analysis::values::Validation,
    api::{
        Dependents, ModelFilter, ModelList, PageRange, Problem, Resolution, SearchResults,
        TypeDetail, TypeList, VersionDetail,
    },
    web::server::{
        context::{Query, RequestContext, path_param, path_param_text, read_body},
        pools::{
            Subject,
            Workload::{Computing, Describing, Reading},
        },
        reply::{self, Reply},
        routes::params::{Paging, TypePath, VersionPaging, VersionPath},
    },
};

/// Resolves a reference to a version, and lists all of its dependencies.
#[utoipa::path(
    get, path = "/api/v1/resolve",
    params(("ref" = String, Query, description = "`name` or `name:spec`", example = "redis:~1.0")),
    responses((status = 200, description = "The version", body = Resolution)),
)]
pub(in crate::web::server) async fn resolve(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    reply::json(
        &context
            .api()
            .resolve(&Query::new(&request).reference("ref")?)?,
    )
}

/// Compares two versions, and returns the changes and the version bump that they require.
#[utoipa::path(
    get, path = "/api/v1/diff",
    params(
        ("old" = String, Query, description = "The old version, as a reference. A bare version number means exactly that version, if it exists", example = "redis:1.0.0"),
        ("new" = String, Query, description = "The new version, in the same form as `old`", example = "redis:2.0.0"),
    ),
    responses((status = 200, description = "The changes", body = crate::analysis::diff::Diff)),
)]
pub(in crate::web::server) async fn diff(context: RequestContext, request: HttpRequest) -> Reply {
    let query = Query::new(&request);
    let (old, new) = (query.reference("old")?, query.reference("new")?);
    let subject = Subject::Type(new.name.clone());
    let compare = move |context: &RequestContext| {
        let api = context.api();
        api.diff(api.find_to_compare(&old)?, api.find_to_compare(&new)?)
    };
    context
        .run_json(Computing, &request, Some(subject), compare)
        .await
}

/// Packs versions and all of their dependencies into one bundle file.
#[utoipa::path(
    get, path = "/api/v1/bundle",
    params(("ref" = String, Query, description = "A reference. Repeat the parameter to bundle several", example = "redis:~1.0")),
    responses((status = 200, description = "The bundle", content_type = "application/gzip")),
)]
pub(in crate::web::server) async fn bundle(context: RequestContext, request: HttpRequest) -> Reply {
    let references = Query::new(&request).references("ref")?;
    let pack = move |context: &RequestContext| context.api().bundle(&references).map(Bytes::from);
    let bundle = context.run_shared(Computing, &request, None, pack).await?;
    Ok(HttpResponse::Ok()
        .content_type("application/gzip")
        .body(bundle.body))
}

/// Lists types by name.
#[utoipa::path(
    get, path = "/api/v1/types", params(Paging),
    responses((status = 200, description = "One page of results, 100 by default", body = TypeList)),
)]
pub(in crate::web::server) async fn types(context: RequestContext, request: HttpRequest) -> Reply {
    let filter = Query::new(&request).filter(100)?;
    let list = move |context: &RequestContext| Ok(context.api().types(&filter));
    context.run_json(Reading, &request, None, list).await
}

/// Searches for types. Names rank highest, then keywords, descriptions, parameters, models and
/// READMEs.
#[utoipa::path(
    get, path = "/api/v1/search",
    params(("q" = Option<String>, Query, description = "The words to search for, or prefixes of them", example = "redis"), Paging),
    responses((status = 200, description = "One page of results, 20 by default", body = SearchResults)),
)]
pub(in crate::web::server) async fn search(context: RequestContext, request: HttpRequest) -> Reply {
    let query = Query::new(&request);
    let (words, filter) = (query.text("q").unwrap_or_default(), query.filter(20)?);
    let search =
        move |context: &RequestContext| context.api().search(&context.app.search, &words, &filter);
    context.run_json(Describing, &request, None, search).await
}

/// Describes a type and lists its versions.
#[utoipa::path(
    get, path = "/api/v1/types/{name}", params(TypePath, VersionPaging),
    responses((status = 200, description = "The type, with one page of its versions", body = TypeDetail)),
)]
pub(in crate::web::server) async fn one_type(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let (name, span) = (path_param(&request, "name")?, versions_span(&request)?);
    let describe = move |context: &RequestContext| context.api().type_detail(&name, span);
    context.run_json(Reading, &request, None, describe).await
}

fn versions_span(request: &HttpRequest) -> Result<PageRange, Problem> {
    Query::new(request).span(limits::LISTED_VERSIONS, limits::LISTED_VERSIONS)
}

/// Describes one exact version, in any state.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}", params(VersionPath),
    responses((status = 200, description = "The version", body = VersionDetail)),
)]
pub(in crate::web::server) async fn version(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let json = context.run_on_version(Describing, &request, |api, entry| {
        reply::encode(&api.version_detail(entry)?)
    });
    json.await.map(reply::json_response)
}

/// Returns a self-contained JSON Schema for a version's parameters.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/schema", params(VersionPath),
    responses((status = 200, description = "The schema", body = serde_json::Value, content_type = "application/schema+json")),
)]
pub(in crate::web::server) async fn schema(context: RequestContext, request: HttpRequest) -> Reply {
    let schema = context
        .run_on_version(Describing, &request, |api, entry| {
            reply::encode(&api.schema(entry)?)
        })
        .await?;
    Ok(HttpResponse::Ok()
        .content_type("application/schema+json")
        .body(schema))
}

/// Lists a version's models: its documented parameters, CRDs or KCL schemas.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/models",
    params(
        VersionPath,
        ("model" = Option<String>, Query, description = "Return only the model with this id, or the models with this name"),
        ("offset" = Option<usize>, Query, description = "The number of items to skip"),
        ("limit" = Option<usize>, Query, description = "The maximum number of items to return", minimum = 1, maximum = 1000),
    ),
    responses((status = 200, description = "One page of results, 100 by default", body = ModelList)),
)]
pub(in crate::web::server) async fn models(context: RequestContext, request: HttpRequest) -> Reply {
    let query = Query::new(&request);
    let paging = query.filter(100)?;
    let filter = ModelFilter {
        model: query.text("model"),
        offset: paging.offset,
        limit: paging.limit,
    };
    let json = context.run_on_version(Describing, &request, move |api, entry| {
        reply::encode(&api.models(entry, &filter)?)
    });
    json.await.map(reply::json_response)
}

/// Lists the versions that depend on a version.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/dependents", params(VersionPath, VersionPaging),
    responses((status = 200, description = "One page of dependents", body = Dependents)),
)]
pub(in crate::web::server) async fn dependents(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let span = versions_span(&request)?;
    let json = context.run_on_version(Describing, &request, move |api, entry| {
        reply::encode(&api.dependents(entry, span))
    });
    json.await.map(reply::json_response)
}

/// Returns one file from a version's archive.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/files/{path}",
    params(VersionPath, ("path" = String, Path, description = "The file's path in the archive, which may contain slashes", example = "values.yaml")),
    responses((status = 200, description = "The file", content_type = "*/*")),
)]
pub(in crate::web::server) async fn file(context: RequestContext, request: HttpRequest) -> Reply {
    let path = path_param_text(&request, "path")?;
    let file_path = path.clone();
    let bytes = context
        .run_on_version(Describing, &request, move |api, entry| {
            Ok(api.file(entry, &file_path)?.bytes().clone())
        })
        .await?;
    Ok(reply::raw_file(&path, bytes))
}

/// Validates values against a version, after merging them with its defaults as the package's own
/// tool does.
#[utoipa::path(
    post, path = "/api/v1/types/{name}/{version}/validate",
    params(VersionPath, ("model" = Option<String>, Query, description = "The id of a KCL schema or a CRD")),
    request_body(description = "The values", content((Object = "application/json"), (String = "application/yaml"))),
    responses((status = 200, description = "The result, whether or not the values are valid", body = Validation)),
)]
pub(in crate::web::server) async fn validate(
    context: RequestContext,
    request: HttpRequest,
    payload: Payload,
) -> Reply {
    let (model, values) = (
        Query::new(&request).text("model"),
        read_body(&context.app, payload).await?,
    );
    let json = context.run_on_version(Computing, &request, move |api, entry| {
        reply::encode(&api.validate(entry, model.as_deref(), &values)?)
    });
    json.await.map(reply::json_response)
}
