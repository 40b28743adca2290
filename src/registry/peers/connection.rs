//! Sends requests to one peer, within limits of time and size.

use std::{io::Read, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use arc_swap::ArcSwap;
use charthouse_core::{Digest, Name, limits, shorten};
use serde::de::DeserializeOwned;
use ureq::tls::RootCerts;
use url::Url;

use super::{
    secret::{PeerSecret, SIGNATURE_HEADER, random_digest},
    status::PeerState,
};
use crate::sys::net::DirectClient;

/// The start of the paths that peers request, below a registry's root.
pub(crate) const ROUTE_PREFIX: &str = "/api/v1/peer/";

/// How a server reaches its peers, and how it recognises them.
pub(crate) struct PeerSettings {
    pub(crate) urls: Vec<Url>,
    pub(crate) secret: Option<Arc<ArcSwap<PeerSecret>>>,
    /// The certificates to trust instead of the system's.
    pub(crate) roots: Option<Arc<ArcSwap<RootCerts>>>,
    /// The name that a peer's certificate must have, if that is not the host of its URL.
    pub(crate) tls_name: Option<String>,
    /// How long a new replica waits for peers that don't answer.
    pub(crate) timeout: Duration,
    pub(crate) instance: Digest,
}

impl PeerSettings {
    pub(crate) fn new_instance() -> Result<Digest> {
        random_digest()
    }
}

/// Why a peer's answer can't be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct PeerError {
    pub(super) state: PeerState,
    message: String,
}

impl PeerError {
    fn new(state: PeerState, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { state, message }
    }

    /// `cause` may quote what the peer sent, so it is shortened.
    pub(super) fn invalid(cause: impl std::fmt::Display) -> Self {
        let cause = shorten(&cause.to_string(), 200).replace(char::is_control, " ");
        let help = "check the peer with `charthouse verify`, or take it off the list";
        Self::new(PeerState::Invalid, format!("{cause}; {help}"))
    }

    fn unreachable(error: anyhow::Error) -> Self {
        Self::new(PeerState::Unreachable, format!("{error:#}"))
    }

    fn of_status(status: u16) -> Self {
        let (state, help) = match status {
            401 | 403 => (
                PeerState::Unauthorized,
                "give all replicas the same peer secret and the same registries, and check their clocks",
            ),
            404 => (PeerState::Unsupported, "check its URL, or upgrade it"),
            _ => (PeerState::Unreachable, "check its URL and its log"),
        };
        Self::new(state, format!("it answered with status {status}; {help}"))
    }
}

pub(super) struct Connection {
    settings: Arc<PeerSettings>,
    registry: Option<Name>,
    /// The URL of the peer's registry, with no slash at the end.
    pub(super) url: String,
    client: DirectClient,
}

fn new_client(settings: &PeerSettings) -> DirectClient {
    let roots = (settings.roots.as_ref()).map(|roots| RootCerts::clone(&roots.load()));
    let roots = roots.unwrap_or(RootCerts::PlatformVerifier);
    DirectClient::new(roots, settings.tls_name.clone())
}

impl Connection {
    pub(super) fn new(settings: Arc<PeerSettings>, server: &Url, registry: Option<&Name>) -> Self {
        let server = server.as_str().trim_end_matches('/');
        Self {
            url: registry.map_or_else(|| server.to_owned(), |name| format!("{server}/{name}")),
            registry: registry.cloned(),
            client: new_client(&settings),
            settings,
        }
    }

    pub(super) fn own_instance(&self) -> Digest {
        self.settings.instance
    }

    /// Requests `route` and parses the answer. Its size is subtracted from `budget`.
    pub(super) fn json<T: DeserializeOwned>(
        &mut self,
        route: &str,
        timeout: Duration,
        budget: &mut usize,
    ) -> Result<T, PeerError> {
        let body = self.get(route, timeout, *budget)?;
        *budget -= body.len();
        serde_json::from_slice(&body)
            .map_err(|error| PeerError::invalid(format!("its ledger can't be read: {error}")))
    }

    /// Requests `route`, which follows [`ROUTE_PREFIX`]. No redirect is followed.
    pub(super) fn get(
        &mut self,
        route: &str,
        timeout: Duration,
        max_bytes: usize,
    ) -> Result<Vec<u8>, PeerError> {
        let target = format!("{ROUTE_PREFIX}{route}");
        let secret = (self.settings.secret.as_ref()).map(|secret| secret.load_full());
        let signature = (secret.as_ref())
            .map(|secret| secret.sign_request(self.registry.as_ref(), &target))
            .transpose()
            .map_err(PeerError::unreachable)?;
        let header = (signature.as_deref()).map(|signature| (SIGNATURE_HEADER, signature));
        let url = format!("{}{target}", self.url);
        let sent = self.client.get(&url, header.as_slice(), timeout);
        // The certificates to trust may have been replaced since the client was made.
        let sent = sent.inspect_err(|_| self.client = new_client(&self.settings));
        let (head, body) = sent.map_err(PeerError::unreachable)?.into_parts();
        if head.status != 200 {
            return Err(PeerError::of_status(head.status.as_u16()));
        }
        let mut bytes = Vec::new();
        (body.into_reader().take(max_bytes as u64 + 1))
            .read_to_end(&mut bytes)
            .map_err(|error| PeerError::unreachable(anyhow!("its answer broke off: {error}")))?;
        if bytes.len() > max_bytes {
            let limit = limits::format_size(max_bytes);
            return Err(PeerError::invalid(format!("it sent more than {limit}")));
        }
        let answer = (head.headers.get(SIGNATURE_HEADER)).and_then(|value| value.to_str().ok());
        match secret.zip(signature) {
            Some((secret, request))
                if !secret.accepts_answer(answer.unwrap_or_default(), &request, &bytes) =>
            {
                Err(PeerError::new(
                    PeerState::Unauthorized,
                    "its answer is not signed with the peer secret; give all replicas the same one, and check their clocks",
                ))
            }
            _ => Ok(bytes),
        }
    }
}
