//! Which files differ between two trees.

use std::fmt;

use super::{
    objects::{Objects, Unreadable},
    tree::Node,
};
use crate::domain::limits;

/// One file that differs.
pub(crate) struct Edit {
    pub(crate) path: String,
    pub(crate) was: Option<Node>,
    pub(crate) is: Option<Node>,
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = match (self.was, self.is) {
            (None, _) => "added",
            (_, None) => "deleted",
            (Some(was), Some(is)) if was.id == is.id => "mode changed",
            _ => "edited",
        };
        write!(f, "{} ({how})", self.path)
    }
}

impl Objects {
    /// The files that differ between the folders `was` and `is`, by their path from there.
    /// It stops once there are more than a version may have, since a few trees can name billions.
    pub(crate) fn edits(
        &self,
        was: Option<Node>,
        is: Option<Node>,
    ) -> Result<Vec<Edit>, Unreadable> {
        let mut edits = Vec::new();
        let mut pending = vec![(String::new(), was, is)];
        while let Some((folder, was, is)) = pending
            .pop()
            .filter(|_| edits.len() + pending.len() <= limits::VERSION_FILES)
        {
            let (old, new) = (
                self.tree(was.and_then(Node::as_tree))?,
                self.tree(is.and_then(Node::as_tree))?,
            );
            for (name, was, is) in old.differences(&new) {
                let path = format!("{folder}{}", String::from_utf8_lossy(name));
                if was.iter().chain(&is).any(|node| node.as_tree().is_some()) {
                    pending.push((format!("{path}/"), was, is));
                }
                let [was, is] = [was, is].map(|node| node.filter(|node| node.as_tree().is_none()));
                if was != is {
                    edits.push(Edit { path, was, is });
                }
            }
        }
        edits.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(edits)
    }
}
