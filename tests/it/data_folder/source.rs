//! Tests that a data folder follows one history on one branch, and is kept across restarts by
//! default.

use std::fs;

use serde_json::json;

use crate::support::*;

fn registry() -> Repo {
    let repo = Repo::new();
    repo.commit("Start");
    repo.chart("web", "1.0.0").commit("Publish");
    repo
}

/// Stops `server`, and serves `source` with its data folder.
fn reuse_data_folder(server: &mut Server, source: &str, more: &[&str]) -> Server {
    server.stop();
    let data = server.data();
    Server::serve(&[&[source, "--data", arg(&data)], more].concat(), &[])
}

#[test]
fn another_repository_is_not_applied_unless_it_is_accepted() {
    let snapshot = Snapshot::new("data_folder/source_other_repository");
    let (ours, theirs) = (registry(), Repo::new());
    let first = (theirs.chart("other", "1.0.0"))
        .write("types/web/type.yaml", "removed: {1.0.0: Not ours.}\n")
        .commit("Another start");
    let mut server = Server::start(&ours);
    let before = server.inventory();
    for source in [theirs.arg(), &format!("file://{}", theirs.arg())] {
        let mismatched = reuse_data_folder(&mut server, source, &[]);
        snapshot.value("sync error", mismatched.sync_error());
        assert_eq!(mismatched.inventory(), before);
        assert_eq!(mismatched.json("/api/v1/status")["rewritten"], false);
        let flag = format!("--accept-history {first}");
        wait_for("the log", || mismatched.log().find(&flag));
    }
    // The rejection does not depend on `state.json`, which can be rebuilt from git.
    fs::remove_file(server.data().join("state.json")).unwrap();
    let data = server.data();
    let rejected = charthouse(&[
        "serve",
        theirs.arg(),
        "--data",
        arg(&data),
        "--listen",
        "127.0.0.1:0",
    ]);
    snapshot.command(&rejected.exits(2));

    // The rejection does not depend on the ledger either.
    let source_only = temp_dir();
    fs::copy(
        data.join("source.json"),
        source_only.path().join("source.json"),
    )
    .unwrap();
    let rejected = charthouse(&[
        "serve",
        theirs.arg(),
        "--data",
        arg(source_only.path()),
        "--listen",
        "127.0.0.1:0",
    ]);
    snapshot.command(&rejected.exits(2));

    let moved = ours.cloned(&["--bare"]);
    let url = format!("file://{}", moved.arg());
    let same = reuse_data_folder(&mut server, &url, &[]);
    assert_eq!(same.inventory(), before);
    assert_eq!(same.json("/api/v1/status")["syncError"], json!(null));
    drop(same);

    let accepted = reuse_data_folder(&mut server, theirs.arg(), &["--accept-history", &first]);
    accepted.archive("other", "1.0.0").is(200);
    accepted.archive("web", "1.0.0").is(410);
    assert_eq!(accepted.json("/api/v1/status")["rewritten"], true);
}

#[test]
fn another_folder_of_the_repository_is_applied_only_if_the_registry_moved_there() {
    let snapshot = Snapshot::new("data_folder/source_other_folder");
    let repo = Repo::new();
    repo.chart_at("a/types/web/1.0.0", "web", "1.0.0", "")
        .chart_at("b/types/other/1.0.0", "other", "1.0.0", "")
        .commit("Two registries");
    let folder = |name| format!("{}/{name}", repo.arg());
    let mut server = Server::serve(&[&folder("a")], &[]);
    let mismatched = reuse_data_folder(&mut server, &folder("b"), &[]);
    snapshot.value("sync error", mismatched.sync_error());
    mismatched.archive("other", "1.0.0").is(404);
    drop(mismatched);

    repo.git(&["mv", "a", "c"]);
    repo.chart_at("c/types/web/1.0.1", "web", "1.0.1", "")
        .commit("Move");
    reuse_data_folder(&mut server, &folder("c"), &[])
        .archive("web", "1.0.1")
        .is(200);
}

#[test]
fn a_restart_with_a_feature_branch_checked_out_does_not_publish_that_branch() {
    let snapshot = Snapshot::new("data_folder/source_deleted_branch");
    let repo = registry();
    // The branch has an unusual name and there is no remote, so only the data folder records which
    // branch is published.
    repo.git(&["branch", "--move", "production"]);
    let mut server = Server::serve(&[repo.arg()], &[]);
    repo.git(&["switch", "--quiet", "--create", "draft"]);
    repo.chart("web", "2.0.0").commit("Draft");
    for lost in ["last-sync", "state.json"] {
        server.stop();
        drop(fs::remove_file(server.data().join(lost)));
        server.restart();
        server.archive("web", "2.0.0").is(404);
        assert_eq!(server.json("/api/v1/status")["branch"], "production");
        assert_contains(server.log(), &["branch=production"]);
    }
    verify_folder(&repo, &server.data()).exits(0);

    repo.git(&["branch", "--delete", "production"]);
    server.restart();
    snapshot.value("sync error", server.sync_error());
    server.archive("web", "1.0.0").is(200);
    server.archive("web", "2.0.0").is(404);

    drop(reuse_data_folder(
        &mut server,
        repo.arg(),
        &["--branch", "draft"],
    ));
    server.restart();
    assert_eq!(server.json("/api/v1/status")["branch"], "draft");
}

#[test]
fn a_detached_head_is_not_treated_as_a_branch() {
    let repo = registry();
    repo.git(&["branch", "--move", "production"]);
    repo.git(&["switch", "--quiet", "--detach"]);
    let mut server = Server::serve(&[repo.arg()], &[]);
    repo.git(&["switch", "--quiet", "--create", "draft"]);
    repo.chart("web", "2.0.0").commit("Draft");
    server.restart();
    assert_eq!(server.json("/api/v1/status")["branch"], "production");
    server.archive("web", "2.0.0").is(404);
}

#[test]
fn naming_the_default_branch_uses_the_same_data_folder() {
    let (repo, home) = (registry(), temp_dir());
    let before = Server::without_data(&[repo.arg(), "--branch", "main"], home.path()).inventory();
    repo.write("types/web/1.0.0/values.yaml", "greeting: changed\n");
    repo.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    assert_eq!(
        Server::without_data(&[repo.arg()], home.path()).inventory(),
        before
    );
}

#[test]
fn the_first_start_follows_the_default_branch() {
    let (named_main, origin) = (registry(), registry());
    origin.git(&["branch", "--move", "stable"]);
    for (repo, default) in [(&named_main, "main"), (&origin.cloned(&[]), "stable")] {
        repo.git(&["switch", "--quiet", "--create", "draft"]);
        repo.chart("web", "2.0.0").commit("Draft");
        let server = Server::serve(&[repo.arg()], &[]);
        assert_eq!(server.json("/api/v1/status")["branch"], default);
        server.archive("web", "2.0.0").is(404);
    }
}

#[test]
fn the_first_start_follows_the_branch_that_the_settings_name() {
    let snapshot = Snapshot::new("data_folder/source_other_branch");
    let repo = registry();
    repo.write("charthouse.yaml", "branch: release\n")
        .commit("Name the branch");
    repo.git(&["branch", "release"]);
    repo.chart("web", "2.0.0").commit("Not released yet");
    let url = format!("file://{}", repo.arg());
    for source in [repo.arg(), &url] {
        let server = Server::serve(&[source], &[]);
        assert_eq!(server.json("/api/v1/status")["branch"], "release");
        server.archive("web", "2.0.0").is(404);
    }
    assert_contains(
        charthouse(&["resolve", "web", "-r", &url]).exits(0).stdout,
        &["web:1.0.0"],
    );
    let other = Server::serve(&[repo.arg(), "--branch", "main"], &[]);
    snapshot.warnings(&other);
}

#[test]
fn the_server_keeps_its_branch_when_the_remote_changes_its_default_branch() {
    let repo = registry();
    let mut server = Server::serve(&[&format!("file://{}", repo.arg())], &[]);
    repo.git(&["switch", "--quiet", "--create", "draft"]);
    repo.chart("web", "2.0.0").commit("Draft");
    server.restart();
    assert_eq!(server.json("/api/v1/status")["branch"], "main");
    server.archive("web", "2.0.0").is(404);
}

#[test]
fn without_a_data_flag_a_restart_keeps_what_was_published() {
    let snapshot = Snapshot::new("data_folder/source_default_data_folder");
    let (repo, other, home) = (registry(), registry(), temp_dir());
    repo.git(&["branch", "next"]);
    let serve = |args: &[&str]| Server::without_data(args, home.path());
    let mut server = serve(&[repo.arg()]);
    let before = server.inventory();
    server.stop();
    repo.write("types/web/1.0.0/values.yaml", "greeting: changed\n");
    repo.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    server.restart();
    assert_eq!(server.inventory(), before);
    assert_eq!(server.json("/api/v1/status")["rewritten"], true);
    assert_contains(
        server.log(),
        &[&format!("{}/charthouse/", arg(home.path()))],
    );

    for args in [&[repo.arg()][..], &[repo.arg(), "--branch", "main"]] {
        let second = serve(args);
        assert_eq!(second.inventory(), before);
        assert_contains(second.log(), &["temporary copy"]);
    }
    for args in [&[other.arg()][..], &[repo.arg(), "--branch", "next"]] {
        let separate = serve(args);
        assert_eq!(separate.json("/api/v1/status")["rewritten"], false);
        assert!(!separate.log().contains("temporary copy"));
    }
    let verified = charthouse_with(&["verify", repo.arg()], |command| {
        command.env("XDG_DATA_HOME", home.path())
    });
    snapshot.command(&verified.exits(1));
}

#[test]
fn archives_that_no_ledger_names_are_set_aside_and_removed_ones_are_erased() {
    const SECRET: &str = "swordfish";
    let snapshot = Snapshot::new("data_folder/source_set_aside");
    let repo = registry();
    repo.chart("leak", "1.0.0")
        .template("part", "1.0.0", &[SECRET])
        .write("types/leak/1.0.0/secret.txt", SECRET)
        .chart_with("user", "1.0.0", &[("leak", "1.0.0")])
        .commit("Leak");
    repo.chart("only", "1.0.0")
        // Another publisher's chart may have the name and the number of a removed version.
        .chart_at("types/only/1.0.0/charts/leak", "leak", "1.0.0", "")
        .commit("Publish what is rewritten away");
    let mut server = Server::start(&repo);
    let only = server.archive("only", "1.0.0").is(200).body;
    server.stop();
    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    for name in ["leak", "part"] {
        repo.write(
            &format!("types/{name}/type.yaml"),
            "removed: {1.0.0: Leaked.}\n",
        );
    }
    repo.commit("Remove");
    let [ledger, copy] = ["ledger", "ledger.copy"].map(|file| server.data().join(file));
    let backup = fs::read(&ledger).unwrap();
    fs::remove_file(&ledger)
        .and_then(|()| fs::remove_file(&copy))
        .unwrap();

    for _ in 0..2 {
        server.restart();
        assert_eq!(server.sync()["archivesSetAside"], 1);
        let kept = server
            .data()
            .join(format!("set-aside/{}.tgz", sha256(&only)));
        assert_eq!(fs::read(kept).unwrap(), only);
        server.archive("only", "1.0.0").is(404);
        assert_eq!(
            files_revealing(&server.data(), SECRET),
            [""; 0].map(std::path::PathBuf::from)
        );
        assert_contains(server.log(), &["set-aside"]);
        assert_contains(
            server.get("/metrics").text(),
            &["charthouse_archives_set_aside 1"],
        );
    }
    let report = verify_folder(&repo, &server.data()).exits(0).json();
    snapshot.value("notes", &report["notes"]);

    server.stop();
    fs::write(&ledger, &backup)
        .and_then(|()| fs::write(&copy, &backup))
        .unwrap();
    server.restart();
    let served = || Some(server.archive("only", "1.0.0")).filter(|response| response.status == 200);
    assert_eq!(server.sync_until("the repair", served).body, only);
    server.archive("leak", "1.0.0").is(410);
    assert_eq!(server.sync()["archivesSetAside"], 0);
}

#[test]
fn a_restored_backup_never_serves_what_was_removed_since() {
    let repo = registry();
    let url = format!("file://{}", repo.arg());
    let mut servers = [repo.arg(), &url].map(|source| Server::start_with(&repo, &[source], &[]));
    servers.iter_mut().for_each(Server::stop);
    repo.write("types/web/type.yaml", "removed: {1.0.0: Leaked.}\n");
    // Publishing these versions takes long enough for a request to arrive before the sync ends.
    for patch in 0..150 {
        repo.chart("web", &format!("2.0.{patch}"));
    }
    repo.commit("Remove");
    for server in &mut servers {
        server.relaunch();
        // A starting server waits for its source only for a limited time, and logs it if a slow
        // machine needed longer.
        if !server.log().contains("the source was not read") {
            server.archive("web", "1.0.0").is(410);
        }
    }
    assert!(
        servers
            .iter()
            .any(|server| !server.log().contains("was not read"))
    );
}

#[test]
fn a_restart_validates_only_what_is_new() {
    let repo = registry();
    for patch in 0..101 {
        let version = format!("1.0.{patch}");
        repo.chart_with("app", &version, &[("absent", "1.0.0")]);
    }
    repo.commit("Publish what is withheld");
    let mut server = Server::start(&repo);
    assert_contains(server.log(), &["indexing", "versions=102"]);
    for published in 1..=2 {
        server.restart();
        let status = server.sync();
        assert_eq!(status["versions"]["withheld"], 101);
        assert_eq!(status["versions"]["published"], published);
        assert!(!server.log().contains("indexing"), "{}", server.log());
        server.stop();
        repo.chart("app", "2.0.0").commit("Publish");
    }
}
