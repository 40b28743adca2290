//! Tests that `check` reports changes that would not have the effect that their author expects.

use serde_json::json;

use super::*;
use crate::authoring::{read, run_ok, written_paths};

const SETTINGS: &str = "sources: [charts/*]\nmerges: squash\n";
const HISTORY_START: &str = "historyStartsHere: true\nmerges: squash\n";

fn write_version<'a>(repo: &'a Repo, version: &str) -> &'a Repo {
    repo.chart_at("charts/db", "db", version, "")
}

/// Returns a registry whose working folder has had each of `versions`, on a new branch `pr`.
fn registry_with_history(versions: &[&str]) -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", SETTINGS).commit("Start");
    for version in versions {
        write_version(&repo, version).commit("Release");
    }
    repo.git(&["switch", "--create", "pr"]);
    repo
}

#[test]
fn a_number_that_was_ever_listed_as_removed_is_rejected() {
    let snapshot = Snapshot::new("check/history_removed_number");
    let repo = registry_with_history(&["1.0.0"]);
    repo.write(
        "types/db/type.yaml",
        "removed: {1.0.1: A slip., 1.0.2: A slip.}\n",
    );
    snapshot.value(
        "findings",
        findings_of_rule(&check(&repo, &[]), "version-unknown"),
    );
    repo.commit("Commit it anyway");
    repo.write("types/db/type.yaml", "removed: {1.0.2: A slip.}\n")
        .commit("Take one line back");
    repo.git(&["branch", "--force", "main"]);

    write_version(&repo, "1.0.1").chart("db", "1.0.2");
    let report = check(&repo, &[]);
    assert_eq!(
        errors(&report),
        ["version-reused db:1.0.1", "version-reused db:1.0.2"]
    );
    assert_eq!(listed_versions(&report), NONE);
    snapshot.value("findings", findings_of_rule(&report, "version-reused"));

    write_version(&repo, "1.0.3").remove("types/db/1.0.2");
    let report = check(&repo, &[]);
    assert_eq!(
        (errors(&report), listed_versions(&report)),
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
    let snapshot = Snapshot::new("check/history_revert");
    let repo = registry_with_history(&["3.8.0", "3.8.1"]);
    repo.git(&["revert", "HEAD"]);
    for args in [&[][..], &["--push"], &["--all", "--base", "HEAD"]] {
        let report = check(&repo, args);
        assert_eq!(errors(&report), ["version-reverted db:3.8.1"], "{args:?}");
        snapshot.value("findings", findings_of_rule(&report, "version-reverted"));
    }
    assert_eq!(errors(&check(&repo, &["--base", "HEAD"])), NONE);

    let notes = &run_ok(&repo, "yank db:3.8.1 --reason Bad.")["notes"];
    snapshot.value("notes", notes);
    assert_eq!(check(&repo, &[])["findings"], json!([]));
    let outcome = run_ok(&repo, "yank db:3.8.1 --reason Bad. --roll-forward");
    assert_eq!(written_paths(&outcome), ["charts/db/Chart.yaml"]);
    assert_eq!(listed_versions(&check(&repo, &[])), ["db:3.8.2"]);
}

#[test]
fn a_revert_may_go_back_to_a_folder_that_had_drifted() {
    let repo = registry_with_history(&["1.0.0"]);
    repo.write("charts/db/templates/late.yaml", "a: 1\n")
        .commit("Keep the number");
    write_version(&repo, "1.1.0").commit("Release");
    repo.git(&["branch", "--force", "main"]);
    repo.git(&["revert", "HEAD"]);
    assert_eq!(errors(&check(&repo, &[])), ["version-reverted db:1.1.0"]);
    run_ok(&repo, "yank db:1.1.0 --reason Bad.");
    assert_eq!(errors(&check(&repo, &[])), NONE);
    repo.write("charts/db/templates/late.yaml", "a: 2\n");
    assert_eq!(errors(&check(&repo, &[])), ["version-mutated db:1.0.0"]);
}

#[test]
fn a_prerelease_may_be_reverted_without_a_yank() {
    let repo = registry_with_history(&["1.0.0", "1.1.0-rc.1"]);
    repo.git(&["revert", "HEAD"]);
    assert_eq!(errors(&check(&repo, &[])), NONE);
}

#[test]
fn each_version_that_a_revert_skips_has_to_be_yanked() {
    let repo = registry_with_history(&["0.9.0", "1.0.0", "1.1.0", "1.2.0"]);
    write_version(&repo, "1.0.0").write("types/db/type.yaml", "yanked: {1.2.0: Bad.}\n");
    assert_eq!(errors(&check(&repo, &[])), ["version-reverted db:1.1.0"]);
}

#[test]
fn a_backport_or_a_second_folder_for_an_old_release_line_is_not_a_revert() {
    let repo = registry_with_history(&["1.0.0", "2.0.0"]);
    repo.chart_at("charts/db-1", "db", "1.0.0", "");
    assert_eq!(check(&repo, &[])["findings"], json!([]));
    write_version(&repo, "1.0.1").remove("charts/db-1");
    assert_eq!(errors(&check(&repo, &[])), NONE);
    repo.commit("Backport");
    write_version(&repo, "2.0.0");
    assert_eq!(check(&repo, &["--base", "HEAD"])["findings"], json!([]));
}

#[test]
fn deleting_the_last_folder_of_a_type_reports_that_the_type_stays_published() {
    let snapshot = Snapshot::new("check/history_folder_deleted");
    let repo = registry_with_history(&["1.0.0"]);
    repo.write("charts/db/Chart.yaml", "name: [");
    assert_eq!(
        findings_of_rule(&check(&repo, &[]), "folder-deleted"),
        json!([])
    );
    repo.remove("charts");
    let report = check(&repo, &[]);
    assert_eq!(errors(&report), NONE);
    snapshot.value("findings", findings_of_rule(&report, "folder-deleted"));
    repo.write("types/db/type.yaml", "deprecated: Use another.\n");
    assert_eq!(check(&repo, &[])["findings"], json!([]));
}

#[test]
fn deleting_a_permanent_setting_reports_that_it_still_applies() {
    let snapshot = Snapshot::new("check/history_setting_permanent");
    let repo = Repo::new();
    let settings = "name: old\nurls: [https://example.com/a]\nsources: [charts/*, examples/*]\n";
    repo.write("charthouse.yaml", settings).commit("Start");
    repo.write(
        "charthouse.yaml",
        "name: new\nurls: [oci://example.com]\nsources: [charts/*]\n",
    );
    let messages = column(
        &findings_of_rule(&check(&repo, &[]), "setting-permanent"),
        "message",
    );
    assert_eq!(messages.len(), 2);
    snapshot.value("messages", messages);
}

#[test]
fn adding_history_starts_here_may_not_edit_or_delete_a_version_folder() {
    let snapshot = Snapshot::new("check/history_adoption_of_version_folders");
    for merges in MERGE_MODES {
        let repo = Repo::new();
        for name in ["edited", "deleted", "drifted", "same", "withheld"] {
            repo.chart(name, "1.0.0");
        }
        set_greeting(&repo, "withheld/1.0.0", "a: b").commit("Publish");
        set_greeting(&repo, "drifted/1.0.0", "bye").commit("Edit");
        repo.git(&["switch", "--create", "pr"]);
        set_greeting(&repo, "edited/1.0.0", "bye")
            .remove("types/deleted")
            .chart("withheld", "1.0.0");
        repo.write("charthouse.yaml", HISTORY_START.replace("squash", merges))
            .commit("Adopt");
        for args in [&[][..], &["--push"], &["--all"]] {
            let report = check(&repo, args);
            let expected = [
                "version-deleted deleted:1.0.0",
                "version-mutated edited:1.0.0",
            ];
            assert_eq!(errors(&report), expected, "{merges} {args:?}");
            let replaced = findings_of_rule(&report, "version-replaced");
            assert_eq!(column(&replaced, "name"), ["drifted"]);
            snapshot.value("replaced", replaced);
        }
    }
}

#[test]
fn adding_history_starts_here_reports_dropped_versions_and_changed_pins() {
    let snapshot = Snapshot::new("check/history_adoption_of_working_folders");
    let repo = Repo::new();
    let needs = "dependencies: [{name: db, version: ^1}]\n";
    write_version(&repo, "1.0.0")
        .chart_at("charts/app", "app", "1.0.0", needs)
        .commit("First");
    for version in ["1.1.0", "1.2.0"] {
        write_version(&repo, version).commit("Release");
    }
    repo.write(
        "charthouse.yaml",
        format!("sources: [charts/*]\n{HISTORY_START}"),
    );
    let report = check(&repo, &[]);
    assert_eq!(errors(&report), NONE);
    snapshot.value("findings", findings_of_rule(&report, "version-replaced"));
}

#[test]
fn adding_history_starts_here_may_not_restore_a_removed_version() {
    let repo = Repo::new();
    let removal = "removed: {1.0.0: A secret.}\n";
    repo.chart("db", "1.0.0").commit("Publish");
    repo.write("types/db/type.yaml", removal).commit("Remove");
    repo.remove("types/db/type.yaml").commit("Tidy");
    repo.write("charthouse.yaml", HISTORY_START);
    assert_eq!(errors(&check(&repo, &[])), ["version-reused db:1.0.0"]);
    repo.write("types/db/type.yaml", removal);
    assert_eq!(errors(&check(&repo, &[])), NONE);
}

#[test]
fn authoring_commands_read_chart_keys_in_any_letter_case() {
    let repo = registry_with_history(&[]);
    let manifest = |version, db| {
        format!(
            "apiVersion: v2\nName: app\nVERSION: 9.0.0\nVersion: {version}\nDependencies:\n  - NAME: db\n    Version: {db}\n"
        )
    };
    let lock = |db| format!("Dependencies:\n  - Name: db\n    Version: {db}\n");
    write_version(&repo, "1.0.0")
        .write("charts/app/Chart.yaml", manifest("1.0.0", "1.0.0"))
        .write("charts/app/Chart.lock", lock("1.0.0"))
        .commit("Publish");
    run_ok(&repo, "new app");
    assert_eq!(
        read(&repo, "charts/app/Chart.yaml"),
        manifest("1.0.1", "1.0.0")
    );
    write_version(&repo, "1.1.0").commit("Release");
    run_ok(&repo, "new --dependents db");
    assert_eq!(
        read(&repo, "charts/app/Chart.yaml"),
        manifest("1.0.2", "1.1.0")
    );
    assert_eq!(read(&repo, "charts/app/Chart.lock"), lock("1.1.0"));

    let other = registry("squash", &["db"]);
    let outcome = run_ok(&other, &format!("add {}/charts/db", repo.arg()));
    assert_eq!(written_paths(&outcome), ["types/db/1.1.0"]);
    let outcome = run_ok(&other, &format!("add {}/charts/app", repo.arg()));
    assert_eq!(written_paths(&outcome), ["types/app/1.0.2"]);
}
