//! Tests that a damaged archive is repaired only with the bytes that were published.

use std::{fs, process::Command};

use rustix::fs::{Mode, OFlags};

use crate::support::*;

/// Returns a server that has published `lib:1.0.0`, which git now has with other content.
fn serve_rewritten_history() -> (Repo, Server) {
    let repo = Repo::new();
    repo.commit("Start");
    repo.chart("lib", "1.0.0").commit("Publish");
    repo.git(&["branch", "original"]);
    let server = Server::start(&repo);
    repo.git(&["reset", "--hard", "HEAD~"]);
    repo.chart("lib", "1.0.0")
        .write("types/lib/1.0.0/values.yaml", "greeting: forced\n")
        .commit("Force");
    server.sync();
    (repo, server)
}

#[test]
fn a_lost_archive_is_repaired_once_git_has_its_original_content_again() {
    let snapshot = Snapshot::new("data_folder/repairs_lost_archive");
    let (repo, mut server) = serve_rewritten_history();
    let file = server.archive_file("lib", "1.0.0");
    let original = fs::read(&file).unwrap();
    fs::remove_file(&file).unwrap();
    server.restart();
    snapshot.warnings(&server);
    assert_contains(server.log(), &[arg(&file)]);
    assert!(!file.exists());
    assert_contains(server.get("/metrics").text(), &["damaged_archives 1\n"]);

    repo.git(&["reset", "--hard", "original"]);
    server.sync_until("the repair", || file.exists().then_some(()));
    assert_eq!(server.archive("lib", "1.0.0").is(200).body, original);
}

#[test]
fn a_new_version_never_embeds_rewritten_content_in_place_of_a_damaged_archive() {
    let snapshot = Snapshot::new("data_folder/repairs_damaged_dependency");
    let (repo, server) = serve_rewritten_history();
    let file = server.archive_file("lib", "1.0.0");
    let original = fs::read(&file).unwrap();
    fs::remove_file(&file).unwrap();
    repo.chart_with("app", "1.0.0", &[("lib", "^1")])
        .commit("Depend");
    snapshot.value("sync error", server.sync_error());
    server.archive("app", "1.0.0").is(404);

    fs::write(&file, original).unwrap();
    server.sync();
    let app = unpack(&server.archive("app", "1.0.0").is(200).body);
    assert_contains(&app["app/charts/lib-1.0.0/values.yaml"], &["hello"]);
}

#[test]
fn an_archive_that_is_restored_during_a_sync_is_embedded() {
    let (repo, server) = serve_rewritten_history();
    let file = server.archive_file("lib", "1.0.0");
    let backup = file.with_extension("backup");
    fs::rename(&file, &backup).unwrap();
    // A named pipe blocks the first reader, which then reads no data.
    Run::of(Command::new("mkfifo").arg(&file)).exits(0);
    repo.chart_with("app", "1.0.0", &[("lib", "^1")])
        .commit("Depend");
    let pipe = server.sync_until("a reader", || {
        rustix::fs::open(
            &file,
            OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .ok()
    });
    fs::rename(&backup, &file).unwrap();
    drop(pipe);

    server.sync();
    let app = unpack(&server.archive("app", "1.0.0").is(200).body);
    assert_contains(&app["app/charts/lib-1.0.0/values.yaml"], &["hello"]);
}

#[test]
fn repairing_an_archive_also_repairs_its_damaged_dependencies() {
    let repo = Repo::new();
    repo.chart("lib", "1.0.0")
        .chart_with("app", "1.0.0", &[("lib", "^1")])
        .chart_with("suite", "1.0.0", &[("app", "^1")])
        .commit("Publish");
    let server = Server::start(&repo);
    let files = ["lib", "app", "suite"].map(|name| server.archive_file(name, "1.0.0"));
    let read = || files.each_ref().map(|file| fs::read(file).unwrap());
    let originals = read();
    for (file, bytes) in files.iter().zip(&originals) {
        fs::write(file, vec![0; bytes.len()]).unwrap();
    }
    server
        .archive("suite", "1.0.0")
        .problem(503, "archive-damaged");
    // There is no poll and no webhook, so only the failed read can start the repair.
    wait_for("the repair", || (read() == originals).then_some(()));
}
