//! Finding many paths in git trees, without reading a large folder again for each.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::{
    domain::ObjectId,
    history::{Node, Objects, Unreadable},
};

type Entries = HashMap<Box<[u8]>, Node>;

/// A folder with fewer entries is quick to read again, and there may be many such folders.
const LARGE: usize = 32;

/// The entries of each large folder that a search has passed through.
#[derive(Default)]
pub(super) struct Paths(Mutex<HashMap<ObjectId, Arc<Entries>>>);

impl Paths {
    /// What is at `path` below `top`.
    pub(super) fn find(
        &self,
        objects: &Objects,
        top: Option<Node>,
        path: &str,
    ) -> Result<Option<Node>, Unreadable> {
        let mut node = top;
        for step in path.split('/').filter(|step| !step.is_empty()) {
            let Some(tree) = node.and_then(Node::as_tree) else {
                return Ok(None);
            };
            node = self.entries(objects, tree)?.get(step.as_bytes()).copied();
        }
        Ok(node)
    }

    fn entries(&self, objects: &Objects, id: ObjectId) -> Result<Arc<Entries>, Unreadable> {
        if let Some(known) = self.0.lock().get(&id) {
            return Ok(known.clone());
        }
        let tree = objects.tree(id)?;
        let entries = tree.entries().map(|(name, node)| (name.into(), node));
        let entries: Arc<Entries> = Arc::new(entries.collect());
        if entries.len() >= LARGE {
            self.0.lock().insert(id, entries.clone());
        }
        Ok(entries)
    }
}
