//! Tests how `check` finds its base and its head in a work tree, a clone, GitHub Actions and GitLab
//! CI.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::*;

const MUTATED: [&str; 1] = ["version-mutated db:1.0.0"];

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => contents(&path),
    };
    paths.flat_map(read).collect()
}

#[test]
fn the_work_tree_is_checked_as_git_would_stage_it_and_nothing_is_written() {
    let repo = registry("rebase", &["db"]);
    repo.chart("staged", "1.0.0").git(&["add", "--all"]);
    repo.chart("untracked", "1.0.0").chart("ignored", "1.0.0");
    repo.write(".gitignore", "ignored\n*.swp\n")
        .write("types/db/1.0.0/a.swp", "");
    let before = contents(repo.path());
    let report = check(&repo, &[]);
    assert_eq!(errors(&report), NONE);
    assert_eq!(
        listed_versions(&report),
        ["staged:1.0.0", "untracked:1.0.0"]
    );
    assert!(contents(repo.path()) == before);
    repo.write("types/db/1.0.0/stray.txt", "");
    assert_eq!(errors(&check(&repo, &[])), MUTATED);
    assert_eq!(errors(&check(&repo, &["--head", "HEAD"])), NONE);
}

#[test]
fn the_root_may_be_uncommitted_a_subfolder_or_in_a_linked_work_tree() {
    let repo = Repo::new();
    assert_eq!(listed_versions(&check(&repo, &[])), NONE);
    repo.chart_at("a b/types/db/1.0.0", "db", "1.0.0", "")
        .chart("outside", "1.0.0");
    let root = format!("{}/a b", repo.arg());
    let report = check_in(&root, &[], &[]);
    assert_eq!(column(&report["versions"], "path"), ["a b/types/db/1.0.0"]);
    repo.commit("Publish");
    let linked = temp_dir();
    repo.git(&["worktree", "add", "-b", "pr", arg(linked.path())]);
    let file = "a b/types/db/1.0.0/values.yaml";
    fs::write(linked.path().join(file), "a: 1\n").unwrap();
    let report = check_in(arg(&linked.path().join("a b")), &[], &[]);
    assert_eq!(errors(&report), MUTATED);
    assert_eq!(report["findings"][0]["path"], file);
    assert_eq!(errors(&check_in(&root, &[], &[])), NONE);
    charthouse(&["check", &format!("{root}/typo")]).exits(2);
}

#[test]
fn converted_line_endings_are_not_a_mutation() {
    let clone = registry("rebase", &["db"]).cloned(&["--config=core.autocrlf=true"]);
    let file = "types/db/1.0.0/values.yaml";
    let text = fs::read_to_string(clone.path().join(file)).unwrap();
    assert!(text.contains("\r\n"));
    // The file is written again, so that git can't rely on the index.
    clone.remove(file).write(file, text);
    assert_eq!(errors(&check(&clone, &[])), NONE);
}

#[test]
fn a_clone_is_checked_against_the_default_branch_of_its_remote() {
    let snapshot = Snapshot::new("check/ci_bad_clone_or_branch");
    let origin = registry("rebase", &["db"]);
    origin.git(&["branch", "--move", "published"]);
    origin.commit("Go on");
    let clone = origin.cloned(&[]);
    set_greeting(&clone, "db/1.0.0", "bye").commit("Edit");
    let report = check(&clone, &[]);
    assert_eq!(errors(&report), MUTATED);
    assert_eq!(report["base"], origin.git(&["rev-parse", "HEAD"]));

    let failing_check = |args: &[&str]| charthouse(&[&["check"], args].concat()).exits(2);
    snapshot.command(&failing_check(&[origin.cloned(&["--depth=1"]).arg()]));
    snapshot.command(&failing_check(&[clone.arg(), "--base", "mian"]));
    origin.git(&["branch", "--move", "main", "other"]);
    snapshot.command(&failing_check(&[origin.arg()]));
}

/// Returns a CI system's clone, checked out at a trial merge of `pr` into `release`, which is not
/// the default branch. A later commit of the pull request edits a version that an earlier one adds.
/// Also returns the base, head and merge commits.
fn trial_merge() -> (Repo, [String; 3]) {
    let origin = registry("rebase", &["db"]);
    origin.chart("db", "1.0.1").commit("Draft");
    let head = set_greeting(&origin, "db/1.0.1", "bye").commit("Review");
    origin.git(&["switch", "--create", "release", "main"]);
    let base = origin.chart("web", "1.0.0").commit("Meanwhile");
    origin.git(&["switch", "main"]);
    let clone = origin.cloned(&[]);
    clone.git(&["switch", "--detach", &base]);
    clone.git(&["merge", "--no-ff", &head]);
    let merge = clone.git(&["rev-parse", "HEAD"]);
    (clone, [base, head, merge])
}

#[track_caller]
fn assert_restaged(report: &Value, base: &str, head: &str) {
    assert_eq!([&report["base"], &report["head"]], [base, head]);
    assert_eq!(errors(report), ["version-restaged db:1.0.1"]);
}

#[test]
fn the_base_and_head_are_read_from_the_github_actions_event() {
    let snapshot = Snapshot::new("check/ci_lost_base");
    let (clone, [base, head, merge]) = trial_merge();
    let folder = temp_dir();
    let file = folder.path().join("event.json");
    let run = |name, reference, sha: &str, mut event: Value| {
        event["repository"] = json!({"default_branch": "release"});
        fs::write(&file, event.to_string()).unwrap();
        charthouse_with(&["check", clone.arg(), "--format", "json"], |command| {
            command
                .env("GITHUB_EVENT_NAME", name)
                .env("GITHUB_EVENT_PATH", &file);
            command.env("GITHUB_REF", reference).env("GITHUB_SHA", sha)
        })
    };
    let (merge_ref, release, unknown) = ("refs/pull/1/merge", "refs/heads/release", "1".repeat(40));
    let pull = || json!({"pull_request": {"base": {"ref": "release"}, "head": {"sha": head}}});
    assert_restaged(
        &run("pull_request", merge_ref, &merge, pull()).json(),
        &base,
        &head,
    );
    let queue = json!({"merge_group": {"base_sha": base}});
    for (name, event) in [("merge_group", queue), ("push", json!({"before": base}))] {
        let report = run(name, release, &merge, event).exits(0).json();
        assert_eq!(listed_versions(&report), ["db:1.0.1"]);
    }
    let first = run("push", release, &merge, json!({"before": "0".repeat(40)}));
    assert_eq!(listed_versions(&first.json()).len(), 3);
    let forced = run("push", release, &merge, json!({"before": head}));
    assert_eq!(errors(&forced.json()), ["history-rewritten"]);
    let lost = run("push", release, &merge, json!({"before": unknown}));
    snapshot.command(&lost.exits(2));

    clone.git(&["switch", "--detach", &head]);
    assert_restaged(
        &run("pull_request", merge_ref, &unknown, pull()).json(),
        &base,
        &head,
    );
    let topic = run("push", "refs/heads/pr", &head, json!({"before": unknown}));
    assert_restaged(&topic.json(), &base, &head);
    clone.git(&["switch", "--detach", &base]);
    assert_restaged(
        &run("pull_request_target", release, &base, pull()).json(),
        &base,
        &head,
    );
}

#[test]
fn the_base_and_head_are_read_from_the_gitlab_ci_variables() {
    let (clone, [base, head, merge]) = trial_merge();
    let run = |sha: &str, env: &[(&str, &str)]| {
        let always = [("CI_COMMIT_SHA", sha), ("CI_DEFAULT_BRANCH", "release")];
        check_in(clone.arg(), &[], &[&always, env].concat())
    };
    let target = ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "release");
    let source = ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", head.as_str());
    assert_restaged(&run(&merge, &[target, source]), &base, &head);
    let push = |before| {
        run(
            &merge,
            &[
                ("CI_COMMIT_BRANCH", "release"),
                ("CI_COMMIT_BEFORE_SHA", before),
            ],
        )
    };
    assert_eq!(listed_versions(&push(&base)), ["db:1.0.1"]);
    assert_eq!(errors(&push(&head)), ["history-rewritten"]);
    clone.git(&["switch", "--detach", &head]);
    assert_restaged(&run(&head, &[target]), &base, &head);
    assert_restaged(&run(&head, &[("CI_COMMIT_BRANCH", "pr")]), &base, &head);
    // The variables describe another repository, so they are ignored.
    let report = run(&"1".repeat(40), &[target]);
    assert_eq!(report["base"], clone.git(&["rev-parse", "origin/main"]));
}
