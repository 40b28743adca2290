//! Follows remote repositories, and pushes to them. The `git` program does the transfers, because
//! it has the user's credentials.

mod address;
mod branches;
mod git;
mod mirror;
mod new_tree;
mod temporary_clone;

use std::time::Duration;

pub(super) use address::Address;
use anyhow::{Result, ensure};
pub(crate) use branches::RemoteBranches;
use charthouse_core::ObjectId;
pub(super) use git::{error_message, isolate};
pub(crate) use mirror::Mirror;
pub(crate) use new_tree::FileEdit;
use parking_lot::Mutex;
pub(crate) use temporary_clone::{PushResult, TemporaryClone};

use super::{Branch, BranchChoice, SourceHead};

/// Each fetch that brings commits adds a pack or loose objects, and those slow down reading.
const FETCHES_BETWEEN_REPACKS: usize = 32;

/// One branch of a remote repository, followed through a private mirror.
pub(crate) struct Remote {
    mirror: Mirror,
    /// The path of the registry's root in the repository.
    root: String,
    requested_branch: Option<String>,
    time_limit: Duration,
    state: Mutex<FetchState>,
}

#[derive(Default)]
struct FetchState {
    /// The branch's full name, known after the first fetch.
    branch: Option<String>,
    /// The last commit that was checked to contain the registry's root.
    checked_commit: Option<ObjectId>,
    /// The head commit at the last garbage collection.
    collected_at: Option<ObjectId>,
    /// The number of fetches that brought new commits since the last repack.
    fetches: usize,
    /// Whether a fetch or repack has failed, which may have left unreachable objects.
    has_failed: bool,
}

impl Remote {
    /// Creates the remote without fetching. The branch is chosen at the first fetch, and the branch
    /// that the remote has checked out counts as its default.
    pub(crate) fn new(
        mirror: Mirror,
        root: &str,
        choice: &BranchChoice,
        time_limit: Duration,
    ) -> Self {
        Self {
            mirror,
            root: root.trim_matches('/').to_owned(),
            requested_branch: match choice {
                BranchChoice::Named(name) => Some(name.clone()),
                BranchChoice::Remembered(branch) => Some(branch.name().to_owned()),
                BranchChoice::Default | BranchChoice::Continuing(_) | BranchChoice::Current => None,
            },
            time_limit,
            state: Mutex::default(),
        }
    }

    /// Returns the URL without its credentials.
    pub(super) fn url(&self) -> &str {
        self.mirror.url()
    }

    /// Stops each running git once `is_cancelled` returns true. Only the first call has an effect.
    pub(crate) fn cancel_when(&self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) {
        drop(self.mirror.is_cancelled.set(Box::new(is_cancelled)));
    }

    pub(super) fn fetch_head(&self) -> Result<SourceHead> {
        let state = &mut *self.state.lock();
        let fetched = match &state.branch {
            Some(branch) => self.mirror.fetch(branch, self.time_limit),
            None => (self.mirror.choose_and_fetch(
                self.requested_branch.as_deref(),
                &self.root,
                self.time_limit,
            ))
            .map(|branch| state.branch = branch),
        };
        fetched.inspect_err(|_| state.has_failed = true)?;
        let (objects, commit) = (self.mirror.objects()?, self.mirror.commit());
        if let Some(new) = commit.filter(|_| commit != state.checked_commit) {
            let root = objects.find(objects.commit(new)?.tree, &self.root)?;
            ensure!(
                root.and_then(|node| node.as_tree()).is_some(),
                "{} is not a folder of commit {new:.12}; check the path",
                self.root
            );
            state.checked_commit = commit;
        }
        Ok(SourceHead {
            objects,
            commit,
            branch: state.branch.clone().map(Branch::new),
            root: self.root.clone(),
        })
    }

    /// Deletes the objects that a force-push left behind, and repacks periodically. No
    /// [`SourceHead`] of this remote may be in use.
    pub(crate) fn collect_garbage(&self) -> Result<()> {
        let state = &mut *self.state.lock();
        let commit = self.mirror.commit();
        if commit == state.collected_at {
            return Ok(());
        }
        state.fetches += 1;
        let was_rewritten = |last| !self.mirror.descends_from(last, self.time_limit);
        let last = std::mem::replace(&mut state.collected_at, commit);
        if state.has_failed
            || state.fetches >= FETCHES_BETWEEN_REPACKS
            || last.is_some_and(was_rewritten)
        {
            let repacked = self.mirror.repack(self.time_limit);
            (state.fetches, state.has_failed) = (0, repacked.is_err());
            repacked?;
        }
        Ok(())
    }
}
