//! Running a program to its end.

use std::{
    env,
    ffi::OsStr,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::Value;

use super::temp_dir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_charthouse");

/// A command that sees `home` and nothing of the user's settings, proxies or CI system.
pub(crate) fn isolated(program: impl AsRef<OsStr>, home: &Path) -> Command {
    // What finds programs and their libraries, and what measures coverage.
    const KEPT: [&str; 5] = [
        "PATH",
        "TMPDIR",
        "LD_LIBRARY_PATH",
        "GIT_EXEC_PATH",
        "LLVM_PROFILE_FILE",
    ];
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(KEPT.iter().filter_map(|key| Some((key, env::var_os(key)?))))
        .env("HOME", home)
        .env("CHARTHOUSE_CACHE", home.join("cache"))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(home)
        .stdin(Stdio::null());
    command
}

/// Runs the program in an empty folder, with a home and a cache that last for this run.
pub(crate) fn charthouse(args: &[&str]) -> Run {
    charthouse_with(args, |command| command)
}

/// As [`charthouse`], after `adjust` has set the folder or the environment.
pub(crate) fn charthouse_with(
    args: &[&str],
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Run {
    let home = temp_dir();
    Run::of(adjust(isolated(PROGRAM, home.path()).args(args)))
}

/// How a program ended.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    command: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let line = format!(
            "{:?} {:?}",
            command.get_program(),
            command.get_args().collect::<Vec<_>>()
        );
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("{line}: {error}"));
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!stderr.contains("panicked at"), "{line}:\n{stderr}");
        Self {
            status: output
                .status
                .code()
                .unwrap_or_else(|| panic!("{line}: {}\n{stderr}", output.status)),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr,
            command: line,
        }
    }

    /// Asserts the exit status.
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status, status,
            "{}\n{}\n{}",
            self.command, self.stdout, self.stderr
        );
        self
    }

    /// All of standard output, which has to be one JSON document.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error}: {self:#?}"),
        }
    }
}
