//! A whole answer, and the forms in which a request can ask for it: not at all if it has it
//! already, in part, or compressed.

use std::{
    future::poll_fn,
    io::{self, Write},
    pin::pin,
    sync::Arc,
};

use actix_web::{
    HttpRequest, HttpResponse,
    body::{BoxBody, MessageBody},
    http::{
        Method, StatusCode,
        header::{
            self, AcceptEncoding, ContentRangeSpec, Encoding, Header, HeaderName, HeaderValue,
        },
    },
};
use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use tokio::sync::OnceCell;

use super::{
    lanes::{Lanes, Work},
    reply::{self, Pieces},
};
use crate::{
    api::{Code, Problem},
    domain::Digest,
};

/// A body up to this size is hashed sooner than another thread could be woken.
const SHORT_BYTES: usize = 32 * 1024;
/// A shorter body fits in one packet as it is.
const WORTH_COMPRESSING_BYTES: usize = 1024;

pub(super) struct Content {
    status: StatusCode,
    headers: Vec<(HeaderName, HeaderValue)>,
    pieces: Arc<[Bytes]>,
    /// The body's SHA-256, so every replica gives the same. A redirect has none.
    tag: Option<HeaderValue>,
    /// `None` for what is never compressed.
    gzip: Option<OnceCell<Bytes>>,
}

/// The strong entity tag of a body that has `digest`.
pub(super) fn tag_of(digest: Digest) -> HeaderValue {
    HeaderValue::try_from(format!("\"{digest}\"")).expect("digits may be in a header")
}

/// Archives are compressed already, and OCI clients hold a manifest to its length.
fn is_text(content_type: &[u8]) -> bool {
    let starts = [
        "text/",
        "application/json",
        "application/schema+json",
        "application/openmetrics-text",
        "image/svg+xml",
    ];
    (starts.iter()).any(|start| content_type.starts_with(start.as_bytes()))
}

impl Content {
    pub(super) async fn of(response: HttpResponse, lanes: &Lanes) -> Result<Self, Problem> {
        let (mut head, body) = response.into_parts();
        let (mut body, mut pieces) = (pin!(body), Vec::new());
        while let Some(piece) = poll_fn(|context| body.as_mut().poll_next(context)).await {
            pieces.push(piece.map_err(|error| Problem::new(Code::Internal, error))?);
        }
        let size = size_of_all(&pieces);
        let (pieces, status): (Arc<[Bytes]>, _) = (pieces.into(), head.status());
        let headers = head.headers_mut();
        let tag = match headers.remove(header::ETAG).next() {
            None if status == StatusCode::OK => {
                let pieces = pieces.clone();
                let hash = move || Ok(tag_of(Digest::of_parts(pieces.iter())));
                Some(match size <= SHORT_BYTES {
                    true => hash()?,
                    false => lanes.of(Work::Reading).run(hash).await?,
                })
            }
            known => known,
        };
        let is_text = (headers.get(header::CONTENT_TYPE)).is_some_and(|it| is_text(it.as_bytes()));
        let compresses = is_text && size >= WORTH_COMPRESSING_BYTES;
        if compresses {
            headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
        } else if !is_text && tag.is_some() {
            headers.insert(header::ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        }
        Ok(Self {
            status,
            headers: (headers.iter())
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            pieces,
            tag,
            gzip: compresses.then(OnceCell::new),
        })
    }

    /// Whether it is bytes from the disk, which cost little to read again.
    pub(super) fn is_archive(&self) -> bool {
        let is_binary =
            |it: &HeaderValue| it == "application/gzip" || it == "application/octet-stream";
        (self.headers.iter()).any(|(name, value)| name == header::CONTENT_TYPE && is_binary(value))
    }

    /// About how much memory keeping it takes.
    pub(super) fn weight(&self) -> usize {
        let size = size_of_all(&self.pieces);
        let body = match self.pieces.len() {
            // Bodies of all sizes leave gaps between them, and may be held compressed too.
            1 => 2 * size,
            // An index shares its pieces with the snapshot, and has to be kept however large it is.
            _ => (size / 6).min(2 << 20),
        };
        512 + body
    }

    pub(super) async fn answer(&self, request: &HttpRequest, lanes: &Lanes) -> HttpResponse {
        let Some(tag) = &self.tag else {
            return self.response(self.status, None, self.whole());
        };
        let gzip = self.gzip.as_ref().filter(|_| takes_gzip(request));
        // The compressed bytes may differ between releases, which a weak tag allows.
        let weak =
            gzip.and_then(|_| HeaderValue::from_bytes(&[b"W/", tag.as_bytes()].concat()).ok());
        if has_already(request, tag) {
            let tag = weak.as_ref().unwrap_or(tag);
            return self.response(StatusCode::NOT_MODIFIED, Some(tag), BoxBody::new(()));
        }
        if let Some(part) = self.part(request, tag) {
            return part;
        }
        if let Some(gzip) = gzip {
            let pieces = self.pieces.clone();
            let compress = move || compress(&pieces).map_err(|it| Problem::new(Code::Internal, it));
            // What a deploy asks for is short, and must not wait behind pages.
            let is_short = size_of_all(&self.pieces) <= SHORT_BYTES;
            let work = if is_short {
                Work::Reading
            } else {
                Work::Describing
            };
            // A server too busy to compress can still send.
            let compress = async || lanes.unsent.count(lanes.of(work).run(compress).await?);
            if let Ok(bytes) = gzip.get_or_try_init(compress).await {
                let mut response = self.response(self.status, weak.as_ref(), bytes.clone().boxed());
                (response.headers_mut())
                    .insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
                return response;
            }
        }
        self.response(self.status, Some(tag), self.whole())
    }

    fn whole(&self) -> BoxBody {
        match &*self.pieces {
            [one] => one.clone().boxed(),
            many => Pieces::from(many.to_vec()).boxed(),
        }
    }

    /// The answer to `Range`. HTTP lets a server ignore it, as this does with several or a malformed one.
    fn part(&self, request: &HttpRequest, tag: &HeaderValue) -> Option<HttpResponse> {
        let headers = request.headers();
        let applies = headers.contains_key(header::RANGE)
            && request.method() == Method::GET
            && headers.get(header::IF_RANGE).is_none_or(|it| it == tag);
        let header::Range::Bytes(ranges) =
            applies.then(|| header::Range::parse(request).ok())??
        else {
            return None;
        };
        let ([wanted], [bytes]) = (&*ranges, &*self.pieces) else {
            return None;
        };
        let size = bytes.len() as u64;
        let range = wanted.to_satisfiable_range(size);
        let mut response = match range {
            Some((first, last)) => {
                let part = bytes.slice(first as usize..=last as usize);
                self.response(StatusCode::PARTIAL_CONTENT, Some(tag), part.boxed())
            }
            None => {
                let detail = format!("there are only {size} bytes");
                reply::refusal(request.path(), Problem::new(Code::InvalidRange, detail))
            }
        };
        let span = ContentRangeSpec::Bytes {
            range,
            instance_length: Some(size),
        };
        (response.headers_mut()).insert(header::CONTENT_RANGE, span.to_string().try_into().ok()?);
        Some(response)
    }

    fn response(
        &self,
        status: StatusCode,
        tag: Option<&HeaderValue>,
        body: BoxBody,
    ) -> HttpResponse {
        let mut response = HttpResponse::with_body(status, body);
        let headers = response.headers_mut();
        for (name, value) in &self.headers {
            headers.append(name.clone(), value.clone());
        }
        if let Some(tag) = tag {
            headers.insert(header::ETAG, tag.clone());
        }
        response
    }
}

fn size_of_all(pieces: &[Bytes]) -> usize {
    pieces.iter().map(Bytes::len).sum()
}

fn takes_gzip(request: &HttpRequest) -> bool {
    let offers = [Encoding::gzip(), Encoding::identity()];
    request.headers().contains_key(header::ACCEPT_ENCODING)
        && AcceptEncoding::parse(request)
            .is_ok_and(|accepted| accepted.negotiate(offers.iter()) == Some(Encoding::gzip()))
}

/// Whether `If-None-Match` lists `tag`, weak or strong.
fn has_already(request: &HttpRequest, tag: &HeaderValue) -> bool {
    let lists = request.headers().get_all(header::IF_NONE_MATCH);
    (lists.filter_map(|list| list.to_str().ok()))
        .flat_map(|list| list.split(',').map(str::trim))
        .any(|held| held == "*" || held.trim_start_matches("W/") == tag)
}

fn compress(pieces: &[Bytes]) -> io::Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(4));
    pieces
        .iter()
        .try_for_each(|piece| encoder.write_all(piece))?;
    Ok(encoder.finish()?.into_boxed_slice().into())
}
