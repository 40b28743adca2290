//! Creates a new package by filling in the placeholders of its kind's skeleton.

use charthouse_core::{Kind, VersionId};

use super::{edit::scalar, file_tree::FileTree};
use crate::package;

pub(super) fn generate(kind: Kind, id: &VersionId, owner: &str) -> FileTree {
    let name = id.name.as_str();
    let mut content = FileTree::default();
    for (path, text) in package::format(kind).skeleton() {
        let text = text
            .replace("@NAME@", name)
            .replace("@YAML_NAME@", &scalar(name))
            .replace("@IDENTIFIER@", &name.replace(['-', '.'], "_"))
            .replace("@VERSION@", &id.version.to_string())
            .replace("@OWNER@", &scalar(owner));
        content.set(&path.replace("NAME", name), text);
    }
    content
}
