//! The routes of the pages.

use actix_web::{
    HttpRequest, HttpResponse, ResponseError,
    http::{StatusCode, header},
    web::Payload,
};
use percent_encoding::percent_decode_str;

use crate::{
    api::{Code, Problem},
    pages::{ASSETS, Address, Live, POLICY, Site},
    server::{
        ask::{Ask, body, way_up},
        reply::{self, Reply},
    },
};

/// Any page. A form that is posted to one changes nothing: it only carries more than a URL can.
pub(in crate::server) async fn page(ask: Ask, request: HttpRequest, payload: Payload) -> Reply {
    let form = body(payload).await?;
    let address = Address::parse(&percent_decode_str(request.uri().path()).decode_utf8_lossy());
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
    let rendered = ask.aside(move |ask| {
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
        let address = address.ok_or_else(|| Problem::new(Code::NotFound, "there is no such page"));
        match address.and_then(|address| site.render(&address)) {
            Ok(page) => Ok((StatusCode::OK, page)),
            Err(problem) => Ok((problem.status_code(), site.explain(&problem)?)),
        }
    });
    let (status, page) = rendered.await?;
    Ok(HttpResponse::build(status)
        .content_type("text/html; charset=utf-8")
        .insert_header((
            header::CONTENT_SECURITY_POLICY,
            format!("{POLICY}; frame-ancestors 'none'"),
        ))
        .insert_header((header::REFERRER_POLICY, "no-referrer"))
        .body(page))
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
