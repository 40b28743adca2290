//! Routes for those who run the server.

use actix_web::{
    HttpMessage, HttpRequest, HttpResponse,
    web::{Data, Payload},
};

use crate::{
    api::{Code, Filter, Problem, Problems, Status},
    domain::{Name, limits},
    server::{
        App,
        access::{Admitted, Proof},
        ask::{Ask, Query, receive},
        lanes::Work::Reading,
        reply::{self, Reply},
    },
};

/// Says what is being served.
#[utoipa::path(get, path = "/api/v1/status", responses((status = 200, description = "The status", body = Status)))]
pub(in crate::server) async fn status(ask: Ask) -> Reply {
    reply::json(
        &ask.aside(Reading, |ask| {
            Ok(ask.api().status(ask.app.progress.status()))
        })
        .await?,
    )
}

/// Lists the findings behind withheld and drifted versions, and those on the registry's own files.
#[utoipa::path(
    get, path = "/api/v1/problems",
    params(
        ("name" = Option<String>, Query, description = "Only the findings on this type"),
        ("offset" = Option<usize>, Query, description = "How many to skip"),
        ("limit" = Option<usize>, Query, description = "How many to give", minimum = 1, maximum = 1000),
    ),
    responses((status = 200, description = "One page, of 100 by default", body = Problems)),
)]
pub(in crate::server) async fn problems(ask: Ask, request: HttpRequest) -> Reply {
    let query = Query::of(&request);
    let span = query.span(100, Filter::LONGEST_PAGE)?;
    let name = (query.text("name").map(|it| it.parse::<Name>()).transpose())
        .map_err(|invalid| Problem::new(Code::InvalidRequest, invalid))?;
    let list = move |ask: &Ask| Ok(ask.api().problems(name.as_ref(), span));
    ask.json(Reading, &request, None, list).await
}

/// Has the server look at its source now.
#[utoipa::path(post, path = "/api/v1/sync", responses((status = 202, description = "A sync will follow")))]
pub(in crate::server) async fn sync(
    app: Data<App>,
    request: HttpRequest,
    payload: Payload,
) -> Reply {
    let has_token = request.extensions().contains::<Admitted>();
    let secret = app.options.webhook_secret.as_deref().filter(|_| !has_token);
    let mut proof = secret.map(Proof::of);
    let sign = |piece: &[u8]| proof.iter_mut().for_each(|proof| proof.take(piece));
    receive(&app, payload, limits::WEBHOOK_BYTES, sign).await?;
    if proof.is_some_and(|proof| !proof.is_in(request.headers())) {
        return Err(Problem::new(
            Code::Unauthorized,
            "set the webhook's secret to the server's",
        ));
    }
    app.progress.ask_for_sync();
    Ok(HttpResponse::Accepted().finish())
}

/// Answers as long as the process runs.
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "Alive", body = String)))]
pub(in crate::server) async fn health() -> &'static str {
    "ok\n"
}

/// Answers 200 once the first snapshot is complete, and until the server is told to stop.
#[utoipa::path(get, path = "/readyz", responses((status = 200, description = "Ready", body = String)))]
pub(in crate::server) async fn readiness(app: Data<App>) -> Result<&'static str, Problem> {
    match app.progress.is_ready() {
        _ if app.is_stopping() => Err(Problem::new(Code::NotReady, "the server is stopping")),
        true => Ok("ok\n"),
        false => Err(Problem::new(Code::NotReady, "the first sync is under way")),
    }
}
