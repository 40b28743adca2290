//! Tests `serve --preview` in a repository, where it has both history and the work tree.

use std::collections::BTreeMap;

use crate::support::*;

fn needs(name: &str, range: &str) -> String {
    format!("dependencies: [{{name: {name}, version: '{range}'}}]\n")
}

/// Returns a registry of working folders, in which `app` locks `lib` at 1.0.0.
fn registry() -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [charts/*]\n")
        .chart_at("charts/lib", "lib", "1.0.0", "")
        .chart_at("charts/app", "app", "1.0.0", &needs("lib", "1.0.0"))
        .chart_at("charts/suite", "suite", "1.0.0", &needs("app", "^1"))
        .commit("Publish");
    repo
}

fn start(repo: &Repo) -> Server {
    Server::serve(&["--preview", repo.arg(), "--poll", "0"], &[])
}

/// Returns the state and the digest of every version.
fn versions(server: &Server) -> BTreeMap<String, (String, String)> {
    let mut all = BTreeMap::new();
    for name in column(&server.json("/api/v1/types")["types"], "name") {
        let found = server.json(&format!("/api/v1/types/{name}"));
        for version in found["versions"].as_array().unwrap() {
            let text = |key: &str| version[key].as_str().unwrap_or_default().to_owned();
            all.insert(
                format!("{name}:{}", text("version")),
                (text("state"), text("digest")),
            );
        }
    }
    all
}

/// Makes the preview read the files again, asserts that it then agrees with a preview that starts
/// now, and returns the state of each version.
#[track_caller]
fn reload(server: &Server, repo: &Repo) -> String {
    let before = server.json("/api/v1/status")["commit"].clone();
    server.post("/api/v1/sync", "").is(202);
    wait_for("the reload", || {
        (server.json("/api/v1/status")["commit"] != before).then_some(())
    });
    let (found, fresh) = (versions(server), start(repo));
    assert_eq!(found, versions(&fresh));
    assert_eq!(
        server.json("/api/v1/problems"),
        fresh.json("/api/v1/problems")
    );
    Vec::from_iter(found.iter().map(|(id, (state, _))| format!("{id} {state}"))).join(", ")
}

fn values(server: &Server, folder: &str) -> String {
    (server
        .get(&format!("/api/v1/types/{folder}/values.yaml"))
        .is(200))
    .text()
}

#[test]
fn raising_a_locked_chart_withholds_nothing() {
    let repo = registry();
    let server = start(&repo);
    for version in ["1.1.0", "1.2.0"] {
        repo.chart_at("charts/lib", "lib", version, "");
        assert_eq!(
            reload(&server, &repo),
            format!(
                "app:1.0.0 published, lib:1.0.0 published, lib:{version} published, suite:1.0.0 published"
            )
        );
    }
    repo.commit("Raise");
    repo.chart_at("charts/lib", "lib", "1.3.0", "");
    assert_contains(
        reload(&server, &repo),
        &["lib:1.2.0 published, lib:1.3.0 published"],
    );
    assert_eq!(server.json("/api/v1/problems")["total"], 0);
    assert_eq!(repo.git(&["status", "--short"]), "M charts/lib/Chart.yaml");
}

#[test]
fn an_edit_under_a_committed_number_is_shown_wherever_the_version_is() {
    let repo = registry();
    let server = start(&repo);
    let (original, embedded) = (
        versions(&server),
        "suite/1.0.0/files/charts/app-1.0.0/charts/lib-1.0.0",
    );
    repo.write("charts/lib/values.yaml", "greeting: edited\n");
    reload(&server, &repo);
    for folder in ["lib/1.0.0/files", embedded] {
        assert_eq!(values(&server, folder), "greeting: edited\n");
    }
    repo.write("charts/lib/values.yaml", "a: [\n");
    assert_eq!(
        reload(&server, &repo),
        "app:1.0.0 withheld, lib:1.0.0 withheld, suite:1.0.0 withheld"
    );
    repo.git(&["checkout", "."]);
    reload(&server, &repo);
    assert_eq!(versions(&server), original);

    repo.write("charts/lib/values.yaml", "greeting: committed\n")
        .commit("Edit");
    reload(&server, &repo);
    assert_eq!(values(&server, embedded), "greeting: committed\n");
}

#[test]
fn an_edited_chart_can_depend_on_an_uncommitted_version() {
    let repo = registry();
    let server = start(&repo);
    repo.chart_at("charts/lib", "lib", "2.0.0", "").chart_at(
        "charts/app",
        "app",
        "1.0.0",
        &needs("lib", "2.0.0"),
    );
    assert!(!reload(&server, &repo).contains("withheld"));
    values(
        &server,
        "suite/1.0.0/files/charts/app-1.0.0/charts/lib-2.0.0",
    );
}

#[test]
fn an_edit_is_shown_after_the_folder_has_moved() {
    let repo = registry();
    repo.git(&["mv", "charts/lib", "charts/library"]);
    repo.commit("Move");
    let server = start(&repo);
    repo.write("charts/library/values.yaml", "greeting: moved\n");
    reload(&server, &repo);
    assert_eq!(values(&server, "lib/1.0.0/files"), "greeting: moved\n");
}

#[test]
fn an_edit_of_a_waiting_version_is_shown() {
    let repo = registry();
    let server = start(&repo);
    let upstream =
        "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.com'}]\n";
    repo.chart_at("charts/web", "web", "1.0.0", upstream);
    for text in ["greeting: first\n", "greeting: second\n"] {
        repo.write("charts/web/values.yaml", text);
        assert_contains(reload(&server, &repo), &["web:1.0.0 withheld"]);
        assert_eq!(values(&server, "web/1.0.0/files"), text);
    }
    repo.remove("charts/web");
    assert!(!reload(&server, &repo).contains("web"));
}

#[test]
fn an_uncommitted_removal_can_be_undone() {
    let repo = registry();
    let server = start(&repo);
    repo.write("types/lib/type.yaml", "removed: {1.0.0: Held a key.}\n");
    assert_eq!(
        reload(&server, &repo),
        "app:1.0.0 removed, lib:1.0.0 removed, suite:1.0.0 removed"
    );
    repo.remove("types");
    assert!(!reload(&server, &repo).contains("removed"));
}

#[test]
fn without_usable_history_the_files_on_disk_are_served() {
    let snapshot = Snapshot::new("preview/without_history");
    let repo = registry();
    repo.chart_at("charts/lib", "lib", "1.1.0", "")
        .commit("Raise");
    let shallow = start(&repo.cloned(&["--depth=1"]));
    snapshot.warnings(&shallow);
    assert!(!versions(&shallow).contains_key("lib:1.0.0"));

    let unborn = Repo::new();
    unborn.chart("db", "1.0.0");
    let server = start(&unborn);
    server.archive("db", "1.0.0").is(200);
    snapshot.warnings(&server);
}
