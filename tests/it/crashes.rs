//! Whenever a server is killed, and whatever files it loses, it comes back with the same digests.

use std::{fs, path::Path, time::Instant};

use crate::support::*;

/// Kills `server` once its data folder has been seen to change `steps` times, or has got to `head`.
/// Counting changes finds the moments that matter on a machine of any speed. Returns whether the
/// work was cut short.
fn kill_after(server: &mut Server, steps: usize, head: &str) -> bool {
    let (data, started) = (server.data(), Instant::now());
    let is_done =
        || fs::read_to_string(data.join("state.json")).is_ok_and(|state| state.contains(head));
    let mut seen = files_in(&data);
    for _ in 0..steps {
        let before = seen.clone();
        while seen == before && !is_done() {
            assert!(started.elapsed() < WAIT_LIMIT, "nothing happens");
            seen = files_in(&data);
        }
    }
    server.stop();
    !is_done()
}

#[test]
fn fifty_kills_in_indexing_and_syncing_change_no_digest() {
    let (repo, mut random) = (Repo::new(), SeededRandom(1));
    repo.chart("lib", "1.0.0").commit("Start");
    let (calm, mut victim) = (Server::start(&repo), Server::start(&repo));
    let mut cut_short = 0;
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
            let notes =
                format!("removed: {{1.0.{removed}: Leaked.}}\nyanked: {{1.0.{yanked}: Bad.}}\n");
            repo.write("types/lib/type.yaml", notes);
        }
        let head = repo.commit("Publish");
        let steps = match round % 5 {
            0 => {
                victim.stop();
                fs::remove_dir_all(victim.data()).unwrap();
                victim.relaunch();
                random.below(round)
            }
            1 => {
                victim.relaunch();
                random.below(6)
            }
            _ => {
                victim.post("/api/v1/sync", "").is(202);
                random.below(6)
            }
        };
        cut_short += usize::from(kill_after(&mut victim, steps, &head));

        victim.restart();
        let (expected, found) = (calm.sync(), victim.json("/api/v1/status"));
        for key in ["commit", "ledger", "versions", "rewritten"] {
            assert_eq!(found[key], expected[key], "{key} in round {round}");
        }
        assert!(!victim.log().contains("damaged"), "round {round}");
        if round % 5 == 4 {
            assert_eq!(victim.inventory(), calm.inventory(), "round {round}");
        }
    }
    println!("{cut_short} of 50 kills cut work short");
    let names = |server: &Server| -> Vec<_> {
        let files = files_in(&server.data()).into_keys();
        files
            .map(|path| path.file_name().unwrap().to_owned())
            .collect()
    };
    wait_for("drafts and removed archives to go", || {
        (names(&victim) == names(&calm)).then_some(())
    });
    verify_folder(&repo, &victim.data()).exits(0);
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
fn any_set_of_files_may_be_cut_short_or_deleted_and_ready_means_whole() {
    let (repo, mut random) = (registry(), SeededRandom(2));
    let mut server = Server::start(&repo);
    let expected = server.inventory();
    let own =
        ["format", "ledger", "ledger.copy", "state.json"].map(|file| server.data().join(file));
    let files = [&own[..], &[server.archive_file("lib", "1.0.0")]].concat();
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
    let (git, away) = (repo.path().join(".git"), repo.path().join("away"));
    fs::rename(&git, &away).unwrap();
    server.relaunch();
    wait_for("the failure", || {
        server.log().contains("can't fetch").then_some(())
    });
    assert_contains(server.log(), &["the ledger has lost 4"]);
    server.get("/readyz").is(503);
    server.resolve("lib").problem(503, "not-ready");
    fs::rename(&away, &git).unwrap();
    server.wait_until_ready();
    assert_eq!(server.inventory(), expected);
}

#[test]
fn a_ledger_that_is_deleted_under_a_running_server_is_written_again() {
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
fn a_removal_that_is_torn_between_the_copies_is_finished_and_temporary_files_are_deleted() {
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
fn a_rewrite_that_left_no_other_trace_is_remembered_without_either_file() {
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
fn a_second_server_cannot_use_the_folder() {
    let snapshot = Snapshot::new("crashes/second_server");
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
