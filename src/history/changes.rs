//! What commits changed in a registry's layout.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::{
    TYPES,
    edits::Edits,
    objects::{Objects, Unreadable},
    settings::{NOTES_FILE, SETTINGS_FILE},
    tree::{Node, Tree},
    vendor::VENDOR,
};
use crate::domain::{Finding, ObjectId, Rule, Version};

/// One change. A `None` means that the thing is gone.
#[derive(Debug)]
pub(super) enum Change {
    Settings(Option<Node>),
    Notes {
        type_folder: String,
        node: Option<Node>,
    },
    VersionFolder {
        type_folder: String,
        folder: String,
        node: Option<Node>,
    },
    Vendored {
        path: String,
        node: Option<Node>,
    },
    /// Follows a commit's `Vendored` changes, which are all of them only if `is_whole`.
    VendorFolder {
        node: Option<Node>,
        is_whole: bool,
    },
    /// Something that is not read, though it was surely meant to be.
    Stray {
        finding: Box<Finding>,
        present: bool,
    },
}

/// A change at the top of a root.
enum Outline {
    Known(Change),
    /// Something in a type's folder, which was one node and is another.
    Type(String, Option<Node>, Option<Node>),
}

/// The changes from each of `roots` to the next, in byte order of path.
///
/// Reading trees is the bulk of a replay. Git stores a folder as a delta against an earlier or
/// later state of itself, so all states of one type's folder are read in a row, while they are cached.
pub(super) fn between(
    objects: &Objects,
    roots: &[Option<Node>],
) -> Result<Vec<Vec<Change>>, Unreadable> {
    let outlines = (roots.par_windows(2).with_min_len(256))
        .map_init(
            || Comparer::new(objects),
            |comparer, pair| comparer.outline(pair[0], pair[1]),
        )
        .collect::<Result<Vec<_>, _>>()?;
    let mut by_type = BTreeMap::<&str, Vec<_>>::new();
    for (place, outline) in outlines.iter().flatten().enumerate() {
        if let Outline::Type(folder, was, is) = outline {
            by_type.entry(folder).or_default().push((place, *was, *is));
        }
    }
    let within_types = by_type.into_par_iter().flat_map_iter(|(folder, steps)| {
        let mut comparer = Comparer::new(objects);
        (steps.into_iter())
            .map(move |(place, was, is)| Ok((place, comparer.within_type(folder, was, is)?)))
    });
    let mut within_types = within_types.collect::<Result<Vec<_>, _>>()?;
    within_types.sort_unstable_by_key(|(place, _)| *place);
    let mut within_types = within_types.into_iter().map(|(_, changes)| changes);
    let mut fill_in = |outline| match outline {
        Outline::Known(change) => vec![change],
        Outline::Type(..) => within_types.next().unwrap_or_default(),
    };
    let of_commit = |outlines: Vec<Outline>| {
        let mut changes = Vec::with_capacity(outlines.len());
        changes.extend(outlines.into_iter().flat_map(&mut fill_in));
        changes
    };
    Ok(outlines.into_iter().map(of_commit).collect())
}

/// Compares one folder after another.
pub(super) struct Comparer<'a> {
    objects: &'a Objects,
    /// The new side of a comparison is the old side of a later one.
    recent: HashMap<ObjectId, Tree>,
}

impl<'a> Comparer<'a> {
    pub(super) fn new(objects: &'a Objects) -> Self {
        Self {
            objects,
            recent: HashMap::new(),
        }
    }

    pub(super) fn trees(
        &mut self,
        old: Option<Node>,
        new: Option<Node>,
    ) -> Result<[Tree; 2], Unreadable> {
        let (old, new) = (old.and_then(Node::as_tree), new.and_then(Node::as_tree));
        let known = old.and_then(|id| self.recent.remove(&id));
        let trees = [
            known.map_or_else(|| self.objects.tree(old), Ok)?,
            self.objects.tree(new)?,
        ];
        self.recent.extend(new.map(|id| (id, trees[1].clone())));
        Ok(trees)
    }

    fn outline(
        &mut self,
        old: Option<Node>,
        new: Option<Node>,
    ) -> Result<Vec<Outline>, Unreadable> {
        let mut changes = Vec::with_capacity(1);
        if old == new {
            return Ok(changes);
        }
        let [old, new] = self.trees(old, new)?;
        for (name, was, is) in old.differences(&new) {
            match &*String::from_utf8_lossy(name) {
                SETTINGS_FILE => changes.push(Outline::Known(Change::Settings(is))),
                VENDOR => {
                    changes.extend(vendored(self.objects.edits(was, is)?, is).map(Outline::Known));
                }
                TYPES => {
                    let [old, new] = self.trees(was, is)?;
                    for (name, was, is) in old.differences(&new) {
                        changes.push(Outline::Type(
                            String::from_utf8_lossy(name).into_owned(),
                            was,
                            is,
                        ));
                    }
                }
                name => changes.extend(misnamed("", name, SETTINGS_FILE, is).map(Outline::Known)),
            }
        }
        Ok(changes)
    }

    fn within_type(
        &mut self,
        type_folder: &str,
        was: Option<Node>,
        is: Option<Node>,
    ) -> Result<Vec<Change>, Unreadable> {
        let mut changes = Vec::with_capacity(1);
        let [old, new] = self.trees(was, is)?;
        for (name, was, is) in old.differences(&new) {
            let name = String::from_utf8_lossy(name).into_owned();
            let parent = format!("{TYPES}/{type_folder}/");
            changes.extend(misnamed(&parent, &name, NOTES_FILE, is));
            // A symlink or submodule that is named like a version is refused, not overlooked.
            let is_folder = |node: &Node| {
                node.as_tree().is_some()
                    || (!node.mode.is_file() && name.parse::<Version>().is_ok())
            };
            let type_folder = type_folder.to_owned();
            if name == NOTES_FILE {
                changes.push(Change::Notes {
                    type_folder,
                    node: is,
                });
            } else if was.iter().chain(&is).any(is_folder) {
                let node = is.filter(is_folder);
                changes.push(Change::VersionFolder {
                    type_folder,
                    folder: name,
                    node,
                });
            }
        }
        Ok(changes)
    }
}

fn vendored(edits: Edits, node: Option<Node>) -> impl Iterator<Item = Change> {
    let is_whole = edits.is_whole;
    (edits.files.into_iter())
        .filter(|it| it.path.ends_with(".tgz"))
        .map(|it| Change::Vendored {
            path: format!("{VENDOR}/{}", it.path),
            node: it.is,
        })
        .chain([Change::VendorFolder { node, is_whole }])
}

/// A file such as `type.yml`, which was surely meant to be `wanted`.
fn misnamed(parent: &str, name: &str, wanted: &str, is: Option<Node>) -> Option<Change> {
    let meant = name != wanted && name.to_ascii_lowercase().replace(".yml", ".yaml") == wanted;
    meant.then(|| Change::Stray {
        finding: Box::new(Finding::new(
            Rule::SettingsInvalid,
            format!("{parent}{name}"),
            "this file is not read",
            format!("name it {wanted}"),
        )),
        present: is.is_some(),
    })
}
