//! Supports partial clones, by having git fetch the objects that the clone's filter left out.

use std::{
    collections::HashSet,
    io::{Seek, Write},
    path::PathBuf,
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{ObjectId, redact_all};
use parking_lot::Mutex;

use super::{
    layout::{SETTINGS_FILE, TYPES_FOLDER, VENDOR_FOLDER},
    objects::{ObjectFetcher, Objects, PartialCloneError},
    remote::{Address, error_message, isolate},
    tree::{FileMode, TreeNode},
};
use crate::{package, sys::process};

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// A temporary clone is missing only large files, of which a command usually reads a few. This many
/// are fetched one by one, before all the others are fetched together.
const MAX_SINGLE_FETCHES: usize = 16;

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
    /// The address and credentials of the remote, if this is a temporary clone.
    cloned_from: Option<Arc<Address>>,
    fetch_count: AtomicUsize,
    /// The root trees of the commits that were read since the last fetch.
    trees: Mutex<Vec<ObjectId>>,
    /// The result of the last fetch, locked while one runs. After a failure, no other fetch is
    /// tried.
    last_result: Mutex<Result<(), PartialCloneError>>,
}

impl Promisor {
    /// Returns the promisor remote of `git`, or `None` if it is a complete clone.
    pub(super) fn find(
        git: &git2::Repository,
        root: &str,
        cloned_from: Option<Arc<Address>>,
    ) -> Result<Option<Self>> {
        let (config, remotes) = (git.config()?, git.remotes()?);
        let mut names = remotes.iter_bytes().flat_map(str::from_utf8);
        let is_promisor =
            |name: &&str| config.get_bool(&format!("remote.{name}.promisor")) == Ok(true);
        Ok(names.find(is_promisor).map(|remote| Self {
            git_dir: git.path().to_owned(),
            remote: remote.to_owned(),
            root: root.to_owned(),
            cloned_from,
            fetch_count: AtomicUsize::new(0),
            trees: Mutex::default(),
            last_result: Mutex::new(Ok(())),
        }))
    }

    fn fetch_with_packages(&self, wanted: ObjectId, local: &Objects) -> Result<()> {
        ensure!(!IS_OFFLINE.load(Ordering::Relaxed), "--offline is set");
        if self.cloned_from.is_some()
            && self.fetch_count.fetch_add(1, Ordering::Relaxed) < MAX_SINGLE_FETCHES
        {
            return self.fetch([wanted].into_iter(), local);
        }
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
        if self.cloned_from.is_none() {
            tracing::info!(
                "fetching {} objects that are missing from this partial clone",
                missing.len()
            );
        }
        let mut input = tempfile::tempfile()?;
        input.write_all(missing.concat().as_bytes())?;
        input.rewind()?;
        let result = self.run_fetch(&["--filter=blob:none", "--stdin"], input);
        if result.is_err() && self.cloned_from.is_some() {
            // A host may accept a filter and yet refuse requests for single objects, as sshd does
            // if it is not set up for version 2 of git's protocol.
            return self.run_fetch(&["--refetch", "--no-filter"], Stdio::null());
        }
        result
    }

    fn run_fetch(&self, flags: &[&str], input: impl Into<Stdio>) -> Result<()> {
        let output = tempfile::tempfile()?;
        let mut git = Command::new("git");
        isolate(&mut git, &self.git_dir);
        if let Some(address) = &self.cloned_from {
            address.add_credentials(&mut git);
        }
        git.args(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet"])
            .args(["--no-tags", "--no-write-fetch-head", "--no-auto-gc"])
            .arg("--no-recurse-submodules")
            .args(flags)
            .args(["--", &self.remote])
            .stdin(input);
        let result = process::run_with_limits(&mut git, [&output, &output], TIME_LIMIT);
        match result.context("can't run `git`")? {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => match (&self.cloned_from, error_message(&output)?) {
                (Some(address), message) => bail!("{}", address.scrub(&message)),
                (None, message) => bail!("{}", redact_all(&message)),
            },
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
