//! Tests that a server restarts with the same digests after it is killed or loses files.

use std::{fs, path::Path, time::Instant};

use crate::support::*;

/// Kills `server` once its data folder has changed `steps` times or has recorded `head`. Counting
/// changes instead of time hits the critical moments on a machine of any speed. Returns whether the
/// server's work was interrupted.
fn kill_after(server: &mut Server, steps: usize, head: &str) -> bool {
    let (data, started) = (server.data(), Instant::now());
    let is_done =
        || fs::read_to_string(data.join("state.json")).is_ok_and(|state| state.contains(head));
    let mut seen = files_in(&data);
    for _ in 0..steps {
        let before = seen.clone();
        while seen == before && !is_done() {
            assert!(
                started.elapsed() < WAIT_LIMIT,
                "the data folder does not change"
            );
            seen = files_in(&data);
        }
    }
    server.stop();
    !is_done()
}

#[test]
fn killing_the_server_during_indexing_or_syncing_changes_no_digest() {
    let (repo, mut random) = (Repo::new(), SeededRandom(1));
    repo.chart("lib", "1.0.0").commit("Start");
    let (control, mut server) = (Server::start(&repo), Server::start(&repo));
    let mut interrupted = 0;
    for round in 1..=50 {
        let version = format!("1.0.{round}");
        repo.chart("lib", &version)
            .write(
                &format!("types/lib/{version}/noise.txt"),
                random.noise(4096),
            )
            .chart_with("app", &version, &[("lib", "^1")]);
        if round % 3 == 0 {
            let [removed, yanked] = [round - 2, round - 1];
            let type_config =
                format!("removed: {{1.0.{removed}: Leaked.}}\nyanked: {{1.0.{yanked}: Bad.}}\n");
            repo.write("types/lib/type.yaml", type_config);
        }
        let head = repo.commit("Publish");
        let steps = match round % 5 {
            0 => {
                server.stop();
                fs::remove_dir_all(server.data()).unwrap();
                server.relaunch();
                random.below(round)
            }
            1 => {
                server.relaunch();
                random.below(6)
            }
            _ => {
                server.post("/api/v1/sync", "").is(202);
                random.below(6)
            }
        };
        interrupted += usize::from(kill_after(&mut server, steps, &head));

        server.restart();
        let (expected, actual) = (control.sync(), server.json("/api/v1/status"));
        for key in ["commit", "ledger", "versions", "rewritten"] {
            assert_eq!(actual[key], expected[key], "{key} in round {round}");
        }
        assert!(!server.log().contains("damaged"), "round {round}");
        if round % 5 == 4 {
            assert_eq!(server.inventory(), control.inventory(), "round {round}");
        }
    }
    println!("{interrupted} of 50 kills happened before the work was done");
    let names = |server: &Server| -> Vec<_> {
        let files = files_in(&server.data()).into_keys();
        files
            .map(|path| path.file_name().unwrap().to_owned())
            // Each replica has its own downloads.
            .filter(|name| name != "downloads.json")
            .collect()
    };
    wait_for("temporary files and removed archives to be deleted", || {
        (names(&server) == names(&control)).then_some(())
    });
    verify_folder(&repo, &server.data()).exits(0);
}

fn registry() -> Repo {
    let repo = Repo::new();
    repo.chart("lib", "1.0.0")
        .chart("lib", "1.0.1")
        .chart("lib", "1.0.2");
    repo.chart("lib", "1.0.3")
        .write("types/lib/1.0.3/values.yaml", "a: [\n");
    repo.chart_with("app", "1.0.0", &[("lib", "1.0.0")])
        .chart_with("app", "1.0.2", &[("lib", "1.0.2")]);
    repo.commit("Publish");
    repo.write(
        "types/lib/type.yaml",
        "yanked: {1.0.1: Bad.}\nremoved: {1.0.2: Leaked.}\n",
    )
    .commit("Withdraw");
    repo
}

fn corrupt(path: &Path, random: &mut SeededRandom) {
    let bytes = fs::read(path).unwrap();
    match random.below(3) {
        0 => fs::remove_file(path),
        _ => fs::write(path, &bytes[..random.below(bytes.len() - 1)]),
    }
    .unwrap();
}

#[test]
fn truncated_or_deleted_files_are_repaired_before_the_server_is_ready() {
    let (repo, mut random) = (registry(), SeededRandom(2));
    let mut server = Server::start(&repo);
    let expected = server.inventory();
    let metadata_files =
        ["format", "ledger", "ledger.copy", "state.json"].map(|file| server.data().join(file));
    let files = [&metadata_files[..], &[server.archive_file("lib", "1.0.0")]].concat();
    for set in 1..1 << files.len() {
        server.stop();
        for index in (0..files.len()).filter(|index| set >> index & 1 == 1) {
            corrupt(&files[index], &mut random);
        }
        server.restart();
        assert_eq!(server.inventory(), expected, "{set:05b}");
        assert_eq!(server.json("/api/v1/status")["rewritten"], false);
    }
    verify_folder(&repo, &server.data()).exits(0);
}

#[test]
fn a_ledger_that_is_missing_versions_is_not_served_while_the_remote_is_down() {
    let repo = registry();
    let mut server = Server::start_with(&repo, &[&format!("file://{}", repo.arg())], &[]);
    let expected = server.inventory();
    server.stop();
    for copy in ["ledger", "ledger.copy"].map(|file| server.data().join(file)) {
        let text = fs::read_to_string(&copy).unwrap();
        fs::write(copy, text.split_inclusive('\n').next().unwrap()).unwrap();
    }
    let (git, moved) = (repo.path().join(".git"), repo.path().join("away"));
    fs::rename(&git, &moved).unwrap();
    server.relaunch();
    wait_for("the failure", || {
        server.log().contains("can't fetch").then_some(())
    });
    assert_contains(server.log(), &["the ledger has lost 4"]);
    server.get("/readyz").is(503);
    server.resolve("lib").problem(503, "not-ready");
    fs::rename(&moved, &git).unwrap();
    server.wait_until_ready();
    assert_eq!(server.inventory(), expected);
}

#[test]
fn a_ledger_that_is_deleted_while_the_server_runs_is_written_again() {
    let repo = Repo::new();
    repo.commit("Start");
    repo.chart("lib", "1.0.0").commit("Publish");
    let mut server = Server::start(&repo);
    repo.git(&["reset", "--hard", "HEAD~"]);
    server.sync();
    for copy in ["ledger", "ledger.copy"] {
        fs::remove_file(server.data().join(copy)).unwrap();
    }
    repo.chart("lib", "1.0.1").commit("Publish");
    server.sync();
    let expected = server.inventory();
    server.restart();
    assert_eq!((expected.len(), server.inventory()), (2, expected));
}

#[test]
fn a_restart_finishes_an_interrupted_removal_and_deletes_temporary_files() {
    let repo = Repo::new();
    repo.chart("lib", "1.0.0")
        .write("types/lib/1.0.0/key", "swordfish");
    repo.chart_with("app", "1.0.0", &[("lib", "^1")])
        .commit("Publish");
    let mut server = Server::start(&repo);
    let data = server.data();
    let ledger = || fs::read_to_string(data.join("ledger")).unwrap();
    let (before, archive) = (ledger(), server.archive_file("app", "1.0.0"));
    let bytes = fs::read(&archive).unwrap();
    repo.write("types/lib/type.yaml", "removed: {1.0.0: Leaked.}\n")
        .commit("Remove");
    server.sync();
    server.stop();
    // The tombstone of `app` is the first line.
    fs::write(data.join("ledger"), ledger().split_once('\n').unwrap().1).unwrap();
    fs::write(data.join("ledger.copy"), before).unwrap();
    for path in [
        archive,
        data.join(".draft-a"),
        data.join("archives/.draft-b"),
    ] {
        fs::write(path, &bytes).unwrap();
    }
    server.restart();
    wait_for("the erasure", || {
        files_revealing(&data, "swordfish").is_empty().then_some(())
    });
    server.archive("app", "1.0.0").is(410);
}

#[test]
fn a_history_rewrite_is_still_reported_after_either_state_file_is_lost() {
    let repo = registry();
    repo.commit("Nothing");
    let mut server = Server::start(&repo);
    repo.git(&["reset", "--hard", "HEAD~"]);
    server.sync();
    for file in ["state.json", "rewritten.json", "state.json"] {
        let path = server.data().join(file);
        wait_for(file, || path.exists().then_some(()));
        server.stop();
        fs::remove_file(&path).unwrap();
        server.restart();
        assert_eq!(server.json("/api/v1/status")["rewritten"], true, "{file}");
        wait_for(file, || path.exists().then_some(()));
    }
}

#[test]
fn a_second_server_cannot_use_the_same_data_folder() {
    let snapshot = Snapshot::new("data_folder/crashes_second_server");
    let repo = registry();
    let server = Server::start(&repo);
    let second = charthouse(&[
        "serve",
        repo.arg(),
        "--listen",
        "127.0.0.1:0",
        "--data",
        arg(&server.data()),
    ]);
    snapshot.command(&second.exits(2));
    server.archive("lib", "1.0.0").is(200);
}
