//! Turns the problem document for a page's address into a page.

use actix_web::{
    HttpRequest, HttpResponse,
    body::BoxBody,
    http::{
        Method, Uri,
        header::{self, HeaderValue},
    },
};
use charthouse_core::Timestamp;

use super::{
    AppState,
    host::{Destination, Host, Registries},
    routes::{RouteGroup, pages::set_html_headers},
};
use crate::{
    api::{Problem, ProblemCode},
    web::pages::{IndexingProgress, RefusalPage, relative_root},
};

/// Replaces the body of `response` if it is a problem document and a page was requested. `uri` is
/// what the client sent, and `app` the registry if the caller may know of it.
///
/// Without `app`, the result depends only on the request, so it is the same for a closed registry
/// and for a missing one.
pub(super) fn replace_problem(
    host: &Host,
    app: Option<&AppState>,
    (request, uri): (&HttpRequest, &Uri),
    mut response: HttpResponse,
) -> HttpResponse {
    let Some(problem) = response.extensions_mut().remove::<Problem>() else {
        return response;
    };
    let is_single = matches!(host.registries, Registries::Single(_));
    let inner_path = match host.destination(uri.path()) {
        _ if is_single => uri.path(),
        Destination::Server(_) => uri.path(),
        _ => without_first_segment(uri.path()),
    };
    let accept = request.headers().get(header::ACCEPT);
    let is_browser = (accept.and_then(|accept| accept.to_str().ok()))
        .is_some_and(|accept| accept.contains("text/html"));
    if !RouteGroup::is_page(inner_path, is_browser) {
        return response;
    }
    let has_registry_root = app.is_some() && uri.path() != "/" && !inner_path.is_empty();
    let page = RefusalPage {
        problem: &problem,
        root: &relative_root(if has_registry_root {
            inner_path
        } else {
            uri.path()
        }),
        has_assets: !is_single || problem.code != ProblemCode::Unauthorized,
        is_post: *request.method() == Method::POST,
        progress: (app.filter(|_| problem.code == ProblemCode::NotReady)).map(progress),
    };
    let html = match page.html() {
        Ok(html) => html,
        Err(error) => {
            tracing::error!("can't render the page for an error: {error}");
            return response;
        }
    };
    set_html_headers(response.headers_mut());
    (response.headers_mut()).append(header::VARY, HeaderValue::from_static("accept"));
    response.set_body(BoxBody::new(html))
}

fn without_first_segment(path: &str) -> &str {
    let rest = path.get(1..).unwrap_or_default();
    rest.find('/').map_or("", |slash| &rest[slash..])
}

fn progress(app: &AppState) -> IndexingProgress {
    let status = app.sync_state.status();
    let (validated, total) = app.sync_state.validated.done_and_total();
    let elapsed = |start: Timestamp| (Timestamp::now().seconds() - start.seconds()).max(0);
    IndexingProgress {
        validated,
        total,
        seconds: status.syncing_since.map_or(0, elapsed),
        has_failed: status.sync_error.is_some(),
    }
}
