//! Looks up many paths in git trees, with a cache so that a large folder is read only once.

use std::{collections::HashMap, sync::Arc};

use charthouse_core::ObjectId;
use parking_lot::Mutex;

use crate::registry::history::{ObjectReadError, Objects, TreeNode};

type Entries = HashMap<Box<[u8]>, TreeNode>;

/// Folders with fewer entries are not cached: they are quick to read again, and may be numerous.
const MIN_CACHED_ENTRIES: usize = 32;

/// The entries of each large folder that a lookup has passed through.
#[derive(Default)]
pub(super) struct PathCache(Mutex<HashMap<ObjectId, Arc<Entries>>>);

impl PathCache {
    /// Returns the node at `path`, which is relative to `top`.
    pub(super) fn find(
        &self,
        objects: &Objects,
        top: Option<TreeNode>,
        path: &str,
    ) -> Result<Option<TreeNode>, ObjectReadError> {
        let mut node = top;
        for component in path.split('/').filter(|component| !component.is_empty()) {
            let Some(tree) = node.and_then(TreeNode::as_tree) else {
                return Ok(None);
            };
            node = self
                .entries(objects, tree)?
                .get(component.as_bytes())
                .copied();
        }
        Ok(node)
    }

    fn entries(&self, objects: &Objects, id: ObjectId) -> Result<Arc<Entries>, ObjectReadError> {
        if let Some(cached) = self.0.lock().get(&id) {
            return Ok(cached.clone());
        }
        let tree = objects.tree(id)?;
        let entries = tree.entries().map(|(name, node)| (name.into(), node));
        let entries: Arc<Entries> = Arc::new(entries.collect());
        if entries.len() >= MIN_CACHED_ENTRIES {
            self.0.lock().insert(id, entries.clone());
        }
        Ok(entries)
    }
}
