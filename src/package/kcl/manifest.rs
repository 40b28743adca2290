//! `kcl.mod`.

use std::collections::HashMap;

use serde_json::Value;

use super::dependencies::{self, dependency};
use crate::{
    domain::{Files, Finding, Level, Rule, VersionId, selection::some_of},
    history::settings::any_matches,
    package::{Package, Requirement, claim::Claim, ignored::Keys},
    syntax::{document, shapes, text, toml::Table},
};

pub(super) const MANIFEST: &str = "kcl.mod";
pub(super) const LOCK: &str = "kcl.mod.lock";

/// The manifest or the lock at `path`, if it is there and is TOML.
pub(super) fn table<'a>(files: &'a Files, path: &str) -> Option<Table<'a>> {
    Table::parse(text::decode(files.get(path)?.bytes()).ok()?).ok()
}

/// Fills in `package` from the manifest among its files.
pub(super) fn read(id: &VersionId, package: &mut Package) {
    let Some(blob) = package.files.get(MANIFEST) else {
        return;
    };
    let table = match text::decode(blob.bytes()).and_then(Table::parse) {
        Ok(table) => table,
        Err(error) => {
            return package
                .findings
                .push(error.finding(Rule::ManifestInvalid, MANIFEST));
        }
    };
    let violations = shapes::KCL_MOD.violations(&table.value);
    if !violations.is_empty() {
        return package.findings.extend(violations.into_iter().map(|one| {
            let at = table.position(&one.pointer);
            Finding::new(Rule::ManifestInvalid, MANIFEST, one.message, one.help).at(at)
        }));
    }
    let field = |pointer: &str| {
        table
            .value
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or("")
    };
    let claim = |pointer| Claim {
        path: MANIFEST,
        text: field(pointer),
        at: table.position(pointer),
    };
    let name = claim("/package/name").against_name(&id.name);
    let version = claim("/package/version").against_version(&id.version);
    package.findings.extend(name.into_iter().chain(version));
    package.metadata.description = field("/package/description").trim().to_owned();
    package.findings.extend(dependencies::invalid(&table));
    for (name, source) in table.value["dependencies"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let at = table.position(&document::push("/dependencies", name));
        package.requirements.push(Requirement::new(
            dependency(name, source),
            MANIFEST,
            Some(at),
        ));
    }
}

/// The finding for a lock that is not TOML.
pub(super) fn unusable_lock(files: &Files) -> Option<Finding> {
    let error = text::decode(files.get(LOCK)?.bytes())
        .and_then(Table::parse)
        .err()?;
    Some(error.finding(Rule::ManifestUnusable, LOCK))
}

/// The keys that have no effect: those in another letter case, and the lists of files.
pub(super) fn ignored_keys(files: &Files) -> Vec<Finding> {
    let Some(table) = table(files, MANIFEST) else {
        return Vec::new();
    };
    let file = Keys {
        path: MANIFEST,
        value: &table.value,
        position: &|pointer| table.position(pointer),
    };
    let mut found = file.miscased("", "dependencies profile");
    found.extend(file.miscased("/package", "description edition include exclude"));
    let sources = table.value["dependencies"].as_object();
    for name in sources.into_iter().flat_map(|it| it.keys()) {
        found.extend(file.miscased(&document::push("/dependencies", name), dependencies::KEYS));
    }
    for key in ["include", "exclude"] {
        let Some(patterns) = table.value["package"][key]
            .as_array()
            .filter(|it| !it.is_empty())
        else {
            continue;
        };
        let is_left_out = |path: &&String| {
            let patterns = patterns.iter().filter_map(Value::as_str);
            let is_listed = any_matches(patterns.map(|it| it.trim_start_matches("./")), path);
            is_listed == (key == "exclude") && ![MANIFEST, LOCK].contains(&path.as_str())
        };
        let left_out: Vec<_> = files.keys().filter(is_left_out).collect();
        let message = format!("`{key}` has no effect here: every file in this folder is published");
        let help = "keep the files that must not be published outside the folder";
        let mut finding = Finding::new(Rule::KeyIgnored, MANIFEST, message, help);
        // Applying the list would change archives, so the files are kept from landing instead.
        if !left_out.is_empty() {
            finding.level = Level::Error;
            finding.message += &format!(", and so would be {}", some_of(left_out.iter()));
        }
        found.push(finding.at(table.position(&document::push("/package", key))));
    }
    found
}

/// The name of the module behind each dependency of the version, by the name that code imports.
pub(super) fn imported_modules(files: &Files) -> HashMap<String, String> {
    let table = table(files, MANIFEST);
    let declared = table
        .iter()
        .filter_map(|it| it.value["dependencies"].as_object());
    (declared.flatten())
        .map(|(key, source)| (key.replace('-', "_"), dependency(key, source).name))
        .collect()
}
