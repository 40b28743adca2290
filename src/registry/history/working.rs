//! Finds working folders: packages that are edited in place, where each new version number in the
//! manifest publishes a version.

use std::collections::{HashMap, hash_map::Entry};

use charthouse_core::{Files, Finding, Rule, Version, VersionId, limits};
use charthouse_syntax::glob::Glob;

use super::{
    changes::TreeComparer,
    layout::{TYPES_FOLDER, VENDOR_FOLDER},
    objects::{ObjectReadError, Objects},
    tree::TreeNode,
};
use crate::package::{self, Format};

/// One pattern of the `sources` setting.
#[derive(Clone, Debug)]
pub(super) struct SourcePattern {
    pub(super) text: String,
    segments: Vec<Glob>,
    manifests: Manifests,
}

/// The kinds of package that are looked for in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Manifests {
    All,
    /// The kinds that keep a folder for each release line.
    WithReleaseLines,
    WithoutReleaseLines,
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
            manifests: Manifests::All,
        })
    }

    /// Returns the usual folders, which are read in a repository that has neither settings nor
    /// version folders.
    ///
    /// KCL repositories keep several release lines of one module side by side, as in `k8s/1.31`.
    /// Charts at that depth are left to the search, which skips examples and test data.
    pub(super) fn usual() -> Vec<Self> {
        let modules = Self::parse("*/*").map(|pattern| Self {
            manifests: Manifests::WithReleaseLines,
            ..pattern
        });
        [".", "*", "charts/*"]
            .into_iter()
            .filter_map(Self::parse)
            .chain(modules)
            .collect()
    }

    /// Returns whether the pattern finds every kind of package in the folder `path`.
    pub(super) fn finds_all_in(&self, path: &str) -> bool {
        self.manifests == Manifests::All && self.covers(path)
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
    pub(super) comparer: TreeComparer<'a>,
    /// A cache by the manifest's file name and tree entry, since most edits don't change the
    /// manifest. The same bytes mean something else under another name, or as a symlink.
    identities: HashMap<(&'static str, TreeNode), ManifestIdentity>,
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
        if !complete.is_empty() {
            let manifests = (complete.iter().map(|pattern| pattern.manifests))
                .min_by_key(|manifests| *manifests != Manifests::All);
            let content = self.content(manifests.unwrap_or(Manifests::All), new_node);
            found.push((path.join("/"), content));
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

    pub(super) fn content(
        &mut self,
        manifests: Manifests,
        node: Option<TreeNode>,
    ) -> WorkingFolderState {
        (self.read_content(manifests, node)).unwrap_or_else(WorkingFolderState::Unreadable)
    }

    fn read_content(
        &mut self,
        manifests: Manifests,
        node: Option<TreeNode>,
    ) -> Result<WorkingFolderState, ObjectReadError> {
        let Some(node) = node else {
            return Ok(WorkingFolderState::NoPackage);
        };
        let tree = self.objects.tree(node.id)?;
        let manifest = package::working_manifests()
            .filter(|(_, format)| match manifests {
                Manifests::All => true,
                Manifests::WithReleaseLines => format.has_release_line_folders(),
                Manifests::WithoutReleaseLines => !format.has_release_line_folders(),
            })
            .find_map(|(file, format)| Some((file, format, tree.get(file)?)));
        let Some((file, format, manifest)) = manifest else {
            return Ok(WorkingFolderState::NoPackage);
        };
        let identity = match self.identities.entry((file, manifest)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read_identity(self.objects, format, file, manifest)?),
        };
        Ok(
            (identity.clone()).map_or_else(WorkingFolderState::InvalidManifest, |id| {
                WorkingFolderState::Version(id, node)
            }),
        )
    }
}

pub(super) fn read_identity(
    objects: &Objects,
    format: &dyn Format,
    file: &str,
    node: TreeNode,
) -> Result<ManifestIdentity, ObjectReadError> {
    if !node.mode.is_file() || objects.size(node.id)? > limits::CHART_FILE_BYTES {
        let message = "this manifest is not a regular file, or is too large";
        let finding = Finding::new(Rule::ManifestInvalid, file, message, "replace it with one");
        return Ok(Err(finding.into()));
    }
    Ok(manifest_identity(
        format,
        file,
        objects.blob(node.id)?.bytes(),
    ))
}

/// Returns the version that an archive's manifest declares, and the versions that may be embedded
/// in the archive.
pub(crate) fn declared_versions(files: &Files) -> impl Iterator<Item = VersionId> {
    files.iter().filter_map(|(path, blob)| {
        let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
        let (_, format) = package::working_manifests().find(|(manifest, _)| *manifest == file)?;
        let id = manifest_identity(format, file, blob.bytes()).ok()?;
        let embedded_at = format!("charts/{}-{}", id.name, id.version);
        (folder.is_empty() || folder.ends_with(&embedded_at)).then_some(id)
    })
}

/// Returns `version` as it is written in the manifest among `files`, if that omits parts, as `1.2`
/// does.
pub(crate) fn short_version(version: &Version, files: &Files) -> Option<Box<str>> {
    let mut manifests = package::working_manifests().filter(|_| version.patch() == 0);
    let (format, blob) = manifests.find_map(|(file, format)| Some((format, files.get(file)?)))?;
    let text = format.identify(blob.bytes()).ok()?.version.text;
    let is_short = |text: &String| text.matches('.').count() < 2 && !text.contains(['-', '+']);
    text.filter(is_short).map(Into::into)
}

fn manifest_identity(format: &dyn Format, file: &str, bytes: &[u8]) -> ManifestIdentity {
    let identity = format.identify(bytes);
    (identity.map_err(|error| error.into_finding(Rule::ManifestInvalid, file))?).parse(file)
}
