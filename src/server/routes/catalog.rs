//! Routes that look up types and versions.

use actix_web::{HttpRequest, HttpResponse, web::Payload};
use bytes::Bytes;

use crate::{
    api::{
        Dependents, ModelFilter, ModelList, Problem, Resolution, SearchResults, Span, TypeDetail,
        TypeList, VersionDetail,
    },
    domain::limits,
    server::{
        ask::{Ask, Query, body, segment, segment_text},
        lanes::{
            Subject,
            Work::{Computing, Describing, Reading},
        },
        openapi::{Paging, TypePath, VersionPaging, VersionPath},
        reply::{self, Reply},
    },
    values::Validation,
};

/// Resolves a reference, with all that it depends on.
#[utoipa::path(
    get, path = "/api/v1/resolve",
    params(("ref" = String, Query, description = "`name` or `name:spec`", example = "redis:~1.0")),
    responses((status = 200, description = "The version", body = Resolution)),
)]
pub(in crate::server) async fn resolve(ask: Ask, request: HttpRequest) -> Reply {
    reply::json(&ask.api().resolve(&Query::of(&request).reference("ref")?)?)
}

/// Tells what changed between two versions, and the bump that it needs.
#[utoipa::path(
    get, path = "/api/v1/diff",
    params(
        ("old" = String, Query, description = "A reference; a bare version is exact if it exists", example = "redis:1.0.0"),
        ("new" = String, Query, description = "The same", example = "redis:2.0.0"),
    ),
    responses((status = 200, description = "The changes", body = crate::diff::Diff)),
)]
pub(in crate::server) async fn diff(ask: Ask, request: HttpRequest) -> Reply {
    let query = Query::of(&request);
    let (old, new) = (query.reference("old")?, query.reference("new")?);
    let subject = Subject::Type(new.name.clone());
    let compare = move |ask: &Ask| {
        let api = ask.api();
        api.diff(api.find_to_compare(&old)?, api.find_to_compare(&new)?)
    };
    ask.json(Computing, &request, Some(subject), compare).await
}

/// Packs versions, with all that they depend on, into one file.
#[utoipa::path(
    get, path = "/api/v1/bundle",
    params(("ref" = String, Query, description = "A reference; repeat it for more", example = "redis:~1.0")),
    responses((status = 200, description = "The bundle", content_type = "application/gzip")),
)]
pub(in crate::server) async fn bundle(ask: Ask, request: HttpRequest) -> Reply {
    let references = Query::of(&request).references("ref")?;
    let pack = move |ask: &Ask| ask.api().bundle(&references).map(Bytes::from);
    let bundle = ask.shared(Computing, &request, None, pack).await?;
    Ok(HttpResponse::Ok()
        .content_type("application/gzip")
        .body(bundle.body))
}

/// Lists types by name.
#[utoipa::path(
    get, path = "/api/v1/types", params(Paging),
    responses((status = 200, description = "One page, of 100 by default", body = TypeList)),
)]
pub(in crate::server) async fn types(ask: Ask, request: HttpRequest) -> Reply {
    let filter = Query::of(&request).filter(100)?;
    let list = move |ask: &Ask| Ok(ask.api().types(&filter));
    ask.json(Reading, &request, None, list).await
}

/// Searches names, then keywords, descriptions, parameters, models and READMEs.
#[utoipa::path(
    get, path = "/api/v1/search",
    params(("q" = Option<String>, Query, description = "Words, or their beginnings", example = "redis"), Paging),
    responses((status = 200, description = "One page, of 20 by default", body = SearchResults)),
)]
pub(in crate::server) async fn search(ask: Ask, request: HttpRequest) -> Reply {
    let query = Query::of(&request);
    let (words, filter) = (query.text("q").unwrap_or_default(), query.filter(20)?);
    let search = move |ask: &Ask| ask.api().search(&ask.app.search, &words, &filter);
    ask.json(Describing, &request, None, search).await
}

/// Describes a type and lists its versions.
#[utoipa::path(
    get, path = "/api/v1/types/{name}", params(TypePath, VersionPaging),
    responses((status = 200, description = "The type, with one page of its versions", body = TypeDetail)),
)]
pub(in crate::server) async fn one_type(ask: Ask, request: HttpRequest) -> Reply {
    let (name, span) = (segment(&request, "name")?, versions_span(&request)?);
    let describe = move |ask: &Ask| ask.api().type_detail(&name, span);
    ask.json(Reading, &request, None, describe).await
}

fn versions_span(request: &HttpRequest) -> Result<Span, Problem> {
    Query::of(request).span(limits::LISTED_VERSIONS, limits::LISTED_VERSIONS)
}

/// Describes one exact version, whatever its state.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}", params(VersionPath),
    responses((status = 200, description = "The version", body = VersionDetail)),
)]
pub(in crate::server) async fn version(ask: Ask, request: HttpRequest) -> Reply {
    let answer = ask.on_version(Describing, &request, |api, entry| {
        reply::encode(&api.version_detail(entry)?)
    });
    answer.await.map(reply::encoded)
}

/// Gives a self-contained JSON Schema for a version's parameters.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/schema", params(VersionPath),
    responses((status = 200, description = "The schema", body = serde_json::Value, content_type = "application/schema+json")),
)]
pub(in crate::server) async fn schema(ask: Ask, request: HttpRequest) -> Reply {
    let schema = ask
        .on_version(Describing, &request, |api, entry| {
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
        ("model" = Option<String>, Query, description = "Only the model with this id, or those with this name"),
        ("offset" = Option<usize>, Query, description = "How many to skip"),
        ("limit" = Option<usize>, Query, description = "How many to give", minimum = 1, maximum = 1000),
    ),
    responses((status = 200, description = "One page, of 100 by default", body = ModelList)),
)]
pub(in crate::server) async fn models(ask: Ask, request: HttpRequest) -> Reply {
    let query = Query::of(&request);
    let paging = query.filter(100)?;
    let filter = ModelFilter {
        model: query.text("model"),
        offset: paging.offset,
        limit: paging.limit,
    };
    let answer = ask.on_version(Describing, &request, move |api, entry| {
        reply::encode(&api.models(entry, &filter)?)
    });
    answer.await.map(reply::encoded)
}

/// Lists the versions that use a version.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/dependents", params(VersionPath, VersionPaging),
    responses((status = 200, description = "One page of its users", body = Dependents)),
)]
pub(in crate::server) async fn dependents(ask: Ask, request: HttpRequest) -> Reply {
    let span = versions_span(&request)?;
    let answer = ask.on_version(Describing, &request, move |api, entry| {
        reply::encode(&api.dependents(entry, span))
    });
    answer.await.map(reply::encoded)
}

/// Gives one file of a version's archive.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/files/{path}",
    params(VersionPath, ("path" = String, Path, description = "May hold slashes", example = "values.yaml")),
    responses((status = 200, description = "The file", content_type = "*/*")),
)]
pub(in crate::server) async fn file(ask: Ask, request: HttpRequest) -> Reply {
    let path = segment_text(&request, "path");
    let wanted = path.clone();
    let bytes = ask
        .on_version(Describing, &request, move |api, entry| {
            Ok(api.file(entry, &wanted)?.bytes().clone())
        })
        .await?;
    Ok(reply::raw_file(&path, bytes))
}

/// Holds values to a version, merged as its own tool merges them.
#[utoipa::path(
    post, path = "/api/v1/types/{name}/{version}/validate",
    params(VersionPath, ("model" = Option<String>, Query, description = "The id of a KCL schema or a CRD")),
    request_body(description = "The values", content((Object = "application/json"), (String = "application/yaml"))),
    responses((status = 200, description = "The verdict, whichever it is", body = Validation)),
)]
pub(in crate::server) async fn validate(ask: Ask, request: HttpRequest, payload: Payload) -> Reply {
    let (model, values) = (
        Query::of(&request).text("model"),
        body(&ask.app, payload).await?,
    );
    let verdict = ask.on_version(Computing, &request, move |api, entry| {
        reply::encode(&api.validate(entry, model.as_deref(), &values)?)
    });
    verdict.await.map(reply::encoded)
}
