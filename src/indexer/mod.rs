//! Drives the flow: brings a store up to a source's tip, and makes the snapshot of it.

mod lineage;
mod publish;
mod removals;
mod repair;
mod reread;
mod settle;
mod strays;
mod summary;

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Context, Result, bail};

use self::{
    lineage::OtherHistory, publish::Publisher, removals::Removals, repair::Repairs, settle::Stored,
};
use crate::{
    domain::{Name, ObjectId, Rule},
    history::{Landing, Source, Timeline, Tip},
    snapshot::Snapshot,
    store::{Outcome, Record, Store, Summary},
};

/// Another build may judge a version otherwise, even under the same release number.
const PROGRAM: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));

/// Judging more than this takes long enough to be noticed.
const MANY_VERSIONS: usize = 100;

/// What becomes of published versions when history is rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Memory {
    /// They stay as they are: the store is the authority.
    Permanent,
    /// They follow the source: the store is only a cache.
    Cache,
}

pub(crate) struct Indexer {
    source: Source,
    store: Store,
    memory: Memory,
    summary: Summary,
    /// At the summary's commit. `None` until history has been read, and after a failure.
    timeline: Option<Timeline>,
    snapshot: Option<Arc<Snapshot>>,
    stored: Stored,
    /// Whether the store may hold archives that have to go.
    must_sweep: bool,
    /// Whether it may hold archives that no record names.
    must_sort_strays: bool,
    repairs: Repairs,
    /// Whether a tip has been followed since the store was opened.
    has_followed: bool,
    /// A commit that the user says is of this registry, though its history is not the published one.
    accepted: Option<ObjectId>,
    /// The last tip that was refused.
    refused: Option<(Option<ObjectId>, OtherHistory)>,
}

impl Indexer {
    pub(crate) fn new(source: Source, store: Store, memory: Memory) -> Self {
        let memory = if source.has_history() {
            memory
        } else {
            Memory::Cache
        };
        let summary = store.summary();
        let lost = (summary.as_ref()).map(|it| it.head.recorded.saturating_sub(store.count()));
        let is_complete = lost == Some(0);
        let mut summary = summary.unwrap_or_default();
        summary.head.rewritten = summary.head.rewritten.or_else(|| store.rewritten());
        let stored = match summary.head.rewritten == store.rewritten() || !is_complete {
            true => Stored::Current,
            false => Stored::Behind,
        };
        if memory == Memory::Permanent {
            store.inspect();
            if let Some(lost @ 1..) = lost {
                tracing::error!(
                    "the ledger has lost {lost} of its versions, and nothing is served until git is read; \
                     if history was ever rewritten, restore the data folder from a replica or a backup"
                );
            }
        }
        let mut indexer = Self {
            // A crash may have come in the middle of a removal.
            must_sweep: memory == Memory::Permanent
                && is_complete
                && !store.tombstones().is_empty(),
            source,
            store,
            memory,
            summary,
            timeline: None,
            snapshot: None,
            stored,
            must_sort_strays: memory == Memory::Permanent,
            repairs: Repairs::default(),
            has_followed: false,
            accepted: None,
            refused: None,
        };
        indexer.forget_removed();
        if is_complete {
            let Self { store, summary, .. } = &indexer;
            let names = store.names().chain(summary.types.keys());
            indexer.snapshot = Some(Arc::new(Snapshot::new(None, store, summary, names)));
        }
        indexer
    }

    /// Applies a history that has `commit`, even if it has no commit in common with the published one.
    pub(crate) fn accepting(self, commit: Option<ObjectId>) -> Self {
        Self {
            accepted: commit,
            ..self
        }
    }

    /// The last snapshot, which after a restart is the one that was stored.
    pub(crate) fn snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.snapshot.as_ref()
    }

    pub(crate) fn source(&self) -> &Source {
        &self.source
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Whether there is a snapshot, and none of its archives is known to be damaged.
    pub(crate) fn is_whole(&self) -> bool {
        self.snapshot.is_some() && self.store.archives().damaged().is_empty()
    }

    /// Whether the last snapshot is whole and is of the source's tip. No history is read.
    pub(crate) fn is_current(&self) -> Result<bool> {
        Ok(self.is_whole() && self.is_at(&self.source.tip()?))
    }

    /// Whether indexing `tip` would give the summary that there is.
    fn is_at(&self, tip: &Tip) -> bool {
        let head = &self.summary.head;
        (head.commit, &head.branch) == (tip.commit, &tip.branch)
            && !head.has_later_notes
            && self.verdicts_stand(tip)
    }

    /// Whether the withheld versions would be judged as they were, but for what later commits bring.
    fn verdicts_stand(&self, tip: &Tip) -> bool {
        let head = &self.summary.head;
        self.snapshot.is_some()
            && (head.program.as_str(), &head.root) == (PROGRAM, &tip.root)
            && (head.recorded, head.removed) == (self.store.count(), self.store.tombstones().len())
            && !head.unreadable.iter().any(|id| tip.objects.can_read(*id))
    }

    /// Indexes what is new. A snapshot goes to `publish` as soon as it is safe to serve. After a
    /// restart, the first is the stored one without what the source has removed since.
    pub(crate) fn sync(&mut self, mut publish: impl FnMut(&Arc<Snapshot>)) -> Result<()> {
        // A removal that a crash or a panic broke off does not wait for a source that may hang.
        if self.must_sweep {
            self.withdraw(None);
            drop(self.settle());
        }
        let followed = (self.source.tip()).and_then(|tip| self.follow(&tip, &mut publish));
        if followed.is_err() {
            self.snapshot.iter().for_each(publish);
        }
        followed.and(self.settle())
    }

    /// The snapshot at `tip`, which may be earlier than the source's own.
    pub(crate) fn snapshot_at(&mut self, tip: &Tip) -> Result<Arc<Snapshot>> {
        self.follow(tip, &mut |_| {})?;
        self.snapshot.clone().context("the source was not indexed")
    }

    fn follow(&mut self, tip: &Tip, publish: &mut impl FnMut(&Arc<Snapshot>)) -> Result<()> {
        if tip.commit.is_none() && self.has_published() {
            let branch = tip.branch.as_ref().map(|it| format!(" `{it}`"));
            bail!(
                "the published branch{} is gone; put it back, or pass --branch",
                branch.unwrap_or_default()
            );
        }
        let is_first = !self.has_followed;
        let lacks_lineage =
            || tip.commit.and(tip.branch.as_ref()).is_some() && self.store.followed().is_none();
        if !self.is_at(tip) || (is_first && lacks_lineage()) {
            self.index_unless_refused(tip, publish)?;
        } else if is_first {
            self.snapshot.iter().for_each(publish);
        }
        self.has_followed = true;
        if self.must_sort_strays {
            let archives = self.store.archives();
            self.must_sort_strays = self.store.strays()?.len() + archives.set_aside()?.len() > 0;
        }
        // A restart is done before history is read. The next sync reads it, ready for a new commit.
        if !is_first || self.must_sort_strays || !self.is_whole() {
            let timeline = match &mut self.timeline {
                Some(timeline) => timeline,
                none => none.insert(replay(tip, tip.commit)?),
            };
            self.repairs.run(&tip.objects, timeline, &self.store)?;
            if self.must_sort_strays && !timeline.has_gaps() {
                strays::sort(&self.store, &tip.objects, timeline)?;
                self.must_sort_strays = false;
            }
        }
        let findings = &self.summary.head.findings;
        match findings.iter().find(|it| it.rule == Rule::ObjectMissing) {
            Some(gap) => bail!(
                "what may depend on an unreadable manifest is withheld until it can be read: {gap}"
            ),
            None => Ok(()),
        }
    }

    /// Remembers a refusal, since finding it takes all of history and each poll would ask again.
    fn index_unless_refused(
        &mut self,
        tip: &Tip,
        publish: &mut impl FnMut(&Arc<Snapshot>),
    ) -> Result<()> {
        if let Some((_, refusal)) = self.refused.as_ref().filter(|it| it.0 == tip.commit) {
            return Err(refusal.clone().into());
        }
        self.index(tip, publish).inspect_err(|error| {
            self.refused = (error.downcast_ref().cloned()).map(|refusal| (tip.commit, refusal));
        })
    }

    fn index(&mut self, tip: &Tip, publish: &mut impl FnMut(&Arc<Snapshot>)) -> Result<()> {
        self.ensure_related(tip)?;
        let known = self.known_timeline(tip)?;
        let epoch = known.as_ref().map(Timeline::epoch);
        let mut timeline = known.unwrap_or_else(|| Timeline::new(&tip.root));
        let touched = (tip.commit)
            .map(|commit| timeline.advance_with_gaps(&tip.objects, commit))
            .transpose()?;
        self.ensure_same_registry(tip, &timeline)?;
        let is_new_epoch = epoch != Some(timeline.epoch());
        let rewrite = self.rewrite(tip, &timeline, is_new_epoch);
        let forgets = rewrite.is_some() && self.memory == Memory::Cache;
        if self.snapshot.is_none() {
            // Its count of versions must not come to fit a ledger that is half restored.
            self.store.discard_summary()?;
        }
        if forgets {
            self.forget_what_differs(&timeline)?;
            self.must_sweep = true;
        }
        let removals = Removals::new(&timeline, &self.store);
        let removes = self.remove(&removals, &timeline);
        if epoch.is_none() {
            self.store.inspect();
        }
        // Now, in case what follows fails. Its own failure is reported when it runs again.
        drop(self.repairs.run(&tip.objects, &timeline, &self.store));

        // Anything that could admit a withheld version has them all judged again.
        let head = &self.summary.head;
        let judges_all = is_new_epoch
            || removes
            || rewrite.is_some()
            || timeline.settings.exempt != head.settings.exempt
            || timeline.identity != head.identity;
        let mut names: BTreeSet<Name> = touched.unwrap_or_default();
        let (mut withheld, mut unreadable) = (Vec::new(), BTreeSet::new());
        if judges_all {
            let stored = self.store.names().chain(self.summary.types.keys());
            names.extend(timeline.types.keys().chain(stored).cloned());
        } else {
            names.extend(self.with_other_notes(&timeline));
            let standings = names.iter().filter_map(|it| self.summary.types.get(it));
            withheld.extend(standings.flat_map(|it| &it.withheld).cloned());
            unreadable.clone_from(&head.unreadable);
        }
        let new = self.unjudged(&timeline, &names, &withheld);

        // A yank or a removal waits neither for a long sync, nor for one that fails.
        if !self.has_followed || new.len() > MANY_VERSIONS {
            self.withdraw(Some(&timeline));
            self.snapshot.iter().for_each(&mut *publish);
        }
        let refused = self.admit(tip, &timeline, &new, &removals);
        withheld.extend(refused.inspect_err(|_| self.withdraw(Some(&timeline)))?);

        self.summarise(tip, &timeline, &names, withheld);
        unreadable.extend(tip.objects.unreadable());
        self.summary.head = self.head(tip, &timeline, rewrite.filter(|_| !forgets), unreadable);
        let snapshot = Snapshot::new(self.snapshot.as_deref(), &self.store, &self.summary, &names);
        self.stored = self.stored.max(Stored::Behind);
        // A full disk must not hold back a yank or a removal. `settle` tries again, and reports.
        drop(self.save());
        publish(self.snapshot.insert(Arc::new(snapshot)));
        self.timeline = Some(timeline);
        Ok(())
    }

    /// The timeline at the summary's commit, if the summary can be built on.
    fn known_timeline(&mut self, tip: &Tip) -> Result<Option<Timeline>> {
        // One with gaps is read again, so that this sync learns which objects to wait for.
        let known = self.timeline.take().filter(|it| !it.has_gaps());
        let last = self.summary.head.commit;
        Ok(
            match last.filter(|_| tip.commit.is_some() && self.verdicts_stand(tip)) {
                Some(_) if known.is_some() => known,
                Some(commit) if tip.objects.distance(tip.commit, commit)?.is_some() => {
                    Some(replay(tip, last)?)
                }
                _ => None,
            },
        )
    }

    /// Removes the versions that the store still serves and must not. Returns whether there were any.
    fn remove(&mut self, removals: &Removals, timeline: &Timeline) -> bool {
        let tombstones = removals.tombstones(timeline, &self.store, !self.has_followed);
        let removes = !tombstones.is_empty();
        for removed in tombstones
            .iter()
            .filter(|it| self.store.get(&it.id).is_some())
        {
            tracing::warn!(version = %removed.id, "a published version is removed for good");
        }
        self.must_sweep |= removes || (!self.has_followed && !removals.is_empty());
        self.must_sort_strays |= removes && self.memory == Memory::Permanent;
        self.store.bury(tombstones);
        self.forget_removed();
        removes
    }

    /// The versions of the types `names` that are neither recorded nor among `withheld`.
    fn unjudged<'a>(
        &self,
        timeline: &'a Timeline,
        names: &BTreeSet<Name>,
        withheld: &[Arc<Record>],
    ) -> Vec<&'a Arc<Landing>> {
        let judged: BTreeSet<_> = withheld.iter().map(|record| &record.id).collect();
        (names.iter().filter_map(|name| timeline.types.get(name)))
            .flat_map(|it| it.landed.values())
            .filter(|it| self.store.get(&it.id).is_none() && !judged.contains(&it.id))
            .collect()
    }

    /// Judges `new`, records what lasts, and returns the versions that are withheld.
    fn admit(
        &mut self,
        tip: &Tip,
        timeline: &Timeline,
        new: &[&Arc<Landing>],
        removals: &Removals,
    ) -> Result<Vec<Arc<Record>>> {
        self.note_followed(tip, timeline)?;
        if self.summary.head.program != PROGRAM {
            reread::reread(&mut self.store)?;
        }
        let attempt = || Publisher::new(&tip.objects, timeline, &self.store).publish(new, removals);
        let records = match attempt()? {
            Ok(records) => records,
            Err(damaged) => {
                (self.repairs).insist(&damaged, &tip.objects, timeline, &self.store)?;
                attempt()??
            }
        };
        tip.objects.ensure_fetched()?;
        let (withheld, lasting) =
            (records.into_iter()).partition(|it| matches!(it.outcome, Outcome::Withheld));
        self.store.record(lasting)?;
        Ok(withheld)
    }
}

/// The history of the source of `tip`, up to `commit`.
fn replay(tip: &Tip, commit: Option<ObjectId>) -> Result<Timeline> {
    let mut timeline = Timeline::new(&tip.root);
    if let Some(commit) = commit {
        timeline.advance_with_gaps(&tip.objects, commit)?;
    }
    Ok(timeline)
}
