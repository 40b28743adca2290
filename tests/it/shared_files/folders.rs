//! Tests `file://` dependencies on folders that are not versions of the registry.

use serde_json::json;

use super::*;

const LIB: &str = "file://../../libs/lib";

/// Returns a repository whose uncommitted chart `web` needs `libs/lib`, which needs `libs/base`.
fn registry_with_library() -> Repo {
    let repo = Repo::new();
    repo.write("charthouse.yaml", SETTINGS)
        .chart_at("libs/base", "base", "3.0.0", "")
        .chart_at(
            "libs/lib",
            "lib",
            "1.0.0",
            &needs("base", "^3", "file://../base"),
        )
        .write("libs/lib/.helmignore", "*.txt\n")
        .write("libs/lib/notes.txt", "")
        .chart_at("charts/web", "web", "1.0.0", &needs("lib", "^1", LIB));
    repo
}

#[test]
fn a_folder_is_embedded_as_helm_embeds_it() {
    let repo = registry_with_library();
    // The registry's own `base` is not the folder that `lib` names.
    repo.chart_at("charts/base", "base", "3.1.0", "")
        .link("current", "libs/lib");
    let spellings = [
        ("web", LIB),
        ("dot", "file://./../../libs/lib"),
        ("slash", "file://../..//libs/lib/"),
        ("detour", "file://templates/../../../libs/lib"),
    ];
    for (name, path) in spellings {
        repo.chart_at(
            &format!("charts/{name}"),
            name,
            "1.0.0",
            &needs("lib", "^1", path),
        );
    }
    repo.chart_at(
        "charts/link",
        "link",
        "1.0.0",
        &needs("lib", "^1", "file://../../current"),
    )
    .commit("Publish");
    let server = Server::start(&repo);
    let files = published(&server, "link", "1.0.0");
    assert!(files.contains_key("link/charts/lib-1.0.0/charts/base-3.0.0/Chart.yaml"));
    assert!(!files.contains_key("link/charts/lib-1.0.0/notes.txt"));
    for helm in helms() {
        let clone = repo.cloned(&[]);
        let update = |folder: &str| {
            let folder = clone.path().join(folder);
            helm.run(&["dependency", "update", arg(&folder)]).exits(0);
            helm.run(&["template", "x", arg(&folder)]).exits(0).stdout
        };
        update("libs/lib");
        for (name, _) in spellings {
            let ours = helm.run(&["template", "x", &format!("{}/get/{name}", server.url)]);
            assert_eq!(ours.exits(0).stdout, update(&format!("charts/{name}")));
        }
    }
    let (folder, bundle) = (repo.path().join("charts/web"), repo.path().join("site.tgz"));
    let rendered = charthouse(&["render", arg(&folder), "-r", repo.arg()]).exits(0);
    assert_contains(rendered.stdout, &["chart: lib-1.0.0", "chart: base-3.0.0"]);
    charthouse(&["bundle", "web", "-r", &server.url, "--output", arg(&bundle)]).exits(0);
}

#[test]
fn later_commits_leave_the_archive_alone_and_check_names_the_chart() {
    let snapshot = Snapshot::new("shared_files/edited_folder");
    let repo = registry_with_library();
    repo.commit("Start");
    // If `libs/*` were a source, `lib` 1.0.0 would not have this edit.
    repo.write("libs/lib/values.yaml", "greeting: edited\n")
        .chart_at("charts/app", "app", "1.0.0", &needs("lib", "^1", LIB))
        .commit("Publish");
    let server = Server::start(&repo);
    assert_eq!(
        outdated(repo.write("libs/lib/notes.txt", "Ignored."), &[]),
        json!([])
    );
    snapshot.value(
        "edited",
        outdated(repo.write("libs/base/values.yaml", "greeting: hi\n"), &[]),
    );
    repo.write(
        "charthouse.yaml",
        "sources: [charts/*, libs/*]\nurls: [https://charts.example.invalid]\n",
    )
    .commit("Publish the libraries");
    assert_new_replica_agrees(&repo, &server, "app");

    let archive = pack(&[("lib/Chart.yaml", "name: lib\nversion: 1.0.0\n")]);
    repo.write("vendor/_./_./libs/lib/lib/lib-1.0.0.tgz", archive);
    let report = check(&repo, &["--base", "HEAD"]);
    snapshot.value("vendored", findings_of_rule(&report, "vendor-invalid"));
}

#[test]
fn the_registry_is_asked_before_the_folder() {
    let repo = registry_with_library();
    repo.chart("lib", "1.0.0").commit("Publish");
    let files = published(&Server::start(&repo), "web", "1.0.0");
    assert!(files.contains_key("web/charts/lib-1.0.0/Chart.yaml"));
    assert!(!files.keys().any(|path| path.contains("base")), "{files:?}");
}

#[test]
fn a_folder_waits_for_the_first_settings() {
    let snapshot = Snapshot::new("shared_files/no_settings");
    let repo = Repo::new();
    // No folder this deep is assumed to be a source.
    repo.chart_at("tests/data/lib", "lib", "1.0.0", "")
        .chart_at(
            "charts/web",
            "web",
            "1.0.0",
            &needs("lib", "^1", "file://../../tests/data/lib"),
        )
        .commit("Publish");
    let server = Server::start(&repo);
    snapshot.value("web", withheld(&server, "web"));
    repo.write("charthouse.yaml", SETTINGS)
        .commit("Add settings");
    server.sync();
    assert_new_replica_agrees(&repo, &server, "web");
}

#[test]
fn an_unusable_folder_withholds_its_dependent() {
    let snapshot = Snapshot::new("shared_files/refused_folders");
    let repo = registry_with_library();
    repo.chart_at(
        "libs/ring",
        "ring",
        "1.0.0",
        &needs("ring", "^1", "file://../ring"),
    )
    .chart_at("libs/broken", "broken", "1.0.0", "")
    .write("libs/broken/templates/a.yaml", "{{ end }}")
    .write(
        "libs/packed.tgz",
        pack(&[("packed/Chart.yaml", "name: packed\nversion: 1.0.0\n")]),
    )
    .chart_at("libs/secret", "secret", "1.0.0", "")
    .write("types/secret/type.yaml", "removed: {1.0.0: A secret.}")
    .chart_at("charts/bad", "bad", "1.0.0", "")
    .write("types/bad/type.yaml", "yanked: {1.0.0: Bad.}")
    .write(
        "charts/locked/Chart.lock",
        "dependencies: [{name: lib, version: 1.1.0}]",
    );
    let cases = [
        ("range", needs("lib", "^2", LIB)),
        ("locked", needs("lib", "^1", LIB)),
        ("name", needs("other", "^1", LIB)),
        ("cycle", needs("ring", "^1", "file://../../libs/ring")),
        ("invalid", needs("broken", "^1", "file://../../libs/broken")),
        (
            "archive",
            needs("packed", "^1", "file://../../libs/packed.tgz"),
        ),
        ("beyond", needs("lib", "^1", "file://../../../libs/lib")),
        ("absolute", needs("lib", "^1", "file:///libs/lib")),
        ("removed", needs("secret", "^1", "file://../../libs/secret")),
        ("yanked", needs("bad", "^1", "file://../bad")),
    ];
    for (name, dependency) in &cases {
        repo.chart_at(&format!("charts/{name}"), name, "1.0.0", dependency);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    for (name, _) in cases {
        snapshot.value(name, withheld(&server, name));
    }
    repo.write("types/base/type.yaml", "removed: {3.0.0: A secret.}")
        .commit("Remove");
    server.sync();
    server.archive("web", "1.0.0").is(410);
}

#[test]
fn folders_that_share_dependencies_are_read_once() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [libs/c0]\n")
        .chart_at("libs/c25", "c25", "1.0.0", "");
    for level in 0..25 {
        let next = format!(
            "name: c{0}, version: ^1, repository: 'file://../c{0}'",
            level + 1
        );
        let twice = format!("dependencies: [{{{next}, alias: a}}, {{{next}, alias: b}}]\n");
        repo.chart_at(
            &format!("libs/c{level}"),
            &format!("c{level}"),
            "1.0.0",
            &twice,
        );
    }
    repo.commit("Publish");
    assert_eq!(
        published(&Server::start(&repo), "c0", "1.0.0").len(),
        4 * 26
    );
}

#[test]
fn vendor_downloads_what_a_folder_needs() {
    let upstream = Repo::new();
    upstream.chart("db", "1.0.0").commit("Publish");
    let upstream = Server::start(&upstream);
    let repo = registry_with_library();
    repo.chart_at(
        "libs/base",
        "base",
        "3.0.0",
        &needs("db", "1.0.0", &upstream.url),
    )
    .commit("Publish");
    let server = Server::start(&repo);
    assert_eq!(server.version("web", "1.0.0")["waiting"], true);
    charthouse(&["vendor", "-r", repo.arg()]).exits(0);
    repo.commit("Vendor");
    server.sync();
    let files = published(&server, "web", "1.0.0");
    assert!(
        files.contains_key("web/charts/lib-1.0.0/charts/base-3.0.0/charts/db-1.0.0/Chart.yaml")
    );
}
