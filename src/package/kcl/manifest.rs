//! `kcl.mod`.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    domain::{
        Dependency, DependencySource, Files, Finding, Range, Rule, Version, VersionId, files,
    },
    package::{Package, Requirement, claim::Claim, ignored::Keys},
    syntax::{document, shapes, text, toml::Table},
};

pub(super) const MANIFEST: &str = "kcl.mod";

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

/// The keys that are in another letter case.
pub(super) fn miscased(files: &Files) -> Vec<Finding> {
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
        let known = "version oci git tag commit branch path package";
        found.extend(file.miscased(&document::push("/dependencies", name), known));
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

pub(crate) fn dependency(key: &str, source: &Value) -> Dependency {
    let field = |name: &str| source.get(name).and_then(Value::as_str);
    // kpm knows no ranges: a version is exact, however few parts it has.
    let range = match source.as_str().or(field("version")).or(field("tag")) {
        Some(text) => Version::parse_loosely(text)
            .map(|v| Range::exactly(&v))
            .or_else(|_| text.parse()),
        None => Ok(Range::any()),
    };
    let range = range.unwrap_or_else(|_| Range::any());
    // The key is the name that code imports. The last part of a place is the name of the module.
    let last_part = |place: &str| {
        place
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or(key)
            .to_owned()
    };
    match (field("path"), field("oci"), field("git")) {
        (Some(path), ..) if files::join("", path).is_some() => Dependency {
            embedded: Some(DependencySource::Bundled),
            ..Dependency::new(key, range, format!("file://{path}"))
        },
        (Some(path), ..) => Dependency::new(key, range, format!("file://{path}")),
        (_, Some(oci), _) => Dependency::new(last_part(oci), range, oci),
        (_, _, git) => Dependency::new(field("package").unwrap_or(key), range, git.unwrap_or("")),
    }
}
