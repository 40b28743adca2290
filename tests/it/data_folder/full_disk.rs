//! Tests a data folder on a small file system that fills up.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, ErrorKind, Write},
    path::PathBuf,
    process::{Child, Stdio},
};

use tempfile::TempDir;

use crate::support::*;

const DISK_FULL: &str = "No space left";
const SECRET: &str = "swordfish";

/// A tmpfs of 1 MiB. It exists as long as the process in whose namespace it is mounted.
struct Disk {
    root: PathBuf,
    mount_process: Child,
    _mount: TempDir,
}

impl Disk {
    fn new() -> Option<Self> {
        let (program, mount) = (tool("bwrap")?, temp_dir());
        let mut mount_process = isolated(program, mount.path())
            .args([
                "--unshare-user",
                "--dev-bind",
                "/",
                "/",
                "--size",
                "1048576",
            ])
            .args([
                "--tmpfs",
                arg(mount.path()),
                "sh",
                "-c",
                "echo $$; exec cat",
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let pid = BufReader::new(mount_process.stdout.as_mut().unwrap())
            .lines()
            .next();
        let pid = pid.expect("bwrap can't make a user namespace").unwrap();
        Some(Self {
            root: format!("/proc/{pid}/root{}", arg(mount.path())).into(),
            mount_process,
            _mount: mount,
        })
    }

    fn data(&self) -> PathBuf {
        self.root.join("data")
    }

    fn serve(&self, repo: &Repo) -> Server {
        Server::start_with(repo, &[repo.arg(), "--data", arg(&self.data())], &[])
    }

    /// Fills the disk, except for `spare` pages of 4 KiB.
    fn fill(&self, spare: u64) {
        let path = self.root.join("filler");
        let mut file = File::options()
            .append(true)
            .create(true)
            .open(path)
            .unwrap();
        let error = file.write_all(&vec![1; 2 << 20]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
        file.set_len(file.metadata().unwrap().len() - spare * 4096)
            .unwrap();
    }

    fn free(&self) {
        fs::remove_file(self.root.join("filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Waiting closes the process's input, which ends it.
        drop(self.mount_process.wait());
    }
}

#[test]
fn reads_continue_and_nothing_is_lost_whichever_write_fills_the_disk() {
    let Some(disk) = Disk::new() else { return };
    let repo = Repo::new();
    repo.chart("lib", "1.0.0").commit("Start");
    let (control, mut server) = (Server::start(&repo), disk.serve(&repo));
    // A round needs five pages: two archives, one in each ledger, and the summary.
    for spare in 0..5 {
        let before = server.inventory();
        disk.fill(spare);
        let (version, long) = (
            format!("1.1.{spare}"),
            format!("keywords: [{}]\n", "k".repeat(4096)),
        );
        repo.chart_at(&format!("types/lib/{version}"), "lib", &version, &long)
            .chart_with("app", &version, &[("lib", "^1")])
            .commit("Publish");
        control.sync();
        for _ in 0..2 {
            server.wait_for_sync_error(DISK_FULL);
            let served = server.inventory();
            assert!(
                served == before || served == control.inventory(),
                "{spare}: {served:#?}"
            );
            server.restart();
        }
        disk.free();
        server.sync();
        assert_eq!(server.inventory(), control.inventory(), "{spare}");
        server.restart();
        assert_eq!(server.inventory(), control.inventory(), "{spare}");
    }
    let report = verify_folder(&repo, &disk.data()).exits(0).json();
    assert_eq!(report["notes"], serde_json::json!([]));
    assert!(!format!("{:?}", files_in(&disk.data())).contains("draft"));
}

#[test]
fn a_removal_and_a_yank_take_effect_on_a_full_disk() {
    let Some(disk) = Disk::new() else { return };
    let (repo, mut random) = (Repo::new(), SeededRandom(3));
    // Erasing the archives then frees too little space for a temporary copy of the ledger or the
    // summary.
    let [long, secret] =
        [random.noise(40_000), SECRET.to_owned()].map(|word| format!("keywords: [k{word}]\n"));
    repo.chart_at("types/lib/1.0.0", "lib", "1.0.0", &long)
        .chart_at("types/lib/1.0.1", "lib", "1.0.1", &secret)
        .chart_with("app", "1.0.0", &[("lib", "1.0.1")]);
    for (version, extra) in [("1.0.2", &secret), ("1.0.3", &long)] {
        repo.chart_at(&format!("types/lib/{version}"), "lib", version, extra)
            .write(&format!("types/lib/{version}/values.yaml"), "a: [\n");
    }
    repo.commit("Publish");
    let mut server = disk.serve(&repo);
    assert_eq!(files_revealing(&disk.data(), SECRET).len(), 5);

    disk.fill(0);
    repo.write("types/lib/type.yaml", "yanked: {1.0.0: Bad.}\n")
        .commit("Yank");
    assert_eq!(server.sync()["versions"]["yanked"], 1);
    server.wait_for_sync_error(DISK_FULL);

    repo.write(
        "types/lib/type.yaml",
        "removed: {1.0.1: Leaked., 1.0.2: Leaked.}\n",
    )
    .chart("lib", "2.0.0")
    .write("types/lib/2.0.0/noise.txt", random.noise(400_000))
    .commit("Remove, and publish what does not fit");
    server.sync_until("the erasure", || {
        files_revealing(&disk.data(), SECRET)
            .is_empty()
            .then_some(())
    });
    for (name, version) in [("lib", "1.0.1"), ("lib", "1.0.2"), ("app", "1.0.0")] {
        server.archive(name, version).is(410);
    }
    server.archive("lib", "1.0.0").is(200);
    server.archive("lib", "2.0.0").is(404);

    disk.free();
    server.sync();
    server.restart();
    assert_eq!(server.inventory(), Server::start(&repo).inventory());
}

fn two_versions() -> Repo {
    let repo = Repo::new();
    repo.chart("lib", "1.0.0")
        .chart("lib", "1.0.1")
        .commit("Publish");
    repo
}

#[test]
fn a_yank_takes_effect_even_if_an_earlier_version_does_not_fit_on_the_disk() {
    let Some(disk) = Disk::new() else { return };
    let repo = two_versions();
    let mut server = disk.serve(&repo);
    disk.fill(0);
    repo.chart("lib", "2.0.0")
        .commit("Publish what does not fit");
    repo.write("types/lib/type.yaml", "yanked: {1.0.1: }\n")
        .commit("Yank");
    for _ in 0..2 {
        server.wait_for_sync_error(DISK_FULL);
        assert_eq!(server.resolve("lib").is(200).json()["version"], "1.0.0");
        assert_eq!(server.json("/api/v1/status")["settingsErrors"], 1);
        server.restart();
    }
    // The yank ends when its commit is dropped, although that commit was never fully published.
    repo.git(&["reset", "--quiet", "--hard", "HEAD~2"]);
    server.sync_until("the yank to be undone", || {
        (server.resolve("lib").json()["version"] == "1.0.1").then_some(())
    });
}

#[test]
fn a_repair_that_fails_on_a_full_disk_is_retried_when_space_is_freed() {
    let Some(disk) = Disk::new() else { return };
    let repo = two_versions();
    let mut server = disk.serve(&repo);
    let archive = server.archive_file("lib", "1.0.0");
    let archive = disk
        .data()
        .join(archive.strip_prefix(server.data()).unwrap());
    server.stop();
    fs::remove_file(&archive).unwrap();
    fs::remove_file(disk.data().join("ledger.copy")).unwrap();
    disk.fill(0);
    server.restart();
    server.wait_for_sync_error(DISK_FULL);
    server.archive("lib", "1.0.1").is(200);
    disk.free();
    server.sync_until("the repair", || {
        (archive.exists() && disk.data().join("ledger.copy").exists()).then_some(())
    });
    verify_folder(&repo, &disk.data()).exits(0);
}
