//! Keeps a published version yanked after a rewrite has dropped it from history. The rewrite has
//! usually dropped the yank too, and ranges would otherwise select the bad version again.

use std::sync::Arc;

use charthouse_core::{Name, VersionId};

use super::Indexer;
use crate::registry::{
    history::{ListingTimes, Timeline, settings::TypeConfig},
    store::Yank,
};

impl Indexer {
    fn is_lost(&self, id: &VersionId, timeline: &Timeline) -> bool {
        timeline.version(id).is_none()
            && (self.store.get(id)).is_some_and(|record| record.archive().is_some())
    }

    /// Returns the type's `type.yaml` in `timeline`, with the yanks that its lost versions have now.
    pub(super) fn config_with_lost_yanks(
        &self,
        name: &Name,
        timeline: &Timeline,
    ) -> (Arc<TypeConfig>, ListingTimes) {
        let history = timeline.types.get(name).cloned().unwrap_or_default();
        let (mut config, mut times) = (history.config.clone(), history.listing_times.clone());
        let current = self.summary.types.get(name).into_iter();
        for yank in current.flat_map(|type_state| type_state.yanks(name)) {
            if self.is_lost(&yank.id, timeline) {
                yank.add_to(&mut config, &mut times);
            }
        }
        (config, times)
    }

    /// Adds those of a peer's `yanks` that are of lost versions to the summary.
    pub(super) fn take_lost_yanks(&mut self, yanks: Vec<Yank>, timeline: &Timeline) {
        for yank in yanks {
            if self.is_lost(&yank.id, timeline) {
                let type_state = self.summary.types.entry(yank.id.name.clone()).or_default();
                let type_state = Arc::make_mut(type_state);
                yank.add_to(&mut type_state.config, &mut type_state.listing_times);
            }
        }
    }
}
