//! Answers questions about how commits relate, and stages the work tree as if it were committed.

use std::{fs, process::Command};

use anyhow::{Context, Result, bail};
use charthouse_core::{ObjectId, Timestamp};
use git2::{ErrorCode, Oid, Sort};
use tempfile::TempDir;

use super::{Repository, WorkTree, objects::object_id};

fn oid(id: ObjectId) -> Result<Oid> {
    Ok(Oid::from_bytes(id.as_bytes())?)
}

impl Repository {
    pub(crate) fn merge_base(&self, first: ObjectId, second: ObjectId) -> Result<Option<ObjectId>> {
        match self.open()?.merge_base(oid(first)?, oid(second)?) {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            result => object_id(result?).map(Some),
        }
    }

    /// Returns the branch that `revision` names, without its remote: `main` for `origin/main`, and
    /// for `origin/HEAD` if that points there. Returns `None` for `HEAD`, a tag or a commit id.
    pub(crate) fn branch_named_by(&self, revision: &str) -> Result<Option<String>> {
        let git = self.open()?;
        let result = git.resolve_reference_from_short_name(revision);
        let reference = match result {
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

    /// Returns the commits in `base..head`, parents first, each with its author date.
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
        let with_author_date = |id: Result<Oid, git2::Error>| {
            let commit = git.find_commit(id?)?;
            let with_author_date = Timestamp::from_seconds(commit.author().when().seconds());
            Ok((object_id(commit.id())?, with_author_date))
        };
        walk.map(with_author_date).collect()
    }

    /// Returns the registry's files as they are on disk, or `None` in a bare repository.
    ///
    /// The `git` program stages them, so that ignore rules, line endings and filters apply as they
    /// will in the commit. It works on a copy of the index, and writes nothing to the repository.
    pub(crate) fn work_tree(&self) -> Result<Option<WorkTree>> {
        let git = self.open()?;
        let Some(work_dir) = git.workdir() else {
            return Ok(None);
        };
        let objects = TempDir::with_prefix("charthouse-")?;
        let (index, copy) = (git.path().join("index"), objects.path().join("index"));
        if index.exists() {
            fs::copy(&index, &copy)?;
            // Git uses the index's modification time to detect entries that may hide an edit made
            // in the same instant, so the copy has to keep that time.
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
                .current_dir(work_dir)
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
                .env("GIT_WORK_TREE", work_dir)
                .env("GIT_INDEX_FILE", &copy)
                .env("GIT_OBJECT_DIRECTORY", objects.path())
                .output()
                .context(
                    "reading the work tree needs the `git` program; install it, or pass --head",
                )?;
            if !output.status.success() {
                bail!(
                    "git can't read the work tree: {}",
                    String::from_utf8_lossy(&output.stderr).trim()
                );
            }
            Ok(str::from_utf8(&output.stdout)?.trim().to_owned())
        };
        run(&["add", "--all", "--", &format!("./{}", self.root())])?;
        let tree = run(&["write-tree", "--missing-ok"])?.parse()?;
        Ok(Some(WorkTree { tree, objects }))
    }
}
