//! Decides which branch of a repository is published.

use std::fmt;

use anyhow::{Context, Result, bail};
use charthouse_core::ObjectId;
use serde::{Deserialize, Serialize};

use super::{
    Repository,
    settings::{SETTINGS_FILE, published_branch},
};

const LOCAL_PREFIX: &str = "refs/heads/";
const ORIGIN_PREFIX: &str = "refs/remotes/origin/";
const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

/// A branch, identified by the full name of its ref.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Branch(String);

impl Branch {
    pub(super) fn new(full_name: impl Into<String>) -> Self {
        Self(full_name.into())
    }

    /// Returns whether this is `HEAD` itself, which stands for whatever is checked out.
    pub(crate) fn is_detached_head(&self) -> bool {
        self.0 == "HEAD"
    }

    pub(super) fn full_name(&self) -> &str {
        &self.0
    }

    /// Returns the short name, which is the same in every clone and in the original repository.
    pub(crate) fn name(&self) -> &str {
        let short = [LOCAL_PREFIX, ORIGIN_PREFIX].map(|prefix| self.0.strip_prefix(prefix));
        short.into_iter().flatten().next().unwrap_or(&self.0)
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How to choose the published branch.
#[derive(Clone, Debug)]
pub(crate) enum BranchChoice {
    /// The user named the branch.
    Named(String),
    /// A data folder has followed this branch so far. If it was deleted, no other branch replaces
    /// it.
    Remembered(Branch),
    /// The branch named in the default branch's settings, or else the default branch, or else the
    /// current one.
    Default,
    /// Like `Default`, unless a data folder's last commit shows that it followed the current
    /// branch.
    Continuing(ObjectId),
    /// The branch that is checked out.
    Current,
}

impl Repository {
    pub(crate) fn branch(&self, choice: &BranchChoice) -> Result<Branch> {
        let git = self.open()?;
        match choice {
            BranchChoice::Named(name) => find(&git, name)
                .or_else(|| is_unborn(&git).then(|| Branch(format!("{LOCAL_PREFIX}{name}"))))
                .with_context(|| format!("there is no branch `{name}`; see `git branch --all`")),
            BranchChoice::Remembered(branch) if branch.is_detached_head() => fallback_branch(&git)
                .ok()
                .filter(Branch::is_detached_head)
                .context("the data folder followed a detached HEAD, and now there are branches; pass --branch"),
            BranchChoice::Remembered(branch) if exists(&git, branch) => Ok(branch.clone()),
            BranchChoice::Remembered(branch) => {
                Ok(find(&git, branch.name()).unwrap_or_else(|| branch.clone()))
            }
            BranchChoice::Default => self.published_or_default(&git)?.map_or_else(|| fallback_branch(&git), Ok),
            BranchChoice::Continuing(last) => self.previously_followed(&git, *last),
            BranchChoice::Current => current(&git),
        }
    }

    /// Returns the default branch if the repository declares one that exists. Unlike
    /// [`BranchChoice::Default`], this never guesses from the names of the branches.
    pub(crate) fn declared_default_branch(&self) -> Result<Option<Branch>> {
        let git = self.open()?;
        let mut declared = declared_defaults(&git)?.into_iter().flatten();
        Ok(declared.find_map(|branch| find(&git, branch.name())))
    }

    fn published_or_default(&self, git: &git2::Repository) -> Result<Option<Branch>> {
        let Some(default) = default(git)? else {
            return Ok(None);
        };
        let named = match self.commit(&default.0)? {
            Some(head) => published_branch(&self.objects()?, head, self.root())?,
            None => None,
        };
        (named.map_or(Ok(default), |name| self.branch(&BranchChoice::Named(name))))
            .map(Some)
            .with_context(|| format!("can't follow the `branch` in {SETTINGS_FILE}"))
    }

    /// Works out which branch a data folder followed up to the commit `last`, if the folder doesn't
    /// record its branch.
    fn previously_followed(&self, git: &git2::Repository, last: ObjectId) -> Result<Branch> {
        let default = self.branch(&BranchChoice::Default)?;
        let current = current(git)
            .ok()
            .filter(|branch| !branch.is_detached_head() && *branch != default);
        let Some(current) = current else {
            return Ok(default);
        };
        let objects = self.objects()?;
        let commits_ahead = |branch: &Branch| {
            anyhow::Ok(objects.first_parent_distance(self.commit(&branch.0)?, last)?)
        };
        match (commits_ahead(&current)?, commits_ahead(&default)?) {
            (Some(_), None) => Ok(current),
            (Some(_), Some(_)) if is_long_lived_branch(current.name()) => Ok(current),
            // The current branch may be a release branch that lags behind, or a new feature branch.
            (Some(0), Some(1..)) => bail!(
                "the data folder may have followed `{current}` or `{default}`; pass --branch once, and the choice is saved"
            ),
            _ => Ok(default),
        }
    }
}

/// Returns whether `name` is usual for a branch that teams publish from and keep no unfinished work
/// on.
pub(crate) fn is_long_lived_branch(name: &str) -> bool {
    const OTHERS: [&str; 9] = [
        "release",
        "releases",
        "stable",
        "production",
        "prod",
        "publish",
        "published",
        "live",
        "trunk",
    ];
    USUAL_DEFAULTS.contains(&name) || OTHERS.contains(&name)
}

/// Returns the first branch that `find` knows, among the `declared` defaults and then the usual
/// ones. A bare repository's `HEAD` often names a default branch that was never pushed.
pub(super) fn find_default<'a, T>(
    declared: impl IntoIterator<Item = &'a str>,
    find: impl FnMut(&'a str) -> Option<T>,
) -> Option<T> {
    declared.into_iter().chain(USUAL_DEFAULTS).find_map(find)
}

/// Returns the branch to follow if there is no default branch. A detached `HEAD` moves with each
/// checkout, so it is followed only in a repository that has no branches.
fn fallback_branch(git: &git2::Repository) -> Result<Branch> {
    let current = current(git)?;
    if !current.is_detached_head() {
        return Ok(current);
    }
    let mut local = git.references_glob(&format!("{LOCAL_PREFIX}*"))?;
    match local.names().collect::<Result<Vec<_>, _>>()?[..] {
        [] => Ok(current),
        [only] => Ok(Branch::new(only)),
        _ => bail!("HEAD is on no branch, and there is no default one; pass --branch"),
    }
}

fn exists(git: &git2::Repository, branch: &Branch) -> bool {
    git.find_reference(&branch.0).is_ok()
}

fn find(git: &git2::Repository, name: &str) -> Option<Branch> {
    [LOCAL_PREFIX, ORIGIN_PREFIX, "refs/remotes/", ""]
        .map(|prefix| Branch(format!("{prefix}{name}")))
        .into_iter()
        .find(|branch| exists(git, branch))
}

/// Returns the branch that the symbolic ref `name` points to.
fn symbolic_target(git: &git2::Repository, name: &str) -> Result<Option<Branch>> {
    let reference = match git.find_reference(name) {
        Err(error) if error.code() == git2::ErrorCode::NotFound => return Ok(None),
        found => found?,
    };
    let target = reference.symbolic_target_bytes().map(str::from_utf8);
    let target = (target.transpose()).context("a branch's name is not UTF-8; rename it")?;
    Ok(target.map(Branch::new))
}

/// Returns the branches that the repository declares as its default. In a bare repository `HEAD`
/// names one, but in a clone `HEAD` only says what is checked out.
fn declared_defaults(git: &git2::Repository) -> Result<[Option<Branch>; 2]> {
    Ok([
        symbolic_target(git, "HEAD")?.filter(|_| git.is_bare()),
        symbolic_target(git, &format!("{ORIGIN_PREFIX}HEAD"))?,
    ])
}

fn default(git: &git2::Repository) -> Result<Option<Branch>> {
    let (declared, head) = (declared_defaults(git)?, symbolic_target(git, "HEAD")?);
    let usual_head = head.filter(|branch| USUAL_DEFAULTS.contains(&branch.name()));
    let candidates = declared.iter().chain([&usual_head]).flatten();
    Ok(find_default(candidates.map(Branch::name), |name| {
        find(git, name)
    }))
}

fn current(git: &git2::Repository) -> Result<Branch> {
    let head = symbolic_target(git, "HEAD")?.unwrap_or_else(|| Branch::new("HEAD"));
    if exists(git, &head) || is_unborn(git) {
        return Ok(head);
    }
    default(git)?.with_context(|| format!("HEAD is on {head}, which has no commits; pass --branch"))
}

fn is_unborn(git: &git2::Repository) -> bool {
    git.references()
        .is_ok_and(|mut references| references.next().is_none())
}
