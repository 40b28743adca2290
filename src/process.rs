//! Running another program so that neither it nor what it starts can hang, or outlive this process.

use std::{
    fs::File,
    io::{self, Read, Seek},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpgid};

use crate::domain::limits;

/// A process group. Its leader ends it when a pipe from this process closes, which is the one
/// notice that even SIGKILL gives.
pub(crate) struct Group {
    leader: Child,
    is_killed: bool,
}

impl Group {
    /// The leader keeps `held` open, so a lock on it lasts as long as the group.
    pub(crate) fn new(held: impl Into<Stdio>) -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(held)
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(Self {
            leader: leader.map_err(|it| io::Error::other(format!("can't run /bin/sh: {it}")))?,
            is_killed: false,
        })
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.id().as_raw_pid()).spawn()
    }

    pub(crate) fn kill(&mut self) {
        self.is_killed = true;
        kill_process_group(self.id(), Signal::KILL).ok();
    }
}

impl Drop for Group {
    /// Ends only the leader, since what was left running on purpose, such as git's credential
    /// cache, is meant to stay.
    fn drop(&mut self) {
        drop(self.leader.kill());
        drop(self.leader.wait());
        // The first process of a container inherits orphans, which would stay as zombies.
        while self.is_killed && waitpgid(self.id(), WaitOptions::empty()).is_ok() {}
    }
}

/// The limit that a program went over, worded to follow its name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Excess {
    #[error("ran over the time limit of {0:?} (see --timeout)")]
    Time(Duration),
    #[error("wrote more than the limit of {}", limits::size(limits::RENDER_BYTES))]
    Output,
}

/// Runs `command` until it ends or passes a limit. Its standard output and error go to files,
/// which unlike pipes can't keep us waiting for a process that it leaves behind.
pub(crate) fn run_within(
    command: &mut Command,
    [out, errors]: [&File; 2],
    time_limit: Duration,
) -> io::Result<Result<ExitStatus, Excess>> {
    let mut group = Group::new(Stdio::null())?;
    let mut child = group.spawn(command.stdout(out.try_clone()?).stderr(errors.try_clone()?))?;
    let is_large = |file: &File| {
        file.metadata()
            .is_ok_and(|it| it.len() > limits::RENDER_BYTES as u64)
    };
    let started = Instant::now();
    let excess = loop {
        match child.try_wait()? {
            _ if is_large(out) || is_large(errors) => break Excess::Output,
            Some(status) => return Ok(Ok(status)),
            None if started.elapsed() > time_limit => break Excess::Time(time_limit),
            None => thread::sleep(Duration::from_millis(5)),
        }
    };
    group.kill();
    child.wait()?;
    Ok(Err(excess))
}

/// What a program wrote to `file`, as far as the limit.
pub(crate) fn written_to(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limits::RENDER_BYTES as u64)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
