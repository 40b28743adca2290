//! A bare repository that the benchmark may add to.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::{ChildStdin, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use regex::Regex;

use crate::process::output;

pub(crate) struct Registry {
    pub(crate) folder: PathBuf,
}

/// A chart's version folder in the head commit.
pub(crate) struct Folder {
    pub(crate) name: String,
    pub(crate) version: semver::Version,
    tree: git2::Oid,
    manifest: String,
}

/// Writes commits to `git fast-import`.
pub(crate) struct Import {
    stream: BufWriter<ChildStdin>,
    branch: String,
    /// The parent of the first commit. Each later commit follows the previous one.
    parent: Option<git2::Oid>,
    /// The time of the previous commit. Git compares branches more slowly if times don't increase.
    seconds: i64,
    version_line: Regex,
}

impl Registry {
    pub(crate) fn create(folder: PathBuf) -> Result<Self> {
        output(
            Command::new("git")
                .args(["init", "-q", "--bare", "-b", "main"])
                .arg(&folder),
        )?;
        Ok(Self { folder })
    }

    /// Creates a registry with the history of the current branch of `source`, which is not changed.
    pub(crate) fn borrow(source: &Path, folder: PathBuf) -> Result<Self> {
        output(
            Command::new("git")
                .args(["clone", "-q", "--bare"])
                .args([source, &folder]),
        )?;
        let registry = Self { folder };
        output(registry.git().args(["branch", "-M", "main"]))?;
        Ok(registry)
    }

    pub(crate) fn git(&self) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder);
        command
    }

    /// Returns the chart in `types/name/version` of the head commit, if its number is plain SemVer.
    pub(crate) fn folder(&self, name: &str, version: &str) -> Option<Folder> {
        let git = git2::Repository::open(&self.folder).ok()?;
        let find = |file: &str| {
            git.revparse_single(&format!("main:types/{name}/{version}{file}"))
                .ok()
        };
        let manifest = find("/Chart.yaml")?.into_blob().ok()?;
        Some(Folder {
            name: name.to_owned(),
            version: version.parse().ok()?,
            tree: find("")?.id(),
            manifest: String::from_utf8(manifest.content().to_vec()).ok()?,
        })
    }

    /// Returns the version folders in the order in which they were committed.
    fn folders(&self) -> Result<Vec<Folder>> {
        let log =
            "log --first-parent --reverse --no-renames --diff-filter=A --name-only --format= main";
        let added = output(
            self.git()
                .args(log.split(' '))
                .args(["--", ":(glob)types/*/*/Chart.yaml"]),
        )?;
        let read = |path: &str| {
            let mut steps = path.split('/').skip(1);
            self.folder(steps.next()?, steps.next()?)
        };
        Ok(added.par_lines().filter_map(read).collect())
    }

    /// Calls `write` to make commits on `branch`, which starts at the head of `main`.
    pub(crate) fn commit(
        &self,
        branch: &str,
        write: impl FnOnce(&mut Import) -> Result<()>,
    ) -> Result<()> {
        let git = git2::Repository::open(&self.folder)?;
        let head = git
            .revparse_single("main")
            .and_then(|object| object.peel_to_commit())
            .ok();
        let mut child = (self.git().args(["fast-import", "--quiet", "--force"]))
            .stdin(Stdio::piped())
            .spawn()?;
        let written = write(&mut Import {
            stream: BufWriter::new(child.stdin.take().context("git has no input")?),
            branch: branch.to_owned(),
            parent: head.as_ref().map(git2::Commit::id),
            seconds: head.map_or(1_700_000_000, |commit| commit.time().seconds()),
            version_line: Regex::new(r"(?m)^version:[^\r\n]*")?,
        });
        ensure!(child.wait()?.success(), "git fast-import failed");
        written
    }

    /// Returns a copy whose history is replayed until there are `times` as many versions of the same
    /// types, counting those in folders like `1.2.3`. Each is added by its own commit, under a
    /// higher major number.
    pub(crate) fn multiplied(&self, times: u64, folder: PathBuf) -> Result<Self> {
        let larger = Self::borrow(&self.folder, folder)?;
        let folders = larger.folders()?;
        let step = folders
            .iter()
            .map(|folder| folder.version.major)
            .max()
            .unwrap_or(0)
            + 1;
        larger.commit("main", |import| {
            let mut copies =
                (1..times).flat_map(|round| folders.iter().map(move |folder| (round, folder)));
            copies.try_for_each(|(round, folder)| {
                let major = folder.version.major + round * step;
                import.copy(
                    folder,
                    &semver::Version {
                        major,
                        ..folder.version.clone()
                    },
                )
            })
        })?;
        Ok(larger)
    }
}

impl Import {
    /// Starts the next commit.
    pub(crate) fn begin(&mut self) -> Result<()> {
        self.seconds += 1;
        let author = format!(
            "committer Benchmark <benchmark@example.com> {} +0000",
            self.seconds
        );
        writeln!(
            self.stream,
            "commit refs/heads/{}\n{author}\ndata 0",
            self.branch
        )?;
        if let Some(parent) = self.parent.take() {
            writeln!(self.stream, "from {parent}")?;
        }
        Ok(())
    }

    pub(crate) fn file(&mut self, path: &str, text: &str) -> Result<()> {
        Ok(writeln!(
            self.stream,
            "M 644 inline {path}\ndata {}\n{text}",
            text.len()
        )?)
    }

    /// Writes a commit that adds a copy of `folder` as `version`.
    pub(crate) fn copy(&mut self, folder: &Folder, version: &semver::Version) -> Result<()> {
        let path = format!("types/{}/{version}", folder.name);
        let manifest = (self.version_line).replace(&folder.manifest, format!("version: {version}"));
        self.begin()?;
        writeln!(self.stream, "M 040000 {} {path}", folder.tree)?;
        self.file(&format!("{path}/Chart.yaml"), &manifest)
    }
}
