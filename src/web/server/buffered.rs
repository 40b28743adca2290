//! A fully buffered response, and its handling of conditional requests, byte ranges and gzip.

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
use charthouse_core::Digest;
use flate2::{Compression, write::GzEncoder};
use tokio::sync::OnceCell;

use super::{
    downloads::Download,
    pools::{Pools, Workload},
    reply::{self, ChunkedBody},
};
use crate::api::{Problem, ProblemCode};

/// Hashing a body up to this size is faster than handing it to another thread.
const SMALL_BODY_BYTES: usize = 32 * 1024;
/// A smaller body already fits in one packet, so it is not compressed.
const MIN_COMPRESSED_BYTES: usize = 1024;

/// A successful response or a redirect, held in memory so that it can be sent repeatedly.
pub(super) struct BufferedResponse {
    status: StatusCode,
    headers: Vec<(HeaderName, HeaderValue)>,
    chunks: Arc<[Bytes]>,
    /// The SHA-256 of the body, so that it is the same on every replica. A redirect has no ETag.
    etag: Option<HeaderValue>,
    /// The compressed body, computed on first use. `None` if this body is never compressed.
    gzip: Option<OnceCell<Bytes>>,
    download: Option<Download>,
}

/// Returns the strong ETag for a body with `digest`.
pub(super) fn strong_etag(digest: Digest) -> HeaderValue {
    let mut text = [b'"'; 66];
    hex::encode_to_slice(digest.as_bytes(), &mut text[1..65]).expect("a byte takes two digits");
    HeaderValue::from_bytes(&text).expect("hex digits are valid in a header")
}

/// Returns whether a body of this type may be compressed. Archives are already compressed, and OCI
/// clients check a manifest's length.
fn is_compressible(content_type: &[u8]) -> bool {
    let prefixes = [
        "text/",
        "application/json",
        "application/atom+xml",
        "application/schema+json",
        "application/openmetrics-text",
        "image/svg+xml",
    ];
    (prefixes.iter()).any(|prefix| content_type.starts_with(prefix.as_bytes()))
}

impl BufferedResponse {
    /// Reads the whole body of `response`, and computes an ETag if the route didn't set one.
    pub(super) async fn from_response(
        response: HttpResponse,
        pools: &Pools,
    ) -> Result<Self, Problem> {
        let (mut head, body) = response.into_parts();
        let (mut body, mut chunks) = (pin!(body), Vec::new());
        while let Some(chunk) = poll_fn(|context| body.as_mut().poll_next(context)).await {
            chunks.push(chunk.map_err(|error| Problem::new(ProblemCode::Internal, error))?);
        }
        let size = total_len(&chunks);
        let (chunks, status): (Arc<[Bytes]>, _) = (chunks.into(), head.status());
        let download = head.extensions_mut().remove();
        let headers = head.headers_mut();
        let etag = match headers.remove(header::ETAG).next() {
            None if status == StatusCode::OK => {
                let chunks = chunks.clone();
                let hash = move || Ok(strong_etag(Digest::of_parts(chunks.iter())));
                Some(match size <= SMALL_BODY_BYTES {
                    true => hash()?,
                    false => pools.get(Workload::Reading).run(hash).await?,
                })
            }
            existing => existing,
        };
        let is_text = (headers.get(header::CONTENT_TYPE))
            .is_some_and(|value| is_compressible(value.as_bytes()));
        let should_compress = is_text && size >= MIN_COMPRESSED_BYTES;
        if should_compress {
            headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
        } else if !is_text && etag.is_some() {
            headers.insert(header::ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        }
        Ok(Self {
            status,
            headers: (headers.iter())
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            chunks,
            etag,
            gzip: should_compress.then(OnceCell::new),
            download,
        })
    }

    /// Returns whether the body is an archive, which is cheap to read from disk again.
    pub(super) fn is_archive(&self) -> bool {
        let is_binary = |value: &HeaderValue| {
            value == "application/gzip" || value == "application/octet-stream"
        };
        (self.headers.iter()).any(|(name, value)| name == header::CONTENT_TYPE && is_binary(value))
    }

    /// Estimates the memory, in bytes, that caching this response takes.
    pub(super) fn weight(&self) -> usize {
        let size = total_len(&self.chunks);
        let body = match self.chunks.len() {
            // Doubled to allow for heap fragmentation and for the compressed copy.
            1 => 2 * size,
            // A Helm index shares its chunks with the snapshot, and must fit in the cache however
            // large it is.
            _ => (size / 6).min(2 << 20),
        };
        512 + body
    }

    /// Builds the response to `request`, and counts it if it is a download by `caller`.
    pub(super) async fn respond_to(
        &self,
        request: &HttpRequest,
        caller: Option<&Arc<str>>,
        pools: &Pools,
    ) -> HttpResponse {
        let response = self.negotiate(request, pools).await;
        if let Some(download) = &self.download {
            download.count(request, &response, caller);
        }
        response
    }

    /// Builds the response to `request`: 304, a byte range, the gzipped body or the plain body.
    async fn negotiate(&self, request: &HttpRequest, pools: &Pools) -> HttpResponse {
        let Some(etag) = &self.etag else {
            return self.response(self.status, None, self.full_body());
        };
        let gzip = self.gzip.as_ref().filter(|_| accepts_gzip(request));
        // The compressed bytes may differ between Charthouse releases, so their ETag is weak.
        let weak =
            gzip.and_then(|_| HeaderValue::from_bytes(&[b"W/", etag.as_bytes()].concat()).ok());
        if matches_if_none_match(request, etag) {
            let etag = weak.as_ref().unwrap_or(etag);
            return self.response(StatusCode::NOT_MODIFIED, Some(etag), BoxBody::new(()));
        }
        if let Some(partial) = self.range_response(request, etag) {
            return partial;
        }
        if let Some(gzip) = gzip {
            let chunks = self.chunks.clone();
            let compress = move || {
                compress(&chunks).map_err(|error| Problem::new(ProblemCode::Internal, error))
            };
            // The responses that deployments need are small, and must not queue behind pages.
            let is_small = total_len(&self.chunks) <= SMALL_BODY_BYTES;
            let workload = if is_small {
                Workload::Reading
            } else {
                Workload::Describing
            };
            // If the server is too busy to compress, it sends the body uncompressed.
            let compress = async || {
                pools
                    .response_budget
                    .charge(pools.get(workload).run(compress).await?)
            };
            // The box keeps this work from making every request's future larger.
            if let Ok(bytes) = Box::pin(gzip.get_or_try_init(compress)).await {
                let mut response = self.response(self.status, weak.as_ref(), bytes.clone().boxed());
                (response.headers_mut())
                    .insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
                return response;
            }
        }
        self.response(self.status, Some(etag), self.full_body())
    }

    fn full_body(&self) -> BoxBody {
        match &*self.chunks {
            [one] => one.clone().boxed(),
            many => ChunkedBody::from(many.to_vec()).boxed(),
        }
    }

    /// Builds the response to a `Range` header. Returns `None` for several ranges or a malformed
    /// one, since HTTP allows a server to ignore the header.
    fn range_response(&self, request: &HttpRequest, etag: &HeaderValue) -> Option<HttpResponse> {
        let headers = request.headers();
        let applies = headers.contains_key(header::RANGE)
            && request.method() == Method::GET
            && headers
                .get(header::IF_RANGE)
                .is_none_or(|value| value == etag);
        let header::Range::Bytes(ranges) =
            applies.then(|| header::Range::parse(request).ok())??
        else {
            return None;
        };
        let ([requested], [bytes]) = (&*ranges, &*self.chunks) else {
            return None;
        };
        let size = bytes.len() as u64;
        let range = requested.to_satisfiable_range(size);
        let mut response = match range {
            Some((first, last)) => {
                let partial = bytes.slice(first as usize..=last as usize);
                self.response(StatusCode::PARTIAL_CONTENT, Some(etag), partial.boxed())
            }
            None => {
                let detail = format!("the range is past the end; the body has only {size} bytes");
                reply::error_for_path(
                    request.path(),
                    Problem::new(ProblemCode::InvalidRange, detail),
                )
            }
        };
        let content_range = ContentRangeSpec::Bytes {
            range,
            instance_length: Some(size),
        };
        (response.headers_mut()).insert(
            header::CONTENT_RANGE,
            content_range.to_string().try_into().ok()?,
        );
        Some(response)
    }

    fn response(
        &self,
        status: StatusCode,
        etag: Option<&HeaderValue>,
        body: BoxBody,
    ) -> HttpResponse {
        let mut response = HttpResponse::with_body(status, body);
        let headers = response.headers_mut();
        for (name, value) in &self.headers {
            headers.append(name.clone(), value.clone());
        }
        if let Some(etag) = etag {
            headers.insert(header::ETAG, etag.clone());
        }
        response
    }
}

fn total_len(chunks: &[Bytes]) -> usize {
    chunks.iter().map(Bytes::len).sum()
}

fn accepts_gzip(request: &HttpRequest) -> bool {
    let supported = [Encoding::gzip(), Encoding::identity()];
    request.headers().contains_key(header::ACCEPT_ENCODING)
        && AcceptEncoding::parse(request)
            .is_ok_and(|accepted| accepted.negotiate(supported.iter()) == Some(Encoding::gzip()))
}

/// Returns whether `If-None-Match` lists `etag`, as a weak or a strong ETag.
fn matches_if_none_match(request: &HttpRequest, etag: &HeaderValue) -> bool {
    let lists = request.headers().get_all(header::IF_NONE_MATCH);
    (lists.filter_map(|list| list.to_str().ok()))
        .flat_map(|list| list.split(',').map(str::trim))
        .any(|listed| listed == "*" || listed.trim_start_matches("W/") == etag)
}

fn compress(chunks: &[Bytes]) -> io::Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(4));
    chunks
        .iter()
        .try_for_each(|chunk| encoder.write_all(chunk))?;
    Ok(encoder.finish()?.into_boxed_slice().into())
}
