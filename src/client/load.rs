//! Loads a version to compare, validate or render from a registry, a folder or an archive.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use anyhow::{Context, Result, bail};
use charthouse_core::{
    Dependency, Folder, Kind, Name, PackagePath, Reference, Rule, Version, VersionId,
};
use charthouse_syntax::tgz;

use super::{ClientError, ClientResult, Registry};
use crate::{
    authoring::author,
    package::{self, FindingCache, Requirement, ResolvedPackage},
    registry::history::read_folder_from_disk,
};

/// Loads a version from a registry. A plain version number means exactly that version if it exists,
/// and is otherwise treated as a range.
pub(crate) fn fetch_package(
    registry: &dyn Registry,
    reference: &Reference,
) -> ClientResult<ResolvedPackage> {
    let found = match reference.as_exact().map(|exact| registry.resolve(&exact)) {
        Some(Err(ClientError::Rejected(problem))) if problem.is_no_match() => {
            registry.resolve(reference)
        }
        Some(found) => found,
        None => registry.resolve(reference),
    }?;
    let id = VersionId::new(&found.name, &found.version);
    let direct = (found.dependencies.into_iter()).filter(|dependency| dependency.path.len() == 1);
    let layout = package::format(found.kind).archive_layout();
    Ok(ResolvedPackage {
        kind: found.kind,
        metadata: Arc::new(registry.version_detail(&id)?.metadata),
        files: Arc::new(tgz::unpack(&registry.archive(&id)?, layout)?),
        dependencies: direct
            .map(|dependency| Dependency {
                pinned: dependency.version.filter(|_| dependency.embedded),
                ..Dependency::new(dependency.name, dependency.range, dependency.repository)
            })
            .collect(),
        embeds: BTreeSet::new(),
        path: None,
        id,
    })
}

/// Why a package is read from disk, which decides the errors that make it unusable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Inspecting,
    /// The renderer reports a chart's syntax errors itself, and only for enabled subcharts.
    Rendering,
}

impl Purpose {
    fn ignores(self, rule: Rule, kind: Option<Kind>) -> bool {
        let is_rendered_chart = self == Self::Rendering && kind == Some(Kind::Helm);
        rule == Rule::ManifestMismatch || (rule == Rule::TemplateSyntax && is_rendered_chart)
    }
}

/// Reads a folder or a `.tgz`, and accepts whatever name and version its manifest declares. Also
/// returns the dependencies that its published archive would embed, but that it does not include.
pub(crate) fn read_package(
    path: &Path,
    purpose: Purpose,
) -> Result<(ResolvedPackage, Vec<Requirement>)> {
    let mut folder = read_folder(path)?;
    // An archive has already been filtered, and its subcharts were added afterwards.
    let unused_ignore_file = path
        .is_file()
        .then(|| folder.files.remove_entry(".helmignore"));
    let assumed = VersionId::new(&assumed_name(path, &folder)?, &Version::new(0, 0, 0));
    let mut package = package::read(&assumed, folder, &FindingCache::default());
    package.files.extend(unused_ignore_file.flatten());
    let path = path.display().to_string();
    let error = (package.findings.into_iter())
        .find(|finding| finding.withholds() && !purpose.ignores(finding.rule, package.kind));
    if let Some(error) = error {
        bail!("{}", error.with_path_prefix(&path));
    }
    let kind = (package.kind).context("this is not a Helm chart, a DM template or a KCL module")?;
    let mut requirements = package.requirements;
    let resolved = ResolvedPackage {
        id: package::declared_id(kind, &package.files).unwrap_or(assumed),
        kind,
        metadata: Arc::new(package.metadata),
        files: Arc::new(package.files),
        dependencies: (requirements.iter())
            .map(|requirement| requirement.dependency.clone())
            .collect(),
        embeds: BTreeSet::new(),
        path: Some(path),
    };
    requirements.retain(Requirement::needs_embedding);
    Ok((resolved, requirements))
}

/// Returns the name under which to read `folder`. It only matters for a kind that names a package
/// after a file, and may then be the name of the folder at `path` or of its parent.
fn assumed_name(path: &Path, folder: &Folder) -> Result<Name> {
    let absolute = path.canonicalize()?;
    let mut folder_names =
        (absolute.iter().rev().take(2)).filter_map(|component| component.to_str()?.parse().ok());
    let names_a_file = |name: &Name| {
        package::detect(name, |path| folder.files.contains_key(path))
            .is_some_and(|(format, _)| format.working_manifest().is_none())
    };
    let name = (folder_names.find(names_a_file))
        .or_else(|| package::name_from_paths(folder.files.keys().map(PackagePath::as_str)));
    Ok(name.map_or_else(|| "name".parse(), Ok)?)
}

fn read_folder(path: &Path) -> Result<Folder> {
    if path.is_dir() {
        return read_folder_from_disk(path);
    }
    let files =
        author::read_archive(path).with_context(|| format!("can't read {}", path.display()))?;
    Ok(Folder {
        files,
        findings: Vec::new(),
    })
}

/// Returns the reference to the versions of `dependency` that `spec` selects. A registry rejects
/// the reference if its prefix names a different registry.
pub(crate) fn reference_to(dependency: &Dependency, spec: &str) -> Result<Reference> {
    Ok(Reference {
        registry: Some(dependency.repository.clone()).filter(|repository| !repository.is_empty()),
        name: Name::for_imported(&dependency.name)?,
        spec: spec.parse()?,
    })
}
