//! Lists the branches of a remote repository.

use anyhow::{Context, Result};
use charthouse_core::ObjectId;

use super::git::GitRunner;
use crate::registry::history::branch::{Branch, find_default};

/// A branch of a remote, with the commit that it had when it was listed.
pub(crate) struct RemoteBranch {
    pub(crate) branch: Branch,
    pub(crate) head: ObjectId,
}

/// The branches that a remote had at one moment.
#[derive(Default)]
pub(crate) struct RemoteBranches {
    branches: Vec<RemoteBranch>,
    /// The full name of the branch that the remote's `HEAD` names.
    declared_default: Option<String>,
}

impl RemoteBranches {
    pub(super) fn list(git: &GitRunner) -> Result<Self> {
        let url = git.address.url();
        let text = git.run(&["ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*"])?;
        let mut listed = Self::default();
        for (value, name) in text.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: ") {
                Some(target) if name == "HEAD" => listed.declared_default = Some(target.to_owned()),
                None if name.starts_with("refs/heads/") => listed.branches.push(RemoteBranch {
                    branch: Branch::new(name),
                    head: (value.parse().ok()).context(
                        "it is a SHA-256 repository, which Charthouse can't read; use a SHA-1 one",
                    )?,
                }),
                _ => {}
            }
        }
        Ok(listed)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.branches.is_empty()
    }

    /// Finds a branch by its short or its full name.
    pub(crate) fn find(&self, name: &str) -> Option<&RemoteBranch> {
        (self.branches.iter())
            .find(|listed| listed.branch.name() == name || listed.branch.full_name() == name)
    }

    pub(crate) fn default_branch(&self) -> Option<&RemoteBranch> {
        find_default(self.declared_default.as_deref(), |name| self.find(name))
    }
}
