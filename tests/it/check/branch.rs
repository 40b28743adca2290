//! Tests how `check` determines which branch is published.

use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::authoring::{read, run_ok};

const DELETED: [&str; 1] = ["version-deleted db:1.0.1"];

/// Returns a repository and its head commit. The repository has `settings`, and is on the branch
/// `release`, which has a version that `main` doesn't have.
fn repo_with_release_branch(settings: &str) -> (Repo, String) {
    let repo = Repo::new();
    repo.write("charthouse.yaml", format!("merges: squash\n{settings}"));
    repo.chart("db", "1.0.0").commit("Publish");
    repo.git(&["switch", "--create", "release"]);
    let head = repo.chart("db", "1.0.1").commit("Release");
    (repo, head)
}

/// Runs `check` as GitHub Actions does for `event` on `reference`. The default branch is `main`.
fn check_on_github(repo: &Repo, reference: &str, mut event: Value, args: &[&str]) -> Run {
    let folder = temp_dir();
    let file = folder.path().join("event.json");
    event["repository"] = json!({"default_branch": "main"});
    fs::write(&file, event.to_string()).unwrap();
    charthouse_with(&[&["check", repo.arg()], args].concat(), |command| {
        command
            .env("GITHUB_EVENT_PATH", &file)
            .env("GITHUB_REF", reference)
    })
}

/// Returns the reports on GitHub and on GitLab for a push to `branch`.
fn push_reports(repo: &Repo, branch: &str, before: &str, args: &[&str]) -> [Value; 2] {
    let variables = [
        ("CI_DEFAULT_BRANCH", "main"),
        ("CI_COMMIT_BRANCH", branch),
        ("CI_COMMIT_BEFORE_SHA", before),
    ];
    let (reference, as_json) = (
        format!("refs/heads/{branch}"),
        [args, &["--format", "json"]].concat(),
    );
    [
        check_on_github(repo, &reference, json!({"before": before}), &as_json).json(),
        check_in(repo.arg(), args, &variables),
    ]
}

#[test]
fn a_push_to_the_published_branch_is_checked_even_if_it_is_not_the_default() {
    for (settings, args, has_note) in [
        ("branch: release\n", &[][..], false),
        ("", &["--branch", "release"], false),
        ("", &[], true),
    ] {
        let (repo, before) = repo_with_release_branch(settings);
        // Naming another branch in the same push doesn't bypass the check.
        repo.write("charthouse.yaml", "branch: main\n");
        repo.remove("types/db/1.0.1").commit("Delete");
        for report in push_reports(&repo, "release", &before, args) {
            assert_eq!(errors(&report), DELETED, "{settings} {args:?}");
            assert_eq!(report["publishes"], true);
            assert_eq!(report["notes"] != json!([]), has_note);
        }
    }
}

#[test]
fn a_push_to_another_branch_is_compared_with_the_published_one() {
    let (repo, head) = repo_with_release_branch("branch: release\n");
    repo.git(&["switch", "--create", "topic"]);
    let before = repo.chart("db", "1.0.2").commit("Draft");
    set_greeting(&repo, "db/1.0.2", "bye").commit("Review");
    for report in push_reports(&repo, "topic", &before, &[]) {
        assert_eq!(errors(&report), NONE);
        assert_eq!(listed_versions(&report), ["db:1.0.2"]);
        assert_eq!(
            (&report["base"], &report["publishes"]),
            (&json!(head), &json!(false))
        );
    }
}

#[test]
fn without_a_branch_setting_a_topic_branch_is_compared_with_the_default_branch() {
    let (repo, _) = repo_with_release_branch("");
    repo.git(&["switch", "--create", "topic", "main"]);
    repo.chart("db", "1.1.0");
    let before = set_greeting(&repo, "db/1.0.0", "bye").commit("Draft, and a slip");
    set_greeting(&repo, "db/1.1.0", "bye").commit("Review");
    for report in push_reports(&repo, "topic", &before, &[]) {
        assert_eq!(errors(&report), ["version-mutated db:1.0.0"]);
        assert_eq!(report["publishes"], false);
    }
    let protected = [
        ("CI_DEFAULT_BRANCH", "main"),
        ("CI_COMMIT_BRANCH", "topic"),
        ("CI_COMMIT_BEFORE_SHA", &before),
        ("CI_COMMIT_REF_PROTECTED", "true"),
    ];
    let report = check_in(repo.arg(), &[], &protected);
    assert_eq!(errors(&report), ["version-mutated db:1.1.0"]);
}

#[test]
fn a_change_may_name_a_branch_that_does_not_exist_yet() {
    let (repo, _) = repo_with_release_branch("");
    repo.git(&["switch", "--create", "pr", "main"]);
    repo.write("charthouse.yaml", "merges: squash\nbranch: later\n")
        .commit("Name it");
    assert_eq!(errors(&check(&repo, &[])), NONE);
}

#[test]
fn a_pull_request_against_another_branch_says_that_it_publishes_nothing() {
    for (settings, published, other) in [
        ("", "main", "release"),
        ("branch: release\n", "release", "main"),
    ] {
        let (repo, _) = repo_with_release_branch(settings);
        repo.git(&["switch", "--create", "pr", "main"]);
        repo.chart("db", "2.17.1").commit("Add");
        let run = |target: &str, format| {
            let event = json!({"pull_request": {"base": {"ref": target}}});
            check_on_github(&repo, "refs/pull/1/head", event, &["--format", format]).exits(0)
        };
        let report = run(other, "json").json();
        assert_eq!(
            (&report["branch"], &report["publishes"]),
            (&json!(published), &json!(false))
        );
        assert_eq!(run(published, "json").json()["publishes"], true);
        for format in ["text", "markdown", "github", "junit"] {
            let message = format!("publishes nothing: it targets `{other}`");
            assert_contains(run(other, format).stdout, &[&message]);
            assert!(!run(published, format).stdout.contains("publishes nothing"));
        }
        let variables = [
            ("CI_DEFAULT_BRANCH", "main"),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", other),
        ];
        assert_eq!(check_in(repo.arg(), &[], &variables)["publishes"], false);
    }
}

#[test]
fn a_clone_is_checked_against_the_branch_that_the_settings_name() {
    let snapshot = Snapshot::new("check/branch_bad_clone_or_branch");
    let (origin, head) = repo_with_release_branch("branch: release\n");
    origin.git(&["switch", "main"]);
    let clone = origin.cloned(&[]);
    clone.git(&["switch", "--create", "pr", "origin/release"]);
    let report = check(clone.remove("types/db/1.0.1"), &[]);
    assert_eq!(errors(&report), DELETED);
    assert_eq!(report["base"], head);
    for (base, publishes) in [
        ("origin/main", false),
        ("origin/HEAD", false),
        ("origin/release", true),
        ("HEAD", true),
    ] {
        assert_eq!(
            check(&clone, &["--base", base])["publishes"],
            publishes,
            "{base}"
        );
    }
    let missing = charthouse(&["check", clone.arg(), "--branch", "relaese"]);
    snapshot.command(&missing.exits(2));
}

#[test]
fn an_unreadable_event_file_is_an_error() {
    let snapshot = Snapshot::new("check/branch_unreadable_event");
    let (repo, _) = repo_with_release_branch("");
    let run = charthouse_with(&["check", repo.arg()], |command| {
        command.env("GITHUB_EVENT_PATH", "absent.json")
    });
    snapshot.command(&run.exits(2));
    let with_base = ["check", repo.arg(), "--base", "main"];
    charthouse_with(&with_base, |command| {
        command.env("GITHUB_EVENT_PATH", "absent.json")
    })
    .exits(0);
}

#[test]
fn init_writes_the_branch_into_the_settings_and_both_ci_jobs() {
    let repo = Repo::new();
    run_ok(&repo, "init --branch release --ci github");
    assert_contains(read(&repo, "charthouse.yaml"), &["\nbranch: release\n"]);
    assert_contains(
        read(&repo, ".github/workflows/charthouse.yml"),
        &["branches: [release]"],
    );
    repo.commit("Start");
    run_ok(&repo, "init --ci gitlab");
    assert_contains(
        read(&repo, ".gitlab/charthouse.yml"),
        &["PUBLISHED_BRANCH: \"release\""],
    );
}
