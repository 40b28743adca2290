//! Tests how a server starts and how it follows its source.

use std::thread;

use crate::support::*;

#[test]
fn the_demo_has_every_kind_and_no_findings() {
    let server = Server::demo();
    assert_eq!(server.json("/api/v1/problems")["total"], 0);
    let types = &server.json("/api/v1/types")["types"];
    for kind in ["helm", "dm", "kcl"] {
        assert!(column(types, "kind").contains(&kind.to_owned()));
    }
    for name in column(types, "name") {
        let versions = &server.json(&format!("/api/v1/types/{name}"))["versions"];
        assert!(
            column(versions, "findings")
                .iter()
                .all(|findings| findings == "[]"),
            "{versions:#}"
        );
        charthouse(&["resolve", &name, "--registry", &server.url]).exits(0);
    }
}

#[test]
fn a_preview_reloads_edited_files_and_disables_caching() {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0")
        .chart_with("app", "1.0.0", &[("redis", "^1")])
        .remove(".git");
    let server = Server::serve(&["--preview", repo.arg(), "--poll", "0.05"], &[]);
    assert_eq!(
        server
            .archive("redis", "1.0.0")
            .is(200)
            .header("cache-control"),
        "no-store"
    );
    repo.write("types/redis/1.0.0/values.yaml", "greeting: edited\n");
    for file in ["redis/1.0.0/files", "app/1.0.0/files/charts/redis-1.0.0"] {
        wait_for("the edit", || {
            server
                .get(&format!("/api/v1/types/{file}/values.yaml"))
                .text()
                .contains("edited")
                .then_some(())
        });
    }
    repo.remove("types/app");
    wait_for("the deletion", || {
        (server.json("/api/v1/types")["total"] == 1).then_some(())
    });
    assert_eq!(server.json("/api/v1/problems")["total"], 0);
    assert!(!server.data().exists());
}

#[test]
fn polling_finds_commits_only_on_the_published_branch() {
    let repo = Repo::new();
    let server = Server::serve(&[repo.arg(), "--poll", "0.05"], &[]);
    assert_eq!(server.json("/api/v1/status")["types"], 0);
    repo.commit("Start");
    repo.git(&["checkout", "-b", "topic"]);
    repo.chart("draft", "1.0.0").commit("Draft");
    repo.git(&["checkout", "main"]);
    repo.chart("redis", "1.0.0").commit("Publish");
    wait_for("the commit", || {
        (server.resolve("redis").status == 200).then_some(())
    });
    server.resolve("draft").is(404);
    Server::serve(&[repo.arg(), "--branch", "topic"], &[])
        .resolve("draft")
        .is(200);
}

#[test]
fn every_request_during_a_sync_sees_a_consistent_snapshot() {
    const TYPES: usize = 60;
    let repo = Repo::new();
    let publish = |version| {
        for n in 0..TYPES {
            repo.chart(&format!("chart-{n}"), version);
        }
        repo.commit("Publish");
    };
    publish("1.0.0");
    let server = Server::start(&repo);
    publish("1.0.1");
    let versions_of_each = || {
        let index = server.json("/index.yaml");
        let counts: Vec<_> = (index["entries"].as_object().unwrap().values())
            .map(|versions| versions.as_array().unwrap().len())
            .collect();
        assert_eq!(counts, [counts[0]; TYPES]);
        let latest = server.resolve("chart-59").is(200).json();
        server
            .archive("chart-59", latest["version"].as_str().unwrap())
            .is(200);
        server.get("/readyz").is(200);
        counts[0]
    };
    let mut seen = vec![versions_of_each()];
    thread::scope(|scope| {
        let sync = scope.spawn(|| server.sync());
        while !sync.is_finished() {
            seen.push(versions_of_each());
        }
    });
    seen.push(versions_of_each());
    seen.dedup();
    assert_eq!(seen, [1, 2]);
}

#[test]
fn a_server_that_cannot_start_exits_2_and_says_what_to_do() {
    let snapshot = Snapshot::new("serve/errors");
    let repo = Repo::new();
    repo.commit("Start");
    repo.chart("redis", "1.0.0").commit("Publish");
    let (shallow, running) = (repo.cloned(&["--depth=1"]), Server::start(&repo));
    for args in [
        &[shallow.arg()][..],
        &["nowhere"],
        &[repo.arg(), "--branch", "nothing"],
        &[repo.arg(), "--data", arg(&running.data())],
        &["--demo", "--preview"],
        &[
            "--demo",
            "--listen",
            running.url.trim_start_matches("http://"),
        ],
    ] {
        let run = charthouse_with(&[&["serve"], args].concat(), |command| {
            command.env("CHARTHOUSE_LISTEN", "127.0.0.1:0")
        })
        .exits(2);
        snapshot.command(&run);
        assert_eq!(run.stdout, "");
    }
}
