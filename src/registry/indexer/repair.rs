//! Rebuilds damaged archives from git, and keeps retrying those that can't be rebuilt.

use std::{collections::HashSet, time::Instant};

use anyhow::{Result, bail};
use charthouse_core::Digest;

use super::{errors::DamagedArchives, publish::Publisher};
use crate::registry::{
    history::{Objects, Timeline},
    store::Store,
};

/// The pause after an unsuccessful attempt, as a multiple of the time that the attempt took.
const BACKOFF_FACTOR: u32 = 20;

#[derive(Default)]
pub(super) struct Repairer {
    /// The archives that could not be rebuilt from git at the last attempt.
    unrecoverable: HashSet<Digest>,
    /// Until this time, only newly found damage starts another attempt.
    retry_at: Option<Instant>,
}

impl Repairer {
    pub(super) fn run(
        &mut self,
        objects: &Objects,
        timeline: &Timeline,
        store: &Store,
    ) -> Result<()> {
        let (archives, started) = (store.archives(), Instant::now());
        let damaged = archives.damaged();
        self.unrecoverable.retain(|sha256| damaged.contains(sha256));
        let is_backing_off = self.retry_at.is_some_and(|until| started < until);
        if damaged.is_empty() || (is_backing_off && damaged == self.unrecoverable) {
            return Ok(());
        }
        let mut pending: Vec<_> = (store.all())
            .filter_map(|record| Some((&record.id, record.archive()?)))
            .filter(|(_, archive)| damaged.contains(&archive.sha256))
            .collect();
        let referenced: HashSet<_> = pending.iter().map(|(_, archive)| archive.sha256).collect();
        (damaged.difference(&referenced)).for_each(|sha256| archives.forget_damage(*sha256));
        (pending.iter()).try_for_each(|(_, archive)| archives.restore_set_aside(archive))?;
        // An operator may have restored the file.
        pending.retain(|(_, archive)| archives.read_verified(archive).is_err());
        Publisher::new(objects, timeline, store).rebuild(&pending)?;

        let still_damaged = archives.damaged();
        self.unrecoverable
            .retain(|sha256| still_damaged.contains(sha256));
        for (id, archive) in pending {
            if still_damaged.contains(&archive.sha256) && self.unrecoverable.insert(archive.sha256)
            {
                tracing::error!(
                    version = %id,
                    "an archive is damaged and can't be rebuilt from git; copy {} from a replica or a backup",
                    archives.path(archive.sha256).display()
                );
            }
        }
        self.retry_at = Some(Instant::now() + started.elapsed() * BACKOFF_FACTOR);
        Ok(())
    }

    /// Repairs the archives of `embedded` without waiting for the backoff, and fails if one can't
    /// be repaired.
    pub(super) fn repair_now(
        &mut self,
        DamagedArchives(embedded): &DamagedArchives,
        objects: &Objects,
        timeline: &Timeline,
        store: &Store,
    ) -> Result<()> {
        self.retry_at = None;
        self.run(objects, timeline, store)?;
        let mut pending = (embedded.iter()).filter_map(|id| Some((id, store.get(id)?.archive()?)));
        if let Some((id, archive)) =
            pending.find(|(_, archive)| self.unrecoverable.contains(&archive.sha256))
        {
            bail!(
                "a new version embeds {id}, whose archive is damaged and is no longer in git; copy {} from a replica or a backup",
                store.archives().path(archive.sha256).display()
            );
        }
        Ok(())
    }
}
