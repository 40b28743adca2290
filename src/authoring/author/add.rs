//! The `add` command, which copies an existing package into the registry.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use charthouse_core::{Blob, Files, Name, PackagePath, Version, VersionId, limits};
use charthouse_syntax::tgz;

use super::{
    EditReport, Workspace,
    changes::Changes,
    file_tree::{FileEntry, FileTree},
    manifest::{self, Manifest},
    signed::SignedArchive,
};
use crate::{
    authoring::cases,
    package::{self, HelmIgnore},
    registry::history::read_folder_from_disk,
};

/// The options of `add`.
pub(crate) struct AddOptions {
    /// The package's folder or archive.
    pub(crate) path: PathBuf,
    /// A name that replaces the one in the manifest.
    pub(crate) name: Option<Name>,
    /// A version that replaces the one in the manifest.
    pub(crate) version: Option<Version>,
}

/// A package from outside the registry, with the name and version that it will have there.
#[derive(Clone)]
pub(super) struct IncomingPackage {
    pub(super) id: VersionId,
    pub(super) content: FileTree,
    /// The archive and its signature, which are stored instead of `content`.
    pub(super) signed: Option<Files>,
    pub(super) is_archive: bool,
}

impl IncomingPackage {
    /// Plans to add the package, and returns a note if its place needs an explanation.
    pub(super) fn plan(
        self,
        workspace: &Workspace,
        changes: &mut Changes,
    ) -> Result<Option<String>> {
        let Self {
            id,
            mut content,
            signed,
            is_archive,
        } = self;
        if let Some(files) = signed {
            workspace.plan_version_folder(&id, files.into(), changes)?;
            return Ok(Some(format!(
                "{id} is signed, so its archive is kept byte for byte, with the signature."
            )));
        }
        let mut folders = workspace.working_folders(&id.name).into_iter();
        // The next release is made from a working folder, so a prerelease replaces only a prerelease.
        let may_replace = |old: &VersionId| {
            *old < id && (old.version.is_prerelease() || !id.version.is_prerelease())
        };
        let Some(folder) = folders.find(|folder| may_replace(&folder.id)) else {
            return workspace.plan_version(&id, content, changes).map(|()| None);
        };
        if is_archive {
            for (path, entry) in FileTree::from_git(&workspace.objects, folder.node)?.0 {
                if is_for_checks(&path) {
                    content.0.entry(path).or_insert(entry);
                }
            }
        }
        workspace.replace_working_folder(&folder, &id, content, changes)
    }
}

/// Returns whether `path` is named like an example or a file of test cases. An archive usually
/// lacks those.
pub(super) fn is_for_checks(path: &str) -> bool {
    package::is_example(path) || cases::is_test_file(path)
}

impl AddOptions {
    pub(crate) fn run(&self, workspace: &Workspace) -> Result<EditReport> {
        let mut changes = Changes::default();
        let mut plan = || {
            let mut package = self.prepare(read(&self.path)?)?;
            let skipped = match package.signed {
                Some(_) => Vec::new(),
                None => remove_unusable_files(&mut package.content)?,
            };
            anyhow::Ok((skipped, package.plan(workspace, &mut changes)?))
        };
        let (skipped, note) =
            plan().with_context(|| format!("can't add {}", self.path.display()))?;
        let mut outcome = workspace.apply(changes)?;
        outcome.notes.extend(note);
        outcome.notes.extend(skipped.first().map(|first| {
            format!(
                "Skipped {} of the files that .helmignore excludes, such as {first}.",
                skipped.len()
            )
        }));
        outcome.next = "run `charthouse check`, and commit".to_owned();
        Ok(outcome)
    }

    /// Gives `content`, which was read from the path, its name and version.
    pub(super) fn prepare(&self, mut content: FileTree) -> Result<IncomingPackage> {
        let archive = (self.path.is_file().then(|| SignedArchive::read(&self.path)))
            .transpose()?
            .flatten();
        let id = self.identify(&content, archive.is_some())?;
        let mut signed = None;
        if let Some(archive) = archive {
            require_unchanged_identity(&content, &id)?;
            signed = Some(archive.into_files(&id)?);
        } else {
            manifest::set_identity(&mut content, &id)?;
        }
        Ok(IncomingPackage {
            id,
            content,
            signed,
            is_archive: self.path.is_file(),
        })
    }

    /// A signed archive can't be renamed, so its name is treated as an imported chart's is.
    fn identify(&self, content: &FileTree, is_signed: bool) -> Result<VersionId> {
        let template = self
            .name
            .clone()
            .or_else(|| package::name_from_paths(content.0.keys().map(String::as_str)));
        // Only a DM template needs its name to be found, so any name works for a chart or a module.
        let manifest = Manifest::find(content, &template.clone().map_or_else(|| "any".parse(), Ok)?)
            .context("it has no top-level Chart.yaml or kcl.mod; for a DM template NAME.jinja or NAME.py, pass --name NAME")?;
        let identity = manifest.identity(content)?;
        let path = &manifest.path;
        let name = match (&self.name, &identity.name) {
            (Some(name), _) => name.clone(),
            (None, Some(field)) => {
                let text =
                    (field.as_written()).with_context(|| format!("{path} has no name; add one"))?;
                let name = match is_signed {
                    true => Name::for_imported(text),
                    false => text.parse(),
                };
                name.with_context(|| {
                    format!("the name in {path} is not valid; change it, or pass --name")
                })?
            }
            (None, None) => template.context("it has no name; pass --name")?,
        };
        let version = match (&self.version, identity.version.as_written()) {
            (Some(version), _) => version.clone(),
            (None, Some(text)) => Version::parse_loosely(text).with_context(|| {
                format!("the version in {path} is not valid; change it, or pass --version")
            })?,
            (None, None) => bail!("it has no version; pass --version"),
        };
        Ok(VersionId { name, version })
    }
}

/// Fails unless `content` is a chart that already has the name and version of `id`.
fn require_unchanged_identity(content: &FileTree, id: &VersionId) -> Result<()> {
    let manifest = Manifest::find(content, &id.name)
        .filter(|manifest| manifest.format.signature_media_type().is_some())
        .context("only a chart's signature can be kept; move the .prov away")?;
    let identity = manifest.identity(content)?;
    let name = identity.name.as_ref().and_then(|name| name.text.as_deref());
    ensure!(
        name.is_some_and(|name| Name::for_imported(name).as_ref() == Ok(&id.name))
            && identity.has_version(&id.version),
        "changing it to {id} would invalidate its signature; drop --name and --version, or move the .prov away"
    );
    Ok(())
}

/// Reads the files in a package's `.tgz` archive, whichever tool created it.
pub(crate) fn read_archive(path: &Path) -> Result<Files> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > limits::VERSION_BYTES as u64 {
        bail!(
            "it is neither a folder nor a .tgz of at most {}",
            limits::format_size(limits::VERSION_BYTES)
        );
    }
    tgz::unpack_any(&fs::read(path)?)
        .map_err(|error| anyhow!("{error}; pass a folder, or package it again"))
}

/// Reads a package's folder or archive.
pub(super) fn read(path: &Path) -> Result<FileTree> {
    if path.is_dir() {
        let mut content = FileTree::from_disk(path)?;
        content.copy_link_targets(|| Ok(read_folder_from_disk(path)?.files))?;
        return Ok(content);
    }
    let mut files = read_archive(path)?;
    files.retain(|path, _| {
        !path
            .split('/')
            .any(|component| component.eq_ignore_ascii_case(".git"))
    });
    Ok(files.into())
}

/// Removes the files that `.helmignore` excludes and that a version can't contain, and returns
/// their paths.
///
/// Other excluded files are kept, because examples and tests belong in the registry even though
/// they are not in the archive.
pub(super) fn remove_unusable_files(content: &mut FileTree) -> Result<Vec<String>> {
    let size = |entry: &FileEntry| match entry {
        FileEntry::File { bytes, .. } => bytes.len(),
        FileEntry::OnDisk { size, .. } => *size,
        FileEntry::Link(_) => 0,
    };
    let is_over_limit = |content: &FileTree| {
        let folders = content
            .0
            .keys()
            .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        content.0.len() + folders.collect::<BTreeSet<_>>().len() > limits::VERSION_FILES
            || content.0.values().map(size).sum::<usize>() > limits::VERSION_BYTES
    };
    let (ignore, drop_all) = (read_helmignore(content)?, is_over_limit(content));
    let mut skipped = Vec::new();
    content.0.retain(|path, entry| {
        let is_unusable = match entry {
            FileEntry::Link(_) => entry.leaves_folder(path),
            _ => size(entry) > limits::FILE_BYTES || path.parse::<PackagePath>().is_err(),
        };
        let is_needed = path == ".helmignore" || path.starts_with("ci/");
        let is_removed = (is_unusable || drop_all && !is_needed)
            && ignore.as_ref().is_some_and(|ignore| ignore.drops(path));
        skipped.extend(is_removed.then(|| path.clone()));
        !is_removed
    });
    if is_over_limit(content) {
        let (files, bytes) = (
            limits::VERSION_FILES,
            limits::format_size(limits::VERSION_BYTES),
        );
        bail!(
            "it is over the limit of {files} files or {bytes}; keep large data outside the package"
        );
    }
    Ok(skipped)
}

/// Returns a chart's `.helmignore`, or `None` if it has no valid one.
pub(super) fn read_helmignore(content: &FileTree) -> Result<Option<HelmIgnore>> {
    let (Some(_), Some(bytes)) = (content.read("Chart.yaml")?, content.read(".helmignore")?) else {
        return Ok(None);
    };
    let files = Files::from([(PackagePath::from_static(".helmignore"), Blob::new(bytes))]);
    Ok((HelmIgnore::read(&files).ok()).filter(|ignore| !ignore.drops("Chart.yaml")))
}
