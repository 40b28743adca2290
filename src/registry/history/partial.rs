//! Supports partial clones, by having git fetch the objects that the clone's filter left out.

use std::{
    collections::HashSet,
    io::{Seek, Write},
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::ObjectId;
use parking_lot::Mutex;

use super::{
    layout::{SETTINGS_FILE, TYPES_FOLDER, VENDOR_FOLDER},
    objects::{ObjectFetcher, Objects, PartialCloneError},
    remote::{error_message, isolate, scrub_urls},
    tree::{FileMode, TreeNode},
};
use crate::{package, sys::process};

const TIME_LIMIT: Duration = Duration::from_secs(600);

static IS_OFFLINE: AtomicBool = AtomicBool::new(false);

/// Stops missing objects of partial clones from being fetched, for the rest of the process.
pub(crate) fn disable_partial_clone_fetches() {
    IS_OFFLINE.store(true, Ordering::Relaxed);
}

/// The promisor remote of a partial clone, from which missing objects can be fetched.
pub(super) struct Promisor {
    git_dir: PathBuf,
    remote: String,
    root: String,
    /// The root trees of the commits that were read since the last fetch.
    trees: Mutex<Vec<ObjectId>>,
    /// The result of the last fetch, locked while one runs. After a failure, no other fetch is
    /// tried.
    last_result: Mutex<Result<(), PartialCloneError>>,
}

impl Promisor {
    /// Returns the promisor remote of `git`, or `None` if it is a complete clone.
    pub(super) fn find(git: &git2::Repository, root: &str) -> Result<Option<Self>> {
        let (config, remotes) = (git.config()?, git.remotes()?);
        let mut names = remotes.iter_bytes().flat_map(str::from_utf8);
        let is_promisor =
            |name: &&str| config.get_bool(&format!("remote.{name}.promisor")) == Ok(true);
        Ok(names.find(is_promisor).map(|remote| Self {
            git_dir: git.path().to_owned(),
            remote: remote.to_owned(),
            root: root.to_owned(),
            trees: Mutex::default(),
            last_result: Mutex::new(Ok(())),
        }))
    }

    fn fetch_with_packages(&self, wanted: ObjectId, local: &Objects) -> Result<()> {
        ensure!(!IS_OFFLINE.load(Ordering::Relaxed), "--offline is set");
        let trees = std::mem::take(&mut *self.trees.lock());
        self.fetch(trees.iter().copied(), local)?;
        let mut pending = Vec::new();
        for tree in trees {
            let root = local.find(tree, &self.root)?.and_then(TreeNode::as_tree);
            pending.extend(root.map(|id| (id, TreeLocation::Root)));
        }
        let (mut seen, mut needed) = (HashSet::new(), HashSet::from([wanted]));
        while let Some((id, location)) = pending.pop() {
            if !seen.insert((id, location)) {
                continue;
            }
            let tree = local.tree(id)?;
            let is_package = package::working_manifests().any(|(name, _)| tree.get(name).is_some());
            for (name, node) in tree.entries() {
                let is_registry_entry = [TYPES_FOLDER, VENDOR_FOLDER, SETTINGS_FILE]
                    .map(str::as_bytes)
                    .contains(&name);
                let is_needed = is_package
                    || location == TreeLocation::InsidePackage
                    || (location == TreeLocation::Root && is_registry_entry);
                match node.mode {
                    FileMode::Tree if is_needed => {
                        pending.push((node.id, TreeLocation::InsidePackage))
                    }
                    FileMode::Tree => pending.push((node.id, TreeLocation::OutsidePackage)),
                    FileMode::Submodule => {}
                    _ => needed.extend(is_needed.then_some(node.id)),
                }
            }
        }
        self.fetch(needed.into_iter(), local)
    }

    /// Fetches the objects among `ids` that are missing. Fetching a tree brings its subtrees, but
    /// no files.
    fn fetch(&self, ids: impl Iterator<Item = ObjectId>, local: &Objects) -> Result<()> {
        let missing: Vec<String> = (ids.filter(|id| !local.has(*id)))
            .map(|id| format!("{id}\n"))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        tracing::info!(
            "fetching {} objects that are missing from this partial clone",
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
        let result = process::run_with_limits(&mut git, [&output, &output], TIME_LIMIT);
        match result.context("can't run `git`")? {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => bail!("{}", scrub_urls(&error_message(&output)?)),
            Err(_) => bail!("git did not finish in {TIME_LIMIT:?}"),
        }
    }
}

impl ObjectFetcher for Promisor {
    fn record_commit(&self, tree: ObjectId) {
        self.trees.lock().push(tree);
    }

    fn last_result(&self) -> Result<(), PartialCloneError> {
        self.last_result.lock().clone()
    }

    /// Each fetch needs a new connection, so this also fetches the packages of every commit that
    /// has been read.
    fn fetch_missing(&self, wanted: ObjectId, local: &Objects) -> Result<(), PartialCloneError> {
        let mut last_result = self.last_result.lock();
        if last_result.is_ok() && !local.has(wanted) {
            let fetched = self.fetch_with_packages(wanted, local);
            *last_result = fetched.map_err(|error| PartialCloneError(format!("{error:#}")));
        }
        last_result.clone()
    }
}

/// Where a tree is, relative to the registry's root and to the packages in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TreeLocation {
    Root,
    InsidePackage,
    OutsidePackage,
}
