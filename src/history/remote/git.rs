//! Running `git` so that neither it nor what it starts can hang, or outlive this process.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{LazyLock, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use regex::Regex;

use super::address::Address;
use crate::{
    domain::shorten,
    process::{self, Group},
};

/// How often a git that is still running is looked at.
const GLANCE: Duration = Duration::from_millis(500);

/// Runs git on one bare repository.
pub(super) struct Git<'a> {
    pub(super) address: &'a Address,
    pub(super) folder: &'a Path,
    /// On the repository. It is held until git has ended, even if this process ends first.
    pub(super) lock: File,
    pub(super) started: Instant,
    /// For all commands together.
    pub(super) time_limit: Duration,
    /// For a time in which git neither prints nor stores anything.
    pub(super) silence_limit: Duration,
}

impl Git<'_> {
    /// What git prints, if it succeeds.
    pub(super) fn run(&self, args: &[&str]) -> Result<String> {
        // Unlike a pipe, a file never fills up, and is not held open by what git leaves running.
        let (out, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut group = Group::new(self.lock.try_clone()?)?;
        let mut git = self.command();
        (git.args(args).stdout(out.try_clone()?)).stderr(errors.try_clone()?);
        let child = (group.spawn(&mut git)).context("can't run `git`; install it")?;
        let status = self.wait(child, &mut group, &errors)?;
        if status.success() {
            return text_of(&out);
        }
        group.kill();
        match self.address.scrub(&complaint(&errors)?) {
            said if said.is_empty() => bail!("git failed with {status}"),
            said => bail!("{}", shorten(&said, 2000)),
        }
    }

    fn command(&self) -> Command {
        let mut git = Command::new("git");
        for setting in [
            // Repacking would take objects from under a reader.
            "gc.auto=0",
            "maintenance.auto=false",
            // These would keep what a force-push scrubbed.
            "core.logAllRefUpdates=false",
            "fetch.writeCommitGraph=false",
        ] {
            git.args(["-c", setting]);
        }
        self.address.log_in(&mut git);
        isolate(&mut git, self.folder);
        git
    }

    fn wait(&self, mut child: Child, group: &mut Group, errors: &File) -> Result<ExitStatus> {
        let (send, ended) = mpsc::channel();
        let waiter = thread::Builder::new().spawn(move || send.send(child.wait()));
        waiter.inspect_err(|_| group.kill())?;
        let (mut last_sizes, mut last_sign) = ((0, 0), Instant::now());
        let fault = loop {
            if let Ok(status) = ended.recv_timeout(GLANCE) {
                return Ok(status?);
            }
            let size = |it: std::io::Result<fs::Metadata>| it.map_or(0, |it| it.len());
            let stored = files_in(self.folder).into_iter();
            let stored: u64 = stored.map(|it| size(it.metadata())).sum();
            let sizes = (size(errors.metadata()), stored);
            if sizes != last_sizes {
                (last_sizes, last_sign) = (sizes, Instant::now());
            }
            if self.started.elapsed() > self.time_limit {
                break format!("git did not finish in {:?}", self.time_limit);
            }
            if last_sign.elapsed() > self.silence_limit {
                break format!("nothing arrived for {:?}", self.silence_limit);
            }
        };
        group.kill();
        drop(ended.recv());
        bail!("{fault}; check the network and the remote")
    }
}

/// Points `git` at the repository in `git_dir` alone, and keeps it from prompting.
pub(in crate::history) fn isolate(git: &mut Command, git_dir: &Path) {
    git.env("GIT_DIR", git_dir)
        // A hook's environment points at another repository.
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_COMMON_DIR")
        .env_remove("GIT_OBJECT_DIRECTORY")
        .env_remove("GIT_ALTERNATE_OBJECT_DIRECTORIES")
        .env_remove("GIT_QUARANTINE_PATH")
        .envs([
            ("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("GCM_INTERACTIVE", "never"),
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            // Progress is told from complaints by its words.
            ("LC_ALL", "C"),
        ])
        .stdin(Stdio::null());
}

/// Every file below `folder` that can be listed.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.flat_map(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_in(&entry.path()),
        _ => vec![entry.path()],
    });
    files.collect()
}

fn text_of(file: &File) -> Result<String> {
    Ok(String::from_utf8_lossy(&process::written_to(file)?).into_owned())
}

/// Git's standard error on one line, without progress and without a remote's control characters.
pub(in crate::history) fn complaint(errors: &File) -> Result<String> {
    Ok(without_progress(&text_of(errors)?))
}

fn without_progress(errors: &str) -> String {
    static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(remote: )?(\w+ (objects|deltas): +\d|Total \d)")
            .expect("the pattern is valid")
    });
    let lines = errors.split(char::is_control).map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !PROGRESS.is_match(line));
    lines.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_complaint_has_no_progress() {
        let errors = "remote: Counting objects:  50% (1/2)   \rremote: Total 2 (delta 0)\n\
                      Receiving objects:  50% (1/2)\rerror: RPC failed\r\nfatal: early EOF\n";
        assert_eq!(
            super::without_progress(errors),
            "error: RPC failed fatal: early EOF"
        );
    }
}
