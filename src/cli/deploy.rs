//! The command of `test --deploy`.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

use crate::domain::{limits, shorten};

/// What `command` has against `expansion`, which reaches it only as its standard input.
pub(super) fn objection(
    command: &str,
    expansion: &str,
    time_limit: Duration,
) -> Result<Option<String>> {
    // Files, unlike pipes, can't keep us waiting for a process that the command leaves behind.
    let (mut input, output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(expansion.as_bytes())?;
    input.rewind()?;
    let mut leader = start_group()?;
    let mut child = Command::new("sh")
        .args(["-c", command])
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .process_group(leader.id().try_into()?)
        .spawn()
        .context("can't run `sh` for --deploy")?;
    let excess = watch(&mut child, &output, time_limit)?;
    match excess {
        // What the command leaves running on purpose may stay.
        None => leader.kill()?,
        Some(_) => child.kill()?,
    }
    // Waiting closes the leader's pipe first.
    leader.wait()?;
    let (status, said) = (child.wait()?, text_of(output)?);
    let fault = match (excess, status.code()) {
        (Some(excess), _) => excess,
        (None, Some(0)) => return Ok(None),
        (None, Some(126 | 127)) => bail!("can't run the --deploy command: {said}"),
        (None, _) => format!("failed ({status})"),
    };
    let colon = if said.is_empty() { "" } else { ": " };
    Ok(Some(format!("the --deploy command {fault}{colon}{said}")))
}

/// The leader of a new process group. It kills the group when its input closes, so the command
/// also ends if this process is interrupted.
fn start_group() -> Result<Child> {
    Command::new("sh")
        .args(["-c", "read -r line; kill -s KILL 0"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .context("can't run `sh` for --deploy")
}

/// Waits until `child` ends or passes a limit, and tells which one it passed.
fn watch(child: &mut Child, output: &File, time_limit: Duration) -> Result<Option<String>> {
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > time_limit {
            return Ok(Some(format!(
                "ran over the time limit of {time_limit:?} (see --timeout)"
            )));
        }
        if output.metadata()?.len() > limits::RENDER_BYTES as u64 {
            let limit = limits::size(limits::RENDER_BYTES);
            return Ok(Some(format!("wrote more than the limit of {limit}")));
        }
        thread::sleep(Duration::from_millis(5));
    }
    Ok(None)
}

fn text_of(mut output: File) -> Result<String> {
    let mut bytes = Vec::new();
    output.rewind()?;
    output
        .take(limits::RENDER_BYTES as u64)
        .read_to_end(&mut bytes)?;
    Ok(shorten(String::from_utf8_lossy(&bytes).trim(), 4000))
}
