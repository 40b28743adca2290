//! A bare clone that lasts for one command, in which commits are made and from which they are
//! pushed. Nothing is shared between commands, so they can run at the same time or be killed.

use std::{
    fmt,
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::ObjectId;

use super::{
    address::Address,
    branches::{RemoteBranch, RemoteBranches},
    git::{GitOutput, GitRunner, OnKill, fetch_silence_limit},
    new_tree::{FileEdit, TreeWriter},
};
use crate::{
    registry::history::{
        repository::{Repository, ShallowCloneError, path_to_string},
        settings::published_branch,
    },
    sys::disk::TempFolder,
};

/// The remote's name. It is not `origin`, which the user's own configuration may have settings for.
const REMOTE: &str = "charthouse-registry";

/// Manifests and settings are small, and history can't be replayed without all of them. Larger
/// files are fetched only if they are read.
const FILTER: &str = "blob:limit=32k";

/// The identity of a commit, where git has none.
const DEFAULT_IDENTITY: [(&str, &str); 2] = [
    ("user.name", "Charthouse"),
    ("user.email", "charthouse@noreply.invalid"),
];

/// How a push ended. A failure has git's message, without credentials.
pub(crate) enum PushResult {
    Accepted,
    /// The branch was not updated: it has moved, or the remote does not allow the update.
    Rejected(String),
    /// The remote gave no answer for the branch, so the branch may have been updated or not.
    Unanswered(String),
}

pub(crate) struct TemporaryClone {
    address: Arc<Address>,
    repository: Repository,
    /// The time limit for each transfer.
    time_limit: Duration,
    _folder: TempFolder,
}

impl TemporaryClone {
    /// Creates an empty clone of `url`, whose registry is in the folder `root`.
    pub(crate) fn new(
        url: &str,
        token: Option<&str>,
        root: &str,
        time_limit: Duration,
    ) -> Result<Self> {
        let address = match token {
            Some(token) => Address::parse(url)?.with_token(token)?,
            None => Address::parse(url)?,
        };
        let (address, folder) = (Arc::new(address), TempFolder::new()?);
        let git_dir = folder.path().join("git");
        let mut options = git2::RepositoryInitOptions::new();
        let git =
            git2::Repository::init_opts(&git_dir, options.bare(true).external_template(false))?;
        let mut config = git.config()?.open_level(git2::ConfigLevel::Local)?;
        config.set_str(&format!("remote.{REMOTE}.url"), address.url())?;
        // The user's hooks are meant for the user's own clones, and expect a work tree.
        config.set_str("core.hooksPath", "/dev/null")?;
        let repository = Repository {
            git_dir,
            root: root.to_owned(),
            cloned_from: Some(address.clone()),
        };
        Ok(Self {
            address,
            repository,
            time_limit,
            _folder: folder,
        })
    }

    /// Returns the URL of the repository on this machine that contains `path`, and the folder in it
    /// that `path` names.
    pub(crate) fn locate(path: &Path) -> Result<Option<(String, String)>> {
        let Some(Repository { git_dir, root, .. }) = Repository::discover(path)? else {
            return Ok(None);
        };
        let git_dir: PathBuf = git_dir.components().collect();
        Ok(Some((path_to_string(&git_dir)?, root)))
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.repository
    }

    pub(crate) fn list(&self) -> Result<RemoteBranches> {
        RemoteBranches::list(&self.git(fetch_silence_limit(self.time_limit))?)
            .with_context(|| format!("can't read {self}"))
    }

    /// Fetches a branch unless it is up to date, and returns its head, which may be newer than the
    /// one that was listed.
    pub(crate) fn fetch(&self, listed: &RemoteBranch) -> Result<ObjectId> {
        let local = local_ref(listed.branch.name());
        let known = self.repository.commit(&local)?;
        if known == Some(listed.head) {
            return Ok(listed.head);
        }
        let git = self.git(fetch_silence_limit(self.time_limit))?;
        let refspec = format!("+{}:{local}", listed.branch.full_name());
        if known.is_none() {
            // If the missing files can't be fetched by themselves, these branches are fetched again.
            git.run(&[
                "config",
                "--add",
                &format!("remote.{REMOTE}.fetch"),
                &refspec,
            ])?;
        }
        let fetch = || {
            // Some hosts refuse this filter, where others would ignore it.
            git.fetch(REMOTE, &refspec, &[&format!("--filter={FILTER}")])
                .or_else(|_| git.fetch(REMOTE, &refspec, &["--no-filter"]))?;
            if self.repository.git_dir.join("shallow").exists() {
                bail!(ShallowCloneError::Remote);
            }
            (self.repository.commit(&local)?).context("git fetched no commit")
        };
        fetch().with_context(|| format!("can't fetch {self}"))
    }

    /// Returns the name of the branch that a server would publish, or `None` if the remote has no
    /// default branch. The settings may name a branch that does not exist.
    pub(crate) fn published_branch(&self, listed: &RemoteBranches) -> Result<Option<String>> {
        let Some(default) = listed.default_branch() else {
            return Ok(None);
        };
        let head = self.fetch(default)?;
        let named = published_branch(&self.repository.objects()?, head, self.repository.root())?;
        Ok(Some(
            named.unwrap_or_else(|| default.branch.name().to_owned()),
        ))
    }

    /// Commits `edits`, whose paths are relative to the registry's root, on top of `parent`.
    ///
    /// `user_setting` looks up the git configuration of the repository that the user works in. The
    /// commit is signed if git is set up to sign commits.
    pub(crate) fn commit(
        &self,
        parent: Option<ObjectId>,
        edits: &[FileEdit],
        message: &str,
        user_setting: impl Fn(&str) -> Option<String>,
    ) -> Result<ObjectId> {
        let (objects, repository) = (self.repository.objects()?, self.repository.open()?);
        let writer = TreeWriter {
            objects: &objects,
            database: &repository.odb()?,
        };
        let base = parent.map(|id| objects.commit(id)).transpose()?;
        let tree = writer.write(base.map(|base| base.tree), self.repository.root(), edits)?;

        let git = self.git(self.time_limit)?;
        let mut args = Vec::new();
        for (key, default) in DEFAULT_IDENTITY {
            let value = match user_setting(key) {
                Some(value) => value,
                None => git.run(&["config", "--default", default, "--get", key])?,
            };
            args.extend(["-c".to_owned(), format!("{key}={}", value.trim())]);
        }
        args.extend(["commit-tree", &tree.to_string(), "-m", message].map(str::to_owned));
        args.extend(
            parent
                .iter()
                .flat_map(|id| ["-p".to_owned(), id.to_string()]),
        );
        let signs = [
            "config",
            "--type=bool",
            "--default=false",
            "--get",
            "commit.gpgSign",
        ];
        args.extend((git.run(&signs)?.trim() == "true").then(|| "--gpg-sign".to_owned()));
        let output = git.run(&Vec::from_iter(args.iter().map(String::as_str)));
        Ok(output.context("can't make the commit")?.trim().parse()?)
    }

    /// Pushes `commit` to `branch` without force.
    pub(crate) fn push(&self, commit: ObjectId, branch: &str) -> Result<PushResult> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        // The commit below a new branch may no longer be the head of any branch. Unless git asks
        // the remote, it would then send the whole history.
        let is_new = self.repository.commit(&local_ref(branch))?.is_none();
        let negotiate = format!("push.negotiate={is_new}");
        let args = [
            "-c",
            &negotiate,
            "push",
            "--porcelain",
            "--no-follow-tags",
            "--recurse-submodules=no",
            // A thin pack is made from the remote's files, which this clone may not have.
            "--no-thin",
            "--",
            // With the remote's name, git would also write to this clone, which may be gone by then.
            self.address.url(),
            &refspec,
        ];
        // For a local remote, git's receiving side is a child of this process. If it were killed
        // while it has the branch locked, the lock would block every later push.
        let on_kill = match self.address.is_local() {
            true => OnKill::Finish,
            false => OnKill::Stop,
        };
        // A remote's hooks may work for a long time without printing anything.
        let output = self.git(self.time_limit)?.output(&args, on_kill);
        let GitOutput { stdout, error } =
            output.with_context(|| format!("can't push to {self}"))?;
        let Some(message) = error else {
            return Ok(PushResult::Accepted);
        };
        let rejection = stdout.lines().find_map(|line| {
            let [flag, _refspec, summary] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            (flag == "!").then_some(summary)
        });
        Ok(match rejection {
            Some(summary) => {
                PushResult::Rejected(format!("{} {message}", self.address.scrub(summary)))
            }
            None => PushResult::Unanswered(message),
        })
    }

    /// Returns the short form of the branch name `name`, or an error if git would refuse it.
    pub(crate) fn branch_name(name: &str) -> Result<&str> {
        let name = name.strip_prefix("refs/heads/").unwrap_or(name);
        ensure!(
            git2::Branch::name_is_valid(name)?,
            "`{name}` is not a valid name for a branch; see `git help check-ref-format`"
        );
        Ok(name)
    }

    fn git(&self, silence_limit: Duration) -> Result<GitRunner<'_>> {
        Ok(GitRunner {
            address: &self.address,
            folder: &self.repository.git_dir,
            lock: File::open(&self.repository.git_dir)?,
            started: Instant::now(),
            time_limit: self.time_limit,
            silence_limit,
            is_cancelled: None,
        })
    }
}

fn local_ref(branch: &str) -> String {
    format!("refs/remotes/{REMOTE}/{branch}")
}

/// Writes the remote's address without credentials.
impl fmt::Display for TemporaryClone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address)
    }
}
