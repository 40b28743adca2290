//! Tests that `publish` embeds the dependencies that the registry lacks, and only those.

use super::{files, publish, publish_json, remote};
use crate::support::*;

fn dependency(name: &str, repository: &str) -> String {
    format!("dependencies: [{{name: {name}, version: ^1, repository: '{repository}'}}]\n")
}

fn subcharts(server: &Server, version: &str) -> Vec<String> {
    let mut paths = unpack(&server.archive("web", version).body);
    paths.retain(|path, _| path.ends_with("/Chart.yaml") && path.contains("/charts/"));
    paths.into_keys().collect()
}

#[test]
fn siblings_and_other_publishers_charts_are_embedded_at_every_depth() {
    let publisher = Repo::new();
    publisher.chart("db", "1.0.0").commit("Add db");
    let upstream = Server::start(&publisher);
    for helmignore in ["", "*.tgz\n"] {
        let (remote, app) = (remote(|repo| repo), Repo::new());
        (app.chart_at(
            "deploy/web",
            "web",
            "1.0.0",
            &dependency("lib", "file://../../lib"),
        ))
        .write("deploy/web/.helmignore", helmignore)
        .chart_at("lib", "lib", "1.1.0", &dependency("db", &upstream.url))
        .write("lib/.helmignore", "secret.txt\n")
        .write("lib/secret.txt", "hush");
        let report = publish_json(&app, &remote, &["deploy/web"], 0);
        assert_eq!(column(&report["embedded"], "version"), ["1.1.0"]);
        let server = Server::start(&remote);
        assert_eq!(
            subcharts(&server, "1.0.0"),
            [
                "web/charts/lib-1.1.0/Chart.yaml",
                "web/charts/lib-1.1.0/charts/db-1.0.0/Chart.yaml"
            ]
        );
        assert!(!reveals(&server.archive("web", "1.0.0").body, "hush"));
        assert_eq!(
            publish_json(&app, &remote, &["deploy/web"], 0)["outcome"],
            "unchanged"
        );
        app.write("lib/README.md", "Changed.");
        let report = publish_json(&app, &remote, &["deploy/web"], 1);
        assert_eq!(
            column(&report["check"]["findings"], "rule"),
            ["version-mutated"]
        );
    }
}

#[test]
fn a_newer_upstream_version_does_not_make_the_same_chart_differ() {
    let publisher = Repo::new();
    publisher.chart("db", "1.0.0").commit("Add db");
    let mut upstream = Server::start(&publisher);
    let (remote, app) = (remote(|repo| repo), Repo::new());
    app.chart_at("chart", "web", "1.0.0", &dependency("db", "@partner"));
    let alias = format!("--repo=partner={}", upstream.url);
    publish(&app, &remote, &["chart", &alias]).exits(0);
    publisher.chart("db", "1.1.0").commit("Add a version");
    upstream.sync();
    assert_eq!(
        publish_json(&app, &remote, &["chart", &alias], 0)["outcome"],
        "unchanged"
    );

    app.write(
        "chart/Chart.lock",
        "dependencies: [{name: db, version: 1.0.0, repository: '@partner'}]\n",
    );
    let report = publish_json(&app, &remote, &["chart", &alias, "--version=1.0.1"], 0);
    assert_eq!(column(&report["embedded"], "version"), ["1.0.0"]);
    upstream.stop();
    let failed = publish(&app, &remote, &["chart", &alias, "--version=1.0.2"]).exits(2);
    assert_contains(failed.stderr, &["can't embed db ^1"]);
}

#[test]
fn the_registrys_copy_is_used_only_if_it_has_the_same_files() {
    let snapshot = Snapshot::new("publish/own_dependencies");
    let (remote, app) = (remote(|repo| repo.chart("lib", "1.0.0")), Repo::new());
    (app.chart_at("web", "web", "1.0.0", &dependency("lib", "file://../lib")))
        .chart_at("lib", "lib", "1.0.0", "");
    snapshot.command(&publish(&app, &remote, &["web"]).exits(0));
    snapshot.command(&publish(&app, &remote, &["web"]).exits(0));
    app.write("lib/README.md", "Not released yet.");
    snapshot.command(&publish(&app, &remote, &["web", "--version=1.0.1"]).exits(0));
    app.chart_at("lib", "lib", "2.0.0", "");
    snapshot.command(&publish(&app, &remote, &["web", "--version=1.0.2"]).exits(2));
    app.chart_at("lib", "lib", "1.0.0", &dependency("web", "file://../web"));
    snapshot.command(&publish(&app, &remote, &["web", "--version=1.0.2"]).exits(2));
    app.chart_at(
        "web",
        "web",
        "1.0.2",
        &dependency("absent", "file://../absent"),
    );
    snapshot.command(&publish(&app, &remote, &["web"]).exits(1));
    snapshot.value("files", files(&remote, "main"));
}

#[test]
fn the_archives_of_helm_dependency_build_are_kept_unless_the_registry_has_them() {
    for helm in helms() {
        let (author, app) = (Repo::new(), Repo::new());
        author.chart("db", "1.0.0").commit("Add db");
        let own = Server::start(&author);
        author
            .write("charthouse.yaml", format!("urls: ['{}']\n", own.url))
            .commit("Add the URL");
        let remote = author.cloned(&["--bare"]);
        let dependencies = format!(
            "dependencies:\n- {{name: db, version: ^1, repository: '{}'}}\n- {{name: lib, version: ^1, repository: 'file://../lib'}}\n",
            own.url
        );
        (app.chart_at("web", "web", "1.0.0", &dependencies)).chart_at("lib", "lib", "1.0.0", "");
        let chart = format!("{}/web", app.arg());
        helm.run(&["repo", "add", "own", &own.url]).exits(0);
        for outcome in ["published", "unchanged"] {
            helm.run(&["dependency", "build", &chart]).exits(0);
            assert_eq!(publish_json(&app, &remote, &["web"], 0)["outcome"], outcome);
            app.remove("web/Chart.lock").remove("web/charts");
        }
        let mut archives = files(&remote, "main");
        archives.retain(|path| path.ends_with(".tgz"));
        assert_eq!(archives, ["types/web/1.0.0/charts/lib-1.0.0.tgz"]);
        assert_eq!(subcharts(&Server::start(&remote), "1.0.0").len(), 2);
    }
}

#[test]
fn a_sibling_is_refused_if_it_is_removed_or_ignored_or_outside_the_repository() {
    let remote = remote(|repo| repo.write("types/lib/type.yaml", "removed: {1.0.0: Leaked.}\n"));
    let (app, outside) = (Repo::new(), Repo::new());
    let refusal = |flags: &[&str]| {
        publish(&app, &remote, &[&["web"], flags].concat())
            .exits(2)
            .stderr
    };
    (app.chart_at("web", "web", "1.0.0", &dependency("mid", "file://../mid")))
        .chart_at("mid", "mid", "1.0.0", &dependency("lib", "file://../lib"))
        .chart_at("lib", "lib", "1.0.0", "");
    for flags in [&[][..], &["--branch=previews"]] {
        assert_contains(refusal(flags), &["embeds lib:1.0.0, which was removed"]);
    }
    (app.chart_at("lib", "lib", "1.0.1", "")).write("web/.helmignore", "*.bak\ncharts/\n");
    assert_contains(refusal(&[]), &["line 2 of .helmignore"]);
    outside.chart_at("lib", "lib", "1.0.1", "");
    let elsewhere = dependency("lib", &format!("file://{}/lib", outside.arg()));
    app.remove("web/.helmignore")
        .chart_at("mid", "mid", "1.0.0", &elsewhere);
    assert_contains(refusal(&[]), &["is not among the repository's files"]);
}

#[test]
fn a_password_in_a_repository_fails_the_check_and_is_in_no_message() {
    let publisher = Repo::new();
    publisher.chart("db", "1.0.0").commit("Add db");
    let upstream = Server::start(&publisher);
    let private = dependency("db", &upstream.url.replace("://", "://me:hush@"));
    let (remote, app) = (remote(|repo| repo), Repo::new());
    app.chart_at("charts/web", "web", "1.0.0", &private);
    let report = publish_json(&app, &remote, &["charts/web"], 1).to_string();
    assert_contains(&report, &["dependency-credentials"]);

    app.commit("Add web");
    let version = Server::start(&app).version("web", "1.0.0");
    let waiting = format!("{} {}", version["findings"], version["waitingFor"]);
    assert_contains(&waiting, &["dependency-missing", &upstream.url]);
    let init = Run::of(isolated(PROGRAM, app.path()).arg("init"));
    for text in [report, waiting, init.stdout, init.stderr] {
        assert!(!text.contains("hush"), "{text}");
    }
}
