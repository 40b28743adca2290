//! The command of `test --deploy`.

use std::{
    io::{Seek, Write},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, bail};

use crate::{domain::shorten, process};

/// What `command` has against `expansion`, which reaches it only as its standard input.
pub(super) fn objection(
    command: &str,
    expansion: &str,
    time_limit: Duration,
) -> Result<Option<String>> {
    let (mut input, output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(expansion.as_bytes())?;
    input.rewind()?;
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).stdin(input);
    let ending = process::run_within(&mut shell, [&output; 2], time_limit)
        .context("can't run `sh` for --deploy")?;
    let said = shorten(
        String::from_utf8_lossy(&process::written_to(&output)?).trim(),
        4000,
    );
    let fault = match ending.map(|status| (status, status.code())) {
        Err(excess) => excess.to_string(),
        Ok((_, Some(0))) => return Ok(None),
        Ok((_, Some(126 | 127))) => bail!("can't run the --deploy command: {said}"),
        Ok((status, _)) => format!("failed ({status})"),
    };
    let colon = if said.is_empty() { "" } else { ": " };
    Ok(Some(format!("the --deploy command {fault}{colon}{said}")))
}
