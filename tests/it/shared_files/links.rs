//! Tests symlinks that leave a version's folder.

use std::fs;

use serde_json::json;

use super::*;

#[test]
fn links_are_stored_as_helm_packages_them() {
    let repo = linked_registry();
    repo.write("LICENSE", "Terms.\n")
        .write("docs/web.md", "# web\n")
        .link("docs/current", "web.md")
        .link("latest", "docs")
        .write("api/job.yaml", "kind: CustomResourceDefinition\n")
        .link("shared/_license.tpl", "../LICENSE")
        .chart_at("libs/lib", "lib", "2.0.0", "")
        .write(
            "dist/db.tgz",
            pack(&[("db/Chart.yaml", "name: db\nversion: 1.0.0\n")]),
        )
        .remove("charts/web/README.md")
        .link("charts/web/README.md", "../../latest/current")
        .link("charts/web/LICENSE", "../../LICENSE")
        .link("charts/web/crds", "../../api/")
        .link("charts/web/again.yaml", "../web/values.yaml")
        .write("charts/web/charts/.keep", "")
        .link("charts/web/charts/lib", "../../../libs/lib")
        .link("charts/web/charts/db.tgz", "../../../dist/db.tgz")
        .commit("Publish");
    let server = Server::start(&repo);
    let mut ours = published(&server, "web", "1.0.0");
    assert_eq!(ours["web/README.md"], "# web\n");
    // Helm rewrites each manifest.
    ours.retain(|path, _| !path.ends_with("Chart.yaml"));
    for helm in helms() {
        let source = repo.path().join("charts/web");
        helm.run(&["package", arg(&source)]).exits(0);
        let mut theirs = unpack(&fs::read(helm.folder().join("web-1.0.0.tgz")).unwrap());
        theirs.retain(|path, _| !path.ends_with("Chart.yaml"));
        assert_eq!(ours, theirs);
        let [ours, theirs] = [&format!("{}/get/web", server.url), "web-1.0.0.tgz"]
            .map(|chart| helm.run(&["template", "x", chart]).exits(0).stdout);
        assert_eq!(ours, theirs);
    }
}

#[test]
fn an_edit_of_the_target_changes_no_version_and_check_names_the_chart() {
    let snapshot = Snapshot::new("shared_files/edited_target");
    let repo = linked_registry();
    repo.write("charts/web/.helmignore", "*.txt\n")
        .commit("Publish");
    let server = Server::start(&repo);
    repo.write("shared/notes.txt", "Not in the archive.");
    assert_eq!(outdated(&repo, &[]), json!([]));

    repo.write(SHARED, shared_template("second"))
        .write("charts/web/notes.txt", "Not in the archive.");
    let report = check(&repo, &["--base", "HEAD"]);
    assert_eq!(
        column(&report["findings"], "rule"),
        ["shared-files-changed"]
    );
    snapshot.value("edited", &report["findings"]);
    repo.commit("Edit");
    server.sync();
    assert_eq!(server.json("/api/v1/problems")["total"], 0);
    assert_new_replica_agrees(&repo, &server, "web");
    assert_eq!(outdated(&repo, &[]), json!([]));
    assert_eq!(outdated(&repo, &["--all"]), report["findings"]);

    repo.chart_at("charts/web", "web", "1.0.1", "");
    assert_eq!(outdated(&repo, &["--all"]), json!([]));
    repo.commit("Publish");
    server.sync();
    let files = published(&server, "web", "1.0.1");
    assert_eq!(
        files["web/templates/shared/secret.yaml"],
        shared_template("second")
    );
    snapshot.value("deleted", outdated(repo.remove("shared"), &[]));
}

#[test]
fn a_link_may_leave_its_version_but_not_the_registry() {
    let snapshot = Snapshot::new("shared_files/refused_links");
    let repo = Repo::new();
    repo.write("LICENSE", "Private.\n")
        .write("deploy/charthouse.yaml", "")
        .write("deploy/LICENSE", "Terms.\n")
        .link("deploy/absolute", arg(&repo.path().join("LICENSE")))
        .write("deploy/ring/a", "")
        .link("deploy/ring/again", "../ring")
        .link("deploy/there", "types/loop/1.0.0/link")
        .write("deploy/large/data", vec![b'x'; (5 << 20) + 1]);
    let links = [
        ("inside", "../../../LICENSE"),
        ("beyond", "../../../../LICENSE"),
        ("absolute", "../../../absolute"),
        ("git", "../../../../.git/config"),
        ("above", "../.."),
        ("ring", "../../../ring"),
        ("loop", "../../../there"),
        ("large", "../../../large"),
    ];
    for (name, target) in links {
        let folder = format!("deploy/types/{name}/1.0.0");
        repo.chart_at(&folder, name, "1.0.0", "")
            .link(&format!("{folder}/link"), target);
    }
    repo.commit("Publish");
    let server = Server::serve(&[arg(&repo.path().join("deploy"))], &[]);
    assert_eq!(
        published(&server, "inside", "1.0.0")["inside/link"],
        "Terms.\n"
    );
    for (name, _) in links {
        let folder = repo.path().join(format!("deploy/types/{name}/1.0.0"));
        charthouse(&["render", arg(&folder)]).exits(if name == "inside" { 0 } else { 2 });
        if name != "inside" {
            snapshot.value(name, withheld(&server, name));
        }
    }
}

/// Both charts were published before links could leave a folder, so their archives must not change.
#[test]
fn an_ignored_link_is_not_followed() {
    let repo = Repo::new();
    for index in 0..8 {
        repo.write(&format!("large/{index}"), vec![0; 15 << 20]);
    }
    repo.chart("lib", "1.0.0")
        .chart_at("libs/lib", "lib", "1.5.0", "")
        .chart("large", "1.0.0")
        .write("types/large/1.0.0/.helmignore", "data\n")
        .link("types/large/1.0.0/data", "../../../large")
        .chart("web", "1.0.0")
        .chart_at(
            "types/web/1.0.0/charts/sub",
            "sub",
            "1.0.0",
            &needs("lib", "^1", "file://../../local"),
        )
        .write("types/web/1.0.0/.helmignore", "local\n")
        .link("types/web/1.0.0/local", "../../../libs/lib")
        .commit("Publish");
    let server = Server::start(&repo);
    server.archive("large", "1.0.0").is(200);
    let files = published(&server, "web", "1.0.0");
    assert!(
        files.contains_key("web/charts/sub/charts/lib-1.0.0/Chart.yaml"),
        "{files:?}"
    );
}

#[test]
fn a_link_never_serves_the_files_of_a_removed_version() {
    const SECRET: &str = "hunter2";
    let snapshot = Snapshot::new("shared_files/removed_target");
    let repo = Repo::new();
    let link = |name: &str, target: &str| {
        repo.chart(name, "1.0.0")
            .link(&format!("types/{name}/1.0.0/key"), target)
    };
    repo.write("charthouse.yaml", SETTINGS)
        .chart("db", "1.0.0")
        .write("types/db/1.0.0/key", SECRET)
        .chart_at("charts/lib", "lib", "1.0.0", "")
        .write("charts/lib/files/key", SECRET)
        .chart("quoting", "1.0.0")
        .write("types/db/1.0.0/broken", format!("{{{{ ${SECRET} }}}}"))
        .link(
            "types/quoting/1.0.0/templates/a.yaml",
            "../../../db/1.0.0/broken",
        );
    link("file", "../../db/1.0.0/key");
    link("parent", "../../db");
    link("working", "../../../charts/lib/files")
        .chart_with("umbrella", "1.0.0", &[("file", "^1")])
        .commit("Publish");
    let server = Server::start(&repo);
    assert_contains(withheld(&server, "quoting"), &[SECRET]);

    for name in ["db", "lib"] {
        repo.write(
            &format!("types/{name}/type.yaml"),
            "removed: {1.0.0: A secret.}",
        );
    }
    let report = check(&repo, &["--base", "HEAD"]);
    snapshot.value("check", findings_of_rule(&report, "removal-permanent"));
    link("later", "../../db/1.0.0/key").commit("Remove");
    server.sync();
    for replica in [&server, &Server::start(&repo)] {
        for name in ["file", "parent", "working", "umbrella"] {
            replica.archive(name, "1.0.0").is(410);
        }
        for name in ["later", "quoting"] {
            assert_eq!(column(&withheld(replica, name), "rule"), ["path-unsafe"]);
        }
        assert!(!replica.get("/api/v1/problems").text().contains(SECRET));
    }
    snapshot.value("later", withheld(&server, "later"));
}

#[test]
fn a_partial_clone_fetches_the_target() {
    let repo = linked_registry();
    repo.commit("Publish");
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let clone = repo.cloned(&["--bare", "--filter=blob:none"]);
    assert_new_replica_agrees(&clone, &Server::start(&repo), "web");
}

#[test]
fn a_cached_index_follows_a_target_that_was_rewritten() {
    let (repo, cache) = (linked_registry(), temp_dir());
    repo.commit("Publish");
    let render = || {
        let args = ["render", "web", "-r", repo.arg()];
        let run = charthouse_with(&args, |command| command.env("XDG_CACHE_HOME", cache.path()));
        run.exits(0).stdout
    };
    assert_contains(render(), &["name: first"]);
    repo.write(SHARED, shared_template("second"));
    repo.git(&["commit", "--all", "--amend", "--no-edit"]);
    assert_contains(render(), &["name: second"]);
}

#[test]
fn nothing_outside_the_registrys_root_is_published() {
    let repo = Repo::new();
    repo.write("private/key", "secret")
        .chart_at("private/lib", "lib", "1.0.0", "")
        .write("registry/charthouse.yaml", "sources: [charts/*]\n")
        .write("registry/NOTICE", "public");
    let dependency =
        "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../../../private/lib'}]\n";
    for (name, extra) in [("inside", ""), ("link", ""), ("path", dependency)] {
        repo.chart_at(&format!("registry/charts/{name}"), name, "1.0.0", extra);
    }
    repo.link("registry/charts/inside/file", "../../NOTICE")
        .link("registry/charts/link/file", "../../../private/key")
        .commit("Add");
    let server = Server::serve(&[&format!("{}/registry", repo.arg())], &[]);
    let states =
        ["inside", "link", "path"].map(|name| server.version(name, "1.0.0")["state"].clone());
    assert_eq!(states, ["published", "withheld", "withheld"]);
}
