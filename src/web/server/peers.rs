//! Loads the files that a server needs to reach its peers, and reports on the peers in metrics.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use charthouse_syntax::text;
use prometheus_client::{
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use ureq::tls::RootCerts;

use super::{metrics::Label, reload};
use crate::{
    registry::peers::{PeerSecret, PeerState, PeerStatus},
    sys::net::parse_certificates,
};

pub(crate) fn watch_peer_secret(path: PathBuf) -> Result<Arc<ArcSwap<PeerSecret>>> {
    reload::watch("peer secret", [path], |[path], [bytes]| {
        let parse = || PeerSecret::new(text::decode(bytes)?);
        parse().with_context(|| format!("can't use {}", path.display()))
    })
}

pub(crate) fn watch_peer_roots(path: PathBuf) -> Result<Arc<ArcSwap<RootCerts>>> {
    reload::watch("peers' CA", [path], |[path], [bytes]| {
        let (certificates, path) = (parse_certificates(bytes), path.display());
        ensure!(
            !certificates.is_empty(),
            "{path} has no certificate; give it in PEM format"
        );
        Ok(RootCerts::new_with_certs(&certificates))
    })
}

/// Adds the metrics about `peers`, unless the server has none.
pub(super) fn register_metrics(peers: &[PeerStatus], registry: &mut Registry) {
    if peers.is_empty() {
        return;
    }
    let by_state = Family::<Label, Gauge>::default();
    for (state, label) in PeerState::LABELS {
        let count = peers.iter().filter(|peer| peer.state == state).count();
        by_state
            .get_or_create(&[("state", label)])
            .set(count as i64);
    }
    registry.register("peers", "Peers by state", by_state);
    let highest = |count: fn(&PeerStatus) -> usize| {
        ConstGauge::new(peers.iter().map(count).max().unwrap_or(0) as i64)
    };
    registry.register(
        "peer_differing_versions",
        "The most versions that any one peer serves differently",
        highest(|peer| peer.differing),
    );
    registry.register(
        "peer_missing_versions",
        "The most versions that any one peer has and this replica does not",
        highest(|peer| peer.missing),
    );
}
