//! Finds what a change of the settings or of `vendor/` does to the versions in history.

use std::collections::BTreeSet;

use charthouse_core::{State, VersionId};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::{
    authoring::availability::Availability,
    registry::{
        admission::{LazyRegistry, vendor_need},
        history::CommittedVersion,
    },
};

/// Returns the withheld versions that the change would admit, and what the registry then serves.
/// Returns `None` if the change can't affect the admission of any earlier version.
pub(super) fn review(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    progress: &ProgressBar,
) -> Option<(BTreeSet<VersionId>, Availability)> {
    let (old, new) = (before.timeline, after.timeline);
    if old.identity == new.identity
        && old.admission_epoch() == new.admission_epoch()
        && old.start == new.start
    {
        return None;
    }
    let availability = Availability::of(after, progress);
    let is_admitted = |committed: &&CommittedVersion| {
        let Some(current) = new
            .version(&committed.id)
            .filter(|_| old.start == new.start)
        else {
            return false;
        };
        if !matches!(after.state(current), State::Published | State::Yanked) {
            return false;
        }
        let requirements = before.requirements(committed);
        // A missing dependency shows without the cost of validating the version.
        (requirements.iter())
            .any(|requirement| vendor_need(old, committed, requirement).is_missing())
            || ((!requirements.is_empty() || current.origin != committed.origin)
                && before.state(committed) == State::Withheld)
    };
    let versions: Vec<&CommittedVersion> = old.versions().collect();
    let admitted = versions
        .into_par_iter()
        .with_max_len(64)
        .filter(is_admitted);
    Some((
        admitted.map(|committed| committed.id.clone()).collect(),
        availability,
    ))
}
