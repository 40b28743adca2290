//! Tests that a waiting version can be read about and found, but never downloaded.

use std::{fs, path::Path};

use serde_json::json;

use crate::support::*;

const NEEDS_UPSTREAM: &str =
    "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.com'}]\n";
const SECRET: &str = "swordfish";
const NOTICE: [&str; 3] = [
    "can't be installed yet",
    "https://charts.example.com",
    "charthouse vendor --history",
];

/// Returns a registry in which `app` 1.0.0 is published and 2.0.0 is waiting. `suite` has only a
/// version that waits for `app` 2.0.0.
fn registry() -> Repo {
    let repo = Repo::new();
    repo.chart("app", "1.0.0")
        .write("types/app/1.0.0/README.md", "For marmots.\n")
        .chart_at("types/app/2.0.0", "app", "2.0.0", NEEDS_UPSTREAM)
        .write("types/app/2.0.0/README.md", "For wombats.\n")
        .write("types/app/2.0.0/.helmignore", "notes.txt\n")
        .write("types/app/2.0.0/notes.txt", "Not for users.\n")
        .write(
            "types/app/2.0.0/values.yaml",
            format!("# How deep to dig.\nburrowDepth: {SECRET}\n"),
        )
        .chart_with("suite", "1.0.0", &[("app", "2.0.0")])
        .commit("Publish");
    repo
}

fn folder_reveals(folder: &Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().any(|entry| {
        let path = entry.unwrap().path();
        match path.is_dir() {
            true => folder_reveals(&path, text),
            false => reveals(&fs::read(path).unwrap(), text),
        }
    })
}

#[test]
fn every_page_has_its_content_and_the_notice_but_no_install_command() {
    let snapshot = Snapshot::new("waiting_pages/pages");
    let (repo, site) = (registry(), temp_dir());
    let server = Server::start(&repo);
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    for (page, content) in [
        ("app/2.0.0/", "For wombats."),
        ("app/2.0.0/parameters/", "How deep to dig."),
        ("app/2.0.0/dependencies/", "Depends on"),
        ("app/2.0.0/files/", "configmap.yaml"),
        ("app/2.0.0/source/values.yaml/", SECRET),
        ("suite/1.0.0/", "A chart for tests."),
    ] {
        let exported = fs::read_to_string(site.path().join(format!("types/{page}index.html")));
        for html in [
            server.get(&format!("/types/{page}")).is(200).text(),
            exported.unwrap(),
        ] {
            assert_contains(&html, &NOTICE);
            assert_contains(&html, &[content]);
            for absent in ["helm install", "archives/", "/try/", "notes.txt"] {
                assert!(!html.contains(absent), "{page} has {absent}");
            }
        }
    }
    assert!(!site.path().join("archives/app/app-2.0.0.tgz").exists());
    snapshot.page("overview", &server.get("/types/app/2.0.0/").text());
    snapshot.page("versions", &server.get("/types/app/").text());
}

#[test]
fn the_api_and_show_describe_it_and_nothing_hands_it_out() {
    let snapshot = Snapshot::new("waiting_pages/api");
    let repo = registry();
    let mut server = Server::start(&repo);
    server.restart();
    let base = "/api/v1/types/app/2.0.0";
    for path in [
        "",
        "/models",
        "/schema",
        "/files/README.md",
        "/files/notes.txt",
    ] {
        snapshot.response(&server.get(&format!("{base}{path}")));
    }
    snapshot.response(&server.get("/schema/app:=2.0.0").is(200));
    assert_eq!(
        server.version("suite", "1.0.0")["waitingFor"],
        server.version("app", "2.0.0")["waitingFor"]
    );
    for path in [
        "/archives/app/app-2.0.0.tgz",
        "/get/app:=2.0.0",
        "/schema/app",
        "/api/v1/resolve?ref=app:=2.0.0",
        "/api/v1/bundle?ref=app:=2.0.0",
        "/api/v1/diff?old=app:=1.0.0&new=app:=2.0.0",
        &format!("{base}/images"),
    ] {
        server.get(path).problem(404, "version-withheld");
    }
    (server.post(&format!("{base}/validate"), "{}")).problem(404, "version-withheld");
    server.get("/v2/app/manifests/2.0.0").is(404);
    server.get("/types/app/2.0.0/try/").is(404);

    let run = |args: &[&str], registry| charthouse(&[args, &["-r", registry]].concat());
    for (args, status) in [
        (&["show", "app:=2.0.0"][..], 0),
        (&["show", "app:=2.0.0", "--model", "parameters"], 0),
        (&["show", "suite"], 1),
        (&["search", "burrowDepth"], 0),
    ] {
        let local = run(args, repo.arg()).exits(status);
        assert_eq!(run(args, &server.url).exits(status).stdout, local.stdout);
        snapshot.command(&local);
    }
}

#[test]
fn search_finds_a_type_by_its_published_and_by_its_waiting_version() {
    let (repo, site) = (registry(), temp_dir());
    let server = Server::start(&repo);
    for (words, expected) in [
        ("marmots", json!([["app", false]])),
        ("wombats", json!([["app", true]])),
        ("greeting", json!([["app", false], ["suite", true]])),
        ("", json!([["app", false], ["suite", true]])),
    ] {
        let found = server.json(&format!("/api/v1/search?q={words}"));
        let found = found["results"].as_array().unwrap().iter();
        let found = found.map(|result| json!([result["name"], result["waiting"]]));
        assert_eq!(json!(Vec::from_iter(found)), expected, "{words}");
    }
    assert_contains(
        server.get("/?q=wombats").text(),
        &["href=\"types/app/2.0.0/\""],
    );

    let Some(browser) = Browser::start() else {
        return;
    };
    charthouse(&["export", arg(site.path()), "-r", repo.arg()]).exits(0);
    let host = Nginx::serve(site.path());
    for url in [Some(&server.url), host.as_ref().map(|host| &host.url)]
        .into_iter()
        .flatten()
    {
        browser.open(&format!("{url}/?q=greeting"));
        browser.wait_for_text("#results .found-match", "greeting");
        assert_eq!(
            browser.texts("#results .found-type strong"),
            ["app", "suite"]
        );
        browser.fill("input[name=q]", "burrowDepth");
        browser.wait_for_text("#results .found-match", "burrowDepth");
        browser.wait_for_text("#results .found-type", "2.0.0 is waiting");
        browser.click("#results .found-match");
        browser.wait_for_text("main", "How deep to dig.");
    }
}

#[test]
fn a_type_with_only_a_waiting_prerelease_is_described_by_it() {
    let repo = Repo::new();
    let manifest = format!("deprecated: true\n{NEEDS_UPSTREAM}");
    repo.chart_at("types/app/1.0.0-rc.1", "app", "1.0.0-rc.1", &manifest)
        .commit("Publish");
    let found = Server::start(&repo).get("/api/v1/search?q=greeting");
    Snapshot::new("waiting_pages/prerelease").response(&found);
}

#[test]
fn its_files_are_never_in_the_data_folder_and_a_removal_ends_its_pages() {
    let repo = registry();
    let server = Server::start(&repo);
    let paths = [
        "/api/v1/types/app/2.0.0/files/values.yaml",
        "/api/v1/types/app/2.0.0/models",
        "/types/app/2.0.0/parameters/",
        "/schema/app:=2.0.0",
    ];
    for path in paths {
        assert_contains(server.get(path).is(200).text(), &[SECRET]);
    }
    assert!(!folder_reveals(&server.data(), SECRET));
    repo.write("types/app/type.yaml", "removed: {2.0.0: Held a key.}\n")
        .commit("Remove");
    assert_eq!(server.sync()["archivesSetAside"], 0);
    for path in paths {
        server.get(path).is(410);
    }
    assert_eq!(server.json("/api/v1/search?q=burrowDepth")["total"], 0);
}

#[test]
fn vendoring_replaces_its_own_files_with_those_of_the_archive() {
    let repo = registry();
    let server = Server::start(&repo);
    let subchart = "/api/v1/types/app/2.0.0/files/charts/db-1.0.0/Chart.yaml";
    server.get(subchart).problem(404, "file-not-found");
    let db = pack(&[(
        "db/Chart.yaml",
        "apiVersion: v2\nname: db\nversion: 1.0.0\n",
    )]);
    repo.write("vendor/charts.example.com/db/db-1.0.0.tgz", db)
        .commit("Vendor");
    assert_eq!(server.sync()["archivesSetAside"], 0);
    server.get(subchart).is(200);
    assert_eq!(server.version("app", "2.0.0")["waitingFor"], json!([]));
    assert_eq!(
        server.json("/api/v1/search?q=wombats")["results"][0]["waiting"],
        false
    );
}

#[test]
fn while_the_remote_is_down_only_its_files_are_unavailable() {
    let snapshot = Snapshot::new("waiting_pages/remote_down");
    let (origin, away) = (registry(), temp_dir());
    let mut server = Server::start_with(&origin, &[&format!("file://{}", origin.arg())], &[]);
    let (git, moved) = (origin.path().join(".git"), away.path().join("git"));
    fs::rename(&git, &moved).unwrap();
    server.restart();
    let readme = "/api/v1/types/app/2.0.0/files/README.md";
    snapshot.problem(server.get(readme), 503, "source-unavailable");
    assert_eq!(server.version("app", "2.0.0")["files"], json!([]));
    assert_eq!(server.json("/api/v1/search?q=wombats")["total"], 0);
    snapshot.page("overview", &server.get("/types/app/2.0.0/").is(200).text());

    fs::rename(&moved, &git).unwrap();
    server.sync();
    wait_for("the search index", || {
        (server.json("/api/v1/search?q=wombats")["total"] == 1).then_some(())
    });
    server.get(readme).is(200);
    assert_ne!(server.version("app", "2.0.0")["files"], json!([]));
}
