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

type Entry<'a> = (&'a [u8], Node);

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

    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let entry;
            (entry, rest) = split_entry(rest)?;
            Some(entry)
        })
    }

    pub(crate) fn get(&self, name: impl AsRef<[u8]>) -> Option<Node> {
        self.entries()
            .find(|(found, _)| *found == name.as_ref())
            .map(|(_, node)| node)
    }

    /// The entries that differ between this tree and `new`.
    pub(crate) fn differences<'a>(&'a self, new: &'a Self) -> Vec<Difference<'a>> {
        let (mut old, mut new) = (&self.0[..], &new.0[..]);
        let mut found: Vec<Difference<'a>> = Vec::new();
        while old != new {
            let shared = shared_entries(old, new);
            (old, new) = (&old[shared..], &new[shared..]);
            let (was, is) = (split_entry(old), split_entry(new));
            let order = match (was, is) {
                (None, None) => break,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(a), Some(b)) => git_order(a.0, b.0),
            };
            let (was, is) = (was.filter(|_| order.is_le()), is.filter(|_| order.is_ge()));
            (old, new) = (was.map_or(old, |it| it.1), is.map_or(new, |it| it.1));
            let (was, is) = (was.map(|it| it.0), is.map(|it| it.0));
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

/// The first entry of `bytes`, and what follows it.
fn split_entry(bytes: &[u8]) -> Option<(Entry<'_>, &[u8])> {
    let space = bytes.iter().position(|&b| b == b' ')?;
    let nul = space + bytes[space..].iter().position(|&b| b == 0)?;
    let (id, rest) = bytes[nul + 1..].split_first_chunk::<20>()?;
    let (mode, id) = (Mode::from_octal(&bytes[..space]), (*id).into());
    Some(((&bytes[space + 1..nul], Node { mode, id }), rest))
}

/// The length of the entries with which both begin. A commit changes one entry among thousands,
/// so they are compared as bytes and are not parsed.
fn shared_entries(one: &[u8], other: &[u8]) -> usize {
    let blocks = one
        .as_chunks::<32>()
        .0
        .iter()
        .zip(other.as_chunks::<32>().0);
    let coarse = 32 * blocks.take_while(|(a, b)| a == b).count();
    let rest = one[coarse..].iter().zip(&other[coarse..]);
    let same = &one[..coarse + rest.take_while(|(a, b)| a == b).count()];
    let mut length = 0;
    // An entry ends 20 bytes after its first zero.
    while let Some(nul) = memchr::memchr(0, &same[length..])
        && length + nul + 21 <= same.len()
    {
        length += nul + 21;
    }
    length
}

/// Git sorts a folder as if its name ended in a slash.
fn git_order(a: Entry<'_>, b: Entry<'_>) -> Ordering {
    let slash = |node: Node| node.as_tree().map(|_| &b'/');
    a.0.iter()
        .chain(slash(a.1))
        .cmp(b.0.iter().chain(slash(b.1)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{collection::btree_map, prelude::*, test_runner::RngSeed};

    use super::{Mode, Node, Tree};

    /// Few names and ids, so that trees share entries. Ids hold the bytes that separate fields.
    fn folder() -> impl Strategy<Value = BTreeMap<String, Node>> {
        let mode = prop::sample::select(vec![Mode::File, Mode::Tree]);
        let node = (mode, prop::sample::select(vec![0, b' '])).prop_map(|(mode, byte)| Node {
            mode,
            id: [byte; 20].into(),
        });
        btree_map("[ab][. 0]?[ab]?", node, 0..12)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn differences_are_those_of_two_maps(shared in folder(), old in folder(), new in folder()) {
            let [old, new] = [old, new].map(|own| -> BTreeMap<_, _> {
                shared.clone().into_iter().chain(own.into_iter().step_by(3)).collect()
            });
            let expected: BTreeMap<_, _> = (old.keys().chain(new.keys()))
                .map(|name| (name, (name.as_bytes(), old.get(name).copied(), new.get(name).copied())))
                .filter(|(_, (_, was, is))| was != is)
                .collect();
            let [was, is] = [&old, &new].map(|map| {
                Tree::from_entries(map.iter().map(|(name, node)| (name.clone().into(), *node)).collect())
            });
            prop_assert_eq!(was.differences(&is), expected.into_values().collect::<Vec<_>>());
        }
    }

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
