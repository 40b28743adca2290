//! Questions about how commits relate, and the work tree as if it were committed.

use std::{fs, process::Command};

use anyhow::{Context, Result, bail};
use git2::{ErrorCode, Oid, Sort};
use tempfile::TempDir;

use super::{Repository, objects::object_id};
use crate::domain::{ObjectId, Timestamp};

/// The tree that `git add --all` would stage. Its new objects are in a folder of their own.
pub(crate) struct WorkTree {
    pub(crate) tree: ObjectId,
    pub(super) objects: TempDir,
}

fn oid(id: ObjectId) -> Result<Oid> {
    Ok(Oid::from_bytes(id.as_bytes())?)
}

impl Repository {
    pub(crate) fn merge_base(&self, one: ObjectId, other: ObjectId) -> Result<Option<ObjectId>> {
        match self.open()?.merge_base(oid(one)?, oid(other)?) {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            found => object_id(found?).map(Some),
        }
    }

    /// The branch that `revision` names, without its remote: `main` for `origin/main`, and for
    /// `origin/HEAD` if that points there. `HEAD`, a tag and a commit name none.
    pub(crate) fn branch_behind(&self, revision: &str) -> Result<Option<String>> {
        let git = self.open()?;
        let found = git.resolve_reference_from_short_name(revision);
        let reference = match found {
            Ok(reference) if revision != "HEAD" => reference,
            Err(error)
                if ![ErrorCode::NotFound, ErrorCode::InvalidSpec].contains(&error.code()) =>
            {
                return Err(error.into());
            }
            _ => return Ok(None),
        };
        let name = str::from_utf8(reference.name_bytes())?;
        let remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        Ok((name.strip_prefix("refs/heads/").or_else(remote)).map(str::to_owned))
    }

    /// The commits that `head` has and `base` lacks, parents first, each with when it was written.
    pub(crate) fn commits_between(
        &self,
        base: Option<ObjectId>,
        head: ObjectId,
    ) -> Result<Vec<(ObjectId, Timestamp)>> {
        let git = self.open()?;
        let mut walk = git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(oid(head)?)?;
        if let Some(base) = base {
            walk.hide(oid(base)?)?;
        }
        let written = |id: Result<Oid, git2::Error>| {
            let commit = git.find_commit(id?)?;
            let written = Timestamp::from_seconds(commit.author().when().seconds());
            Ok((object_id(commit.id())?, written))
        };
        walk.map(written).collect()
    }

    /// The registry's files as they are on disk, or `None` in a bare repository.
    ///
    /// The `git` program stages them, so that ignore rules, line endings and filters apply as they
    /// will in the commit. It gets a copy of the index, and nothing is written to the repository.
    pub(crate) fn work_tree(&self) -> Result<Option<WorkTree>> {
        let git = self.open()?;
        let Some(top) = git.workdir() else {
            return Ok(None);
        };
        let objects = TempDir::with_prefix("charthouse-")?;
        let (index, copy) = (git.path().join("index"), objects.path().join("index"));
        if index.exists() {
            fs::copy(&index, &copy)?;
            // Git tells by this time which entries may hide an edit made in the same instant.
            fs::File::options()
                .write(true)
                .open(&copy)?
                .set_modified(index.metadata()?.modified()?)?;
        }
        fs::create_dir(objects.path().join("info"))?;
        fs::write(
            objects.path().join("info/alternates"),
            self.object_folders()?.join("\n"),
        )?;
        let run = |arguments: &[&str]| {
            let output = Command::new("git")
                .current_dir(top)
                .args([
                    "-c",
                    "core.splitIndex=false",
                    "-c",
                    "core.safecrlf=false",
                    "-c",
                    "core.hooksPath=/dev/null",
                    "--literal-pathspecs",
                ])
                .args(arguments)
                .env("GIT_DIR", git.path())
                .env("GIT_WORK_TREE", top)
                .env("GIT_INDEX_FILE", &copy)
                .env("GIT_OBJECT_DIRECTORY", objects.path())
                .output()
                .context(
                    "reading the work tree takes the `git` program; install it, or pass --head",
                )?;
            if !output.status.success() {
                bail!(
                    "git can't read the work tree: {}",
                    String::from_utf8_lossy(&output.stderr).trim()
                );
            }
            Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        run(&["add", "--all", "--", &format!("./{}", self.root())])?;
        let tree = run(&["write-tree", "--missing-ok"])?.parse()?;
        Ok(Some(WorkTree { tree, objects }))
    }
}
