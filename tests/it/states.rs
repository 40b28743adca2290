//! Tests yanked and removed versions, deprecated types, and the settings files that declare them.

use std::{fs, path::Path};

use crate::support::*;

const TYPE_CONFIG: &str = "types/redis/type.yaml";

fn indexed(server: &Server, index: &str) -> Vec<String> {
    column(&server.json(index)["entries"]["redis"], "version")
}

#[test]
fn a_yanked_version_is_skipped_by_ranges_and_still_served() {
    let snapshot = Snapshot::new("states/yanked");
    let repo = Repo::new();
    repo.chart("redis", "1.0.0")
        .chart("redis", "1.0.1")
        .commit("Publish");
    let server = Server::start(&repo);
    assert_eq!(indexed(&server, "/unyanked/index.yaml"), ["1.0.1", "1.0.0"]);
    repo.write(TYPE_CONFIG, "yanked: {1.0.1: Loses data.}\n")
        .commit("Yank");
    assert_eq!(server.sync()["versions"]["yanked"], 1);

    assert_eq!(server.resolve("redis:~1.0").json()["version"], "1.0.0");
    let exact = server.resolve("redis:=1.0.1").is(200).json();
    assert_eq!(
        [&exact["state"], &exact["reason"]],
        ["yanked", "Loses data."]
    );
    snapshot.problem(server.resolve("redis:1.0.1"), 404, "no-match");
    server.archive("redis", "1.0.1").is(200);
    assert_eq!(indexed(&server, "/index.yaml"), ["1.0.0"]);
    assert_eq!(indexed(&server, "/unyanked/index.yaml"), ["1.0.0"]);

    repo.remove(TYPE_CONFIG).commit("Take the yank back");
    server.sync();
    assert_eq!(server.resolve("redis:~1.0").json()["version"], "1.0.1");
}

/// Checks whether a file below `path` is one of `archives` or contains `secret`.
fn contains_archive_or_secret(path: &Path, archives: &[Vec<u8>], secret: &str) -> bool {
    let mut contents = files_in(path)
        .into_keys()
        .filter_map(|file| fs::read(file).ok());
    contents
        .any(|bytes| archives.contains(&bytes) || String::from_utf8_lossy(&bytes).contains(secret))
}

#[test]
fn a_removal_is_permanent_and_erases_the_version_and_those_that_embed_it() {
    const SECRET: &str = "swordfish";
    let snapshot = Snapshot::new("states/removed");
    let removed = [("redis", "1.0.1"), ("app", "1.0.0"), ("suite", "1.0.0")];
    let repo = Repo::new();
    repo.chart("redis", "1.0.0")
        .chart_at(
            "types/redis/1.0.1",
            "redis",
            "1.0.1",
            &format!("keywords: [{SECRET}]\n"),
        )
        .chart_with("app", "1.0.0", &[("redis", "~1.0")])
        .chart_with("suite", "1.0.0", &[("app", "1.0.0")])
        .commit("Publish");
    let mut server = Server::start(&repo);
    let archives = removed.map(|(name, version)| server.archive(name, version).is(200).body);
    assert!(contains_archive_or_secret(
        &server.data(),
        &archives,
        SECRET
    ));
    assert_eq!(
        server.json(&format!("/api/v1/search?q={SECRET}"))["total"],
        1
    );

    let assert_gone = |server: &Server| {
        for (name, version) in removed {
            for path in [
                format!("/archives/{name}/{name}-{version}.tgz"),
                format!("/get/{name}:={version}"),
                format!("/api/v1/resolve?ref={name}:={version}"),
                format!("/api/v1/types/{name}/{version}/files/Chart.yaml"),
                format!("/api/v1/types/{name}/{version}/schema"),
            ] {
                snapshot.problem(server.get(&path), 410, "version-removed");
            }
            let tombstone = server.version(name, version);
            assert_eq!(tombstone["state"], "removed");
            assert!(!tombstone.to_string().contains(SECRET));
        }
        assert_eq!(server.resolve("redis").json()["version"], "1.0.0");
        assert_eq!(indexed(server, "/index.yaml"), ["1.0.0"]);
        assert_eq!(
            server.json(&format!("/api/v1/search?q={SECRET}"))["total"],
            0
        );
        assert_eq!(server.json("/api/v1/problems")["total"], 0);
        wait_for("the erasure", || {
            (!contains_archive_or_secret(&server.data(), &archives, SECRET)).then_some(())
        });
    };
    repo.write(TYPE_CONFIG, "removed: {1.0.1: Held a credential.}\n")
        .remove("types/redis/1.0.1")
        .commit("Remove");
    assert_eq!(server.sync()["versions"]["removed"], 3);
    assert_gone(&server);

    repo.git(&["revert", "HEAD"]);
    let ledger = server.sync()["ledger"].take();
    assert_gone(&server);
    server.restart();
    assert_gone(&server);
    let fresh = Server::start(&repo);
    assert_gone(&fresh);
    assert_eq!(fresh.json("/api/v1/status")["ledger"], ledger);

    repo.git(&["reset", "--hard", "HEAD~2"]);
    server.sync();
    server.archive("redis", "1.0.1").is(410);
}

#[test]
fn a_deprecated_type_is_marked_everywhere_and_still_resolves() {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0").commit("Publish");
    let server = Server::start(&repo);
    assert!(server.json("/index.yaml")["entries"]["redis"][0]["deprecated"].is_null());
    repo.write(TYPE_CONFIG, "deprecated: Use valkey.\n")
        .commit("Deprecate");
    server.sync();
    for response in [
        &server.resolve("redis").json(),
        &server.version("redis", "1.0.0"),
        &server.json("/api/v1/types")["types"][0],
        &server.json("/api/v1/search?q=redis")["results"][0],
    ] {
        assert_eq!(response["deprecated"], "Use valkey.");
    }
    assert_eq!(
        server.json("/index.yaml")["entries"]["redis"][0]["deprecated"],
        true
    );
}

#[test]
fn broken_settings_are_reported_and_the_last_good_ones_apply() {
    let snapshot = Snapshot::new("states/broken_settings");
    let repo = Repo::new();
    repo.chart("redis", "1.0.0").chart("redis", "1.0.1");
    repo.write("charthouse.yaml", "name: stable\n")
        .write(TYPE_CONFIG, "yanked: {1.0.1: Loses data.}\n")
        .commit("Publish");
    let running = Server::start(&repo);
    repo.write(
        "charthouse.yaml",
        "name: other\nurl: [https://charts.example.com]\n",
    )
    .write(TYPE_CONFIG, "owners: [a]\nyanked: 1.0.1: x\n")
    .commit("Break both");
    running.sync();
    for server in [running, Server::start(&repo)] {
        assert_eq!(
            server.resolve("stable/redis").is(200).json()["version"],
            "1.0.0"
        );
        server.resolve("other/redis").is(400);
        let findings = &server.json("/api/v1/problems")["findings"];
        assert_eq!(column(findings, "rule"), ["settings-invalid"; 2]);
        assert_eq!(column(findings, "line"), ["2"; 2]);
        snapshot.value("help", &find(findings, "path", "charthouse.yaml")["help"]);
        assert_eq!(find(findings, "path", TYPE_CONFIG)["name"], "redis");
    }
}

#[test]
fn a_later_pin_skips_a_version_that_embeds_a_removed_one() {
    let snapshot = Snapshot::new("states/removed_dependency");
    let repo = Repo::new();
    repo.chart("redis", "1.0.0").chart("redis", "1.0.1");
    repo.chart_with("app", "1.0.0", &[("redis", "1.0.0")])
        .chart_with("app", "1.0.1", &[("redis", "1.0.1")])
        .commit("Publish");
    let running = Server::start(&repo);
    repo.write(TYPE_CONFIG, "removed: {1.0.1: Held a credential.}\n")
        .commit("Remove");
    running.sync();
    repo.chart_with("suite", "1.0.0", &[("app", "^1")])
        .chart_with("exact", "1.0.0", &[("app", "1.0.1")])
        .commit("Publish more");
    running.sync();
    for server in [running, Server::start(&repo)] {
        let suite = server.resolve("suite").is(200).json();
        assert_eq!(
            column(&suite["dependencies"], "version"),
            ["1.0.0", "1.0.0"]
        );
        snapshot.problem(server.resolve("exact:=1.0.0"), 404, "version-withheld");
    }
}

#[test]
fn replicas_give_the_first_of_two_removals_as_the_reason() {
    let snapshot = Snapshot::new("states/two_removals");
    let repo = Repo::new();
    repo.chart("a", "1.0.0")
        .chart("b", "1.0.0")
        .chart_with("app", "1.0.0", &[("a", "^1"), ("b", "^1")])
        .commit("Publish");
    let running = Server::start(&repo);
    for name in ["b", "a"] {
        repo.write(
            &format!("types/{name}/type.yaml"),
            "removed: {1.0.0: Held a credential.}\n",
        )
        .commit("Remove");
        running.sync();
    }
    for server in [running, Server::start(&repo)] {
        snapshot.value("reason", &server.version("app", "1.0.0")["reason"]);
    }
}
