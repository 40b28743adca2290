//! Tests that the files stored by earlier releases can still be read, and give the same bytes.
//!
//! Each folder in `tests/data/releases` has a repository, and the data folder, lock file and bundle
//! that the release made from it. `served.json` records the release's responses. The repository's
//! history was rewritten, so only the data folder has `gone:1.0.0`. Each release's data folder was
//! made by serving that of the release before it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

struct ReleaseFixture {
    folder: PathBuf,
    served: Value,
}

fn releases() -> Vec<ReleaseFixture> {
    let all = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/releases"));
    let release = |folder: PathBuf| ReleaseFixture {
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

impl ReleaseFixture {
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
    fn count_unchanged(&self, server: &Server) -> usize {
        let all = self.served["sha256"].as_object().unwrap().iter();
        let responses = all.map(|(path, hash)| (path, hash, server.get(path)));
        (responses.filter(|download| download.2.status == 200))
            .inspect(|(path, hash, response)| assert_eq!(**hash, sha256(&response.body), "{path}"))
            .count()
    }
}

fn serve(source: &str, data: &TempDir) -> Server {
    Server::serve(&[source, "--data", arg(data.path())], &[])
}

fn assert_short_versions_match_exactly(server: &Server) {
    let manifest = |tag| server.get(&format!("/v2/k/manifests/{tag}")).is(200).body;
    assert_eq!(manifest("1.31"), manifest("1.31.0"));
    assert_eq!(
        server.json("/index.yaml")["entries"]["old"][0]["version"],
        "1.2"
    );
}

#[test]
fn an_old_data_folder_serves_the_same_bytes_and_keeps_following_its_branch() {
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
                release.count_unchanged(&server),
                release.served["sha256"].as_object().unwrap().len()
            );
            for (id, state) in release.served["states"].as_object().unwrap() {
                let (name, version) = id.split_once(':').unwrap();
                assert_eq!(server.version(name, version)["state"], *state, "{id}");
            }
            assert_eq!(server.version("app", "1.1.0")["waiting"], true);
            assert!(server.version("old", "1.2.0")["author"]["name"].is_string());
            assert!(server.version("gone", "1.0.0")["author"].is_null());
            let unresolved = server.resolve("slip").is(200).json();
            assert_eq!(
                unresolved["dependencies"][0]["problem"]["code"],
                "dependency-missing"
            );
            assert_short_versions_match_exactly(&server);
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
fn an_old_data_folder_without_a_recorded_source_detects_its_repository_and_branch() {
    let snapshot = Snapshot::new("compatibility/unclear_branch");
    let mut unrecorded = releases();
    unrecorded.retain(|release| !release.folder.join("data/source.json").exists());
    assert!(!unrecorded.is_empty());
    for release in unrecorded {
        let (other, data) = (Repo::new(), release.data());
        other.chart("other", "1.0.0").commit("Another start");
        let server = serve(other.arg(), &data);
        snapshot.value("sync error", server.sync_error());
        assert_eq!(
            server.json("/api/v1/status")["ledger"],
            release.served["ledger"]
        );
        drop(server);

        // The data folder followed the branch that is checked out, and the default branch has newer
        // commits.
        let repo = release.repository();
        repo.git(&["branch", "production"]);
        repo.git(&["branch", "unclear"]);
        repo.chart("draft", "1.0.0").commit("Draft");
        repo.git(&["switch", "--quiet", "unclear"]);
        let rejected = charthouse(&[
            "serve",
            repo.arg(),
            "--data",
            arg(data.path()),
            "--listen",
            "127.0.0.1:0",
        ]);
        snapshot.command(&rejected.exits(2));
        repo.git(&["switch", "--quiet", "production"]);
        let status = serve(repo.arg(), &data).json("/api/v1/status");
        assert_eq!(status["branch"], "production");
        assert_eq!(status["ledger"], release.served["ledger"]);
    }
}

#[test]
fn an_old_lock_fetches_the_same_bytes_from_a_bundle_and_from_the_data_folder() {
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
        assert_eq!(release.count_unchanged(&from_bundle), 2 * 8);
        assert_short_versions_match_exactly(&from_bundle);
    }
}
