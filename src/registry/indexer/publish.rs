//! Validates committed versions, and stores the archives of those that are admitted.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use bytes::Bytes;
use charthouse_core::{Digest, VersionId, files};
use charthouse_syntax::tgz;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{counter::ValidationCounter, errors::DamagedArchives};
use crate::{
    package::{ImportedArchive, ResolvedPackage},
    registry::{
        admission::{AdmissionResult, Validator},
        catalog::Removals,
        history::{self, AuthorReader, CommittedVersion, Objects, Timeline},
        store::{ImportDetails, Record, Store, StoredArchive, VersionOutcome},
    },
};

/// Validating more versions than this takes long enough for a user to notice.
pub(super) const MANY_VERSIONS: usize = 100;

/// Validates versions, and writes their archives to a store.
pub(super) struct Publisher<'a> {
    objects: &'a Objects,
    timeline: &'a Timeline,
    store: &'a Store,
    /// The published versions that had to be read from git, because their archives are damaged.
    damaged: Mutex<BTreeSet<VersionId>>,
}

impl<'a> Publisher<'a> {
    pub(super) fn new(objects: &'a Objects, timeline: &'a Timeline, store: &'a Store) -> Self {
        Self {
            objects,
            timeline,
            store,
            damaged: Mutex::default(),
        }
    }

    fn published_contents(&self, id: &VersionId) -> Option<ResolvedPackage> {
        let record = self.store.get(id)?;
        let archive = record.archive()?;
        let Ok(files) = self.store.archives().files_uncached(archive) else {
            self.damaged.lock().insert(id.clone());
            return None;
        };
        Some(record.resolved(archive, Arc::new(files)))
    }

    /// Returns the record of each of `versions`. Keep the versions of a type together, since
    /// consecutive ones share most of their files.
    ///
    /// Returns the inner error if an embedded version had to be read from git instead of its stored
    /// archive, because history may have been rewritten.
    pub(super) fn publish(
        &self,
        versions: &[&Arc<CommittedVersion>],
        removals: &Removals,
        validated: &ValidationCounter,
    ) -> Result<Result<Vec<Arc<Record>>, DamagedArchives>> {
        validated.restart(versions.len());
        if versions.len() > MANY_VERSIONS {
            tracing::info!(versions = versions.len(), "indexing");
        }
        let published = |id: &VersionId| self.published_contents(id);
        let validator = Validator::new(self.objects, self.timeline, &published);
        let authors = AuthorReader::new(self.objects, self.timeline.root());
        let record = |committed: &CommittedVersion| {
            let AdmissionResult {
                kind,
                metadata,
                dependencies,
                mut findings,
                contents,
                is_waiting,
                needs_settings,
                reads_outside,
                imported,
                ..
            } = validator.validate(committed);
            findings.shrink_to_fit();
            let short_version = (contents.as_ref()).and_then(|contents| {
                history::short_version(&committed.id.version, &contents.files)
            });
            let outcome = match contents {
                None => VersionOutcome::Withheld,
                Some(contents) => match removals.embedded_removal_reason(&contents.embeds) {
                    Some(reason) => {
                        return Ok(Record::tombstone(
                            &committed.id,
                            Some(&committed.origin),
                            reason,
                        ));
                    }
                    None => VersionOutcome::Published(self.store_archive(
                        &contents,
                        reads_outside,
                        imported,
                    )?),
                },
            };
            let (id, origin) = (committed.id.clone(), Some(committed.origin.clone()));
            Ok(Record {
                id,
                origin,
                authorship: authors.read(&committed.id, &committed.origin),
                kind,
                metadata,
                dependencies,
                findings,
                is_waiting,
                needs_settings,
                short_version,
                outcome,
            })
        };
        let records = versions
            .par_iter()
            .with_max_len(64)
            .map_init(Arc::default, |last, committed| {
                record(committed).map(|record| record.share_metadata_with(last))
            })
            .inspect(|_| validated.add_one())
            .collect::<Result<_>>()?;
        let damaged = self.damaged.lock().clone();
        Ok(match damaged.is_empty() {
            true => Ok(records),
            false => Err(DamagedArchives(damaged)),
        })
    }

    fn store_archive(
        &self,
        contents: &ResolvedPackage,
        reads_outside: bool,
        imported: Option<ImportedArchive>,
    ) -> Result<StoredArchive> {
        let bytes = archive_bytes(contents, imported.as_ref())?;
        let sha256 = Digest::of(&bytes);
        self.store.archives().put(sha256, &bytes)?;
        Ok(StoredArchive {
            kind: contents.kind,
            digest: files::content_digest(&contents.files),
            sha256,
            size: bytes.len() as u64,
            kcl_sum: contents.format().checksum(&contents.files),
            embeds: contents.embeds.iter().cloned().collect(),
            reads_outside,
            imported: imported.map(
                |ImportedArchive {
                     file,
                     name,
                     provenance,
                     created,
                     ..
                 }| {
                    Box::new(ImportDetails {
                        file,
                        name,
                        provenance,
                        created,
                    })
                },
            ),
        })
    }

    /// Rebuilds archives from git, and stores each one only if it has the recorded digest.
    pub(super) fn rebuild(&self, pending: &[(&VersionId, &StoredArchive)]) -> Result<()> {
        let archives = self.store.archives();
        let published = |id: &VersionId| self.published_contents(id);
        let validator = Validator::new(self.objects, self.timeline, &published);
        pending.par_iter().try_for_each(|(id, archive)| {
            let result = self
                .timeline
                .version(id)
                .map(|committed| validator.validate(committed));
            let Some(AdmissionResult {
                contents: Some(contents),
                imported,
                ..
            }) = result
            else {
                return Ok(());
            };
            let bytes = archive_bytes(&contents, imported.as_ref())?;
            if Digest::of(&bytes) == archive.sha256 {
                archives.put(archive.sha256, &bytes)?;
                tracing::warn!(version = %id, "a damaged archive was rebuilt from git");
            }
            anyhow::Ok(())
        })?;
        archives.flush()
    }
}

fn archive_bytes(contents: &ResolvedPackage, imported: Option<&ImportedArchive>) -> Result<Bytes> {
    Ok(match imported {
        Some(imported) => imported.archive.bytes().clone(),
        None => tgz::pack(
            &contents.id.name,
            contents.format().archive_layout(),
            &contents.files,
        )?
        .into(),
    })
}
