//! Running the user's own programs: in a scratch folder, with an empty environment, within limits.

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Failure;
use crate::domain::{Files, files, limits, shorten};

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
    // Files, unlike pipes, can't keep us waiting for a process that the program leaves behind.
    let streams = tempfile::tempdir()?;
    let (out, err) = (streams.path().join("out"), streams.path().join("err"));
    let mut child = Command::new(program)
        .args(arguments)
        .env_clear()
        .env("PATH", "/usr/local/bin:/usr/bin:/bin")
        .env("HOME", folder)
        .env("TMPDIR", folder)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(File::create(&out)?)
        .stderr(File::create(&err)?)
        .process_group(0)
        .spawn()
        .map_err(|error| Failure::Unavailable(format!("can't run {name}: {error}")))?;
    let started = Instant::now();
    let is_large = |path| fs::metadata(path).is_ok_and(|it| it.len() > limits::RENDER_BYTES as u64);
    let status = loop {
        let status = child.try_wait()?;
        let fault = if is_large(&out) || is_large(&err) {
            let limit = limits::size(limits::RENDER_BYTES);
            format!("{name} wrote more than the limit of {limit}")
        } else if let Some(status) = status {
            break status;
        } else if started.elapsed() > time_limit {
            format!("{name} ran over the time limit of {time_limit:?}")
        } else {
            thread::sleep(Duration::from_millis(5));
            continue;
        };
        if status.is_none() {
            kill_process_group(Pid::from_child(&child), Signal::KILL).ok();
            child.wait()?;
        }
        return Err(Failure::Refused(fault));
    };
    if status.success() {
        return String::from_utf8(fs::read(out)?)
            .map_err(|_| Failure::Refused(format!("the output of {name} is not UTF-8")));
    }
    let complaint = fs::read(err)?;
    Err(Failure::Refused(
        match String::from_utf8_lossy(&complaint).trim() {
            "" => format!("{name} failed with {status}"),
            complaint => shorten(complaint, 4000).to_string(),
        },
    ))
}
