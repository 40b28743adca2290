//! The routes for operators: status, problems, sync and health checks.

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    web::{Data, Payload},
};
use charthouse_core::{Name, limits};

use crate::{
    api::{Problem, ProblemCode, Problems, ProblemsQuery, Query, Status},
    web::server::{
        AppState,
        access::Caller,
        auth::WebhookVerifier,
        context::{RequestContext, stream_body},
        options::ServerOptions,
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
                Ok(Status {
                    peers: context.app.peers.statuses(),
                    ..context.api().status(context.app.sync_state.status())
                })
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
    let config = app.config.load_full();
    let is_listed =
        (request.extensions().get::<Caller>()).is_some_and(|caller| config.read.lists(caller));
    let needs_signature = config.has_webhook() && !is_listed;
    let is_signed = is_signed_webhook(Some(&app), &app.options, &request, payload).await?;
    if needs_signature && !is_signed {
        return Err(Problem::new(
            ProblemCode::Unauthorized,
            "the webhook's signature is missing or wrong; give the webhook the same secret as the server",
        ));
    }
    app.sync_state.request_sync();
    Ok(HttpResponse::Accepted().finish())
}

/// Reads a webhook's body, and returns whether it is signed with the secret of `app`. The body is
/// read in the same way if there is no such registry or secret.
pub(in crate::web::server) async fn is_signed_webhook(
    app: Option<&AppState>,
    options: &ServerOptions,
    request: &HttpRequest,
    payload: Payload,
) -> Result<bool, Problem> {
    let secret = app.and_then(|app| {
        let log = |error| {
            tracing::error!(
                registry = app.name.as_ref().map(Name::as_str),
                "the webhook has no secret: {error:#}"
            )
        };
        app.config.load().webhook_secret().map_err(log).ok()?
    });
    let mut verifier = WebhookVerifier::new(secret.as_deref().unwrap_or_default());
    stream_body(options, payload, limits::WEBHOOK_BYTES, |chunk| {
        verifier.update(chunk)
    })
    .await?;
    Ok(verifier.verify(request.headers()) && secret.is_some())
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
    report_readiness(app.is_stopping(), app.sync_state.is_ready())
}

pub(super) fn report_readiness(is_stopping: bool, is_ready: bool) -> Result<&'static str, Problem> {
    match is_ready {
        _ if is_stopping => Err(Problem::new(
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
