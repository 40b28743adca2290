//! Provides the smallest package of each kind that passes every rule.

use charthouse_core::{Kind, VersionId};

use super::{edit::scalar, file_tree::FileTree};

macro_rules! files {
    ($kind:literal: $($path:literal),*) => {
        &[$(($path, include_str!(concat!("skeletons/", $kind, "/", $path)))),*]
    };
}

pub(super) fn generate(kind: Kind, id: &VersionId, owner: &str) -> FileTree {
    let files: &[(&str, &str)] = match kind {
        Kind::Helm => {
            files!("helm": "Chart.yaml", "README.md", "values.yaml", "values.schema.json",
            "ci/example-values.yaml", "templates/configmap.yaml")
        }
        Kind::Dm => files!("dm": "NAME.jinja", "NAME.jinja.schema", "README.md", "example.yaml"),
        Kind::Kcl => files!("kcl": "kcl.mod", "README.md", "main.k"),
    };
    let name = id.name.as_str();
    let mut content = FileTree::default();
    for (path, text) in files {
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
