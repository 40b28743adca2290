//! Tests the download counts.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const ARCHIVE: &str = "/archives/app/app-1.0.0.tgz";

fn registry() -> Repo {
    let repo = Repo::new();
    repo.chart("app", "1.0.0").chart("app", "2.0.0");
    repo.chart_with("parent", "1.0.0", &[("app", "1.0.0")])
        .commit("Add");
    repo
}

/// Returns the count of each downloaded version of `app`.
fn counts(server: &Server) -> Value {
    let versions = server.json("/api/v1/downloads/app")["versions"].take();
    let pairs = column(&versions, "version")
        .into_iter()
        .zip(versions.as_array().unwrap());
    pairs
        .map(|(version, found)| (version, found["count"].clone()))
        .collect()
}

#[test]
fn each_download_counts_once_whether_or_not_it_is_cached() {
    let snapshot = Snapshot::new("downloads/counted");
    let repo = registry();
    let server = Server::start(&repo);
    let etag = server
        .request("HEAD", ARCHIVE, &[], &[])
        .header("etag")
        .to_owned();
    let manifest = server.json("/v2/app/manifests/1.0.0");
    let blob =
        |descriptor: &Value| format!("/v2/app/blobs/{}", descriptor["digest"].as_str().unwrap());
    let (config, layer) = (blob(&manifest["config"]), blob(&manifest["layers"][0]));
    let mut expected = 0;
    for (method, path, headers, status, counted) in [
        ("GET", ARCHIVE, &[][..], 200, 1),
        ("GET", ARCHIVE, &[("if-none-match", etag.as_str())], 304, 1),
        ("GET", ARCHIVE, &[("range", "bytes=0-9")], 206, 1),
        ("GET", ARCHIVE, &[("range", "bytes=10-")], 206, 0),
        ("GET", ARCHIVE, &[("range", "bytes=999999-")], 416, 0),
        ("HEAD", ARCHIVE, &[], 200, 0),
        ("GET", &format!("{ARCHIVE}.prov"), &[], 404, 0),
        ("GET", &format!("{ARCHIVE}?count=false"), &[], 200, 0),
        ("GET", "/get/app:1", &[], 302, 0),
        ("GET", "/v2/app/manifests/1.0.0", &[], 200, 0),
        ("GET", &config, &[], 200, 0),
        ("HEAD", &layer, &[], 200, 0),
        ("GET", &layer, &[], 200, 1),
        ("GET", "/api/v1/bundle?ref=parent&ref=app:1", &[], 200, 1),
        ("GET", "/api/v1/bundle?ref=app:1&ref=nothing", &[], 404, 0),
    ] {
        // An archive is answered from the cache from its third request on.
        for _ in 0..3 {
            server.request(method, path, headers, &[]).is(status);
            expected += counted;
            assert_eq!(
                counts(&server),
                json!({"1.0.0": expected}),
                "{method} {path} {headers:?}"
            );
        }
    }
    snapshot.response(&server.get("/api/v1/downloads/app"));
    snapshot.response(&server.get("/api/v1/downloads/nothing"));
    let metrics = server.get("/metrics").text();
    let mut series = Vec::from_iter(
        metrics
            .lines()
            .filter(|line| line.starts_with("charthouse_downloads")),
    );
    series.sort_unstable();
    snapshot.value("metrics", series.join("\n"));
}

#[test]
fn a_pull_by_a_real_client_counts_once_and_verify_does_not() {
    let repo = registry();
    let (server, folder) = (Server::start(&repo), temp_dir());
    let mut expected = 1;
    let args = ["fetch", "app:2", "--registry", &server.url];
    charthouse_with(&args, |command| command.current_dir(folder.path())).exits(0);
    charthouse(&["verify", repo.arg(), "--registry", &server.url]).exits(0);
    assert_eq!(counts(&server), json!({"2.0.0": expected}));
    let (get, oci) = (
        format!("{}/get/app", server.url),
        server.url.replace("http", "oci") + "/app",
    );
    for helm in helms() {
        for source in [
            &["app", "--repo", &server.url][..],
            &[&oci, "--plain-http"],
            &[&get],
        ] {
            helm.run(&[&["pull"], source].concat()).exits(0);
            expected += 1;
            assert_eq!(counts(&server), json!({"2.0.0": expected}), "{source:?}");
        }
    }
}

#[test]
fn only_a_listed_reader_sees_who_downloaded() {
    let snapshot = Snapshot::new("downloads/callers");
    let (repo, folder) = (registry(), temp_dir());
    let (tokens, config) = (
        folder.path().join("tokens"),
        folder.path().join("server.yaml"),
    );
    fs::write(&tokens, "deploys:one\nnightly:two\n").unwrap();
    let registries = format!(
        "registries:\n  open: {{source: {}, read: [anyone, deploys]}}\n",
        repo.arg()
    );
    fs::write(&config, registries).unwrap();
    let mut server = Server::serve(&["--config", arg(&config), "--tokens", arg(&tokens)], &[]);
    let get = |server: &Server, path: &str, token: &str| {
        let (path, bearer) = (format!("/open{path}"), format!("Bearer {token}"));
        let response = || server.request("GET", &path, &[("authorization", &bearer)], &[]);
        wait_for("the registry", || {
            Some(response()).filter(|response| response.status != 503)
        })
    };
    for token in ["one", "two", "wrong", "two"] {
        get(&server, ARCHIVE, token).is(200);
    }
    server.terminate();
    server.exit_status();
    server.restart();
    for (token, is_shown) in [("one", true), ("two", false), ("wrong", false)] {
        snapshot.response(&get(&server, "/api/v1/downloads/app", token));
        let page = get(&server, "/types/app/", token).is(200).text();
        assert_contains(&page, &["4 downloads, last on", "from this replica"]);
        assert_eq!(page.contains("nightly"), is_shown);
    }
    let args = ["list", "app", "--registry", &format!("{}/open", server.url)];
    snapshot.command(&charthouse_with(&args, |command| {
        command.env("CHARTHOUSE_TOKEN", "one")
    }));
    snapshot.command(&charthouse(&args));
}

#[test]
fn counts_survive_a_restart_and_are_erased_with_a_removed_version() {
    let repo = registry();
    let mut server = Server::start(&repo);
    let file = server.data().join("downloads.json");
    for version in ["1.0.0", "2.0.0", "2.0.0"] {
        server.archive("app", version).is(200);
    }
    let before = server.json("/api/v1/downloads/app");
    server.terminate();
    assert_eq!(server.exit_status(), Some(0));
    server.restart();
    assert_eq!(server.json("/api/v1/downloads/app"), before);

    repo.write("types/app/type.yaml", "removed:\n  1.0.0: Leaked.\n")
        .commit("Remove");
    server.sync();
    assert_eq!(counts(&server), json!({"2.0.0": 2}));
    let stored = fs::read_to_string(&file).unwrap();
    assert!(
        stored.contains("2.0.0") && !stored.contains("1.0.0"),
        "{stored}"
    );

    server.stop();
    fs::write(&file, &stored[..stored.len() / 2]).unwrap();
    server.restart();
    assert_contains(server.log(), &["downloads.json"]);
    server.archive("app", "2.0.0").is(200);
    assert_eq!(counts(&server), json!({"2.0.0": 1}));
}
