//! The ledger as replicas show it to each other. Replicas of different releases exchange the JSON
//! of these types, so field names must not change.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use charthouse_core::{Digest, Name, ObjectId, VersionId};
use serde::{Deserialize, Serialize};

use crate::registry::store::{Archives, FollowedSource, Record, Store, Summary, Yank};

/// What a ledger was published from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LedgerSource {
    #[serde(flatten)]
    pub(crate) followed: FollowedSource,
    /// The digest of the repository's URL or path.
    pub(crate) location: Digest,
}

impl LedgerSource {
    pub(super) fn has_same_history(&self, other: &Self) -> bool {
        self.followed.first_commit == other.followed.first_commit
    }
}

/// A replica's answer to the first request of a peer.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LedgerHead {
    /// Identifies the process, so that a replica recognises itself among its peers.
    pub(super) instance: Digest,
    pub(super) source: Option<LedgerSource>,
    pub(super) commit: Option<ObjectId>,
    /// False before the first sync has finished, and after a part of the ledger was lost.
    pub(super) is_complete: bool,
    pub(super) versions: usize,
    /// The digest of each type's records. It is empty if the caller has the same ledger.
    pub(super) types: BTreeMap<Name, Digest>,
    /// The caller takes those of the versions that its history has lost.
    pub(super) yanks: Vec<Yank>,
}

impl LedgerHead {
    /// Returns whether the peer has the same registry as `own`. A repository may move, and a
    /// force-push may replace its first commit, so either one identifies it.
    pub(super) fn follows(&self, own: &LedgerSource) -> bool {
        self.source.as_ref().is_some_and(|source| {
            let (theirs, ours) = (&source.followed, &own.followed);
            (theirs.branch.name(), &theirs.root) == (ours.branch.name(), &ours.root)
                && (source.has_same_history(own) || source.location == own.location)
        })
    }
}

/// A replica's ledger at one moment. Peers can read it before the replica is ready.
pub(crate) struct SharedLedger {
    pub(crate) source: Option<LedgerSource>,
    commit: Option<ObjectId>,
    is_complete: bool,
    /// The numbers of records and of tombstones, one of which changes with every change.
    counts: (usize, usize),
    types: BTreeMap<Name, Vec<Arc<Record>>>,
    yanks: Vec<Yank>,
    digests: OnceLock<(Digest, BTreeMap<Name, Digest>)>,
    pub(crate) archives: Arc<Archives>,
}

impl SharedLedger {
    pub(crate) fn new(
        store: &Store,
        summary: &Summary,
        source: Option<LedgerSource>,
        commit: Option<ObjectId>,
        is_complete: bool,
    ) -> Self {
        let of_type = |name: &Name| (name.clone(), store.of_type(name).cloned().collect());
        Self {
            source,
            commit,
            is_complete,
            counts: (store.count(), store.tombstones().len()),
            types: store.names().map(of_type).collect(),
            yanks: (summary.types.iter())
                .flat_map(|(name, type_state)| type_state.yanks(name))
                .collect(),
            digests: OnceLock::new(),
            archives: store.archives().clone(),
        }
    }

    pub(crate) fn shows(&self, store: &Store, commit: Option<ObjectId>, is_complete: bool) -> bool {
        (self.commit, self.is_complete) == (commit, is_complete)
            && self.counts == (store.count(), store.tombstones().len())
    }

    /// Returns the digest of the whole ledger, and that of each type.
    pub(super) fn digests(&self) -> &(Digest, BTreeMap<Name, Digest>) {
        self.digests.get_or_init(|| {
            let line = |record: &Arc<Record>| match record.archive() {
                Some(archive) => {
                    let created = record.created().map_or(0, |time| time.seconds());
                    format!("{} {} {created}\n", record.id, archive.sha256)
                }
                None => format!("{} removed\n", record.id),
            };
            let types: BTreeMap<_, _> = (self.types.iter())
                .map(|(name, records)| (name.clone(), Digest::of_parts(records.iter().map(line))))
                .collect();
            let whole = Digest::of_parts(types.values().map(Digest::as_bytes));
            (whole, types)
        })
    }

    /// Returns the answer for a peer whose own ledger has the digest `known`.
    pub(crate) fn head(&self, instance: Digest, known: Digest) -> LedgerHead {
        let (whole, types) = self.digests();
        LedgerHead {
            instance,
            source: self.source.clone(),
            commit: self.commit,
            is_complete: self.is_complete,
            versions: self.counts.0,
            types: match known == *whole {
                true => BTreeMap::new(),
                false => types.clone(),
            },
            yanks: self.yanks.clone(),
        }
    }

    /// Returns the records of a type, lowest version first.
    pub(crate) fn of_type(&self, name: &Name) -> &[Arc<Record>] {
        self.types.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn get(&self, id: &VersionId) -> Option<&Arc<Record>> {
        let records = self.of_type(&id.name);
        let index = records.binary_search_by(|record| record.id.version.cmp(&id.version));
        records.get(index.ok()?)
    }
}

/// Returns whether two published records of one version are served differently. The date counts,
/// because the OCI manifest has it.
pub(super) fn differ(left: &Record, right: &Record) -> bool {
    let served = |record: &Record| Some((record.archive()?.sha256, record.created()));
    (served(left).zip(served(right))).is_some_and(|(left, right)| left != right)
}
