//! Recognizes an imported archive that takes over the number of a version in history.
//!
//! The archive's folder has to say so itself. If this depended on whether the other version is
//! withheld, a later commit or a later release that admits it would change what is published.

use charthouse_core::{Version, VersionId, limits};
use charthouse_syntax::{read_yaml, yaml::Dialect};

use super::{CommittedVersion, ObjectReadError, Objects, TreeNode, TypeHistory, tree::Tree};
use crate::package::{self, IMPORT_METADATA_FILE};

/// The key in `imported.yaml` with which an archive takes over a used number.
pub(crate) const REPLACES_KEY: &str = "replaces";

/// Returns whether `tree` holds an imported archive of `id`, judging only by the names of its files.
fn holds_imported_archive(id: &VersionId, tree: &Tree) -> bool {
    let is_archive =
        |file: &[u8]| str::from_utf8(file).is_ok_and(|file| package::is_archive_of(id, file));
    package::detect(&id.name, |file| tree.get(file).is_some()).is_none()
        && tree.entries().any(|(file, _)| is_archive(file))
}

impl CommittedVersion {
    /// Returns whether the version is an archive that was packaged elsewhere.
    pub(crate) fn is_imported(&self, objects: &Objects) -> bool {
        !self.origin.is_working
            && (objects.tree(self.node.as_tree()))
                .is_ok_and(|tree| holds_imported_archive(&self.id, &tree))
    }
}

/// Returns whether the version folder `folder`, with the contents `node`, replaces a version of
/// `history`. A number is replaced by an import at most once.
pub(super) fn is_replacement(
    objects: &Objects,
    history: &TypeHistory,
    folder: &str,
    node: Option<TreeNode>,
) -> Result<bool, ObjectReadError> {
    let existing =
        (folder.parse::<Version>().ok()).and_then(|version| history.versions.get(&version));
    let Some(existing) = existing.filter(|existing| {
        existing.replaced_by_import().is_none() && node.is_some_and(|node| node != existing.node)
    }) else {
        return Ok(false);
    };
    let tree = objects.tree(node.and_then(TreeNode::as_tree))?;
    let Some(file) = tree
        .get(IMPORT_METADATA_FILE)
        .filter(|file| file.mode.is_file())
    else {
        return Ok(false);
    };
    if !holds_imported_archive(&existing.id, &tree) || objects.size(file.id)? > limits::FILE_BYTES {
        return Ok(false);
    }
    let metadata = read_yaml(objects.blob(file.id)?.bytes(), Dialect::Core);
    Ok(metadata.is_ok_and(|metadata| metadata.value[REPLACES_KEY] == true))
}
