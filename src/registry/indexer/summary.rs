//! Builds the summary, which holds what the ledger doesn't: each `type.yaml`, the withheld
//! versions, and the findings about the registry.

use std::{collections::BTreeSet, sync::Arc};

use charthouse_core::{Finding, Name, ObjectId, Rule, VersionId};

use super::{BUILD_ID, Indexer};
use crate::registry::{
    admission::Validator,
    history::{Origin, SourceHead, Timeline},
    store::{CurrentFolders, IndexedHead, Record, TypeState, VersionOutcome},
};

impl Indexer {
    /// Updates the summary of the types `names` to `source_head`.
    pub(super) fn update_summary(
        &mut self,
        source_head: &SourceHead,
        timeline: &Timeline,
        names: &BTreeSet<Name>,
        mut withheld: Vec<Arc<Record>>,
    ) {
        withheld.sort_by(|a, b| a.id.cmp(&b.id));
        let mut withheld = withheld.into_iter().peekable();
        let validator = Validator::new(&source_head.objects, timeline, &|_| None);
        for name in names {
            let history = timeline.types.get(name).cloned().unwrap_or_default();
            let withheld: Vec<_> =
                std::iter::from_fn(|| withheld.next_if(|record| record.id.name == *name)).collect();
            let records = || self.store.of_type(name).chain(&withheld);
            let drifts = records().filter_map(|record| {
                let drift = history.drift(&record.id, record.origin.as_ref()?)?;
                match record.outcome {
                    VersionOutcome::Published(_) => Some(drift),
                    VersionOutcome::Withheld => {
                        (drift.rule != Rule::VersionDeleted).then_some(drift)
                    }
                    VersionOutcome::Removed { .. } => None,
                }
            });
            let edited = records()
                .filter(|record| record.removal_reason().is_none())
                .flat_map(|record| {
                    (record.origin.iter())
                        .flat_map(|origin| validator.working_drift(&record.id, origin))
                });
            // The store may have a version that a rewrite dropped from history.
            let is_stored = |finding: &Finding| {
                let id = finding
                    .version
                    .as_ref()
                    .map(|version| VersionId::new(name, version));
                id.is_some_and(|id| {
                    self.store
                        .get(&id)
                        .is_some_and(|record| record.origin.is_some())
                })
            };
            let mut unknown = timeline.unknown_versions(&source_head.objects, name);
            unknown.retain(|finding| !is_stored(finding));
            let findings = (history.findings(name).into_iter().chain(unknown))
                .chain(history.committed_after_removal())
                .chain(drifts)
                .chain(edited);
            let versions_where = |condition: &dyn Fn(&Origin) -> bool| {
                (records().filter(|record| record.origin.as_ref().is_some_and(condition)))
                    .map(|record| record.id.version.clone())
                    .collect()
            };
            let folders = CurrentFolders {
                working: (history.working_folders())
                    .map(|(path, version, _)| (path.clone(), version.clone()))
                    .collect(),
                deleted: versions_where(&|origin| {
                    !origin.is_working && history.folder(&origin.folder).is_none()
                }),
                uncommitted: versions_where(&|origin| {
                    self.preview.is_some() && Some(origin.commit) == source_head.commit
                }),
            };
            let (config, listing_times) = self.config_with_lost_yanks(name, timeline);
            let type_state = TypeState {
                config,
                listing_times,
                findings: findings.collect(),
                withheld,
                folders,
            };
            self.summary
                .types
                .insert(name.clone(), Arc::new(type_state));
        }
    }

    /// Builds the registry-wide part of the summary. `unreadable` lists the objects that were
    /// missing when the withheld versions were validated.
    pub(super) fn head(
        &self,
        source_head: &SourceHead,
        timeline: &Timeline,
        rewrite: Option<Finding>,
        unreadable: BTreeSet<ObjectId>,
    ) -> IndexedHead {
        IndexedHead {
            program: BUILD_ID.to_owned(),
            commit: source_head.commit,
            branch: source_head.branch.clone(),
            time: timeline.head_commit().map(|commit| commit.time),
            root: source_head.root.clone(),
            start: timeline.start,
            rewritten: rewrite.or(self.summary.head.rewritten.clone()),
            settings: timeline.settings.clone(),
            identity: timeline.identity.clone(),
            assumed: (timeline.detected_sources(&source_head.objects))
                .map(|sources| sources.patterns),
            findings: timeline.findings(),
            recorded: self.store.count(),
            removed: self.store.tombstones().len(),
            unreadable,
            has_newer_config: false,
        }
    }
}
