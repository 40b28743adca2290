//! Finds working folders: packages that are edited in place, where each new version number in the
//! manifest publishes a version.

use std::collections::{HashMap, hash_map::Entry};

use charthouse_core::{
    Blob, Files, Finding, ObjectId, ParseError, Position, Rule, Version, VersionId, limits,
};
use charthouse_syntax::{
    SyntaxError,
    glob::Glob,
    read_yaml, text,
    toml::Table,
    yaml::{Dialect, helm_string},
};
use serde_json::Value;

use super::{
    changes::TreeComparer,
    layout::{CHART_MANIFEST, MANIFESTS, MODULE_MANIFEST, TYPES_FOLDER, VENDOR_FOLDER},
    objects::{ObjectReadError, Objects},
    tree::TreeNode,
};

/// One pattern of the `sources` setting.
#[derive(Clone, Debug)]
pub(super) struct SourcePattern {
    pub(super) text: String,
    segments: Vec<Glob>,
    manifests: &'static [&'static str],
}

impl SourcePattern {
    /// Parses a pattern, or returns `None` if it is malformed.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let segments = text
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."));
        let segments = segments.map(|segment| {
            Glob::parse(segment).filter(|_| segment != ".." && !segment.contains("**"))
        });
        Some(Self {
            text: text.to_owned(),
            segments: segments.collect::<Option<_>>()?,
            manifests: &MANIFESTS,
        })
    }

    /// Returns the patterns for a repository that has neither settings nor version folders.
    ///
    /// KCL repositories keep several release lines of one module side by side, as in `k8s/1.31`.
    /// Charts at that depth are more often examples and test data.
    pub(super) fn assumed() -> Vec<Self> {
        let modules = Self::parse("*/*").map(|pattern| Self {
            manifests: &[MODULE_MANIFEST],
            ..pattern
        });
        [".", "*", "charts/*"]
            .into_iter()
            .filter_map(Self::parse)
            .chain(modules)
            .collect()
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        let segments: Vec<&str> = path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        segments.len() == self.segments.len()
            && self
                .segments
                .iter()
                .zip(segments)
                .all(|(glob, segment)| glob.matches(segment))
    }
}

/// What a working folder contains after a commit.
pub(super) enum WorkingFolderState {
    Version(VersionId, TreeNode),
    /// A package whose manifest has no valid name and version.
    InvalidManifest(Box<Finding>),
    /// The manifest can't be read, so the folder may hold any version, or none.
    Unreadable(ObjectReadError),
    NoPackage,
}

/// The name and version that a manifest declares, or a finding if they are missing or invalid.
type ManifestIdentity = Result<VersionId, Box<Finding>>;

/// Finds the working folders that differ between two states of the registry's root.
pub(super) struct WorkingFolderScanner<'a> {
    objects: &'a Objects,
    comparer: TreeComparer<'a>,
    /// A cache by the manifest's object id, since most edits don't change the manifest.
    identities: HashMap<ObjectId, ManifestIdentity>,
}

impl<'a> WorkingFolderScanner<'a> {
    pub(super) fn new(objects: &'a Objects) -> Self {
        Self {
            objects,
            comparer: TreeComparer::new(objects),
            identities: HashMap::new(),
        }
    }

    /// Returns the working folders that differ between `old` and `new`, in byte order of path.
    pub(super) fn changes(
        &mut self,
        patterns: &[SourcePattern],
        old: Option<TreeNode>,
        new: Option<TreeNode>,
    ) -> Result<Vec<(String, WorkingFolderState)>, ObjectReadError> {
        let mut found = Vec::new();
        self.descend(
            &patterns.iter().collect::<Vec<_>>(),
            &mut Vec::new(),
            old,
            new,
            &mut found,
        )?;
        found.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    fn descend(
        &mut self,
        patterns: &[&SourcePattern],
        path: &mut Vec<String>,
        old_node: Option<TreeNode>,
        new_node: Option<TreeNode>,
        found: &mut Vec<(String, WorkingFolderState)>,
    ) -> Result<(), ObjectReadError> {
        let [old_node, new_node] =
            [old_node, new_node].map(|node| node.filter(|node| node.as_tree().is_some()));
        if old_node == new_node || patterns.is_empty() {
            return Ok(());
        }
        let (complete, deeper): (Vec<&SourcePattern>, Vec<_>) = patterns
            .iter()
            .partition(|pattern| pattern.segments.len() == path.len());
        if let Some(manifests) = complete
            .iter()
            .map(|pattern| pattern.manifests)
            .max_by_key(|pattern| pattern.len())
        {
            let folder = path.join("/");
            let content = self
                .content(manifests, new_node)
                .unwrap_or_else(WorkingFolderState::Unreadable);
            found.push((folder, content));
        }
        if deeper.is_empty() {
            return Ok(());
        }
        let [old, new] = self.comparer.trees(old_node, new_node)?;
        for (name, old_node, new_node) in old.differences(&new) {
            let name = String::from_utf8_lossy(name).into_owned();
            let is_reserved = path.is_empty() && (name == TYPES_FOLDER || name == VENDOR_FOLDER);
            let matches_name = |pattern: &&SourcePattern| {
                let segment = &pattern.segments[path.len()];
                segment.matches(&name)
                    && (segment.is_literal() || !(is_reserved || name.starts_with('.')))
            };
            let patterns: Vec<&SourcePattern> =
                deeper.iter().copied().filter(matches_name).collect();
            path.push(name);
            self.descend(&patterns, path, old_node, new_node, found)?;
            path.pop();
        }
        Ok(())
    }

    fn content(
        &mut self,
        manifests: &[&str],
        node: Option<TreeNode>,
    ) -> Result<WorkingFolderState, ObjectReadError> {
        let Some(node) = node else {
            return Ok(WorkingFolderState::NoPackage);
        };
        let tree = self.objects.tree(node.id)?;
        let manifest = manifests
            .iter()
            .find_map(|name| Some((*name, tree.get(name)?)));
        let Some((file, manifest)) = manifest else {
            return Ok(WorkingFolderState::NoPackage);
        };
        let identity = match self.identities.entry(manifest.id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read_identity(self.objects, file, manifest)?),
        };
        Ok(
            (identity.clone()).map_or_else(WorkingFolderState::InvalidManifest, |id| {
                WorkingFolderState::Version(id, node)
            }),
        )
    }
}

fn read_identity(
    objects: &Objects,
    file: &str,
    node: TreeNode,
) -> Result<ManifestIdentity, ObjectReadError> {
    if !node.mode.is_file() || objects.size(node.id)? > limits::CHART_FILE_BYTES {
        let message = "this manifest is not a regular file, or is too large";
        let finding = Finding::new(Rule::ManifestInvalid, file, message, "replace it with one");
        return Ok(Err(finding.into()));
    }
    Ok(manifest_identity(file, &objects.blob(node.id)?))
}

/// Returns the version that an archive's manifest declares, and the versions that may be embedded
/// in the archive.
pub(crate) fn declared_versions(files: &Files) -> impl Iterator<Item = VersionId> {
    files.iter().filter_map(|(path, blob)| {
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let id = manifest_identity(MANIFESTS.into_iter().find(|name| *name == file)?, blob).ok()?;
        let embedded_at = format!("charts/{}-{}", id.name, id.version);
        (folder.is_empty() || folder.ends_with(&embedded_at)).then_some(id)
    })
}

/// Returns `version` as it is written in the manifest among `files`, if that omits parts, as `1.2`
/// does.
pub(crate) fn short_version(version: &Version, files: &Files) -> Option<Box<str>> {
    let mut manifests = MANIFESTS.iter().filter(|_| version.patch() == 0);
    let (file, blob) = manifests.find_map(|file| Some((file, files.get(*file)?)))?;
    let [_, (text, _)] = identity_fields(file, blob).ok()?;
    let is_short = |text: &String| text.matches('.').count() < 2 && !text.contains(['-', '+']);
    text.filter(is_short).map(Into::into)
}

/// The value of a manifest's key, and its position.
type ManifestField = (Option<String>, Position);

/// Reads the name and the version from a manifest. Admission validates the rest.
fn identity_fields(file: &str, blob: &Blob) -> Result<[ManifestField; 2], Box<Finding>> {
    let to_finding = |error: SyntaxError| error.into_finding(Rule::ManifestInvalid, file);
    Ok(match file {
        CHART_MANIFEST => {
            let chart = read_yaml(blob.bytes(), Dialect::Helm).map_err(to_finding)?;
            ["name", "version"].map(|key| {
                // Helm accepts keys in any letter case, and the last one in byte order wins.
                let keys = chart.value.as_object().into_iter().flatten();
                let field = keys
                    .filter(|(found, _)| found.eq_ignore_ascii_case(key))
                    .max_by_key(|(found, _)| *found);
                (
                    field.and_then(|(_, value)| helm_string(value)),
                    chart.position(&format!("/{key}")),
                )
            })
        }
        _ => {
            let table = text::decode(blob.bytes())
                .and_then(Table::parse)
                .map_err(to_finding)?;
            ["/package/name", "/package/version"].map(|key| {
                (
                    table
                        .value
                        .pointer(key)
                        .and_then(Value::as_str)
                        .map(str::to_owned),
                    table.position(key),
                )
            })
        }
    })
}

fn manifest_identity(file: &str, blob: &Blob) -> ManifestIdentity {
    let [name, version] = identity_fields(file, blob)?;
    let invalid = |rule, position| {
        move |error: ParseError| Finding::new(rule, file, error.message, error.help).at(position)
    };
    Ok(VersionId {
        name: name
            .0
            .unwrap_or_default()
            .parse()
            .map_err(invalid(Rule::NameInvalid, name.1))?,
        version: Version::parse_loosely(&version.0.unwrap_or_default())
            .map_err(invalid(Rule::VersionInvalid, version.1))?,
    })
}
