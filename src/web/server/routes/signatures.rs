//! The routes for public keys and signatures, and the signing that other routes ask for.

use std::sync::Arc;

use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use charthouse_core::{Digest, Name, VersionId};

use crate::{
    api::{Problem, ProblemCode, SignatureList},
    registry::{
        signing::{KeyList, PrivateKey},
        snapshot::Signatures,
    },
    web::server::{
        cache::DependsOnKeys,
        context::RequestContext,
        params::{VersionPath, path_param_text},
        pools::Workload,
        reply::{self, Reply},
    },
};

/// Signs for one request, with the same keys from start to finish.
#[derive(Clone)]
pub(super) struct Signer {
    context: RequestContext,
    keys: Vec<PrivateKey>,
}

impl Signer {
    /// Also keeps the response to `request` out of the response cache.
    pub(super) fn new(context: &RequestContext, request: &HttpRequest) -> Result<Self, Problem> {
        request.extensions_mut().insert(DependsOnKeys);
        let app = &context.app;
        let keys = app.options.signing.keys(&app.config.load().key_files);
        let unreadable = || {
            let detail = "a signing key of this registry can't be read; see the server's log";
            Problem::new(ProblemCode::NotReady, detail)
        };
        Ok(Self {
            keys: keys.ok_or_else(unreadable)?,
            context: context.clone(),
        })
    }

    pub(super) fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Returns the signatures of a version, unless it has no archive or there is no key.
    pub(super) async fn sign(self, id: VersionId) -> Result<Option<Arc<Signatures>>, Problem> {
        self.run(Workload::Reading, move |context, keys| {
            let cache = &context.app.options.signing.cache;
            cache.of_version(context.snapshot.version(&id)?, keys)
        })
        .await
    }

    /// Returns the signatures of the version of `name` that has the manifest or blob `digest`.
    pub(super) async fn find(
        self,
        name: &Name,
        digest: Digest,
    ) -> Result<Option<Arc<Signatures>>, Problem> {
        let type_name = name.clone();
        let known = self.clone().run(Workload::Reading, move |context, keys| {
            let package_type = context.snapshot.find_type(type_name.as_str()).ok()?;
            (context.app.options.signing.cache).find_known(package_type, digest, keys)
        });
        if let Some(signatures) = known.await? {
            return Ok(Some(signatures));
        }
        // A search may take seconds, so it must not hold up the downloads in the reading pool.
        let type_name = name.clone();
        self.run(Workload::Describing, move |context, keys| {
            let package_type = context.snapshot.find_type(type_name.as_str()).ok()?;
            (context.app.options.signing.cache).search(package_type, digest, keys)
        })
        .await
    }

    async fn run(
        self,
        workload: Workload,
        work: impl FnOnce(&RequestContext, &[PrivateKey]) -> Option<Arc<Signatures>> + Send + 'static,
    ) -> Result<Option<Arc<Signatures>>, Problem> {
        let Self { context, keys } = self;
        if keys.is_empty() {
            return Ok(None);
        }
        (context.run_blocking(workload, move |context| Ok(work(context, &keys)))).await
    }
}

/// Returns the registry's public keys, as a keyring for Helm or in PEM format for cosign.
#[utoipa::path(
    get, path = "/keys/{file}",
    params(("file" = String, Path, description = "`helm.gpg` or `cosign.pub`", example = "cosign.pub")),
    responses((status = 200, description = "The keys", content(("application/octet-stream"), ("text/plain")))),
)]
pub(in crate::web::server) async fn keys(context: RequestContext, request: HttpRequest) -> Reply {
    let not_found = |detail| Problem::new(ProblemCode::FileNotFound, detail);
    let file = path_param_text(&request, "file")?;
    let list = (KeyList::ALL.into_iter())
        .find(|list| list.file_name() == file)
        .ok_or_else(|| not_found("the public keys are in helm.gpg and cosign.pub"))?;
    let Signer { context, keys } = Signer::new(&context, &request)?;
    if keys.is_empty() {
        return Err(not_found(
            "this registry has no signing key; start its server with --signing-key",
        ));
    }
    let content = context.run_blocking(Workload::Reading, move |_| Ok(list.content(&keys)));
    Ok(HttpResponse::Ok()
        .content_type(list.media_type())
        .body(content.await?))
}

/// Returns a version's signatures, one for each of the registry's keys.
#[utoipa::path(
    get, path = "/api/v1/types/{name}/{version}/signatures", params(VersionPath),
    responses((status = 200, description = "The signatures", body = SignatureList)),
)]
pub(in crate::web::server) async fn signatures(
    context: RequestContext,
    request: HttpRequest,
) -> Reply {
    let VersionPath { name, version } = VersionPath::parse(&request)?;
    let entry = context.api().get_version(&name, &version)?;
    context.api().require_archive(entry)?;
    let signed = Signer::new(&context, &request)?.sign(entry.record.id.clone());
    let bundles = (signed.await?.iter())
        .flat_map(|signatures| &signatures.bundles)
        .map(|bundle| serde_json::from_slice(bundle))
        .collect::<Result<_, _>>()
        .map_err(|error| Problem::new(ProblemCode::Internal, error))?;
    reply::json(&SignatureList { bundles })
}
