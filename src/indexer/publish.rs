//! Judging landed versions and storing the archives of those that are admitted.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use bytes::Bytes;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{MANY_VERSIONS, Removals};
use crate::{
    admission::{Contents, Judge, Verdict},
    archive,
    domain::{Digest, Kind, VersionId, files, selection::some_of},
    history::{self, Landing, Objects, Timeline},
    package::Imported,
    snapshot::kcl_sum,
    store::{Import, Outcome, Record, Release, Store},
};

/// The published versions that new ones embed, and whose archives can't be read.
#[derive(Debug, thiserror::Error)]
#[error("the stored archives of {} can't be read; check the data folder's disk", some_of(.0.iter()))]
pub(super) struct Unshelved(pub(super) BTreeSet<VersionId>);

pub(super) struct Publisher<'a> {
    objects: &'a Objects,
    timeline: &'a Timeline,
    store: &'a Store,
    /// The published versions that had to be taken from git, since their archives are damaged.
    unshelved: Mutex<BTreeSet<VersionId>>,
}

impl<'a> Publisher<'a> {
    pub(super) fn new(objects: &'a Objects, timeline: &'a Timeline, store: &'a Store) -> Self {
        Self {
            objects,
            timeline,
            store,
            unshelved: Mutex::default(),
        }
    }

    fn published_contents(&self, id: &VersionId) -> Option<Contents> {
        let release = self.store.get(id)?.release()?;
        let Ok(files) = self.store.archives().files_once(release) else {
            self.unshelved.lock().insert(id.clone());
            return None;
        };
        Some(Contents {
            kind: release.kind,
            files,
            embeds: release.embeds.iter().cloned().collect(),
        })
    }

    /// The record of each of `landings`. Neighbours share most of their files, so keep types together.
    ///
    /// There is none if git had to stand in for a stored archive, since it may have been rewritten.
    pub(super) fn publish(
        &self,
        landings: &[&Arc<Landing>],
        removals: &Removals,
    ) -> Result<Result<Vec<Arc<Record>>, Unshelved>> {
        if landings.len() > MANY_VERSIONS {
            tracing::info!(versions = landings.len(), "indexing");
        }
        let shelf = |id: &VersionId| self.published_contents(id);
        let judge = Judge::new(self.objects, self.timeline, &shelf);
        let record = |landing: &Landing| {
            let Verdict {
                kind,
                metadata,
                dependencies,
                mut findings,
                contents,
                is_waiting,
                imported,
            } = judge.verdict(landing);
            findings.shrink_to_fit();
            let spelling = (contents.as_ref())
                .and_then(|it| history::short_spelling(&landing.id.version, &it.files));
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
                metadata: Arc::new(metadata),
                dependencies,
                findings,
                is_waiting,
                spelling,
                outcome,
            })
        };
        let records = landings
            .par_iter()
            .with_max_len(64)
            .map_init(Arc::default, |last, landing| {
                record(landing).map(|it| it.sharing_with(last))
            })
            .collect::<Result<_>>()?;
        let unshelved = self.unshelved.lock().clone();
        Ok(match unshelved.is_empty() {
            true => Ok(records),
            false => Err(Unshelved(unshelved)),
        })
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

    /// Builds archives again from git, and stores each only if it has the recorded digest.
    pub(super) fn rebuild(&self, releases: &[(&VersionId, &Release)]) -> Result<()> {
        let archives = self.store.archives();
        let shelf = |id: &VersionId| self.published_contents(id);
        let judge = Judge::new(self.objects, self.timeline, &shelf);
        releases.par_iter().try_for_each(|(id, release)| {
            let verdict = self.timeline.landing(id).map(|it| judge.verdict(it));
            let Some(Verdict {
                contents: Some(contents),
                imported,
                ..
            }) = verdict
            else {
                return Ok(());
            };
            let bytes = bytes_of(id, &contents, imported.as_ref())?;
            if Digest::of(&bytes) == release.sha256 {
                archives.put(release.sha256, &bytes)?;
                tracing::warn!(version = %id, "a damaged archive was built again from git");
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
