//! Looks up many paths in git trees, with a cache so that a large folder is read only once.

use std::collections::HashMap;

use charthouse_core::ObjectId;
use parking_lot::Mutex;

use crate::registry::history::{ObjectReadError, Objects, TreeNode};

type Entries = HashMap<Box<[u8]>, TreeNode>;

/// Folders with fewer entries are not cached: they are quick to read again, and may be numerous.
const MIN_CACHED_ENTRIES: usize = 32;

/// The entries of each large folder that a lookup has passed through.
#[derive(Default)]
pub(super) struct PathCache(Mutex<HashMap<ObjectId, Entries>>);

impl PathCache {
    /// Returns the node at `path`, which is relative to `top`.
    pub(super) fn find(
        &self,
        objects: &Objects,
        top: Option<TreeNode>,
        path: &str,
    ) -> Result<Option<TreeNode>, ObjectReadError> {
        top.map_or(Ok(None), |top| {
            top.find(path, |tree, name| self.child(objects, tree, name))
        })
    }

    fn child(
        &self,
        objects: &Objects,
        id: ObjectId,
        name: &str,
    ) -> Result<Option<TreeNode>, ObjectReadError> {
        if let Some(entries) = self.0.lock().get(&id) {
            return Ok(entries.get(name.as_bytes()).copied());
        }
        let tree = objects.tree(id)?;
        if tree.entries().count() >= MIN_CACHED_ENTRIES {
            let mut entries = Entries::new();
            for (name, node) in tree.entries() {
                // A malformed tree may repeat a name. The server reads the first entry.
                entries.entry(name.into()).or_insert(node);
            }
            self.0.lock().insert(id, entries);
        }
        Ok(tree.get(name))
    }
}

#[cfg(test)]
mod tests {
    use super::{MIN_CACHED_ENTRIES, Objects, PathCache, TreeNode};

    #[test]
    fn finds_what_an_uncached_lookup_finds_even_if_a_name_is_repeated() {
        let objects = Objects::new(Vec::new());
        let entries = (0..2 * MIN_CACHED_ENTRIES as u8)
            .map(|n| ((n / 2).to_string().into(), TreeNode::tree([n; 20].into())));
        let top = objects.put_tree(entries.collect()).unwrap();
        let cache = PathCache::default();
        for path in ["7", "7", "", "absent", "absent/7"] {
            let expected = objects.find(top.id, path).unwrap();
            assert_eq!(cache.find(&objects, Some(top), path).unwrap(), expected);
        }
    }
}
