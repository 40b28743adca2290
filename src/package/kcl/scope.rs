//! What the path of an import leads to.

use std::collections::{BTreeMap, BTreeSet};

use super::manifest::{self, MANIFEST};
use crate::domain::{Files, files};

const SYSTEM: [&str; 17] = [
    "base32",
    "base64",
    "collection",
    "crypto",
    "datetime",
    "file",
    "json",
    "kcl_plugin",
    "manifests",
    "math",
    "net",
    "regex",
    "runtime",
    "template",
    "testing",
    "units",
    "yaml",
];

/// The names that one `kcl.mod` brings into scope, spelled as code spells them.
struct Scope {
    name: String,
    dependencies: BTreeSet<String>,
}

impl Scope {
    fn read(files: &Files, root: &str) -> Self {
        let read = |path: String| manifest::table(files, &path).map(|it| it.value);
        let manifest = read(format!("{root}{MANIFEST}")).unwrap_or_default();
        // The lock also lists the dependencies of dependencies, which can be imported too.
        let lock = read(format!("{root}{MANIFEST}.lock")).unwrap_or_default();
        let tables = [&manifest, &lock]
            .into_iter()
            .filter_map(|it| it["dependencies"].as_object());
        Self {
            name: manifest["package"]["name"]
                .as_str()
                .unwrap_or_default()
                .replace('-', "_"),
            dependencies: tables
                .flat_map(|it| it.keys())
                .map(|key| key.replace('-', "_"))
                .collect(),
        }
    }
}

pub(super) enum Target<'a> {
    /// A folder of the version, or a file without its `.k`.
    Local(String),
    /// A dependency as code spells it, and the dotted path inside it.
    Dependency(&'a str, &'a str),
    System,
}

/// The scope of each `kcl.mod` of a version, by its folder.
pub(super) struct Scopes<'a> {
    files: &'a Files,
    by_root: BTreeMap<&'a str, Scope>,
}

impl<'a> Scopes<'a> {
    pub(super) fn read(files: &'a Files) -> Self {
        let roots = files.keys().filter_map(|path| path.strip_suffix(MANIFEST));
        let by_root = (roots.filter(|root| root.is_empty() || root.ends_with('/')))
            .map(|root| (root, Scope::read(files, root)))
            .collect();
        Self { files, by_root }
    }

    /// What `import name` means in the file at `importer`.
    pub(super) fn resolve<'n>(&self, importer: &str, name: &'n str) -> Option<Target<'n>> {
        let local = |from: &str, path: &str| {
            let path = files::join(from, path)?;
            let exists = path.is_empty()
                || self.files.contains_key(&format!("{path}.k"))
                || files::below(self.files, &format!("{path}/"))
                    .next()
                    .is_some();
            exists.then_some(Target::Local(path))
        };
        let folder = folder_of(importer);
        let path = name.trim_start_matches('.').replace('.', "/");
        if let Some(climbs) = (name.len() - path.len()).checked_sub(1) {
            return local(folder, &format!("{}{path}", "../".repeat(climbs)));
        }
        let above = importer.rmatch_indices('/').map(|(at, _)| &importer[..=at]);
        let (root, scope) = above
            .chain([""])
            .find_map(|root| self.by_root.get_key_value(root))?;
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        local(root, &path)
            .or_else(|| {
                scope
                    .dependencies
                    .contains(first)
                    .then_some(Target::Dependency(first, rest))
            })
            .or_else(|| SYSTEM.contains(&first).then_some(Target::System))
            .or_else(|| local(folder, &path))
            .or_else(|| local(root, &rest.replace('.', "/")).filter(|_| first == scope.name))
    }
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
