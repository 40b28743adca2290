//! Runs the user's own tools in a temporary folder, with an empty environment and resource limits.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use charthouse_core::Files;

use super::{RenderError, error::ToolError};
use crate::sys::process;

/// Finds the program that the environment variable `variable` names, or else `name` on `PATH`.
pub(super) fn find(name: &'static str, variable: &'static str) -> Result<PathBuf, RenderError> {
    let chosen = env::var_os(variable).filter(|value| !value.is_empty());
    let wanted = PathBuf::from(chosen.unwrap_or_else(|| name.into()));
    (which::which(&wanted).ok())
        .and_then(|program| path::absolute(program).ok())
        .ok_or(RenderError::ToolMissing {
            program: wanted,
            tool: name,
            variable,
        })
}

pub(super) fn write_files(folder: &Path, files: &Files) -> Result<(), RenderError> {
    for (path, blob) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, blob.bytes())?;
    }
    Ok(())
}

/// Runs `program` with `folder` as its working and home directory, and returns its standard output.
/// If it exits with `unavailable_status`, the error blames the tool and not the package.
pub(super) fn run_tool(
    program: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    folder: &Path,
    time_limit: Duration,
    unavailable_status: Option<i32>,
) -> Result<String, RenderError> {
    let name = program.file_name().unwrap_or_default();
    let tool = || name.display().to_string();
    let (out, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .env("PATH", "/usr/local/bin:/usr/bin:/bin")
        .env("HOME", folder)
        .env("TMPDIR", folder)
        .current_dir(folder)
        .stdin(Stdio::null());
    let status = process::run_with_limits(&mut command, [&out, &errors], time_limit)
        .map_err(|error| RenderError::ToolNotStarted {
            tool: tool(),
            error,
        })?
        .map_err(|limit| RenderError::ToolOverLimit {
            tool: tool(),
            limit,
        })?;
    if status.success() {
        return String::from_utf8(process::read_output(&out)?)
            .map_err(|_| RenderError::OutputNotUtf8 { tool: tool() });
    }
    let stderr = process::read_output(&errors)?;
    let error = match String::from_utf8_lossy(&stderr).trim() {
        "" => ToolError::Silent {
            tool: tool(),
            status,
        },
        text => ToolError::Explained {
            stderr: text.to_owned(),
        },
    };
    if status
        .code()
        .is_some_and(|code| Some(code) == unavailable_status)
    {
        return Err(RenderError::ToolIncomplete(error));
    }
    Err(RenderError::ToolFailed(error))
}
