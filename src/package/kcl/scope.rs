//! Resolves the paths in KCL import statements.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{Files, files, files::folder_of};

use super::mod_file::{self, MANIFEST};

const SYSTEM_MODULES: [&str; 17] = [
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

/// The names that one `kcl.mod` brings into scope, written as they are in code.
struct Scope {
    name: String,
    dependencies: BTreeSet<String>,
}

impl Scope {
    fn read(files: &Files, root: &str) -> Self {
        let read = |path: String| mod_file::read_table(files, &path).map(|table| table.value);
        let manifest = read(format!("{root}{MANIFEST}")).unwrap_or_default();
        // The lock file also lists transitive dependencies, which can be imported too.
        let lock = read(format!("{root}{MANIFEST}.lock")).unwrap_or_default();
        let tables = [&manifest, &lock]
            .into_iter()
            .filter_map(|file| file["dependencies"].as_object());
        Self {
            name: manifest["package"]["name"]
                .as_str()
                .unwrap_or_default()
                .replace('-', "_"),
            dependencies: tables
                .flat_map(|table| table.keys())
                .map(|key| key.replace('-', "_"))
                .collect(),
        }
    }
}

pub(super) enum ImportTarget<'a> {
    /// A folder in the version, or a file without its `.k` extension.
    Local(String),
    /// A dependency's name as it is written in code, and the dotted path inside the dependency.
    Dependency(&'a str, &'a str),
    System,
}

/// The scope of each `kcl.mod` in a version, by folder.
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

    /// Resolves `import name` in the file at `importer`.
    pub(super) fn resolve<'n>(&self, importer: &str, name: &'n str) -> Option<ImportTarget<'n>> {
        let local = |from: &str, path: &str| {
            let path = files::join(from, path)?;
            let exists = path.is_empty()
                || self.files.contains_key(&format!("{path}.k"))
                || files::files_under(self.files, &format!("{path}/"))
                    .next()
                    .is_some();
            exists.then_some(ImportTarget::Local(path))
        };
        let folder = folder_of(importer);
        let path = name.trim_start_matches('.').replace('.', "/");
        if let Some(levels_up) = (name.len() - path.len()).checked_sub(1) {
            return local(folder, &format!("{}{path}", "../".repeat(levels_up)));
        }
        let parents = importer
            .rmatch_indices('/')
            .map(|(index, _)| &importer[..=index]);
        let (root, scope) = parents
            .chain([""])
            .find_map(|root| self.by_root.get_key_value(root))?;
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        local(root, &path)
            .or_else(|| {
                scope
                    .dependencies
                    .contains(first)
                    .then_some(ImportTarget::Dependency(first, rest))
            })
            .or_else(|| {
                SYSTEM_MODULES
                    .contains(&first)
                    .then_some(ImportTarget::System)
            })
            .or_else(|| local(folder, &path))
            .or_else(|| local(root, &rest.replace('.', "/")).filter(|_| first == scope.name))
    }
}
