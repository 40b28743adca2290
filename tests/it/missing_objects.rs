//! Tests git objects that can't be read, either temporarily or because the clone is partial.

use serde_json::json;

use crate::support::*;

/// Returns a registry whose working folder `lib` had 1.0.0 and then 1.1.0.
fn library_registry() -> Repo {
    let repo = Repo::new();
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.write("charthouse.yaml", "sources: [charts/*]\n")
        .write("docs/large.txt", "not part of any package")
        .chart_at("charts/lib", "lib", "1.0.0", "")
        .write("charts/lib/values.yaml", "greeting: first\n")
        .commit("Publish");
    repo.write("docs/large.txt", "nor is this");
    repo.chart_at("charts/lib", "lib", "1.1.0", "")
        .commit("Publish");
    repo
}

#[test]
fn nothing_that_depends_on_an_unreadable_manifest_is_published() {
    let repo = library_registry();
    let mut server = Server::start(&repo);
    repo.chart_at("charts/lib", "lib", "1.2.0", "")
        .commit("Publish");
    let manifest = repo.git(&["rev-parse", "HEAD:charts/lib/Chart.yaml"]);
    let needs_lib = "dependencies: [{name: lib, version: ^1}]\n";
    repo.chart_at("charts/app", "app", "1.0.0", needs_lib)
        .chart_at("charts/alone", "alone", "1.0.0", "")
        .write("types/lib/type.yaml", "yanked: {1.0.0: Bad.}\n")
        .commit("Publish");
    repo.chart_at("charts/lib", "lib", "1.2.0", "keywords: [edited]\n")
        .commit("Edit");
    let hidden = repo.hide(&manifest);
    for _ in 0..2 {
        server.wait_for_sync_error(&manifest);
        server
            .archive("app", "1.0.0")
            .problem(404, "version-withheld");
        server
            .archive("lib", "1.2.0")
            .problem(404, "version-withheld");
        server.archive("alone", "1.0.0").is(200);
        assert_eq!(server.version("lib", "1.0.0")["state"], "yanked");
        server.restart();
    }
    for command in [&["list", "lib", "-r"][..], &["check", "--all"]] {
        let run = charthouse(&[command, &[repo.arg()]].concat());
        assert_contains(run.exits(2).stderr, &["charts/lib", &manifest, "git fsck"]);
    }
    drop(hidden);
    server.sync_until("the retry", || {
        server.json("/api/v1/status")["syncError"].as_null()
    });
    assert_eq!(server.inventory(), Server::start(&repo).inventory());
    assert_eq!(
        server.resolve("app").json()["dependencies"][0]["version"],
        "1.2.0"
    );
    assert_eq!(server.sync()["rewritten"], false);
}

#[test]
fn a_manifest_that_was_unreadable_after_a_restart_does_not_block_later_syncs() {
    let repo = library_registry();
    let mut server = Server::start(&repo);
    let hidden = repo.hide(&repo.git(&["rev-parse", "HEAD~:charts/lib/Chart.yaml"]));
    server.restart();
    // The second sync reads history.
    server.await_sync();
    drop(hidden);
    repo.chart_at("charts/lib", "lib", "1.2.0", "")
        .commit("Publish");
    assert_eq!(server.sync()["syncError"], json!(null));
    server.archive("lib", "1.2.0").is(200);
}

#[test]
fn a_missing_file_withholds_only_its_own_version_until_it_is_restored() {
    let snapshot = Snapshot::new("missing_objects/missing_file");
    let repo = library_registry();
    let hidden = repo.hide(&repo.git(&["rev-parse", "HEAD~:charts/lib/values.yaml"]));
    let server = Server::start(&repo);
    assert_eq!(server.sync()["syncError"], json!(null));
    assert_eq!(server.sync()["unreadableObjects"], 1);
    snapshot.warnings(&server);
    assert_contains(server.log(), &["ERROR"]);
    let detail = server
        .archive("lib", "1.0.0")
        .problem(404, "version-withheld");
    snapshot.value("why", detail);
    server.archive("lib", "1.1.0").is(200);
    drop(hidden);
    server.sync_until("the retry", || {
        (server.archive("lib", "1.0.0").status == 200).then_some(())
    });
}

#[test]
fn a_partial_clone_gives_the_same_results_as_a_full_clone() {
    let repo = library_registry();
    let digests = |repo: &Repo| {
        let list = charthouse(&["list", "lib", "-r", repo.arg(), "--format", "json"]);
        column(&list.exits(0).json()["versions"], "digest")
    };
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let clone = repo.cloned(&[filter]);
        assert_eq!(digests(&clone), digests(&repo), "{filter}");
        let missing = clone.git(&["rev-list", "--objects", "--all", "--missing=print"]);
        let outside = repo.git(&["rev-parse", "HEAD~:docs/large.txt"]);
        assert_contains(missing, &[&format!("?{outside}")]);

        let clone = repo.cloned(&[filter]);
        clone.git(&["switch", "--quiet", "--create", "reuse"]);
        clone
            .chart_at("charts/lib", "lib", "1.0.0", "keywords: [other]\n")
            .commit("Reuse");
        let checked = charthouse(&["check", clone.arg()]);
        assert_contains(checked.exits(1).stdout, &["version-mutated"]);
    }
}

#[test]
fn a_partial_clone_that_cannot_fetch_is_an_error() {
    let snapshot = Snapshot::new("missing_objects/partial_clone");
    let (working_folders, version_folders) = (library_registry(), Repo::new());
    version_folders.git(&["config", "uploadpack.allowFilter", "true"]);
    version_folders.chart("lib", "1.0.0").commit("Publish");
    version_folders
        .write("types/lib/1.0.0/values.yaml", "a: 1\n")
        .commit("Edit");
    for repo in [working_folders, version_folders] {
        let clone = repo.cloned(&["--filter=blob:none"]);
        let offline = charthouse(&["list", "--offline", "-r", clone.arg()]);
        snapshot.command(&offline.exits(2));
        drop(repo);
        for command in [&["list", "-r"][..], &["check", "--all"]] {
            let run = charthouse(&[command, &[clone.arg()]].concat());
            assert_contains(run.exits(2).stderr, &["partial clone", "without --filter"]);
        }
    }
}

#[test]
fn a_linked_worktree_of_a_shallow_clone_is_reported_as_shallow() {
    let snapshot = Snapshot::new("missing_objects/shallow_worktree");
    let (clone, folder) = (library_registry().cloned(&["--depth=1"]), temp_dir());
    clone.git(&["worktree", "add", "--quiet", "--detach", arg(folder.path())]);
    let run = charthouse(&["list", "-r", arg(folder.path())]);
    snapshot.command(&run.exits(2));
}

#[test]
fn a_partial_clone_that_cannot_fetch_old_settings_is_named_as_the_cause() {
    let repo = Repo::new();
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    for merges in ["squash", "rebase"] {
        repo.write("charthouse.yaml", format!("merges: {merges}\n"))
            .commit("Configure");
    }
    let clone = repo.cloned(&["--filter=blob:none"]);
    drop(repo);
    let run = charthouse(&["list", "-r", clone.arg()]).exits(2);
    assert_contains(run.stderr, &["partial clone", "without --filter"]);
}
