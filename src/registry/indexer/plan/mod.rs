//! Decides what a sync must do, from what is indexed and what history says. It does no I/O.

use std::{collections::BTreeSet, sync::Arc};

use charthouse_core::{DependencySource, Finding, Name, ObjectId, Rule};

use super::{
    publish::MANY_VERSIONS,
    tombstones::{known_removals, missing_tombstones},
};
use crate::registry::{
    catalog::Removals,
    history::{AdmissionEpoch, CommittedVersion, Timeline},
    store::{Record, Records, Summary, TypeState},
};

/// What happens to published versions when history is rewritten.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retention {
    /// Published versions are kept unchanged, because the store is the authority.
    Permanent,
    /// Published versions follow the source, because the store is only a cache.
    Cache,
}

/// What the indexer has before a sync.
#[derive(Clone, Copy)]
pub(super) struct Indexed<'a> {
    pub(super) summary: &'a Summary,
    pub(super) records: &'a Records,
    pub(super) retention: Retention,
    /// False if the data folder is new, or has lost its summary or part of its ledger.
    pub(super) has_snapshot: bool,
    /// False until a head commit has been applied since the store was opened.
    pub(super) has_synced: bool,
}

/// What a sync has read from git.
pub(super) struct History<'a> {
    /// The timeline at the source's head commit.
    pub(super) timeline: &'a Timeline,
    /// The epoch at the summary's commit, or `None` if indexing can't continue from the summary.
    pub(super) previous_epoch: Option<AdmissionEpoch>,
    /// The types that changed since the summary's commit.
    pub(super) changed_types: BTreeSet<Name>,
}

/// Something that a sync does before it validates versions.
pub(super) enum Step {
    /// Deletes the stored summary, whose record count could otherwise match a ledger that is only
    /// half restored.
    DiscardSummary,
    /// Drops every other record from a cache.
    Evict {
        kept: Vec<Arc<Record>>,
    },
    /// Has the archives of earlier removals erased, in case a crash interrupted that.
    ResumeErasure,
    AddTombstones(Vec<Arc<Record>>),
    CheckArchiveSizes,
    /// Repairs archives early, in case a later step fails.
    RepairArchives,
    /// Serves yanks and removals at once, so that a long or failing sync doesn't delay them.
    PublishYanksAndRemovals,
}

/// What a sync will do.
pub(super) struct Plan<'a> {
    pub(super) steps: Vec<Step>,
    pub(super) removals: Removals,
    /// The versions to validate after the steps, ordered by type.
    pub(super) to_validate: Vec<&'a Arc<CommittedVersion>>,
    /// The types whose summary and snapshot are rebuilt.
    pub(super) types: BTreeSet<Name>,
    /// The versions of those types that stay withheld without being validated again.
    pub(super) withheld: Vec<Arc<Record>>,
    /// The objects that were missing when the versions that stay withheld were validated.
    pub(super) unreadable: BTreeSet<ObjectId>,
    /// The finding to report, if history was rewritten.
    pub(super) rewrite: Option<Finding>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(indexed: Indexed<'_>, history: History<'a>) -> Self {
        let Indexed {
            summary,
            retention,
            has_snapshot,
            has_synced,
            ..
        } = indexed;
        let History {
            timeline,
            previous_epoch,
            changed_types: mut types,
        } = history;
        let is_new_epoch = previous_epoch != Some(timeline.admission_epoch());
        let rewrite = find_rewrite(indexed, timeline, is_new_epoch);
        let kept = (rewrite.is_some() && retention == Retention::Cache)
            .then(|| unchanged_records(indexed.records, timeline));
        let records = kept.as_ref().unwrap_or(indexed.records);
        let removals = known_removals(timeline, records);
        let tombstones = missing_tombstones(&removals, timeline, records, !has_synced);

        // Any change that could admit a withheld version causes all of them to be validated again.
        let validates_all = is_new_epoch
            || !tombstones.is_empty()
            || rewrite.is_some()
            || timeline.settings.exempt != summary.head.settings.exempt
            || timeline.identity != summary.head.identity;
        let (withheld, unreadable) = if validates_all {
            let stored = records.names().chain(summary.types.keys());
            types.extend(timeline.types.keys().chain(stored).cloned());
            Default::default()
        } else {
            types.extend(types_with_changed_config(summary, timeline));
            let withheld: Vec<_> = (types.iter().filter_map(|name| summary.types.get(name)))
                .flat_map(|type_state| &type_state.withheld)
                .filter(|record| !removals.contains(&record.id))
                .cloned()
                .collect();
            (withheld, summary.head.unreadable.clone())
        };
        let validated: BTreeSet<_> = withheld.iter().map(|record| &record.id).collect();
        let to_validate: Vec<_> = (types.iter().filter_map(|name| timeline.types.get(name)))
            .flat_map(|history| history.versions.values())
            .filter(|committed| {
                let id = &committed.id;
                records.get(id).is_none() && !removals.contains(id) && !validated.contains(id)
            })
            .collect();

        let steps = [
            (!has_snapshot).then_some(Step::DiscardSummary),
            kept.as_ref().map(|kept| Step::Evict {
                kept: kept.all().cloned().collect(),
            }),
            (!has_synced && !removals.is_empty()).then_some(Step::ResumeErasure),
            Some(Step::AddTombstones(tombstones)),
            previous_epoch.is_none().then_some(Step::CheckArchiveSizes),
            Some(Step::RepairArchives),
            (!has_synced || to_validate.len() > MANY_VERSIONS)
                .then_some(Step::PublishYanksAndRemovals),
        ];
        Self {
            steps: steps.into_iter().flatten().collect(),
            removals,
            to_validate,
            types,
            withheld,
            unreadable,
            rewrite: rewrite.filter(|_| retention == Retention::Permanent),
        }
    }
}

/// Returns the types whose `type.yaml`, or its errors, differ between `summary` and `timeline`.
pub(super) fn types_with_changed_config(summary: &Summary, timeline: &Timeline) -> Vec<Name> {
    let differs = |(name, type_state): &(&Name, &Arc<TypeState>)| {
        let history = timeline.types.get(*name).cloned().unwrap_or_default();
        history.config != type_state.config
            || !(history.config_errors(name)).eq(type_state.config_errors().cloned())
    };
    let changed = summary.types.iter().filter(differs);
    changed.map(|(name, _)| name.clone()).collect()
}

/// Returns a finding if `timeline` does not continue the history that was indexed before.
fn find_rewrite(indexed: Indexed<'_>, timeline: &Timeline, compares_all: bool) -> Option<Finding> {
    let head = &indexed.summary.head;
    let has_other_origin = |record: &&Arc<Record>| {
        let committed = timeline.version(&record.id);
        let is_only_moved = committed.is_some_and(|committed| {
            committed.origin.is_working
                && committed.replaced.as_ref().is_some_and(|replaced| {
                    Some(&replaced.origin) == record.origin.as_ref()
                        && replaced.node == committed.node
                })
                && embeds_nothing(record)
        });
        record.archive().is_some()
            && committed.map(|committed| &committed.origin) != record.origin.as_ref()
            && !is_only_moved
    };
    let message = match head.commit {
        Some(last) if !timeline.contains_commit(last) => format!(
            "commit {last:.12} was published, and is no longer in the branch's first-parent history"
        ),
        Some(_) if head.root != timeline.root() => {
            format!("the registry's root moved from ./{}", head.root)
        }
        Some(_) if head.start != timeline.start => "the start of history moved".to_owned(),
        // The summary may have been lost, or `sources` may no longer be assumed.
        _ if compares_all && head.rewritten.is_none() && !timeline.has_gaps() => {
            let record = indexed.records.all().find(has_other_origin)?;
            format!("{} was published from another history", record.id)
        }
        _ => return None,
    };
    let help = "published versions are served as before; start each new replica with --peer, or from a copy of a data folder";
    Some(Finding::new(Rule::HistoryRewritten, ".", message, help))
}

/// Returns the records whose archives would certainly be built the same way from `timeline`, with
/// the origins that they have there.
fn unchanged_records(records: &Records, timeline: &Timeline) -> Records {
    let unchanged = records.all().filter_map(|record| {
        let origin = &timeline.version(&record.id)?.origin;
        let previous = record.origin.as_ref()?;
        let is_same = (previous.tree, &previous.folder) == (origin.tree, &origin.folder)
            && embeds_nothing(record);
        is_same.then(|| {
            Arc::new(Record {
                origin: Some(origin.clone()),
                authorship: record.authorship.clone().filter(|_| origin == previous),
                ..Record::clone(record)
            })
        })
    });
    unchanged.collect()
}

/// Returns whether the record has an archive that was built from the version's own folder alone.
pub(super) fn embeds_nothing(record: &Record) -> bool {
    record
        .archive()
        .is_some_and(|archive| archive.embeds.is_empty() && !archive.reads_outside)
        && (record.dependencies.iter())
            .all(|dependency| dependency.embedded != Some(DependencySource::Vendor))
}

#[cfg(test)]
mod tests;
