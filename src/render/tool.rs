//! Running the user's own programs: in a scratch folder, with an empty environment, within limits.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use super::Failure;
use crate::{
    domain::{Files, files, shorten},
    process,
};

/// The program that `variable` names, or else `name` on `PATH`.
pub(super) fn find(name: &str, variable: &str) -> Result<PathBuf, Failure> {
    let chosen = env::var_os(variable).filter(|it| !it.is_empty());
    let wanted = PathBuf::from(chosen.unwrap_or_else(|| name.into()));
    let candidates: Vec<PathBuf> = if wanted.components().count() > 1 {
        vec![wanted.clone()]
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        (env::split_paths(&folders).map(|it| it.join(&wanted))).collect()
    };
    let runs = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let found = candidates.into_iter().find(runs);
    found.and_then(|it| path::absolute(it).ok()).ok_or_else(|| {
        Failure::Unavailable(format!(
            "can't find `{}`; install {name}, or set {variable} to its path",
            wanted.display()
        ))
    })
}

pub(super) fn write_files(folder: &Path, files: &Files) -> Result<(), Failure> {
    for (path, blob) in files {
        if let Some(fault) = files::path_fault(path) {
            return Err(Failure::Refused(format!("the path {path} {fault}")));
        }
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, blob.bytes())?;
    }
    Ok(())
}

/// What `program` prints when it runs in `folder`, which is its home too.
pub(super) fn run_tool(
    program: &Path,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    folder: &Path,
    time_limit: Duration,
) -> Result<String, Failure> {
    let name = program.file_name().unwrap_or_default().display();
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
    let status = process::run_within(&mut command, [&out, &errors], time_limit)
        .map_err(|error| Failure::Unavailable(format!("can't run {name}: {error}")))?
        .map_err(|excess| Failure::Refused(format!("{name} {excess}")))?;
    if status.success() {
        return String::from_utf8(process::written_to(&out)?)
            .map_err(|_| Failure::Refused(format!("the output of {name} is not UTF-8")));
    }
    let complaint = process::written_to(&errors)?;
    Err(Failure::Refused(
        match String::from_utf8_lossy(&complaint).trim() {
            "" => format!("{name} failed with {status}"),
            complaint => shorten(complaint, 4000).to_string(),
        },
    ))
}
