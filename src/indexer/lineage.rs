//! Whether a tip continues the history that a store has published.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use super::{Indexer, Memory};
use crate::{
    domain::{DependencySource, Finding, ObjectId, Rule},
    history::{Timeline, Tip},
    store::{Followed, Record},
};

/// The source is most likely another registry, whose versions and removals would stand for good.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{reason}, so nothing of it is applied; check SOURCE and --branch; if it is the same registry, \
     restart with `--accept-history {first_commit}`; to publish it from scratch, give it an empty \
     data folder"
)]
pub(super) struct OtherHistory {
    reason: String,
    first_commit: ObjectId,
}

impl Indexer {
    /// Whether another history could do harm, which it can't in a cache or before anything is published.
    pub(super) fn has_published(&self) -> bool {
        // Without its ledger and its summary, a folder can't tell what it has published.
        let may_have_lost_all = || self.snapshot.is_none() && self.store.followed().is_some();
        self.memory == Memory::Permanent
            && (self.store.count() + self.summary.head.recorded > 0 || may_have_lost_all())
    }

    /// Refuses a history that has no commit in common with the published one.
    pub(super) fn ensure_related(&self, tip: &Tip) -> Result<()> {
        let Some(commit) = tip.commit.filter(|_| self.has_published()) else {
            return Ok(());
        };
        let last = self.summary.head.commit;
        let mut known: HashSet<ObjectId> = last.into_iter().chain(self.accepted).collect();
        match self.store.followed() {
            Some(followed) => known.extend([followed.first_commit]),
            None => {
                let origins = self.store.all().filter_map(|it| it.origin.as_ref());
                known.extend(origins.map(|it| it.commit));
                // A clone may still have the commit that was rewritten away.
                known.extend(last.and_then(|it| tip.objects.first_commit(it).ok()));
            }
        }
        if known.is_empty() || tip.objects.reaches(commit, &known)? {
            return Ok(());
        }
        let reason = "the source has no commit in common with the history that this data folder has published";
        Err(OtherHistory {
            reason: reason.to_owned(),
            first_commit: tip.objects.first_commit(commit)?,
        }
        .into())
    }

    /// Refuses another folder of the same repository, unless the registry was moved there.
    pub(super) fn ensure_same_registry(&self, tip: &Tip, timeline: &Timeline) -> Result<()> {
        let head = &self.summary.head;
        let followed = self.store.followed().map(|it| it.root);
        let was = followed.or_else(|| head.commit.map(|_| head.root.clone()));
        let is_there = |record: &Arc<Record>| {
            let tree = timeline.landing(&record.id).map(|it| it.origin.tree);
            tree.is_some() && tree == record.origin.as_ref().map(|it| it.tree)
        };
        match (was, timeline.first_commit()) {
            (Some(was), Some(first_commit))
                if was != tip.root
                    && self.has_published()
                    && self.accepted != Some(first_commit)
                    && !self.store.all().any(is_there) =>
            {
                let root = &tip.root;
                let reason = format!(
                    "./{root} has none of the versions that this data folder has published from ./{was}"
                );
                Err(OtherHistory {
                    reason,
                    first_commit,
                }
                .into())
            }
            _ => Ok(()),
        }
    }

    /// Notes in the store which history it follows, before anything of that is recorded.
    pub(super) fn note_followed(&self, tip: &Tip, timeline: &Timeline) -> Result<()> {
        let (Some(branch), Some(first_commit)) = (tip.branch.clone(), timeline.first_commit())
        else {
            return Ok(());
        };
        self.store.save_followed(&Followed {
            branch,
            first_commit,
            root: tip.root.clone(),
        })
    }

    /// How `timeline` fails to follow from what was indexed before, if it does.
    pub(super) fn rewrite(
        &self,
        tip: &Tip,
        timeline: &Timeline,
        compares_all: bool,
    ) -> Option<Finding> {
        let head = &self.summary.head;
        let landed_otherwise = |record: &&Arc<Record>| {
            record.release().is_some()
                && timeline.landing(&record.id).map(|it| &it.origin) != record.origin.as_ref()
        };
        let message = match head.commit {
            Some(last) if !timeline.passed_through(last) => {
                format!(
                    "commit {last:.12} was published, and is no longer in the branch's first-parent history"
                )
            }
            Some(_) if head.root != tip.root => {
                format!("the registry's root moved from ./{}", head.root)
            }
            Some(_) if head.start != timeline.start => "the start of history moved".to_owned(),
            // The summary may have been lost, or working folders may no longer be assumed.
            _ if compares_all && head.rewritten.is_none() && !timeline.has_gaps() => {
                format!(
                    "{} was published from another history",
                    self.store.all().find(landed_otherwise)?.id
                )
            }
            _ => return None,
        };
        let help = "published versions are served as before; start each new replica from a copy of a data folder";
        Some(Finding::new(Rule::HistoryRewritten, ".", message, help))
    }

    /// Drops from a cache every version that `timeline` might build otherwise.
    pub(super) fn forget_what_differs(&mut self, timeline: &Timeline) -> Result<()> {
        let kept = self.store.all().filter_map(|record| {
            let origin = &timeline.landing(&record.id)?.origin;
            let was = record.origin.as_ref()?;
            let is_same = (was.tree, &was.folder) == (origin.tree, &origin.folder)
                && record.release()?.embeds.is_empty()
                && record
                    .dependencies
                    .iter()
                    .all(|it| it.embedded != Some(DependencySource::Vendor));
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
