//! Reads and checks one peer's ledger and archives, and remembers its last answer.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use charthouse_core::{Digest, Name, limits};
use charthouse_syntax::tgz;

use super::{
    connection::{Connection, PeerError},
    ledger::{LedgerHead, LedgerSource, SharedLedger, differ},
    status::{PeerState, PeerStatus},
};
use crate::{
    package,
    registry::store::{Record, Records, StoredArchive, VersionOutcome},
};

/// How long a peer may take to answer at all. A restart asks its peers and then git for removals,
/// and both must fit in the time for which requests wait.
const HEAD_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a peer may take to send its records, or one archive.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(60);
/// The pause after a failure, as a multiple of the time that the attempt took. A peer that hangs
/// therefore delays few syncs.
const BACKOFF_FACTOR: u32 = 20;
const HEAD_BYTES: usize = 16 << 20;
const LEDGER_BYTES: usize = 128 << 20;
/// The size of an archive whose files are at the limit and can't be compressed.
const ARCHIVE_BYTES: usize = limits::VERSION_BYTES + limits::VERSION_FILES * 4 * limits::PATH_BYTES;
const LISTED_VERSIONS: usize = 10;

/// The records of each type that differs from this replica's, with the digest that the peer gave.
type DifferingTypes = BTreeMap<Name, (Digest, Vec<Arc<Record>>)>;

pub(super) struct Peer {
    connection: Connection,
    /// The last good answer. It is kept while the peer is unreachable, since a ledger only grows.
    head: Option<LedgerHead>,
    types: DifferingTypes,
    is_itself: bool,
    /// Why the last attempt to read the ledger failed.
    error: Option<PeerError>,
    /// Why the last download failed, until one succeeds or nothing differs any more.
    download_error: Option<PeerError>,
    retry_at: Option<Instant>,
    reported: Option<(PeerState, usize)>,
}

impl Peer {
    pub(super) fn new(connection: Connection) -> Self {
        Self {
            connection,
            head: None,
            types: BTreeMap::new(),
            is_itself: false,
            error: None,
            download_error: None,
            retry_at: None,
            reported: None,
        }
    }

    pub(super) fn head(&self) -> Option<&LedgerHead> {
        self.head.as_ref()
    }

    pub(super) fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.types.values().flat_map(|(_, records)| records)
    }

    pub(super) fn is_due(&self, is_urgent: bool) -> bool {
        is_urgent || self.retry_at.is_none_or(|time| time <= Instant::now())
    }

    /// Returns whether asking again soon is unlikely to give more.
    pub(super) fn has_answered(&self) -> bool {
        match &self.error {
            Some(error) => error.state == PeerState::Unsupported,
            None => self.is_itself || self.head.is_some(),
        }
    }

    pub(super) fn has_complete_ledger(&self) -> bool {
        self.head().is_some_and(|head| head.is_complete)
    }

    pub(super) fn ask(&mut self, own: &SharedLedger) {
        let started = Instant::now();
        self.error = self.read_ledger(own).err();
        let took = started.elapsed();
        self.retry_at = (self.error.is_some() && took >= HEAD_TIMEOUT)
            .then(|| Instant::now() + took * BACKOFF_FACTOR);
    }

    fn read_ledger(&mut self, own: &SharedLedger) -> Result<(), PeerError> {
        let (own_digest, own_types) = own.digests();
        let route = format!("ledger/{own_digest}");
        let head: LedgerHead = (self.connection).json(&route, HEAD_TIMEOUT, &mut { HEAD_BYTES })?;
        self.is_itself = head.instance == self.connection.own_instance();
        let is_foreign = (own.source.as_ref()).is_some_and(|source| !head.follows(source));
        let wanted = (head.types.iter())
            .filter(|(name, digest)| own_types.get(*name) != Some(digest))
            .filter(|_| !self.is_itself && !is_foreign);

        let (deadline, mut budget) = (Instant::now() + TRANSFER_TIMEOUT, LEDGER_BYTES);
        let mut types = DifferingTypes::new();
        for (name, digest) in wanted {
            let records = match self.types.get(name).filter(|(known, _)| known == digest) {
                Some((_, records)) => records.clone(),
                None => {
                    let time_left = deadline.saturating_duration_since(Instant::now());
                    let route = format!("types/{name}");
                    let records: Vec<_> = self.connection.json(&route, time_left, &mut budget)?;
                    check_records(name, &records).map_err(PeerError::invalid)?;
                    records
                }
            };
            types.insert(name.clone(), (*digest, records));
        }
        if types.is_empty() {
            self.download_error = None;
        }
        (self.head, self.types) = ((!self.is_itself).then_some(head), types);
        Ok(())
    }

    /// Returns the archive of `record`, after checking it against both of the record's digests.
    pub(super) fn download(&mut self, record: &Record) -> Result<Vec<u8>> {
        let archive = record.archive().context("the version has no archive")?;
        let (route, started) = (
            format!("archives/{}/{}", record.id.name, record.id.version),
            Instant::now(),
        );
        let downloaded = match (self.error.as_ref()).filter(|_| !self.is_due(false)) {
            Some(error) => Err(error.clone()),
            None => (self.connection).get(&route, TRANSFER_TIMEOUT, archive.size as usize),
        };
        let verified = downloaded.and_then(|bytes| match check_archive(archive, &bytes) {
            Ok(()) => Ok(bytes),
            Err(error) => Err(PeerError::invalid(format!(
                "its archive of {} was refused: {error}",
                record.id
            ))),
        });
        self.download_error = verified.as_ref().err().cloned();
        if verified.is_err() && started.elapsed() >= TRANSFER_TIMEOUT {
            self.error.clone_from(&self.download_error);
            self.retry_at = Some(Instant::now() + TRANSFER_TIMEOUT);
        }
        verified.with_context(|| self.connection.url.clone())
    }

    /// Returns how the peer compares with `records`, and logs a change for the worse.
    pub(super) fn report(&mut self, own: Option<&LedgerSource>, records: &Records) -> PeerStatus {
        let is_replica = (self.head().zip(own)).is_some_and(|(head, own)| head.follows(own));
        let theirs = || (self.records()).filter(|record| is_replica && record.archive().is_some());
        let differing: Vec<_> = theirs()
            .filter(|record| {
                records
                    .get(&record.id)
                    .is_some_and(|own| differ(own, record))
            })
            .map(|record| record.id.to_string())
            .collect();
        let error = self.error.as_ref().or(self.download_error.as_ref());
        let has_source = self.head().is_some_and(|head| head.source.is_some());
        let (state, message) = match error {
            Some(error) => (error.state, Some(error.to_string())),
            None if self.is_itself => (PeerState::Itself, None),
            None if !has_source => (PeerState::Empty, None),
            None if !is_replica && own.is_some() => (
                PeerState::OtherRegistry,
                Some("it follows another repository, folder or branch, so nothing is taken from it; check both replicas' sources".to_owned()),
            ),
            None if !differing.is_empty() => (
                PeerState::Differs,
                Some("it serves other content under the same numbers; empty the data folder of the replica that is wrong, and restart it".to_owned()),
            ),
            None => (PeerState::Agrees, None),
        };
        let status = PeerStatus {
            url: self.connection.url.clone(),
            state,
            error: message,
            differing: differing.len(),
            differing_versions: differing.into_iter().take(LISTED_VERSIONS).collect(),
            missing: (theirs().filter(|record| records.get(&record.id).is_none())).count(),
        };
        let reported = Some((state, status.differing));
        if std::mem::replace(&mut self.reported, reported) != reported
            && let Some(message) = &status.error
        {
            tracing::warn!(peer = %status.url, "{message}");
        }
        status
    }
}

/// Checks that a type's records are ones that a replica could have stored.
fn check_records(name: &Name, records: &[Arc<Record>]) -> Result<()> {
    ensure!(
        records.is_sorted_by(|lower, higher| lower.id.version < higher.id.version),
        "its records of {name} are not in order"
    );
    for record in records {
        let is_valid = match &record.outcome {
            VersionOutcome::Published(archive) => {
                let has_valid_import = archive.imported.as_ref().is_none_or(|import| {
                    let signature_bytes = import.provenance.as_ref().map_or(0, String::len);
                    signature_bytes <= limits::PROVENANCE_BYTES
                        && !import.file.contains(|c: char| c == '/' || c.is_control())
                });
                record.origin.is_some()
                    && record.kind == Some(archive.kind)
                    && archive.size <= ARCHIVE_BYTES as u64
                    && has_valid_import
            }
            VersionOutcome::Removed { reason } => reason.len() <= limits::FILE_BYTES,
            VersionOutcome::Withheld => false,
        };
        ensure!(
            is_valid && record.id.name == *name,
            "its record of {} is not valid",
            record.id
        );
    }
    Ok(())
}

fn check_archive(archive: &StoredArchive, bytes: &[u8]) -> Result<()> {
    let layout = package::format(archive.kind).archive_layout();
    tgz::unpack_verified(bytes, layout, archive.sha256, archive.digest)?;
    ensure!(
        bytes.len() as u64 == archive.size,
        "it does not have the recorded size"
    );
    Ok(())
}
