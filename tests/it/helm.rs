//! Tests the server with unmodified Helm as the client.

use std::fs;

use crate::support::*;

#[test]
fn helm_adds_searches_pulls_and_renders_behind_a_prefix() {
    let server = Server::demo();
    let root = proxy(&server, "/a/b");
    for helm in helms() {
        for (name, path, version) in [
            ("all", "", "1.0.2"),
            ("unyanked", "/unyanked", "1.0.2"),
            ("one", "/helm/redis", "1.0.2"),
        ] {
            helm.run(&["repo", "add", name, &format!("{root}{path}")])
                .exits(0);
            helm.run(&["pull", &format!("{name}/redis"), "--version", "~1.0"])
                .exits(0);
            let pulled = helm.folder().join(format!("redis-{version}.tgz"));
            assert_eq!(
                fs::read(&pulled).unwrap(),
                server.archive("redis", version).body
            );
            fs::remove_file(pulled).unwrap();
        }
        let found = helm
            .run(&["search", "repo", "all/", "--output", "json"])
            .exits(0)
            .json();
        assert_eq!(
            column(&found, "name"),
            ["all/charthouse", "all/guestbook", "all/redis"]
        );
        assert_eq!(column(&found, "version"), ["0.2.0", "1.0.0", "2.0.0"]);
        let rendered = helm
            .run(&["template", "db", &format!("{root}/get/guestbook:~1.0")])
            .exits(0);
        assert_contains(rendered.stdout, &["kind: Deployment", "kind: StatefulSet"]);
    }
}

#[test]
fn helm_updates_dependencies_and_renders_our_archive_as_it_renders_the_source() {
    let repo = Repo::new();
    repo.chart("redis", "1.0.0")
        .chart("redis", "1.0.1+a")
        .chart("redis", "2.0.0")
        .commit("Publish");
    let server = Server::start(&repo);
    let url = &server.url;
    let dependencies = format!(
        "dependencies:\n- {{name: redis, version: ~1.0, alias: cache, repository: '{url}'}}\n- {{name: redis, version: ^2, repository: '{url}'}}\n"
    );
    repo.chart_at("types/app/1.0.0", "app", "1.0.0", &dependencies)
        .write(
            "types/app/1.0.0/values.yaml",
            "greeting: hello\ncache: {greeting: cached}\n",
        )
        .write("charthouse.yaml", format!("urls: ['{url}']\n"))
        .commit("Publish");
    server.sync();
    for helm in helms() {
        let clone = repo.cloned(&[]);
        let source = clone.path().join("types/app/1.0.0");
        helm.run(&["dependency", "update", arg(&source)]).exits(0);
        let ours = helm
            .run(&["template", "x", &format!("{url}/get/app")])
            .exits(0)
            .stdout;
        assert_contains(&ours, &["cache-1.0.1+a", "redis-2.0.0", "cached"]);
        assert_eq!(
            ours,
            helm.run(&["template", "x", arg(&source)]).exits(0).stdout
        );
    }
}

#[test]
fn unusual_chart_metadata_does_not_break_the_index() {
    let repo = Repo::new();
    for (name, extra) in [
        ("hash", "appVersion: 72551e2\n"),
        ("decimal", "appVersion: 1.10\n"),
        ("flag", "annotations: {enabled: true}\n"),
        (
            "odd",
            "keywords: [\"\\x7f\\u0085\\u2028\\ufffe\\U0001F600\\e\", 1]\n",
        ),
    ] {
        repo.chart_at(&format!("types/{name}/1.0.0"), name, "1.0.0", extra);
    }
    repo.chart("prefixed", "v1.15.1").commit("Publish");
    let server = Server::start(&repo);
    let entries = &server.json("/index.yaml")["entries"];
    assert!(entries["hash"][0]["appVersion"].is_string(), "{entries:#}");
    assert!(entries["decimal"][0]["appVersion"].is_string());
    assert_eq!(entries["flag"][0]["annotations"]["enabled"], "true");
    assert_eq!(entries["prefixed"][0]["version"], "1.15.1");
    let as_yaml: serde_json::Value =
        serde_yaml::from_slice(&server.get("/index.yaml").body).unwrap();
    assert_eq!(&as_yaml["entries"], entries);
    for helm in helms() {
        helm.run(&["repo", "add", "x", &server.url]).exits(0);
        let found = helm
            .run(&["search", "repo", "--output", "json"])
            .exits(0)
            .json();
        assert_eq!(
            column(&found, "name"),
            ["x/decimal", "x/flag", "x/hash", "x/odd", "x/prefixed"]
        );
        helm.run(&["template", "x/prefixed", "--version", "v1.15.1"])
            .exits(0);
    }
}
