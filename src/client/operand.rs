//! A version to compare, validate or render: from a registry, a folder or an archive.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, bail};

use super::Registry;
use crate::{
    api::Problem,
    author,
    diff::Side,
    domain::{Dependency, Files, Kind, Metadata, Name, Range, Reference, Rule, Version, VersionId},
    history::Folder,
    package::{self, Memo, Requirement},
    syntax::{read_yaml, tgz, yaml::Dialect},
};

/// A version in memory.
pub(crate) struct Operand {
    /// What to call it.
    pub(crate) label: String,
    name: Name,
    kind: Kind,
    metadata: Metadata,
    files: Files,
    dependencies: Vec<Dependency>,
    /// The dependencies that its archive would embed, and that it lacks.
    pub(crate) lacks: Vec<Requirement>,
}

impl Operand {
    /// A bare version means exactly that version, if there is one.
    pub(crate) fn fetch(registry: &dyn Registry, reference: &Reference) -> Result<Self> {
        let found = match reference.as_exact().map(|exact| registry.resolve(&exact)) {
            Some(Err(error)) if error.downcast_ref().is_some_and(Problem::is_no_match) => {
                registry.resolve(reference)
            }
            Some(found) => found,
            None => registry.resolve(reference),
        }?;
        let id = VersionId::new(&found.name, &found.version);
        let own = found
            .dependencies
            .into_iter()
            .filter(|it| it.path.len() == 1);
        Ok(Self {
            label: id.to_string(),
            kind: found.kind,
            metadata: registry.version_detail(&id)?.metadata,
            files: tgz::unpack(&registry.archive(&id)?, found.kind.into())?,
            dependencies: own
                .map(|it| Dependency {
                    pinned: it.version.filter(|_| it.embedded),
                    ..Dependency::new(it.name, it.range, it.repository)
                })
                .collect(),
            lacks: Vec::new(),
            name: id.name,
        })
    }

    /// Reads a folder or a `.tgz`, whatever name and version it claims.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let folder = folder(path)?;
        let absolute = path.canonicalize()?;
        // Only a DM template is found by its name, which its folder or the one above may have.
        let above = absolute
            .iter()
            .rev()
            .take(2)
            .filter_map(|it| it.to_str()?.parse().ok());
        let is_marked = |name: &Name| {
            package::format(Kind::Dm)
                .markers(name)
                .iter()
                .any(|it| folder.files.contains_key(it))
        };
        let name = above
            .into_iter()
            .find(is_marked)
            .or_else(|| author::template_name(folder.files.keys()));
        let name = name.map_or_else(|| "name".parse(), Ok)?;
        let package = package::read(
            &VersionId::new(&name, &Version::new(0, 0, 0)),
            folder,
            &Memo::default(),
        );
        let fault = package
            .findings
            .into_iter()
            .find(|it| it.withholds() && it.rule != Rule::ManifestMismatch);
        if let Some(fault) = fault {
            bail!("{}", fault.within(&path.display().to_string()));
        }
        Ok(Self {
            label: path.display().to_string(),
            name,
            kind: package.kind.context("it is of no known kind")?,
            metadata: package.metadata,
            files: package.files,
            dependencies: package
                .requirements
                .iter()
                .map(|it| it.dependency.clone())
                .collect(),
            lacks: package
                .requirements
                .into_iter()
                .filter(|it| it.embed_in.is_some())
                .collect(),
        })
    }

    /// Embeds what it lacks, as far as `registry` has it.
    pub(crate) fn complete(&mut self, registry: &dyn Registry) -> Result<()> {
        for wanted in std::mem::take(&mut self.lacks) {
            let found = match reference(&wanted).map(|it| registry.resolve(&it)) {
                Some(Ok(found)) if found.kind == self.kind => found,
                Some(Err(error))
                    if error
                        .downcast_ref::<Problem>()
                        .is_none_or(|it| it.status >= 500) =>
                {
                    return Err(error);
                }
                _ => {
                    self.lacks.push(wanted);
                    continue;
                }
            };
            let archive = registry.archive(&VersionId::new(&found.name, &found.version))?;
            let folder = format!(
                "{}{}-{}/",
                wanted.embed_in.unwrap_or_default(),
                found.name,
                found.version
            );
            let copy = tgz::unpack(&archive, found.kind.into())?.into_iter();
            self.files
                .extend(copy.map(|(path, blob)| (format!("{folder}{path}"), blob)));
            for declared in self
                .dependencies
                .iter_mut()
                .filter(|it| **it == wanted.dependency)
            {
                declared.pinned = Some(found.version.clone());
            }
        }
        Ok(())
    }

    /// Fails if it lacks a dependency, without which it can't be expanded.
    pub(crate) fn require_complete(&self) -> Result<()> {
        match self.lacks.first() {
            Some(lacking) => bail!(
                "the dependency {} is not at hand; pass a --registry that has it",
                lacking.dependency.name
            ),
            None => Ok(()),
        }
    }

    /// Takes out the embedded copies of the dependencies called `names`.
    pub(crate) fn leave_out(&mut self, names: &BTreeSet<String>) {
        let copies = self.files.iter().filter_map(|(path, blob)| {
            let folder = path
                .strip_suffix("Chart.yaml")
                .filter(|it| it.starts_with("charts/") && it.ends_with('/'))?;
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
            name: &self.name,
            kind: self.kind,
            metadata: &self.metadata,
            files: &self.files,
            dependencies: &self.dependencies,
        }
    }
}

fn folder(path: &Path) -> Result<Folder> {
    if path.is_dir() {
        return Folder::from_disk(path);
    }
    let files =
        author::read_archive(path).with_context(|| format!("can't read {}", path.display()))?;
    Ok(Folder {
        files,
        faults: Vec::new(),
    })
}

/// The reference that means what a manifest means. A registry refuses one that names another.
fn reference(wanted: &Requirement) -> Option<Reference> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &wanted.dependency;
    let range = wanted
        .locked
        .as_ref()
        .map_or_else(|| range.clone(), Range::exactly);
    let reference = Reference {
        registry: Some(repository.clone()).filter(|it| !it.is_empty()),
        name: name.parse().ok()?,
        spec: match Version::parse_loosely(&range.to_string()) {
            Ok(_) => format!("={range}").parse().ok()?,
            Err(_) => range.to_string().parse().ok()?,
        },
    };
    Some(reference)
}
