//! Checks that `check`, which validates versions on demand, agrees with a server that follows the
//! same random history.

use std::{collections::BTreeSet, sync::Arc};

use charthouse_core::{DependencySource, Range, State, VersionId};
use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

use super::{
    admission::LazyRegistry,
    catalog::ResolveError,
    history::{Source, fixture::TestHistory},
    indexer::{Indexer, Retention, ValidationCounter},
    snapshot::Snapshot,
    store::{Store, WhenBusy},
};

const HISTORIES: usize = 24;
const COMMITS: usize = 6;
/// Each type may depend on the types before it.
const NAMES: [&str; 3] = ["base", "lib", "app"];
const VERSIONS: [&str; 5] = ["1.0.0", "1.1.0", "1.2.0", "2.0.0", "2.1.0-rc.1"];
const RANGES: [&str; 5] = ["*", "^1", "~1.1", "=1.0.0", ">=2.0.0-0"];

#[derive(Clone, Debug)]
struct Change {
    type_index: usize,
    version: &'static str,
    action: Action,
}

#[derive(Clone, Debug)]
enum Action {
    Add {
        dependency: prop::sample::Index,
        range: &'static str,
    },
    AddInvalid,
    AddWaiting,
    /// Replaces `type.yaml` with one that lists the version in `section`.
    List {
        section: &'static str,
        is_valid: bool,
    },
}

fn change() -> impl Strategy<Value = Change> {
    let action = prop_oneof![
        10 => (any::<prop::sample::Index>(), select(&RANGES[..2]))
            .prop_map(|(dependency, range)| Action::Add { dependency, range }),
        1 => Just(Action::AddInvalid),
        2 => Just(Action::AddWaiting),
        4 => (select(&["yanked", "removed"][..]), prop::bool::weighted(0.8))
            .prop_map(|(section, is_valid)| Action::List { section, is_valid }),
    ];
    (0..NAMES.len(), select(&VERSIONS[..]), action).prop_map(|(type_index, version, action)| {
        Change {
            type_index,
            version,
            action,
        }
    })
}

fn apply(history: &mut TestHistory, change: &Change) {
    let (name, version) = (NAMES[change.type_index], change.version);
    let extra = match change.action {
        Action::Add { .. } if change.type_index == 0 => String::new(),
        Action::Add { dependency, range } => {
            let needed = dependency.get(&NAMES[..change.type_index]);
            format!("dependencies: [{{name: {needed}, version: '{range}'}}]")
        }
        Action::AddInvalid => "[".to_owned(),
        Action::AddWaiting => {
            "dependencies: [{name: db, version: 1.0.0, repository: 'https://example.com'}]"
                .to_owned()
        }
        Action::List { section, is_valid } => {
            let typo = if is_valid { "" } else { "owner: [a]\n" };
            let text = format!("{typo}{section}: {{{version}: Bad.}}\n");
            history.write(&format!("types/{name}/type.yaml"), &text);
            return;
        }
    };
    history.chart(name, version, &extra);
}

/// Describes a resolution, without the lists of versions that only explain an error.
fn describe(resolved: Result<&VersionId, Box<ResolveError>>) -> (&'static str, String) {
    match resolved.map_err(|error| *error) {
        Ok(id) => ("resolved", id.to_string()),
        Err(ResolveError::NoVersion { waiting, .. }) => ("no version", format!("{waiting:?}")),
        Err(error @ ResolveError::NoType { .. }) => ("no type", error.to_string()),
        Err(error @ ResolveError::Waiting { .. }) => ("newer major", error.to_string()),
    }
}

/// Asserts that both give the same answers, and adds the kinds of answer to `seen`.
fn compare(lazy: &LazyRegistry<'_>, snapshot: &Snapshot, seen: &mut BTreeSet<String>) {
    // Resolve first, while no version has been validated.
    for name in NAMES.into_iter().chain(["apps"]) {
        for range in RANGES.map(|range| range.parse::<Range>().unwrap()) {
            let served = describe(snapshot.resolve(name, &range).map(|entry| &entry.record.id));
            let checked = describe(lazy.resolve(name, &range).map(|committed| &committed.id));
            assert_eq!(checked, served, "{name} {range}");
            seen.insert(served.0.to_owned());
        }
    }
    for committed in lazy.timeline.versions() {
        let id = &committed.id;
        let (served, checked) = (snapshot.version(id).unwrap(), lazy.status(committed));
        assert_eq!(checked.state, served.state, "{id}");
        assert_eq!(checked.is_waiting, served.is_waiting(), "{id}");
        seen.insert(served.state.to_string());
        if served
            .reason()
            .is_some_and(|reason| reason.starts_with("It embeds"))
        {
            seen.insert("embeds removed".to_owned());
        }

        // Every dependency here is embedded, so a version's dependents are those that embed it.
        let dependents = snapshot.dependents(id);
        let served: BTreeSet<_> = dependents
            .iter()
            .map(|(entry, _)| &entry.record.id)
            .collect();
        let embedders = lazy.embedders(&BTreeSet::from([id.clone()]));
        let checked: BTreeSet<_> = embedders.iter().map(|committed| &committed.id).collect();
        assert_eq!(checked, served, "dependents of {id}");
        if dependents.iter().any(|(_, direct)| direct.is_none()) {
            seen.insert("indirect dependent".to_owned());
        }
    }
    for (committed, requirement) in lazy.dependents(&lazy.timeline.types.keys().collect()) {
        let served = snapshot.version(&committed.id).unwrap();
        let is_on_it = snapshot.dependency_closure(served).iter().any(|edge| {
            edge.source == DependencySource::Registry
                && edge.dependency.name == requirement.dependency.name
        });
        assert!(
            is_on_it || served.state == State::Removed,
            "{}",
            committed.id
        );
    }
}

#[test]
fn check_and_the_server_agree() {
    let mut runner = TestRunner::deterministic();
    let commits = prop::collection::vec(prop::collection::vec(change(), 1..5), COMMITS);
    let mut seen = BTreeSet::new();
    for _ in 0..HISTORIES {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), WhenBusy::Fail).unwrap();
        let mut indexer = Indexer::new(Source::Demo, store, Retention::Cache);
        let mut history = TestHistory::new();
        history.chart(NAMES[0], VERSIONS[0], "");
        println!("a new history");
        for changes in commits.new_tree(&mut runner).unwrap().current() {
            println!("{changes:?}");
            changes
                .iter()
                .for_each(|change| apply(&mut history, change));
            history.commit();
            let snapshot = indexer.snapshot_at(&history.head).unwrap();
            let timeline = history.timeline();
            let lazy = LazyRegistry::new(&history.head.objects, &timeline);
            compare(&lazy, &snapshot, &mut seen);
        }
    }
    let expected = [
        "published",
        "yanked",
        "removed",
        "withheld",
        "embeds removed",
        "indirect dependent",
        "resolved",
        "no type",
        "no version",
        "newer major",
    ];
    assert_eq!(seen, expected.map(str::to_owned).into());
}

#[test]
fn the_same_bytes_are_read_as_the_manifest_that_their_file_name_says() {
    let manifest = "[package]\nname = \"lib\"\nversion = \"1.0.0\"\n";
    let mut history = TestHistory::new();
    (history.write("charthouse.yaml", "sources: [packages/*]\n"))
        .write("packages/a/Chart.yaml", manifest)
        .write("packages/b/kcl.mod", manifest)
        .commit();
    let timeline = history.timeline();
    let ids: Vec<_> = timeline
        .versions()
        .map(|version| version.id.to_string())
        .collect();
    assert_eq!(ids, ["lib:1.0.0"]);
}

#[test]
fn a_sync_counts_the_versions_that_it_validates() {
    let (folder, counter) = (
        tempfile::tempdir().unwrap(),
        Arc::<ValidationCounter>::default(),
    );
    let store = Store::open(folder.path(), WhenBusy::Fail).unwrap();
    let mut indexer =
        Indexer::new(Source::Demo, store, Retention::Cache).counting_in(counter.clone());
    let mut history = TestHistory::new();
    for version in VERSIONS {
        history.chart(NAMES[0], version, "");
    }
    history.commit();
    indexer.snapshot_at(&history.head).unwrap();
    assert_eq!(counter.done_and_total(), (VERSIONS.len(), VERSIONS.len()));
}
