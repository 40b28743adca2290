//! Tests `charthouse verify` on a data folder and on a running server.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// Returns a registry with a version in each state.
fn registry() -> Repo {
    let repo = Repo::new();
    repo.commit("Start");
    for version in ["1.0.0", "1.0.1", "1.0.2", "1.0.3"] {
        repo.chart("lib", version);
    }
    repo.write("types/lib/1.0.3/values.yaml", "a: [\n")
        .write(
            "types/lib/type.yaml",
            "yanked: {1.0.1: Bad.}\nremoved: {1.0.2: Leaked.}\n",
        )
        .chart_with("app", "1.0.0+build", &[("lib", "1.0.0")])
        .commit("Publish");
    repo
}

/// Returns the reports for the data folder of `server` and for `server` itself.
#[track_caller]
fn verify_folder_and_server(repo: &Repo, server: &Server, status: i32) -> [Value; 2] {
    // The folder is verified first, because the server repairs an archive when it is requested.
    let by_folder = verify_folder(repo, &server.data());
    let by_url = charthouse(&["verify", repo.arg(), "-r", &server.url, "--format", "json"]);
    [by_folder, by_url].map(|run| run.exits(status).json())
}

fn mismatches(report: &Value) -> Vec<String> {
    let columns = ["kind", "name", "version"].map(|key| column(&report["faults"], key));
    let rows = 0..columns[0].len();
    rows.map(|row| {
        columns
            .each_ref()
            .map(|column| column[row].as_str())
            .join(" ")
    })
    .collect()
}

#[test]
fn a_healthy_server_passes_even_when_it_is_behind_and_its_folder_is_untouched() {
    let snapshot = Snapshot::new("verify/behind");
    let repo = registry();
    let server = Server::start(&repo);
    let (commit, files) = (repo.git(&["rev-parse", "main"]), files_in(&server.data()));
    for report in verify_folder_and_server(&repo, &server, 0) {
        let expected = json!({
            "ok": true, "commit": commit, "sourceCommit": commit, "behind": 0, "rewritten": false,
            "versions": 5, "archives": 3, "faults": [], "notes": [],
        });
        assert_eq!(report, expected);
    }
    repo.chart("lib", "1.1.0").commit("Publish");
    repo.write("types/lib/type.yaml", "removed: {1.0.0: Leaked.}\n")
        .commit("Remove");
    for report in verify_folder_and_server(&repo, &server, 0) {
        assert_eq!(report["behind"], 2);
        snapshot.value("notes", &report["notes"]);
    }
    let run = charthouse(&["verify", repo.arg(), "--data", arg(&server.data())]).exits(0);
    assert_eq!(run.stderr, "");
    assert_contains(
        run.stdout.lines().last().unwrap(),
        &["Verification passed."],
    );
    assert_eq!(files_in(&server.data()), files);
}

#[test]
fn versions_changed_by_a_rewrite_are_reported_before_and_after_a_sync() {
    let snapshot = Snapshot::new("verify/rewrite");
    let repo = registry();
    let server = Server::start(&repo);
    repo.remove("types/app")
        .write("types/lib/1.0.0/values.yaml", "greeting: forced\n")
        .write("types/lib/type.yaml", "removed: {1.0.2: Leaked.}\n")
        .chart("new", "1.0.0");
    repo.git(&["add", "--all"]);
    repo.git(&["commit", "--amend", "--message", "Force"]);
    let permanent = ["extra app 1.0.0+build", "differing lib 1.0.0"];
    for report in verify_folder_and_server(&repo, &server, 1) {
        assert_eq!(
            mismatches(&report),
            [
                &permanent[..],
                &["differing lib 1.0.1", "missing new 1.0.0"]
            ]
            .concat()
        );
        assert_eq!(report["behind"], Value::Null);
        snapshot.value("message", &report["faults"][2]["message"]);
    }
    server.sync();
    for report in verify_folder_and_server(&repo, &server, 1) {
        assert_eq!(
            (mismatches(&report), &report["rewritten"]),
            (permanent.map(String::from).into(), &json!(true))
        );
        let mismatch = &report["faults"][1];
        assert_eq!(
            mismatch["found"]["digest"],
            server.version("lib", "1.0.0")["digest"]
        );
        assert_ne!(mismatch["found"]["sha256"], mismatch["expected"]["sha256"]);
        snapshot.value("help", &mismatch["help"]);
    }
    let text = charthouse(&["verify", repo.arg(), "-r", &server.url])
        .exits(1)
        .stdout;
    snapshot.value("text", text);
}

#[test]
fn damaged_archives_and_files_are_reported_and_not_modified() {
    let snapshot = Snapshot::new("verify/damage");
    let repo = registry();
    let mut server = Server::start(&repo);
    let (file, data) = (server.archive_file("lib", "1.0.1"), server.data());
    let zeros = vec![0; fs::read(&file).unwrap().len()];
    fs::write(&file, &zeros).unwrap();
    for report in verify_folder_and_server(&repo, &server, 1) {
        assert_eq!(mismatches(&report), ["damaged lib 1.0.1"]);
        snapshot.value("help", &report["faults"][0]["help"]);
    }
    server.sync_until("the repair", || {
        (fs::read(&file).unwrap() != zeros).then_some(())
    });
    verify_folder_and_server(&repo, &server, 0);

    server.stop();
    let damage = |name: &str| {
        fs::write(data.join(name), "").unwrap();
        let before = files_in(&data);
        let report = verify_folder(&repo, &data).exits(1).json();
        assert_eq!(files_in(&data), before);
        report
    };
    let report = damage("ledger");
    assert_eq!(mismatches(&report), ["damaged null null"]);
    let report = damage("ledger.copy");
    snapshot.value("message", &report["faults"][0]["message"]);
    assert_contains(mismatches(&report).join(","), &["missing lib 1.0.0"]);
    snapshot.value("notes", &report["notes"]);
    server.restart();
    server.stop();
    assert_eq!(mismatches(&damage("state.json")), ["damaged null null"]);
}

#[test]
fn verify_sends_the_token_and_bypasses_the_cache() {
    let snapshot = Snapshot::new("verify/missing_token");
    let (repo, home) = (registry(), temp_dir());
    let tokens = home.path().join("tokens");
    fs::write(&tokens, "audit:0d5c0a0f4b7e4c59a3a1c6f2e8b9d7a4\n").unwrap();
    let server = Server::start_with(&repo, &[repo.arg(), "--tokens", arg(&tokens)], &[]);
    let args = ["verify", repo.arg(), "--registry", &server.url];
    snapshot.command(&charthouse(&args).exits(2));
    let cache = home.path().join("cache");
    charthouse_with(&args, |command| {
        command
            .env("CHARTHOUSE_TOKEN", "0d5c0a0f4b7e4c59a3a1c6f2e8b9d7a4")
            .env("CHARTHOUSE_CACHE", &cache)
    })
    .exits(0);
    assert!(!cache.exists());
    // These variables are set in the server's own container.
    charthouse_with(&["verify"], |command| {
        command
            .env("CHARTHOUSE_SOURCE", repo.arg())
            .env("CHARTHOUSE_DATA", server.data())
    })
    .exits(0);
}

#[test]
fn verify_exits_2_with_the_reason_if_it_cannot_run() {
    let snapshot = Snapshot::new("verify/errors");
    let (repo, empty) = (registry(), temp_dir());
    let (source, empty) = (repo.arg(), arg(empty.path()));
    for args in [
        &[source][..],
        &[source, "-r", source],
        &[source, "--data", empty, "-r", source],
        &[source, "--data", empty],
        &[source, "--data", source],
        &[empty, "--data", empty],
    ] {
        let run = charthouse(&[&["verify"], args].concat()).exits(2);
        assert_eq!(run.stdout, "");
        snapshot.command(&run);
    }
    assert_eq!(fs::read_dir(empty).unwrap().count(), 0);
}
