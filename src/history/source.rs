//! Where a registry's files come from.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};

use super::{Branch, BranchChoice, Objects, Remote, Repository, loose};
use crate::domain::ObjectId;

/// Something that can be indexed.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// A branch of a repository on this machine.
    Git {
        repository: Repository,
        branch: Branch,
    },
    /// A repository elsewhere, which is fetched for each tip.
    Remote(Arc<Remote>),
    /// Files as they are on disk, with no history.
    Disk(PathBuf),
    /// The example registry that is built into the program.
    Demo,
}

/// A source at one moment.
pub(crate) struct Tip {
    pub(crate) objects: Objects,
    /// `None` before the first commit.
    pub(crate) commit: Option<ObjectId>,
    /// `None` for files without a history.
    pub(crate) branch: Option<Branch>,
    /// The registry's folder in each commit.
    pub(crate) root: String,
}

impl Source {
    /// The repository that holds `path`.
    pub(crate) fn repository(path: &Path) -> Result<Repository> {
        Repository::discover(path)?.with_context(|| {
            let (shown, advice) = (path.display(), advice(path));
            format!("{shown} is not in a git repository; {advice}")
        })
    }

    /// A branch of the repository that holds `path`.
    pub(crate) fn git(path: &Path, choice: &BranchChoice) -> Result<Self> {
        let repository = Self::repository(path)?;
        let branch = repository.branch(choice)?;
        if let Some(commit) = repository.commit(branch.full_name())? {
            let objects = repository.objects()?;
            let root = objects.find(objects.commit(commit)?.tree, repository.root())?;
            if root.and_then(|node| node.as_tree()).is_none() {
                let (shown, advice) = (path.display(), advice(path));
                bail!("{shown} is not a folder on the branch {branch}; {advice}");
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

    /// Whether one tip follows from the last, so that versions can be held to what they were.
    pub(crate) fn has_history(&self) -> bool {
        matches!(self, Self::Git { .. } | Self::Remote(_))
    }

    pub(crate) fn tip(&self) -> Result<Tip> {
        let loose_tip = |commit: &dyn Fn(&Objects) -> Result<ObjectId>| {
            let objects = Objects::new(Vec::new());
            let commit = Some(commit(&objects)?);
            Ok(Tip {
                objects,
                commit,
                branch: None,
                root: String::new(),
            })
        };
        match self {
            Self::Git { repository, branch } => Ok(Tip {
                commit: repository.commit(branch.full_name())?,
                branch: Some(branch.clone()),
                objects: repository.objects()?,
                root: repository.root().to_owned(),
            }),
            Self::Remote(remote) => remote.tip(),
            Self::Disk(folder) => loose_tip(&|objects| loose::commit_disk(objects, folder)),
            Self::Demo => loose_tip(&loose::commit_demo),
        }
    }
}

fn advice(path: &Path) -> &'static str {
    match path.exists() {
        true => "commit it, or pass --preview to serve the files as they are",
        false => "check the path",
    }
}
