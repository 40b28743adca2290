//! Reading git objects, from many threads at once.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
};

use bytes::Bytes;
use git2::{ObjectType, Odb, Oid};
use parking_lot::{Mutex, RwLock};
use quick_cache::{Weighter, sync::Cache};

use super::{
    partial::{FetchFailed, Promisor},
    tree::{Node, Tree},
};
use crate::domain::{Blob, Finding, ObjectId, Rule, Timestamp};

/// An object that is absent or damaged.
#[derive(Clone, Debug, thiserror::Error)]
#[error("git object {id} can't be read: {reason}")]
pub(crate) struct Unreadable {
    id: ObjectId,
    reason: String,
}

impl Unreadable {
    pub(crate) fn finding(&self, path: &str) -> Box<Finding> {
        let help = "run `git fsck`, and restore the object from another clone";
        Box::new(Finding::new(
            Rule::ObjectMissing,
            path,
            self.to_string(),
            help,
        ))
    }
}

/// The parts of a commit that history depends on.
#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub(crate) id: ObjectId,
    pub(crate) tree: ObjectId,
    pub(crate) parents: Vec<ObjectId>,
    pub(crate) time: Timestamp,
}

/// An object that is in no repository.
#[derive(Clone)]
pub(super) enum Unstored {
    Bytes(Bytes),
    /// A file on disk and its size. It is read when it is needed.
    File(PathBuf, usize),
}

#[derive(Clone)]
struct BySize;

impl Weighter<ObjectId, Blob> for BySize {
    fn weight(&self, _: &ObjectId, blob: &Blob) -> u64 {
        blob.bytes().len() as u64 + 100
    }
}

/// A repository's objects, and others that exist only in memory. Nothing is written to disk.
///
/// Dropping it unmaps the packs, so it should live for one sync or one command.
pub(crate) struct Objects {
    folders: Vec<String>,
    /// libgit2 locks a database while it reads, so each thread borrows one of its own.
    idle: Mutex<Vec<Odb<'static>>>,
    unstored: RwLock<HashMap<ObjectId, Unstored>>,
    /// Most files of a version are those of the version before it.
    blobs: Cache<ObjectId, Blob, BySize>,
    promisor: Option<Promisor>,
    /// Those that were asked for and could not be read.
    unreadable: Mutex<BTreeSet<ObjectId>>,
}

impl Objects {
    /// The objects in `folders`, each like `.git/objects`.
    pub(crate) fn new(folders: Vec<String>) -> Self {
        // Hashing each object again would take a third of the time of reading history.
        git2::opts::strict_hash_verification(false);
        // A replay reads each commit and tree once, and libgit2 would keep up to 256 MB of them.
        git2::opts::enable_caching(false);
        Self {
            folders,
            idle: Mutex::default(),
            unstored: RwLock::default(),
            blobs: Cache::with_weighter(4096, 32 << 20, BySize),
            promisor: None,
            unreadable: Mutex::default(),
        }
    }

    pub(super) fn supplied_by(self, promisor: Option<Promisor>) -> Self {
        Self { promisor, ..self }
    }

    /// Fails if an object could not be read only because this is a partial clone.
    pub(crate) fn ensure_fetched(&self) -> Result<(), FetchFailed> {
        self.promisor.as_ref().map_or(Ok(()), Promisor::outcome)
    }

    /// The objects that were asked for so far and could not be read.
    pub(crate) fn unreadable(&self) -> BTreeSet<ObjectId> {
        self.unreadable.lock().clone()
    }

    pub(crate) fn can_read(&self, id: ObjectId) -> bool {
        self.read(id).is_ok()
    }

    /// Whether the repository has the object. Nothing is fetched.
    pub(super) fn has(&self, id: ObjectId) -> bool {
        self.unstored.read().contains_key(&id)
            || (self.in_database(id, |database, oid| Ok(database.exists(oid)))) == Ok(true)
    }

    fn in_database<T>(
        &self,
        id: ObjectId,
        read: impl Fn(&Odb<'static>, Oid) -> Result<T, git2::Error>,
    ) -> Result<T, git2::Error> {
        let idle = self.idle.lock().pop();
        let database = idle.map_or_else(|| self.open_database(), Ok)?;
        let result = read(&database, Oid::from_bytes(id.as_bytes())?);
        self.idle.lock().push(database);
        result
    }

    /// As [`Self::in_database`], but a partial clone fetches the object if it lacks it.
    fn with_database<T>(
        &self,
        id: ObjectId,
        read: impl Fn(&Odb<'static>, Oid) -> Result<T, git2::Error>,
    ) -> Result<T, Unreadable> {
        let refuse = |reason| {
            self.unreadable.lock().insert(id);
            Unreadable { id, reason }
        };
        let is_absent = |error: &git2::Error| error.code() == git2::ErrorCode::NotFound;
        let mut result = self.in_database(id, &read);
        if let Some(promisor) = &self.promisor
            && result.as_ref().is_err_and(is_absent)
        {
            let stored = Self::new(self.folders.clone());
            (promisor.supply(id, &stored)).map_err(|error| refuse(error.to_string()))?;
            result = self.in_database(id, &read);
        }
        result.map_err(|error| match is_absent(&error) {
            true => refuse("it is not in the repository".to_owned()),
            false => refuse(error.message().to_owned()),
        })
    }

    fn open_database(&self) -> Result<Odb<'static>, git2::Error> {
        let database = Odb::new()?;
        for folder in &self.folders {
            database.add_disk_alternate(folder)?;
        }
        Ok(database)
    }

    fn read(&self, id: ObjectId) -> Result<Bytes, Unreadable> {
        let unstored = self.unstored.read().get(&id).cloned();
        match unstored {
            Some(Unstored::Bytes(bytes)) => Ok(bytes),
            Some(Unstored::File(path, _)) => {
                std::fs::read(&path).map(Bytes::from).map_err(|error| {
                    let reason = format!("{}: {error}", path.display());
                    Unreadable { id, reason }
                })
            }
            None => self.with_database(id, |database, oid| {
                Ok(Bytes::copy_from_slice(database.read(oid)?.data()))
            }),
        }
    }

    pub(crate) fn blob(&self, id: ObjectId) -> Result<Blob, Unreadable> {
        self.blobs
            .get_or_insert_with(&id, || self.read(id).map(Blob::new))
    }

    /// A blob's size, found without reading it.
    pub(crate) fn size(&self, id: ObjectId) -> Result<usize, Unreadable> {
        if let Some(blob) = self.blobs.peek(&id) {
            return Ok(blob.bytes().len());
        }
        match self.unstored.read().get(&id) {
            Some(Unstored::Bytes(bytes)) => Ok(bytes.len()),
            Some(Unstored::File(_, size)) => Ok(*size),
            None => self.with_database(id, |database, oid| Ok(database.read_header(oid)?.0)),
        }
    }

    /// The tree `id`, or an empty one for `None`.
    pub(crate) fn tree(&self, id: impl Into<Option<ObjectId>>) -> Result<Tree, Unreadable> {
        id.into()
            .map_or_else(|| Ok(Tree::default()), |id| self.read(id).map(Tree))
    }

    /// What is at `path` below `tree`.
    pub(crate) fn find(&self, tree: ObjectId, path: &str) -> Result<Option<Node>, Unreadable> {
        let mut node = Some(Node::tree(tree));
        for step in path.split('/').filter(|step| !step.is_empty()) {
            node = self.tree(node.and_then(Node::as_tree))?.get(step);
        }
        Ok(node)
    }

    pub(crate) fn commit(&self, id: ObjectId) -> Result<Commit, Unreadable> {
        let bytes = self.read(id)?;
        let (mut tree, mut parents, mut seconds) = (None, Vec::new(), 0);
        for line in bytes
            .split(|&b| b == b'\n')
            .take_while(|line| !line.is_empty())
        {
            let line = String::from_utf8_lossy(line);
            match line.split_once(' ') {
                Some(("tree", id)) => tree = id.parse().ok(),
                Some(("parent", id)) => parents.extend(id.parse::<ObjectId>().ok()),
                Some(("committer", rest)) => {
                    seconds = rest
                        .rsplit(' ')
                        .nth(1)
                        .and_then(|n| n.parse().ok())
                        .unwrap_or(0);
                }
                _ => {}
            }
        }
        let reason = "it is not a commit".to_owned();
        let tree = tree.ok_or(Unreadable { id, reason })?;
        if let Some(promisor) = &self.promisor
            && !self.unstored.read().contains_key(&id)
        {
            promisor.note_commit(tree);
        }
        Ok(Commit {
            id,
            tree,
            parents,
            time: Timestamp::from_seconds(seconds),
        })
    }

    /// How many first parents lead from `tip` to `commit`, if they do.
    pub(crate) fn distance(
        &self,
        tip: Option<ObjectId>,
        commit: ObjectId,
    ) -> Result<Option<usize>, Unreadable> {
        let (mut next, mut count) = (tip, 0);
        while let Some(id) = next.filter(|id| *id != commit) {
            next = self.commit(id)?.parents.first().copied();
            count += 1;
        }
        Ok(next.map(|_| count))
    }

    /// The commit at which the first parents of `tip` end.
    pub(crate) fn first_commit(&self, tip: ObjectId) -> Result<ObjectId, Unreadable> {
        let mut first = tip;
        while let Some(parent) = self.commit(first)?.parents.first() {
            first = *parent;
        }
        Ok(first)
    }

    /// Whether `tip`, or a commit that it descends from through any parent, is one of `commits`.
    pub(crate) fn reaches(
        &self,
        tip: ObjectId,
        commits: &HashSet<ObjectId>,
    ) -> Result<bool, Unreadable> {
        let (mut pending, mut seen) = (vec![tip], HashSet::new());
        while let Some(id) = pending.pop() {
            if commits.contains(&id) {
                return Ok(true);
            }
            let parents = self.commit(id)?.parents.into_iter().rev();
            pending.extend(parents.filter(|parent| seen.insert(*parent)));
        }
        Ok(false)
    }

    pub(super) fn hold(&self, id: ObjectId, object: Unstored) {
        self.unstored.write().insert(id, object);
    }

    /// Holds an object in memory, under the id that git would give it.
    pub(super) fn put(&self, kind: ObjectType, bytes: Bytes) -> anyhow::Result<ObjectId> {
        let id = object_id(Oid::hash_object(kind, &bytes)?)?;
        self.hold(id, Unstored::Bytes(bytes));
        Ok(id)
    }

    pub(crate) fn put_tree(&self, entries: Vec<(Vec<u8>, Node)>) -> anyhow::Result<Node> {
        self.put(ObjectType::Tree, Tree::from_entries(entries).0)
            .map(Node::tree)
    }

    pub(crate) fn put_commit(
        &self,
        tree: ObjectId,
        parent: Option<ObjectId>,
        seconds: i64,
    ) -> anyhow::Result<ObjectId> {
        let parent = parent
            .map(|id| format!("parent {id}\n"))
            .unwrap_or_default();
        let text = format!("tree {tree}\n{parent}committer Charthouse <> {seconds} +0000\n\n");
        self.put(ObjectType::Commit, text.into())
    }
}

pub(super) fn object_id(oid: Oid) -> anyhow::Result<ObjectId> {
    Ok(<[u8; 20]>::try_from(oid.as_bytes())?.into())
}
