//! Handles archives that no record refers to. Those of removed versions are erased, and the others
//! are set aside.

use std::{collections::HashSet, fs, path::PathBuf};

use anyhow::{Context, Result};
use charthouse_core::{Digest, files};
use charthouse_syntax::tgz;

use crate::registry::{
    admission::Validator,
    history::{self, Objects, Timeline},
    store::Store,
};

/// Erases each unreferenced archive that holds or embeds a removed version. A chart or a KCL module
/// declares its version. A DM template doesn't, so it is identified by its content digest being in
/// `digests`.
pub(super) fn erase_removed(store: &Store, digests: &HashSet<Digest>) -> Result<()> {
    if store.tombstones().is_empty() {
        return Ok(());
    }
    let is_removed = |id| {
        store
            .get(&id)
            .is_some_and(|record| record.removal_reason().is_some())
    };
    let erase = |path: &PathBuf| {
        // An archive that can't be unpacked is kept, since its version is unknown.
        if let Ok(files) = tgz::unpack_any(&fs::read(path)?)
            && (history::declared_versions(&files).any(is_removed)
                || digests.contains(&files::content_digest(&files)))
        {
            fs::remove_file(path)?;
            tracing::warn!(
                "{} contained a removed version, and was erased",
                path.display()
            );
        }
        std::io::Result::Ok(())
    };
    let paths = [
        store.unreferenced_archives()?,
        store.archives().list_set_aside()?,
    ]
    .concat();
    // Try all of them, even if one can't be deleted.
    let erased: Vec<_> = paths.iter().map(erase).collect();
    (erased.into_iter().collect::<Result<_, _>>()).context("can't erase archives")
}

/// Erases the unreferenced archives of removed versions, and sets the others aside. The ledger must
/// already have every version that git has.
pub(super) fn erase_or_set_aside(
    store: &Store,
    objects: &Objects,
    timeline: &Timeline,
) -> Result<()> {
    let validator = Validator::new(objects, timeline, &|_| None);
    let removed = (store.tombstones().iter()).filter_map(|record| timeline.version(&record.id));
    let digests =
        removed.map(|committed| files::content_digest(&validator.read_package(committed).files));
    erase_removed(store, &digests.collect())?;
    let archives = store.archives();
    (store.unreferenced_archives()?.iter()).try_for_each(|path| archives.move_aside(path))?;
    if let count @ 1.. = archives.list_set_aside()?.len() {
        tracing::warn!(
            "{count} archives that the ledger does not name are in {}, and are not served; if the ledger was lost, restore it from a replica or a backup, and otherwise delete them",
            archives.set_aside_folder().display()
        );
    }
    Ok(())
}
