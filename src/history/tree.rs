//! Git's tree objects.

use std::cmp::Ordering;

use bytes::Bytes;

use crate::domain::ObjectId;

/// What an entry of a tree is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    File,
    Executable,
    Symlink,
    Tree,
    Submodule,
}

impl Mode {
    pub(crate) fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    fn from_octal(digits: &[u8]) -> Self {
        match digits {
            b"40000" | b"040000" => Self::Tree,
            b"120000" => Self::Symlink,
            b"160000" => Self::Submodule,
            b"100755" => Self::Executable,
            _ => Self::File,
        }
    }

    fn octal(self) -> &'static [u8] {
        match self {
            Self::Tree => b"40000",
            Self::Symlink => b"120000",
            Self::Submodule => b"160000",
            Self::Executable => b"100755",
            Self::File => b"100644",
        }
    }
}

/// An entry of a tree, without its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub(crate) mode: Mode,
    pub(crate) id: ObjectId,
}

impl Node {
    pub(crate) fn tree(id: ObjectId) -> Self {
        Self {
            mode: Mode::Tree,
            id,
        }
    }

    /// The id, if this is a tree.
    pub(crate) fn as_tree(self) -> Option<ObjectId> {
        (self.mode == Mode::Tree).then_some(self.id)
    }
}

/// A tree in git's encoding. It is parsed as it is walked, since most are walked once.
#[derive(Clone, Default)]
pub(crate) struct Tree(pub(super) Bytes);

/// A name, what it was, and what it is.
pub(crate) type Difference<'a> = (&'a [u8], Option<Node>, Option<Node>);

impl Tree {
    pub(crate) fn from_entries(mut entries: Vec<(Vec<u8>, Node)>) -> Self {
        entries.sort_by(|a, b| git_order((&a.0, a.1), (&b.0, b.1)));
        let mut bytes = Vec::new();
        for (name, node) in entries {
            bytes.extend([node.mode.octal(), b" ", &name, b"\0", node.id.as_bytes()].concat());
        }
        Self(bytes.into())
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&[u8], Node)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let space = rest.iter().position(|&b| b == b' ')?;
            let nul = space + rest[space..].iter().position(|&b| b == 0)?;
            let (id, after) = rest[nul + 1..].split_first_chunk::<20>()?;
            let (mode, name) = (Mode::from_octal(&rest[..space]), &rest[space + 1..nul]);
            rest = after;
            Some((
                name,
                Node {
                    mode,
                    id: (*id).into(),
                },
            ))
        })
    }

    pub(crate) fn get(&self, name: impl AsRef<[u8]>) -> Option<Node> {
        self.entries()
            .find(|(found, _)| *found == name.as_ref())
            .map(|(_, node)| node)
    }

    /// The entries that differ between this tree and `new`.
    pub(crate) fn differences<'a>(&'a self, new: &'a Self) -> Vec<Difference<'a>> {
        let (mut old, mut new) = (self.entries().peekable(), new.entries().peekable());
        let mut found: Vec<Difference<'a>> = Vec::new();
        loop {
            let order = match (old.peek(), new.peek()) {
                (None, None) => break,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(a), Some(b)) if a == b => Ordering::Equal,
                (Some(a), Some(b)) => git_order(*a, *b),
            };
            let (was, is) = (
                old.next_if(|_| order.is_le()),
                new.next_if(|_| order.is_ge()),
            );
            if was != is
                && let Some((name, _)) = was.or(is)
            {
                found.push((name, was.map(|e| e.1), is.map(|e| e.1)));
            }
        }
        // A file and a folder of one name sort apart, so one that became the other is here twice.
        found.sort_by_key(|difference| difference.0);
        found.dedup_by(|second, first| {
            let same = first.0 == second.0;
            if same {
                *first = (first.0, first.1.or(second.1), first.2.or(second.2));
            }
            same
        });
        found
    }
}

/// Git sorts a folder as if its name ended in a slash.
fn git_order(a: (&[u8], Node), b: (&[u8], Node)) -> Ordering {
    let slash = |node: Node| node.as_tree().map(|_| &b'/');
    a.0.iter()
        .chain(slash(a.1))
        .cmp(b.0.iter().chain(slash(b.1)))
}

#[cfg(test)]
mod tests {
    use super::{Mode, Node, Tree};

    #[test]
    fn a_file_that_becomes_a_folder_is_one_difference() {
        let file = Node {
            mode: Mode::File,
            id: [1; 20].into(),
        };
        let folder = Node::tree([2; 20].into());
        let old = Tree::from_entries(vec![(b"a".into(), file), (b"a.b".into(), file)]);
        let new = Tree::from_entries(vec![(b"a".into(), folder), (b"a.b".into(), file)]);
        assert_eq!(
            old.differences(&new),
            [(&b"a"[..], Some(file), Some(folder))]
        );
        assert_eq!(
            new.differences(&old),
            [(&b"a"[..], Some(folder), Some(file))]
        );
    }
}
