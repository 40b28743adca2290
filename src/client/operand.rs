//! A version to compare, validate or render: from a registry, a folder or an archive.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, bail};

use super::Registry;
use crate::{
    admission::Judge,
    api::Problem,
    author,
    diff::Side,
    domain::{
        Dependency, Files, Kind, Metadata, Name, Range, Reference, Rule, Version, VersionId, files,
    },
    history::Folder,
    package::{self, Memo, Requirement},
    syntax::{read_yaml, tgz, yaml::Dialect},
};

/// A version in memory.
pub(crate) struct Operand {
    /// What to call it.
    pub(crate) label: String,
    id: VersionId,
    kind: Kind,
    metadata: Metadata,
    files: Files,
    dependencies: Vec<Dependency>,
    /// The dependencies that its archive would embed, and that it lacks.
    pub(crate) lacks: Vec<Lack>,
}

/// A dependency of which a version has no copy.
pub(crate) struct Lack {
    pub(crate) wanted: Requirement,
    /// The reason, and the fix.
    pub(crate) why: String,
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
            id,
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
        let assumed = VersionId::new(&name, &Version::new(0, 0, 0));
        let package = package::read(&assumed, folder, &Memo::default());
        let fault = package
            .findings
            .into_iter()
            .find(|it| it.withholds() && it.rule != Rule::ManifestMismatch);
        if let Some(fault) = fault {
            bail!("{}", fault.within(&path.display().to_string()));
        }
        Ok(Self {
            label: path.display().to_string(),
            id: package::chart_id(&package.files).unwrap_or(assumed),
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
                .map(|wanted| Lack {
                    wanted,
                    why: "put it in charts/, or pass a --registry that has it".to_owned(),
                })
                .collect(),
        })
    }

    /// Embeds what it lacks as the registry of `judge` would, from its versions and its `vendor/`.
    pub(crate) fn complete_from_files(&mut self, judge: &Judge<'_>) {
        for Lack { wanted, .. } in std::mem::take(&mut self.lacks) {
            let mut met = wanted.clone();
            match judge.embed_outside(&self.id, &mut met, &mut self.files) {
                Ok(()) => self.pin(&wanted, met.dependency.pinned),
                Err(why) => self.lacks.push(Lack { wanted, why }),
            }
        }
    }

    /// Embeds what it lacks, as far as the published versions of `registry` have it.
    ///
    /// The copy in its own published version comes first, so that both give the same answers.
    /// What the registry has only in `vendor/` can be had from the latest version of the chart.
    pub(crate) fn complete(&mut self, registry: &dyn Registry) -> Result<()> {
        let VersionId { name, version } = &self.id;
        let fetch = |reference: Option<Reference>| match reference {
            Some(reference) => unless_absent(Self::fetch(registry, &reference)),
            None => Ok(None),
        };
        let same = fetch(Some(format!("{name}:={version}").parse()?))?;
        let latest: Reference = name.as_str().parse()?;
        for Lack { wanted, why } in std::mem::take(&mut self.lacks) {
            let mut copy = same.as_ref().and_then(|it| it.copy_for(&wanted));
            if copy.is_none() {
                let found = fetch(reference(&wanted))?.filter(|it| it.kind == self.kind);
                copy = found.map(|it| (it.id.version, it.files));
            }
            if copy.is_none() {
                copy = fetch(Some(latest.clone()))?.and_then(|it| it.copy_for(&wanted));
            }
            let Some((version, files)) = copy else {
                self.lacks.push(Lack { wanted, why });
                continue;
            };
            let folder = folder_for(&wanted, &version);
            let placed = files
                .into_iter()
                .map(|(path, blob)| (format!("{folder}{path}"), blob));
            self.files.extend(placed);
            self.pin(&wanted, Some(version));
        }
        Ok(())
    }

    /// The copy that it embeds for a dependency that is declared as `wanted` is.
    fn copy_for(&self, wanted: &Requirement) -> Option<(Version, Files)> {
        self.dependencies.iter().find_map(|own| {
            let version = own.pinned.as_ref()?;
            let is_same = Dependency::new(&own.name, own.range.clone(), &own.repository)
                == wanted.dependency
                && wanted.locked.as_ref().is_none_or(|it| it == version);
            let copy = files::subfolder(&self.files, &folder_for(wanted, version));
            (is_same && !copy.is_empty()).then(|| (version.clone(), copy))
        })
    }

    fn pin(&mut self, wanted: &Requirement, version: Option<Version>) {
        let declared = self.dependencies.iter_mut();
        for declared in declared.filter(|it| **it == wanted.dependency) {
            declared.pinned.clone_from(&version);
        }
    }

    /// Fails if it lacks a dependency, without which values can be neither checked nor expanded.
    pub(crate) fn require_complete(&self) -> Result<()> {
        match self.lacks.first() {
            Some(Lack { wanted, why }) => bail!(
                "the dependency {} is not at hand; {why}",
                wanted.dependency.name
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
            name: &self.id.name,
            kind: self.kind,
            metadata: &self.metadata,
            files: &self.files,
            dependencies: &self.dependencies,
        }
    }
}

/// `None` if the registry answers that it has no such version.
fn unless_absent(fetched: Result<Operand>) -> Result<Option<Operand>> {
    match fetched {
        Err(error)
            if (error.downcast_ref::<Problem>())
                .is_some_and(|it| matches!(it.status, 400 | 404 | 410 | 422)) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Where an archive has the copy of `version` that meets `wanted`.
fn folder_for(wanted: &Requirement, version: &Version) -> String {
    let above = wanted.embed_in.as_deref().unwrap_or_default();
    format!("{above}{}-{version}/", wanted.dependency.name)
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
