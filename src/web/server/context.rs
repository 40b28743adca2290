//! What handlers read from a request: its snapshot and its body.

use std::{
    future::{Ready, poll_fn, ready},
    pin::pin,
    sync::Arc,
};

use actix_web::{
    FromRequest, HttpMessage, HttpRequest,
    body::{BodyStream, MessageBody},
    dev::Payload,
    http::Method,
    web,
};
use bytes::Bytes;
use charthouse_core::{VersionId, limits};
use serde::Serialize;

use super::{
    AppState,
    access::Caller,
    options::ServerOptions,
    params::VersionPath,
    pools::{Job, Subject, Workload},
    reply::{self, Reply},
    single_flight::SharedResponse,
};
use crate::{
    api::{Api, ArchiveLinks, Problem, ProblemCode},
    registry::{
        snapshot::{Snapshot, SnapshotVersion},
        store::StoredArchive,
    },
    web::pages::relative_root,
};

/// The context of one request. It uses the same snapshot from start to finish.
#[derive(Clone)]
pub(super) struct RequestContext {
    pub(super) app: Arc<AppState>,
    pub(super) snapshot: Arc<Snapshot>,
    /// The URL of the server's root: the public URL, or else one relative to the request's URL.
    pub(super) root: String,
}

impl FromRequest for RequestContext {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let app = request.app_data::<web::Data<AppState>>();
        let context = app.and_then(|app| Self::new(app, request));
        ready(context.ok_or_else(|| {
            let detail = match app.and_then(|app| app.sync_state.status().sync_error) {
                Some(error) => format!("the first sync failed, and will be tried again: {error}"),
                None => "the first sync is in progress; try again when it has finished".to_owned(),
            };
            Problem::new(ProblemCode::NotReady, detail)
        }))
    }
}

impl RequestContext {
    /// Returns `None` if the registry serves no snapshot yet.
    pub(super) fn new(app: &Arc<AppState>, request: &HttpRequest) -> Option<Self> {
        Some(Self {
            snapshot: app.snapshot.load_full()?,
            root: (app.public_url()).unwrap_or_else(|| relative_root(request.path())),
            app: app.clone(),
        })
    }

    pub(super) fn api(&self) -> Api<'_> {
        Api {
            snapshot: &self.snapshot,
            links: ArchiveLinks::UnderRoot(&self.root),
        }
    }

    /// Returns whether the registry's readers include the caller by name, and not only as anyone.
    pub(super) fn is_listed_reader(&self, request: &HttpRequest) -> bool {
        (request.extensions().get::<Caller>())
            .is_some_and(|caller| self.app.config.load().read.lists(caller))
    }

    /// Runs `work` in the pool for `workload`, so that it doesn't block the HTTP worker.
    pub(super) async fn run_blocking<T: Send + 'static>(
        self,
        workload: Workload,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = self.app.clone();
        app.pools.get(workload).run(move || work(&self)).await
    }

    /// Reads an archive, in the reading pool unless it is available without blocking.
    pub(super) async fn read_archive(self, release: StoredArchive) -> Result<Bytes, Problem> {
        if let Some(bytes) = self.snapshot.archives.read_nonblocking(&release) {
            return Ok(bytes);
        }
        let read = move |context: &Self| Ok(context.snapshot.archives.read(&release)?);
        self.run_blocking(Workload::Reading, read).await
    }

    /// Runs `work` like [`Self::run_blocking`], but identical concurrent requests share one run,
    /// and requests for one `subject` may use at most half of the pool.
    pub(super) async fn run_shared<T: Into<SharedResponse>>(
        self,
        workload: Workload,
        request: &HttpRequest,
        subject: Option<Subject>,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<SharedResponse, Problem> {
        // The work keeps the snapshot alive, so its address can't be reused meanwhile. The host is
        // part of the key because pages contain it, and pages also show more to a listed reader.
        let key = (request.method() != Method::POST).then(|| {
            let (connection, snapshot) = (request.connection_info(), Arc::as_ptr(&self.snapshot));
            let (scheme, host) = (connection.scheme(), connection.host());
            let (is_listed, uri) = (self.is_listed_reader(request), request.uri());
            format!("{snapshot:p} {scheme:?} {host:?} {is_listed} {uri}")
        });
        let release = match &subject {
            Some(Subject::Version(id)) => self
                .snapshot
                .version(id)
                .and_then(|entry| entry.record.archive()),
            _ => None,
        };
        // Reading a large version takes hundreds of megabytes, so it uses the computing
        // pool, which runs few jobs at once.
        let is_large =
            release.is_some_and(|release| release.size > limits::LARGE_ARCHIVE_BYTES as u64);
        let workload = if is_large {
            Workload::Computing
        } else {
            workload
        };
        let pools = self.app.pools.clone();
        let subject = subject.map(|subject| (self.app.name.clone(), subject));
        let work = move || work(&self).map(Into::into);
        let job = Job {
            workload,
            key,
            subject,
        };
        pools.run_shared(job, work).await
    }

    /// Runs `work` like [`Self::run_shared`], on the version named in the request's path.
    pub(super) async fn run_on_version(
        self,
        workload: Workload,
        request: &HttpRequest,
        work: impl for<'a> FnOnce(Api<'a>, SnapshotVersion<'a>) -> Result<Bytes, Problem>
        + Send
        + 'static,
    ) -> Result<Bytes, Problem> {
        let VersionPath { name, version } = VersionPath::parse(request)?;
        (self.run_on_id(workload, request, VersionId { name, version }, work)).await
    }

    /// Runs `work` like [`Self::run_shared`], on the version `id`.
    pub(super) async fn run_on_id(
        self,
        workload: Workload,
        request: &HttpRequest,
        id: VersionId,
        work: impl for<'a> FnOnce(Api<'a>, SnapshotVersion<'a>) -> Result<Bytes, Problem>
        + Send
        + 'static,
    ) -> Result<Bytes, Problem> {
        let subject = Subject::Version(id.clone());
        let work = move |context: &Self| {
            work(
                context.api(),
                context.api().get_version(&id.name, &id.version)?,
            )
        };
        let response = self.run_shared(workload, request, Some(subject), work);
        Ok(response.await?.body)
    }

    /// Runs `work` like [`Self::run_shared`], and responds with its result as JSON.
    pub(super) async fn run_json<T: Serialize>(
        self,
        workload: Workload,
        request: &HttpRequest,
        subject: Option<Subject>,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Reply {
        let work = move |context: &Self| reply::encode(&work(context)?);
        let response = self.run_shared(workload, request, subject, work).await?;
        Ok(reply::json_response(response.body))
    }
}

/// Reads a request's whole body into memory.
pub(super) async fn read_body(app: &AppState, payload: web::Payload) -> Result<Bytes, Problem> {
    let mut body = Vec::new();
    let append = |chunk: &[u8]| body.extend_from_slice(chunk);
    stream_body(&app.options, payload, limits::BODY_BYTES, append).await?;
    Ok(body.into())
}

/// Passes a request's body to `on_chunk` as it arrives. Fails if it exceeds `limit` bytes or the
/// client timeout.
pub(super) async fn stream_body(
    options: &ServerOptions,
    payload: web::Payload,
    limit: usize,
    mut on_chunk: impl FnMut(&[u8]),
) -> Result<(), Problem> {
    let read_all = async {
        let (mut body, mut size) = (pin!(BodyStream::new(payload)), 0);
        while let Some(chunk) = poll_fn(|context| body.as_mut().poll_next(context)).await {
            let chunk = chunk.map_err(|error| Problem::new(ProblemCode::InvalidRequest, error))?;
            size += chunk.len();
            if size > limit {
                let detail = format!(
                    "the body is over the limit of {}",
                    limits::format_size(limit)
                );
                return Err(Problem::new(ProblemCode::BodyTooLarge, detail));
            }
            on_chunk(&chunk);
        }
        Ok(())
    };
    let timeout = options.client_timeout;
    tokio::time::timeout(timeout, read_all).await.map_err(|_| {
        let detail = format!("the time taken to send the body is over the limit of {timeout:?}");
        Problem::new(ProblemCode::TooSlow, detail)
    })?
}
