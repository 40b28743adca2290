//! The routes for the HTML pages and their assets.

use std::{str::FromStr, sync::LazyLock};

use actix_web::{
    HttpRequest, HttpResponse, ResponseError,
    http::{
        Method, StatusCode,
        header::{self, HeaderMap, HeaderValue},
    },
    web::{Data, Payload},
};
use bytes::Bytes;
use charthouse_core::{ParseError, Version, VersionId};
use percent_encoding::percent_decode_str;

use crate::{
    api::{Problem, ProblemCode},
    web::{
        pages::{
            ASSETS, Address, CONTENT_SECURITY_POLICY, KeyState, LiveRequest, Page, Site, Tab,
            relative_root,
        },
        server::{
            AppState,
            context::{RequestContext, read_body},
            downloads::CountsView,
            options::{Lifetime, ServerOptions},
            pools::{Subject, Workload},
            reply::Reply,
            single_flight::SharedResponse,
        },
    },
};

/// What a page is rendered from, besides its address and the snapshot.
struct PageRequest {
    root: String,
    url: String,
    fields: Vec<(String, String)>,
    downloads: CountsView,
}

impl PageRequest {
    fn site<'a>(&'a self, context: &'a RequestContext) -> Site<'a> {
        let app = &context.app;
        let keys = app.options.signing.keys(&app.config.load().key_files);
        Site {
            api: context.api(),
            root: &self.root,
            url: Some(&self.url),
            live: Some(LiveRequest {
                search: &context.app.search,
                fields: &self.fields,
                name_on_server: context.app.name.as_ref(),
                needs_token: !context.app.is_open(),
                downloads: &self.downloads,
            }),
            crawl: None,
            keys: keys.as_deref().map_or(KeyState::Unreadable, KeyState::of),
        }
    }
}

/// Serves any page. A POST changes nothing; it is used only for a form that is too large for a URL.
pub(in crate::web::server) async fn page(
    context: RequestContext,
    request: HttpRequest,
    payload: Payload,
) -> Reply {
    // GET and HEAD responses are shared between requests, so they must not depend on a body.
    let form = match *request.method() {
        Method::POST => read_body(&context.app, payload).await?,
        _ => Bytes::new(),
    };
    let path = percent_decode_str(request.uri().path())
        .decode_utf8()
        .map(String::from)
        .ok();
    let fields = form_urlencoded::parse(request.query_string().as_bytes())
        .chain(form_urlencoded::parse(&form));
    let fields: Vec<_> = fields
        .map(|(key, value)| (key.into_owned(), value.into_owned()))
        .collect();
    let url = context.app.public_url().unwrap_or_else(|| {
        let connection = request.connection_info();
        (context.app).url_under(&format!("{}://{}/", connection.scheme(), connection.host()))
    });
    let url = url.trim_end_matches('/').to_owned();
    // Links between pages are relative even when there is a public URL, so that they stay on the
    // origin that the content security policy allows.
    let root = relative_root(request.path());
    let downloads = context
        .app
        .downloads
        .view(context.is_listed_reader(&request));
    let page = PageRequest {
        root,
        url,
        fields,
        downloads,
    };
    let redirect = path.as_deref().map_or(Ok(None), |path| {
        redirect_target(page.site(&context), path, request.query_string())
    });
    if let Ok(Some(target)) = &redirect {
        let location = format!("{}{target}", page.root);
        return Ok(HttpResponse::Found()
            .insert_header((header::LOCATION, location))
            .finish());
    }
    let address = path.as_deref().and_then(Address::parse);
    let compares = (address.as_ref()).is_some_and(|to| page.site(&context).compares_versions(to));
    let workload = match address.as_ref().map(|address| &address.page) {
        Some(Page::Version(_, Tab::Try)) => Workload::Computing,
        _ if compares => Workload::Computing,
        _ => Workload::Describing,
    };
    let subject = address
        .as_ref()
        .and_then(|address| subject_of(&address.page, request.method()));
    let rendered = context.run_shared(workload, &request, subject, move |context| {
        let site = page.site(context);
        let html = redirect.and_then(|_| site.render(address.as_ref().ok_or_else(page_not_found)?));
        let (status, text) = match html {
            Ok(html) => (StatusCode::OK, html),
            Err(problem) => (
                problem.status_code(),
                site.render_error(&problem, address.as_ref().map(|address| &address.page))?,
            ),
        };
        let body = text.into_bytes().into_boxed_slice().into();
        Ok(SharedResponse { status, body })
    });
    let SharedResponse { status, body } = rendered.await?;
    Ok(html_response(status, body))
}

pub(super) fn html_response(status: StatusCode, body: Bytes) -> HttpResponse {
    let mut response = HttpResponse::build(status).body(body);
    set_html_headers(response.headers_mut());
    response
}

pub(in crate::web::server) fn set_html_headers(headers: &mut HeaderMap) {
    static POLICY: LazyLock<String> =
        LazyLock::new(|| format!("{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'"));
    for (name, value) in [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, POLICY.as_str()),
        (header::REFERRER_POLICY, "no-referrer"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
}

fn subject_of(page: &Page, method: &Method) -> Option<Subject> {
    match page {
        // A user's values don't wait for the general comparison that the same page has started.
        Page::Compare { name, old, .. } if method == Method::POST => {
            Some(Subject::Version(VersionId::new(name, old)))
        }
        Page::Home => None,
        Page::Problems | Page::SettledProblems => Some(Subject::Problems),
        Page::Versions(name) | Page::Compare { name, .. } => Some(Subject::Type(name.clone())),
        Page::Version(id, _) => Some(Subject::Version(id.clone())),
    }
}

fn page_not_found() -> Problem {
    Problem::new(ProblemCode::NotFound, "there is no such page")
}

/// Returns the redirect target, relative to the site's root, for a `latest` URL or for the compare
/// form.
fn redirect_target(site: Site<'_>, path: &str, query: &str) -> Result<Option<String>, Problem> {
    let segments: Vec<_> = path
        .split('/')
        .filter(|segment| !segment.is_empty())
        .collect();
    match (segments.as_slice(), site.field("old"), site.field("new")) {
        (
            ["types", name, "latest", rest @ ..]
            | ["types", name, "compare", _, "latest", rest @ ..],
            ..,
        ) => {
            let latest = site
                .api
                .latest(site.api.get_type(&parse_field(name)?)?)?
                .ok_or_else(|| {
                    Problem::new(
                        ProblemCode::NoMatch,
                        format!("{name} has no published version"),
                    )
                })?;
            let before = segments[..segments.len() - rest.len() - 1].join("/");
            let path = format!("{before}/{}/{}", latest.version(), rest.join("/"));
            let address = Address::parse(&path).ok_or_else(page_not_found)?;
            let separator = if query.is_empty() { "" } else { "?" };
            Ok(Some(format!("{address}{separator}{query}")))
        }
        (["types", name], Some(old), Some(new)) => {
            let old = VersionId::new(&parse_field(name)?, &parse_field(old)?);
            let page = Page::comparison(&old, parse_field::<Version>(new)?.into());
            Ok(Some(Address::from(page).to_string()))
        }
        _ => Ok(None),
    }
}

fn parse_field<T: FromStr<Err = ParseError>>(text: &str) -> Result<T, Problem> {
    (text.parse()).map_err(|invalid| Problem::new(ProblemCode::InvalidRequest, invalid))
}

pub(in crate::web::server) async fn asset(app: Data<AppState>, request: HttpRequest) -> Reply {
    asset_response(request.path(), &app.options, app.is_open())
}

pub(super) fn asset_response(path: &str, options: &ServerOptions, is_open: bool) -> Reply {
    let asset = (ASSETS.iter()).find(|asset| path.strip_prefix('/') == Some(&asset.path));
    let asset = asset.ok_or_else(|| {
        Problem::new(
            ProblemCode::NotFound,
            "there is no such asset; reload the page",
        )
    })?;
    Ok(HttpResponse::Ok()
        .content_type(asset.content_type)
        .insert_header(options.cache_control(is_open, Lifetime::Forever))
        .body(asset.content.as_str()))
}
