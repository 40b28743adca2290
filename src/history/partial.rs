//! Partial clones: having git fetch the objects that the clone's filter left out.

use std::{
    collections::HashSet,
    io::{Seek, Write},
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;

use super::{
    Objects, TYPES,
    remote::{complaint, isolate, scrub_urls},
    settings::SETTINGS_FILE,
    tree::{Mode, Node},
    vendor::VENDOR,
    working::MANIFESTS,
};
use crate::{domain::ObjectId, process};

const TIME_LIMIT: Duration = Duration::from_secs(600);

static IS_OFFLINE: AtomicBool = AtomicBool::new(false);

/// From now on, no missing object of any partial clone is fetched.
pub(crate) fn stay_offline() {
    IS_OFFLINE.store(true, Ordering::Relaxed);
}

/// A partial clone lacks objects, and git could not fetch them.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "this is a partial clone, and git can't fetch the files that it lacks ({0}); make its remote \
     reachable, or clone again without --filter"
)]
pub(crate) struct FetchFailed(String);

/// The remote that has promised a partial clone its missing objects.
pub(super) struct Promisor {
    git_dir: PathBuf,
    remote: String,
    root: String,
    /// The trees of the commits that were read since the last fetch.
    trees: Mutex<Vec<ObjectId>>,
    /// It is locked during a fetch. After one failure, no other fetch is tried.
    outcome: Mutex<Result<(), FetchFailed>>,
}

impl Promisor {
    /// `None` for a complete clone.
    pub(super) fn of(git: &git2::Repository, root: &str) -> Result<Option<Self>> {
        let (config, remotes) = (git.config()?, git.remotes()?);
        let mut names = remotes.iter_bytes().flat_map(str::from_utf8);
        let promises =
            |name: &&str| config.get_bool(&format!("remote.{name}.promisor")) == Ok(true);
        Ok(names.find(promises).map(|remote| Self {
            git_dir: git.path().to_owned(),
            remote: remote.to_owned(),
            root: root.to_owned(),
            trees: Mutex::default(),
            outcome: Mutex::new(Ok(())),
        }))
    }

    pub(super) fn note_commit(&self, tree: ObjectId) {
        self.trees.lock().push(tree);
    }

    pub(super) fn outcome(&self) -> Result<(), FetchFailed> {
        self.outcome.lock().clone()
    }

    /// Fetches `wanted`. Each fetch takes a connection, so the packages of every commit that has
    /// been read come along. `stored` has the clone's objects, and fetches none.
    pub(super) fn supply(&self, wanted: ObjectId, stored: &Objects) -> Result<(), FetchFailed> {
        let mut outcome = self.outcome.lock();
        if outcome.is_ok() && !stored.has(wanted) {
            let fetched = self.fetch_with_packages(wanted, stored);
            *outcome = fetched.map_err(|error| FetchFailed(format!("{error:#}")));
        }
        outcome.clone()
    }

    fn fetch_with_packages(&self, wanted: ObjectId, stored: &Objects) -> Result<()> {
        ensure!(!IS_OFFLINE.load(Ordering::Relaxed), "--offline is set");
        let trees = std::mem::take(&mut *self.trees.lock());
        self.fetch(trees.iter().copied(), stored)?;
        let mut pending = Vec::new();
        for tree in trees {
            let root = stored.find(tree, &self.root)?.and_then(Node::as_tree);
            pending.extend(root.map(|id| (id, Place::Root)));
        }
        let (mut seen, mut needed) = (HashSet::new(), HashSet::from([wanted]));
        while let Some((id, place)) = pending.pop() {
            if !seen.insert((id, place)) {
                continue;
            }
            let tree = stored.tree(id)?;
            let is_package = MANIFESTS.iter().any(|name| tree.get(name).is_some());
            for (name, node) in tree.entries() {
                let is_ours = [TYPES, VENDOR, SETTINGS_FILE]
                    .map(str::as_bytes)
                    .contains(&name);
                let is_needed =
                    is_package || place == Place::Inside || (place == Place::Root && is_ours);
                match node.mode {
                    Mode::Tree if is_needed => pending.push((node.id, Place::Inside)),
                    Mode::Tree => pending.push((node.id, Place::Outside)),
                    Mode::Submodule => {}
                    _ => needed.extend(is_needed.then_some(node.id)),
                }
            }
        }
        self.fetch(needed.into_iter(), stored)
    }

    /// Fetches those of `ids` that are missing. A tree brings the trees below it, and no files.
    fn fetch(&self, ids: impl Iterator<Item = ObjectId>, stored: &Objects) -> Result<()> {
        let missing: Vec<String> = (ids.filter(|id| !stored.has(*id)))
            .map(|id| format!("{id}\n"))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        tracing::info!(
            "fetching {} objects that this partial clone lacks",
            missing.len()
        );
        let (mut input, output) = (tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(missing.concat().as_bytes())?;
        input.rewind()?;
        let mut git = Command::new("git");
        isolate(&mut git, &self.git_dir);
        git.args(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet"])
            .args(["--no-tags", "--no-write-fetch-head", "--no-auto-gc"])
            .args(["--no-recurse-submodules", "--filter=blob:none", "--stdin"])
            .args(["--", &self.remote])
            .stdin(input);
        let ended = process::run_within(&mut git, [&output, &output], TIME_LIMIT);
        match ended.context("can't run `git`")? {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => bail!("{}", scrub_urls(&complaint(&output)?)),
            Err(_) => bail!("git did not finish in {TIME_LIMIT:?}"),
        }
    }
}

/// Where a tree is, relative to the registry's root and to the packages in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Root,
    Inside,
    Outside,
}
