//! The routes from which other replicas read this one's ledger and archives. They answer before the
//! replica is ready, and are never cached.

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, header},
};
use bytes::Bytes;
use charthouse_core::{Digest, VersionId};

use crate::{
    api::{Problem, ProblemCode},
    registry::peers::{ROUTE_PREFIX, SIGNATURE_HEADER, SharedLedger},
    web::server::{
        access::Caller,
        app::AppState,
        pools::Workload,
        reply::{self, Reply},
    },
};

/// Responds if `path`, which is below the registry's root, is one of these routes. Returns `None`
/// for a caller that is neither a peer nor a reader, so that it gets the usual answer.
pub(in crate::web::server) async fn respond(
    app: &Arc<AppState>,
    caller: &Caller,
    request: &HttpRequest,
    path: &str,
) -> Option<Reply> {
    let route = path.strip_prefix(ROUTE_PREFIX)?.to_owned();
    let settings = &app.options.peers;
    let secret = settings.secret.as_ref().map(|secret| secret.load_full());
    let signature = (request.headers().get(SIGNATURE_HEADER))
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_owned();
    let is_peer = (secret.as_ref())
        .is_some_and(|secret| secret.accepts_request(&signature, app.name.as_ref(), path));
    if *request.method() != Method::GET || !(is_peer || app.config.load().read.allows(caller)) {
        return None;
    }
    if secret.is_some() && !is_peer {
        let detail = "this route is for replicas that have the peer secret";
        return Some(Err(Problem::new(ProblemCode::Unauthorized, detail)));
    }
    let Some(ledger) = app.peers.ledger.load_full() else {
        let detail = "this replica has no data folder open";
        return Some(Err(Problem::new(ProblemCode::NotReady, detail)));
    };
    let instance = settings.instance;
    let answer = move || {
        let (content_type, body) = answer(&ledger, instance, &route)?;
        let signature = secret.map(|secret| secret.sign_answer(&signature, &body));
        Ok((content_type, body, signature))
    };
    let answered = app.pools.get(Workload::Reading).run(answer).await;
    Some(answered.map(|(content_type, body, signature)| {
        let mut response = HttpResponse::Ok();
        if let Some(signature) = signature {
            response.insert_header((SIGNATURE_HEADER, signature));
        }
        (response.content_type(content_type))
            .insert_header((header::CACHE_CONTROL, "no-store"))
            .body(body)
    }))
}

/// Returns the content type and the body for `route`.
fn answer(
    ledger: &SharedLedger,
    instance: Digest,
    route: &str,
) -> Result<(&'static str, Bytes), Problem> {
    const JSON: &str = "application/json";
    let invalid = |error| Problem::new(ProblemCode::InvalidRequest, error);
    match route.split('/').collect::<Vec<_>>()[..] {
        ["ledger", known] => {
            let head = ledger.head(instance, known.parse().map_err(invalid)?);
            Ok((JSON, reply::encode(&head)?))
        }
        ["types", name] => {
            let records = ledger.of_type(&name.parse().map_err(invalid)?);
            Ok((JSON, reply::encode(&records)?))
        }
        ["archives", name, version] => {
            let id = VersionId {
                name: name.parse().map_err(invalid)?,
                version: version.parse().map_err(invalid)?,
            };
            let archive = ledger.get(&id).and_then(|record| record.archive());
            // 404 would tell the peer that this release has no such route.
            let absent =
                || Problem::new(ProblemCode::NotReady, format!("{id} has no archive here"));
            let bytes = ledger.archives.read(archive.ok_or_else(absent)?)?;
            Ok(("application/gzip", bytes))
        }
        _ => Err(Problem::new(
            ProblemCode::NotFound,
            "there is no such route for peers",
        )),
    }
}
