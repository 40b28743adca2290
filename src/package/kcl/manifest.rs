//! Reads and checks `kcl.mod`.

use std::collections::HashMap;

use charthouse_core::{
    Files, Finding, Level, PackagePath, Rule, VersionId, selection::abbreviate_list,
};
use charthouse_syntax::{document, glob::PathPattern, text, toml::Table};
use serde_json::Value;

use super::{
    dependencies::{self, dependency},
    mod_file::{LOCK, MANIFEST, read_table},
};
use crate::package::{
    Identity, IdentityField, Package, Requirement, builtin_schemas, ignored::KeyChecker,
};

/// Reads the name and the version from a parsed `kcl.mod`.
pub(super) fn identity(table: &Table<'_>) -> Identity {
    let field = |pointer| {
        let text = table.value.pointer(pointer).and_then(Value::as_str);
        IdentityField::new(pointer, text.map(str::to_owned), table.position(pointer))
    };
    Identity {
        name: Some(field("/package/name")),
        version: field("/package/version"),
    }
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
                .push(error.into_finding(Rule::ManifestInvalid, MANIFEST));
        }
    };
    let violations = builtin_schemas::KCL_MOD.violations(&table.value);
    if !violations.is_empty() {
        return package
            .findings
            .extend(violations.into_iter().map(|violation| {
                let at = table.position(&violation.pointer);
                Finding::new(
                    Rule::ManifestInvalid,
                    MANIFEST,
                    violation.message,
                    violation.help,
                )
                .at(at)
            }));
    }
    let identity = identity(&table);
    package
        .findings
        .extend(identity.check_name(MANIFEST, &id.name));
    package
        .findings
        .extend(identity.check_version(MANIFEST, &id.version));
    let description = table.value["package"]["description"].as_str();
    package.metadata.description = description.unwrap_or_default().trim().to_owned();
    package
        .findings
        .extend(dependencies::check_versions(&table));
    for (name, source) in table.value["dependencies"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let at = table.position(&document::child_pointer("/dependencies", name));
        package.requirements.push(Requirement::new(
            dependency(name, source),
            MANIFEST,
            Some(at),
        ));
    }
}

/// Returns a finding if the lock file is not valid TOML.
pub(super) fn check_lock_syntax(files: &Files) -> Option<Finding> {
    let error = text::decode(files.get(LOCK)?.bytes())
        .and_then(Table::parse)
        .err()?;
    Some(error.into_finding(Rule::ManifestUnusable, LOCK))
}

/// Reports the keys that have no effect: keys in the wrong letter case, and `include` and
/// `exclude`.
pub(super) fn ignored_keys(files: &Files) -> Vec<Finding> {
    let Some(table) = read_table(files, MANIFEST) else {
        return Vec::new();
    };
    let file = KeyChecker {
        path: MANIFEST,
        value: &table.value,
        position: &|pointer| table.position(pointer),
    };
    let mut found = file.miscased("", "dependencies profile");
    found.extend(file.miscased("/package", "description edition include exclude"));
    let sources = table.value["dependencies"].as_object();
    for name in sources.into_iter().flat_map(|sources| sources.keys()) {
        found.extend(file.miscased(
            &document::child_pointer("/dependencies", name),
            dependencies::KEYS,
        ));
    }
    for key in ["include", "exclude"] {
        let Some(patterns) = table.value["package"][key]
            .as_array()
            .filter(|patterns| !patterns.is_empty())
        else {
            continue;
        };
        let patterns: Vec<PathPattern> = (patterns.iter())
            .filter_map(|pattern| PathPattern::parse(pattern.as_str()?.trim_start_matches("./")))
            .collect();
        let is_left_out = |path: &&PackagePath| {
            let is_listed = patterns.iter().any(|pattern| pattern.matches(path));
            is_listed == (key == "exclude") && ![MANIFEST, LOCK].contains(&path.as_str())
        };
        let left_out: Vec<_> = files.keys().filter(is_left_out).collect();
        let message = format!("`{key}` has no effect here: every file in this folder is published");
        let help = "keep the files that must not be published outside the folder";
        let mut finding = Finding::new(Rule::KeyIgnored, MANIFEST, message, help);
        // Applying the list would change existing archives, so the check fails instead, which keeps
        // the files from being merged.
        if !left_out.is_empty() {
            finding.level = Level::Error;
            finding.message += &format!(", including {}", abbreviate_list(left_out.iter()));
        }
        found.push(finding.at(table.position(&document::child_pointer("/package", key))));
    }
    found
}

/// Returns the module name of each of the version's dependencies, keyed by its import name.
pub(super) fn imported_modules(files: &Files) -> HashMap<String, String> {
    let table = read_table(files, MANIFEST);
    let declared = table
        .iter()
        .filter_map(|table| table.value["dependencies"].as_object());
    (declared.flatten())
        .map(|(key, source)| (key.replace('-', "_"), dependency(key, source).name))
        .collect()
}
