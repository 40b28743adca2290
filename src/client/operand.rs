//! Loads a version to compare, validate or render from a registry, a folder or an archive.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, bail};
use charthouse_core::{
    Dependency, Files, Folder, Kind, Metadata, Name, PackagePath, Range, Reference, Rule, Version,
    VersionId, files,
};
use charthouse_syntax::{read_yaml, tgz, yaml::Dialect};

use super::{ClientError, ClientResult, Registry};
use crate::{
    analysis::diff::Side,
    api::ProblemClass,
    authoring::author,
    package::{self, FindingCache, Requirement},
    registry::{admission::Validator, history::read_folder_from_disk},
};

/// A version whose files are loaded in memory.
pub(crate) struct Operand {
    /// How messages refer to the version.
    pub(crate) label: String,
    id: VersionId,
    kind: Kind,
    metadata: Metadata,
    files: Files,
    dependencies: Vec<Dependency>,
    /// The dependencies that its published archive would embed, but that its files don't include.
    pub(crate) missing: Vec<MissingDependency>,
}

/// A dependency that a version should embed but has no copy of.
pub(crate) struct MissingDependency {
    pub(crate) requirement: Requirement,
    /// Why the dependency is missing, and how to supply it.
    pub(crate) reason: String,
}

impl Operand {
    /// Loads a version from a registry. A plain version number means exactly that version if it
    /// exists, and is otherwise treated as a range.
    pub(crate) fn fetch(registry: &dyn Registry, reference: &Reference) -> ClientResult<Self> {
        let found = match reference.as_exact().map(|exact| registry.resolve(&exact)) {
            Some(Err(ClientError::Rejected(problem))) if problem.is_no_match() => {
                registry.resolve(reference)
            }
            Some(found) => found,
            None => registry.resolve(reference),
        }?;
        let id = VersionId::new(&found.name, &found.version);
        let direct = found
            .dependencies
            .into_iter()
            .filter(|dependency| dependency.path.len() == 1);
        Ok(Self {
            label: id.to_string(),
            kind: found.kind,
            metadata: registry.version_detail(&id)?.metadata,
            files: tgz::unpack(&registry.archive(&id)?, found.kind.into())?,
            dependencies: direct
                .map(|dependency| Dependency {
                    pinned: dependency.version.filter(|_| dependency.embedded),
                    ..Dependency::new(dependency.name, dependency.range, dependency.repository)
                })
                .collect(),
            missing: Vec::new(),
            id,
        })
    }

    /// Reads a folder or a `.tgz`, and accepts whatever name and version its manifest declares.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let folder = read_folder(path)?;
        let absolute = path.canonicalize()?;
        // Only a DM template needs its name in order to be read. The name may be that of its folder
        // or of the parent folder.
        let parents = absolute
            .iter()
            .rev()
            .take(2)
            .filter_map(|component| component.to_str()?.parse().ok());
        let has_template_named = |name: &Name| {
            package::format(Kind::Dm)
                .marker_files(name)
                .iter()
                .any(|marker| folder.files.contains_key(marker))
        };
        let name = parents
            .into_iter()
            .find(has_template_named)
            .or_else(|| package::name_from_paths(folder.files.keys().map(PackagePath::as_str)));
        let name = name.map_or_else(|| "name".parse(), Ok)?;
        let assumed = VersionId::new(&name, &Version::new(0, 0, 0));
        let package = package::read(&assumed, folder, &FindingCache::default());
        let error = package
            .findings
            .into_iter()
            .find(|finding| finding.withholds() && finding.rule != Rule::ManifestMismatch);
        if let Some(error) = error {
            bail!("{}", error.with_path_prefix(&path.display().to_string()));
        }
        Ok(Self {
            label: path.display().to_string(),
            id: package::chart_id(&package.files).unwrap_or(assumed),
            kind: package
                .kind
                .context("this is not a Helm chart, a DM template or a KCL module")?,
            metadata: package.metadata,
            files: package.files,
            dependencies: package
                .requirements
                .iter()
                .map(|requirement| requirement.dependency.clone())
                .collect(),
            missing: package
                .requirements
                .into_iter()
                .filter(|requirement| requirement.embed_in.is_some())
                .map(|requirement| MissingDependency {
                    requirement,
                    reason: "put it in charts/, or pass a --registry that has it".to_owned(),
                })
                .collect(),
        })
    }

    /// Embeds the missing dependencies as admission would, from the versions and the `vendor/`
    /// folder of the registry that `validator` reads.
    pub(crate) fn embed_from_workspace(&mut self, validator: &Validator<'_>) {
        for MissingDependency { requirement, .. } in std::mem::take(&mut self.missing) {
            let mut satisfied = requirement.clone();
            match validator.embed_in_external_chart(&self.id, &mut satisfied, &mut self.files) {
                Ok(()) => self.pin(&requirement, satisfied.dependency.pinned),
                Err(reason) => self.missing.push(MissingDependency {
                    requirement,
                    reason,
                }),
            }
        }
    }

    /// Embeds the missing dependencies that can be found in the published versions of `registry`.
    ///
    /// The copy embedded in this version's own published archive is preferred, so that both give
    /// the same results. A dependency that the registry has only in `vendor/` is taken from the
    /// latest published version of the chart.
    pub(crate) fn embed_from_registry(&mut self, registry: &dyn Registry) -> ClientResult<()> {
        let VersionId { name, version } = &self.id;
        let fetch = |reference: Option<Reference>| match reference {
            Some(reference) => none_if_not_found(Self::fetch(registry, &reference)),
            None => Ok(None),
        };
        let published = fetch(Some(format!("{name}:={version}").parse()?))?;
        let latest: Reference = name.as_str().parse()?;
        for MissingDependency {
            requirement,
            reason,
        } in std::mem::take(&mut self.missing)
        {
            let mut copy = published
                .as_ref()
                .and_then(|operand| operand.embedded_copy(&requirement));
            if copy.is_none() {
                let found =
                    fetch(reference_for(&requirement))?.filter(|operand| operand.kind == self.kind);
                copy = found.map(|operand| (operand.id.version, operand.files));
            }
            if copy.is_none() {
                copy = fetch(Some(latest.clone()))?
                    .and_then(|operand| operand.embedded_copy(&requirement));
            }
            let Some((version, files)) = copy else {
                self.missing.push(MissingDependency {
                    requirement,
                    reason,
                });
                continue;
            };
            let folder = embedded_folder(&requirement, &version);
            files::copy_into(&mut self.files, &folder, &files)?;
            self.pin(&requirement, Some(version));
        }
        Ok(())
    }

    /// Returns the copy that this version embeds for a dependency declared exactly like
    /// `requirement`.
    fn embedded_copy(&self, requirement: &Requirement) -> Option<(Version, Files)> {
        self.dependencies.iter().find_map(|declared| {
            let version = declared.pinned.as_ref()?;
            let is_same =
                Dependency::new(&declared.name, declared.range.clone(), &declared.repository)
                    == requirement.dependency
                    && requirement
                        .locked
                        .as_ref()
                        .is_none_or(|locked| locked == version);
            let copy = files::subfolder(&self.files, &embedded_folder(requirement, version));
            (is_same && !copy.is_empty()).then(|| (version.clone(), copy))
        })
    }

    fn pin(&mut self, requirement: &Requirement, version: Option<Version>) {
        let declared = self.dependencies.iter_mut();
        for declared in declared.filter(|declared| **declared == requirement.dependency) {
            declared.pinned.clone_from(&version);
        }
    }

    /// Fails if a dependency is missing, since values can't be validated or rendered without it.
    pub(crate) fn require_complete(&self) -> Result<()> {
        match self.missing.first() {
            Some(MissingDependency {
                requirement,
                reason,
            }) => bail!(
                "the dependency {} is not available; {reason}",
                requirement.dependency.name
            ),
            None => Ok(()),
        }
    }

    /// Removes the embedded copies of the dependencies in `names`.
    pub(crate) fn remove_dependencies(&mut self, names: &BTreeSet<String>) {
        let copies = self.files.iter().filter_map(|(path, blob)| {
            let folder = path
                .strip_suffix("Chart.yaml")
                .filter(|folder| folder.starts_with("charts/") && folder.ends_with('/'))?;
            let manifest = read_yaml(blob.bytes(), Dialect::Helm).ok()?;
            names
                .contains(manifest.value["name"].as_str()?)
                .then(|| folder.to_owned())
        });
        let copies: Vec<String> = copies.collect();
        self.files
            .retain(|path, _| !copies.iter().any(|folder| path.starts_with(folder)));
    }

    pub(crate) fn side(&self) -> Side<'_> {
        Side {
            name: &self.id.name,
            kind: self.kind,
            metadata: &self.metadata,
            files: &self.files,
            dependencies: &self.dependencies,
        }
    }
}

/// Converts an error that says that the registry has no such version into `None`.
fn none_if_not_found(fetched: ClientResult<Operand>) -> ClientResult<Option<Operand>> {
    use ProblemClass::{Invalid, Missing, Removed, Unsatisfiable};
    match fetched {
        Err(ClientError::Rejected(problem))
            if matches!(problem.class(), Invalid | Missing | Removed | Unsatisfiable) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Returns the folder in which an archive embeds `version` to satisfy `requirement`.
fn embedded_folder(requirement: &Requirement, version: &Version) -> String {
    let parent = requirement.embed_in.as_deref().unwrap_or_default();
    format!("{parent}{}-{version}/", requirement.dependency.name)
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

/// Converts a manifest's dependency into the equivalent reference. A registry rejects the reference
/// if its prefix names a different registry.
fn reference_for(requirement: &Requirement) -> Option<Reference> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    let range = requirement
        .locked
        .as_ref()
        .map_or_else(|| range.clone(), Range::exactly);
    let reference = Reference {
        registry: Some(repository.clone()).filter(|repository| !repository.is_empty()),
        name: name.parse().ok()?,
        spec: match Version::parse_loosely(&range.to_string()) {
            Ok(_) => format!("={range}").parse().ok()?,
            Err(_) => range.to_string().parse().ok()?,
        },
    };
    Some(reference)
}
