//! What a sync knows beyond the ledger: notes, withheld versions, and what is wrong with the registry.

use std::{collections::BTreeSet, sync::Arc};

use super::{Indexer, PROGRAM};
use crate::{
    admission::Judge,
    domain::{Finding, Name, ObjectId, Rule, VersionId},
    history::{Timeline, Tip},
    store::{Head, Outcome, Record, Standing},
};

impl Indexer {
    /// Brings the summary of the types `names` up to `tip`.
    pub(super) fn summarise(
        &mut self,
        tip: &Tip,
        timeline: &Timeline,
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
            let records = || self.store.of_type(name).chain(&withheld);
            let drifts = records().filter_map(|record| {
                let drift = history.drift(&record.id, record.origin.as_ref()?)?;
                match record.outcome {
                    Outcome::Published(_) => Some(drift),
                    Outcome::Withheld => (drift.rule != Rule::VersionDeleted).then_some(drift),
                    Outcome::Removed { .. } => None,
                }
            });
            let edited = records()
                .filter(|it| it.removal().is_none())
                .flat_map(|it| {
                    (it.origin.iter()).flat_map(|origin| judge.working_drift(&it.id, origin))
                });
            // The store may have a version that a rewrite took out of history.
            let is_stored = |finding: &Finding| {
                let id = finding.version.as_ref().map(|it| VersionId::new(name, it));
                id.is_some_and(|id| self.store.get(&id).is_some_and(|it| it.origin.is_some()))
            };
            let mut unknown = timeline.unknown_versions(&tip.objects, name);
            unknown.retain(|it| !is_stored(it));
            let findings = (history.findings(name).into_iter().chain(unknown))
                .chain(history.landed_after_removal())
                .chain(drifts)
                .chain(edited);
            let standing = Standing {
                notes: history.notes.clone(),
                findings: findings.collect(),
                withheld,
            };
            self.summary.types.insert(name.clone(), Arc::new(standing));
        }
    }

    /// `unreadable` are the objects that were lacking when the withheld versions were judged.
    pub(super) fn head(
        &self,
        tip: &Tip,
        timeline: &Timeline,
        rewrite: Option<Finding>,
        unreadable: BTreeSet<ObjectId>,
    ) -> Head {
        Head {
            program: PROGRAM.to_owned(),
            commit: tip.commit,
            branch: tip.branch.clone(),
            time: timeline.tip().map(|commit| commit.time),
            root: tip.root.clone(),
            start: timeline.start,
            rewritten: rewrite.or(self.summary.head.rewritten.clone()),
            settings: timeline.settings.clone(),
            identity: timeline.identity.clone(),
            assumed: timeline.assumed(),
            findings: timeline.findings(),
            recorded: self.store.count(),
            removed: self.store.tombstones().len(),
            unreadable,
            has_later_notes: false,
        }
    }
}
