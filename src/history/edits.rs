//! Which files differ between two trees.

use std::fmt;

use super::{
    objects::{Objects, Unreadable},
    tree::Node,
};
use crate::domain::{limits, selection::some_of};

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

/// The files that differ between two folders, by their path from there.
pub(crate) struct Edits {
    pub(crate) files: Vec<Edit>,
    /// The search stops at more than a version may have, since a few trees can name billions.
    pub(crate) is_whole: bool,
}

impl Edits {
    /// Whether it is certain that nothing differs.
    pub(crate) fn is_empty(&self) -> bool {
        self.is_whole && self.files.is_empty()
    }
}

impl fmt::Display for Edits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_whole {
            true => f.write_str(&some_of(self.files.iter())),
            false => write!(
                f,
                "more than the limit of {} files differ",
                limits::VERSION_FILES
            ),
        }
    }
}

impl Objects {
    pub(crate) fn edits(&self, was: Option<Node>, is: Option<Node>) -> Result<Edits, Unreadable> {
        self.edits_except(was, is, |_| false)
    }

    /// Leaves out the files and folders whose path `is_left_out`. Such a folder is not read.
    pub(crate) fn edits_except(
        &self,
        was: Option<Node>,
        is: Option<Node>,
        is_left_out: impl Fn(&str) -> bool,
    ) -> Result<Edits, Unreadable> {
        let (mut edits, mut left_out) = (Vec::new(), 0);
        let mut pending = vec![(String::new(), was, is)];
        while edits.len() + pending.len() <= limits::VERSION_FILES
            // Two folders that are both within the limit can't differ in more places.
            && left_out <= 2 * limits::VERSION_FILES
            && let Some((folder, was, is)) = pending.pop()
        {
            let (old, new) = (
                self.tree(was.and_then(Node::as_tree))?,
                self.tree(is.and_then(Node::as_tree))?,
            );
            for (name, was, is) in old.differences(&new) {
                let path = format!("{folder}{}", String::from_utf8_lossy(name));
                if is_left_out(&path) {
                    left_out += 1;
                    continue;
                }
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
        Ok(Edits {
            files: edits,
            is_whole: pending.is_empty(),
        })
    }
}
