//! Whether what a module imports is there.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;

use super::manifest::MANIFEST;
use crate::{
    domain::{Files, Finding, Rule, files, shorten},
    syntax::{text, toml::Table},
};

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
/// How many imports of one file are reported.
const MOST_FINDINGS: usize = 100;

/// The names that one `kcl.mod` brings into scope, spelled as code spells them.
struct Module {
    name: String,
    dependencies: BTreeSet<String>,
}

impl Module {
    fn read(files: &Files, root: &str) -> Self {
        let read = |path: String| {
            Some(
                text::decode(files.get(&path)?.bytes())
                    .and_then(Table::parse)
                    .ok()?
                    .value,
            )
        };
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

pub(super) fn check(files: &Files) -> Vec<Finding> {
    // Strings and comments are matched only so that an import inside one is not.
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let idle = r#"(?s:""".*?"""|'''.*?''')|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*"#;
        Regex::new(&format!(r"(?m){idle}|^import[ \t]+[A-Za-z0-9_.$]+")).expect("a fixed pattern")
    });
    let roots = files.keys().filter_map(|path| path.strip_suffix(MANIFEST));
    let modules: BTreeMap<&str, Module> = (roots
        .filter(|root| root.is_empty() || root.ends_with('/')))
    .map(|root| (root, Module::read(files, root)))
    .collect();
    let mut findings = Vec::new();
    for (path, blob) in files.iter().filter(|(path, _)| path.ends_with(".k")) {
        let Some((root, module)) = modules.iter().rfind(|(root, _)| path.starts_with(**root))
        else {
            continue;
        };
        let source = String::from_utf8_lossy(blob.bytes());
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let missing = IMPORT.find_iter(&source).filter_map(|found| {
            let name = found.as_str().strip_prefix("import")?.trim_start();
            let (problem, help) = fault(files, root, module, folder, &name.replace('$', ""))?;
            let message = format!("`{}` {problem}", shorten(name, 200));
            let at = text::position(&source, found.end() - name.len());
            Some(Finding::new(Rule::ImportMissing, path, message, help).at(at))
        });
        findings.extend(missing.take(MOST_FINDINGS));
    }
    findings
}

/// What is wrong with importing `name` from `folder`, and the fix.
fn fault(
    files: &Files,
    root: &str,
    module: &Module,
    folder: &str,
    name: &str,
) -> Option<(&'static str, &'static str)> {
    let exists = |from: &str, path: &str| {
        files::join(from, path).is_some_and(|path| {
            path.is_empty()
                || files.contains_key(&format!("{path}.k"))
                || files::below(files, &format!("{path}/")).next().is_some()
        })
    };
    let path = name.trim_start_matches('.').replace('.', "/");
    if let Some(climbs) = (name.len() - path.len()).checked_sub(1) {
        let is_there = exists(folder, &format!("{}{path}", "../".repeat(climbs)));
        return (!is_there).then_some((
            "is not a file or a package of this module",
            "add it, or correct the path",
        ));
    }
    let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
    let is_there = SYSTEM.contains(&first)
        || module.dependencies.contains(first)
        || exists(root, &path)
        || exists(folder, &path)
        || (first == module.name && exists(root, rest));
    (!is_there).then_some((
        "is not a system module, a package of this module or a dependency",
        "add it to `[dependencies]` in kcl.mod, or correct the name",
    ))
}
