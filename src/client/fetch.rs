//! Downloads the versions that references resolve to, with their transitive dependencies.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use charthouse_core::{
    Dependency, DependencySource, Digest, Files, Range, Reference, State, VersionId, limits,
};
use charthouse_syntax::tgz;
use serde::Serialize;

use super::{
    ClientError, ClientResult, Registry,
    lock::{Lock, Pin},
    trust::TrustedRegistry,
};
use crate::{
    api::{Problem, ProblemCode, Resolution, ResolvedDependency},
    package,
    sys::disk::{create_atomic, parent, write_atomic},
};

/// The versions to download. Building a plan writes nothing to the output folder or the lock file.
pub(crate) struct FetchPlan<'a> {
    existing_lock: &'a Lock,
    /// The lock that records the planned versions.
    pub(crate) lock: Lock,
    pub(crate) external: BTreeSet<ExternalDependency>,
    versions: BTreeMap<VersionId, (&'a dyn Registry, Resolution)>,
    /// The version that each dependency on the same registry resolved to, by dependent version.
    links: BTreeMap<VersionId, Vec<(Dependency, VersionId)>>,
}

/// A dependency on another repository, which is reported but not fetched.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct ExternalDependency {
    pub(crate) name: String,
    pub(crate) range: String,
    pub(crate) repository: String,
    /// The `name:version` that declares it.
    pub(crate) by: String,
}

/// A version that has been written to disk.
#[derive(Serialize)]
pub(crate) struct FetchedVersion {
    #[serde(flatten)]
    id: VersionId,
    state: State,
    digest: Digest,
    sha256: Digest,
    pub(crate) path: PathBuf,
}

impl<'a> FetchPlan<'a> {
    /// Creates an empty plan that will use the versions pinned in `existing_lock`.
    pub(crate) fn new(existing_lock: &'a Lock) -> Self {
        Self {
            existing_lock,
            lock: Lock::default(),
            external: BTreeSet::new(),
            versions: BTreeMap::new(),
            links: BTreeMap::new(),
        }
    }

    pub(crate) fn add(
        &mut self,
        source: TrustedRegistry<'a>,
        reference: &Reference,
    ) -> ClientResult<()> {
        let registry = source.registry;
        let mut unprefixed = reference.clone();
        unprefixed.registry = None;
        let key = unprefixed.to_string();
        let resolution = match self.existing_lock.references.get(&key) {
            Some(pin) => resolve_pinned(
                registry,
                pin,
                unprefixed.name.as_str(),
                unprefixed.spec.range(),
            )?,
            None => registry.resolve(reference)?,
        };
        source.verify(&resolution, reference.name.as_str(), reference.spec.range())?;
        let pin = self.add_with_dependencies(source, resolution, &mut Vec::new())?;
        let before = self.lock.references.insert(key.clone(), pin.clone());
        if before.is_some_and(|before| before != pin) {
            return Err(conflict(format!("resolve {key} to different versions")));
        }
        Ok(())
    }

    fn add_with_dependencies(
        &mut self,
        source: TrustedRegistry<'a>,
        mut resolution: Resolution,
        path: &mut Vec<String>,
    ) -> ClientResult<Pin> {
        let registry = source.registry;
        let id = VersionId::new(&resolution.name, &resolution.version);
        let pin = Pin {
            name: id.name.clone(),
            version: id.version.clone(),
            digest: resolution.digest,
        };
        let dependent = id.to_string();
        if path.contains(&dependent) {
            return Err(Problem::dependency_cycle(path, &dependent).into());
        }
        if path.len() > limits::PATH_DEPTH {
            return Err(Problem::dependency_too_deep(path, &dependent).into());
        }
        if let Some((_, planned)) = self.versions.get(&id) {
            if planned.digest != pin.digest {
                return Err(conflict(format!("have different files for {id}")));
            }
            if !source.keys.is_empty() && planned.archive.sha256 != resolution.archive.sha256 {
                return Err(conflict(format!("have different archives for {id}")));
            }
            return Ok(pin);
        }
        if let Some(reason) = resolution.reason.as_ref() {
            tracing::warn!("{id} is yanked: {reason:?}");
        }
        path.push(dependent.clone());
        // Follow only direct dependencies. The lock may pin other versions than the registry chose,
        // and those have different transitive dependencies.
        let dependencies = std::mem::take(&mut resolution.dependencies).into_iter();
        for dependency in
            dependencies.filter(|dependency| dependency.path.len() == 1 && !dependency.embedded)
        {
            if dependency.source != DependencySource::Registry {
                self.external.insert(ExternalDependency {
                    name: dependency.name,
                    range: dependency.range.to_string(),
                    repository: dependency.repository,
                    by: dependent.clone(),
                });
                continue;
            }
            let key = format!("{}:{}", dependency.name, dependency.range);
            let declared = Dependency::new(
                &dependency.name,
                dependency.range.clone(),
                &dependency.repository,
            );
            let in_dependency = |error| ClientError::InDependency {
                chain: format!("{} → {key}", path.join(" → ")),
                error: Box::new(error),
            };
            let locked = self.existing_lock.dependencies.get(&dependent);
            let resolved = match locked.and_then(|pins| pins.get(&key)) {
                Some(pin) => resolve_pinned(registry, pin, &dependency.name, &dependency.range)
                    .map_err(in_dependency)?,
                None => resolve_current(registry, &dependency, path)?,
            };
            (source.verify(&resolved, &dependency.name, &dependency.range))
                .map_err(in_dependency)?;
            let resolved = self.add_with_dependencies(source, resolved, path)?;
            let links = self.links.entry(id.clone()).or_default();
            links.push((declared, VersionId::new(&resolved.name, &resolved.version)));
            let pins = self.lock.dependencies.entry(dependent.clone()).or_default();
            pins.insert(key, resolved);
        }
        path.pop();
        self.versions.insert(id, (registry, resolution));
        Ok(pin)
    }

    /// Writes each version into `folder`, as an archive or, if `unpack` is set, as a folder.
    pub(crate) fn download(
        &self,
        folder: &Path,
        unpack: bool,
    ) -> ClientResult<Vec<FetchedVersion>> {
        let mut stems = BTreeMap::new();
        for id in self.versions.keys() {
            if let Some(other) = stems.insert(stem(id), id) {
                return Err(anyhow!(
                    "{other} and {id} have the same file name; fetch them into separate folders"
                )
                .into());
            }
        }
        fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
        let download = |(stem, id): (String, &VersionId)| {
            let (registry, resolution) = &self.versions[id];
            let (digest, sha256) = (resolution.digest, resolution.archive.sha256);
            let archive = registry.archive(id)?;
            let format = package::format(resolution.kind);
            let mut files = tgz::unpack_verified(&archive, format.archive_layout(), sha256, digest)
                .with_context(|| format!("the archive of {id} failed verification"))?;
            if unpack {
                format
                    .use_local_dependencies(&mut files, &|dependency| {
                        self.folder_of(id, dependency)
                    })
                    .with_context(|| {
                        format!("can't rewrite the dependencies of {id} as local paths")
                    })?;
            }
            let path = folder.join(if unpack { stem } else { stem + ".tgz" });
            match unpack {
                true => write_folder(&path, &files)?,
                false => write_atomic(&path, &archive)?,
            }
            Ok(FetchedVersion {
                id: id.clone(),
                state: resolution.state,
                digest,
                sha256,
                path,
            })
        };
        stems.into_iter().map(download).collect()
    }

    /// Returns the relative path from the unpacked folder of `dependent` to that of `dependency`,
    /// if the dependency is part of the plan.
    fn folder_of(&self, dependent: &VersionId, dependency: &Dependency) -> Option<String> {
        // The ranges may differ if the server's release of Charthouse parses them differently.
        let same_source = (self.links.get(dependent)?.iter()).filter(|(declared, _)| {
            (&declared.name, &declared.repository) == (&dependency.name, &dependency.repository)
        });
        let (_, target) =
            same_source.max_by_key(|(declared, _)| declared.range == dependency.range)?;
        Some(format!("../{}", stem(target)))
    }
}

/// Returns the name of a version's folder, which is also the name of its archive without `.tgz`.
fn stem(id: &VersionId) -> String {
    format!("{}-{}", id.name, id.version)
}

/// Resolves a pin from a lock, and checks its name, range and digest.
fn resolve_pinned(
    registry: &dyn Registry,
    pin: &Pin,
    name: &str,
    range: &Range,
) -> ClientResult<Resolution> {
    let id = VersionId::new(&pin.name, &pin.version);
    let mismatch = |reason: String| {
        let detail =
            format!("{reason}; restore the lock file, or pass --update to trust the registry");
        Err(Problem::new(ProblemCode::LockMismatch, detail).into())
    };
    if pin.name.as_str() != name || !range.matches_with_prereleases(&pin.version) {
        return mismatch(format!(
            "the lock file has {id}, which does not match {name} {range}"
        ));
    }
    let resolution = registry.resolve_exactly(&id)?;
    if resolution.digest != pin.digest {
        return mismatch(format!(
            "the lock file has the digest {} for {id}, but the registry has {}",
            pin.digest, resolution.digest
        ));
    }
    Ok(resolution)
}

/// Returns the version that `dependency` currently resolves to.
fn resolve_current(
    registry: &dyn Registry,
    dependency: &ResolvedDependency,
    path: &[String],
) -> ClientResult<Resolution> {
    let name = &dependency.name;
    if let Some(version) = &dependency.version {
        return registry.resolve_exactly(&VersionId::new(&name.parse()?, version));
    }
    // The problem's message already starts at the version that declares the dependency.
    let ancestors = &path[..path.len().saturating_sub(1)];
    let ancestors: String = ancestors.iter().map(|step| step.clone() + " → ").collect();
    let mut problem = dependency
        .problem
        .clone()
        .with_context(|| format!("the registry returned no version for {name}"))?;
    problem.detail.insert_str(0, &ancestors);
    Err(problem.into())
}

fn conflict(disagreement: String) -> ClientError {
    anyhow!("two registries {disagreement}; fetch from one at a time").into()
}

/// Writes the folder atomically. An existing folder may contain the user's edits, so it is never
/// replaced.
fn write_folder(path: &Path, files: &Files) -> Result<()> {
    let written = create_atomic(path, |temporary| {
        for (name, blob) in files {
            let file = temporary.join(name);
            fs::create_dir_all(parent(&file))?;
            fs::write(file, blob.bytes())?;
        }
        Ok(())
    });
    match written {
        Err(_) if path.is_dir() => require_same(path, files),
        other => other,
    }
    .with_context(|| format!("can't write {}", path.display()))
}

fn require_same(folder: &Path, files: &Files) -> Result<()> {
    let has_each = files
        .iter()
        .all(|(name, blob)| fs::read(folder.join(name)).is_ok_and(|bytes| bytes == *blob.bytes()));
    ensure!(
        has_each && count_files(folder)? == files.len(),
        "the folder already exists with different files; move or delete it"
    );
    Ok(())
}

fn count_files(folder: &Path) -> io::Result<usize> {
    let count = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true => count_files(&entry.path()),
            false => Ok(1),
        }
    };
    fs::read_dir(folder)?.map(count).sum()
}
