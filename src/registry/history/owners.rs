//! Finds the versions that the files outside a version's folder belong to.

use std::collections::BTreeSet;

use charthouse_core::{VersionId, limits};

use super::{
    TYPES_FOLDER,
    links::Place,
    objects::{ObjectReadError, Objects},
    tree::TreeNode,
};
use crate::package;

impl Place {
    /// Returns the versions that have one of `paths` in their folder, in this place's commit.
    ///
    /// A folder counts by its manifest even if `sources` doesn't list it, so that a later change of
    /// the settings can't change the answer.
    pub(crate) fn owners(
        &self,
        objects: &Objects,
        paths: &BTreeSet<String>,
    ) -> Result<BTreeSet<VersionId>, ObjectReadError> {
        let folders: BTreeSet<&str> = (paths.iter())
            .flat_map(|path| {
                let ends = path.match_indices('/').map(|(end, _)| end);
                ends.chain([0, path.len()]).map(|end| &path[..end])
            })
            .collect();
        let mut owners = BTreeSet::new();
        for folder in folders {
            owners.extend(version_folder_id(folder));
            if let Some(node) = objects.find(self.tree, folder)? {
                owners.extend(declared_id(objects, node)?);
            }
        }
        Ok(owners)
    }
}

fn version_folder_id(folder: &str) -> Option<VersionId> {
    let (name, version) =
        (folder.strip_prefix(TYPES_FOLDER)?.strip_prefix('/')?).split_once('/')?;
    Some(VersionId::new(&name.parse().ok()?, &version.parse().ok()?))
}

fn declared_id(objects: &Objects, node: TreeNode) -> Result<Option<VersionId>, ObjectReadError> {
    let tree = objects.tree(node.as_tree())?;
    let manifest = package::working_manifests()
        .find_map(|(file, format)| Some((file, format, tree.get(file)?)))
        .filter(|(.., node)| node.mode.is_file());
    match manifest {
        Some((file, format, node)) if objects.size(node.id)? <= limits::CHART_FILE_BYTES => {
            let identity = format.identify(objects.blob(node.id)?.bytes()).ok();
            Ok(identity.and_then(|identity| identity.parse(file).ok()))
        }
        _ => Ok(None),
    }
}
