//! Takes from the other replicas what git no longer gives: removals, versions and damaged archives.
//!
//! Peers are asked before git is read. So if a peer has a version that the branch doesn't, the
//! branch has lost it, and the peer is not just ahead.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use charthouse_core::{Digest, ObjectId, VersionId};

use super::{
    Indexer, Retention,
    errors::{HistoryMismatch, SyncError, UnrelatedHistoryError},
    lineage::followed_source,
    plan::embeds_nothing,
    tombstones::{known_removals, missing_tombstones},
};
use crate::registry::{
    catalog::Removals,
    history::{SourceHead, Timeline},
    peers::{LedgerSource, Offer, Peers, SharedLedger},
    snapshot::Snapshot,
    store::{FollowedSource, Record},
};

/// How long to wait before another attempt to get a version that only peers have.
const DOWNLOAD_RETRY_DELAY: Duration = Duration::from_secs(30);

impl Indexer {
    /// Makes the indexer share its ledger with `peers`, and take from them. A cache does neither.
    pub(crate) fn with_peers(mut self, peers: Peers) -> Self {
        if self.retention == Retention::Permanent {
            peers.view().ledger.store(None);
            self.peers = Some(peers);
            self.share_ledger(self.summary.head.commit);
        }
        self
    }

    /// Returns whether nothing has been published yet, other than from an empty repository.
    fn is_new_replica(&self) -> bool {
        self.snapshot.is_none() || (self.summary.head.commit.is_none() && self.store.count() == 0)
    }

    fn ledger_source(&self, followed: FollowedSource) -> LedgerSource {
        let location = Digest::of(self.source.location());
        LedgerSource { followed, location }
    }

    /// Returns the source that the store has followed so far.
    fn stored_source(&self) -> Option<LedgerSource> {
        let ledger = self.peers.as_ref()?.view().ledger.load_full()?;
        ledger.source.clone()
    }

    /// Returns the source that `timeline` was read from, if there are peers to compare it with.
    fn current_source(
        &self,
        source_head: &SourceHead,
        timeline: &Timeline,
    ) -> Option<LedgerSource> {
        self.peers.as_ref().filter(|peers| !peers.is_empty())?;
        Some(self.ledger_source(followed_source(source_head, timeline)?))
    }

    /// Shows the peers the store's records as of `commit`.
    pub(super) fn share_ledger(&self, commit: Option<ObjectId>) {
        let Some(shared) = self.peers.as_ref().map(|peers| &peers.view().ledger) else {
            return;
        };
        let is_complete = self.snapshot.is_some();
        let is_current = |ledger: &SharedLedger| {
            ledger.shows(&self.store, commit, is_complete)
                && (ledger.source.is_some() || commit.is_none())
        };
        if !shared.load().as_deref().is_some_and(is_current) {
            let source = (self.store.followed_source()).map(|source| self.ledger_source(source));
            let ledger = SharedLedger::new(&self.store, &self.summary, source, commit, is_complete);
            shared.store(Some(Arc::new(ledger)));
        }
    }

    /// Reads the peers' ledgers, and applies their removals, which needs no git. Call this before
    /// each sync. Returns the snapshot to serve, if a removal changed it.
    pub(crate) fn ask_peers(&mut self) -> Option<Arc<Snapshot>> {
        let is_new = self.is_new_replica();
        (self.peers.as_mut().filter(|peers| !peers.is_empty())?).ask(is_new);
        let before = self.snapshot.clone();
        if let Some(own) = self.stored_source() {
            if self.take_removals(&own) {
                self.apply_yanks_and_removals(None);
            }
            self.replace_damaged_archives(&own);
        }
        self.report_on_peers();
        let is_same = |after: &Arc<_>| before.as_ref().is_some_and(|old| Arc::ptr_eq(old, after));
        self.snapshot.clone().filter(|after| !is_same(after))
    }

    pub(super) fn report_on_peers(&mut self) {
        self.share_ledger(self.summary.head.commit);
        let own = self.stored_source();
        if let Some(peers) = &mut self.peers {
            peers.report(own.as_ref(), &self.store);
        }
    }

    /// Removes what the peers have removed, and what embeds it. Returns whether there was anything.
    fn take_removals(&mut self, own: &LedgerSource) -> bool {
        let removals = (self.peers.iter()).flat_map(|peers| peers.removals(own, &self.store));
        let removals: Vec<_> = removals.collect();
        if removals.is_empty() {
            return false;
        }
        tracing::info!(versions = removals.len(), "took removals from the peers");
        self.add_tombstones(removals);
        let no_history = Timeline::new(&own.followed.root);
        let removals = known_removals(&no_history, &self.store);
        self.add_tombstones(missing_tombstones(
            &removals,
            &no_history,
            &self.store,
            true,
        ));
        true
    }

    fn replace_damaged_archives(&mut self, own: &LedgerSource) {
        let (archives, damaged) = (self.store.archives(), self.store.archives().damaged());
        let Some(peers) = self.peers.as_mut().filter(|_| !damaged.is_empty()) else {
            return;
        };
        for record in self.store.all() {
            let Some(archive) = (record.archive()).filter(|own| damaged.contains(&own.sha256))
            else {
                continue;
            };
            let replaced = (peers.download_copy(own, record))
                .and_then(|bytes| archives.put(archive.sha256, &bytes))
                .and_then(|()| archives.flush());
            match replaced {
                Ok(()) => {
                    tracing::warn!(version = %record.id, "a damaged archive was copied from a peer")
                }
                // The sync tries git next, and reports an archive that stays damaged.
                Err(error) => tracing::debug!("{error:#}"),
            }
        }
    }

    fn offers(&self, own: &LedgerSource) -> BTreeMap<VersionId, Offer> {
        (self.peers.as_ref()).map_or_else(BTreeMap::new, |peers| peers.offers(own, &self.store))
    }

    /// Returns the peers' versions that `timeline` doesn't give, or gives from another commit.
    fn lost_versions(&self, own: &LedgerSource, timeline: &Timeline) -> Vec<Offer> {
        let removals = known_removals(timeline, &self.store);
        let is_indexed = self.summary.head.commit == timeline.head_commit().map(|head| head.id);
        let is_lost = |offer: &Offer| {
            let id = &offer.record.id;
            // A copy of the repository may lag behind a peer's. That is ruled out once the peer is
            // at a commit of this history.
            let is_peer_on_branch =
                (offer.commits.iter()).any(|commit| timeline.contains_commit(*commit));
            let commit = offer.record.origin.as_ref().map(|origin| origin.commit);
            match timeline.version(id) {
                None => self.is_new_replica() || is_peer_on_branch,
                Some(committed) if Some(committed.origin.commit) != commit => true,
                Some(_) => is_indexed && is_peer_on_branch,
            }
        };
        (self.offers(own).into_values())
            .filter(|offer| !removals.contains(&offer.record.id) && is_lost(offer))
            .collect()
    }

    /// Returns whether the peers have a version or a yank to take, although git has no new commit.
    pub(super) fn should_take_from_peers(&self) -> bool {
        let is_due = (self.peer_retry_at).is_none_or(|time| time <= Instant::now());
        (self.stored_source().filter(|_| is_due)).is_some_and(|own| match &self.timeline {
            Some(timeline) if !self.missing_yanks(&own, timeline).is_empty() => true,
            _ if self.offers(&own).is_empty() => false,
            Some(timeline) => !self.lost_versions(&own, timeline).is_empty(),
            None => true,
        })
    }

    /// Records what the peers have and `timeline` doesn't give, before anything is built from
    /// `timeline`. Returns whether the store changed.
    pub(super) fn take_lost_versions(
        &mut self,
        source_head: &SourceHead,
        timeline: &Timeline,
    ) -> Result<bool, SyncError> {
        let is_new = self.is_new_replica();
        let Some(own) = self.current_source(source_head, timeline) else {
            let location = Digest::of(self.source.location());
            let peers = (self.peers.as_mut()).filter(|_| is_new && source_head.commit.is_none());
            return match peers.is_some_and(|peers| peers.wait_for_versions_from(location)) {
                true => Err(SyncError::Peers(anyhow!(
                    "the source has no commit, and the peers have published versions from it; restore the repository"
                ))),
                false => Ok(false),
            };
        };
        if let (Some(peers), true) = (&mut self.peers, is_new) {
            peers.wait_for_a_ledger(&own);
            // The peers refuse a history that replaced theirs, so a new replica must too.
            let first_commit = own.followed.first_commit;
            let is_accepted = (self.accepted).is_some_and(|id| timeline.contains_commit(id));
            if peers.has_replaced_history(&own) && !is_accepted {
                let mismatch = HistoryMismatch::NoCommonCommitWithPeers;
                return Err(UnrelatedHistoryError {
                    mismatch,
                    first_commit,
                }
                .into());
            }
        }
        self.save_followed_source(source_head, timeline)?;
        let has_removed = self.take_removals(&own);
        let lost = self.lost_versions(&own, timeline);
        let removals = known_removals(timeline, &self.store);
        let taken = self.take(&lost, timeline, &removals);
        self.take_missing_yanks(&own, timeline);
        Ok(taken? || has_removed)
    }

    /// Applies the yanks and removals of `timeline`, although taking from the peers failed.
    pub(super) fn apply_despite(&mut self, error: &SyncError, timeline: &Timeline) {
        if !matches!(error, SyncError::UnrelatedHistory(_)) {
            let removals = known_removals(timeline, &self.store);
            self.add_tombstones(missing_tombstones(&removals, timeline, &self.store, true));
            self.apply_yanks_and_removals(Some(timeline));
        }
    }

    /// Takes the peers' records in place of those of `built` that git now gives differently, because
    /// what they embed has changed. Returns whether it took any, in which case the other versions
    /// must be built again.
    pub(super) fn take_differing_versions(
        &mut self,
        built: &[Arc<Record>],
        source_head: &SourceHead,
        timeline: &Timeline,
        removals: &Removals,
    ) -> Result<bool, SyncError> {
        let Some(own) = self.current_source(source_head, timeline) else {
            return Ok(false);
        };
        let mut offers = self.offers(&own);
        let sha256 = |record: &Record| record.archive().map(|archive| archive.sha256);
        let differing = built.iter().filter_map(|record| {
            let offer = offers.remove(&record.id)?;
            // The same commit's folder, with nothing added, has only one right archive.
            let is_settled = embeds_nothing(record) && embeds_nothing(&offer.record);
            (sha256(record) != sha256(&offer.record) && !is_settled).then_some(offer)
        });
        self.take(&Vec::from_iter(differing), timeline, removals)
    }

    /// Downloads and records `offers`. Fails if that leaves a number free that git would publish.
    fn take(
        &mut self,
        offers: &[Offer],
        timeline: &Timeline,
        removals: &Removals,
    ) -> Result<bool, SyncError> {
        let is_new = self.is_new_replica();
        let Some(peers) = self.peers.as_mut().filter(|_| !offers.is_empty()) else {
            return Ok(false);
        };
        let (mut taken, mut failure) = (Vec::new(), None);
        for offer in offers {
            let Record { id, origin, .. } = &*offer.record;
            let Some(archive) = offer.record.archive() else {
                continue;
            };
            if let Some(reason) = removals.embedded_removal_reason(&archive.embeds) {
                taken.push(Arc::new(Record::tombstone(id, origin.as_ref(), reason)));
                continue;
            }
            let is_needed = timeline.version(id).is_some() || (is_new && peers.is_within_timeout());
            match peers.download(offer) {
                Ok(bytes) => {
                    self.store.archives().put(archive.sha256, &bytes)?;
                    taken.push(offer.record.clone());
                }
                Err(error) if is_needed => {
                    failure = Some(error);
                    break;
                }
                Err(error) => {
                    tracing::warn!("{error:#}");
                    self.peer_retry_at = Some(Instant::now() + DOWNLOAD_RETRY_DELAY);
                }
            }
        }
        let count = taken.len();
        self.store.record(taken)?;
        if count > 0 {
            tracing::info!(versions = count, "took versions from the peers");
        }
        failure.map_or(Ok(count > 0), |error| Err(SyncError::Peers(error)))
    }
}
