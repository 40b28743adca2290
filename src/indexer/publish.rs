//! Judging landed versions and storing the archives of those that are admitted.

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use rayon::prelude::*;

use super::Removals;
use crate::{
    admission::{Contents, Judge, Verdict},
    archive,
    domain::{Digest, Kind, VersionId, files},
    history::{Landing, Objects, Timeline},
    package::Imported,
    snapshot::kcl_sum,
    store::{Import, Outcome, Record, Release, Store},
};

pub(super) struct Publisher<'a> {
    objects: &'a Objects,
    timeline: &'a Timeline,
    store: &'a Store,
}

impl<'a> Publisher<'a> {
    pub(super) fn new(objects: &'a Objects, timeline: &'a Timeline, store: &'a Store) -> Self {
        Self {
            objects,
            timeline,
            store,
        }
    }

    fn published_contents(&self, id: &VersionId) -> Option<Contents> {
        let release = self.store.get(id)?.release()?;
        let files = self.store.archives().files_once(release).ok()?;
        Some(Contents {
            kind: release.kind,
            files,
            embeds: release.embeds.iter().cloned().collect(),
        })
    }

    /// The record of each of `landings`. Neighbours share most of their files, so keep types together.
    pub(super) fn publish(
        &self,
        landings: &[&Arc<Landing>],
        removals: &Removals,
    ) -> Result<Vec<Arc<Record>>> {
        if landings.len() > 100 {
            tracing::info!(versions = landings.len(), "indexing");
        }
        let shelf = |id: &VersionId| self.published_contents(id);
        let judge = Judge::new(self.objects, self.timeline, &shelf);
        let record = |landing: &Landing| {
            let Verdict {
                kind,
                metadata,
                dependencies,
                findings,
                contents,
                imported,
            } = judge.verdict(landing);
            let outcome = match contents {
                None => Outcome::Withheld,
                Some(contents) => match removals.taken_along(&contents.embeds) {
                    Some(reason) => {
                        return Ok(Record::tombstone(
                            &landing.id,
                            Some(&landing.origin),
                            reason,
                        ));
                    }
                    None => Outcome::Published(self.release(&landing.id, &contents, imported)?),
                },
            };
            let (id, origin) = (landing.id.clone(), Some(landing.origin.clone()));
            Ok(Record {
                id,
                origin,
                kind,
                metadata,
                dependencies,
                findings,
                outcome,
            })
        };
        landings
            .par_iter()
            .with_max_len(64)
            .map(|landing| record(landing).map(Arc::new))
            .collect()
    }

    fn release(
        &self,
        id: &VersionId,
        contents: &Contents,
        imported: Option<Imported>,
    ) -> Result<Release> {
        let bytes = bytes_of(id, contents, imported.as_ref())?;
        let sha256 = Digest::of(&bytes);
        self.store.archives().put(sha256, &bytes)?;
        Ok(Release {
            kind: contents.kind,
            digest: files::content_digest(&contents.files),
            sha256,
            size: bytes.len() as u64,
            kcl_sum: (contents.kind == Kind::Kcl).then(|| kcl_sum(&contents.files)),
            embeds: contents.embeds.iter().cloned().collect(),
            imported: imported.map(
                |Imported {
                     file,
                     provenance,
                     created,
                     ..
                 }| {
                    Box::new(Import {
                        file,
                        provenance,
                        created,
                    })
                },
            ),
        })
    }

    /// Builds damaged archives again from git, and keeps each only if it has the recorded digest.
    pub(super) fn repair(&self) -> Result<()> {
        let archives = self.store.archives();
        let damaged = archives.take_damaged();
        if damaged.is_empty() {
            return Ok(());
        }
        let shelf = |id: &VersionId| self.published_contents(id);
        let judge = Judge::new(self.objects, self.timeline, &shelf);
        let releases = self
            .store
            .all()
            .filter_map(|record| Some((&record.id, record.release()?)));
        let releases: Vec<_> = releases
            .filter(|(_, release)| damaged.contains(&release.sha256))
            .collect();
        releases.into_par_iter().try_for_each(|(id, release)| {
            let verdict = self.timeline.landing(id).map(|landing| judge.verdict(landing));
            let bytes = verdict.and_then(|it| Some(bytes_of(id, it.contents.as_deref()?, it.imported.as_ref()))).transpose()?;
            match bytes.filter(|bytes| Digest::of(bytes) == release.sha256) {
                Some(bytes) => {
                    archives.put(release.sha256, &bytes)?;
                    tracing::warn!(version = %id, "a damaged archive was built again from git");
                }
                None => tracing::error!(
                    version = %id,
                    "an archive is damaged and git no longer gives its bytes; copy {} from a replica or a backup",
                    archives.path(release.sha256).display()
                ),
            }
            anyhow::Ok(())
        })?;
        archives.flush()
    }
}

fn bytes_of(id: &VersionId, contents: &Contents, imported: Option<&Imported>) -> Result<Bytes> {
    Ok(match imported {
        Some(imported) => imported.archive.bytes().clone(),
        None => archive::pack(&id.name, contents.kind.into(), &contents.files)?.into(),
    })
}
