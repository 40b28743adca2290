//! Tests which bytes `publish` takes from a folder or an archive.

use super::{application, files, publish, publish_json, refs, remote, write_hook};
use crate::support::*;

#[test]
fn git_settings_on_either_side_do_not_change_the_files() {
    let remote = remote(|repo| {
        (repo.write(".gitignore", "*.txt\n")).write(".gitattributes", "* text eol=lf ident\n")
    });
    let (app, text) = (application("web", "1.0.0"), "$Id: kept $\r\nsecond\r\n");
    let home = app.arg();
    let config =
        format!("[core]\nautocrlf = true\nhooksPath = {home}/hooks\n[remote \"origin\"]\nmirror\n");
    (app.write("chart/files/a.txt", text)
        .write(".gitignore", "*.txt\n"))
    .write("chart/.gitattributes", "* text\n")
    .write(".gitconfig", config);
    // A remote on this machine would read the same settings.
    remote.git(&["config", "core.hooksPath", "hooks"]);
    for hook in ["pre-commit", "pre-push", "reference-transaction"] {
        write_hook(&app, &format!("hooks/{hook}"), "exit 1");
    }
    publish(&app, &remote, &["chart"]).exits(0);
    let archive = Server::start(&remote).archive("web", "1.0.0");
    assert_eq!(unpack(&archive.body)["web/files/a.txt"], text);
}

#[test]
fn ignored_files_stay_behind_and_symlinks_become_their_targets() {
    let snapshot = Snapshot::new("publish/files");
    let (remote, app) = (remote(|repo| repo), application("web", "1.0.0"));
    (app.write("helmignore", "secrets.yaml\nci/\ntests/\ndangling\n"))
        .write("chart/secrets.yaml", "password: hush\n")
        .write("chart/ci/small-values.yaml", "greeting: hi\n")
        .write("chart/ci/deploy.env", "TOKEN=hush\n")
        .write("shared/_names.tpl", "")
        .write("LICENSE", "Ours.")
        .link("shared/LICENSE.txt", "../LICENSE")
        .link("chart/.helmignore", "../helmignore")
        .link("chart/dangling", "nothing")
        .link("chart/files", "../shared");
    publish(&app, &remote, &["chart"]).exits(0);
    snapshot.value("files", files(&remote, "main"));
    assert_eq!(
        remote.git(&["show", "main:types/web/1.0.0/files/LICENSE.txt"]),
        "Ours."
    );

    let (outside, before) = (Repo::new(), refs(&remote));
    outside.write("token", "hush");
    for target in [
        &format!("{}/token", outside.arg()),
        "../.git/config",
        "..",
        "missing",
    ] {
        app.link("chart/link", target);
        snapshot.command(&publish(&app, &remote, &["chart", "--version", "1.0.1"]).exits(2));
        std::fs::remove_file(app.path().join("chart/link")).unwrap();
    }
    assert_eq!(refs(&remote), before);
}

#[test]
fn the_app_version_is_set_as_a_string_however_the_manifest_is_written() {
    let snapshot = Snapshot::new("publish/app_version");
    let (remote, app) = (remote(|repo| repo), application("web", "1.0.0"));
    let manifests = [
        "apiVersion: v2\nname: web\nversion: 0.0.0\nappVersion: 1.0 # the image\n",
        "apiVersion: v2\nname: web\nversion: 0.0.0\nappVersion: # the image\n",
        "\u{feff}apiVersion: v2\r\nname: web\r\nversion: 0.0.0",
        "---\napiVersion: v2\nname: web\nversion: 0.0.0\n...\n",
        "{apiVersion: v2, name: web, version: 0.0.0}\n",
    ];
    for (patch, manifest) in manifests.into_iter().enumerate() {
        let version = format!("1.0.{patch}");
        app.write("chart/Chart.yaml", manifest);
        publish(
            &app,
            &remote,
            &["chart", "--version", &version, "--app-version", "1.10"],
        )
        .exits(0);
        let path = format!("main:types/web/{version}/Chart.yaml");
        snapshot.value(&version, remote.git(&["show", &path]));
    }
}

#[test]
fn an_archive_is_unpacked_unless_it_is_signed() {
    let snapshot = Snapshot::new("publish/archives");
    let (remote, app) = (remote(|repo| repo), Repo::new());
    let manifest = |version| format!("apiVersion: v2\nname: web\nversion: {version}\n");
    app.write("plain.tgz", pack(&[("web/Chart.yaml", &manifest("1.0.0"))]));
    publish(&app, &remote, &["plain.tgz"]).exits(0);

    let sign = |top: &str| {
        let archive = pack(&[(&format!("{top}/Chart.yaml"), &manifest("1.0.1"))]);
        let signature = format!("files:\n  web-1.0.1.tgz: sha256:{}\n", sha256(&archive));
        (app.write("web-1.0.1.tgz", &archive)).write("web-1.0.1.tgz.prov", &signature);
        (archive, signature)
    };
    let (archive, signature) = sign("web");
    let run = |flags: &[&str]| publish(&app, &remote, &[&["web-1.0.1.tgz"], flags].concat());
    snapshot.command(&run(&["--app-version", "2"]).exits(2));
    snapshot.command(&run(&[]).exits(0));
    snapshot.command(&run(&[]).exits(0));
    sign("packed-again");
    snapshot.command(&run(&[]).exits(0));
    snapshot.value("files", files(&remote, "main"));
    assert_eq!(Server::start(&remote).archive("web", "1.0.1").body, archive);
    assert_eq!(
        remote.git(&["show", "main:types/web/1.0.1/web-1.0.1.tgz.prov"]),
        signature.trim()
    );
}

#[test]
fn modules_and_templates_are_published_too() {
    let (remote, app) = (remote(|repo| repo), Repo::new());
    (app.write(
        "module/kcl.mod",
        "[package]\nname = \"model\"\nversion = \"0.1.0\"\n",
    ))
    .write("module/main.k", "a = 1\n")
    .write("template/vm.jinja", "resources: []\n")
    .write(
        "template/vm.jinja.schema",
        "info: {title: VM, description: A machine.}\n",
    );
    for args in [&["module"][..], &["template", "--version", "1.0.0"]] {
        for outcome in ["published", "unchanged"] {
            assert_eq!(publish_json(&app, &remote, args, 0)["outcome"], outcome);
        }
    }
}

#[test]
fn an_ignored_file_is_taken_only_if_it_certainly_is_an_example_or_a_test_case() {
    let (remote, app) = (remote(|repo| repo), application("web", "1.0.0"));
    let cases = "cases: [{name: plain, values: {greeting: hi}}]\n";
    (app.write(
        "chart/.helmignore",
        "ci/\ntests/\nci/secret-values.yaml\nprivate.yaml\n",
    ))
    .write("chart/ci/small-values.yaml", "greeting: hi\n")
    .write("chart/ci/secret-values.yaml", "greeting: hush\n")
    .link("chart/ci/linked-values.yaml", "secret-values.yaml")
    .write("chart/tests/cases.yaml", cases)
    .write("chart/tests/private.yaml", cases)
    .write("chart/tests/secrets.yaml", "password: hush\n");
    let report = publish_json(&app, &remote, &["chart"], 0);
    assert_contains(
        report["notes"].to_string(),
        &[": ci/small-values.yaml, tests/cases.yaml."],
    );
    let mut taken = files(&remote, "main");
    taken.retain(|path| path.contains("/ci/") || path.contains("/tests/"));
    assert_eq!(
        taken,
        [
            "types/web/1.0.0/ci/small-values.yaml",
            "types/web/1.0.0/tests/cases.yaml"
        ]
    );
}

#[test]
fn an_archive_keeps_a_working_folders_examples_and_a_prerelease_keeps_the_folder() {
    let remote = remote(|repo| {
        (repo.write("charthouse.yaml", "sources: [charts/*]\n"))
            .chart_at("charts/web", "web", "1.0.0", "")
            .write("charts/web/OWNERS", "team")
            .write("charts/web/ci/small-values.yaml", "{}\n")
    });
    let app = Repo::new();
    app.write(
        "web.tgz",
        pack(&[(
            "web/Chart.yaml",
            "apiVersion: v2\nname: web\nversion: 2.0.0\n",
        )]),
    );
    let report = publish_json(&app, &remote, &["web.tgz"], 0);
    assert_contains(
        report["notes"].to_string(),
        &["deletes", "charts/web/OWNERS"],
    );
    assert_eq!(
        publish_json(&app, &remote, &["web.tgz"], 0)["outcome"],
        "unchanged"
    );
    publish(&app, &remote, &["web.tgz", "--version=3.0.0-rc.1"]).exits(0);
    assert_eq!(
        files(&remote, "main"),
        [
            "charthouse.yaml",
            "charts/web/Chart.yaml",
            "charts/web/ci/small-values.yaml",
            "types/web/3.0.0-rc.1/Chart.yaml"
        ]
    );
}
