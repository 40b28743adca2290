//! Runs a program and captures its output.

use std::{
    env,
    ffi::OsStr,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::Value;

use super::temp_dir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_charthouse");

/// Returns a command that runs in `home`, without the user's settings, proxies or CI variables.
pub(crate) fn isolated(program: impl AsRef<OsStr>, home: &Path) -> Command {
    // These variables are needed to find programs and their libraries, and to measure coverage.
    const KEPT_VARIABLES: [&str; 5] = [
        "PATH",
        "TMPDIR",
        "LD_LIBRARY_PATH",
        "GIT_EXEC_PATH",
        "LLVM_PROFILE_FILE",
    ];
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(
            KEPT_VARIABLES
                .iter()
                .filter_map(|key| Some((key, env::var_os(key)?))),
        )
        .env("HOME", home)
        .env("CHARTHOUSE_CACHE", home.join("cache"))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(home)
        .stdin(Stdio::null());
    command
}

/// Runs the program in an empty folder, with a temporary home and cache.
pub(crate) fn charthouse(args: &[&str]) -> Run {
    charthouse_with(args, |command| command)
}

/// Runs the program as [`charthouse`] does, after `adjust` has set the folder or the environment.
pub(crate) fn charthouse_with(
    args: &[&str],
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Run {
    let home = temp_dir();
    Run::of(adjust(isolated(PROGRAM, home.path()).args(args)))
}

/// The exit code and the output of a program that has ended.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// The command line, with the program's file name in place of its path.
    pub(super) command: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let line = command_line(command);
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

    /// Parses standard output, which has to be exactly one JSON document.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error}: {self:#?}"),
        }
    }
}

/// Formats a command for display. The quoting does not depend on the random parts of a path.
fn command_line(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args()).map(|word| {
        let word = word.to_string_lossy();
        if word.is_empty() || word.contains(char::is_whitespace) {
            format!("'{word}'")
        } else {
            word.into_owned()
        }
    });
    words.collect::<Vec<_>>().join(" ")
}
