//! Adds the dependencies that a chart is missing to its `charts/` folder, as `helm dependency build`
//! does, and takes out those that the registry would embed anyway.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{
    Blob, Digest, Files, Folder, Kind, Name, Version, VersionId, files, limits, redact,
};
use charthouse_syntax::tgz::{self, Layout};
use serde::Serialize;

use super::source::{self, Boundary};
use crate::{
    authoring::author::{
        add::read_helmignore,
        file_tree::{FileEntry, FileTree},
        manifest::Manifest,
    },
    package::{self, FindingCache, Package, Requirement, embed},
    registry::admission::{LazyRegistry, WorkspaceSource},
};

/// A dependency that was added to the chart.
#[derive(Clone, Serialize)]
pub(crate) struct EmbeddedChart {
    pub(crate) name: String,
    pub(crate) version: Version,
    /// The `repository` that the manifest gives, without credentials.
    pub(crate) repository: String,
    /// The archive or folder that holds the copy, relative to the chart.
    #[serde(skip)]
    path: String,
}

/// Supplies the dependencies that are not in a folder on this machine.
pub(super) trait RemoteCharts {
    /// Returns the version and the archive to embed, or `None` to leave the dependency as it is.
    fn find(&mut self, requirement: &Requirement) -> Result<Option<(Version, Blob)>>;
}

/// Leaves every such dependency as it is.
pub(super) struct NoRemoteCharts;

impl RemoteCharts for NoRemoteCharts {
    fn find(&mut self, _: &Requirement) -> Result<Option<(Version, Blob)>> {
        Ok(None)
    }
}

/// Reads and completes the copies of one version and of its dependencies.
pub(super) struct Embedder<'a> {
    id: &'a VersionId,
    boundary: &'a Boundary,
    cache: FindingCache,
}

impl<'a> Embedder<'a> {
    pub(super) fn new(id: &'a VersionId, boundary: &'a Boundary) -> Self {
        Self {
            id,
            boundary,
            cache: FindingCache::default(),
        }
    }

    /// Reads `content` as a package. For a dependency, only its files and requirements are
    /// meaningful, since it is read under its dependent's name.
    pub(super) fn read(&self, content: &FileTree) -> Result<Package> {
        let folder = Folder {
            files: content.to_files()?,
            findings: Vec::new(),
        };
        Ok(package::read(self.id, folder, &self.cache))
    }

    /// Embeds what `content` is missing. `folder` is where it was read from, unless that was an
    /// archive. A dependency that can't be found is left for the check to report.
    pub(super) fn embed_missing(
        &self,
        content: &mut FileTree,
        folder: Option<&Path>,
        remote: &mut dyn RemoteCharts,
    ) -> Result<Vec<EmbeddedChart>> {
        let requirements = self.read(content)?.requirements;
        let ancestors = Vec::from_iter(folder.map(Path::canonicalize).transpose()?);
        let chart = Dependent {
            folder,
            ancestors,
            depth: 0,
        };
        self.embed_all(content, requirements, &chart, remote)
    }

    fn embed_all(
        &self,
        content: &mut FileTree,
        requirements: Vec<Requirement>,
        chart: &Dependent<'_>,
        remote: &mut dyn RemoteCharts,
    ) -> Result<Vec<EmbeddedChart>> {
        let (ignore, mut embedded) = (read_helmignore(content)?, Vec::<EmbeddedChart>::new());
        for requirement in requirements {
            let Some(parent) = &requirement.embed_in else {
                continue;
            };
            // Nothing can be added to a subchart that came as an archive.
            let declared_in = parent.strip_suffix("charts/").unwrap_or_default();
            if !content.0.contains_key(&format!("{declared_in}Chart.yaml")) {
                continue;
            }
            let dependency = &requirement.dependency;
            let name = &dependency.name;
            let found = self.find(&requirement, declared_in, chart, remote);
            let Some((version, archive)) =
                found.with_context(|| format!("can't embed {name} {}", dependency.range))?
            else {
                continue;
            };
            let mut path = format!("{parent}{name}-{version}.tgz");
            if ignore.as_ref().is_some_and(|ignore| ignore.drops(&path)) {
                // The rule would drop the subchart's own archives too, so all of them are unpacked.
                path = format!("{parent}{name}-{version}/");
                let manifest = format!("{path}Chart.yaml");
                if let Some(line) =
                    (ignore.as_ref()).and_then(|ignore| ignore.line_that_drops(&manifest))
                {
                    bail!(
                        "can't embed {name} {version}, because line {line} of .helmignore excludes {path}; delete that line, or make it more specific"
                    );
                }
                let files = FileTree::from(
                    package::read_vendored(&archive, name, &version, &self.cache).files,
                )
                .0;
                (content.0)
                    .extend((files.into_iter()).map(|(file, entry)| (path.clone() + &file, entry)));
            } else {
                (content.0).insert(path.clone(), FileEntry::plain(archive.bytes().clone()));
            }
            if embedded.iter().all(|other| other.path != path) {
                embedded.push(EmbeddedChart {
                    name: name.clone(),
                    version,
                    repository: redact(&dependency.repository),
                    path,
                });
            }
        }
        Ok(embedded)
    }

    /// Returns the archive for `requirement`, with its own dependencies embedded.
    fn find(
        &self,
        requirement: &Requirement,
        declared_in: &str,
        chart: &Dependent<'_>,
        remote: &mut dyn RemoteCharts,
    ) -> Result<Option<(Version, Blob)>> {
        ensure!(
            chart.depth < limits::PATH_DEPTH / 2,
            "its dependencies are nested too deeply; remove some levels"
        );
        let relative = requirement.dependency.repository.strip_prefix("file://");
        let folder = (relative.zip(chart.folder))
            .map(|(relative, top)| top.join(declared_in).join(relative))
            .filter(|folder| folder.join("Chart.yaml").exists());
        let mut ancestors = chart.ancestors.clone();
        let (version, archive, mut content) = match &folder {
            Some(folder) => {
                let real = folder.canonicalize()?;
                ensure!(
                    self.boundary.contains(&real),
                    "{} is not among the repository's files; depend on a chart in the repository, or on a published one",
                    requirement.dependency.repository
                );
                ensure!(
                    !ancestors.contains(&real),
                    "the charts depend on each other; remove one of the dependencies"
                );
                ancestors.push(real);
                let (version, content) = self.read_sibling(folder, requirement)?;
                (version.clone(), self.pack(&content.to_files()?)?, content)
            }
            None => match remote.find(requirement)? {
                Some((version, archive)) => {
                    let content = tgz::unpack_any(archive.bytes())?.into();
                    (version, archive, content)
                }
                None => return Ok(None),
            },
        };
        let name = &requirement.dependency.name;
        let requirements =
            package::read_vendored(&archive, name, &version, &self.cache).requirements;
        let subchart = Dependent {
            folder: folder.as_deref(),
            ancestors,
            depth: chart.depth + 1,
        };
        let embedded = self.embed_all(&mut content, requirements, &subchart, remote)?;
        Ok(Some(match embedded.is_empty() {
            true => (version, archive),
            false => (version, self.pack(&content.to_files()?)?),
        }))
    }

    /// Reads the chart in `folder` as its archive would have it.
    fn read_sibling(
        &self,
        folder: &Path,
        requirement: &Requirement,
    ) -> Result<(Version, FileTree)> {
        let (mut content, _) = source::read_folder(folder, self.boundary)?;
        if let Some(ignore) = read_helmignore(&content)? {
            content.0.retain(|path, _| !ignore.drops(path));
        }
        let manifest = Manifest::find(&content, &self.id.name).context("it has no Chart.yaml")?;
        let identity = manifest.identity(&content)?;
        let name = (identity.name.as_ref()).and_then(|name| name.as_written());
        let version = Version::parse_loosely(identity.version.as_written().unwrap_or_default())?;
        let wanted = &requirement.dependency;
        ensure!(
            name == Some(&wanted.name) && wanted.range.matches(&version),
            "{} has {} {version}; change the dependency to match",
            wanted.repository,
            name.unwrap_or_default()
        );
        Ok((version, content))
    }

    fn pack(&self, files: &Files) -> Result<Blob> {
        pack(&self.id.name, files)
    }

    /// Removes each archive in `charts/`, and each of the `embedded` copies, if the registry would
    /// embed the same files in its place. The published archive stays the same, and the registry
    /// knows that the chart uses one of its versions.
    pub(super) fn remove_redundant(
        &self,
        content: &mut FileTree,
        embedded: &mut Vec<EmbeddedChart>,
        registry: &LazyRegistry<'_>,
    ) -> Result<()> {
        let is_archive = |path: &&String| {
            files::folder_of(path).trim_end_matches('/') == "charts" && path.ends_with(".tgz")
        };
        let mut copies: Vec<String> = content.0.keys().filter(is_archive).cloned().collect();
        copies.extend(
            embedded
                .iter()
                .map(|chart| chart.path.clone())
                .filter(|path| path.ends_with('/')),
        );
        if copies.is_empty() {
            return Ok(());
        }
        let Some(expected) = self.published_digest(content, registry)? else {
            return Ok(());
        };
        for copy in copies {
            let mut without = content.clone();
            without.0.retain(|path, _| !path.starts_with(&copy));
            if self.published_digest(&without, registry)? == Some(expected) {
                *content = without;
                embedded.retain(|chart| chart.path != copy);
            }
        }
        Ok(())
    }

    /// Returns the digest of the files that `registry` would publish for `content`, or `None` if a
    /// dependency is missing.
    fn published_digest(
        &self,
        content: &FileTree,
        registry: &LazyRegistry<'_>,
    ) -> Result<Option<Digest>> {
        let mut package = self.read(content)?;
        let mut source = WorkspaceSource {
            validator: registry.validator(),
            id: self.id,
        };
        let mut missing = (package.requirements.iter()).filter(|wanted| wanted.needs_embedding());
        let is_complete = package.kind == Some(Kind::Helm)
            && missing.all(|wanted| embed::embed(&mut package.files, wanted, &mut source).is_ok());
        Ok(is_complete.then(|| files::content_digest(&package.files)))
    }
}

/// The chart whose dependencies are being embedded.
struct Dependent<'a> {
    folder: Option<&'a Path>,
    /// The real paths of the folders of this chart and of the charts that it is embedded in.
    ancestors: Vec<PathBuf>,
    depth: usize,
}

/// Packs a dependency of the chart `dependent`. The archive's top folder gets the dependent's name,
/// because nothing reads it, and the dependency's own name may not be valid in a registry.
pub(super) fn pack(dependent: &Name, files: &Files) -> Result<Blob> {
    Ok(Blob::new(tgz::pack(dependent, Layout::TopFolder, files)?))
}
