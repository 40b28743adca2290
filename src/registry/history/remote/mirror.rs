//! Keeps a local copy of one branch of a remote repository.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::OnceLock,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use charthouse_core::ObjectId;

use super::{
    address::Address,
    branches::{RemoteBranch, RemoteBranches},
    git::{GitRunner, IsCancelled, fetch_silence_limit, files_in},
};
use crate::{
    registry::history::{
        Objects,
        objects::object_id,
        repository::{ShallowCloneError, path_to_string},
        settings::published_branch,
    },
    sys::disk::none_if_missing,
};

/// Written after the first fetch, so that an interrupted fetch is not mistaken for an empty
/// repository.
const FETCHED_MARKER: &str = "charthouse-fetched";
/// Exists while git runs, and remains if git fails or is killed.
const UNFINISHED_MARKER: &str = "charthouse-unfinished";
const LOCK_FILE: &str = "charthouse-lock";
/// The mirror's only permanent ref. Nothing packs refs here, so it is always a loose file.
const BRANCH_REF: &str = "refs/heads/fetched";
/// Holds a fetched branch until its settings have been read.
const CANDIDATE_REF: &str = "refs/candidate";

/// A bare repository that mirrors one branch of a remote. The remote's URL is not stored in it.
pub(crate) struct Mirror {
    address: Address,
    folder: PathBuf,
    pub(super) is_cancelled: OnceLock<IsCancelled>,
}

impl Mirror {
    pub(crate) fn new(url: &str, folder: PathBuf) -> Result<Self> {
        let address = Address::parse(url)?;
        Ok(Self {
            address,
            folder,
            is_cancelled: OnceLock::new(),
        })
    }

    pub(super) fn url(&self) -> &str {
        self.address.url()
    }

    pub(crate) fn is_fetched(&self) -> bool {
        self.folder.join(FETCHED_MARKER).exists()
    }

    /// Fetches the published branch of the registry whose root is `root`.
    pub(crate) fn update(&self, root: &str, time_limit: Duration) -> Result<()> {
        self.choose_and_fetch(None, root, time_limit).map(drop)
    }

    /// Fetches a branch and returns its full name, or `None` if the remote is empty. The branch is
    /// `requested`, or else the one named in the default branch's settings, or else the default
    /// branch.
    pub(super) fn choose_and_fetch(
        &self,
        requested: Option<&str>,
        root: &str,
        time_limit: Duration,
    ) -> Result<Option<String>> {
        self.with_remote(time_limit, |git| {
            let listed = RemoteBranches::list(git)?;
            let Some(mut chosen) = choose_branch(&listed, requested)? else {
                drop(fs::remove_file(self.folder.join(BRANCH_REF)));
                return Ok(None);
            };
            // Another process may be reading the mirror, and must never see an unpublished branch.
            let mut head = self.ensure_branch(git, chosen)?;
            if requested.is_none()
                && let Some(name) = published_branch(&self.objects()?, head, root)?
            {
                chosen = choose_branch(&listed, Some(&name))?.unwrap_or(chosen);
                head = self.ensure_branch(git, chosen)?;
            }
            if self.commit() != Some(head) {
                git.run(&["update-ref", BRANCH_REF, &head.to_string()])?;
            }
            none_if_missing(fs::remove_file(self.folder.join(CANDIDATE_REF)))?;
            Ok(Some(chosen.branch.full_name().to_owned()))
        })
    }

    /// Fetches `branch` unless the mirror already has the commit that the remote listed for it, and
    /// returns the branch's head commit.
    fn ensure_branch(&self, git: &GitRunner, listed: &RemoteBranch) -> Result<ObjectId> {
        let mut known = [BRANCH_REF, CANDIDATE_REF]
            .into_iter()
            .filter_map(|name| self.read_ref(name));
        if let Some(head) = known.find(|commit| *commit == listed.head) {
            return Ok(head);
        }
        self.fetch_with(git, listed.branch.full_name(), CANDIDATE_REF)?;
        self.read_ref(CANDIDATE_REF)
            .context("git fetched no commit")
    }

    /// Fetches a branch whose full name is already known, which needs only one connection.
    pub(super) fn fetch(&self, branch: &str, time_limit: Duration) -> Result<()> {
        self.with_remote(time_limit, |git| self.fetch_with(git, branch, BRANCH_REF))
    }

    fn fetch_with(&self, git: &GitRunner, branch: &str, into: &str) -> Result<()> {
        git.fetch(self.address.url(), &format!("+{branch}:{into}"), &[])?;
        if self.folder.join("shallow").exists() {
            fs::remove_dir_all(&self.folder)?;
            bail!(ShallowCloneError::Remote);
        }
        Ok(())
    }

    pub(super) fn commit(&self) -> Option<ObjectId> {
        self.read_ref(BRANCH_REF)
    }

    fn read_ref(&self, name: &str) -> Option<ObjectId> {
        let text = fs::read_to_string(self.folder.join(name)).ok()?;
        object_id(text.trim().parse().ok()?).ok()
    }

    pub(super) fn objects(&self) -> Result<Objects> {
        let folder = path_to_string(&self.folder.join("objects"))?;
        Ok(Objects::new(vec![folder]))
    }

    /// Returns whether `commit` is known to be in the branch's history.
    pub(super) fn descends_from(&self, commit: ObjectId, time_limit: Duration) -> bool {
        let args = [
            "merge-base",
            "--is-ancestor",
            &commit.to_string(),
            BRANCH_REF,
        ];
        self.with_git(time_limit, time_limit, |git| git.run(&args))
            .is_ok()
    }

    /// Repacks the mirror into one pack that holds only the branch's history. Nothing may be
    /// reading the mirror meanwhile.
    pub(super) fn repack(&self, time_limit: Duration) -> Result<()> {
        self.with_git(time_limit, time_limit, |git| {
            git.run(&["repack", "-adnq", "--no-write-bitmap-index"])?;
            git.run(&["prune", "--expire=now"]).map(drop)
        })
    }

    fn with_remote<T>(
        &self,
        time_limit: Duration,
        work: impl FnOnce(&GitRunner) -> Result<T>,
    ) -> Result<T> {
        let result = self.with_git(time_limit, fetch_silence_limit(time_limit), |git| {
            if self.is_fetched() {
                return work(git);
            }
            let mut options = git2::RepositoryInitOptions::new();
            options.bare(true).external_template(false);
            git2::Repository::init_opts(&self.folder, options.initial_head(BRANCH_REF))?;
            let result = work(git)?;
            fs::write(self.folder.join(FETCHED_MARKER), "")?;
            Ok(result)
        });
        result.with_context(|| format!("can't fetch {}", self.address))
    }

    /// Runs `work` while holding the mirror's lock. `time_limit` counts from when the lock is
    /// acquired.
    fn with_git<T>(
        &self,
        time_limit: Duration,
        silence_limit: Duration,
        work: impl FnOnce(&GitRunner) -> Result<T>,
    ) -> Result<T> {
        fs::create_dir_all(&self.folder)?;
        let lock = File::create(self.folder.join(LOCK_FILE))?;
        lock.lock()?;
        let unfinished = self.folder.join(UNFINISHED_MARKER);
        if unfinished.exists() {
            self.remove_leftovers();
        }
        fs::write(&unfinished, "")?;
        let git = GitRunner {
            address: &self.address,
            folder: &self.folder,
            lock,
            started: Instant::now(),
            time_limit,
            silence_limit,
            is_cancelled: self.is_cancelled.get(),
        };
        let result = work(&git)?;
        fs::remove_file(unfinished)?;
        Ok(result)
    }

    /// Deletes the lock files and partial packs that a killed git leaves behind. The lock files
    /// would block the next command.
    fn remove_leftovers(&self) {
        for path in files_in(&self.folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_temporary = ["tmp_", ".tmp-"]
                .iter()
                .any(|prefix| name.starts_with(prefix));
            let suffixes = [".lock", ".keep", ".temp"];
            if is_temporary || suffixes.iter().any(|suffix| name.ends_with(suffix)) {
                drop(fs::remove_file(&path));
            }
        }
    }
}

/// Returns the branch `requested`, or else the default branch. Returns `None` if the remote is
/// empty.
fn choose_branch<'a>(
    listed: &'a RemoteBranches,
    requested: Option<&str>,
) -> Result<Option<&'a RemoteBranch>> {
    if listed.is_empty() {
        return Ok(None);
    }
    let found = match requested {
        Some(requested) => listed.find(requested).with_context(|| {
            format!(
                "there is no branch `{requested}`; restore it, or pass --branch with another branch"
            )
        }),
        None => (listed.default_branch())
            .context("it has no default branch; set its HEAD, or give `serve` a --branch"),
    };
    found.map(Some)
}

#[cfg(test)]
mod tests {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    use super::*;

    #[test]
    fn a_folder_that_is_not_utf8_is_named_in_the_error() {
        let folder = OsStr::from_bytes(b"/data/\xff");
        let mirror = Mirror::new("file:///charts.git", folder.into()).unwrap();
        assert_eq!(
            mirror.objects().err().unwrap().to_string(),
            "/data/\u{fffd}/objects is not UTF-8; rename it"
        );
    }
}
