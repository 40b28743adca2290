//! Finding a git repository, the registry's root in it, and its branches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::objects::{Objects, object_id};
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

    /// Opens the repository afresh, so that nothing that libgit2 caches can be stale.
    fn open(&self) -> Result<git2::Repository> {
        let git = git2::Repository::open(&self.git_dir).map_err(|e| explain(&self.git_dir, &e))?;
        if git.is_shallow() {
            bail!(
                "this is a shallow clone, so it can't tell what each version first held; run \
                 `git fetch --unshallow` (in GitHub Actions set `fetch-depth: 0`, in GitLab CI \
                 `GIT_DEPTH: 0`)"
            );
        }
        Ok(git)
    }

    pub(crate) fn objects(&self) -> Result<Objects> {
        let folder = self.open()?.commondir().join("objects");
        let folder = folder
            .to_str()
            .context("the repository's path is not UTF-8; move it")?;
        Ok(Objects::new(vec![folder.to_owned()]))
    }

    /// The full name of the branch to publish: `wanted`, or else the one that `HEAD` is on.
    pub(crate) fn branch(&self, wanted: Option<&str>) -> Result<String> {
        let git = self.open()?;
        let exists = |name: &String| git.find_reference(name).is_ok();
        if let Some(wanted) = wanted {
            let places = ["refs/heads/", "refs/remotes/origin/", "refs/remotes/", ""];
            return (places
                .iter()
                .map(|place| format!("{place}{wanted}"))
                .find(exists))
            .or_else(|| is_unborn(&git).then(|| format!("refs/heads/{wanted}")))
            .with_context(|| format!("there is no branch `{wanted}`; see `git branch --all`"));
        }
        let head = git.find_reference("HEAD")?;
        let current = String::from_utf8_lossy(head.symbolic_target_bytes().unwrap_or(b"HEAD"));
        // A bare repository's HEAD often names a default branch that nobody pushed.
        let candidates = [&current, "refs/heads/main", "refs/heads/master"].map(str::to_owned);
        (candidates.into_iter().find(exists))
            .or_else(|| is_unborn(&git).then(|| current.to_string()))
            .with_context(|| format!("HEAD is on {current}, which has no commits; pass --branch"))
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

fn is_unborn(git: &git2::Repository) -> bool {
    git.references()
        .is_ok_and(|mut references| references.next().is_none())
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
