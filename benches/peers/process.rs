//! Runs other programs.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

/// Returns whether `program` is on `PATH`. If it isn't, prints which measurement is skipped.
pub(crate) fn is_installed(program: &str) -> bool {
    let folders = env::var_os("PATH").unwrap_or_default();
    let is_there = env::split_paths(&folders).any(|folder| folder.join(program).is_file());
    if !is_there {
        eprintln!("{program} is not on PATH, so the measurements that need it are skipped");
    }
    is_there
}

/// Returns a command that runs on the given core, or on all cores.
pub(crate) fn on_core(core: Option<&str>, program: impl AsRef<OsStr>) -> Command {
    let Some(core) = core else {
        return Command::new(program);
    };
    let mut command = Command::new("taskset");
    command.args(["-c", core]).arg(program);
    command
}

/// Returns the standard output of a command, or an error if it fails.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let done = command.output().with_context(|| format!("{command:?}"))?;
    let [out, errors] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(done.status.success(), "{command:?}: {out}{errors}");
    Ok(out.into_owned())
}

pub(crate) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let started = Instant::now();
    work().map(|_| started.elapsed())
}

/// Returns the quantile `part` of `figures`.
pub(crate) fn percentile<T: Copy + Default + PartialOrd>(mut figures: Vec<T>, part: f64) -> T {
    figures.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    let index = (figures.len() as f64 * part) as usize;
    (figures.get(index).or(figures.last()).copied()).unwrap_or_default()
}

pub(crate) fn median_of(
    runs: usize,
    run: impl FnMut(usize) -> Result<Duration>,
) -> Result<Duration> {
    Ok(percentile((0..runs).map(run).collect::<Result<_>>()?, 0.5))
}

/// A server's process, which ends when this is dropped.
pub(crate) struct Daemon(Child);

impl Daemon {
    /// Starts `command`, and returns once `url` answers 200.
    pub(crate) fn start(command: &mut Command, log: &Path, url: &str) -> Result<Self> {
        let command = command.stdout(Stdio::null()).stderr(File::create(log)?);
        let mut daemon = Self(command.spawn().with_context(|| format!("{command:?}"))?);
        let (agent, started) = (crate::server::agent(), Instant::now());
        while agent.get(url).call().is_err() {
            if daemon.0.try_wait()?.is_some() {
                bail!("{command:?} ended: {}", fs::read_to_string(log)?);
            }
            // This is often enough for a precision of 1%, and rare enough not to slow the server.
            thread::sleep((started.elapsed() / 100).max(Duration::from_millis(2)));
        }
        Ok(daemon)
    }

    /// Returns a field of `/proc/PID/status`, such as `VmRSS`, in megabytes.
    pub(crate) fn memory(&self, key: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix(key));
        let kib = line.and_then(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok());
        Ok(kib.context("the system gives no memory figures")? * 1024.0 / 1e6)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // nginx needs the chance to stop its worker.
        if kill_process(Pid::from_child(&self.0), Signal::TERM).is_ok() {
            drop(self.0.wait());
        }
    }
}
