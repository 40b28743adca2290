//! Mending damaged archives from git, for as long as it takes.

use std::{collections::HashSet, time::Instant};

use anyhow::{Result, bail};

use super::publish::{Publisher, Unshelved};
use crate::{
    domain::Digest,
    history::{Objects, Timeline},
    store::Store,
};

/// The pause after a vain attempt, as a multiple of the time that it took.
const REST: u32 = 20;

#[derive(Default)]
pub(super) struct Repairs {
    /// The archives that git did not give at the last attempt.
    lost: HashSet<Digest>,
    /// Until then, only new damage is worth an attempt.
    rests_until: Option<Instant>,
}

impl Repairs {
    pub(super) fn run(
        &mut self,
        objects: &Objects,
        timeline: &Timeline,
        store: &Store,
    ) -> Result<()> {
        let (archives, started) = (store.archives(), Instant::now());
        let damaged = archives.damaged();
        self.lost.retain(|sha256| damaged.contains(sha256));
        let rests = self.rests_until.is_some_and(|until| started < until);
        if damaged.is_empty() || (rests && damaged == self.lost) {
            return Ok(());
        }
        let mut releases: Vec<_> = (store.all())
            .filter_map(|record| Some((&record.id, record.release()?)))
            .filter(|(_, release)| damaged.contains(&release.sha256))
            .collect();
        let named: HashSet<_> = releases.iter().map(|(_, it)| it.sha256).collect();
        (damaged.difference(&named)).for_each(|sha256| archives.write_off(*sha256));
        (releases.iter()).try_for_each(|(_, release)| archives.take_back(release))?;
        // Somebody may have put the file back.
        releases.retain(|(_, release)| archives.read_verified(release).is_err());
        Publisher::new(objects, timeline, store).rebuild(&releases)?;

        let left = archives.damaged();
        self.lost.retain(|sha256| left.contains(sha256));
        for (id, release) in releases {
            if left.contains(&release.sha256) && self.lost.insert(release.sha256) {
                tracing::error!(
                    version = %id,
                    "an archive is damaged and git no longer gives its bytes; copy {} from a replica or a backup",
                    archives.path(release.sha256).display()
                );
            }
        }
        self.rests_until = Some(Instant::now() + started.elapsed() * REST);
        Ok(())
    }

    /// Fails unless the archives of `embedded` can be mended now.
    pub(super) fn insist(
        &mut self,
        Unshelved(embedded): &Unshelved,
        objects: &Objects,
        timeline: &Timeline,
        store: &Store,
    ) -> Result<()> {
        self.rests_until = None;
        self.run(objects, timeline, store)?;
        let mut releases = (embedded.iter()).filter_map(|id| Some((id, store.get(id)?.release()?)));
        if let Some((id, release)) = releases.find(|(_, it)| self.lost.contains(&it.sha256)) {
            bail!(
                "a new version embeds {id}, whose archive is damaged and is no longer in git; copy {} from a replica or a backup",
                store.archives().path(release.sha256).display()
            );
        }
        Ok(())
    }
}
