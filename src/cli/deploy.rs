//! Runs the shell command of `test --deploy`.

use std::{
    io::{Seek, Write},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use charthouse_core::shorten;

use crate::sys::process;

/// Runs `command` with `expansion` as its standard input, and returns a description of the failure
/// if it fails. The expansion never becomes part of the command line.
pub(super) fn run_command(
    command: &str,
    expansion: &str,
    time_limit: Duration,
) -> Result<Option<String>> {
    let (mut input, output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(expansion.as_bytes())?;
    input.rewind()?;
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).stdin(input);
    let result = process::run_with_limits(&mut shell, [&output; 2], time_limit)
        .context("can't run `sh` for --deploy")?;
    let printed = shorten(
        String::from_utf8_lossy(&process::read_output(&output)?).trim(),
        4000,
    );
    let failure = match result.map(|status| (status, status.code())) {
        Err(exceeded) => exceeded.to_string(),
        Ok((_, Some(0))) => return Ok(None),
        Ok((_, Some(126 | 127))) => bail!("can't run the --deploy command: {printed}"),
        Ok((status, _)) => format!("failed ({status})"),
    };
    let colon = if printed.is_empty() { "" } else { ": " };
    Ok(Some(format!(
        "the --deploy command {failure}{colon}{printed}"
    )))
}
