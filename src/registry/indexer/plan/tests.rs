//! Checks the plan for each situation that a sync can be in.

use tempfile::TempDir;

use super::*;
use crate::registry::{
    history::{Source, fixture::TestHistory},
    indexer::Indexer,
    store::{Store, WhenBusy},
};

/// An indexer that has synced with `lib:1.0.0`, `app:1.0.0` which embeds it, and the withheld
/// `bad:1.0.0`.
struct Synced {
    history: TestHistory,
    indexer: Indexer,
    _folder: TempDir,
}

fn first_commit() -> TestHistory {
    let mut history = TestHistory::new();
    (history.chart("lib", "1.0.0", ""))
        .chart("app", "1.0.0", "dependencies: [{name: lib, version: ^1}]")
        .chart("bad", "1.0.0", "[")
        .commit();
    history
}

impl Synced {
    fn new() -> Self {
        let (history, folder) = (first_commit(), TempDir::new().unwrap());
        let store = Store::open(folder.path(), WhenBusy::Fail).unwrap();
        let mut indexer = Indexer::new(Source::Demo, store, Retention::Cache);
        indexer.snapshot_at(&history.head).unwrap();
        Self {
            history,
            indexer,
            _folder: folder,
        }
    }

    /// Describes the plan of a running server for the head commit, after `adjust` has changed the
    /// server's situation.
    fn plan(&self, adjust: impl FnOnce(&mut Indexed<'_>)) -> String {
        let mut timeline = self.indexer.timeline.clone().unwrap();
        let previous_epoch = Some(timeline.admission_epoch());
        let head = &self.history.head;
        let changed_types = timeline
            .advance(&head.objects, head.commit.unwrap())
            .unwrap();
        let mut indexed = Indexed {
            summary: &self.indexer.summary,
            records: &self.indexer.store,
            retention: Retention::Permanent,
            has_snapshot: true,
            has_synced: true,
        };
        adjust(&mut indexed);
        let timeline = &timeline;
        describe(&Plan::new(
            indexed,
            History {
                timeline,
                previous_epoch,
                changed_types,
            },
        ))
    }
}

fn describe(plan: &Plan<'_>) -> String {
    let ids = |records: &[Arc<Record>]| {
        let ids: Vec<_> = records.iter().map(|record| record.id.to_string()).collect();
        ids.join(" ")
    };
    let steps = plan.steps.iter().filter_map(|step| match step {
        Step::DiscardSummary => Some("discard summary".to_owned()),
        Step::Evict { kept } => Some(format!("evict all but {}", ids(kept))),
        Step::ResumeErasure => Some("resume erasure".to_owned()),
        Step::AddTombstones(records) if records.is_empty() => None,
        Step::AddTombstones(records) => Some(format!("remove {}", ids(records))),
        Step::CheckArchiveSizes => Some("check sizes".to_owned()),
        Step::RepairArchives => Some("repair".to_owned()),
        Step::PublishYanksAndRemovals => Some("publish early".to_owned()),
    });
    let validated = (plan.to_validate.iter()).map(|committed| format!("validate {}", committed.id));
    let withheld = (plan.withheld.iter()).map(|record| format!("withhold {}", record.id));
    let rewrite = plan.rewrite.iter().map(|_| "report rewrite".to_owned());
    let all: Vec<_> = steps
        .chain(validated)
        .chain(withheld)
        .chain(rewrite)
        .collect();
    all.join(", ")
}

#[test]
fn a_new_data_folder_validates_every_version_that_is_not_removed() {
    let mut history = first_commit();
    (history.write("types/bad/type.yaml", "removed: {1.0.0: Leak.}")).commit();
    let indexed = Indexed {
        summary: &Summary::default(),
        records: &Records::default(),
        retention: Retention::Permanent,
        has_snapshot: false,
        has_synced: false,
    };
    let history = History {
        timeline: &history.timeline(),
        previous_epoch: None,
        changed_types: BTreeSet::new(),
    };
    assert_eq!(
        describe(&Plan::new(indexed, history)),
        "discard summary, resume erasure, remove bad:1.0.0, check sizes, repair, publish early, \
         validate app:1.0.0, validate lib:1.0.0"
    );
}

#[test]
fn a_new_version_is_the_only_one_validated() {
    let mut synced = Synced::new();
    synced.history.chart("bad", "1.0.1", "").commit();
    assert_eq!(
        synced.plan(|_| {}),
        "repair, validate bad:1.0.1, withhold bad:1.0.0"
    );
}

#[test]
fn a_yank_validates_nothing_and_is_published_early_after_a_restart() {
    let mut synced = Synced::new();
    (synced
        .history
        .write("types/lib/type.yaml", "yanked: {1.0.0: Bad.}"))
    .commit();
    assert_eq!(synced.plan(|_| {}), "repair");
    assert_eq!(
        synced.plan(|indexed| indexed.has_synced = false),
        "repair, publish early"
    );
}

#[test]
fn yanks_are_published_before_many_versions_are_validated() {
    let mut synced = Synced::new();
    for patch in 0..MANY_VERSIONS {
        synced.history.chart("lib", &format!("1.1.{patch}"), "");
    }
    synced.history.commit();
    assert!(synced.plan(|_| {}).starts_with("repair, validate"));
    synced.history.chart("lib", "1.2.0", "").commit();
    assert!(
        synced
            .plan(|_| {})
            .starts_with("repair, publish early, validate")
    );
}

#[test]
fn a_removal_includes_embedders_and_validates_withheld_versions_again() {
    let mut synced = Synced::new();
    (synced
        .history
        .write("types/lib/type.yaml", "removed: {1.0.0: Leak.}"))
    .commit();
    assert_eq!(
        synced.plan(|_| {}),
        "remove lib:1.0.0 app:1.0.0, repair, validate bad:1.0.0"
    );
}

#[test]
fn new_settings_validate_withheld_versions_again() {
    for settings in ["name: ours", "exempt: [NOTES.md]", "sources: [charts/*]"] {
        let mut synced = Synced::new();
        synced.history.write("charthouse.yaml", settings).commit();
        assert_eq!(
            synced.plan(|_| {}),
            "repair, validate bad:1.0.0",
            "{settings}"
        );
    }
}

#[test]
fn a_rewrite_is_reported_by_a_server_and_followed_by_a_cache() {
    let mut synced = Synced::new();
    synced.history.head.commit = None;
    synced.history.write("README.md", "Amended.").commit();
    assert_eq!(
        synced.plan(|_| {}),
        "repair, validate bad:1.0.0, report rewrite"
    );
    assert_eq!(
        synced.plan(|indexed| indexed.retention = Retention::Cache),
        "evict all but lib:1.0.0, repair, validate app:1.0.0, validate bad:1.0.0"
    );
}
