//! Finding a git repository, the registry's root in it, and its branches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::{
    WorkTree,
    objects::{Objects, object_id},
    partial::Promisor,
};
use crate::domain::ObjectId;

/// A local repository, and the folder in it that is the registry's root.
#[derive(Clone, Debug)]
pub(crate) struct Repository {
    git_dir: PathBuf,
    /// Empty, or a path without a slash at either end.
    root: String,
}

impl Repository {
    /// The repository that holds `path`, if there is one.
    ///
    /// `path` need not be on disk: `charts.git/registry` is a folder of a bare repository.
    pub(crate) fn discover(path: &Path) -> Result<Option<Self>> {
        let absolute = std::path::absolute(path)?;
        let existing = absolute
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(&absolute);
        let real = existing.canonicalize()?;
        let git = match git2::Repository::discover(&real) {
            Ok(git) => git,
            Err(error) if error.code() == git2::ErrorCode::NotFound => return Ok(None),
            Err(error) => return Err(explain(path, &error)),
        };
        let top = git.workdir().unwrap_or(git.path()).canonicalize()?;
        let inside = match real.strip_prefix(&top) {
            Ok(inside) if !real.starts_with(git.path().canonicalize()?) || git.is_bare() => inside,
            _ => Path::new(""),
        };
        let inside = inside.join(absolute.strip_prefix(existing)?);
        let steps: Option<Vec<&str>> = inside.iter().map(|step| step.to_str()).collect();
        Ok(Some(Self {
            git_dir: git.path().to_owned(),
            root: steps
                .context("the registry's path is not UTF-8; rename it")?
                .join("/"),
        }))
    }

    pub(crate) fn root(&self) -> &str {
        &self.root
    }

    /// The registry's place on this machine, which is the same from each linked worktree.
    pub(crate) fn location(&self) -> Result<PathBuf> {
        Ok(self.open()?.commondir().canonicalize()?.join(&self.root))
    }

    /// Opens the repository afresh, so that nothing that libgit2 caches can be stale.
    pub(super) fn open(&self) -> Result<git2::Repository> {
        let git = git2::Repository::open(&self.git_dir).map_err(|e| explain(&self.git_dir, &e))?;
        let database = git.odb()?;
        quarantine(&git)
            .iter()
            .try_for_each(|folder| database.add_disk_alternate(folder))?;
        drop(database);
        // libgit2 does not look in the folder that a linked worktree shares with its clone.
        if (git.commondir().join("shallow").metadata()).is_ok_and(|it| it.len() > 0) {
            bail!(
                "this is a shallow clone, so it can't tell what each version first held; run \
                 `git fetch --unshallow` (in GitHub Actions set `fetch-depth: 0`, in GitLab CI \
                 `GIT_DEPTH: 0`)"
            );
        }
        Ok(git)
    }

    pub(super) fn object_folders(&self) -> Result<Vec<String>> {
        let git = self.open()?;
        Ok([text_of(&git.commondir().join("objects"))?]
            .into_iter()
            .chain(quarantine(&git))
            .collect())
    }

    pub(crate) fn objects(&self) -> Result<Objects> {
        self.objects_with(None)
    }

    pub(crate) fn objects_with(&self, work_tree: Option<&WorkTree>) -> Result<Objects> {
        let mut folders = self.object_folders()?;
        folders.extend(work_tree.map(|it| text_of(it.objects.path())).transpose()?);
        let promisor = Promisor::of(&self.open()?, &self.root)?;
        Ok(Objects::new(folders).supplied_by(promisor))
    }

    pub(crate) fn has_one_branch(&self) -> Result<bool> {
        Ok(self
            .open()?
            .branches(Some(git2::BranchType::Local))?
            .count()
            == 1)
    }

    /// The commit that `revision` names, or `None` if nothing has that name.
    pub(crate) fn commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let git = self.open()?;
        match git
            .revparse_single(revision)
            .and_then(|object| object.peel_to_commit())
        {
            Ok(commit) => object_id(commit.id()).map(Some),
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            Err(error) => bail!("`{revision}` is not a commit: {}", error.message()),
        }
    }
}

fn text_of(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .with_context(|| format!("{} is not UTF-8; rename it", path.display()));
    text.map(str::to_owned)
}

/// Where git holds the objects of a push while a `pre-receive` hook judges it.
fn quarantine(git: &git2::Repository) -> Option<String> {
    let folder = Path::new(&std::env::var_os("GIT_QUARANTINE_PATH")?)
        .canonicalize()
        .ok()?;
    let is_ours = folder.starts_with(git.commondir().canonicalize().ok()?);
    text_of(&folder).ok().filter(|_| is_ours)
}

fn explain(path: &Path, error: &git2::Error) -> anyhow::Error {
    let (path, reason) = (path.display(), error.message());
    if reason.contains("refstorage") {
        anyhow!(
            "{path} keeps its refs in a reftable, which Charthouse can't read; run \
             `git refs migrate --ref-format=files`"
        )
    } else if reason.contains("sha256") || reason.contains("objectformat") {
        anyhow!("{path} is a SHA-256 repository, which Charthouse can't read; use a SHA-1 one")
    } else {
        anyhow!("can't open the repository at {path}: {reason}")
    }
}
