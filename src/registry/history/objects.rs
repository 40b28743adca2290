//! Reads git objects, from many threads at once.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use bytes::Bytes;
use charthouse_core::{Blob, Finding, ObjectId, Rule, Timestamp};
use git2::{ObjectType, Odb, Oid};
use parking_lot::{Mutex, RwLock};

use super::{
    databases::Databases,
    tree::{Tree, TreeNode},
};
use crate::sys::cache::{SizedCache, sized_cache};

/// A git object is missing or damaged.
#[derive(Clone, Debug, thiserror::Error)]
#[error("git object {id} can't be read: {reason}")]
pub(crate) struct ObjectReadError {
    id: ObjectId,
    reason: String,
}

impl ObjectReadError {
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

/// Git could not fetch objects that are missing from a partial clone.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "this is a partial clone, and git can't fetch its missing files ({0}); make its remote \
     reachable, or clone again without --filter"
)]
pub(crate) struct PartialCloneError(pub(super) String);

/// Fetches the objects that are missing from a partial clone.
pub(super) trait ObjectFetcher: Send + Sync {
    /// Records that a commit with the root `tree` was read, so its files are likely to be needed.
    fn record_commit(&self, tree: ObjectId);

    /// Returns the error of the last fetch, if it failed.
    fn last_result(&self) -> Result<(), PartialCloneError>;

    /// Fetches `wanted`. `local` must read the clone's objects without fetching any.
    fn fetch_missing(&self, wanted: ObjectId, local: &Objects) -> Result<(), PartialCloneError>;
}

/// The parts of a commit that the replay of history needs.
#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub(crate) id: ObjectId,
    pub(crate) tree: ObjectId,
    pub(crate) parents: Vec<ObjectId>,
    pub(crate) time: Timestamp,
}

/// An object that is not stored in any repository.
#[derive(Clone)]
pub(super) enum InMemoryObject {
    Bytes(Bytes),
    /// The path and size of a file on disk, which is read only when it is needed.
    File(PathBuf, usize),
}

/// A repository's objects, together with objects that exist only in memory. Nothing is written to
/// disk.
///
/// The pack files stay mapped until this is dropped, so keep it only for one sync or one command.
pub(crate) struct Objects {
    databases: Arc<Databases>,
    unstored: Arc<RwLock<HashMap<ObjectId, InMemoryObject>>>,
    /// Blobs are cached because a version shares most of its files with the previous one.
    blobs: SizedCache<ObjectId, Blob>,
    fetcher: Option<Box<dyn ObjectFetcher>>,
    /// The objects that were requested and could not be read.
    unreadable: Mutex<BTreeSet<ObjectId>>,
}

impl Objects {
    /// Opens the objects in `folders`, each of which is laid out like `.git/objects`.
    pub(crate) fn new(folders: Vec<String>) -> Self {
        Self {
            databases: Arc::new(Databases::new(folders)),
            unstored: Arc::default(),
            blobs: sized_cache(4096, 32 << 20, |_, blob| blob.bytes().len() + 100),
            fetcher: None,
            unreadable: Mutex::default(),
        }
    }

    /// Returns the same objects, with nothing opened or cached yet. The result never fetches.
    pub(crate) fn reopened(&self) -> Self {
        Self {
            unstored: self.unstored.clone(),
            ..Self::new(self.databases.folders.clone())
        }
    }

    /// Is like [`Self::reopened`], for use alongside these objects. It shares their open files.
    pub(super) fn without_fetching(&self) -> Self {
        Self {
            databases: self.databases.clone(),
            ..self.reopened()
        }
    }

    pub(super) fn with_fetcher(self, fetcher: Option<impl ObjectFetcher + 'static>) -> Self {
        let fetcher = fetcher.map(|fetcher| Box::new(fetcher) as _);
        Self { fetcher, ..self }
    }

    /// Fails if an object could not be read only because this is a partial clone.
    pub(crate) fn ensure_fetched(&self) -> Result<(), PartialCloneError> {
        self.fetcher
            .as_ref()
            .map_or(Ok(()), |fetcher| fetcher.last_result())
    }

    /// Returns the objects that have been requested and could not be read.
    pub(crate) fn unreadable(&self) -> BTreeSet<ObjectId> {
        self.unreadable.lock().clone()
    }

    pub(crate) fn can_read(&self, id: ObjectId) -> bool {
        self.read(id).is_ok()
    }

    /// Returns whether the repository has the object, without fetching it.
    pub(super) fn has(&self, id: ObjectId) -> bool {
        self.unstored.read().contains_key(&id)
            || (self.in_database(id, |database, oid| Ok(database.exists(oid)))) == Ok(true)
    }

    fn in_database<T>(
        &self,
        id: ObjectId,
        read: impl Fn(&Odb<'static>, Oid) -> Result<T, git2::Error>,
    ) -> Result<T, git2::Error> {
        (self.databases).read(|database| read(database, Oid::from_bytes(id.as_bytes())?))
    }

    /// Works like [`Self::in_database`], but first fetches the object if a partial clone is missing
    /// it.
    fn in_database_or_fetch<T>(
        &self,
        id: ObjectId,
        read: impl Fn(&Odb<'static>, Oid) -> Result<T, git2::Error>,
    ) -> Result<T, ObjectReadError> {
        let record_failure = |reason| {
            self.unreadable.lock().insert(id);
            ObjectReadError { id, reason }
        };
        let is_not_found = |error: &git2::Error| error.code() == git2::ErrorCode::NotFound;
        let mut result = self.in_database(id, &read);
        if let Some(fetcher) = &self.fetcher
            && result.as_ref().is_err_and(is_not_found)
        {
            let local = Self::new(self.databases.folders.clone());
            (fetcher.fetch_missing(id, &local))
                .map_err(|error| record_failure(error.to_string()))?;
            result = self.in_database(id, &read);
        }
        result.map_err(|error| match is_not_found(&error) {
            true => record_failure("it is not in the repository".to_owned()),
            false => record_failure(error.message().to_owned()),
        })
    }

    pub(super) fn read(&self, id: ObjectId) -> Result<Bytes, ObjectReadError> {
        let unstored = self.unstored.read().get(&id).cloned();
        match unstored {
            Some(InMemoryObject::Bytes(bytes)) => Ok(bytes),
            Some(InMemoryObject::File(path, _)) => {
                std::fs::read(&path).map(Bytes::from).map_err(|error| {
                    let reason = format!("{}: {error}", path.display());
                    ObjectReadError { id, reason }
                })
            }
            None => self.in_database_or_fetch(id, |database, oid| {
                Ok(Bytes::copy_from_slice(database.read(oid)?.data()))
            }),
        }
    }

    pub(crate) fn blob(&self, id: ObjectId) -> Result<Blob, ObjectReadError> {
        self.blobs
            .get_or_insert_with(&id, || self.read(id).map(Blob::new))
    }

    /// Returns a blob's size without reading its contents.
    pub(crate) fn size(&self, id: ObjectId) -> Result<usize, ObjectReadError> {
        if let Some(blob) = self.blobs.peek(&id) {
            return Ok(blob.bytes().len());
        }
        match self.unstored.read().get(&id) {
            Some(InMemoryObject::Bytes(bytes)) => Ok(bytes.len()),
            Some(InMemoryObject::File(_, size)) => Ok(*size),
            None => self.in_database_or_fetch(id, |database, oid| Ok(database.read_header(oid)?.0)),
        }
    }

    /// Returns the tree `id`, or an empty tree for `None`.
    pub(crate) fn tree(&self, id: impl Into<Option<ObjectId>>) -> Result<Tree, ObjectReadError> {
        id.into()
            .map_or_else(|| Ok(Tree::default()), |id| self.read(id).map(Tree))
    }

    /// Returns the node at `path`, relative to `tree`.
    pub(crate) fn find(
        &self,
        tree: ObjectId,
        path: &str,
    ) -> Result<Option<TreeNode>, ObjectReadError> {
        TreeNode::tree(tree).find(path, |tree, name| Ok(self.tree(tree)?.get(name)))
    }

    pub(crate) fn commit(&self, id: ObjectId) -> Result<Commit, ObjectReadError> {
        self.parse_commit(id, &self.read(id)?)
    }

    pub(super) fn parse_commit(
        &self,
        id: ObjectId,
        bytes: &[u8],
    ) -> Result<Commit, ObjectReadError> {
        let (mut tree, mut parents, mut seconds) = (None, Vec::new(), 0);
        for line in bytes
            .split(|&byte| byte == b'\n')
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
                        .and_then(|text| text.parse().ok())
                        .unwrap_or(0);
                }
                _ => {}
            }
        }
        let reason = "it is not a commit".to_owned();
        let tree = tree.ok_or(ObjectReadError { id, reason })?;
        if let Some(fetcher) = &self.fetcher
            && !self.unstored.read().contains_key(&id)
        {
            fetcher.record_commit(tree);
        }
        Ok(Commit {
            id,
            tree,
            parents,
            time: Timestamp::from_seconds(seconds),
        })
    }

    /// Returns the number of first-parent steps from `head` to `commit`, or `None` if `commit` is
    /// not on that chain.
    pub(crate) fn first_parent_distance(
        &self,
        head: Option<ObjectId>,
        commit: ObjectId,
    ) -> Result<Option<usize>, ObjectReadError> {
        let (mut next, mut count) = (head, 0);
        while let Some(id) = next.filter(|id| *id != commit) {
            next = self.commit(id)?.parents.first().copied();
            count += 1;
        }
        Ok(next.map(|_| count))
    }

    /// Returns the root commit of the first-parent chain of `head`.
    pub(crate) fn first_commit(&self, head: ObjectId) -> Result<ObjectId, ObjectReadError> {
        let mut first = head;
        while let Some(parent) = self.commit(first)?.parents.first() {
            first = *parent;
        }
        Ok(first)
    }

    /// Returns whether `head`, or any of its ancestors through any parent, is one of `commits`.
    pub(crate) fn reaches(
        &self,
        head: ObjectId,
        commits: &HashSet<ObjectId>,
    ) -> Result<bool, ObjectReadError> {
        let (mut pending, mut seen) = (vec![head], HashSet::new());
        while let Some(id) = pending.pop() {
            if commits.contains(&id) {
                return Ok(true);
            }
            let parents = self.commit(id)?.parents.into_iter().rev();
            pending.extend(parents.filter(|parent| seen.insert(*parent)));
        }
        Ok(false)
    }

    /// Returns the object in a form that outlives its repository. One that is larger than
    /// `max_bytes` keeps only its size.
    pub(super) fn detach(
        &self,
        id: ObjectId,
        max_bytes: usize,
    ) -> Result<InMemoryObject, ObjectReadError> {
        match self.size(id)? {
            size if size > max_bytes => Ok(InMemoryObject::File(PathBuf::new(), size)),
            _ => self.read(id).map(InMemoryObject::Bytes),
        }
    }

    pub(super) fn insert_in_memory(&self, id: ObjectId, object: InMemoryObject) {
        self.unstored.write().insert(id, object);
    }

    /// Keeps an object in memory under the id that git would give it.
    pub(super) fn put(&self, kind: ObjectType, bytes: Bytes) -> anyhow::Result<ObjectId> {
        let id = object_id(Oid::hash_object(kind, &bytes)?)?;
        self.insert_in_memory(id, InMemoryObject::Bytes(bytes));
        Ok(id)
    }

    pub(crate) fn put_tree(&self, entries: Vec<(Vec<u8>, TreeNode)>) -> anyhow::Result<TreeNode> {
        self.put(ObjectType::Tree, Tree::from_entries(entries).0)
            .map(TreeNode::tree)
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
