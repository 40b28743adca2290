//! Tests which version a range resolves to when higher versions can't be served, or when a version
//! is written exactly like the range.

use std::fs;

use serde_json::json;

use crate::support::*;

const NEEDS_UPSTREAM: &str =
    "dependencies: [{name: db, version: 1.0.0, repository: 'https://charts.example.com'}]\n";
const FIX: &str = "charthouse vendor --history";

/// Returns a registry in which `app` 1.0.0 is published, and 1.1.0, 2.0.0, 3.0.0 and 3.1.0 are
/// waiting for a dependency. 4.0.0 is missing the same dependency, and also has invalid values.
fn registry() -> Repo {
    let repo = Repo::new();
    repo.chart("app", "1.0.0");
    for version in ["1.1.0", "2.0.0", "3.0.0", "3.1.0", "4.0.0"] {
        repo.chart_at(
            &format!("types/app/{version}"),
            "app",
            version,
            NEEDS_UPSTREAM,
        );
    }
    repo.write("types/app/4.0.0/values.yaml", "a: [\n")
        .commit("Publish");
    repo
}

#[test]
fn a_range_does_not_fall_back_to_an_older_major_while_a_version_is_waiting() {
    let snapshot = Snapshot::new("waiting_versions/errors");
    let repo = registry();
    let server = Server::start(&repo);
    for (reference, waiting_version) in [("app", "app:3.1.0"), ("app:<3", "app:2.0.0")] {
        let detail = server.resolve(reference).problem(404, "version-withheld");
        assert_contains(&detail, &[waiting_version]);
        snapshot.value(reference, detail);
    }
    snapshot.problem(server.resolve("app:^3"), 404, "no-match");
    for path in ["/get/app", "/v2/app/manifests/latest", "/types/app/latest/"] {
        assert_contains(server.get(path).is(404).text(), &["app:3.1.0", FIX]);
    }
    for path in ["/", "/types/app/", "/types/app/1.0.0/"] {
        assert_contains(server.get(path).is(200).text(), &["3.1.0"]);
    }
    assert_eq!(
        server.json("/api/v1/types")["types"][0]["newerWaiting"],
        "3.1.0"
    );
    assert_eq!(server.version("app", "3.1.0")["waiting"], true);
    assert_eq!(server.version("app", "4.0.0")["waiting"], false);

    let cache = temp_dir();
    let resolve = |args: &[&str]| {
        charthouse_with(&[&["resolve"], args].concat(), |command| {
            command.env("CHARTHOUSE_CACHE", cache.path())
        })
    };
    resolve(&["app:=1.0.0", "-r", &server.url]).exits(0);
    for registry_args in [&["-r", repo.arg()][..], &["-r", &server.url, "--offline"]] {
        let run = resolve(&[&["app"], registry_args].concat());
        snapshot.command(&run.exits(1));
    }

    let test = charthouse(&["test", "app", "-r", repo.arg(), "--format", "json"]);
    assert_eq!(test.exits(1).json()["code"], "version-withheld");

    for version in ["2.0.0", "3.0.0", "3.1.0"] {
        crate::authoring::run_ok(&repo, &format!("yank app:{version} --reason Abandoned."));
    }
    repo.commit("Yank");
    server.sync();
    assert_eq!(server.resolve("app").is(200).json()["version"], "1.0.0");
}

#[test]
fn helm_fails_to_download_a_waiting_version_instead_of_using_an_older_major() {
    let server = Server::start(&registry());
    let index = server.json("/index.yaml");
    assert_eq!(
        column(&index["entries"]["app"], "version"),
        ["3.1.0", "2.0.0", "1.0.0"]
    );
    let oci = format!("oci://{}/app", server.url.trim_start_matches("http://"));
    for helm in helms() {
        for chart in [&["app", "--repo", &server.url][..], &[&oci, "--plain-http"]] {
            let pull = |more: &[&str]| helm.run(&[&["pull"], chart, more].concat());
            assert_contains(pull(&[]).exits(1).stderr, &["3.1.0"]);
            assert_contains(pull(&["--version", "<3"]).exits(1).stderr, &["2.0.0"]);
            pull(&["--version", "^1"]).exits(0);
            fs::remove_file(helm.folder().join("app-1.0.0.tgz")).unwrap();
        }
    }
}

#[test]
fn a_resolution_lists_the_higher_matches_that_it_skipped() {
    let snapshot = Snapshot::new("waiting_versions/skipped");
    let repo = registry();
    repo.chart("app", "1.0.1")
        .write("types/app/type.yaml", "yanked: {1.0.1: Bad.}\n")
        .commit("Yank");
    let server = Server::start(&repo);
    let skipped = json!([
        {"version": "1.1.0", "state": "withheld", "waiting": true},
        {"version": "1.0.1", "state": "yanked", "waiting": false},
    ]);
    assert_eq!(server.resolve("app:^1").is(200).json()["skipped"], skipped);
    assert_eq!(server.resolve("app:=1.0.0").json()["skipped"], json!([]));
    let skipped_text = "1.1.0 (waiting), 1.0.1 (yanked)";
    for path in ["/get/app:%5E1", "/v2/app/manifests/1"] {
        assert_eq!(
            server.get(path).header("warning"),
            format!("299 - \"skipped {skipped_text}\"")
        );
    }
    for command in ["resolve", "show"] {
        let run = charthouse(&[command, "app:^1", "-r", &server.url]).exits(0);
        snapshot.command(&run);
    }
}

#[test]
fn a_version_written_exactly_like_the_range_takes_precedence() {
    let repo = Repo::new();
    repo.write("charthouse.yaml", "sources: [modules/*, charts/*]\n");
    for (chart, module) in [
        ("1.2", "1.31"),
        ("1.2.1", "1.31.2"),
        ("1.3.0", "1.32.0"),
        ("1.3.1", "1.32.1"),
    ] {
        let manifest = format!("apiVersion: v2\nname: old\nversion: \"{chart}\"\n");
        let archive = pack(&[("old/Chart.yaml", &manifest)]);
        let kcl = format!("[package]\nname = \"k8s\"\nversion = \"{module}\"\n");
        repo.write(&format!("types/old/{chart}/old-{chart}.tgz"), archive)
            .chart_at("charts/web", "web", chart, "")
            .write("modules/k8s/kcl.mod", kcl)
            .write("modules/k8s/main.k", "a = 1\n")
            .commit("Publish");
    }
    let server = Server::start(&repo);
    let manifest = |name: &str, tag: &str| {
        server
            .get(&format!("/v2/{name}/manifests/{tag}"))
            .is(200)
            .body
    };
    for (name, tag, version) in [
        ("k8s", "1.31", "1.31.0"),
        ("k8s", "1.32", "1.32.1"),
        ("old", "1.2", "1.2.0"),
        ("web", "1.2", "1.2.0"),
        ("web", "1.3", "1.3.1"),
    ] {
        assert_eq!(manifest(name, tag), manifest(name, version), "{name}:{tag}");
    }
    for helm in helms() {
        for (name, requested, version) in [
            ("old", "1.2", "\"1.2\""),
            ("web", "1.2", "\"1.2\""),
            ("old", "1.2.0", "\"1.2\""),
            ("web", "1.3", "1.3.1"),
        ] {
            let shown = helm.run(&[
                "show",
                "chart",
                name,
                "--repo",
                &server.url,
                "--version",
                requested,
            ]);
            assert_contains(shown.exits(0).stdout, &[&format!("version: {version}\n")]);
        }
    }
}
