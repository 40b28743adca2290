//! Finds and runs external programs, which may not be installed.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    thread,
};

use tempfile::TempDir;

use super::{Run, isolated, temp_dir};

/// Finds a program on `PATH`. If it is missing, prints that the test is skipped, or fails the test
/// when `CHARTHOUSE_TEST_NO_SKIP` is set.
pub(crate) fn tool(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    if found.is_none() {
        assert!(
            env::var_os("CHARTHOUSE_TEST_NO_SKIP").is_none(),
            "{name} is not on PATH, and CHARTHOUSE_TEST_NO_SKIP is set"
        );
        report_skip(&format!("{name} is not on PATH"));
    }
    found
}

/// Prints that the current test is skipped, and why.
pub(crate) fn report_skip(reason: &str) {
    let test = thread::current();
    let note = format!("SKIPPED {}: {reason}\n", test.name().unwrap_or("a test"));
    // The test runner hides what `eprintln!` prints.
    io::stderr().write_all(note.as_bytes()).unwrap();
}

/// Returns each program in the colon-separated `CHARTHOUSE_TEST_HELM`, or else the `helm` on
/// `PATH`.
pub(crate) fn helms() -> Vec<Helm> {
    let programs: Vec<_> = match env::var_os("CHARTHOUSE_TEST_HELM").filter(|list| !list.is_empty())
    {
        Some(list) => env::split_paths(&list).collect(),
        None => tool("helm").into_iter().collect(),
    };
    programs
        .into_iter()
        .map(|program| Helm {
            program,
            home: temp_dir(),
        })
        .collect()
}

/// Helm, with settings and a cache of its own, and no cluster.
pub(crate) struct Helm {
    pub(crate) program: PathBuf,
    home: TempDir,
}

impl Helm {
    pub(crate) fn run(&self, args: &[&str]) -> Run {
        Run::of(isolated(&self.program, self.folder()).args(args))
    }

    /// Returns Helm's home folder, which is also its current folder.
    pub(crate) fn folder(&self) -> &Path {
        self.home.path()
    }
}
