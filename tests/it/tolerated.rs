//! Tests that admission accepts the irregular charts that both Helms render.

use std::fs;

use crate::support::*;

const MANIFEST: &str = "apiVersion: v2\nname: sub\nversion: 1.0.0\n";
const TEMPLATE: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Chart.Name }}\n";

/// Returns a subchart's archive, whose entries start with `top` and have `separator` in them.
fn subchart(top: &str, separator: &str) -> Vec<u8> {
    pack(&[
        (&format!("{top}Chart.yaml"), MANIFEST),
        (&format!("{top}templates{separator}a.yaml"), TEMPLATE),
    ])
}

#[test]
fn irregular_charts_render_as_their_sources_do() {
    let latest = "dependencies: [{name: sub, version: latest}]\n";
    let aliased = "dependencies: [{name: sub, version: latest, alias: other}]\n";
    let (folder, archive) = ("charts/sub/Chart.yaml", "charts/sub.tgz");
    #[rustfmt::skip]
    let cases: [(&str, &str, &str, Vec<u8>); 11] = [
        ("beta", "", folder, MANIFEST.replace("v2", "v1beta1").into()),
        ("number", "", folder, MANIFEST.replace("v2", "2").into()),
        ("latest", latest, archive, subchart("sub/", "/")),
        ("prerelease", latest, folder, MANIFEST.replace("1.0.0", "1.0.0-rc.1").into()),
        ("aliased", aliased, archive, subchart("sub/", "/")),
        ("lock", "", "Chart.lock", "dependencies: [null, {version: 1.0.0}, {name: a, alias: a b}]".into()),
        ("dot-top", "", archive, subchart("./", "/")),
        ("dot", "", archive, subchart("sub/./", "/./")),
        ("slashes", "", archive, subchart("sub/", "//")),
        ("windows", "", archive, subchart("sub\\", "\\")),
        ("padded", "", archive, [subchart("sub/", "/"), vec![0; 512]].concat()),
    ];
    let repo = Repo::new();
    for (name, extra, path, content) in &cases {
        repo.chart_at(&format!("types/{name}/1.0.0"), name, "1.0.0", extra)
            .write(&format!("types/{name}/1.0.0/{path}"), content);
    }
    repo.commit("Publish");
    let server = Server::start(&repo);
    for (name, ..) in cases {
        let (url, source) = (
            format!("{}/get/{name}", server.url),
            format!("{}/types/{name}/1.0.0", repo.arg()),
        );
        let ours = charthouse(&["render", name, "-r", &server.url])
            .exits(0)
            .stdout;
        for helm in helms() {
            let [served, theirs] =
                [&url, &source].map(|chart| helm.run(&["template", "x", chart]).exits(0).stdout);
            assert_eq!(served, theirs);
            assert_eq!(
                ours.matches("name: sub").count(),
                theirs.matches("name: sub").count()
            );
        }
    }
    Snapshot::new("tolerated/alias")
        .value("aliased", &server.version("aliased", "1.0.0")["findings"]);
}

#[test]
fn a_chart_that_would_fail_or_lack_something_stays_withheld() {
    let repo = Repo::new();
    let missing = "dependencies: [{name: db, version: latest}]\n";
    repo.chart("db", "1.0.0")
        .write(
            "types/beta/1.0.0/Chart.yaml",
            "apiVersion: v1beta1\nname: beta\nversion: 1.0.0\n",
        )
        .chart_at("types/latest/1.0.0", "latest", "1.0.0", missing)
        .chart("nested", "1.0.0")
        .chart_at("types/nested/1.0.0/charts/sub", "sub", "1.0.0", missing)
        .chart("lock", "1.0.0")
        .write("types/lock/1.0.0/Chart.lock", "dependencies: [{name: [a]}]")
        .chart("escape", "1.0.0")
        .write(
            "types/escape/1.0.0/charts/sub.tgz",
            subchart("sub\\", "\\..\\..\\"),
        )
        .commit("Publish");
    let problems = Server::start(&repo).json("/api/v1/problems");
    assert_eq!(
        column(&problems["findings"], "name"),
        ["beta", "escape", "latest", "lock", "nested"]
    );
    Snapshot::new("tolerated/withheld").value("findings", &problems["findings"]);
}

#[test]
fn another_publishers_archive_may_have_a_broken_subchart_that_is_turned_off() {
    let archive = |api_version: &str, condition: &str| {
        let manifest = format!(
            "apiVersion: {api_version}\nname: db\nversion: 1.0.0\ndependencies: [{{name: sub, version: latest, condition: '{condition}'}}]\n"
        );
        pack(&[
            ("db/Chart.yaml", &manifest),
            ("db/values.yaml", "sub: {enabled: false}\n"),
            ("db/templates/a.yaml", TEMPLATE),
            ("db/charts/sub/Chart.yaml", MANIFEST),
            ("db/charts/sub/values.schema.json", r#"{"type": "objec"}"#),
            ("db/charts/sub/templates/a.yaml", "{{ end }}"),
        ])
    };
    let repo = Repo::new();
    for (name, condition) in [("off", "sub.enabled"), ("always", "")] {
        let needs = format!(
            "dependencies: [{{name: db, version: 1.0.0, repository: 'https://{name}.invalid'}}]\n"
        );
        repo.write(
            &format!("vendor/{name}.invalid/db/db-1.0.0.tgz"),
            archive("v1beta1", condition),
        )
        .chart_at(
            &format!("types/{name}-app/1.0.0"),
            &format!("{name}-app"),
            "1.0.0",
            &needs,
        );
    }
    let old = pack(&[(
        "old/Chart.yaml",
        "apiVersion: v1beta1\nname: old\nversion: 1.0.0\n",
    )]);
    repo.write("types/db/1.0.0/db-1.0.0.tgz", archive("v2", "sub.enabled"))
        .write("types/old/1.0.0/old-1.0.0.tgz", &old)
        .commit("Publish");
    let server = Server::start(&repo);
    assert_eq!(server.version("always-app", "1.0.0")["state"], "withheld");
    assert_contains(server.version("old", "1.0.0"), &["manifest-unusable"]);
    for helm in helms() {
        helm.run(&["repo", "add", "x", &server.url]).exits(0);
        for chart in ["x/off-app", "x/db"] {
            assert_contains(
                helm.run(&["template", chart]).exits(0).stdout,
                &["name: db"],
            );
        }
        helm.run(&["pull", "x/old"]).exits(0);
        assert_eq!(fs::read(helm.folder().join("old-1.0.0.tgz")).unwrap(), old);
    }
}
