//! Archives that no record names: those of removed versions are erased, and the others are kept.

use std::{collections::HashSet, fs, path::PathBuf};

use anyhow::{Context, Result};

use crate::{
    admission::Judge,
    domain::{Digest, files},
    history::{self, Objects, Timeline},
    store::Store,
    syntax::tgz,
};

/// Erases each that is of a removed version, or embeds one. A chart or a module says which version
/// it is. A template does not, so it is known by being among `digests`.
pub(super) fn erase_removed(store: &Store, digests: &HashSet<Digest>) -> Result<()> {
    if store.tombstones().is_empty() {
        return Ok(());
    }
    let is_removed = |id| store.get(&id).is_some_and(|it| it.removal().is_some());
    let erase = |path: &PathBuf| {
        // One that can't be unpacked is kept, since nothing shows whose it is.
        if let Ok(files) = tgz::unpack_any(&fs::read(path)?)
            && (history::declared_versions(&files).any(is_removed)
                || digests.contains(&files::content_digest(&files)))
        {
            fs::remove_file(path)?;
            tracing::warn!("{} held a removed version, and is erased", path.display());
        }
        std::io::Result::Ok(())
    };
    let paths = [store.strays()?, store.archives().set_aside()?].concat();
    // One that can't be deleted must not keep the others.
    let erased: Vec<_> = paths.iter().map(erase).collect();
    (erased.into_iter().collect::<Result<_, _>>()).context("can't erase archives")
}

/// Erases what is removed, and sets the rest aside. The ledger must have all that git gives.
pub(super) fn sort(store: &Store, objects: &Objects, timeline: &Timeline) -> Result<()> {
    let judge = Judge::new(objects, timeline, &|_| None);
    let removed = (store.tombstones().iter()).filter_map(|it| timeline.landing(&it.id));
    let digests = removed.map(|it| files::content_digest(&judge.package(it).files));
    erase_removed(store, &digests.collect())?;
    let archives = store.archives();
    (store.strays()?.iter()).try_for_each(|path| archives.put_aside(path))?;
    if let count @ 1.. = archives.set_aside()?.len() {
        tracing::warn!(
            "{count} archives that the ledger does not name are in {}, and are not served; if the ledger was lost, restore it from a replica or a backup, and otherwise delete them",
            archives.set_aside_folder().display()
        );
    }
    Ok(())
}
