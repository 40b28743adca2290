//! What an earlier release stored opens whole, and gives the bytes that it gave.
//!
//! Each folder of `tests/data/releases` has a repository, and the data folder, the lock and the bundle
//! that the release made of it. `served.json` is what the release answered. The repository's history
//! was rewritten, so only the data folder has `gone:1.0.0`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

struct Release {
    folder: PathBuf,
    served: Value,
}

fn releases() -> Vec<Release> {
    let all = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/releases"));
    let release = |folder: PathBuf| Release {
        served: serde_json::from_slice(&fs::read(folder.join("served.json")).unwrap()).unwrap(),
        folder,
    };
    let all: Vec<_> = all
        .unwrap()
        .map(|entry| release(entry.unwrap().path()))
        .collect();
    assert!(!all.is_empty());
    all
}

impl Release {
    fn repository(&self) -> Repo {
        let repo = Repo::new();
        repo.git(&[
            "pull",
            "--quiet",
            arg(&self.folder.join("repository.bundle")),
            "main",
        ]);
        repo
    }

    fn data(&self) -> TempDir {
        let (stored, copy) = (self.folder.join("data"), temp_dir());
        for path in files_in(&stored).into_keys() {
            let target = copy.path().join(path.strip_prefix(&stored).unwrap());
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::copy(path, target).unwrap();
        }
        copy
    }

    /// Counts the release's archives and manifests that `server` has, and asserts that their bytes
    /// are unchanged.
    fn count_same(&self, server: &Server) -> usize {
        let all = self.served["sha256"].as_object().unwrap().iter();
        let answers = all.map(|(path, hash)| (path, hash, server.get(path)));
        (answers.filter(|download| download.2.status == 200))
            .inspect(|(path, hash, answer)| assert_eq!(**hash, sha256(&answer.body), "{path}"))
            .count()
    }
}

fn serve(source: &str, data: &TempDir) -> Server {
    Server::serve(&[source, "--data", arg(data.path())], &[])
}

fn assert_own_spellings_win(server: &Server) {
    let manifest = |tag| server.get(&format!("/v2/k/manifests/{tag}")).is(200).body;
    assert_eq!(manifest("1.31"), manifest("1.31.0"));
    assert_eq!(
        server.json("/index.yaml")["entries"]["old"][0]["version"],
        "1.2"
    );
}

#[test]
fn a_data_folder_serves_the_same_bytes_and_goes_on_following_its_branch() {
    for release in releases() {
        let (repo, data) = (release.repository(), release.data());
        repo.git(&["switch", "--quiet", "--create", "draft"]);
        repo.chart("draft", "1.0.0").commit("Draft");
        let mut server = serve(repo.arg(), &data);
        for _ in 0..2 {
            let status = server.json("/api/v1/status");
            assert_eq!(status["ledger"], release.served["ledger"]);
            assert!(status["rewritten"] == true && status["syncError"].is_null());
            assert_eq!(
                release.count_same(&server),
                release.served["sha256"].as_object().unwrap().len()
            );
            for (id, state) in release.served["states"].as_object().unwrap() {
                let (name, version) = id.split_once(':').unwrap();
                assert_eq!(server.version(name, version)["state"], *state, "{id}");
            }
            assert_eq!(server.version("app", "1.1.0")["waiting"], true);
            let slip = server.resolve("slip").is(200).json();
            assert_eq!(
                slip["dependencies"][0]["problem"]["code"],
                "dependency-missing"
            );
            assert_own_spellings_win(&server);
            server.restart();
        }
        repo.git(&["switch", "--quiet", "main"]);
        repo.chart("lib", "2.0.0").commit("Publish");
        server.sync_until("the new version", || {
            (server.archive("lib", "2.0.0").status == 200).then_some(())
        });
    }
}

#[test]
fn a_data_folder_that_names_no_source_knows_its_history_and_its_branch() {
    let snapshot = Snapshot::new("stored_by_releases/unclear_branch");
    for release in releases() {
        let (other, data) = (Repo::new(), release.data());
        other.chart("other", "1.0.0").commit("Another start");
        let server = serve(other.arg(), &data);
        snapshot.value("sync error", server.sync_error());
        assert_eq!(
            server.json("/api/v1/status")["ledger"],
            release.served["ledger"]
        );
        drop(server);

        // It followed the branch that is checked out, and the default one has moved on.
        let repo = release.repository();
        repo.git(&["branch", "production"]);
        repo.git(&["branch", "unclear"]);
        repo.chart("draft", "1.0.0").commit("Draft");
        repo.git(&["switch", "--quiet", "unclear"]);
        let refused = charthouse(&[
            "serve",
            repo.arg(),
            "--data",
            arg(data.path()),
            "--listen",
            "127.0.0.1:0",
        ]);
        snapshot.command(&refused.exits(2));
        repo.git(&["switch", "--quiet", "production"]);
        let status = serve(repo.arg(), &data).json("/api/v1/status");
        assert_eq!(status["branch"], "production");
        assert_eq!(status["ledger"], release.served["ledger"]);
    }
}

#[test]
fn a_lock_fetches_the_same_bytes_from_a_bundle_and_from_the_data_folder() {
    for release in releases() {
        let (repo, data) = (release.repository(), release.data());
        let [lock, bundle] =
            ["charthouse.lock", "bundle.tgz"].map(|file| release.folder.join(file));
        let server = serve(repo.arg(), &data);
        for registry in [&server.url, arg(&bundle)] {
            let folder = temp_dir();
            charthouse(&[
                "fetch",
                "--locked",
                "--lock",
                arg(&lock),
                "-r",
                registry,
                "-o",
                arg(folder.path()),
            ])
            .exits(0);
            let fetched = files_in(folder.path());
            assert_eq!(fetched.len(), 6, "{fetched:?}");
            for path in fetched.into_keys() {
                let file = path.file_name().unwrap().to_str().unwrap();
                let served = format!("/archives/{}/{file}", file.split('-').next().unwrap());
                assert_eq!(
                    release.served["sha256"][served],
                    sha256(fs::read(&path).unwrap())
                );
            }
        }
        let from_bundle = Server::serve(&[arg(&bundle)], &[]);
        assert_eq!(release.count_same(&from_bundle), 2 * 8);
        assert_own_spellings_win(&from_bundle);
    }
}
