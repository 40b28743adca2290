//! The entries of `[dependencies]` in `kcl.mod`.

use serde_json::Value;

use super::manifest::{self, MANIFEST};
use crate::{
    domain::{
        Blob, Dependency, DependencySource, Files, Finding, Invalid, Name, Range, Rule, Version,
        files, shorten, suggest,
    },
    syntax::{document, text, toml::Table},
};

/// The keys of an entry that is a table.
pub(super) const KEYS: &str = "version oci git tag commit branch path package";

/// One entry: a version, or a table that names a source.
#[derive(Clone, Copy)]
struct Entry<'a> {
    /// The name that code imports.
    key: &'a str,
    source: &'a Value,
}

/// The last step of a path or a URL.
fn last_step(place: &str) -> &str {
    let place = place.trim_end_matches('/');
    place.rsplit_once('/').map_or(place, |(_, last)| last)
}

/// kpm knows no ranges: a version is exact, however few parts it has.
fn range(text: &str) -> Result<Range, Invalid> {
    match Version::parse_loosely(text) {
        Ok(version) => Ok(Range::exactly(&version)),
        Err(_) if text == "latest" => Ok(Range::any()),
        Err(invalid) => text.parse().map_err(|_| invalid),
    }
}

impl<'a> Entry<'a> {
    fn field(self, name: &str) -> Option<&'a str> {
        self.source.get(name)?.as_str()
    }

    fn version(self) -> Option<&'a str> {
        self.source.as_str().or(self.field("version"))
    }

    /// The versions that it allows, or why that can't be told.
    fn range(self) -> Result<Range, Invalid> {
        if let Some(version) = self.version() {
            return range(version);
        }
        if let Some(tag) = self.field("tag") {
            // A tag need not be a version. One that isn't names nothing in this registry.
            let other = self
                .field("git")
                .map_or_else(Range::nothing, |_| Range::any());
            return Ok(range(tag).unwrap_or(other));
        }
        let keys = self.source.as_object().into_iter().flat_map(|it| it.keys());
        for key in keys.filter(|key| !KEYS.split(' ').any(|known| known == *key)) {
            if let Some(meant) = suggest::nearest(key, ["version", "tag"]) {
                return Err(Invalid {
                    message: format!("`{key}` is not a key of a dependency"),
                    help: format!("did you mean `{meant}`?"),
                });
            }
        }
        // A folder that is named like a version holds that version, or that line of versions.
        let folder = self.field("path").filter(|_| !self.is_bundled());
        let folder = folder
            .map(last_step)
            .map(|it| {
                (it.strip_prefix(self.key)
                    .and_then(|rest| rest.strip_prefix(['_', '-'])))
                .unwrap_or(it)
            })
            .filter(|it| it.parse::<Version>().is_ok());
        folder.map_or(Ok(Range::any()), str::parse)
    }

    /// The module in the folder at `path`. The key is only what code imports it as, so it counts
    /// only where the folder has the same name, perhaps with a version after it.
    fn module_at(self, path: &'a str) -> &'a str {
        let is_version = |text: &str| text.parse::<Version>().is_ok();
        let mut steps = path.rsplit('/').filter(|step| !step.is_empty());
        let folder = steps.find(|step| !is_version(step));
        let is_of_key = |folder: &&str| {
            let rest = folder.strip_prefix(self.key);
            rest.is_some_and(|it| it.strip_prefix(['_', '-']).is_some_and(is_version))
        };
        let is_name = |folder: &&str| folder.parse::<Name>().is_ok();
        folder
            .filter(|it| is_name(it) && !is_of_key(it))
            .unwrap_or(self.key)
    }

    fn is_bundled(self) -> bool {
        (self.field("path")).is_some_and(|path| files::join("", path).is_some())
    }

    fn dependency(self) -> Dependency {
        let (key, range) = (self.key, self.range().unwrap_or_else(|_| Range::nothing()));
        match (self.field("path"), self.field("oci"), self.field("git")) {
            (Some(path), ..) if self.is_bundled() => Dependency {
                embedded: Some(DependencySource::Bundled),
                ..Dependency::new(key, range, format!("file://{path}"))
            },
            (Some(path), ..) => {
                let path = path.trim_start_matches("./");
                Dependency::new(self.module_at(path), range, format!("file://{path}"))
            }
            // The last step of an address is the name of the module.
            (_, Some(oci), _) => Dependency::new(last_step(oci), range, oci),
            (_, _, git) => {
                let name = self.field("package").unwrap_or(key);
                Dependency::new(name, range, git.unwrap_or(""))
            }
        }
    }

    /// Why nobody can follow it.
    fn invalid(self) -> Option<Finding> {
        let Invalid { message, help, .. } = self.range().err()?;
        let key = shorten(self.key, 80);
        let message = format!("the dependency `{key}` resolves to nothing: {message}");
        Some(Finding::new(
            Rule::DependencyInvalid,
            MANIFEST,
            message,
            help,
        ))
    }

    /// Why kpm can't follow it in the published archive, which holds `files`.
    fn unfollowable(self, files: &Files) -> Option<Finding> {
        let key = shorten(self.key, 80);
        let finding = |rule, message, help| Some(Finding::new(rule, MANIFEST, message, help));
        let exact = "write its exact version, with `oci` and `tag` if it is in this registry";
        if let Some(path) = self.field("path").filter(|it| !it.contains("${")) {
            let shown = shorten(path, 200);
            let Some(folder) = files::join("", path) else {
                let message = format!(
                    "kpm's users can't follow the path {shown} of `{key}`, since it leaves the module"
                );
                return finding(Rule::DependencyUnportable, message, exact);
            };
            let is_there = folder.is_empty()
                || files.contains_key(&folder)
                || files::below(files, &format!("{folder}/")).next().is_some();
            (!is_there).then_some(())?;
            let message = format!("the path {shown} of `{key}` is not in this module");
            return finding(
                Rule::DependencyInvalid,
                message,
                "add it, or correct the path",
            );
        }
        let version = self.version().filter(|it| !matches!(*it, "" | "latest"))?;
        range(version)
            .ok()
            .filter(|_| Version::parse_loosely(version).is_err())?;
        let message = format!(
            "kpm's users can't resolve the range {version} of `{key}`, since kpm has no ranges"
        );
        finding(Rule::DependencyUnportable, message, exact)
    }
}

pub(super) fn dependency(key: &str, source: &Value) -> Dependency {
    Entry { key, source }.dependency()
}

fn each_finding(table: &Table<'_>, find: impl Fn(Entry<'_>) -> Option<Finding>) -> Vec<Finding> {
    let entries = table.value["dependencies"]
        .as_object()
        .into_iter()
        .flatten();
    let placed = entries.filter_map(|(key, source)| {
        let finding = find(Entry { key, source })?;
        Some(finding.at(table.position(&document::push("/dependencies", key))))
    });
    placed.collect()
}

/// The entries whose version can't be read.
pub(super) fn invalid(table: &Table<'_>) -> Vec<Finding> {
    each_finding(table, |entry| entry.invalid())
}

/// The entries that kpm can't follow from the published archive.
pub(super) fn unfollowable(files: &Files) -> Vec<Finding> {
    manifest::table(files, MANIFEST).map_or_else(Vec::new, |table| {
        each_finding(&table, |entry| entry.unfollowable(files))
    })
}

/// Turns each dependency of the module in `files` for which `folder_of` has a folder into a path,
/// so that kcl finds it on the disk. The lock goes too, since it would lead kcl back to a registry.
pub(crate) fn point_at_folders(
    files: &mut Files,
    folder_of: impl Fn(&Dependency) -> Option<String>,
) -> anyhow::Result<()> {
    let Some(blob) = files.get(MANIFEST) else {
        return Ok(());
    };
    if let Some(manifest) = with_paths(blob, |dependency| Ok(folder_of(dependency)))? {
        files.insert(MANIFEST.to_owned(), manifest);
        files.remove(manifest::LOCK);
    }
    Ok(())
}

/// `manifest` with a path in place of each dependency for which `folder_of` has one, if any has.
pub(crate) fn with_paths(
    manifest: &Blob,
    mut folder_of: impl FnMut(&Dependency) -> anyhow::Result<Option<String>>,
) -> anyhow::Result<Option<Blob>> {
    let text = text::decode(manifest.bytes()).map_err(|it| anyhow::anyhow!("{it}; {}", it.help))?;
    let mut manifest: toml::Table = toml::from_str(text)?;
    let declared = manifest.get_mut("dependencies");
    let mut is_changed = false;
    for (key, source) in declared
        .and_then(|it| it.as_table_mut())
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
