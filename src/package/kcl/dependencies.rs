//! Reads, checks and rewrites the entries of `[dependencies]` in `kcl.mod`.

use charthouse_core::{
    Blob, Dependency, DependencySource, Files, Finding, Name, PackagePath, ParseError, Range, Rule,
    Version, files, shorten, suggest,
};
use charthouse_syntax::{document, text, toml::Table};
use serde_json::Value;

use super::mod_file::{self, MANIFEST};

/// The keys that an entry may have if it is a table.
pub(super) const KEYS: &str = "version oci git tag commit branch path package";

/// One dependency, given as a version or as a table that names a source.
#[derive(Clone, Copy)]
struct DependencyEntry<'a> {
    /// The name under which code imports the dependency.
    key: &'a str,
    source: &'a Value,
}

/// Returns the last segment of a path or a URL.
fn last_segment(location: &str) -> &str {
    let location = location.trim_end_matches('/');
    location.rsplit_once('/').map_or(location, |(_, last)| last)
}

/// Parses a version as a range. kpm has no ranges, so a version is exact even if it has fewer than
/// three parts.
fn range(text: &str) -> Result<Range, ParseError> {
    match Version::parse_loosely(text) {
        Ok(version) => Ok(Range::exactly(&version)),
        Err(_) if text == "latest" => Ok(Range::any()),
        Err(invalid) => text.parse().map_err(|_| invalid),
    }
}

impl<'a> DependencyEntry<'a> {
    fn field(self, name: &str) -> Option<&'a str> {
        self.source.get(name)?.as_str()
    }

    fn version(self) -> Option<&'a str> {
        self.source.as_str().or(self.field("version"))
    }

    /// Returns the versions that the entry allows, or the reason why they can't be determined.
    fn range(self) -> Result<Range, ParseError> {
        if let Some(version) = self.version() {
            return range(version);
        }
        if let Some(tag) = self.field("tag") {
            // A tag need not be a version. A tag that is not a version matches nothing in this
            // registry.
            let other = self
                .field("git")
                .map_or_else(Range::unsatisfiable, |_| Range::any());
            return Ok(range(tag).unwrap_or(other));
        }
        let keys = self
            .source
            .as_object()
            .into_iter()
            .flat_map(|table| table.keys());
        for key in keys.filter(|key| !KEYS.split(' ').any(|known| known == *key)) {
            if let Some(suggestion) = suggest::nearest(key, ["version", "tag"]) {
                return Err(ParseError {
                    message: format!("`{key}` is not a key of a dependency"),
                    help: format!("did you mean `{suggestion}`?"),
                });
            }
        }
        // A folder that is named like a version contains that version, or that series of versions.
        let folder = self.field("path").filter(|_| !self.is_bundled());
        let folder = folder
            .map(last_segment)
            .map(|name| {
                (name
                    .strip_prefix(self.key)
                    .and_then(|rest| rest.strip_prefix(['_', '-'])))
                .unwrap_or(name)
            })
            .filter(|name| name.parse::<Version>().is_ok());
        folder.map_or(Ok(Range::any()), str::parse)
    }

    /// Returns the name of the module in the folder at `path`. The key is only the import name, so
    /// it is used only if the folder has the same name, optionally followed by a version, or has no
    /// valid name.
    fn module_at(self, path: &'a str) -> &'a str {
        let is_version = |text: &str| text.parse::<Version>().is_ok();
        let mut steps = path.rsplit('/').filter(|step| !step.is_empty());
        let folder = steps.find(|step| !is_version(step));
        let is_versioned_key = |folder: &&str| {
            let rest = folder.strip_prefix(self.key);
            rest.is_some_and(|suffix| suffix.strip_prefix(['_', '-']).is_some_and(is_version))
        };
        let is_name = |folder: &&str| folder.parse::<Name>().is_ok();
        folder
            .filter(|folder| is_name(folder) && !is_versioned_key(folder))
            .unwrap_or(self.key)
    }

    fn is_bundled(self) -> bool {
        (self.field("path")).is_some_and(|path| files::join("", path).is_some())
    }

    fn dependency(self) -> Dependency {
        let (key, range) = (
            self.key,
            self.range().unwrap_or_else(|_| Range::unsatisfiable()),
        );
        match (self.field("path"), self.field("oci"), self.field("git")) {
            (Some(path), ..) if self.is_bundled() => Dependency {
                embedded: Some(DependencySource::Bundled),
                ..Dependency::new(key, range, format!("file://{path}"))
            },
            (Some(path), ..) => {
                let path = path.trim_start_matches("./");
                Dependency::new(self.module_at(path), range, format!("file://{path}"))
            }
            // The last segment of an OCI address is the module's name.
            (_, Some(oci), _) => Dependency::new(last_segment(oci), range, oci),
            (_, _, git) => {
                let name = self.field("package").unwrap_or(key);
                Dependency::new(name, range, git.unwrap_or(""))
            }
        }
    }

    /// Returns a finding if the entry's version is invalid, so that no tool can resolve it.
    fn check_version(self) -> Option<Finding> {
        let ParseError { message, help, .. } = self.range().err()?;
        let key = shorten(self.key, 80);
        let message = format!("the dependency `{key}` resolves to nothing: {message}");
        Some(Finding::new(
            Rule::DependencyInvalid,
            MANIFEST,
            message,
            help,
        ))
    }

    /// Returns a finding if kpm can't resolve the entry from the published archive, which contains
    /// `files`.
    fn check_resolvable(self, files: &Files) -> Option<Finding> {
        let key = shorten(self.key, 80);
        let finding = |rule, message, help| Some(Finding::new(rule, MANIFEST, message, help));
        let exact_version_help =
            "write its exact version, with `oci` and `tag` if it is in this registry";
        if let Some(path) = self.field("path").filter(|path| !path.contains("${")) {
            let shown = shorten(path, 200);
            let Some(folder) = files::join("", path) else {
                let message = format!(
                    "kpm's users can't follow the path {shown} of `{key}`, because it leads outside the module"
                );
                return finding(Rule::DependencyUnportable, message, exact_version_help);
            };
            let exists = folder.is_empty()
                || files.contains_key(&folder)
                || files::files_under(files, &format!("{folder}/"))
                    .next()
                    .is_some();
            (!exists).then_some(())?;
            let message = format!("the path {shown} of `{key}` is not in this module");
            return finding(
                Rule::DependencyInvalid,
                message,
                "add it, or correct the path",
            );
        }
        let version = self
            .version()
            .filter(|version| !matches!(*version, "" | "latest"))?;
        range(version)
            .ok()
            .filter(|_| Version::parse_loosely(version).is_err())?;
        let message = format!(
            "kpm's users can't resolve the range {version} of `{key}`, because kpm has no ranges"
        );
        finding(Rule::DependencyUnportable, message, exact_version_help)
    }
}

pub(super) fn dependency(key: &str, source: &Value) -> Dependency {
    DependencyEntry { key, source }.dependency()
}

fn check_entries(
    table: &Table<'_>,
    find: impl Fn(DependencyEntry<'_>) -> Option<Finding>,
) -> Vec<Finding> {
    let entries = table.value["dependencies"]
        .as_object()
        .into_iter()
        .flatten();
    let findings = entries.filter_map(|(key, source)| {
        let finding = find(DependencyEntry { key, source })?;
        Some(finding.at(table.position(&document::child_pointer("/dependencies", key))))
    });
    findings.collect()
}

/// Reports the entries whose version can't be parsed.
pub(super) fn check_versions(table: &Table<'_>) -> Vec<Finding> {
    check_entries(table, |entry| entry.check_version())
}

/// Reports the entries that kpm can't resolve from the published archive.
pub(super) fn check_resolvable(files: &Files) -> Vec<Finding> {
    mod_file::read_table(files, MANIFEST).map_or_else(Vec::new, |table| {
        check_entries(&table, |entry| entry.check_resolvable(files))
    })
}

/// Rewrites the manifest in `files`, turning each dependency for which `folder_of` returns a folder
/// into a path dependency, so that kcl finds it on disk. Also removes the lock file, which would
/// send kcl back to a registry.
pub(crate) fn use_local_dependencies(
    files: &mut Files,
    folder_of: impl Fn(&Dependency) -> Option<String>,
) -> anyhow::Result<()> {
    let Some(blob) = files.get(MANIFEST) else {
        return Ok(());
    };
    if let Some(manifest) = with_path_dependencies(blob, |dependency| Ok(folder_of(dependency)))? {
        files.insert(PackagePath::from_static(MANIFEST), manifest);
        files.remove(mod_file::LOCK);
    }
    Ok(())
}

/// Returns `manifest` with a path in place of each dependency for which `folder_of` returns one.
/// Returns `None` if nothing changes.
pub(crate) fn with_path_dependencies(
    manifest: &Blob,
    mut folder_of: impl FnMut(&Dependency) -> anyhow::Result<Option<String>>,
) -> anyhow::Result<Option<Blob>> {
    let text = text::decode(manifest.bytes())
        .map_err(|error| anyhow::anyhow!("{error}; {}", error.help))?;
    let mut manifest: toml::Table = toml::from_str(text)?;
    let declared = manifest.get_mut("dependencies");
    let mut is_changed = false;
    for (key, source) in declared
        .and_then(|table| table.as_table_mut())
        .into_iter()
        .flatten()
    {
        if let Some(folder) = folder_of(&dependency(key, &serde_json::to_value(&*source)?))? {
            *source = toml::Table::from_iter([("path".to_owned(), folder.into())]).into();
            is_changed = true;
        }
    }
    Ok(is_changed.then(|| Blob::new(manifest.to_string())))
}
