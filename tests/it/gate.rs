//! `check`: what a pull request may do to the versions that are already committed.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::*;

pub(crate) const MODES: [&str; 3] = ["squash", "merge", "rebase"];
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
pub(crate) fn of_rule(report: &Value, rule: &str) -> Value {
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["rule"] == rule)
        .cloned()
        .collect()
}

/// Returns `name:version` for each version that would be published.
pub(crate) fn listed(report: &Value) -> Vec<String> {
    let [names, versions] = ["name", "version"].map(|key| column(&report["versions"], key));
    let both = names.iter().zip(versions);
    both.map(|(name, version)| format!("{name}:{version}"))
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
pub(crate) fn meanwhile(repo: &Repo, change: impl FnOnce(&Repo) -> &Repo) {
    repo.git(&["switch", "main"]);
    change(repo).commit("Meanwhile");
    repo.git(&["switch", "-"]);
}

/// Commits `change` on `main` and fast-forwards `pr`, which has no commit of its own yet.
fn earlier(repo: &Repo, change: impl FnOnce(&Repo) -> &Repo) {
    meanwhile(repo, change);
    repo.git(&["merge", "--ff-only", "main"]);
}

pub(crate) fn edit<'a>(repo: &'a Repo, folder: &str, greeting: &str) -> &'a Repo {
    let values = format!("# What to say.\ngreeting: {greeting}\n");
    repo.write(&format!("types/{folder}/values.yaml"), values)
}

fn broken<'a>(repo: &'a Repo, name: &str) -> &'a Repo {
    edit(repo.chart(name, "1.0.0"), &format!("{name}/1.0.0"), "a: b")
}

#[test]
fn no_committed_version_may_change() {
    let snapshot = Snapshot::new("gate/mutations");
    for merges in MODES {
        let names = [
            "edited", "deleted", "renamed", "spelled", "twice", "again", "mode",
        ];
        let repo = registry(merges, &names);
        earlier(&repo, |repo| {
            repo.remove("types/again").chart("edited", "1.0.1")
        });
        edit(&repo, "edited/1.0.0", "bye").remove("types/deleted");
        edit(repo.chart("again", "1.0.0"), "again/1.0.0", "bye");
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
        let about = |name| find(&report["findings"], "name", name);
        snapshot.value("edited", about("edited"));
        assert_eq!(about("edited")["line"], 2);
        snapshot.value("mode", about("mode"));
        snapshot.value("again", about("again"));
        snapshot.value("renamed", about("renamed"));
    }
}

#[test]
fn a_folder_may_be_put_back_left_alone_or_deleted_if_it_is_not_served() {
    for merges in MODES {
        let repo = registry(merges, &["back", "gone", "left", "secret", "leak"]);
        let removal = "removed: {1.0.0: A secret.}\n";
        earlier(&repo, |repo| {
            edit(edit(repo, "back/1.0.0", "bye"), "left/1.0.0", "bye").remove("types/gone");
            broken(repo, "withheld").write("types/secret/type.yaml", removal)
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
        assert_eq!(listed(&report), ["left:1.0.1"]);
        assert_eq!(report["checked"], 1);
        assert_eq!(
            errors(&check(&repo, &["--all"])),
            ["version-mutated left:1.0.0"]
        );

        repo.git(&["branch", "--force", "main"]);
        broken(&repo, "withheld").chart("secret", "1.0.0");
        let expected = [
            "version-mutated secret:1.0.0",
            "version-mutated withheld:1.0.0",
        ];
        assert_eq!(errors(&check(&repo, &[])), expected);
    }
}

#[test]
fn a_draft_is_restaged_only_if_its_commit_would_be_merged() {
    for merges in MODES {
        let repo = registry(merges, &["db"]);
        repo.chart("db", "1.0.1").chart("db", "1.0.2");
        repo.write("types/db/type.yaml", "removed: {1.0.0: A slip.}\n")
            .commit("Draft");
        repo.remove("types/db/1.0.2").remove("types/db/type.yaml");
        edit(&repo, "db/1.0.1", "bye").commit("Review");
        let drafts = ["db", "db:1.0.1", "db:1.0.2"].map(|id| format!("version-restaged {id}"));
        let expected = if merges == "rebase" { &drafts[..] } else { &[] };
        assert_eq!(errors(&check(&repo, &[])), expected);
        assert_eq!(errors(&check(&repo, &["--push"])), drafts);
        meanwhile(&repo, |repo| repo.chart("web", "1.0.0"));
        assert_eq!(errors(&check(&repo, &[])), expected);
    }
}

#[test]
fn a_rebase_replays_the_drafts_of_a_merged_branch() {
    let repo = registry("rebase", &["db"]);
    repo.git(&["switch", "--create", "side"]);
    repo.chart("db", "1.0.1").commit("Draft");
    edit(&repo, "db/1.0.1", "bye").commit("Review");
    repo.git(&["switch", "pr"]);
    repo.git(&["merge", "--no-ff", "side"]);
    assert_eq!(errors(&check(&repo, &[])), ["version-restaged db:1.0.1"]);
    assert_eq!(errors(&check(&repo, &["--push"])), NONE);
}

#[test]
fn a_rebase_may_not_delete_what_the_base_gained() {
    let repo = registry("rebase", &["db"]);
    repo.chart("db", "1.0.1").commit("Add");
    repo.remove("types/db/1.0.1").commit("Drop");
    meanwhile(&repo, |repo| repo.chart("db", "1.0.1"));
    assert_eq!(errors(&check(&repo, &[])), ["version-restaged db:1.0.1"]);
    repo.git(&["rebase", "main"]);
    assert!(!repo.path().join("types/db/1.0.1").exists());
}

#[test]
fn history_may_only_grow() {
    for merges in MODES {
        let repo = registry(merges, &["db"]);
        repo.chart("db", "1.0.1").commit("Add");
        meanwhile(&repo, |repo| repo.chart("web", "1.0.0"));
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
fn a_pull_request_is_checked_against_what_the_base_has_gained() {
    for merges in MODES {
        let repo = registry(merges, &["db"]);
        repo.chart("db", "1.0.1").commit("Backport");
        meanwhile(&repo, |repo| {
            repo.chart("db", "2.0.0").chart("web", "1.0.0")
        });
        let report = check(&repo, &[]);
        assert_eq!(errors(&report), NONE);
        assert_eq!(listed(&report), ["db:1.0.1"]);
        assert_eq!(report["versions"][0]["previous"], "1.0.0");
        meanwhile(&repo, |repo| {
            edit(repo.chart("db", "1.0.1"), "db/1.0.1", "bye")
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
    meanwhile(&repo, |repo| {
        repo.write("charthouse.yaml", off.replace("off", "warning"))
    });
    let report = check(&repo, &[]);
    assert_eq!(
        find(&report["findings"], "rule", "function-unknown")["level"],
        "warning"
    );
}

#[test]
fn immutability_is_neither_lowered_nor_waived() {
    let repo = registry("rebase", &["db"]);
    earlier(&repo, |repo| {
        repo.write("charthouse.yaml", "rules: {version-mutated: off}\n")
    });
    repo.write(
        "types/db/type.yaml",
        "waivers: {1.0.0: {version-mutated: Just once.}}\n",
    );
    let report = check(edit(&repo, "db/1.0.0", "bye"), &[]);
    assert_eq!(
        errors(&report),
        ["settings-invalid db", "version-mutated db:1.0.0"]
    );
}

#[test]
fn an_old_repository_is_adopted_once() {
    for merges in MODES {
        let repo = Repo::new();
        broken(repo.chart("db", "1.0.0"), "old").commit("Publish");
        edit(&repo, "db/1.0.0", "bye").commit("Edit");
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

        edit(&repo, "db/1.0.0", "later").commit("Edit after the start");
        let is_mutated =
            errors(&check(&repo, &[])).contains(&"version-mutated db:1.0.0".to_owned());
        assert!(is_mutated, "{merges}");
        assert_eq!(
            errors(&check(&repo, &["--base", "pr^"])),
            ["version-mutated db:1.0.0"]
        );

        let late = registry(merges, &["db"]);
        edit(&late, "db/1.0.0", "bye").write("charthouse.yaml", &settings);
        assert_eq!(
            errors(&check(&late, &[])),
            ["history-rewritten", "version-mutated db:1.0.0"]
        );
    }
}

#[test]
fn a_new_name_lists_the_withheld_versions_that_it_admits() {
    let repo = registry("squash", &["db"]);
    let needs = "dependencies: [{name: db, version: 1.0.0, repository: '@stable'}]\n";
    earlier(&repo, |repo| {
        repo.chart_at("types/web/1.0.0", "web", "1.0.0", needs)
    });
    repo.write("charthouse.yaml", "name: stable\n");
    assert_eq!(listed(&check(&repo, &[])), ["web:1.0.0"]);
}

#[test]
fn the_report_names_dependents_and_the_versions_that_embed_a_removed_one() {
    let snapshot = Snapshot::new("gate/removal");
    let repo = registry("rebase", &["db", "other"]);
    earlier(&repo, |repo| {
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
fn a_fix_that_was_merged_meanwhile_is_missed_until_it_is_carried_over() {
    let repo = registry("squash", &["db", "web"]);
    let harmful = |version| format!("types/web/{version}/templates/configmap.yaml");
    repo.chart("db", "1.1.0")
        .chart("web", "1.1.0")
        .commit("Add");
    meanwhile(&repo, |repo| {
        edit(repo.chart("db", "1.0.1"), "db/1.0.1", "fixed");
        repo.chart("web", "1.0.1").remove(&harmful("1.0.1"))
    });
    let missed = || {
        let mut findings = check(&repo, &[])["findings"].take();
        findings
            .as_array_mut()
            .unwrap()
            .retain(|finding| finding["rule"] == "fix-missing");
        column(&findings, "path")
    };
    let expected = ["types/db/1.1.0/values.yaml".to_owned(), harmful("1.1.0")];
    assert_eq!(missed(), expected);
    repo.git(&["rebase", "main"]);
    assert_eq!(missed(), expected);
    edit(&repo, "db/1.1.0", "fixed").remove(&harmful("1.1.0"));
    assert_eq!(missed(), NONE);
    // A version that is begun after the fix may undo it on purpose.
    repo.git(&["switch", "--discard-changes", "--create", "later", "main"]);
    repo.chart("db", "1.1.0").commit("Add");
    assert_eq!(missed(), NONE);
}
