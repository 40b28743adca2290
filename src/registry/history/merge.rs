//! Computes the result of merging one git tree into another, in memory.

use std::collections::BTreeMap;

use anyhow::Result;
use charthouse_core::{ObjectId, limits};
use git2::{FileFavor, MergeFileInput, MergeFileOptions, ObjectType};

use super::{Objects, TYPES_FOLDER, tree::TreeNode};

/// Returns the tree of a three-way merge in which `theirs` wins each conflict, since that is how
/// its author would most likely resolve it.
///
/// A version's folder is never merged file by file: if both sides changed it, the result is
/// `theirs`.
pub(crate) fn merge(
    objects: &Objects,
    root: &str,
    ancestor: Option<ObjectId>,
    ours: ObjectId,
    theirs: ObjectId,
) -> Result<ObjectId> {
    let types_path = root
        .split('/')
        .filter(|segment| !segment.is_empty())
        .chain([TYPES_FOLDER]);
    let merger = Merger {
        objects,
        types_path: types_path
            .map(|segment| segment.as_bytes().to_vec())
            .collect(),
    };
    let sides = [ancestor, Some(ours), Some(theirs)].map(|id| id.map(TreeNode::tree));
    let merged = merger.node(sides, &mut Vec::new())?;
    Ok(merged.map_or_else(|| objects.put_tree(Vec::new()), Ok)?.id)
}

struct Merger<'a> {
    objects: &'a Objects,
    /// The segments of the path to `types/`.
    types_path: Vec<Vec<u8>>,
}

impl Merger<'_> {
    fn node(
        &self,
        sides: [Option<TreeNode>; 3],
        path: &mut Vec<Vec<u8>>,
    ) -> Result<Option<TreeNode>> {
        let [ancestor, ours, theirs] = sides;
        if theirs == ancestor || theirs == ours {
            return Ok(ours);
        }
        let is_version =
            path.len() == self.types_path.len() + 2 && path.starts_with(&self.types_path);
        let is_tree = |side: Option<TreeNode>| side.is_none_or(|node| node.as_tree().is_some());
        match (ours, theirs) {
            _ if ours == ancestor || path.len() > limits::NESTING => Ok(theirs),
            (Some(ours), Some(theirs)) if ours.mode.is_file() && theirs.mode.is_file() => self
                .file(ancestor.filter(|node| node.mode.is_file()), ours, theirs)
                .map(Some),
            _ if is_tree(ours) && is_tree(theirs) && !is_version => self.tree(sides, path),
            _ => Ok(theirs),
        }
    }

    fn tree(
        &self,
        sides: [Option<TreeNode>; 3],
        path: &mut Vec<Vec<u8>>,
    ) -> Result<Option<TreeNode>> {
        let mut by_name: BTreeMap<Vec<u8>, [Option<TreeNode>; 3]> = BTreeMap::new();
        for (index, side) in sides.into_iter().enumerate() {
            for (name, node) in self
                .objects
                .tree(side.and_then(TreeNode::as_tree))?
                .entries()
            {
                by_name.entry(name.to_vec()).or_default()[index] = Some(node);
            }
        }
        let mut entries = Vec::new();
        for (name, sides) in by_name {
            path.push(name.clone());
            entries.extend(self.node(sides, path)?.map(|node| (name, node)));
            path.pop();
        }
        (!entries.is_empty())
            .then(|| self.objects.put_tree(entries))
            .transpose()
    }

    fn file(
        &self,
        ancestor: Option<TreeNode>,
        ours: TreeNode,
        theirs: TreeNode,
    ) -> Result<TreeNode> {
        let Some(ancestor) = ancestor else {
            return Ok(theirs);
        };
        let read = |node: TreeNode| self.objects.blob(node.id);
        let blobs = [read(ancestor)?, read(ours)?, read(theirs)?];
        let [ancestor, ours, other] = blobs.each_ref().map(|blob| {
            let mut input = MergeFileInput::new();
            input.content(blob.bytes());
            input
        });
        if blobs.iter().any(|blob| blob.bytes().contains(&0)) {
            return Ok(theirs);
        }
        let merged = git2::merge_file(
            &ancestor,
            &ours,
            &other,
            Some(MergeFileOptions::new().favor(FileFavor::Theirs)),
        )?;
        Ok(TreeNode {
            id: self
                .objects
                .put(ObjectType::Blob, merged.content().to_vec().into())?,
            ..theirs
        })
    }
}
