//! Reading a request: its snapshot, its path and its query.

use std::{
    future::{Ready, poll_fn, ready},
    pin::pin,
    str::FromStr,
    sync::Arc,
};

use actix_web::{
    FromRequest, HttpRequest,
    body::{BodyStream, MessageBody},
    dev::Payload,
    http::Method,
    web,
};
use bytes::Bytes;
use clap::ValueEnum;
use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::{
    App,
    lanes::{Job, Subject, Work},
    reply::{self, Reply},
    sharing::Computed,
};
use crate::{
    api::{Api, Code, Filter, Links, Problem, Span},
    domain::{Invalid, Kind, Reference, VersionId, limits},
    snapshot::{Entry, Snapshot},
    store::Release,
};

/// A request's view of the registry. It sees one snapshot from start to end.
pub(super) struct Ask {
    pub(super) app: Arc<App>,
    pub(super) snapshot: Arc<Snapshot>,
    /// Leads from the request's URL to the server's root.
    pub(super) root: String,
}

impl FromRequest for Ask {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let ask = request.app_data::<web::Data<App>>().and_then(|app| {
            Some(Self {
                snapshot: app.snapshot.load_full()?,
                root: app
                    .options
                    .public_url
                    .clone()
                    .unwrap_or_else(|| way_up(request)),
                app: Arc::clone(app),
            })
        });
        ready(ask.ok_or_else(|| {
            Problem::new(
                Code::NotReady,
                "the first sync is under way; wait for /readyz",
            )
        }))
    }
}

impl Ask {
    pub(super) fn api(&self) -> Api<'_> {
        Api {
            snapshot: &self.snapshot,
            links: Links::Below(&self.root),
        }
    }

    /// Runs `work` off the worker, in the lane for its kind.
    pub(super) async fn aside<T: Send + 'static>(
        self,
        kind: Work,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = self.app.clone();
        app.lanes.of(kind).run(move || work(&self)).await
    }

    pub(super) async fn archive(self, release: Release) -> Result<Bytes, Problem> {
        if let Some(bytes) = self.snapshot.archives.read_at_once(&release) {
            return Ok(bytes);
        }
        let read = move |ask: &Self| Ok(ask.snapshot.archives.read(&release)?);
        self.aside(Work::Reading, read).await
    }

    /// As [`Self::aside`], but equal requests share one run, and `subject` can't take the whole lane.
    pub(super) async fn shared<T: Into<Computed>>(
        self,
        kind: Work,
        request: &HttpRequest,
        subject: Option<Subject>,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<Computed, Problem> {
        // The work holds the snapshot, so no other has its address meanwhile. A page names the host.
        let key = (request.method() != Method::POST).then(|| {
            let (connection, snapshot) = (request.connection_info(), Arc::as_ptr(&self.snapshot));
            let (scheme, host) = (connection.scheme(), connection.host());
            format!("{snapshot:p} {scheme:?} {host:?} {}", request.uri())
        });
        let release = match &subject {
            Some(Subject::Version(id)) => {
                self.snapshot.entry(id).and_then(|it| it.record.release())
            }
            _ => None,
        };
        // Reading a large version takes hundreds of megabytes, so few may be read at once.
        let is_large = release.is_some_and(|it| it.size > limits::LARGE_ARCHIVE_BYTES as u64);
        let kind = if is_large { Work::Computing } else { kind };
        let lanes = self.app.lanes.clone();
        let work = move || work(&self).map(Into::into);
        lanes.share(Job { kind, key, subject }, work).await
    }

    /// As [`Self::shared`], on the version that the request's path names.
    pub(super) async fn on_version(
        self,
        kind: Work,
        request: &HttpRequest,
        work: impl for<'a> FnOnce(Api<'a>, Entry<'a>) -> Result<Bytes, Problem> + Send + 'static,
    ) -> Result<Bytes, Problem> {
        let id = VersionId {
            name: segment(request, "name")?,
            version: segment(request, "version")?,
        };
        let subject = Subject::Version(id.clone());
        let work = move |ask: &Self| work(ask.api(), ask.api().entry(&id.name, &id.version)?);
        Ok(self.shared(kind, request, Some(subject), work).await?.body)
    }

    /// As [`Self::shared`], for an answer in JSON.
    pub(super) async fn json<T: Serialize>(
        self,
        kind: Work,
        request: &HttpRequest,
        subject: Option<Subject>,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Reply {
        let work = move |ask: &Self| reply::encode(&work(ask)?);
        Ok(reply::encoded(
            self.shared(kind, request, subject, work).await?.body,
        ))
    }
}

/// The relative link from a request's URL to the server's root.
pub(super) fn way_up(request: &HttpRequest) -> String {
    "../".repeat(request.uri().path().matches('/').count().saturating_sub(1))
}

/// A part of the path, decoded. A `+` stays one.
pub(super) fn segment_text(request: &HttpRequest, key: &str) -> String {
    percent_decode_str(request.match_info().query(key))
        .decode_utf8_lossy()
        .into_owned()
}

pub(super) fn segment<T: FromStr<Err = Invalid>>(
    request: &HttpRequest,
    key: &str,
) -> Result<T, Problem> {
    segment_text(request, key)
        .parse()
        .map_err(|invalid| Problem::new(Code::InvalidReference, invalid))
}

/// A request's query string.
pub(super) struct Query<'a>(&'a str);

impl<'a> Query<'a> {
    pub(super) fn of(request: &'a HttpRequest) -> Self {
        Self(request.query_string())
    }

    /// The value of `key`, unless it is absent or empty, as a form sends a field left blank.
    pub(super) fn text(&self, key: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.0.as_bytes());
        pairs
            .find(|(found, value)| found == key && !value.is_empty())
            .map(|(_, value)| value.into_owned())
    }

    pub(super) fn number(
        &self,
        key: &str,
        default: usize,
        within: std::ops::RangeInclusive<usize>,
    ) -> Result<usize, Problem> {
        let Some(text) = self.text(key) else {
            return Ok(default);
        };
        text.parse()
            .ok()
            .filter(|number| within.contains(number))
            .ok_or_else(|| {
                let detail = format!(
                    "`{key}` has to be a number from {} to {}",
                    within.start(),
                    within.end()
                );
                Problem::new(Code::InvalidRequest, detail)
            })
    }

    /// Every reference under `key`. A `+` is build metadata if that makes sense, and else a space.
    pub(super) fn references(&self, key: &str) -> Result<Vec<Reference>, Problem> {
        let raw = self
            .0
            .split('&')
            .filter_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let parse = |raw: &str| {
            percent_decode_str(raw)
                .decode_utf8_lossy()
                .parse::<Reference>()
        };
        let references = raw.map(|raw| parse(raw).or_else(|_| parse(&raw.replace('+', " "))));
        let references: Vec<_> = references
            .collect::<Result<_, _>>()
            .map_err(|invalid| Problem::new(Code::InvalidReference, invalid))?;
        if references.is_empty() {
            return Err(Problem::new(
                Code::InvalidRequest,
                format!("`{key}` is missing; add ?{key}=name:range"),
            ));
        }
        Ok(references)
    }

    pub(super) fn reference(&self, key: &str) -> Result<Reference, Problem> {
        let [reference] = <[Reference; 1]>::try_from(self.references(key)?)
            .map_err(|_| Problem::new(Code::InvalidRequest, format!("give `{key}` once")))?;
        Ok(reference)
    }

    pub(super) fn filter(&self, default_limit: usize) -> Result<Filter, Problem> {
        let kind = self
            .text("kind")
            .map(|kind| Kind::from_str(&kind, true))
            .transpose();
        let Span { offset, limit } = self.span(default_limit, Filter::LONGEST_PAGE)?;
        Ok(Filter {
            kind: kind.map_err(|_| {
                Problem::new(Code::InvalidRequest, "`kind` has to be helm, dm or kcl")
            })?,
            keyword: self.text("keyword"),
            offset,
            limit,
        })
    }

    pub(super) fn span(&self, default_limit: usize, longest: usize) -> Result<Span, Problem> {
        Ok(Span {
            offset: self.number("offset", 0, 0..=u32::MAX as usize)?,
            limit: self.number("limit", default_limit, 1..=longest)?,
        })
    }
}

/// A request's body, for a route that keeps it.
pub(super) async fn body(app: &App, payload: web::Payload) -> Result<Bytes, Problem> {
    let mut body = Vec::new();
    let keep = |piece: &[u8]| body.extend_from_slice(piece);
    receive(app, payload, limits::BODY_BYTES, keep).await?;
    Ok(body.into())
}

/// Hands a request's body to `take` piece by piece, if it is within `limit` and comes in time.
pub(super) async fn receive(
    app: &App,
    payload: web::Payload,
    limit: usize,
    mut take: impl FnMut(&[u8]),
) -> Result<(), Problem> {
    let all = async {
        let (mut body, mut size) = (pin!(BodyStream::new(payload)), 0);
        while let Some(piece) = poll_fn(|context| body.as_mut().poll_next(context)).await {
            let piece = piece.map_err(|error| Problem::new(Code::InvalidRequest, error))?;
            size += piece.len();
            if size > limit {
                let detail = format!("the body is over the limit of {}", limits::size(limit));
                return Err(Problem::new(Code::BodyTooLarge, detail));
            }
            take(&piece);
        }
        Ok(())
    };
    let patience = app.options.client_timeout;
    tokio::time::timeout(patience, all).await.map_err(|_| {
        let detail = format!("sending the body is over the limit of {patience:?}");
        Problem::new(Code::TooSlow, detail)
    })?
}
