//! Which branch of a repository is published.

use std::fmt;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{
    Repository,
    settings::{SETTINGS_FILE, published_branch},
};
use crate::domain::ObjectId;

const LOCAL: &str = "refs/heads/";
const ORIGIN: &str = "refs/remotes/origin/";
const USUAL: [&str; 2] = ["main", "master"];

/// A branch, by the full name of its ref.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Branch(String);

impl Branch {
    pub(super) fn new(full_name: impl Into<String>) -> Self {
        Self(full_name.into())
    }

    /// Whether it stands for whatever is checked out.
    pub(crate) fn is_head(&self) -> bool {
        self.0 == "HEAD"
    }

    pub(super) fn full_name(&self) -> &str {
        &self.0
    }

    /// The name that it has in every clone, and in the repository that they were cloned from.
    pub(crate) fn name(&self) -> &str {
        let short = [LOCAL, ORIGIN].map(|prefix| self.0.strip_prefix(prefix));
        short.into_iter().flatten().next().unwrap_or(&self.0)
    }
}

/// This text is part of the name of a client's cached index. Under another name, the index that
/// is there would never be opened again, and would keep versions that are removed later.
impl fmt::Debug for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How the branch to publish is found.
#[derive(Clone, Debug)]
pub(crate) enum BranchChoice {
    /// The user named it.
    Named(String),
    /// A data folder has followed it so far. If it is gone, no other takes its place.
    Remembered(Branch),
    /// The one that the default branch's settings name, or else the default branch, or else the current one.
    Default,
    /// As `Default`, unless a data folder's last commit shows that it followed the current one.
    Continuing(ObjectId),
    /// The one that `HEAD` is on.
    Current,
}

impl Repository {
    pub(crate) fn branch(&self, choice: &BranchChoice) -> Result<Branch> {
        let git = self.open()?;
        match choice {
            BranchChoice::Named(name) => find(&git, name)
                .or_else(|| is_unborn(&git).then(|| Branch(format!("{LOCAL}{name}"))))
                .with_context(|| format!("there is no branch `{name}`; see `git branch --all`")),
            BranchChoice::Remembered(branch) if branch.is_head() => only_choice(&git)
                .ok()
                .filter(Branch::is_head)
                .context("the data folder followed a detached HEAD, and now there are branches; pass --branch"),
            BranchChoice::Remembered(branch) if exists(&git, branch) => Ok(branch.clone()),
            BranchChoice::Remembered(branch) => {
                Ok(find(&git, branch.name()).unwrap_or_else(|| branch.clone()))
            }
            BranchChoice::Default => self.published(&git)?.map_or_else(|| only_choice(&git), Ok),
            BranchChoice::Continuing(last) => self.continuing(&git, *last),
            BranchChoice::Current => current(&git),
        }
    }

    fn published(&self, git: &git2::Repository) -> Result<Option<Branch>> {
        let Some(default) = default(git)? else {
            return Ok(None);
        };
        let named = match self.commit(&default.0)? {
            Some(tip) => published_branch(&self.objects()?, tip, self.root())?,
            None => None,
        };
        (named.map_or(Ok(default), |name| self.branch(&BranchChoice::Named(name))))
            .map(Some)
            .with_context(|| format!("can't follow the `branch` in {SETTINGS_FILE}"))
    }

    /// Which branch a data folder that names none followed up to the commit `last`.
    fn continuing(&self, git: &git2::Repository, last: ObjectId) -> Result<Branch> {
        let default = self.branch(&BranchChoice::Default)?;
        let current = current(git)
            .ok()
            .filter(|it| !it.is_head() && *it != default);
        let Some(current) = current else {
            return Ok(default);
        };
        let objects = self.objects()?;
        let ahead = |branch: &Branch| anyhow::Ok(objects.distance(self.commit(&branch.0)?, last)?);
        match (ahead(&current)?, ahead(&default)?) {
            (Some(_), None) => Ok(current),
            (Some(_), Some(_)) if is_lasting_branch(current.name()) => Ok(current),
            // It may be a branch that releases lag on, or one that was made for a draft.
            (Some(0), Some(1..)) => bail!(
                "the data folder may have followed `{current}` or `{default}`; pass --branch once, and it remembers"
            ),
            _ => Ok(default),
        }
    }
}

/// Whether teams publish from a branch of that name, and keep no drafts on it.
pub(crate) fn is_lasting_branch(name: &str) -> bool {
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
    USUAL.contains(&name) || OTHERS.contains(&name)
}

/// The branch to follow where there is no default one. A detached `HEAD` goes wherever the next
/// checkout does, so it is followed only in a repository that has no branch.
fn only_choice(git: &git2::Repository) -> Result<Branch> {
    let current = current(git)?;
    if !current.is_head() {
        return Ok(current);
    }
    let mut local = git.references_glob(&format!("{LOCAL}*"))?;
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
    [LOCAL, ORIGIN, "refs/remotes/", ""]
        .map(|prefix| Branch(format!("{prefix}{name}")))
        .into_iter()
        .find(|branch| exists(git, branch))
}

/// The branch that the symbolic ref `name` points to.
fn target(git: &git2::Repository, name: &str) -> Result<Option<Branch>> {
    let reference = match git.find_reference(name) {
        Err(error) if error.code() == git2::ErrorCode::NotFound => return Ok(None),
        found => found?,
    };
    let target = reference.symbolic_target_bytes().map(str::from_utf8);
    let target = (target.transpose()).context("a branch's name is not UTF-8; rename it")?;
    Ok(target.map(Branch::new))
}

/// In a bare repository `HEAD` names the default branch. In a clone it only says what is checked out.
fn default(git: &git2::Repository) -> Result<Option<Branch>> {
    let head = target(git, "HEAD")?;
    let of_origin = target(git, &format!("{ORIGIN}HEAD"))?;
    let stated = [head.clone().filter(|_| git.is_bare()), of_origin];
    let usual_head = head.filter(|it| USUAL.contains(&it.name()));
    let candidates = stated.iter().chain([&usual_head]).flatten();
    let mut names = candidates.map(Branch::name).chain(USUAL);
    Ok(names.find_map(|name| find(git, name)))
}

fn current(git: &git2::Repository) -> Result<Branch> {
    let head = target(git, "HEAD")?.unwrap_or_else(|| Branch::new("HEAD"));
    if exists(git, &head) || is_unborn(git) {
        return Ok(head);
    }
    // A bare repository's HEAD often names a default branch that nobody pushed.
    default(git)?.with_context(|| format!("HEAD is on {head}, which has no commits; pass --branch"))
}

fn is_unborn(git: &git2::Repository) -> bool {
    git.references()
        .is_ok_and(|mut references| references.next().is_none())
}
