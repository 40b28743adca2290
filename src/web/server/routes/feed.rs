//! The routes for the Atom feeds.

use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use charthouse_core::Name;

use crate::web::{
    pages::render_feed,
    server::{
        context::RequestContext,
        params::TypePath,
        pools::{Subject, Workload},
        reply::Reply,
    },
};

/// Returns the Atom feed of the registry's newest releases, yanks and removals.
#[utoipa::path(
    get, path = "/feed.atom",
    responses((status = 200, description = "The feed", content_type = "application/atom+xml")),
)]
pub(in crate::web::server) async fn registry_feed(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    respond(context, &request, None).await
}

/// Returns the Atom feed of one type.
#[utoipa::path(
    get, path = "/types/{name}/feed.atom", params(TypePath),
    responses((status = 200, description = "The feed", content_type = "application/atom+xml")),
)]
pub(in crate::web::server) async fn type_feed(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    respond(context, &request, Some(TypePath::parse(&request)?.name)).await
}

async fn respond(context: RequestContext, request: &HttpRequest, name: Option<Name>) -> Reply {
    let subject = name.clone().map(Subject::Type);
    let render = move |context: &RequestContext| {
        render_feed(
            context.api(),
            context.app.name.as_ref(),
            name.as_ref(),
            &context.root,
        )
        .map(Bytes::from)
    };
    let feed = context.run_shared(Workload::Computing, request, subject, render);
    Ok(HttpResponse::Ok()
        .content_type("application/atom+xml; charset=utf-8")
        .body(feed.await?.body))
}
