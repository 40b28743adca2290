//! Parses, builds and compares git tree objects.

use std::cmp::Ordering;

use bytes::Bytes;
use charthouse_core::ObjectId;

/// The kind of a tree entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FileMode {
    File,
    Executable,
    Symlink,
    Tree,
    Submodule,
}

impl FileMode {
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

/// A tree entry without its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TreeNode {
    pub(crate) mode: FileMode,
    pub(crate) id: ObjectId,
}

impl TreeNode {
    pub(crate) fn tree(id: ObjectId) -> Self {
        Self {
            mode: FileMode::Tree,
            id,
        }
    }

    /// Returns the object id if this is a tree.
    pub(crate) fn as_tree(self) -> Option<ObjectId> {
        (self.mode == FileMode::Tree).then_some(self.id)
    }

    /// Returns the node at `path` below this one. `child` looks up one name in one tree.
    pub(crate) fn find<E>(
        self,
        path: &str,
        child: impl Fn(ObjectId, &str) -> Result<Option<Self>, E>,
    ) -> Result<Option<Self>, E> {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        names.try_fold(Some(self), |node, name| {
            (node.and_then(Self::as_tree)).map_or(Ok(None), |tree| child(tree, name))
        })
    }
}

/// A tree in git's binary encoding. It is parsed during iteration, since most trees are iterated
/// only once.
#[derive(Clone, Default)]
pub(crate) struct Tree(pub(super) Bytes);

type NamedNode<'a> = (&'a [u8], TreeNode);

/// An entry's name, with its old node and its new node.
pub(crate) type Difference<'a> = (&'a [u8], Option<TreeNode>, Option<TreeNode>);

impl Tree {
    pub(crate) fn from_entries(mut entries: Vec<(Vec<u8>, TreeNode)>) -> Self {
        entries.sort_by(|a, b| git_order((&a.0, a.1), (&b.0, b.1)));
        let mut bytes = Vec::new();
        for (name, node) in entries {
            bytes.extend([node.mode.octal(), b" ", &name, b"\0", node.id.as_bytes()].concat());
        }
        Self(bytes.into())
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = NamedNode<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let entry;
            (entry, rest) = split_entry(rest)?;
            Some(entry)
        })
    }

    pub(crate) fn get(&self, name: impl AsRef<[u8]>) -> Option<TreeNode> {
        self.entries()
            .find(|(found, _)| *found == name.as_ref())
            .map(|(_, node)| node)
    }

    /// Returns the entries that differ between this tree and `new`.
    pub(crate) fn differences<'a>(&'a self, new: &'a Self) -> Vec<Difference<'a>> {
        let (mut old, mut new) = (&self.0[..], &new.0[..]);
        let mut found: Vec<Difference<'a>> = Vec::new();
        while old != new {
            let shared = common_prefix_length(old, new);
            (old, new) = (&old[shared..], &new[shared..]);
            let (old_entry, new_entry) = (split_entry(old), split_entry(new));
            let order = match (old_entry, new_entry) {
                (None, None) => break,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(a), Some(b)) => git_order(a.0, b.0),
            };
            let (old_entry, new_entry) = (
                old_entry.filter(|_| order.is_le()),
                new_entry.filter(|_| order.is_ge()),
            );
            (old, new) = (
                old_entry.map_or(old, |(_, rest)| rest),
                new_entry.map_or(new, |(_, rest)| rest),
            );
            let (old_entry, new_entry) = (
                old_entry.map(|(entry, _)| entry),
                new_entry.map(|(entry, _)| entry),
            );
            if old_entry != new_entry
                && let Some((name, _)) = old_entry.or(new_entry)
            {
                found.push((
                    name,
                    old_entry.map(|(_, node)| node),
                    new_entry.map(|(_, node)| node),
                ));
            }
        }
        // A file and a folder with the same name sort differently, so a name that changed from one
        // to the other was found twice.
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

/// Splits `bytes` into its first entry and the rest.
fn split_entry(bytes: &[u8]) -> Option<(NamedNode<'_>, &[u8])> {
    let space = bytes.iter().position(|&byte| byte == b' ')?;
    let nul = space + bytes[space..].iter().position(|&byte| byte == 0)?;
    let (id, rest) = bytes[nul + 1..].split_first_chunk::<20>()?;
    let (mode, id) = (FileMode::from_octal(&bytes[..space]), (*id).into());
    Some(((&bytes[space + 1..nul], TreeNode { mode, id }), rest))
}

/// Returns the length in bytes of the whole entries at the start of both trees that are equal. A
/// commit may change one entry among thousands, so entries are compared as bytes without being
/// parsed.
fn common_prefix_length(first: &[u8], second: &[u8]) -> usize {
    let blocks = first
        .as_chunks::<32>()
        .0
        .iter()
        .zip(second.as_chunks::<32>().0);
    let coarse = 32 * blocks.take_while(|(a, b)| a == b).count();
    let rest = first[coarse..].iter().zip(&second[coarse..]);
    let same = &first[..coarse + rest.take_while(|(a, b)| a == b).count()];
    let mut length = 0;
    // An entry ends 20 bytes after its first NUL byte.
    while let Some(nul) = memchr::memchr(0, &same[length..])
        && length + nul + 21 <= same.len()
    {
        length += nul + 21;
    }
    length
}

/// Compares entries as git does, which sorts a folder as if its name ended in a slash.
fn git_order(a: NamedNode<'_>, b: NamedNode<'_>) -> Ordering {
    let slash = |node: TreeNode| node.as_tree().map(|_| &b'/');
    a.0.iter()
        .chain(slash(a.1))
        .cmp(b.0.iter().chain(slash(b.1)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{collection::btree_map, prelude::*, test_runner::RngSeed};

    use super::{FileMode, Tree, TreeNode};

    /// Uses few names and ids, so that trees share entries. The ids consist of the bytes that
    /// separate fields.
    fn folder() -> impl Strategy<Value = BTreeMap<String, TreeNode>> {
        let mode = prop::sample::select(vec![FileMode::File, FileMode::Tree]);
        let node = (mode, prop::sample::select(vec![0, b' '])).prop_map(|(mode, byte)| TreeNode {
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
        fn differences_match_a_comparison_of_maps(shared in folder(), old in folder(), new in folder()) {
            let [old, new] = [old, new].map(|own| -> BTreeMap<_, _> {
                shared.clone().into_iter().chain(own.into_iter().step_by(3)).collect()
            });
            let expected: BTreeMap<_, _> = (old.keys().chain(new.keys()))
                .map(|name| (name, (name.as_bytes(), old.get(name).copied(), new.get(name).copied())))
                .filter(|(_, (_, before, after))| before != after)
                .collect();
            let [before, after] = [&old, &new].map(|map| {
                Tree::from_entries(map.iter().map(|(name, node)| (name.clone().into(), *node)).collect())
            });
            prop_assert_eq!(before.differences(&after), expected.into_values().collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_file_that_becomes_a_folder_is_one_difference() {
        let file = TreeNode {
            mode: FileMode::File,
            id: [1; 20].into(),
        };
        let folder = TreeNode::tree([2; 20].into());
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
