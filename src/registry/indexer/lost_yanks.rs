//! Keeps a published version yanked after a rewrite has dropped it from history. The rewrite has
//! usually dropped the yank too, and ranges would otherwise select the bad version again.

use std::sync::Arc;

use charthouse_core::{Name, VersionId};

use super::Indexer;
use crate::registry::{
    history::{ListingTimes, Timeline, settings::TypeConfig},
    peers::LedgerSource,
    store::Yank,
};

impl Indexer {
    /// Returns whether `timeline` lacks the content that was published as `id`. If the timeline has
    /// ever listed the version as yanked, it decides by itself, so that a commit can undo the yank.
    fn keeps_yank(&self, id: &VersionId, timeline: &Timeline) -> bool {
        let published = (self.store.get(id)).filter(|record| record.archive().is_some());
        let Some(origin) = published.and_then(|record| record.origin.as_ref()) else {
            return false;
        };
        (timeline.version(id)).is_none_or(|committed| committed.origin.tree != origin.tree)
            && !(timeline.types.get(&id.name))
                .is_some_and(|history| history.has_ever_yanked(&id.version))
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
            if self.keeps_yank(&yank.id, timeline) {
                yank.add_to(&mut config, &mut times);
            }
        }
        (config, times)
    }

    /// Returns the yanks of lost versions that only the peers have.
    pub(super) fn missing_yanks(&self, own: &LedgerSource, timeline: &Timeline) -> Vec<Yank> {
        let is_missing = |Yank { id, .. }: &&Yank| {
            let type_state = self.summary.types.get(&id.name);
            !type_state.is_some_and(|type_state| type_state.config.yanked.contains_key(&id.version))
                && self.keeps_yank(id, timeline)
        };
        let yanks = self.peers.iter().flat_map(|peers| peers.yanks(own));
        yanks.filter(is_missing).cloned().collect()
    }

    /// Adds the missing yanks to the summary, so that the next snapshot has them.
    pub(super) fn take_missing_yanks(&mut self, own: &LedgerSource, timeline: &Timeline) {
        for yank in self.missing_yanks(own, timeline) {
            let type_state = self.summary.types.entry(yank.id.name.clone()).or_default();
            let type_state = Arc::make_mut(type_state);
            yank.add_to(&mut type_state.config, &mut type_state.listing_times);
        }
    }
}
