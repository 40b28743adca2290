//! Tests `charthouse check`. This file has the shared helpers, and tests what a pull request may do
//! to the versions that are already committed.

mod branch;
mod bump;
mod bump_line;
mod ci;
mod consistency;
mod formats;
mod history;
mod manifests;
mod merges;
pub(crate) mod scale;
mod settings;

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::*;

pub(crate) const MERGE_MODES: [&str; 3] = ["squash", "merge", "rebase"];
pub(crate) const NONE: [&str; 0] = [];

/// Returns the report of `check` on `root`, and asserts that the exit code agrees with it.
#[track_caller]
pub(crate) fn check_in(root: &str, args: &[&str], env: &[(&str, &str)]) -> Value {
    let args = [&["check", root, "--format", "json"], args].concat();
    let run = charthouse_with(&args, |command| command.envs(env.iter().copied()));
    let report = run.json();
    run.exits(i32::from(report["ok"] != true));
    report
}

#[track_caller]
pub(crate) fn check(repo: &Repo, args: &[&str]) -> Value {
    check_in(repo.arg(), args, &[])
}

/// Returns `rule name:version` for each error, sorted.
pub(crate) fn errors(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let mut errors: Vec<String> = (findings.filter(|finding| finding["level"] == "error"))
        .map(|finding| {
            format!(
                "{} {}:{}",
                finding["rule"], finding["name"], finding["version"]
            )
        })
        .map(|text| {
            text.replace('"', "")
                .replace(":null", "")
                .replace(" null", "")
        })
        .collect();
    errors.sort();
    errors
}

/// Returns the findings of one rule.
pub(crate) fn findings_of_rule(report: &Value, rule: &str) -> Value {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["rule"] == rule)
        .cloned()
        .collect()
}

/// Returns `name:version` for each version that would be published.
pub(crate) fn listed_versions(report: &Value) -> Vec<String> {
    let [names, versions] = ["name", "version"].map(|key| column(&report["versions"], key));
    let pairs = names.iter().zip(versions);
    pairs
        .map(|(name, version)| format!("{name}:{version}"))
        .collect()
}

/// Returns a registry with 1.0.0 of each of `names`, on a new branch `pr`.
pub(crate) fn registry(merges: &str, names: &[&str]) -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", format!("merges: {merges}\n"));
    for name in names {
        repo.chart(name, "1.0.0");
    }
    repo.commit("Publish");
    repo.git(&["switch", "--create", "pr"]);
    repo
}

/// Commits `change` on `main`, and switches back to the current branch.
pub(crate) fn commit_on_main(repo: &Repo, change: impl FnOnce(&Repo) -> &Repo) {
    repo.git(&["switch", "main"]);
    change(repo).commit("Meanwhile");
    repo.git(&["switch", "-"]);
}

/// Commits `change` on `main` and fast-forwards `pr`, which has no commit of its own yet.
fn commit_before_branching(repo: &Repo, change: impl FnOnce(&Repo) -> &Repo) {
    commit_on_main(repo, change);
    repo.git(&["merge", "--ff-only", "main"]);
}

pub(crate) fn set_greeting<'a>(repo: &'a Repo, folder: &str, greeting: &str) -> &'a Repo {
    let values = format!("# What to say.\ngreeting: {greeting}\n");
    repo.write(&format!("types/{folder}/values.yaml"), values)
}

fn write_broken_chart<'a>(repo: &'a Repo, name: &str) -> &'a Repo {
    set_greeting(repo.chart(name, "1.0.0"), &format!("{name}/1.0.0"), "a: b")
}

#[test]
fn no_committed_version_may_change() {
    let snapshot = Snapshot::new("check/mutations");
    for merges in MERGE_MODES {
        let names = [
            "edited", "deleted", "renamed", "spelled", "twice", "again", "mode",
        ];
        let repo = registry(merges, &names);
        commit_before_branching(&repo, |repo| {
            repo.remove("types/again").chart("edited", "1.0.1")
        });
        set_greeting(&repo, "edited/1.0.0", "bye").remove("types/deleted");
        set_greeting(repo.chart("again", "1.0.0"), "again/1.0.0", "bye");
        repo.git(&["mv", "types/renamed/1.0.0", "types/renamed/1.0.1"]);
        repo.git(&["mv", "types/spelled/1.0.0", "types/spelled/v1"]);
        let file = repo.path().join("types/mode/1.0.0/README.md");
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
        repo.chart("twice", "1.0.0+a").commit("Change");
        let report = check(&repo, &[]);
        let expected = [
            "manifest-mismatch renamed:1.0.1",
            "version-deleted deleted:1.0.0",
            "version-deleted renamed:1.0.0",
            "version-deleted spelled:1.0.0",
            "version-duplicate spelled:1.0.0",
            "version-duplicate twice:1.0.0",
            "version-mutated again:1.0.0",
            "version-mutated edited:1.0.0",
            "version-mutated mode:1.0.0",
        ];
        assert_eq!(errors(&report), expected, "{merges}");
        let finding_for = |name| find(&report["findings"], "name", name);
        snapshot.value("edited", finding_for("edited"));
        assert_eq!(finding_for("edited")["line"], 2);
        snapshot.value("mode", finding_for("mode"));
        snapshot.value("again", finding_for("again"));
        snapshot.value("renamed", finding_for("renamed"));
    }
}

#[test]
fn a_drifted_folder_may_be_restored_or_kept_and_an_unserved_one_may_be_deleted() {
    for merges in MERGE_MODES {
        let repo = registry(merges, &["back", "gone", "left", "secret", "leak"]);
        let removal = "removed: {1.0.0: A secret.}\n";
        commit_before_branching(&repo, |repo| {
            set_greeting(set_greeting(repo, "back/1.0.0", "bye"), "left/1.0.0", "bye")
                .remove("types/gone");
            write_broken_chart(repo, "withheld").write("types/secret/type.yaml", removal)
        });
        repo.chart("back", "1.0.0")
            .chart("gone", "1.0.0")
            .chart("left", "1.0.1");
        repo.remove("types/withheld").remove("types/secret/1.0.0");
        repo.remove("types/leak/1.0.0")
            .write("types/leak/type.yaml", removal);
        repo.commit("Tidy");
        let report = check(&repo, &[]);
        assert_eq!(errors(&report), NONE, "{merges}");
        assert_eq!(listed_versions(&report), ["left:1.0.1"]);
        assert_eq!(report["checked"], 1);
        assert_eq!(
            errors(&check(&repo, &["--all"])),
            ["version-mutated left:1.0.0"]
        );

        repo.git(&["branch", "--force", "main"]);
        write_broken_chart(&repo, "withheld").chart("secret", "1.0.0");
        let expected = [
            "version-mutated secret:1.0.0",
            "version-mutated withheld:1.0.0",
        ];
        assert_eq!(errors(&check(&repo, &[])), expected);
    }
}

#[test]
fn version_restaged_is_reported_only_if_the_intermediate_commit_would_be_merged() {
    for merges in MERGE_MODES {
        let repo = registry(merges, &["db"]);
        repo.chart("db", "1.0.1").chart("db", "1.0.2");
        repo.write("types/db/type.yaml", "removed: {1.0.0: A slip.}\n")
            .commit("Draft");
        repo.remove("types/db/1.0.2").remove("types/db/type.yaml");
        set_greeting(&repo, "db/1.0.1", "bye").commit("Review");
        let restaged = ["db", "db:1.0.1", "db:1.0.2"].map(|id| format!("version-restaged {id}"));
        let expected = if merges == "rebase" {
            &restaged[..]
        } else {
            &[]
        };
        assert_eq!(errors(&check(&repo, &[])), expected);
        assert_eq!(errors(&check(&repo, &["--push"])), restaged);
        commit_on_main(&repo, |repo| repo.chart("web", "1.0.0"));
        assert_eq!(errors(&check(&repo, &[])), expected);
    }
}

#[test]
fn a_rebase_is_checked_with_the_commits_of_a_merged_side_branch() {
    let repo = registry("rebase", &["db"]);
    repo.git(&["switch", "--create", "side"]);
    repo.chart("db", "1.0.1").commit("Draft");
    set_greeting(&repo, "db/1.0.1", "bye").commit("Review");
    repo.git(&["switch", "pr"]);
    repo.git(&["merge", "--no-ff", "side"]);
    assert_eq!(errors(&check(&repo, &[])), ["version-restaged db:1.0.1"]);
    assert_eq!(errors(&check(&repo, &["--push"])), NONE);
}

#[test]
fn a_rebase_may_not_delete_a_version_that_was_added_to_the_base() {
    let repo = registry("rebase", &["db"]);
    repo.chart("db", "1.0.1").commit("Add");
    repo.remove("types/db/1.0.1").commit("Drop");
    commit_on_main(&repo, |repo| repo.chart("db", "1.0.1"));
    assert_eq!(errors(&check(&repo, &[])), ["version-restaged db:1.0.1"]);
    repo.git(&["rebase", "main"]);
    assert!(!repo.path().join("types/db/1.0.1").exists());
}

#[test]
fn a_push_that_rewrites_first_parent_history_is_rejected() {
    for merges in MERGE_MODES {
        let repo = registry(merges, &["db"]);
        repo.chart("db", "1.0.1").commit("Add");
        commit_on_main(&repo, |repo| repo.chart("web", "1.0.0"));
        let forced = ["history-rewritten", "version-deleted web:1.0.0"];
        assert_eq!(errors(&check(&repo, &["--push"])), forced);
        assert_eq!(
            errors(&check(&repo, &["--push", "--head", "main^"])),
            forced
        );
        repo.git(&["merge", "main"]);
        assert_eq!(errors(&check(&repo, &["--push"])), ["history-rewritten"]);
        assert_eq!(check(&repo, &[])["ok"], merges != "rebase");
    }
}

#[test]
fn a_pull_request_is_checked_against_new_commits_on_the_base() {
    for merges in MERGE_MODES {
        let repo = registry(merges, &["db"]);
        repo.chart("db", "1.0.1").commit("Backport");
        commit_on_main(&repo, |repo| {
            repo.chart("db", "2.0.0").chart("web", "1.0.0")
        });
        let report = check(&repo, &[]);
        assert_eq!(errors(&report), NONE);
        assert_eq!(listed_versions(&report), ["db:1.0.1"]);
        assert_eq!(report["versions"][0]["previous"], "1.0.0");
        commit_on_main(&repo, |repo| {
            set_greeting(repo.chart("db", "1.0.1"), "db/1.0.1", "bye")
        });
        assert_eq!(errors(&check(&repo, &[])), ["version-mutated db:1.0.1"]);
    }
}

#[test]
fn levels_come_from_the_base_and_waivers_from_the_head() {
    let repo = registry("rebase", &["db"]);
    let off = "rules: {function-unknown: off}\n";
    repo.chart("db", "1.0.1")
        .write("types/db/1.0.1/templates/a.yaml", "{{ toYml . }}");
    repo.write("charthouse.yaml", off).commit("Add");
    assert_eq!(errors(&check(&repo, &[])), ["function-unknown db:1.0.1"]);
    repo.write(
        "types/db/type.yaml",
        "waivers: {1.0.1: {function-unknown: A plugin.}}\n",
    );
    assert_eq!(errors(&check(&repo, &[])), NONE);
    repo.remove("types/db/type.yaml");
    commit_on_main(&repo, |repo| {
        repo.write("charthouse.yaml", off.replace("off", "warning"))
    });
    let report = check(&repo, &[]);
    assert_eq!(
        find(&report["findings"], "rule", "function-unknown")["level"],
        "warning"
    );
}

#[test]
fn version_mutated_cannot_be_turned_off_or_waived() {
    let repo = registry("rebase", &["db"]);
    commit_before_branching(&repo, |repo| {
        repo.write("charthouse.yaml", "rules: {version-mutated: off}\n")
    });
    repo.write(
        "types/db/type.yaml",
        "waivers: {1.0.0: {version-mutated: Just once.}}\n",
    );
    let report = check(set_greeting(&repo, "db/1.0.0", "bye"), &[]);
    assert_eq!(
        errors(&report),
        ["settings-invalid db", "version-mutated db:1.0.0"]
    );
}

#[test]
fn history_starts_here_is_accepted_only_in_the_first_settings_file() {
    for merges in MERGE_MODES {
        let repo = Repo::new();
        write_broken_chart(repo.chart("db", "1.0.0"), "old").commit("Publish");
        set_greeting(&repo, "db/1.0.0", "bye").commit("Edit");
        repo.git(&["switch", "--create", "pr"]);
        let settings = format!("merges: {merges}\nhistoryStartsHere: true\n");
        repo.write("charthouse.yaml", &settings).commit("Adopt");
        let report = check(&repo, &[]);
        assert_eq!(errors(&report), NONE);
        assert_eq!(find(&report["findings"], "name", "old")["level"], "warning");
        assert_eq!(
            errors(&check(&repo, &["--all"])),
            ["values-invalid old:1.0.0"]
        );

        set_greeting(&repo, "db/1.0.0", "later").commit("Edit after the start");
        let is_mutated =
            errors(&check(&repo, &[])).contains(&"version-mutated db:1.0.0".to_owned());
        assert!(is_mutated, "{merges}");
        assert_eq!(
            errors(&check(&repo, &["--base", "pr^"])),
            ["version-mutated db:1.0.0"]
        );

        let with_settings = registry(merges, &["db"]);
        set_greeting(&with_settings, "db/1.0.0", "bye").write("charthouse.yaml", &settings);
        assert_eq!(
            errors(&check(&with_settings, &[])),
            ["history-rewritten", "version-mutated db:1.0.0"]
        );
    }
}

#[test]
fn a_new_registry_name_lists_the_withheld_versions_that_it_admits() {
    let repo = registry("squash", &["db"]);
    let needs = "dependencies: [{name: db, version: 1.0.0, repository: '@stable'}]\n";
    commit_before_branching(&repo, |repo| {
        repo.chart_at("types/web/1.0.0", "web", "1.0.0", needs)
    });
    repo.write("charthouse.yaml", "name: stable\n");
    assert_eq!(listed_versions(&check(&repo, &[])), ["web:1.0.0"]);
}

#[test]
fn the_report_names_dependents_and_the_versions_that_embed_a_removed_one() {
    let snapshot = Snapshot::new("check/removal");
    let repo = registry("rebase", &["db", "other"]);
    commit_before_branching(&repo, |repo| {
        repo.chart_with("web", "1.0.0", &[("db", "~1.0")])
            .chart_with("shop", "1.0.0", &[("web", "1.0.0")])
    });
    let report = check(repo.chart("db", "1.0.1").chart("db", "2.0.0"), &[]);
    assert_eq!(column(&report["dependents"], "name"), ["web"]);
    assert_eq!(report["dependents"][0]["inRange"], json!(["1.0.1"]));
    repo.chart_with("new", "1.0.0", &[("db", "1.0.0")])
        .commit("Add");
    repo.write("types/db/type.yaml", "removed:\n  1.0.0: A secret.\n");
    let report = check(&repo, &[]);
    let removal = find(&report["findings"], "rule", "removal-permanent");
    snapshot.value("removal", removal);
    assert_eq!(removal["line"], 2);
}

#[test]
fn a_fix_merged_into_the_base_is_reported_as_missing_until_it_is_copied() {
    let repo = registry("squash", &["db", "web"]);
    let deleted_template = |version| format!("types/web/{version}/templates/configmap.yaml");
    repo.chart("db", "1.1.0")
        .chart("web", "1.1.0")
        .commit("Add");
    commit_on_main(&repo, |repo| {
        set_greeting(repo.chart("db", "1.0.1"), "db/1.0.1", "fixed");
        repo.chart("web", "1.0.1")
            .remove(&deleted_template("1.0.1"))
    });
    let missing_fixes = || {
        let mut findings = check(&repo, &[])["findings"].take();
        findings
            .as_array_mut()
            .unwrap()
            .retain(|finding| finding["rule"] == "fix-missing");
        column(&findings, "path")
    };
    let expected = [
        "types/db/1.1.0/values.yaml".to_owned(),
        deleted_template("1.1.0"),
    ];
    assert_eq!(missing_fixes(), expected);
    repo.git(&["rebase", "main"]);
    assert_eq!(missing_fixes(), expected);
    set_greeting(&repo, "db/1.1.0", "fixed").remove(&deleted_template("1.1.0"));
    assert_eq!(missing_fixes(), NONE);
    // A version that is created after the fix may undo it on purpose.
    repo.git(&["switch", "--discard-changes", "--create", "later", "main"]);
    repo.chart("db", "1.1.0").commit("Add");
    assert_eq!(missing_fixes(), NONE);
}
