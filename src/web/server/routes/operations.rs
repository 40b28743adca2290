//! The routes for operators: status, problems, sync and health checks.

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    web::{Data, Payload},
};
use charthouse_core::limits;

use crate::{
    api::{Problem, ProblemCode, Problems, ProblemsQuery, Query, Status},
    web::server::{
        AppState,
        auth::{Authenticated, WebhookVerifier},
        context::{RequestContext, stream_body},
        pools::Workload::Reading,
        reply::{self, Reply},
    },
};

/// Returns the status of the registry and of its last sync.
#[utoipa::path(get, path = "/api/v1/status", responses((status = 200, description = "The status", body = Status)))]
pub(in crate::web::server) async fn status(context: RequestContext) -> Reply {
    reply::json(
        &context
            .run_blocking(Reading, |context| {
                Ok(context.api().status(context.app.sync_state.status()))
            })
            .await?,
    )
}

/// Lists the findings for withheld and drifted versions, and for the registry's configuration
/// files.
#[utoipa::path(
    get, path = "/api/v1/problems",
    params(ProblemsQuery),
    responses((status = 200, description = "One page of results, 100 by default", body = Problems)),
)]
pub(in crate::web::server) async fn problems(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let query = ProblemsQuery::parse(request.query_string())?;
    let list = move |context: &RequestContext| Ok(context.api().problems(&query));
    context.run_json(Reading, &request, None, list).await
}

/// Asks the server to sync with its source now.
#[utoipa::path(post, path = "/api/v1/sync", responses((status = 202, description = "A sync has been scheduled")))]
pub(in crate::web::server) async fn sync(
    app: Data<AppState>,
    request: HttpRequest,
    payload: Payload,
) -> Reply {
    let has_token = request.extensions().contains::<Authenticated>();
    let secret = app.options.webhook_secret.as_deref().filter(|_| !has_token);
    let mut verifier = secret.map(WebhookVerifier::new);
    let update = |chunk: &[u8]| {
        verifier
            .iter_mut()
            .for_each(|verifier| verifier.update(chunk))
    };
    stream_body(&app, payload, limits::WEBHOOK_BYTES, update).await?;
    if verifier.is_some_and(|verifier| !verifier.verify(request.headers())) {
        return Err(Problem::new(
            ProblemCode::Unauthorized,
            "the webhook's signature is missing or wrong; give the webhook the same secret as the server",
        ));
    }
    app.sync_state.request_sync();
    Ok(HttpResponse::Accepted().finish())
}

/// Responds with 200 as long as the process is running.
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "Alive", body = String)))]
pub(in crate::web::server) async fn health() -> &'static str {
    "ok\n"
}

/// Responds with 200 from when the first snapshot is complete until the server begins to shut down.
#[utoipa::path(get, path = "/readyz", responses((status = 200, description = "Ready", body = String)))]
pub(in crate::web::server) async fn readiness(
    app: Data<AppState>,
) -> Result<&'static str, Problem> {
    match app.sync_state.is_ready() {
        _ if app.is_stopping() => Err(Problem::new(
            ProblemCode::NotReady,
            "the server is stopping",
        )),
        true => Ok("ok\n"),
        false => Err(Problem::new(
            ProblemCode::NotReady,
            "the first sync is in progress",
        )),
    }
}
