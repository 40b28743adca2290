//! Runs `git` so that neither it nor its child processes can hang or outlive this process.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{LazyLock, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use charthouse_core::shorten;
use regex::Regex;

use super::address::Address;
use crate::{
    package::fixed_regex::fixed_regex,
    sys::process::{self, ProcessGroup},
};

/// How often a running git is checked for progress.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

const MIN_SILENCE_LIMIT: Duration = Duration::from_secs(10);

/// Returns how long a remote may be silent during a fetch that may take `time_limit`.
pub(super) fn fetch_silence_limit(time_limit: Duration) -> Duration {
    MIN_SILENCE_LIMIT.max(time_limit / 10)
}

/// Runs git commands on one bare repository.
pub(super) struct GitRunner<'a> {
    pub(super) address: &'a Address,
    pub(super) folder: &'a Path,
    /// The lock on the repository. It is held until git has exited, even if this process exits
    /// first.
    pub(super) lock: File,
    pub(super) started: Instant,
    /// The time limit for all commands together.
    pub(super) time_limit: Duration,
    /// The longest time for which git may neither print nor store anything.
    pub(super) silence_limit: Duration,
    pub(super) is_cancelled: Option<&'a IsCancelled>,
}

/// Returns whether the result of a running git is no longer needed.
pub(super) type IsCancelled = Box<dyn Fn() -> bool + Send + Sync>;

/// What happens to a running git if this process is killed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnKill {
    Stop,
    Finish,
}

/// What a git that ran to its end printed.
pub(super) struct GitOutput {
    pub(super) stdout: String,
    /// Git's message without credentials, if it failed.
    pub(super) error: Option<String>,
}

impl GitRunner<'_> {
    /// Runs git, and returns its standard output if it succeeds.
    pub(super) fn run(&self, args: &[&str]) -> Result<String> {
        let GitOutput { stdout, error } = self.output(args, OnKill::Stop)?;
        error.map_or(Ok(stdout), |message| bail!("{message}"))
    }

    /// Fetches one branch from `remote`, without tags or submodules.
    pub(super) fn fetch(&self, remote: &str, refspec: &str, flags: &[&str]) -> Result<()> {
        let usual = [
            "fetch",
            // Progress output distinguishes a slow remote from a stalled one.
            "--progress",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-gc",
            // Without this flag, git skips a shallow branch and reports success.
            "--update-shallow",
        ];
        self.run(&[&usual, flags, &["--", remote, refspec]].concat())
            .map(drop)
    }

    /// Runs git. This fails only if git can't be started or exceeds a time limit.
    pub(super) fn output(&self, args: &[&str], on_kill: OnKill) -> Result<GitOutput> {
        // Unlike a pipe, a file never fills up, and reading it doesn't wait for processes that git
        // leaves running.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut group = ProcessGroup::new(self.lock.try_clone()?)?;
        let mut git = self.command();
        (git.args(args).stdout(stdout.try_clone()?)).stderr(stderr.try_clone()?);
        let child = (group.spawn(&mut git)).context("can't run `git`; install it")?;
        if on_kill == OnKill::Finish {
            group.detach();
        }
        let status = self.wait(child, &mut group, &stderr)?;
        let stdout = read_output(&stdout)?;
        if status.success() {
            return Ok(GitOutput {
                stdout,
                error: None,
            });
        }
        group.kill();
        let error = Some(match self.address.scrub(&error_message(&stderr)?) {
            message if message.is_empty() => format!("git failed with {status}"),
            message => shorten(&message, 2000).to_string(),
        });
        Ok(GitOutput { stdout, error })
    }

    fn command(&self) -> Command {
        let mut git = Command::new("git");
        for setting in [
            // Repacking would delete object files while they are being read.
            "gc.auto=0",
            "maintenance.auto=false",
            // The reflog and the commit graph would keep data that a force-push removed.
            "core.logAllRefUpdates=false",
            "fetch.writeCommitGraph=false",
        ] {
            git.args(["-c", setting]);
        }
        self.address.add_credentials(&mut git);
        isolate(&mut git, self.folder);
        git
    }

    fn wait(
        &self,
        mut child: Child,
        group: &mut ProcessGroup,
        stderr: &File,
    ) -> Result<ExitStatus> {
        let (sender, exit_status) = mpsc::channel();
        let waiter = thread::Builder::new().spawn(move || sender.send(child.wait()));
        waiter.inspect_err(|_| group.kill())?;
        let (mut last_sizes, mut last_activity) = ((0, 0), Instant::now());
        let reason = loop {
            if let Ok(status) = exit_status.recv_timeout(POLL_INTERVAL) {
                return Ok(status?);
            }
            let size = |metadata: std::io::Result<fs::Metadata>| {
                metadata.map_or(0, |metadata| metadata.len())
            };
            let stored = files_in(self.folder).into_iter();
            let stored: u64 = stored.map(|path| size(path.metadata())).sum();
            let sizes = (size(stderr.metadata()), stored);
            if sizes != last_sizes {
                (last_sizes, last_activity) = (sizes, Instant::now());
            }
            if self.is_cancelled.is_some_and(|is_cancelled| is_cancelled()) {
                break "git was cancelled".to_owned();
            }
            if self.started.elapsed() > self.time_limit {
                break format!("git did not finish in {:?}", self.time_limit);
            }
            if last_activity.elapsed() > self.silence_limit {
                break format!("nothing arrived for {:?}", self.silence_limit);
            }
        };
        group.kill();
        drop(exit_status.recv());
        bail!("{reason}; check the network and the remote")
    }
}

/// Makes `git` use only the repository in `git_dir`, and stops it from prompting.
pub(in crate::registry::history) fn isolate(git: &mut Command, git_dir: &Path) {
    git.env("GIT_DIR", git_dir)
        // Inside a git hook, the environment points at another repository.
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
            // Progress lines are distinguished from errors by their English wording.
            ("LC_ALL", "C"),
        ])
        .stdin(Stdio::null());
}

/// Returns every file below `folder` that can be listed.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.flat_map(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_in(&entry.path()),
        _ => vec![entry.path()],
    });
    files.collect()
}

fn read_output(file: &File) -> Result<String> {
    Ok(String::from_utf8_lossy(&process::read_output(file)?).into_owned())
}

/// Returns git's standard error as one line, without progress or a remote's control characters.
pub(in crate::registry::history) fn error_message(stderr: &File) -> Result<String> {
    Ok(without_progress(&read_output(stderr)?))
}

fn without_progress(stderr: &str) -> String {
    static PROGRESS: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"^(remote: )?(\w+ (objects|deltas): +\d|Total \d)"));
    // Git goes on after a failed negotiation, so what it printed until then is not the cause.
    let stderr = (stderr.rsplit_once("push negotiation failed; proceeding anyway with push"))
        .map_or(stderr, |(_, rest)| rest);
    let lines = stderr.split(char::is_control).map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !PROGRESS.is_match(line));
    lines.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_failed_negotiation_is_removed_from_error_output() {
        let stderr = "fatal: expected 'acknowledgments', received 'packfile'\n\
                      warning: push negotiation failed; proceeding anyway with push\nremote: No.\n";
        assert_eq!(super::without_progress(stderr), "remote: No.");
    }

    #[test]
    fn progress_is_removed_from_error_output() {
        let stderr = "remote: Counting objects:  50% (1/2)   \rremote: Total 2 (delta 0)\n\
                      Receiving objects:  50% (1/2)\rerror: RPC failed\r\nfatal: early EOF\n";
        assert_eq!(
            super::without_progress(stderr),
            "error: RPC failed fatal: early EOF"
        );
    }
}
