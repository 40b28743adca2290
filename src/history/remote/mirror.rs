//! A copy of one branch of a remote repository.

use std::{
    fs::{self, File},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

use super::{
    address::Address,
    git::{Git, files_in},
};
use crate::{
    disk::unless_absent,
    domain::ObjectId,
    history::{Objects, objects::object_id, settings::published_branch},
};

/// Written after a fetch, so that one that broke off is not taken for an empty repository.
const FETCHED: &str = "charthouse-fetched";
/// There while git runs, and after it has failed or been killed.
const UNFINISHED: &str = "charthouse-unfinished";
const LOCK: &str = "charthouse-lock";
/// The copy's only lasting ref. Nothing packs it, so it is always a file.
const BRANCH: &str = "refs/heads/fetched";
/// Holds a branch until its settings have been read.
const CANDIDATE: &str = "refs/candidate";

const SHORTEST_SILENCE: Duration = Duration::from_secs(10);

/// A bare repository with one branch of the one at a URL. The URL is not stored in it.
pub(crate) struct Mirror {
    address: Address,
    folder: PathBuf,
}

impl Mirror {
    pub(crate) fn new(url: &str, folder: PathBuf) -> Result<Self> {
        let address = Address::parse(url)?;
        Ok(Self { address, folder })
    }

    pub(crate) fn is_fetched(&self) -> bool {
        self.folder.join(FETCHED).exists()
    }

    /// Fetches the branch that the registry in the folder `root` publishes.
    pub(crate) fn update(&self, root: &str, limit: Duration) -> Result<()> {
        self.choose(None, root, limit).map(drop)
    }

    /// Fetches `wanted`, or else the branch that the default one's settings name, or else the default
    /// one, and gives its full name. An empty remote has none.
    pub(super) fn choose(
        &self,
        wanted: Option<&str>,
        root: &str,
        limit: Duration,
    ) -> Result<Option<String>> {
        self.ask(limit, |git| {
            let url = self.address.url();
            let listed = git.run(&["ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*"])?;
            let Some(mut chosen) = choose_branch(&listed, wanted)? else {
                drop(fs::remove_file(self.folder.join(BRANCH)));
                return Ok(None);
            };
            // Another process may be reading the copy, and must never see a branch that is not published.
            let mut tip = self.bring(git, chosen)?;
            if wanted.is_none()
                && let Some(name) = published_branch(&self.objects()?, tip, root)?
            {
                chosen = choose_branch(&listed, Some(&name))?.unwrap_or(chosen);
                tip = self.bring(git, chosen)?;
            }
            if self.commit() != Some(tip) {
                git.run(&["update-ref", BRANCH, &tip.to_string()])?;
            }
            unless_absent(fs::remove_file(self.folder.join(CANDIDATE)))?;
            Ok(Some(chosen.0.to_owned()))
        })
    }

    /// Makes sure that the copy has a branch which was listed with that commit, and gives its tip.
    fn bring(&self, git: &Git, (branch, listed): (&str, &str)) -> Result<ObjectId> {
        let mut known = [BRANCH, CANDIDATE]
            .into_iter()
            .filter_map(|it| self.tip_of(it));
        if let Some(tip) = known.find(|it| it.to_string() == listed) {
            return Ok(tip);
        }
        self.fetch_with(git, branch, CANDIDATE)?;
        self.tip_of(CANDIDATE).context("git fetched no commit")
    }

    /// Fetches a branch whose full name is known, which takes one connection.
    pub(super) fn fetch(&self, branch: &str, limit: Duration) -> Result<()> {
        self.ask(limit, |git| self.fetch_with(git, branch, BRANCH))
    }

    fn fetch_with(&self, git: &Git, branch: &str, into: &str) -> Result<()> {
        git.run(&[
            "fetch",
            // It is how a slow remote is told from a stalled one.
            "--progress",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-gc",
            // Without it, git skips a shallow branch and reports success.
            "--update-shallow",
            "--",
            self.address.url(),
            &format!("+{branch}:{into}"),
        ])?;
        if self.folder.join("shallow").exists() {
            fs::remove_dir_all(&self.folder)?;
            bail!(
                "it is a shallow clone, so it can't tell what each version first held; run `git fetch --unshallow` there"
            );
        }
        Ok(())
    }

    pub(super) fn commit(&self) -> Option<ObjectId> {
        self.tip_of(BRANCH)
    }

    fn tip_of(&self, name: &str) -> Option<ObjectId> {
        let text = fs::read_to_string(self.folder.join(name)).ok()?;
        object_id(text.trim().parse().ok()?).ok()
    }

    pub(super) fn objects(&self) -> Result<Objects> {
        let folder = self.folder.join("objects");
        let folder = folder.to_str().context("TMPDIR is not UTF-8; change it")?;
        Ok(Objects::new(vec![folder.to_owned()]))
    }

    /// Whether `commit` is known to be in the branch's history.
    pub(super) fn descends_from(&self, commit: ObjectId, limit: Duration) -> bool {
        let args = ["merge-base", "--is-ancestor", &commit.to_string(), BRANCH];
        self.with_git(limit, limit, |git| git.run(&args)).is_ok()
    }

    /// Leaves one pack, with nothing but the branch's history. Nobody may be reading the copy.
    pub(super) fn repack(&self, limit: Duration) -> Result<()> {
        self.with_git(limit, limit, |git| {
            git.run(&["repack", "-adnq", "--no-write-bitmap-index"])?;
            git.run(&["prune", "--expire=now"]).map(drop)
        })
    }

    fn ask<T>(&self, limit: Duration, work: impl FnOnce(&Git) -> Result<T>) -> Result<T> {
        let answer = self.with_git(limit, SHORTEST_SILENCE.max(limit / 10), |git| {
            if self.is_fetched() {
                return work(git);
            }
            let mut options = git2::RepositoryInitOptions::new();
            options.bare(true).external_template(false);
            git2::Repository::init_opts(&self.folder, options.initial_head(BRANCH))?;
            let answer = work(git)?;
            fs::write(self.folder.join(FETCHED), "")?;
            Ok(answer)
        });
        answer.with_context(|| format!("can't fetch {}", self.address))
    }

    /// Processes take turns, and `time_limit` counts from the start of this one's.
    fn with_git<T>(
        &self,
        time_limit: Duration,
        silence_limit: Duration,
        work: impl FnOnce(&Git) -> Result<T>,
    ) -> Result<T> {
        fs::create_dir_all(&self.folder)?;
        let lock = File::create(self.folder.join(LOCK))?;
        lock.lock()?;
        let unfinished = self.folder.join(UNFINISHED);
        if unfinished.exists() {
            self.remove_leftovers();
        }
        fs::write(&unfinished, "")?;
        let git = Git {
            address: &self.address,
            folder: &self.folder,
            lock,
            started: Instant::now(),
            time_limit,
            silence_limit,
        };
        let answer = work(&git)?;
        fs::remove_file(unfinished)?;
        Ok(answer)
    }

    /// A git that is killed leaves locks, which would stop the next, and parts of packs.
    fn remove_leftovers(&self) {
        for path in files_in(&self.folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_draft = ["tmp_", ".tmp-"].iter().any(|it| name.starts_with(it));
            let endings = [".lock", ".keep", ".temp"];
            if is_draft || endings.iter().any(|it| name.ends_with(it)) {
                drop(fs::remove_file(&path));
            }
        }
    }
}

/// The full name and the commit of a branch in what `git ls-remote` printed.
fn choose_branch<'a>(listed: &'a str, wanted: Option<&str>) -> Result<Option<(&'a str, &'a str)>> {
    let rows = || listed.lines().filter_map(|line| line.split_once('\t'));
    let branches = || {
        rows()
            .filter(|(value, name)| name.starts_with("refs/heads/") && !value.starts_with("ref: "))
            .map(|(commit, name)| (name, commit))
    };
    let find = |wanted: &str| {
        branches().find(|it| it.0 == wanted || it.0.strip_prefix("refs/heads/") == Some(wanted))
    };
    if branches().next().is_none() {
        return Ok(None);
    }
    let found = match wanted {
        Some(wanted) => find(wanted).with_context(|| {
            format!("there is no branch `{wanted}`; put it back, or pass --branch with another")
        }),
        None => {
            let head = rows().find(|it| it.1 == "HEAD");
            let default = head.and_then(|it| it.0.strip_prefix("ref: "));
            // A bare repository's HEAD often names a default branch that nobody pushed.
            (default.into_iter().chain(["main", "master"]).find_map(find))
                .context("it has no default branch; set its HEAD, or give `serve` a --branch")
        }
    };
    found.map(Some)
}
