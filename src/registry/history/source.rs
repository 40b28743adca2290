//! Defines the places that a registry's files can come from.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use charthouse_core::ObjectId;

use super::{Branch, BranchChoice, Objects, Remote, Repository, SourceHead, uncommitted};

/// Something that can be indexed.
///
/// The client's cache key is made from the `Debug` text of this type, so renaming a variant, a
/// field or a type inside it abandons existing caches.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// A branch of a repository on this machine.
    Git {
        repository: Repository,
        branch: Branch,
    },
    /// A remote repository, which is fetched each time its head commit is requested.
    Remote(Arc<Remote>),
    /// Files as they are on disk, with no history.
    Disk(PathBuf),
    /// The example registry that is built into the program.
    Demo,
}

impl Source {
    /// Returns the repository that contains `path`.
    pub(crate) fn repository(path: &Path) -> Result<Repository> {
        Repository::discover(path)?.with_context(|| {
            let (shown_path, advice) = (path.display(), advice_for(path));
            format!("{shown_path} is not in a git repository; {advice}")
        })
    }

    /// Returns a source for a branch of the repository that contains `path`.
    pub(crate) fn git(path: &Path, choice: &BranchChoice) -> Result<Self> {
        let repository = Self::repository(path)?;
        let branch = repository.branch(choice)?;
        if let Some(commit) = repository.commit(branch.full_name())? {
            let objects = repository.objects()?;
            let root = objects.find(objects.commit(commit)?.tree, repository.root())?;
            if root.and_then(|node| node.as_tree()).is_none() {
                let (shown_path, advice) = (path.display(), advice_for(path));
                bail!("{shown_path} is not a folder on the branch {branch}; {advice}");
            }
        }
        Ok(Self::Git { repository, branch })
    }

    pub(crate) fn disk(path: &Path) -> Result<Self> {
        match path.canonicalize() {
            Ok(folder) if folder.is_dir() => Ok(Self::Disk(folder)),
            _ => bail!("{} is not a folder; check the path", path.display()),
        }
    }

    /// Returns whether the source has a history, so that versions can be compared with their first
    /// contents.
    pub(crate) fn has_history(&self) -> bool {
        matches!(self, Self::Git { .. } | Self::Remote(_))
    }

    pub(crate) fn head(&self) -> Result<SourceHead> {
        let without_history = |commit: &dyn Fn(&Objects) -> Result<ObjectId>| {
            let objects = Objects::new(Vec::new());
            let commit = Some(commit(&objects)?);
            Ok(SourceHead {
                objects,
                commit,
                branch: None,
                root: String::new(),
            })
        };
        match self {
            Self::Git { repository, branch } => Ok(SourceHead {
                commit: repository.commit(branch.full_name())?,
                branch: Some(branch.clone()),
                objects: repository.objects()?,
                root: repository.root().to_owned(),
            }),
            Self::Remote(remote) => remote.fetch_head(),
            Self::Disk(folder) => {
                without_history(&|objects| uncommitted::commit_disk(objects, folder))
            }
            Self::Demo => without_history(&uncommitted::commit_demo),
        }
    }
}

fn advice_for(path: &Path) -> &'static str {
    match path.exists() {
        true => "commit it, or pass --preview to serve the files as they are",
        false => "check the path",
    }
}
