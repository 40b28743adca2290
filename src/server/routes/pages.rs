//! The routes of the pages.

use std::str::FromStr;

use actix_web::{
    HttpRequest, HttpResponse, ResponseError,
    http::{Method, StatusCode, header},
    web::Payload,
};
use bytes::Bytes;
use percent_encoding::percent_decode_str;

use crate::{
    api::{Code, Problem},
    domain::Invalid,
    pages::{ASSETS, Address, Live, POLICY, Page, Site, Tab},
    server::{
        ask::{Ask, body, way_up},
        lanes::{Subject, Work},
        reply::{self, Reply},
        sharing::Computed,
    },
};

/// Any page. A form that is posted to one changes nothing: it only carries more than a URL can.
pub(in crate::server) async fn page(ask: Ask, request: HttpRequest, payload: Payload) -> Reply {
    // Requests of other methods share their answers, so nothing but the URL may go into those.
    let form = match *request.method() {
        Method::POST => body(&ask.app, payload).await?,
        _ => Bytes::new(),
    };
    let path = percent_decode_str(request.uri().path())
        .decode_utf8_lossy()
        .into_owned();
    let query = request.query_string().to_owned();
    let fields = form_urlencoded::parse(request.query_string().as_bytes())
        .chain(form_urlencoded::parse(&form));
    let fields: Vec<_> = fields
        .map(|(key, value)| (key.into_owned(), value.into_owned()))
        .collect();
    let url = match &ask.app.options.public_url {
        Some(url) => url.trim_end_matches('/').to_owned(),
        None => {
            let connection = request.connection_info();
            format!("{}://{}", connection.scheme(), connection.host())
        }
    };
    // Pages link to each other relatively even where archives don't, to stay on the origin that the policy allows.
    let root = way_up(&request);
    let address = Address::parse(&path);
    let work = match address.as_ref().map(|it| &it.page) {
        Some(Page::Versions(_) | Page::Compare { .. } | Page::Version(_, Tab::Try)) => {
            Work::Computing
        }
        _ => Work::Describing,
    };
    let subject = address.as_ref().and_then(|it| subject_of(&it.page));
    let rendered = ask.shared(work, &request, subject, move |ask| {
        let live = Some(Live {
            search: &ask.app.search,
            fields: &fields,
        });
        let site = Site {
            api: ask.api(),
            root: &root,
            url: Some(&url),
            live,
            crawl: None,
        };
        let answer = || {
            if let Some(to) = destination(site, &path, &query)? {
                return Ok((StatusCode::FOUND, format!("{root}{to}")));
            }
            let address = address.ok_or_else(no_page)?;
            Ok((StatusCode::OK, site.render(&address)?))
        };
        let explain = |it: Problem| site.explain(&it).map(|page| (it.status_code(), page));
        let (status, text) = answer().or_else(explain)?;
        let body = text.into_bytes().into_boxed_slice().into();
        Ok(Computed { status, body })
    });
    let Computed { status, body } = rendered.await?;
    if status == StatusCode::FOUND {
        return Ok(HttpResponse::Found()
            .insert_header((header::LOCATION, &*body))
            .finish());
    }
    Ok(HttpResponse::build(status)
        .content_type("text/html; charset=utf-8")
        .insert_header((
            header::CONTENT_SECURITY_POLICY,
            format!("{POLICY}; frame-ancestors 'none'"),
        ))
        .insert_header((header::REFERRER_POLICY, "no-referrer"))
        .body(body))
}

fn subject_of(page: &Page) -> Option<Subject> {
    match page {
        Page::Home => None,
        Page::Problems => Some(Subject::Problems),
        Page::Versions(name) | Page::Compare { name, .. } => Some(Subject::Type(name.clone())),
        Page::Version(id, _) => Some(Subject::Version(id.clone())),
    }
}

fn no_page() -> Problem {
    Problem::new(Code::NotFound, "there is no such page")
}

/// Where `latest` or the form that compares leads, from the site's root.
fn destination(site: Site<'_>, path: &str, query: &str) -> Result<Option<String>, Problem> {
    let steps: Vec<_> = path.split('/').filter(|step| !step.is_empty()).collect();
    match (steps.as_slice(), site.field("old"), site.field("new")) {
        (["types", name, "latest", rest @ ..], ..) => {
            let latest = site
                .api
                .latest(site.api.get(&read(name)?)?)?
                .ok_or_else(|| {
                    Problem::new(Code::NoMatch, format!("{name} has no published version"))
                })?;
            let path = format!("types/{name}/{}/{}", latest.version(), rest.join("/"));
            let address = Address::parse(&path).ok_or_else(no_page)?;
            let mark = if query.is_empty() { "" } else { "?" };
            Ok(Some(format!("{address}{mark}{query}")))
        }
        (["types", name], Some(old), Some(new)) => {
            let (name, old, new) = (read(name)?, read(old)?, read(new)?);
            Ok(Some(
                Address::from(Page::Compare { name, old, new }).to_string(),
            ))
        }
        _ => Ok(None),
    }
}

fn read<T: FromStr<Err = Invalid>>(text: &str) -> Result<T, Problem> {
    (text.parse()).map_err(|invalid| Problem::new(Code::InvalidRequest, invalid))
}

pub(in crate::server) async fn asset(request: HttpRequest) -> Reply {
    let asset = ASSETS
        .iter()
        .find(|asset| request.path().strip_prefix('/') == Some(&asset.path));
    let asset = asset
        .ok_or_else(|| Problem::new(Code::NotFound, "there is no such asset; reload the page"))?;
    Ok(HttpResponse::Ok()
        .content_type(asset.content_type)
        .insert_header(reply::FOR_EVER)
        .body(asset.content.as_str()))
}
