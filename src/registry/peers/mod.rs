//! Reads the ledgers and archives of a registry's other replicas, and offers this replica's own.
//!
//! The indexer decides what to take. `docs/reference/server.md` describes the behaviour.

mod connection;
mod ledger;
mod peer;
mod secret;
mod status;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use arc_swap::ArcSwapOption;
use charthouse_core::{Digest, Name, ObjectId, VersionId};

use self::{connection::Connection, peer::Peer};
pub(crate) use self::{
    connection::{PeerSettings, ROUTE_PREFIX},
    ledger::{LedgerSource, SharedLedger},
    secret::{PeerSecret, SIGNATURE_HEADER},
    status::{PeerState, PeerStatus},
};
use crate::registry::store::{Record, Records, Yank};

/// The pause between attempts while a new replica waits for its peers.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// What a registry's indexer shares with its routes.
#[derive(Default)]
pub(crate) struct PeerView {
    /// `None` until the data folder is open, and for a source that stores nothing permanently.
    pub(crate) ledger: ArcSwapOption<SharedLedger>,
    statuses: ArcSwapOption<Vec<PeerStatus>>,
}

impl PeerView {
    pub(crate) fn statuses(&self) -> Vec<PeerStatus> {
        (self.statuses.load().as_deref().cloned()).unwrap_or_default()
    }
}

/// A published version that peers have and this replica doesn't.
pub(crate) struct Offer {
    pub(crate) record: Arc<Record>,
    /// The positions of the peers that have this record.
    holders: Vec<usize>,
    /// The commits that those peers have indexed.
    pub(crate) commits: Vec<ObjectId>,
}

/// The other replicas of one registry, with their last answers.
pub(crate) struct Peers {
    settings: Arc<PeerSettings>,
    peers: Vec<Peer>,
    view: Arc<PeerView>,
    /// When a new replica began to wait for its peers, which is after it has read git.
    waiting_since: Option<Instant>,
}

impl Peers {
    /// `registry` is the registry's name, if the servers have several.
    pub(crate) fn new(
        settings: Arc<PeerSettings>,
        registry: Option<&Name>,
        view: Arc<PeerView>,
    ) -> Self {
        let connect = |url| Peer::new(Connection::new(settings.clone(), url, registry));
        Self {
            peers: settings.urls.iter().map(connect).collect(),
            settings,
            view,
            waiting_since: None,
        }
    }

    pub(crate) fn view(&self) -> &PeerView {
        &self.view
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.peers.is_empty()
    }

    /// Returns whether a new replica should still wait for what its peers have.
    pub(crate) fn is_within_timeout(&self) -> bool {
        (self.waiting_since).is_none_or(|since| since.elapsed() < self.settings.timeout)
    }

    /// Reads what differs from this replica's ledger, from all peers at once. With `is_urgent`, it
    /// also asks those that were slow to fail last time.
    pub(crate) fn ask(&mut self, is_urgent: bool) {
        let Some(own) = self.view.ledger.load_full() else {
            return;
        };
        let span = tracing::Span::current();
        thread::scope(|scope| {
            for peer in (self.peers.iter_mut()).filter(|peer| peer.is_due(is_urgent)) {
                let ask = || span.in_scope(|| peer.ask(&own));
                if let Err(error) = thread::Builder::new().spawn_scoped(scope, ask) {
                    tracing::error!("can't start a thread to ask a peer: {error}");
                }
            }
        });
    }

    /// Asks until one replica of `own` has given a complete ledger, until all peers have answered,
    /// or until the timeout. Replicas that are all empty answer each other, so none of them waits.
    pub(crate) fn wait_for_a_ledger(&mut self, own: &LedgerSource) {
        self.wait_until(|peers| {
            (peers.replicas_of(own)).any(|(_, peer)| peer.has_complete_ledger())
        });
    }

    /// Waits like [`Self::wait_for_a_ledger`], and returns whether a peer has published versions
    /// from the repository at `location`. An empty repository has nothing else that identifies it.
    pub(crate) fn wait_for_versions_from(&mut self, location: Digest) -> bool {
        let has_versions = |peers: &Self| {
            (peers.peers.iter().filter_map(Peer::head)).any(|head| {
                head.versions > 0
                    && (head.source.as_ref()).is_some_and(|source| source.location == location)
            })
        };
        self.wait_until(has_versions);
        self.waiting_since = None;
        has_versions(self)
    }

    fn wait_until(&mut self, is_enough: impl Fn(&Self) -> bool) {
        self.waiting_since.get_or_insert_with(Instant::now);
        let mut has_asked = false;
        loop {
            if is_enough(self) || self.peers.iter().all(Peer::has_answered) {
                return;
            }
            // The first answers are from before git was read, which may have taken minutes.
            if has_asked && !self.is_within_timeout() {
                return tracing::warn!(
                    "no peer has given its ledger, so this replica publishes from git alone; if history was rewritten, it may differ from its peers"
                );
            }
            if !std::mem::replace(&mut has_asked, true) {
                let timeout = self.settings.timeout;
                tracing::info!("waiting up to {timeout:?} for a peer's ledger");
            }
            thread::sleep(RETRY_PAUSE);
            self.ask(true);
        }
    }

    /// Returns the peers that have the same registry as `own`, each once even if it has two URLs.
    fn replicas_of<'a>(&'a self, own: &'a LedgerSource) -> impl Iterator<Item = (usize, &'a Peer)> {
        let mut seen = HashSet::new();
        self.peers.iter().enumerate().filter(move |(_, peer)| {
            (peer.head()).is_some_and(|head| head.follows(own) && seen.insert(head.instance))
        })
    }

    /// Returns whether a peer has published another history from the same repository as `own`.
    pub(crate) fn has_replaced_history(&self, own: &LedgerSource) -> bool {
        let is_replaced = |source: &LedgerSource| !source.has_same_history(own);
        (self.replicas_of(own).filter_map(|(_, peer)| peer.head()))
            .any(|head| head.versions > 0 && head.source.as_ref().is_some_and(is_replaced))
    }

    /// Returns the peers' removals that `records` doesn't have.
    pub(crate) fn removals(&self, own: &LedgerSource, records: &Records) -> Vec<Arc<Record>> {
        let mut removals = BTreeMap::new();
        for record in self.replicas_of(own).flat_map(|(_, peer)| peer.records()) {
            let stored = records.get(&record.id);
            if let Some(reason) = record.removal_reason()
                && stored.is_none_or(|stored| stored.removal_reason().is_none())
            {
                let known = stored.unwrap_or(record);
                let tombstone = Record::tombstone(&known.id, known.origin.as_ref(), reason.into());
                removals.entry(&record.id).or_insert(Arc::new(tombstone));
            }
        }
        removals.into_values().collect()
    }

    pub(crate) fn yanks<'a>(&'a self, own: &'a LedgerSource) -> impl Iterator<Item = &'a Yank> {
        (self.replicas_of(own).filter_map(|(_, peer)| peer.head())).flat_map(|head| &head.yanks)
    }

    /// Returns the peers' published versions that `records` doesn't have. If peers disagree, the
    /// record that most of them have is chosen, and then the oldest.
    pub(crate) fn offers(
        &self,
        own: &LedgerSource,
        records: &Records,
    ) -> BTreeMap<VersionId, Offer> {
        let mut candidates = BTreeMap::<_, Vec<Offer>>::new();
        for (index, peer) in self.replicas_of(own) {
            let is_new = |record: &&Arc<Record>| {
                record.archive().is_some() && records.get(&record.id).is_none()
            };
            for record in peer.records().filter(is_new) {
                let offers = candidates.entry(record.id.clone()).or_default();
                let is_same = |offer: &Offer| !ledger::differ(&offer.record, record);
                let position = offers.iter().position(is_same).unwrap_or_else(|| {
                    offers.push(Offer {
                        record: record.clone(),
                        holders: Vec::new(),
                        commits: Vec::new(),
                    });
                    offers.len() - 1
                });
                offers[position].holders.push(index);
                (offers[position].commits).extend(peer.head().and_then(|head| head.commit));
            }
        }
        let rank = |offer: &Offer| {
            let sha256 = offer.record.archive().map(|archive| archive.sha256);
            let order = (offer.record.created(), sha256.map(|sum| *sum.as_bytes()));
            (offer.holders.len(), std::cmp::Reverse(order))
        };
        (candidates.into_iter())
            .filter_map(|(id, offers)| Some((id, offers.into_iter().max_by_key(rank)?)))
            .collect()
    }

    /// Returns the archive of `offer`, from the first peer that sends the right bytes.
    pub(crate) fn download(&mut self, offer: &Offer) -> Result<Vec<u8>> {
        self.download_from(&offer.holders, &offer.record)
    }

    /// Returns the archive of one of this replica's own records, from any peer that has it.
    pub(crate) fn download_copy(&mut self, own: &LedgerSource, record: &Record) -> Result<Vec<u8>> {
        let all: Vec<_> = self.replicas_of(own).map(|(index, _)| index).collect();
        self.download_from(&all, record)
    }

    fn download_from(&mut self, holders: &[usize], record: &Record) -> Result<Vec<u8>> {
        let mut last = anyhow!("no peer has it");
        for (index, peer) in self.peers.iter_mut().enumerate() {
            match holders.contains(&index).then(|| peer.download(record)) {
                Some(Ok(bytes)) => return Ok(bytes),
                Some(Err(error)) => last = error,
                None => {}
            }
        }
        Err(last).with_context(|| format!("can't get {} from the peers", record.id))
    }

    /// Compares each peer's last answer with `records`, for the status and the metrics.
    pub(crate) fn report(&mut self, own: Option<&LedgerSource>, records: &Records) {
        let statuses = self.peers.iter_mut().map(|peer| peer.report(own, records));
        (self.view.statuses).store(Some(Arc::new(statuses.collect())));
    }
}
