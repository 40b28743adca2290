//! Tests that a yank or a removal either takes effect for every client or is reported as failed.

use crate::support::*;

fn registry() -> Repo {
    let repo = Repo::new();
    for version in ["1.0.0", "1.0.1", "1.0.2"] {
        repo.chart("lib", version);
    }
    repo.commit("Publish");
    repo
}

#[test]
fn an_invalid_type_file_is_reported_and_its_yanks_and_removals_still_apply() {
    let snapshot = Snapshot::new("yanks/broken_settings");
    let repo = registry();
    let server = Server::start(&repo);
    let type_config = "owner: [a]\nyanked: {1.0.2: Bad.}\nremoved: {1.0.0: Leaked.}\n";
    repo.write("types/lib/type.yaml", type_config)
        .commit("Take back");
    repo.chart_with("app", "1.0.0", &[("lib", "^1")])
        .commit("Publish");
    assert_eq!(server.sync()["settingsErrors"], 1);
    assert_eq!(server.resolve("lib").json()["version"], "1.0.1");
    server.archive("lib", "1.0.0").is(410);
    // Pins use only valid settings files, because existing archives were built that way.
    assert_eq!(
        server.resolve("app").json()["dependencies"][0]["version"],
        "1.0.2"
    );
    snapshot.warnings(&server);
    assert_contains(server.log(), &["ERROR", "types/lib/type.yaml:1:1"]);
    assert_contains(
        server.get("/metrics").text(),
        &["charthouse_settings_errors 1"],
    );
    let report = verify_folder(&repo, &server.data()).exits(1).json();
    assert_eq!(column(&report["faults"], "kind"), ["settings"]);

    repo.write("types/lib/type.yaml", "owners: [a]\n")
        .commit("Mend");
    assert_eq!(server.sync()["settingsErrors"], 0);
    assert_eq!(server.resolve("lib").json()["version"], "1.0.2");
    server.archive("lib", "1.0.0").is(410);
    assert_eq!(server.inventory(), Server::start(&repo).inventory());
    verify_folder(&repo, &server.data()).exits(0);
}

#[test]
fn a_yank_without_a_reason_still_applies() {
    let snapshot = Snapshot::new("yanks/no_reason");
    let repo = registry();
    repo.write("types/lib/type.yaml", "yanked: {1.0.2: }\n")
        .commit("Yank");
    let server = Server::start(&repo);
    assert_eq!(server.resolve("lib").json()["version"], "1.0.1");
    snapshot.value("reason", &server.version("lib", "1.0.2")["reason"]);
}

#[test]
fn a_yank_or_removal_of_an_unknown_version_is_listed_as_a_problem() {
    let snapshot = Snapshot::new("yanks/unknown_versions");
    let repo = registry();
    repo.write(
        "types/lib/type.yaml",
        "yanked: {1.0.20: Bad.}\nremoved:\n  1.0.3: Leaked.\n",
    )
    .write("types/lob/type.yaml", "yanked: {1.0.2: Bad.}\n")
    .write("types/Lib/type.yaml", "yanked: {1.0.2: Bad.}\n")
    .commit("Slip");
    let server = Server::start(&repo);
    let problems = |key| column(&server.json("/api/v1/problems")["findings"], key);
    let paths = ["Lib", "lib", "lib", "lob"].map(|name| format!("types/{name}/type.yaml"));
    assert_eq!(problems("path"), paths);
    assert_eq!(problems("line"), ["null", "1", "3", "1"]);
    snapshot.value("message", &problems("message")[2]);

    repo.chart("lib", "1.0.3").commit("Publish");
    server.sync();
    server.archive("lib", "1.0.3").is(410);
    snapshot.value("message", &problems("message")[2]);
}

#[test]
fn the_index_lists_a_yanked_version_only_once_a_higher_patch_supersedes_it() {
    let repo = registry();
    repo.chart("lib", "1.1.0")
        .chart("lib", "1.0.3-rc.1")
        .write(
            "types/lib/type.yaml",
            "yanked: {1.0.0: Old., 1.0.2: Bad.}\n",
        )
        .commit("Yank");
    let server = Server::start(&repo);
    let listed = |path| column(&server.json(path)["entries"]["lib"], "version");
    for path in ["/index.yaml", "/helm/lib/index.yaml"] {
        assert_eq!(listed(path), ["1.1.0", "1.0.3-rc.1", "1.0.1", "1.0.0"]);
    }
    server.get("/get/lib:=1.0.2").is(302);
    server.get("/v2/lib/manifests/1.0.2").is(200);
    repo.chart("lib", "1.0.3").commit("Roll forward");
    server.sync();
    assert_eq!(
        listed("/index.yaml")[1..4],
        ["1.0.3", "1.0.3-rc.1", "1.0.2"]
    );
    assert_eq!(
        listed("/unyanked/index.yaml"),
        ["1.1.0", "1.0.3", "1.0.3-rc.1", "1.0.1"]
    );
}
