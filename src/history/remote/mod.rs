//! Repositories elsewhere. The `git` program fetches them, since it knows the user's credentials.

mod address;
mod git;
mod mirror;

use std::{fmt, time::Duration};

pub(crate) use address::redact;
pub(super) use address::scrub_urls;
use anyhow::{Result, ensure};
pub(super) use git::{complaint, isolate};
pub(crate) use mirror::Mirror;
use parking_lot::Mutex;

use super::{Branch, BranchChoice, Tip};
use crate::domain::ObjectId;

/// Each fetch that brings commits adds a pack or loose objects, which slow down reading.
const FETCHES_BETWEEN_REPACKS: usize = 32;

/// One branch of a remote, followed through a copy that nothing else reads.
pub(crate) struct Remote {
    mirror: Mirror,
    /// The registry's folder in each commit.
    root: String,
    wanted: Option<String>,
    time_limit: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The full name, once the remote has been asked for it.
    branch: Option<String>,
    /// The last commit that was seen to hold the registry's folder.
    checked: Option<ObjectId>,
    /// The tip at the last tidying.
    tidied: Option<ObjectId>,
    /// Those that brought commits, since the last repack.
    fetches: usize,
    /// A fetch that failed may have left objects that no commit leads to.
    has_failed: bool,
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").finish_non_exhaustive()
    }
}

impl Remote {
    /// The branch is chosen at the first fetch. What a remote has checked out is its default.
    pub(crate) fn new(
        mirror: Mirror,
        root: &str,
        choice: &BranchChoice,
        time_limit: Duration,
    ) -> Self {
        Self {
            mirror,
            root: root.trim_matches('/').to_owned(),
            wanted: match choice {
                BranchChoice::Named(name) => Some(name.clone()),
                BranchChoice::Remembered(branch) => Some(branch.name().to_owned()),
                BranchChoice::Default | BranchChoice::Continuing(_) | BranchChoice::Current => None,
            },
            time_limit,
            state: Mutex::default(),
        }
    }

    pub(super) fn tip(&self) -> Result<Tip> {
        let state = &mut *self.state.lock();
        let fetched = match &state.branch {
            Some(branch) => self.mirror.fetch(branch, self.time_limit),
            None => (self
                .mirror
                .choose(self.wanted.as_deref(), &self.root, self.time_limit))
            .map(|branch| state.branch = branch),
        };
        fetched.inspect_err(|_| state.has_failed = true)?;
        let (objects, commit) = (self.mirror.objects()?, self.mirror.commit());
        if let Some(new) = commit.filter(|_| commit != state.checked) {
            let root = objects.find(objects.commit(new)?.tree, &self.root)?;
            ensure!(
                root.and_then(|node| node.as_tree()).is_some(),
                "{} is not a folder of commit {new:.12}; check the path",
                self.root
            );
            state.checked = commit;
        }
        Ok(Tip {
            objects,
            commit,
            branch: state.branch.clone().map(Branch::new),
            root: self.root.clone(),
        })
    }

    /// Erases what a force-push left behind, and now and then repacks. No [`Tip`] may be in use.
    pub(crate) fn tidy(&self) -> Result<()> {
        let state = &mut *self.state.lock();
        let commit = self.mirror.commit();
        if commit == state.tidied {
            return Ok(());
        }
        state.fetches += 1;
        let is_gone = |last| !self.mirror.descends_from(last, self.time_limit);
        let last = std::mem::replace(&mut state.tidied, commit);
        if state.has_failed || state.fetches >= FETCHES_BETWEEN_REPACKS || last.is_some_and(is_gone)
        {
            let repacked = self.mirror.repack(self.time_limit);
            (state.fetches, state.has_failed) = (0, repacked.is_err());
            repacked?;
        }
        Ok(())
    }
}
