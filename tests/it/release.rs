//! Builds a release with the release workflow's own scripts, and tests that the CI jobs can install
//! it.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use tempfile::TempDir;

use crate::{
    ci_scripts::{
        ACTIONS, GITLAB_JOBS, RELEASE_WORKFLOW, action_scripts, ci_path, gitlab_script,
        read_ci_yaml,
    },
    support::*,
};

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

fn step(job: &str, name: &str) -> String {
    let workflow = read_ci_yaml(RELEASE_WORKFLOW);
    let step = find(&workflow["jobs"][job]["steps"], "name", name);
    step["run"].as_str().unwrap().to_owned()
}

/// A folder that is laid out like a git host's download area. It has one release, in which a script
/// replaces the program.
struct ReleaseHost {
    folder: TempDir,
    release: PathBuf,
}

impl ReleaseHost {
    fn new() -> Option<Self> {
        tool("curl")?;
        tool("sha256sum")?;
        let folder = temp_dir();
        let releases = folder.path().join("team/charthouse/releases/download");
        let program = folder.path().join("target/release/charthouse");
        fs::create_dir_all(&releases).unwrap();
        fs::create_dir_all(program.parent().unwrap()).unwrap();
        fs::write(&program, "#!/bin/sh\necho released\n").unwrap();
        fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
        fs::write(folder.path().join("LICENSE"), "").unwrap();
        let release = releases.join(TAG);
        let host = Self { folder, release };
        for (job, name) in [
            ("binaries", "Pack the binary"),
            ("publish", "Write the checksums"),
        ] {
            Run::of(&mut host.script(&step(job, name))).exits(0);
        }
        fs::rename(host.folder.path().join("dist"), &host.release).unwrap();
        Some(host)
    }

    /// Returns a shell command whose `PATH` has only the system's programs, and not Charthouse.
    fn script(&self, script: &str) -> Command {
        let mut bash = isolated("bash", self.folder.path());
        bash.args(["-ec", script])
            .env("PATH", "/usr/bin:/bin:/sbin")
            .env("TMPDIR", self.folder.path());
        bash
    }

    fn corrupt_checksums(&self) {
        let file = self.release.join("SHA256SUMS");
        let sums = fs::read_to_string(&file).unwrap();
        fs::write(file, "0".repeat(64) + &sums[64..]).unwrap();
    }
}

#[test]
fn the_action_downloads_a_release_and_builds_any_other_ref_from_source() {
    let Some(host) = ReleaseHost::new() else {
        return;
    };
    // This returns the exit code, whether the program is on the job's PATH, and whether a build
    // would follow.
    let run = |action_file: &str, reference: &str| {
        let job = temp_dir();
        let ci = job.path().join("action/ci");
        let action = ci.join(action_file.trim_end_matches("/action.yml"));
        fs::create_dir_all(&action).unwrap();
        for script in ["download", "github/install"] {
            fs::copy(ci_path(script), ci.join(script)).unwrap();
        }
        let server = format!("file://{}", arg(host.folder.path()));
        let mut step = host.script(&action_scripts(action_file)[0]);
        step.env("ACTION_REPOSITORY", "team/charthouse")
            .env("ACTION_REF", reference)
            .env("GITHUB_SERVER_URL", server)
            .env("GITHUB_ACTION_PATH", action)
            .env("GITHUB_PATH", job.path().join("path"))
            .env("GITHUB_OUTPUT", job.path().join("output"))
            .env("RUNNER_TEMP", job.path());
        let status = Run::of(&mut step).status;
        let path = fs::read_to_string(job.path().join("path")).unwrap();
        let is_installed = PathBuf::from(path.trim()).join("charthouse").exists();
        (status, is_installed, job.path().join("output").exists())
    };
    for action in ACTIONS {
        assert_eq!(run(action, TAG), (0, true, false));
        assert_eq!(run(action, "main"), (0, false, true));
        assert_eq!(run(action, "v99.0.0"), (0, false, true));
    }
    host.corrupt_checksums();
    for action in ACTIONS {
        assert_eq!(run(action, TAG), (1, false, false));
    }
}

#[test]
fn the_gitlab_job_downloads_a_release() {
    let Some(host) = ReleaseHost::new() else {
        return;
    };
    let mut job = host.script(&gitlab_script("gitlab/check.yml"));
    job.env("RELEASE_URL", format!("file://{}", arg(&host.release)));
    Run::of(&mut job).exits(0);
    let report = fs::read_to_string(host.folder.path().join("charthouse.xml"));
    assert_eq!(report.unwrap(), "released\n");
    host.corrupt_checksums();
    assert_contains(Run::of(&mut job).exits(1).stdout, &["FAILED"]);
}

/// Each file is copied or included by itself, so the jobs can't share a script.
#[test]
fn every_gitlab_job_downloads_the_release_in_the_same_way() {
    let download = |path| {
        gitlab_script(path)
            .split_once("\nfi\n")
            .unwrap()
            .0
            .to_owned()
    };
    let [check, others @ ..] = GITLAB_JOBS.map(download);
    assert_eq!(others, [check.as_str(); 2]);
}

#[test]
fn the_release_tag_has_to_match_the_crate_version() {
    let script = step("test", "Check that the tag matches Cargo.toml");
    for (tag, status) in [(TAG, 0), ("v99.0.0", 1)] {
        // The command is not isolated, because Cargo needs its home folder.
        let mut bash = Command::new("bash");
        bash.args(["-ec", &script]).current_dir(ci_path(".."));
        Run::of(bash.env("GITHUB_REF_NAME", tag)).exits(status);
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_binary_that_needs_a_newer_c_library_is_not_released() {
    if tool("objdump").is_none() {
        return;
    }
    let folder = temp_dir();
    let release = folder.path().join("target/release");
    fs::create_dir_all(&release).unwrap();
    std::os::unix::fs::symlink(PROGRAM, release.join("charthouse")).unwrap();
    let script = step("binaries", "Check which C library the binary needs");
    for (oldest, status) in [("2.9", 1), ("2.999", 0)] {
        let mut bash = isolated("bash", folder.path());
        Run::of(bash.args(["-ec", &script]).env("OLDEST_GLIBC", oldest)).exits(status);
    }
}

#[test]
fn the_ci_files_use_the_current_release_and_rust_version() {
    let rust = env!("CARGO_PKG_RUST_VERSION");
    for (file, expected) in [
        ("github/check.yml", format!("ci/github@{TAG}\n")),
        ("github/pages.yml", format!("ci/github@{TAG}\n")),
        ("gitlab/check.yml", format!("releases/download/{TAG}\n")),
        ("github/vendor.yml", format!("ci/github@{TAG}\n")),
        ("gitlab/publish.yml", format!("releases/download/{TAG}\n")),
        ("gitlab/vendor.yml", format!("releases/download/{TAG}\n")),
        (
            "../docs/guides/publish-from-ci.md",
            format!("ci/github/publish@{TAG}\n"),
        ),
        ("../Dockerfile", format!("FROM rust:{rust}-")),
        (RELEASE_WORKFLOW, format!("RUSTUP_TOOLCHAIN: \"{rust}\"")),
    ] {
        assert_contains(fs::read_to_string(ci_path(file)).unwrap(), &[&expected]);
    }
}
