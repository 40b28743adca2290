//! Tests how a server uses its data folder. The tests in this file cover a folder that is damaged,
//! has a newer format, or is not a data folder.

mod crashes;
mod full_disk;
mod repairs;
mod source;

use std::fs;

use crate::support::*;

#[test]
fn a_version_that_git_has_lost_survives_damage_to_any_one_metadata_file() {
    let repo = Repo::new();
    repo.commit("Start");
    repo.chart("redis", "1.0.0").commit("Publish");
    let mut server = Server::start(&repo);
    let original = server.archive("redis", "1.0.0").is(200).body;
    repo.git(&["reset", "--hard", "HEAD~"]);
    server.sync();
    for file in ["ledger", "ledger.copy", "state.json", "format"] {
        for truncate in [true, false] {
            let path = server.data().join(file);
            wait_for(file, || path.exists().then_some(()));
            server.stop();
            let bytes = fs::read(&path).unwrap();
            if truncate {
                fs::write(&path, &bytes[..bytes.len() / 2])
            } else {
                fs::remove_file(&path)
            }
            .unwrap();
            server.restart();
            assert_eq!(
                server.archive("redis", "1.0.0").is(200).body,
                original,
                "{file}"
            );
            assert_eq!(server.sync()["rewritten"], true, "{file}");
        }
    }
}

#[test]
fn a_newer_or_unrelated_folder_is_rejected_and_not_modified() {
    let snapshot = Snapshot::new("data_folder/rejected");
    let repo = Repo::new();
    for (file, text) in [
        ("format", "charthouse-data 999\n"),
        ("thesis.txt", "Mine.\n"),
    ] {
        let data = temp_dir();
        fs::write(data.path().join(file), text).unwrap();
        let run = charthouse(&[
            "serve",
            repo.arg(),
            "--listen",
            "127.0.0.1:0",
            "--data",
            arg(data.path()),
        ]);
        snapshot.command(&run.exits(2));
        assert_eq!(fs::read_dir(data.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(data.path().join(file)).unwrap(), text);
    }
}
