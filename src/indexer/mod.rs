//! Drives the flow: brings a store up to a source's tip, and makes the snapshot of it.

mod publish;
mod removals;
mod repair;
mod settle;

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Context, Result, bail};

use self::{publish::Publisher, removals::Removals, repair::Repairs, settle::Stored};
use crate::{
    admission::Judge,
    domain::{DependencySource, Finding, Name, Rule},
    history::{Source, Timeline, Tip},
    snapshot::Snapshot,
    store::{Head, Outcome, Record, Standing, Store, Summary},
};

const PROGRAM: &str = env!("CARGO_PKG_VERSION");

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
    repairs: Repairs,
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
            stored: Stored::Current,
            repairs: Repairs::default(),
        };
        indexer.forget_removed();
        if is_complete {
            let Self { store, summary, .. } = &indexer;
            let names = store.names().chain(summary.types.keys());
            indexer.snapshot = Some(Arc::new(Snapshot::new(None, store, summary, names)));
        }
        indexer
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
        let (head, tip) = (&self.summary.head, self.source.tip()?);
        Ok(self.is_whole()
            && (head.commit, &head.root) == (tip.commit, &tip.root)
            && (head.program.as_str(), head.recorded) == (PROGRAM, self.store.count()))
    }

    /// Indexes what is new. A new snapshot goes to `publish` as soon as it is safe to serve.
    pub(crate) fn sync(&mut self, mut publish: impl FnMut(&Arc<Snapshot>)) -> Result<()> {
        // A removal that a crash or a panic broke off does not wait for a source that may hang.
        if self.must_sweep {
            self.withdraw_removed(&mut publish);
            drop(self.settle());
        }
        let followed = self.source.tip().and_then(|tip| self.follow(&tip, publish));
        followed.and(self.settle())
    }

    /// The snapshot at `tip`, which may be earlier than the source's own.
    pub(crate) fn snapshot_at(&mut self, tip: &Tip) -> Result<Arc<Snapshot>> {
        self.follow(tip, |_| {})?;
        self.snapshot.clone().context("the source was not indexed")
    }

    fn follow(&mut self, tip: &Tip, mut publish: impl FnMut(&Arc<Snapshot>)) -> Result<()> {
        if tip.commit.is_none()
            && self.summary.head.commit.is_some()
            && self.memory == Memory::Permanent
        {
            bail!("the published branch is gone; put it back, or pass --branch");
        }
        let timeline = match self.timeline.take() {
            Some(timeline) if tip.commit == self.summary.head.commit => timeline,
            known => (self.index(tip, known, &mut publish))
                .inspect_err(|_| self.withdraw_removed(publish))?,
        };
        let timeline = self.timeline.insert(timeline);
        self.repairs.run(&tip.objects, timeline, &self.store)
    }

    fn index(
        &mut self,
        tip: &Tip,
        known: Option<Timeline>,
        publish: impl FnOnce(&Arc<Snapshot>),
    ) -> Result<Timeline> {
        let is_first = known.is_none();
        let epoch = known.as_ref().map(Timeline::epoch);
        let mut timeline = known
            .filter(|_| tip.commit.is_some())
            .unwrap_or_else(|| Timeline::new(&tip.root));
        let touched = tip
            .commit
            .map(|commit| timeline.advance(&tip.objects, commit))
            .transpose()?;
        let rewrite = self.rewrite(tip, &timeline, epoch != Some(timeline.epoch()));
        let forgets = rewrite.is_some() && self.memory == Memory::Cache;
        if self.snapshot.is_none() {
            // Its count of versions must not come to fit a ledger that is half restored.
            self.store.discard_summary()?;
        }
        if forgets {
            self.forget_what_differs(&timeline)?;
        }
        let removals = Removals::new(&timeline, &self.store);
        let tombstones = removals.tombstones(&timeline, &self.store, is_first);
        let removes = !tombstones.is_empty();
        self.must_sweep |= forgets || removes || (is_first && !removals.is_empty());
        self.store.bury(tombstones);
        self.forget_removed();
        if is_first {
            self.store.inspect();
        }
        // Now, in case what follows fails. Its own failure is reported when it runs again.
        drop(self.repairs.run(&tip.objects, &timeline, &self.store));

        // Anything that could admit a withheld version has them all judged again.
        let withheld = || {
            self.summary
                .types
                .values()
                .flat_map(|standing| &standing.withheld)
        };
        let lacks_objects = |record: &Arc<Record>| {
            record
                .findings
                .iter()
                .any(|f| f.rule == Rule::ObjectMissing)
        };
        let looks_at_all = epoch != Some(timeline.epoch())
            || timeline.settings.exempt != self.summary.head.settings.exempt
            || removes
            || rewrite.is_some()
            || timeline.identity != self.summary.head.identity
            || withheld().any(lacks_objects);
        let mut names: BTreeSet<Name> = touched.unwrap_or_default();
        if looks_at_all {
            let stored = self.store.names().chain(self.summary.types.keys());
            names.extend(timeline.types.keys().chain(stored).cloned());
        }
        let mut withheld: Vec<Arc<Record>> = withheld()
            .filter(|r| !looks_at_all && names.contains(&r.id.name))
            .cloned()
            .collect();
        let judged: BTreeSet<_> = withheld.iter().map(|record| &record.id).collect();
        let landings = names
            .iter()
            .filter_map(|name| timeline.types.get(name))
            .flat_map(|it| it.landed.values());
        let new: Vec<_> = landings
            .filter(|it| self.store.get(&it.id).is_none() && !judged.contains(&it.id))
            .collect();
        let attempt =
            || Publisher::new(&tip.objects, &timeline, &self.store).publish(&new, &removals);
        let records = match attempt()? {
            Ok(records) => records,
            Err(damaged) => {
                (self.repairs).insist(&damaged, &tip.objects, &timeline, &self.store)?;
                attempt()??
            }
        };
        let (refused, lasting) = records
            .into_iter()
            .partition(|r| matches!(r.outcome, Outcome::Withheld));
        self.store.record(lasting)?;
        withheld.extend::<Vec<_>>(refused);

        self.summarise(
            tip,
            &timeline,
            rewrite.filter(|_| !forgets),
            &names,
            withheld,
        );
        let snapshot = Snapshot::new(self.snapshot.as_deref(), &self.store, &self.summary, &names);
        self.stored = self.stored.max(Stored::Behind);
        // A full disk must not hold back a yank or a removal. `settle` tries again, and reports.
        drop(self.save());
        publish(self.snapshot.insert(Arc::new(snapshot)));
        Ok(timeline)
    }

    /// How `timeline` fails to follow from what was indexed before, if it does.
    fn rewrite(&self, tip: &Tip, timeline: &Timeline, compares_all: bool) -> Option<Finding> {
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
            _ if compares_all && head.rewritten.is_none() => {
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
    fn forget_what_differs(&mut self, timeline: &Timeline) -> Result<()> {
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

    fn summarise(
        &mut self,
        tip: &Tip,
        timeline: &Timeline,
        rewrite: Option<Finding>,
        names: &BTreeSet<Name>,
        mut withheld: Vec<Arc<Record>>,
    ) {
        withheld.sort_by(|a, b| a.id.cmp(&b.id));
        let mut withheld = withheld.into_iter().peekable();
        let judge = Judge::new(&tip.objects, timeline, &|_| None);
        for name in names {
            let history = timeline.types.get(name).cloned().unwrap_or_default();
            let withheld: Vec<_> =
                std::iter::from_fn(|| withheld.next_if(|r| r.id.name == *name)).collect();
            let drifts = self
                .store
                .of_type(name)
                .chain(&withheld)
                .filter_map(|record| {
                    let drift = history.drift(&record.id, record.origin.as_ref()?)?;
                    match record.outcome {
                        Outcome::Published(_) => Some(drift),
                        Outcome::Withheld => (drift.rule != Rule::VersionDeleted).then_some(drift),
                        Outcome::Removed { .. } => None,
                    }
                });
            let served = self
                .store
                .of_type(name)
                .chain(&withheld)
                .filter(|it| it.removal().is_none());
            let edited = served.flat_map(|it| {
                it.origin
                    .iter()
                    .flat_map(|origin| judge.working_drift(&it.id, origin))
            });
            let drifts = drifts.chain(edited);
            let findings = history.findings(name).into_iter().chain(drifts).collect();
            let standing = Standing {
                notes: history.notes.clone(),
                findings,
                withheld,
            };
            self.summary.types.insert(name.clone(), Arc::new(standing));
        }
        self.summary.head = Head {
            program: PROGRAM.to_owned(),
            commit: tip.commit,
            time: timeline.tip().map(|commit| commit.time),
            root: tip.root.clone(),
            start: timeline.start,
            rewritten: rewrite.or(self.summary.head.rewritten.take()),
            settings: timeline.settings.clone(),
            identity: timeline.identity.clone(),
            assumed: timeline.assumed(),
            findings: timeline.findings(),
            recorded: self.store.count(),
        };
    }
}
