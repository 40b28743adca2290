//! Checks whether a source's head commit continues the history that a store has published.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, bail};
use charthouse_core::ObjectId;

use super::{
    Indexer, Retention,
    errors::{HistoryMismatch, SyncError, UnrelatedHistoryError},
};
use crate::registry::{
    history::{SourceHead, Timeline},
    store::{FollowedSource, Record},
};

impl Indexer {
    /// Returns whether applying another history could do harm. It can't in a cache, or before
    /// anything is published.
    pub(super) fn has_published(&self) -> bool {
        // A data folder that has lost its ledger and its summary may have published anything.
        let may_have_lost_all =
            || self.snapshot.is_none() && self.store.followed_source().is_some();
        self.retention == Retention::Permanent
            && (self.store.count() + self.summary.head.recorded > 0 || may_have_lost_all())
    }

    /// Rejects a source that has no commits, once something is published.
    pub(super) fn ensure_branch_exists(&self, source_head: &SourceHead) -> Result<()> {
        if source_head.commit.is_none() && self.has_published() {
            let branch = (source_head.branch.as_ref()).map(|branch| format!(" `{branch}`"));
            bail!(
                "the published branch{} is gone; restore it, or pass --branch",
                branch.unwrap_or_default()
            );
        }
        Ok(())
    }

    /// Rejects a history that has no commit in common with the published one.
    pub(super) fn ensure_related(&self, source_head: &SourceHead) -> Result<(), SyncError> {
        let Some(commit) = source_head.commit.filter(|_| self.has_published()) else {
            return Ok(());
        };
        let last = self.summary.head.commit;
        let mut known: HashSet<ObjectId> = last.into_iter().chain(self.accepted).collect();
        match self.store.followed_source() {
            Some(followed) => known.extend([followed.first_commit]),
            None => {
                let origins = self.store.all().filter_map(|record| record.origin.as_ref());
                known.extend(origins.map(|origin| origin.commit));
                // A clone may still have the commit that a rewrite dropped.
                known.extend(last.and_then(|last| source_head.objects.first_commit(last).ok()));
            }
        }
        if known.is_empty() || source_head.objects.reaches(commit, &known)? {
            return Ok(());
        }
        Err(UnrelatedHistoryError {
            mismatch: HistoryMismatch::NoCommonCommit,
            first_commit: source_head.objects.first_commit(commit)?,
        }
        .into())
    }

    /// Rejects a different folder of the same repository, unless the registry was moved there.
    pub(super) fn ensure_same_registry(
        &self,
        source_head: &SourceHead,
        timeline: &Timeline,
    ) -> Result<(), UnrelatedHistoryError> {
        let head = &self.summary.head;
        let followed = self.store.followed_source().map(|followed| followed.root);
        let previous_root = followed.or_else(|| head.commit.map(|_| head.root.clone()));
        let is_in_timeline = |record: &Arc<Record>| {
            let tree = timeline
                .version(&record.id)
                .map(|committed| committed.origin.tree);
            tree.is_some() && tree == record.origin.as_ref().map(|origin| origin.tree)
        };
        match (previous_root, timeline.first_commit()) {
            (Some(previous_root), Some(first_commit))
                if previous_root != source_head.root
                    && self.has_published()
                    && self.accepted != Some(first_commit)
                    && !self.store.all().any(is_in_timeline) =>
            {
                let root = source_head.root.clone();
                Err(UnrelatedHistoryError {
                    mismatch: HistoryMismatch::OtherRoot {
                        root,
                        previous_root,
                    },
                    first_commit,
                })
            }
            _ => Ok(()),
        }
    }

    /// Saves which history the store follows. Call this before recording any version from that
    /// history.
    pub(super) fn save_followed_source(
        &self,
        source_head: &SourceHead,
        timeline: &Timeline,
    ) -> Result<()> {
        followed_source(source_head, timeline)
            .map_or(Ok(()), |followed| self.store.save_followed(&followed))
    }
}

/// Returns which history `timeline` is, unless the source has no branch or no commit.
pub(super) fn followed_source(
    source_head: &SourceHead,
    timeline: &Timeline,
) -> Option<FollowedSource> {
    Some(FollowedSource {
        branch: source_head.branch.clone()?,
        first_commit: timeline.first_commit()?,
        root: source_head.root.clone(),
    })
}
