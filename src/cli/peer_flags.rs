//! The flags that tell a server about its other replicas.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use arc_swap::ArcSwap;
use url::{Host, Url};

use super::parse;
use crate::{
    registry::peers::{PeerSecret, PeerSettings},
    sys::net::is_loopback,
    web::server::{watch_peer_roots, watch_peer_secret},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Replicas")]
pub(super) struct PeerFlags {
    /// Another replica, from which to take the versions and removals that git no longer gives. Can
    /// be repeated, and may name this replica too
    #[arg(long = "peer", env = "CHARTHOUSE_PEER", value_name = "URL", value_delimiter = ',', value_parser = parse::public_url)]
    urls: Vec<Url>,

    /// The secret with which replicas sign what they send each other. Prefer the environment
    /// variable, which other users can't see
    #[arg(
        long,
        env = "CHARTHOUSE_PEER_SECRET",
        hide_env_values = true,
        value_name = "SECRET"
    )]
    peer_secret: Option<String>,

    /// A file that has the peer secret, and is reloaded when it changes
    #[arg(
        long,
        env = "CHARTHOUSE_PEER_SECRET_FILE",
        value_name = "FILE",
        conflicts_with = "peer_secret"
    )]
    peer_secret_file: Option<PathBuf>,

    /// How long a replica with an empty data folder waits for peers that don't answer
    #[arg(long, env = "CHARTHOUSE_PEER_TIMEOUT", value_name = "SECONDS", default_value = "60", value_parser = parse::seconds)]
    peer_timeout: Duration,

    /// Trust the certificates in this PEM file for peers, instead of the system's
    #[arg(long, env = "CHARTHOUSE_PEER_CA", value_name = "FILE")]
    peer_ca: Option<PathBuf>,

    /// The name that a peer's certificate must have [default: the host of its URL]
    #[arg(long, env = "CHARTHOUSE_PEER_TLS_NAME", value_name = "NAME", value_parser = Host::parse)]
    peer_tls_name: Option<Host>,
}

impl PeerFlags {
    pub(super) fn has_peers(&self) -> bool {
        !self.urls.is_empty()
    }

    pub(super) fn settings(&self) -> Result<Arc<PeerSettings>> {
        let secret = match (&self.peer_secret, &self.peer_secret_file) {
            (Some(secret), _) => Some(Arc::new(ArcSwap::from_pointee(PeerSecret::new(secret)?))),
            (None, file) => file.clone().map(watch_peer_secret).transpose()?,
        };
        let is_unverified = |url: &&Url| url.scheme() == "http" && !is_loopback(url);
        if let (None, Some(url)) = (&secret, self.urls.iter().find(is_unverified)) {
            tracing::warn!(
                "anyone who can answer at {url} can add and remove versions; set CHARTHOUSE_PEER_SECRET on all replicas"
            );
        }
        Ok(Arc::new(PeerSettings {
            urls: self.urls.clone(),
            secret,
            roots: self.peer_ca.clone().map(watch_peer_roots).transpose()?,
            tls_name: self.peer_tls_name.as_ref().map(Host::to_string),
            timeout: self.peer_timeout,
            instance: PeerSettings::new_instance()?,
        }))
    }
}
