//! Checks whether a source's head commit continues the history that a store has published.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use charthouse_core::{DependencySource, Finding, ObjectId, Rule};

use super::{Indexer, Retention, errors::{HistoryMismatch, SyncError, UnrelatedHistoryError}};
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
                    mismatch: HistoryMismatch::OtherRoot { root, previous_root },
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
        let (Some(branch), Some(first_commit)) =
            (source_head.branch.clone(), timeline.first_commit())
        else {
            return Ok(());
        };
        self.store.save_followed(&FollowedSource {
            branch,
            first_commit,
            root: source_head.root.clone(),
        })
    }

    /// Returns a finding if `timeline` does not continue the history that was indexed before.
    pub(super) fn rewrite(
        &self,
        source_head: &SourceHead,
        timeline: &Timeline,
        compares_all: bool,
    ) -> Option<Finding> {
        let head = &self.summary.head;
        let has_other_origin = |record: &&Arc<Record>| {
            record.archive().is_some()
                && timeline
                    .version(&record.id)
                    .map(|committed| &committed.origin)
                    != record.origin.as_ref()
        };
        let message = match head.commit {
            Some(last) if !timeline.contains_commit(last) => {
                format!(
                    "commit {last:.12} was published, and is no longer in the branch's first-parent history"
                )
            }
            Some(_) if head.root != source_head.root => {
                format!("the registry's root moved from ./{}", head.root)
            }
            Some(_) if head.start != timeline.start => "the start of history moved".to_owned(),
            // The summary may have been lost, or `sources` may no longer be assumed.
            _ if compares_all && head.rewritten.is_none() && !timeline.has_gaps() => {
                format!(
                    "{} was published from another history",
                    self.store.all().find(has_other_origin)?.id
                )
            }
            _ => return None,
        };
        let help = "published versions are served as before; start each new replica from a copy of a data folder";
        Some(Finding::new(Rule::HistoryRewritten, ".", message, help))
    }

    /// Drops from a cache every version that might be built differently from `timeline`.
    pub(super) fn evict_changed_versions(&mut self, timeline: &Timeline) -> Result<()> {
        let kept = self.store.all().filter_map(|record| {
            let origin = &timeline.version(&record.id)?.origin;
            let previous = record.origin.as_ref()?;
            let is_same = (previous.tree, &previous.folder) == (origin.tree, &origin.folder)
                && record.archive()?.embeds.is_empty()
                && record
                    .dependencies
                    .iter()
                    .all(|dependency| dependency.embedded != Some(DependencySource::Vendor));
            is_same.then(|| {
                Arc::new(Record {
                    origin: Some(origin.clone()),
                    ..Record::clone(record)
                })
            })
        });
        self.store.replace_all(kept.collect())
    }
}
