//! The routes that look up types and versions.

use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use charthouse_core::{Reference, limits};

use crate::{
    api::{
        BundleQuery, Dependents, DiffQuery, DownloadQuery, ModelList, ModelsQuery, PageRange,
        Problem, Query, Resolution, ResolveQuery, SchemaQuery, SearchQuery, SearchResults,
        TypeDetail, TypeDownloads, TypeList, TypesQuery, VersionDetail, VersionsQuery,
    },
    web::server::{
        context::RequestContext,
        downloads::Channel,
        params::{TypePath, VersionPath, path_param, path_param_text},
        pools::{
            Subject,
            Workload::{Computing, Describing, Reading},
        },
        reply::{self, Reply},
    },
};

/// Resolves a reference to a version, and lists all of its dependencies.
#[utoipa::path(
    get, path = "/api/v1/resolve",
    params(ResolveQuery),
    responses((status = 200, description = "The version", body = Resolution)),
)]
pub(in crate::web::server) async fn resolve(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let query = ResolveQuery::parse(request.query_string())?;
    reply::json(&context.api().resolve(&query.r#ref)?)
}

/// Compares two versions, and returns the changes and the version bump that they require.
#[utoipa::path(
    get, path = "/api/v1/diff",
    params(DiffQuery),
    responses((status = 200, description = "The changes", body = crate::analysis::diff::Diff)),
)]
pub(in crate::web::server) async fn diff(context: RequestContext, request: HttpRequest) -> Reply {
    let DiffQuery { old, new } = DiffQuery::parse(request.query_string())?;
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
    params(BundleQuery, DownloadQuery),
    responses((status = 200, description = "The bundle", content_type = "application/gzip")),
)]
pub(in crate::web::server) async fn bundle(context: RequestContext, request: HttpRequest) -> Reply {
    let references = BundleQuery::parse(request.query_string())?.r#ref;
    let (listed, query) = (references.clone(), request.query_string().to_owned());
    let pack = move |context: &RequestContext| context.api().bundle(&references).map(Bytes::from);
    let bundle = (context.clone().run_shared(Computing, &request, None, pack)).await?;
    let download = context.run_blocking(Reading, move |context| {
        let entries = context.api().bundled_versions(&listed)?;
        Ok(context.app.downloads.of(&query, Channel::Bundle, entries))
    });
    let response = (HttpResponse::Ok().content_type("application/gzip")).body(bundle.body);
    Ok(download.await?.attach_to(response))
}

/// Says how often and when each of a type's versions was downloaded from this replica.
#[utoipa::path(
    get, path = "/api/v1/downloads/{name}", params(TypePath, VersionsQuery),
    responses((status = 200, description = "One page of the versions that were downloaded", body = TypeDownloads)),
)]
pub(in crate::web::server) async fn downloads(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let (name, span) = (TypePath::parse(&request)?.name, versions_span(&request)?);
    let shows_callers = context.is_listed_reader(&request);
    let list = move |context: &RequestContext| {
        let counts = context.app.downloads.view(shows_callers);
        reply::encode(&context.api().downloads(&name, span, &counts)?)
    };
    context
        .run_blocking(Reading, list)
        .await
        .map(reply::json_response)
}

/// Lists types by name.
#[utoipa::path(
    get, path = "/api/v1/types", params(TypesQuery),
    responses((status = 200, description = "One page of results, 100 by default", body = TypeList)),
)]
pub(in crate::web::server) async fn types(context: RequestContext, request: HttpRequest) -> Reply {
    let query = TypesQuery::parse(request.query_string())?;
    let list = move |context: &RequestContext| Ok(context.api().types(&query));
    context.run_json(Reading, &request, None, list).await
}

/// Searches for types. Names rank highest, then keywords, descriptions, parameters, models and
/// READMEs.
#[utoipa::path(
    get, path = "/api/v1/search",
    params(SearchQuery),
    responses((status = 200, description = "One page of results, 20 by default", body = SearchResults)),
)]
pub(in crate::web::server) async fn search(context: RequestContext, request: HttpRequest) -> Reply {
    let query = SearchQuery::parse(request.query_string())?;
    let search = move |context: &RequestContext| context.api().search(&context.app.search, &query);
    context.run_json(Describing, &request, None, search).await
}

/// Describes a type and lists its versions.
#[utoipa::path(
    get, path = "/api/v1/types/{name}", params(TypePath, VersionsQuery),
    responses((status = 200, description = "The type, with one page of its versions", body = TypeDetail)),
)]
pub(in crate::web::server) async fn one_type(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let (name, span) = (TypePath::parse(&request)?.name, versions_span(&request)?);
    let describe = move |context: &RequestContext| context.api().type_detail(&name, span);
    context.run_json(Reading, &request, None, describe).await
}

fn versions_span(request: &HttpRequest) -> Result<PageRange, Problem> {
    let VersionsQuery { offset, limit } = VersionsQuery::parse(request.query_string())?;
    Ok(PageRange::new(offset, limit, limits::LISTED_VERSIONS))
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

/// Returns the JSON Schema with which an editor completes and checks a file of values. It includes
/// the values of subcharts, and accepts a file that sets only some values.
#[utoipa::path(
    get, path = "/schema/{ref}",
    params(("ref" = String, Path, description = "`name` or `name:spec`", example = "redis:~1.0"), SchemaQuery),
    responses((status = 200, description = "The schema", body = serde_json::Value, content_type = "application/schema+json")),
)]
pub(in crate::web::server) async fn editor_schema(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let reference: Reference = path_param(&request, "ref")?;
    let query = SchemaQuery::parse(request.query_string())?;
    let entry = context.api().find_to_describe(&reference)?;
    let mut response = HttpResponse::Ok();
    if let Some(warning) = reply::skipped_versions_warning(entry, reference.spec.range()) {
        response.insert_header(warning);
    }
    let id = entry.record.id.clone();
    let schema = context.run_on_id(Describing, &request, id, move |api, entry| {
        reply::encode(&api.editor_schema(entry, &query)?)
    });
    Ok(response
        .content_type("application/schema+json")
        .body(schema.await?))
}

/// Lists a version's models: its documented parameters, CRDs or KCL schemas.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/models",
    params(VersionPath, ModelsQuery),
    responses((status = 200, description = "One page of results, 100 by default", body = ModelList)),
)]
pub(in crate::web::server) async fn models(context: RequestContext, request: HttpRequest) -> Reply {
    let query = ModelsQuery::parse(request.query_string())?;
    let json = context.run_on_version(Describing, &request, move |api, entry| {
        reply::encode(&api.models(entry, &query)?)
    });
    json.await.map(reply::json_response)
}

/// Lists the versions that depend on a version.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/dependents", params(VersionPath, VersionsQuery),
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

/// Returns one file from a version's archive, or one of a waiting version's own files.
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
