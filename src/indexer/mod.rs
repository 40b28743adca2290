//! Drives the flow: brings a store up to a source's tip, and makes the snapshot of it.

mod publish;
mod removals;

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Result, bail};

use self::{publish::Publisher, removals::Removals};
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
}

impl Indexer {
    pub(crate) fn new(source: Source, store: Store, memory: Memory) -> Self {
        let summary = store.summary();
        let snapshot = summary.as_ref().map(|summary| {
            let names = store.names().chain(summary.types.keys());
            Arc::new(Snapshot::new(None, &store, summary, names))
        });
        let memory = if source.has_history() {
            memory
        } else {
            Memory::Cache
        };
        Self {
            source,
            store,
            memory,
            summary: summary.unwrap_or_default(),
            timeline: None,
            snapshot,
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

    /// Whether the last snapshot is whole and is of the source's tip. No history is read.
    pub(crate) fn is_current(&self) -> Result<bool> {
        let (head, tip) = (&self.summary.head, self.source.tip()?);
        Ok(self.snapshot.is_some()
            && (head.commit, &head.root) == (tip.commit, &tip.root)
            && (head.program.as_str(), head.recorded) == (PROGRAM, self.store.count()))
    }

    /// Indexes what is new. A new snapshot goes to `publish` as soon as it is safe to serve.
    pub(crate) fn sync(&mut self, publish: impl FnOnce(&Arc<Snapshot>)) -> Result<()> {
        let tip = self.source.tip()?;
        if tip.commit.is_none()
            && self.summary.head.commit.is_some()
            && self.memory == Memory::Permanent
        {
            bail!("the published branch is gone; put it back, or pass --branch");
        }
        let timeline = match self.timeline.take() {
            Some(timeline) if tip.commit == self.summary.head.commit => timeline,
            known => self.index(&tip, known, publish)?,
        };
        let timeline = self.timeline.insert(timeline);
        Publisher::new(&tip.objects, timeline, &self.store).repair()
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
        if forgets {
            self.forget_what_differs(&timeline)?;
        }
        let removals = Removals::new(&timeline, &self.store);
        let tombstones = removals.tombstones(&timeline, &self.store);
        let removes = !tombstones.is_empty();
        self.store.record(tombstones)?;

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
        let records =
            Publisher::new(&tip.objects, &timeline, &self.store).publish(&new, &removals)?;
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
        publish(self.snapshot.insert(Arc::new(snapshot)));
        self.store.save_summary(&self.summary)?;
        if forgets || removes || (is_first && !removals.is_empty()) {
            self.store.sweep()?;
        }
        if is_first {
            let releases = self.store.all().filter_map(|record| record.release());
            releases.for_each(|release| self.store.archives().inspect(release));
        }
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
