//! Works out which versions are removed: those that a `type.yaml` ever listed, and all versions
//! that embed one of them.

use std::collections::BTreeMap;

use charthouse_core::VersionId;

use crate::registry::history::Timeline;

/// The versions that were listed as removed.
pub(crate) struct Removals(BTreeMap<VersionId, Removal>);

struct Removal {
    listing: Listing,
    reason: String,
}

/// Where a version was first listed as removed. Earlier commits sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Listing {
    AtCommitIndex(usize),
    NotInHistory,
}

impl Removals {
    /// Returns the removals that `timeline` lists, together with the `recorded` ones and their
    /// reasons. A rewrite of history may have dropped the line that listed a recorded removal.
    pub(crate) fn new<'a>(
        timeline: &Timeline,
        recorded: impl IntoIterator<Item = (&'a VersionId, &'a str)>,
    ) -> Self {
        let mut removals = BTreeMap::new();
        for (name, history) in &timeline.types {
            for (version, (commit_index, reason)) in &history.removed {
                let (listing, reason) = (Listing::AtCommitIndex(*commit_index), reason.clone());
                removals.insert(VersionId::new(name, version), Removal { listing, reason });
            }
        }
        for (id, reason) in recorded {
            removals.entry(id.clone()).or_insert_with(|| Removal {
                listing: Listing::NotInHistory,
                reason: reason.to_owned(),
            });
        }
        Self(removals)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, id: &VersionId) -> bool {
        self.0.contains_key(id)
    }

    /// Returns each version with the reason for its removal.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&VersionId, &str)> {
        self.0
            .iter()
            .map(|(id, removal)| (id, removal.reason.as_str()))
    }

    /// Returns the reason for removing a version that embeds `embeds`, if one of them is removed.
    /// The text is stored in the ledger, and replicas must agree on it.
    pub(crate) fn embedded_removal_reason<'a>(
        &self,
        embeds: impl IntoIterator<Item = &'a VersionId>,
    ) -> Option<String> {
        // Use the earliest removal, because that is the one that a replica running at the time saw.
        let removed = embeds.into_iter().filter_map(|id| self.0.get_key_value(id));
        let (id, Removal { reason, .. }) = removed.min_by_key(|(_, removal)| removal.listing)?;
        Some(Self::reason_for_embedding(id, reason))
    }

    /// Returns the reason for removing a version that embeds `id`, which was removed for `reason`.
    pub(crate) fn reason_for_embedding(id: &VersionId, reason: &str) -> String {
        format!("It embeds {id}, which was removed: {reason}")
    }
}
