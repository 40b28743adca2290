//! Tests `publish` against other pushes, refusals and being killed.

use std::{fs, process::Stdio, thread};

use serde_json::Value;

use super::{application, command, publish, publish_json, refs, remote, write_hook};
use crate::support::*;

const RUNS: usize = 6;

/// Publishes the applications all at once, and returns their reports.
fn publish_together(remote: &Repo, apps: impl Fn(usize) -> Repo + Sync) -> Vec<Value> {
    let run = |index: usize| {
        let args = ["chart", "--format=json", "--message", &index.to_string()];
        publish(&apps(index), remote, &args).json()
    };
    thread::scope(|scope| {
        let runs = Vec::from_iter((0..RUNS).map(|index| scope.spawn(move || run(index))));
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    })
}

fn count(reports: &[Value], outcome: &str) -> usize {
    (reports.iter())
        .filter(|report| report["outcome"] == outcome)
        .count()
}

#[test]
fn runs_at_once_all_land_even_on_an_empty_remote() {
    let remote = Repo::new().cloned(&["--bare"]);
    let reports = publish_together(&remote, |index| {
        application(&format!("web{index}"), "1.0.0")
    });
    assert_eq!(count(&reports, "published"), RUNS);
    assert_eq!(
        remote.git(&["rev-list", "--count", "main"]),
        RUNS.to_string()
    );
}

#[test]
fn versions_of_one_chart_all_land_and_the_highest_keeps_the_working_folder() {
    let remote = remote(|repo| {
        (repo.write("charthouse.yaml", "sources: [charts/*]\n")).chart_at(
            "charts/web",
            "web",
            "0.9.0",
            "",
        )
    });
    let reports = publish_together(&remote, |index| application("web", &format!("1.0.{index}")));
    assert_eq!(count(&reports, "published"), RUNS);
    let manifest = remote.git(&["show", "main:charts/web/Chart.yaml"]);
    assert_contains(manifest, &[&format!("1.0.{}", RUNS - 1)]);
    charthouse(&["check", remote.arg(), "--all"]).exits(0);
}

#[test]
fn one_number_goes_to_one_content() {
    let remote = remote(|repo| repo);
    let reports = publish_together(&remote, |index| {
        let app = application("web", "1.0.0");
        app.write("chart/README.md", format!("Variant {}.", index % 2));
        app
    });
    let counts = ["published", "unchanged", "failed"].map(|outcome| count(&reports, outcome));
    assert_eq!(counts, [1, RUNS / 2 - 1, RUNS / 2]);
    for report in reports
        .iter()
        .filter(|report| report["outcome"] == "failed")
    {
        assert_eq!(
            column(&report["check"]["findings"], "rule"),
            ["version-mutated"]
        );
    }
}

#[test]
fn a_run_that_loses_a_race_is_checked_again_against_the_winner() {
    let author = Repo::new();
    author.chart("web", "1.0.0").commit("Add web");
    author.git(&["switch", "--create", "winner"]);
    let schema = r#"{"properties": {"greeting": {"type": ["string", "integer"]}}}"#;
    (author.chart("web", "1.1.0").write("types/web/1.1.0/values.schema.json", schema))
        .write("types/web/1.1.0/values.yaml", "greeting: hello\nsize: 1\n")
        .write("types/web/1.1.0/templates/size.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: size}\ndata: {size: '{{ .Values.size }}'}\n")
        .commit("Add a parameter");
    author.git(&["switch", "main"]);
    let remote = author.cloned(&["--bare"]);
    let move_branch = "env -u GIT_QUARANTINE_PATH git update-ref refs/heads/main winner";
    write_hook(&remote, "hooks/pre-receive", move_branch);
    let app = application("web", "1.2.0");
    publish(&app, &remote, &["chart", "--dry-run"]).exits(0);
    let report = publish_json(&app, &remote, &["chart"], 1);
    assert_eq!(report["pushes"], 1);
    assert_contains(
        column(&report["check"]["findings"], "rule").join(" "),
        &["bump-too-small"],
    );
    assert_eq!(
        remote.git(&["rev-parse", "main"]),
        remote.git(&["rev-parse", "winner"])
    );
}

#[test]
fn a_refusal_is_reported_even_if_it_is_worded_like_a_lost_race() {
    let (remote, app) = (remote(|repo| repo), application("web", "1.0.0"));
    let protect = r#"read -r _ _ ref; [ "$ref" != refs/heads/main ] || ! echo "non-fast-forward, fetch first""#;
    write_hook(&remote, "hooks/pre-receive", protect);
    let before = refs(&remote);
    let refused = publish(&app, &remote, &["chart"]).exits(2);
    assert_contains(
        refused.stderr,
        &["non-fast-forward, fetch first", "--propose"],
    );
    assert_eq!(refs(&remote), before);
    assert_eq!(
        publish_json(&app, &remote, &["chart", "--propose"], 0)["outcome"],
        "proposed"
    );
}

#[test]
fn a_push_whose_answer_is_lost_counts_as_published() {
    let (remote, app) = (remote(|repo| repo), application("web", "1.0.0"));
    let hang_up = r#"[ "$1" != committed ] || kill -9 "$PPID""#;
    write_hook(&remote, "hooks/reference-transaction", hang_up);
    let report = publish_json(&app, &remote, &["chart"], 0);
    assert_eq!(report["outcome"], "published");
    assert_eq!(report["commit"], remote.git(&["rev-parse", "main"]));
}

#[test]
fn a_run_that_is_killed_during_its_push_leaves_no_lock_and_no_files() {
    // The second hook runs while the remote has the branch locked.
    for hook in ["hooks/pre-receive", "hooks/reference-transaction"] {
        let (remote, app) = (remote(|repo| repo), application("web", "1.0.0"));
        let wait = "touch reached; while [ -e hooks ] && [ ! -e released ]; do sleep 0.05; done";
        write_hook(&remote, hook, wait);
        let temporary = temp_dir();
        let run = || {
            let mut run = command(&app, &remote, &["chart"]);
            run.env("TMPDIR", temporary.path());
            run
        };
        let mut killed = run().stdout(Stdio::null()).spawn().unwrap();
        wait_for("the push", || {
            remote.path().join("reached").exists().then_some(())
        });
        killed.kill().unwrap();
        killed.wait().unwrap();
        remote.write("released", "");

        Run::of(&mut run()).exits(0);
        assert_eq!(remote.git(&["rev-list", "--count", "main"]), "2");
        remote.git(&["fsck", "--strict"]);
        assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
    }
}
