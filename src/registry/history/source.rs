//! Defines the places that a registry's files can come from.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use charthouse_core::ObjectId;

use super::{
    Branch, BranchChoice, Objects, Remote, Repository, SourceHead, preview::Preview, uncommitted,
};

/// Something that can be indexed.
#[derive(Clone)]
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
    /// A repository's history, followed by its files as they are on disk.
    Preview(Arc<Preview>),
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
        existing_folder(path).map(Self::Disk)
    }

    /// Returns a source for the files at `path`, on top of their history if they have one.
    pub(crate) fn preview(path: &Path) -> Result<Self> {
        let folder = existing_folder(path)?;
        let preview = Preview::open(folder.clone()).unwrap_or_else(|error| {
            tracing::warn!(
                "the preview has only the files on disk, without their history: {error:#}"
            );
            None
        });
        Ok(preview.map_or(Self::Disk(folder), |preview| Self::Preview(preview.into())))
    }

    /// Returns whether the source has a history that fixes the contents of each version.
    pub(crate) fn has_history(&self) -> bool {
        matches!(self, Self::Git { .. } | Self::Remote(_))
    }

    /// Returns the text whose digest names a client's cached index of this source.
    ///
    /// This is a stored format. If it changed, an existing index would never be opened again, and
    /// would keep the files of versions that are removed later.
    pub(crate) fn cache_key(&self) -> String {
        match self {
            Self::Git { repository, branch } => format!(
                "Git {{ repository: Repository {{ git_dir: {:?}, root: {:?} }}, branch: {:?} }}",
                repository.git_dir,
                repository.root,
                branch.full_name()
            ),
            Self::Remote(_) => "Remote(Remote { .. })".to_owned(),
            Self::Disk(folder) => format!("Disk({folder:?})"),
            Self::Preview(preview) => format!("Preview({:?})", preview.folder),
            Self::Demo => "Demo".to_owned(),
        }
    }

    /// Returns the repository's URL without its credentials, or a text that has its path.
    pub(crate) fn location(&self) -> String {
        match self {
            Self::Remote(remote) => remote.url().to_owned(),
            _ => self.cache_key(),
        }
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
            Self::Preview(preview) => preview.head(),
            Self::Demo => without_history(&uncommitted::commit_demo),
        }
    }
}

fn existing_folder(path: &Path) -> Result<PathBuf> {
    match path.canonicalize() {
        Ok(folder) if folder.is_dir() => Ok(folder),
        _ => bail!("{} is not a folder; check the path", path.display()),
    }
}

fn advice_for(path: &Path) -> &'static str {
    match path.exists() {
        true => "commit it, or pass --preview to serve the files as they are",
        false => "check the path",
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::registry::history::Mirror;

    #[test]
    fn cache_keys_never_change() {
        let git = Source::Git {
            repository: Repository {
                git_dir: "/home/zoë/\"charts\"/.git/".into(),
                root: "my registry".to_owned(),
                cloned_from: None,
            },
            branch: Branch::new("refs/heads/main"),
        };
        let mirror = Mirror::new("file:///charts.git", "/mirror".into()).unwrap();
        let remote = Remote::new(mirror, "", &BranchChoice::Default, Duration::ZERO);
        for (source, key) in [
            (
                git,
                r#"Git { repository: Repository { git_dir: "/home/zoë/\"charts\"/.git/", root: "my registry" }, branch: "refs/heads/main" }"#,
            ),
            (Source::Remote(Arc::new(remote)), "Remote(Remote { .. })"),
            (Source::Disk("/a\\b c".into()), r#"Disk("/a\\b c")"#),
            (Source::Demo, "Demo"),
        ] {
            assert_eq!(source.cache_key(), key);
        }
    }
}
