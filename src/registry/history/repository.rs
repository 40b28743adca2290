//! Finds and opens a git repository, and locates the registry's root in it.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};
use charthouse_core::ObjectId;
use tempfile::TempDir;

use super::{
    objects::{Objects, object_id},
    ownership::{discover_git, open_git},
    partial::Promisor,
    remote::Address,
};

/// A local repository, and the folder in it that is the registry's root.
#[derive(Clone, Debug)]
pub(crate) struct Repository {
    pub(super) git_dir: PathBuf,
    /// Either empty, or a path with no leading or trailing slash.
    pub(super) root: String,
    /// The remote of a temporary clone, whose credentials are not in git's configuration.
    pub(super) cloned_from: Option<Arc<Address>>,
}

/// The tree that `git add --all` would stage. Its new objects are in a temporary folder.
pub(crate) struct WorkTree {
    pub(crate) tree: ObjectId,
    pub(super) objects: TempDir,
}

/// A shallow clone is missing the commits that added its versions.
#[derive(Debug, thiserror::Error)]
pub(super) enum ShallowCloneError {
    #[error(
        "this is {SHALLOW_CLONE} (in GitHub Actions set `fetch-depth: 0`, in GitLab CI `GIT_DEPTH: 0`)"
    )]
    Local,
    #[error("it is {SHALLOW_CLONE} there")]
    Remote,
}

const SHALLOW_CLONE: &str = "a shallow clone, so the original contents of each version are unknown; run `git fetch --unshallow`";

impl Repository {
    /// Returns the repository that contains `path`, if there is one.
    ///
    /// `path` need not exist on disk: `charts.git/registry` names a folder in a bare repository.
    pub(crate) fn discover(path: &Path) -> Result<Option<Self>> {
        let absolute = std::path::absolute(path)?;
        let existing = absolute
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(&absolute);
        let real = existing.canonicalize()?;
        let git = match discover_git(&real) {
            Ok(git) => git,
            Err(error) if error.code() == git2::ErrorCode::NotFound => return Ok(None),
            Err(error) => return Err(open_error(path, &error)),
        };
        let top_level = git.workdir().unwrap_or(git.path()).canonicalize()?;
        let inside = match real.strip_prefix(&top_level) {
            Ok(inside) if !real.starts_with(git.path().canonicalize()?) || git.is_bare() => inside,
            _ => Path::new(""),
        };
        let inside = inside.join(absolute.strip_prefix(existing)?);
        let segments: Option<Vec<&str>> = inside.iter().map(|segment| segment.to_str()).collect();
        Ok(Some(Self {
            git_dir: git.path().to_owned(),
            root: segments
                .context("the registry's path is not UTF-8; rename it")?
                .join("/"),
            cloned_from: None,
        }))
    }

    pub(crate) fn root(&self) -> &str {
        &self.root
    }

    /// Returns a path that identifies the registry on this machine, and is the same from every
    /// linked worktree.
    pub(crate) fn location(&self) -> Result<PathBuf> {
        Ok(self.open()?.commondir().canonicalize()?.join(&self.root))
    }

    /// Opens the repository again, so that nothing cached by libgit2 can be stale.
    pub(super) fn open(&self) -> Result<git2::Repository> {
        let git = open_git(&self.git_dir).map_err(|error| open_error(&self.git_dir, &error))?;
        let database = git.odb()?;
        hook_object_folders(&git)
            .iter()
            .try_for_each(|folder| database.add_disk_alternate(folder))?;
        drop(database);
        // libgit2 does not look for this file in the folder that a linked worktree shares with its
        // clone.
        if (git.commondir().join("shallow").metadata()).is_ok_and(|file| file.len() > 0) {
            bail!(ShallowCloneError::Local);
        }
        Ok(git)
    }

    pub(super) fn object_folders(&self) -> Result<Vec<String>> {
        let git = self.open()?;
        Ok([path_to_string(&git.commondir().join("objects"))?]
            .into_iter()
            .chain(hook_object_folders(&git))
            .collect())
    }

    pub(crate) fn objects(&self) -> Result<Objects> {
        self.objects_with(None)
    }

    pub(crate) fn objects_with(&self, work_tree: Option<&WorkTree>) -> Result<Objects> {
        let mut folders = self.object_folders()?;
        folders.extend(
            work_tree
                .map(|staged| path_to_string(staged.objects.path()))
                .transpose()?,
        );
        let promisor = Promisor::find(&self.open()?, &self.root, self.cloned_from.clone())?;
        Ok(Objects::new(folders).with_fetcher(promisor))
    }

    pub(crate) fn has_one_branch(&self) -> Result<bool> {
        Ok(self
            .open()?
            .branches(Some(git2::BranchType::Local))?
            .count()
            == 1)
    }

    /// Returns the commit that `revision` names, or `None` if nothing has that name.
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

pub(super) fn path_to_string(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .with_context(|| format!("{} is not UTF-8; rename it", path.display()));
    text.map(str::to_owned)
}

/// Returns the folders that have the objects of a push while a `pre-receive` hook checks it. They
/// count only for the repository that the hook runs in.
fn hook_object_folders(git: &git2::Repository) -> Vec<String> {
    let alternates = env::var_os("GIT_ALTERNATE_OBJECT_DIRECTORIES").unwrap_or_default();
    let folders: Vec<PathBuf> = (env::var_os("GIT_OBJECT_DIRECTORY")
        .map(PathBuf::from)
        .into_iter())
    .chain(env::split_paths(&alternates))
    .filter_map(|folder| folder.canonicalize().ok())
    .collect();
    let Ok(own) = git.commondir().canonicalize() else {
        return Vec::new();
    };
    // GitLab keeps some pushes outside the repository, and then names it only as an alternate.
    if !folders.iter().any(|folder| folder.starts_with(&own)) {
        return Vec::new();
    }
    (folders
        .iter()
        .filter(|folder| **folder != own.join("objects")))
    .filter_map(|folder| path_to_string(folder).ok())
    .collect()
}

fn open_error(path: &Path, error: &git2::Error) -> anyhow::Error {
    let (path, reason) = (path.display(), error.message());
    if error.code() == git2::ErrorCode::Owner {
        anyhow!(
            "the repository at {path} belongs to another user; if you trust it, add its top folder \
             to git's `safe.directory`"
        )
    } else if reason.contains("refstorage") {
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
