//! Runs other programs so that neither they nor their children can hang or outlive this process.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use charthouse_core::limits;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};

/// A process group whose leader kills the group when a pipe from this process closes. A closed pipe
/// is the only notification that still works if this process gets SIGKILL.
pub(crate) struct ProcessGroup {
    leader: Child,
    is_killed: bool,
}

impl ProcessGroup {
    /// Starts a group. The leader keeps `held` open, so a lock on that file lasts as long as the
    /// group.
    pub(crate) fn new(held: impl Into<Stdio>) -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(held)
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(Self {
            leader: leader
                .map_err(|error| io::Error::other(format!("can't run /bin/sh: {error}")))?,
            is_killed: false,
        })
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.id().as_raw_pid()).spawn()
    }

    /// Lets the programs that are already running finish even if this process is killed.
    /// [`Self::kill`] still ends them.
    pub(crate) fn detach(&mut self) {
        drop(self.leader.kill());
    }

    pub(crate) fn kill(&mut self) {
        self.is_killed = true;
        kill_process_group(self.id(), Signal::KILL).ok();
    }
}

impl Drop for ProcessGroup {
    /// Kills only the leader, so that programs left running on purpose, such as git's credential
    /// cache, keep running.
    fn drop(&mut self) {
        drop(self.leader.kill());
        drop(self.leader.wait());
        // The first process in a container inherits orphans, which remain as zombies unless reaped.
        while self.is_killed && waitpgid(self.id(), WaitOptions::empty()).is_ok() {}
    }
}

/// The limit that a program exceeded. The message is worded to follow the program's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LimitError {
    #[error("exceeded the time limit of {0:?} (see --timeout)")]
    Time(Duration),
    #[error(
        "wrote more than the limit of {}",
        limits::format_size(limits::RENDER_BYTES)
    )]
    Output,
}

/// Runs `command` until it exits or exceeds a limit.
///
/// Its standard output and standard error go to files. With pipes, a child process that it leaves
/// running could block the read forever.
pub(crate) fn run_with_limits(
    command: &mut Command,
    [stdout, stderr]: [&File; 2],
    time_limit: Duration,
) -> io::Result<Result<ExitStatus, LimitError>> {
    let mut group = ProcessGroup::new(Stdio::null())?;
    let mut child = group.spawn(
        command
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?),
    )?;
    let is_too_large = |file: &File| {
        file.metadata()
            .is_ok_and(|metadata| metadata.len() > limits::RENDER_BYTES as u64)
    };
    let started = Instant::now();
    let error = loop {
        match child.try_wait()? {
            _ if is_too_large(stdout) || is_too_large(stderr) => break LimitError::Output,
            Some(status) => return Ok(Ok(status)),
            None if started.elapsed() > time_limit => break LimitError::Time(time_limit),
            None => thread::sleep(Duration::from_millis(5)),
        }
    };
    group.kill();
    child.wait()?;
    Ok(Err(error))
}

/// Reads what a program wrote to `file`, up to the output limit.
pub(crate) fn read_output(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limits::RENDER_BYTES as u64)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
