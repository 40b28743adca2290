//! Downloading references with all that they depend on.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{
    Registry,
    lock::{Lock, Pin},
};
use crate::{
    api::{Code, Problem, Resolution, ResolvedDependency},
    disk::{parent, stage, write_whole},
    domain::{
        Dependency, DependencySource, Digest, Files, Kind, Range, Reference, State, VersionId,
        limits,
    },
    package,
    syntax::tgz,
};

/// What is to be downloaded. Making it writes nothing.
pub(crate) struct Plan<'a> {
    honoured: &'a Lock,
    /// The lock that describes the plan.
    pub(crate) lock: Lock,
    pub(crate) external: BTreeSet<External>,
    versions: BTreeMap<VersionId, (&'a dyn Registry, Resolution)>,
    /// What each version's dependencies on this registry resolved to.
    links: BTreeMap<VersionId, Vec<(Dependency, VersionId)>>,
}

/// A dependency on somewhere else, which is not followed.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct External {
    pub(crate) name: String,
    pub(crate) range: String,
    pub(crate) repository: String,
    /// The `name:version` that declares it.
    pub(crate) by: String,
}

/// A version that is on the disk.
#[derive(Serialize)]
pub(crate) struct Fetched {
    #[serde(flatten)]
    id: VersionId,
    state: State,
    digest: Digest,
    sha256: Digest,
    pub(crate) path: PathBuf,
}

impl<'a> Plan<'a> {
    pub(crate) fn honouring(honoured: &'a Lock) -> Self {
        Self {
            honoured,
            lock: Lock::default(),
            external: BTreeSet::new(),
            versions: BTreeMap::new(),
            links: BTreeMap::new(),
        }
    }

    pub(crate) fn add(&mut self, registry: &'a dyn Registry, reference: &Reference) -> Result<()> {
        let mut bare = reference.clone();
        bare.registry = None;
        let key = bare.to_string();
        let found = match self.honoured.references.get(&key) {
            Some(pin) => pinned(registry, pin, bare.name.as_str(), bare.spec.range())?,
            None => registry.resolve(reference)?,
        };
        let pin = self.follow(registry, found, &mut Vec::new())?;
        let before = self.lock.references.insert(key.clone(), pin.clone());
        ensure!(
            before.is_none_or(|it| it == pin),
            "two registries give different versions for {key}; fetch from one at a time"
        );
        Ok(())
    }

    fn follow(
        &mut self,
        registry: &'a dyn Registry,
        mut found: Resolution,
        path: &mut Vec<String>,
    ) -> Result<Pin> {
        let id = VersionId::new(&found.name, &found.version);
        let pin = Pin {
            name: id.name.clone(),
            version: id.version.clone(),
            digest: found.digest,
        };
        let user = id.to_string();
        if path.contains(&user) {
            return Err(stuck(Code::DependencyCycle, path, &user, "this is a cycle"));
        }
        if path.len() > limits::PATH_DEPTH {
            let reason = format!("this chain is over the limit of {}", limits::PATH_DEPTH);
            return Err(stuck(Code::DependencyMissing, path, &user, &reason));
        }
        if let Some((_, planned)) = self.versions.get(&id) {
            ensure!(
                planned.digest == pin.digest,
                "two registries give different files for {id}; fetch from one at a time"
            );
            return Ok(pin);
        }
        if let Some(reason) = found.reason.as_ref() {
            tracing::warn!("{id} is yanked: {reason:?}");
        }
        path.push(user.clone());
        // Only its own: a lock may choose other versions than those whose dependencies follow.
        let dependencies = std::mem::take(&mut found.dependencies).into_iter();
        for dependency in dependencies.filter(|it| it.path.len() == 1 && !it.embedded) {
            if dependency.source != DependencySource::Registry {
                self.external.insert(External {
                    name: dependency.name,
                    range: dependency.range.to_string(),
                    repository: dependency.repository,
                    by: user.clone(),
                });
                continue;
            }
            let key = format!("{}:{}", dependency.name, dependency.range);
            let declared = Dependency::new(
                &dependency.name,
                dependency.range.clone(),
                &dependency.repository,
            );
            let locked = self.honoured.dependencies.get(&user);
            let below = match locked.and_then(|pins| pins.get(&key)) {
                Some(pin) => pinned(registry, pin, &dependency.name, &dependency.range)
                    .with_context(|| format!("{} → {key}", path.join(" → ")))?,
                None => current(registry, dependency, path)?,
            };
            let below = self.follow(registry, below, path)?;
            let links = self.links.entry(id.clone()).or_default();
            links.push((declared, VersionId::new(&below.name, &below.version)));
            let pins = self.lock.dependencies.entry(user.clone()).or_default();
            pins.insert(key, below);
        }
        path.pop();
        self.versions.insert(id, (registry, found));
        Ok(pin)
    }

    /// Writes each version into `folder`, as an archive or, with `unpack`, as a folder.
    pub(crate) fn download(&self, folder: &Path, unpack: bool) -> Result<Vec<Fetched>> {
        let mut stems = BTreeMap::new();
        for id in self.versions.keys() {
            if let Some(other) = stems.insert(stem(id), id) {
                anyhow::bail!("{other} and {id} have one file name; fetch them into two folders");
            }
        }
        fs::create_dir_all(folder).with_context(|| format!("can't make {}", folder.display()))?;
        let download = |(stem, id): (String, &VersionId)| {
            let (registry, found) = &self.versions[id];
            let (digest, sha256) = (found.digest, found.archive.sha256);
            let archive = registry.archive(id)?;
            let mut files = tgz::unpack_verified(&archive, found.kind, sha256, digest)
                .with_context(|| format!("the archive of {id} is refused"))?;
            if unpack && found.kind == Kind::Kcl {
                package::point_at_folders(&mut files, |it| self.folder_of(id, it))
                    .with_context(|| format!("can't point {id} at its dependencies"))?;
            }
            let path = folder.join(if unpack { stem } else { stem + ".tgz" });
            match unpack {
                true => write_folder(&path, &files)?,
                false => write_whole(&path, &archive)?,
            }
            Ok(Fetched {
                id: id.clone(),
                state: found.state,
                digest,
                sha256,
                path,
            })
        };
        stems.into_iter().map(download).collect()
    }

    /// The path from the unpacked folder of `user` to that of its `dependency`, if that is fetched.
    fn folder_of(&self, user: &VersionId, dependency: &Dependency) -> Option<String> {
        // A server may have indexed the version with another release, which read its range otherwise.
        let same_source = (self.links.get(user)?.iter()).filter(|(it, _)| {
            (&it.name, &it.repository) == (&dependency.name, &dependency.repository)
        });
        let (_, target) = same_source.max_by_key(|(it, _)| it.range == dependency.range)?;
        Some(format!("../{}", stem(target)))
    }
}

/// The name of a version's folder, and of its archive without `.tgz`.
fn stem(id: &VersionId) -> String {
    format!("{}-{}", id.name, id.version)
}

/// The version that a lock names, if it is one that `name` and `range` allow and has its digest.
fn pinned(registry: &dyn Registry, pin: &Pin, name: &str, range: &Range) -> Result<Resolution> {
    let id = VersionId::new(&pin.name, &pin.version);
    let refuse = |reason: String| {
        let detail = format!("{reason}; restore the lock, or pass --update to trust the registry");
        Err(Problem::new(Code::LockMismatch, detail).into())
    };
    if pin.name.as_str() != name || !range.spans(&pin.version) {
        return refuse(format!("the lock has {id}, which is not {name} {range}"));
    }
    let found = registry.resolve_exactly(&id)?;
    if found.digest != pin.digest {
        return refuse(format!(
            "the lock has the digest {} for {id}, and the registry has {}",
            pin.digest, found.digest
        ));
    }
    Ok(found)
}

/// The version that `dependency` means now.
fn current(
    registry: &dyn Registry,
    dependency: ResolvedDependency,
    path: &[String],
) -> Result<Resolution> {
    let name = &dependency.name;
    if let Some(version) = &dependency.version {
        return registry.resolve_exactly(&VersionId::new(&name.parse()?, version));
    }
    // The problem's own path starts at the version that declares the dependency.
    let above = &path[..path.len().saturating_sub(1)];
    let above: String = above.iter().map(|it| it.clone() + " → ").collect();
    let mut problem = dependency
        .problem
        .with_context(|| format!("the registry gave no version for {name}"))?;
    problem.detail.insert_str(0, &above);
    Err(problem.into())
}

fn stuck(code: Code, path: &[String], last: &str, reason: &str) -> anyhow::Error {
    Problem::new(code, format!("{} → {last}: {reason}", path.join(" → "))).into()
}

/// Makes the folder whole. One that is there already may hold edits, so it is never replaced.
fn write_folder(path: &Path, files: &Files) -> Result<()> {
    let written = stage(path, |draft| {
        for (name, blob) in files {
            let file = draft.join(name);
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
        "it is there already, with other files; move it away"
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
