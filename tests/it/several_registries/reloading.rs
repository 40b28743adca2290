//! Tests changes of the configuration file, and registries that are in trouble.

use std::{
    net::TcpListener,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use super::*;

#[test]
fn a_reload_changes_registries_and_readers_without_dropping_a_request() {
    let (company, [platform, payments]) = open_and_closed();
    let (moved, is_done) = (platform.cloned(&[]), AtomicBool::new(false));
    moved.chart("queue", "2.0.0").commit("Release");
    let moved = moved.cloned(&["--bare"]);
    let config = |name: &str| {
        json!({"registries": {
            "platform": {"source": moved.arg(), "read": ["anyone"]},
            name: {"source": payments.arg(), "read": ["other"]},
        }})
    };
    thread::scope(|scope| {
        let url = format!("{}/platform/api/v1/resolve?ref=queue", company.server.url);
        let is_done = &is_done;
        scope.spawn(move || {
            while !is_done.load(Ordering::Relaxed) {
                request("GET", &url, &[], &[]).is(200);
            }
        });
        company.reconfigure(&config("payments"));
        company.wait_for_status("deploys", "/payments/index.yaml", 401);
        company.get_as("other", "/payments/index.yaml").is(200);
        company.wait_for_status("other", "/platform/api/v1/types/queue/2.0.0", 200);
        for (added, dropped) in [("billing", "payments"), ("payments", "billing")] {
            company.reconfigure(&config(added));
            company.wait_for_status("other", &format!("/{added}/index.yaml"), 200);
            company
                .get_as("other", &format!("/{dropped}/index.yaml"))
                .is(401);
        }
        for (text, line) in [
            ("registries:\n  a: {source: x}\n  b: [\n", ":4:"),
            ("registries:\n  a: {source: x, reed: [a]}\n", ":2:"),
        ] {
            fs::write(company.file(), text).unwrap();
            wait_for("the error", || {
                company.server.log().find(&format!("registries.yaml{line}"))
            });
        }
        company.get_as("other", "/payments/index.yaml").is(200);
        is_done.store(true, Ordering::Relaxed);
    });
}

#[test]
fn a_broken_or_hanging_registry_holds_up_no_other_and_recovers() {
    let (good, late, silent) = (
        repo_with("queue"),
        temp_dir(),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let company = Company::start(&json!({"registries": {
        "good": {"source": good.arg(), "read": ["anyone"], "required": true},
        "broken": {"source": arg(&late.path().join("charts")), "read": ["anyone"]},
        "hanging": {"source": format!("git://{}/charts.git", silent.local_addr().unwrap()), "read": ["anyone"]},
    }}));
    good.chart("queue", "1.1.0").commit("Release");
    company.wait_for_status("nobody", "/good/api/v1/types/queue/1.1.0", 200);
    company
        .server
        .get("/hanging/index.yaml")
        .problem(503, "not-ready");
    assert_contains(
        company
            .server
            .get("/broken/index.yaml")
            .problem(503, "not-ready"),
        &["charts"],
    );
    assert_eq!(
        company.server.json("/api/v1/search?q=queue")["unsearched"],
        json!(["broken", "hanging"])
    );

    good.git(&["clone", "--quiet", ".", arg(&late.path().join("charts"))]);
    company.wait_for_status("nobody", "/broken/index.yaml", 200);
}

#[test]
fn a_corrected_source_replaces_one_that_hangs() {
    let (repo, silent) = (
        repo_with("queue"),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let config =
        |source: &str| json!({"registries": {"a": {"source": source, "read": ["anyone"]}}});
    let company = Company::start(&config(&format!(
        "git://{}/charts.git",
        silent.local_addr().unwrap()
    )));
    let _hanging = silent.accept().unwrap();
    company.reconfigure(&config(repo.arg()));
    company.wait_for_status("nobody", "/a/index.yaml", 200);
    assert!(!company.server.log().contains("the sync failed"));
}

#[test]
fn a_registry_that_is_closed_or_moved_serves_nothing_from_before() {
    let (company, [platform, _payments]) = open_and_closed();
    let archive = "/platform/archives/queue/queue-1.0.0.tgz";
    let caching = || {
        company
            .get_as("other", archive)
            .is(200)
            .header("cache-control")
            .to_owned()
    };
    (0..3).for_each(|_| assert_contains(caching(), &["public"]));
    company.reconfigure(
        &json!({"registries": {"platform": {"source": platform.arg(), "read": ["other"]}}}),
    );
    company.wait_for_status("deploys", archive, 401);
    assert_contains(caching(), &["private"]);

    company.reconfigure(&json!({"registries": {"platform": {"source": "missing", "data": "new", "read": ["other"]}}}));
    company.wait_for_status("other", archive, 503);
}

#[test]
fn a_restart_serves_no_version_that_was_removed_meanwhile() {
    let (mut company, [platform, _payments]) = open_and_closed();
    company.server.stop();
    platform
        .write("types/queue/type.yaml", "removed: {1.0.0: A secret.}\n")
        .commit("Remove");
    company.server.relaunch();
    company
        .server
        .get("/platform/archives/queue/queue-1.0.0.tgz")
        .is(410);
}

#[test]
fn a_wrong_file_stops_the_start_with_its_line() {
    let (snapshot, folder) = (Snapshot::new("several_registries/invalid"), temp_dir());
    let registries = [
        "a: {read: [anyone]}",
        "api: {source: .}",
        "Team A: {source: .}",
        "a: {source: ., read: anyone}",
        "a: {source: ., webhookSecret: 8675309}",
        "a: {source: ., data: d}\n  b: {source: ., data: d}",
        "a: {source: .}\n  b: {source: ., data: data/registries/a}",
        "a: {source: .}\n  a: {source: ., read: [anyone]}",
    ];
    for registries in registries {
        fs::write(
            folder.path().join("c.yaml"),
            format!("registries:\n  {registries}\n"),
        )
        .unwrap();
        let args = [
            "serve",
            "--config",
            "c.yaml",
            "--data",
            "data",
            "--listen",
            "127.0.0.1:0",
        ];
        snapshot.command(
            &charthouse_with(&args, |command| command.current_dir(folder.path())).exits(2),
        );
    }
}
