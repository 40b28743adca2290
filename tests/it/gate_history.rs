//! `check`: changes that would not do to the registry what their author expects.

use serde_json::json;

use crate::{
    authoring::{ok, read, written},
    gate::*,
    support::*,
};

const WORKING: &str = "sources: [charts/*]\nmerges: squash\n";
const START: &str = "historyStartsHere: true\nmerges: squash\n";

fn release<'a>(repo: &'a Repo, version: &str) -> &'a Repo {
    repo.chart_at("charts/db", "db", version, "")
}

/// Returns a registry whose working folder has had each of `versions`, on a new branch `pr`.
fn released(versions: &[&str]) -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", WORKING).commit("Start");
    for version in versions {
        release(&repo, version).commit("Release");
    }
    repo.git(&["switch", "--create", "pr"]);
    repo
}

#[test]
fn a_number_that_was_ever_listed_as_removed_is_rejected() {
    let snapshot = Snapshot::new("gate_history/removed_number");
    let repo = released(&["1.0.0"]);
    repo.write(
        "types/db/type.yaml",
        "removed: {1.0.1: A slip., 1.0.2: A slip.}\n",
    );
    snapshot.value("findings", of_rule(&check(&repo, &[]), "version-unknown"));
    repo.commit("Commit it anyway");
    repo.write("types/db/type.yaml", "removed: {1.0.2: A slip.}\n")
        .commit("Take one line back");
    repo.git(&["branch", "--force", "main"]);

    release(&repo, "1.0.1").chart("db", "1.0.2");
    let report = check(&repo, &[]);
    assert_eq!(
        errors(&report),
        ["version-reused db:1.0.1", "version-reused db:1.0.2"]
    );
    assert_eq!(listed(&report), NONE);
    snapshot.value("findings", of_rule(&report, "version-reused"));

    release(&repo, "1.0.3").remove("types/db/1.0.2");
    let report = check(&repo, &[]);
    assert_eq!(
        (errors(&report), listed(&report)),
        (vec![], vec!["db:1.0.3".to_owned()])
    );
    repo.write(
        "types/db/type.yaml",
        "removed: {1.0.2: A slip., 1.0.3: At once.}\n",
    );
    assert_eq!(errors(&check(&repo, &[])), ["version-reused db:1.0.3"]);
}

#[test]
fn a_revert_fails_unless_it_comes_with_a_yank() {
    let snapshot = Snapshot::new("gate_history/revert");
    let repo = released(&["3.8.0", "3.8.1"]);
    repo.git(&["revert", "HEAD"]);
    for args in [&[][..], &["--push"], &["--all", "--base", "HEAD"]] {
        let report = check(&repo, args);
        assert_eq!(errors(&report), ["version-reverted db:3.8.1"], "{args:?}");
        snapshot.value("findings", of_rule(&report, "version-reverted"));
    }
    assert_eq!(errors(&check(&repo, &["--base", "HEAD"])), NONE);

    let notes = &ok(&repo, "yank db:3.8.1 --reason Bad.")["notes"];
    snapshot.value("notes", notes);
    assert_eq!(check(&repo, &[])["findings"], json!([]));
    let outcome = ok(&repo, "yank db:3.8.1 --reason Bad. --roll-forward");
    assert_eq!(written(&outcome), ["charts/db/Chart.yaml"]);
    assert_eq!(listed(&check(&repo, &[])), ["db:3.8.2"]);
}

#[test]
fn a_revert_may_go_back_to_a_folder_that_had_drifted() {
    let repo = released(&["1.0.0"]);
    repo.write("charts/db/templates/late.yaml", "a: 1\n")
        .commit("Keep the number");
    release(&repo, "1.1.0").commit("Release");
    repo.git(&["branch", "--force", "main"]);
    repo.git(&["revert", "HEAD"]);
    assert_eq!(errors(&check(&repo, &[])), ["version-reverted db:1.1.0"]);
    ok(&repo, "yank db:1.1.0 --reason Bad.");
    assert_eq!(errors(&check(&repo, &[])), NONE);
    repo.write("charts/db/templates/late.yaml", "a: 2\n");
    assert_eq!(errors(&check(&repo, &[])), ["version-mutated db:1.0.0"]);
}

#[test]
fn a_prerelease_may_be_given_up_without_a_yank() {
    let repo = released(&["1.0.0", "1.1.0-rc.1"]);
    repo.git(&["revert", "HEAD"]);
    assert_eq!(errors(&check(&repo, &[])), NONE);
}

#[test]
fn each_version_that_a_revert_passes_over_needs_its_yank() {
    let repo = released(&["0.9.0", "1.0.0", "1.1.0", "1.2.0"]);
    release(&repo, "1.0.0").write("types/db/type.yaml", "yanked: {1.2.0: Bad.}\n");
    assert_eq!(errors(&check(&repo, &[])), ["version-reverted db:1.1.0"]);
}

#[test]
fn a_backport_and_a_second_folder_for_an_old_line_are_no_revert() {
    let repo = released(&["1.0.0", "2.0.0"]);
    repo.chart_at("charts/db-1", "db", "1.0.0", "");
    assert_eq!(check(&repo, &[])["findings"], json!([]));
    release(&repo, "1.0.1").remove("charts/db-1");
    assert_eq!(errors(&check(&repo, &[])), NONE);
    repo.commit("Backport");
    release(&repo, "2.0.0");
    assert_eq!(check(&repo, &["--base", "HEAD"])["findings"], json!([]));
}

#[test]
fn deleting_the_last_folder_of_a_type_says_that_it_stays_published() {
    let snapshot = Snapshot::new("gate_history/folder_deleted");
    let repo = released(&["1.0.0"]);
    repo.write("charts/db/Chart.yaml", "name: [");
    assert_eq!(of_rule(&check(&repo, &[]), "folder-deleted"), json!([]));
    repo.remove("charts");
    let report = check(&repo, &[]);
    assert_eq!(errors(&report), NONE);
    snapshot.value("findings", of_rule(&report, "folder-deleted"));
    repo.write("types/db/type.yaml", "deprecated: Use another.\n");
    assert_eq!(check(&repo, &[])["findings"], json!([]));
}

#[test]
fn dropping_a_setting_that_goes_on_applying_says_so() {
    let snapshot = Snapshot::new("gate_history/setting_permanent");
    let repo = Repo::new();
    let settings = "name: old\nurls: [https://example.com/a]\nsources: [charts/*, examples/*]\n";
    repo.write("charthouse.yaml", settings).commit("Start");
    repo.write(
        "charthouse.yaml",
        "name: new\nurls: [oci://example.com]\nsources: [charts/*]\n",
    );
    let messages = column(&of_rule(&check(&repo, &[]), "setting-permanent"), "message");
    assert_eq!(messages.len(), 2);
    snapshot.value("messages", messages);
}

#[test]
fn a_first_start_of_history_may_not_edit_or_delete_a_version_folder() {
    let snapshot = Snapshot::new("gate_history/adoption_of_version_folders");
    for merges in MODES {
        let repo = Repo::new();
        for name in ["edited", "deleted", "drifted", "same", "withheld"] {
            repo.chart(name, "1.0.0");
        }
        edit(&repo, "withheld/1.0.0", "a: b").commit("Publish");
        edit(&repo, "drifted/1.0.0", "bye").commit("Edit");
        repo.git(&["switch", "--create", "pr"]);
        edit(&repo, "edited/1.0.0", "bye")
            .remove("types/deleted")
            .chart("withheld", "1.0.0");
        repo.write("charthouse.yaml", START.replace("squash", merges))
            .commit("Adopt");
        for args in [&[][..], &["--push"], &["--all"]] {
            let report = check(&repo, args);
            let expected = [
                "version-deleted deleted:1.0.0",
                "version-mutated edited:1.0.0",
            ];
            assert_eq!(errors(&report), expected, "{merges} {args:?}");
            let replaced = of_rule(&report, "version-replaced");
            assert_eq!(column(&replaced, "name"), ["drifted"]);
            snapshot.value("replaced", replaced);
        }
    }
}

#[test]
fn a_first_start_of_history_lists_what_working_folders_lose_and_pins_that_move() {
    let snapshot = Snapshot::new("gate_history/adoption_of_working_folders");
    let repo = Repo::new();
    let needs = "dependencies: [{name: db, version: ^1}]\n";
    release(&repo, "1.0.0")
        .chart_at("charts/app", "app", "1.0.0", needs)
        .commit("First");
    for version in ["1.1.0", "1.2.0"] {
        release(&repo, version).commit("Release");
    }
    repo.write("charthouse.yaml", format!("sources: [charts/*]\n{START}"));
    let report = check(&repo, &[]);
    assert_eq!(errors(&report), NONE);
    snapshot.value("findings", of_rule(&report, "version-replaced"));
}

#[test]
fn a_first_start_of_history_does_not_bring_a_removed_version_back() {
    let repo = Repo::new();
    let removal = "removed: {1.0.0: A secret.}\n";
    repo.chart("db", "1.0.0").commit("Publish");
    repo.write("types/db/type.yaml", removal).commit("Remove");
    repo.remove("types/db/type.yaml").commit("Tidy");
    repo.write("charthouse.yaml", START);
    assert_eq!(errors(&check(&repo, &[])), ["version-reused db:1.0.0"]);
    repo.write("types/db/type.yaml", removal);
    assert_eq!(errors(&check(&repo, &[])), NONE);
}

#[test]
fn the_commands_read_a_charts_keys_in_any_letter_case() {
    let repo = released(&[]);
    let manifest = |version, db| {
        format!(
            "apiVersion: v2\nName: app\nVERSION: 9.0.0\nVersion: {version}\nDependencies:\n  - NAME: db\n    Version: {db}\n"
        )
    };
    let lock = |db| format!("Dependencies:\n  - Name: db\n    Version: {db}\n");
    release(&repo, "1.0.0")
        .write("charts/app/Chart.yaml", manifest("1.0.0", "1.0.0"))
        .write("charts/app/Chart.lock", lock("1.0.0"))
        .commit("Publish");
    ok(&repo, "new app");
    assert_eq!(
        read(&repo, "charts/app/Chart.yaml"),
        manifest("1.0.1", "1.0.0")
    );
    release(&repo, "1.1.0").commit("Release");
    ok(&repo, "new --dependents db");
    assert_eq!(
        read(&repo, "charts/app/Chart.yaml"),
        manifest("1.0.2", "1.1.0")
    );
    assert_eq!(read(&repo, "charts/app/Chart.lock"), lock("1.1.0"));

    let other = registry("squash", &["db"]);
    let outcome = ok(&other, &format!("add {}/charts/db", repo.arg()));
    assert_eq!(written(&outcome), ["types/db/1.1.0"]);
    let outcome = ok(&other, &format!("add {}/charts/app", repo.arg()));
    assert_eq!(written(&outcome), ["types/app/1.0.2"]);
}
