//! Advances a preview, whose head commit is replaced each time a file is saved.
//!
//! That is a rewrite of history, after which a cache would validate most versions again. A preview
//! knows that only the last commit was replaced, so it forgets only what that commit affected.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::{Context, Result};
use charthouse_core::{Name, ObjectId, VersionId};

use super::{
    Indexer,
    progress::{Advanced, PreviewState, SharedInputs},
};
use crate::registry::{
    history::{SourceHead, Timeline},
    store::Record,
};

impl Indexer {
    pub(super) fn advance_preview(&mut self, source_head: &SourceHead) -> Result<Advanced> {
        let objects = &source_head.objects;
        let head = source_head.commit.context("the preview has no commit")?;
        let parent =
            *(objects.commit(head)?.parents.first()).context("the preview has no history")?;
        let previous = self
            .timeline
            .take()
            .filter(|_| self.admission_results_are_current(source_head));
        let (mut committed, mut changed_types, previous_inputs) = match self.preview.take() {
            Some(state) if !state.committed.has_gaps() => (
                state.committed,
                state.changed_types,
                Some(state.shared_inputs),
            ),
            _ => (Timeline::new(&source_head.root), BTreeSet::new(), None),
        };
        let previous_parent = committed.head_commit().map(|commit| commit.id);
        changed_types.extend(committed.advance_with_gaps(objects, parent)?);
        let mut timeline = committed.clone();
        let changed_on_disk = timeline.advance_with_gaps(objects, head)?;
        timeline.show_edits(&committed);
        changed_types.extend(changed_on_disk.iter().cloned());

        let shared_inputs = SharedInputs::of(source_head, &timeline);
        let previous_epoch =
            (previous.map(|previous| previous.admission_epoch())).filter(|epoch| {
                *epoch == timeline.admission_epoch()
                    && previous_inputs.as_ref() == Some(&shared_inputs)
                    && previous_parent.is_some_and(|commit| timeline.contains_commit(commit))
            });
        if previous_epoch.is_some() {
            changed_types.extend(self.forget_outdated(&timeline, parent)?);
        }
        self.preview = Some(PreviewState {
            committed,
            changed_types: changed_on_disk,
            shared_inputs,
        });
        Ok(Advanced {
            timeline,
            previous_epoch,
            changed_types,
        })
    }

    /// Forgets the versions that differ in `timeline`, and those that depend on them. What is left
    /// is true of the commit `parent`. Returns the types of the forgotten versions.
    fn forget_outdated(&mut self, timeline: &Timeline, parent: ObjectId) -> Result<BTreeSet<Name>> {
        let withheld = (self.summary.types.values()).flat_map(|type_state| &type_state.withheld);
        let mut kept: Vec<&Arc<Record>> = self.store.all().chain(withheld).collect();
        let mut outdated = HashSet::new();
        loop {
            let is_outdated = |record: &mut &Arc<Record>| {
                let origin = (timeline.version(&record.id)).map(|committed| &committed.origin);
                origin != record.origin.as_ref() || pinned(record).any(|id| outdated.contains(&id))
            };
            let found: Vec<_> = kept.extract_if(.., is_outdated).collect();
            if found.is_empty() {
                break;
            }
            outdated.extend(found.into_iter().map(|record| record.id.clone()));
        }
        let is_kept = |record: &Arc<Record>| !outdated.contains(&record.id);
        let published: Vec<_> = self
            .store
            .all()
            .filter(|record| is_kept(record))
            .cloned()
            .collect();
        if published.len() < self.store.count() {
            self.store.replace_all(published)?;
            self.must_erase = true;
        }
        let names: BTreeSet<_> = outdated.iter().map(|id| id.name.clone()).collect();
        for (_, type_state) in
            (self.summary.types.iter_mut()).filter(|(name, _)| names.contains(*name))
        {
            Arc::make_mut(type_state).withheld.retain(is_kept);
        }
        self.summary.head.commit = Some(parent);
        Ok(names)
    }
}

/// Returns the versions that the dependencies of `record` were pinned to.
fn pinned(record: &Record) -> impl Iterator<Item = VersionId> {
    let direct = record.dependencies.iter().filter_map(|dependency| {
        Some(VersionId::new(
            &dependency.name.parse().ok()?,
            dependency.pinned.as_ref()?,
        ))
    });
    direct.chain((record.archive().into_iter()).flat_map(|archive| archive.embeds.iter().cloned()))
}
