//! The registries of one server, and which of them a path is for.

mod directory;

use std::sync::Arc;

use actix_web::http::header::HeaderMap;
use charthouse_core::Digest;

pub(super) use self::directory::Directory;
use super::{
    access::Caller,
    app::{AppState, Shared},
    auth,
    metrics::Metrics,
    oidc::Refusal,
    own_paths::is_own_path,
};

pub(super) struct Host {
    pub(super) shared: Shared,
    pub(super) registries: Registries,
    /// Counts the requests that reach no registry, if there are several.
    pub(super) metrics: Metrics,
}

pub(super) enum Registries {
    /// The registry of `serve SOURCE`, which has all the paths.
    Single(Arc<AppState>),
    Named(Arc<Directory>),
}

/// What a request's path is for.
pub(super) enum Destination<'a> {
    Registry {
        app: Arc<AppState>,
        /// The length of the part of the path that only names the registry.
        prefix_length: usize,
    },
    /// One of the server's own routes.
    Server(&'a Arc<Directory>),
    /// A registry that doesn't exist.
    Unknown,
}

impl Host {
    /// Returns who sent a request, or why its token is refused. Without a token, the caller has no
    /// names.
    pub(super) async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        let Some(token) = auth::credential(headers).filter(|_| self.has_logins()) else {
            return Ok(Caller::default());
        };
        let directory = match &self.registries {
            Registries::Named(directory) => Some(directory),
            Registries::Single(_) => None,
        };
        let listed = || (self.shared.options.tokens.as_ref())?.find(&Digest::of(&token));
        if let Some(login) =
            (directory.and_then(|directory| directory.cached_login(&token))).or_else(listed)
        {
            return Ok(login.into());
        }
        let identities = directory.ok_or(Refusal::NotListed)?.identities();
        // The box keeps this rare work from making every request's future larger.
        (Box::pin(identities.verify(&token)).await).map(Caller::from)
    }

    /// Returns whether any credentials could be valid.
    pub(super) fn has_logins(&self) -> bool {
        self.shared.options.tokens.is_some()
            || matches!(&self.registries, Registries::Named(directory) if !directory.identities().is_empty())
    }

    pub(super) fn destination(&self, path: &str) -> Destination<'_> {
        let directory = match &self.registries {
            Registries::Single(app) => {
                return Destination::Registry {
                    app: app.clone(),
                    prefix_length: 0,
                };
            }
            Registries::Named(directory) if is_own_path(path) => {
                return Destination::Server(directory);
            }
            Registries::Named(directory) => directory,
        };
        // An OCI repository's name starts with the registry's, so that path stays as it is.
        let oci_path = path.strip_prefix("/v2/");
        let name = oci_path
            .or(path.strip_prefix('/'))
            .and_then(|path| path.split('/').next());
        match name.and_then(|name| Some((name, directory.get(name)?))) {
            Some((_, app)) if oci_path.is_some() => Destination::Registry {
                app,
                prefix_length: 0,
            },
            Some((name, app)) => Destination::Registry {
                app,
                prefix_length: 1 + name.len(),
            },
            None => Destination::Unknown,
        }
    }

    pub(super) fn apps(&self) -> Vec<Arc<AppState>> {
        match &self.registries {
            Registries::Single(app) => vec![app.clone()],
            Registries::Named(directory) => directory.all(),
        }
    }
}
