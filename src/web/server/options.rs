//! The server's configuration, as given on the command line.

use std::{sync::Arc, time::Duration};

use actix_web::http::header::{CACHE_CONTROL, HeaderName, HeaderValue};

use super::{auth::Tokens, signing::Signing};
use crate::registry::peers::PeerSettings;

/// The server's configuration.
pub(crate) struct ServerOptions {
    pub(crate) listen: String,
    /// How long to wait between polls of the source. With zero, it syncs only on request, and
    /// with `None` it depends on the source.
    pub(crate) poll: Option<Duration>,
    /// The URL at which clients reach the server, with a trailing slash.
    pub(crate) public_url: Option<String>,
    /// An additional path prefix for OCI repositories, with no slash at either end.
    pub(crate) oci_prefix: Option<String>,
    /// Whether versions can change, in which case clients must not cache any response.
    pub(crate) is_preview: bool,
    /// The accepted tokens. With `None`, a single registry is open to anyone.
    pub(crate) tokens: Option<Tokens>,
    pub(crate) webhook_secret: Option<String>,
    pub(crate) signing: Signing,
    pub(crate) tls: Option<rustls::ServerConfig>,
    /// How long a client may take to send its headers or body, and how long it may stop reading.
    pub(crate) client_timeout: Duration,
    /// How long to keep serving after SIGTERM, so that load balancers can notice the shutdown.
    pub(crate) drain: Duration,
    pub(crate) peers: Arc<PeerSettings>,
}

/// How long a response stays valid.
#[derive(Clone, Copy)]
pub(super) enum Lifetime {
    /// The next commit may change it, so clients must revalidate it. This is the default.
    UntilNextCommit,
    Forever,
}

impl ServerOptions {
    /// Returns the `Cache-Control` header for a response. Unless it `is_open`, no shared cache may
    /// keep it.
    pub(super) fn cache_control(
        &self,
        is_open: bool,
        lifetime: Lifetime,
    ) -> (HeaderName, HeaderValue) {
        let value = match (!is_open, self.is_preview, lifetime) {
            (false, true, _) => "no-store",
            (false, false, Lifetime::Forever) => "public, max-age=31536000, immutable",
            (false, false, Lifetime::UntilNextCommit) => "no-cache",
            (true, true, _) => "private, no-store",
            (true, false, Lifetime::Forever) => "private, max-age=31536000, immutable",
            (true, false, Lifetime::UntilNextCommit) => "private, no-cache",
        };
        (CACHE_CONTROL, HeaderValue::from_static(value))
    }
}
