//! The `vendor` command, which downloads the third-party charts that versions depend on.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs, io,
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail};
use charthouse_core::{Blob, Dependency, Range, State, Version, VersionId};
use indicatif::ProgressBar;
use serde::Serialize;

use super::{
    Workspace,
    outcome::{WriteAction, WrittenPath},
    paths::display_path,
};
use crate::{
    authoring::{
        gitignore,
        upstream::{Upstream, UpstreamOptions},
    },
    package::{self, FindingCache, Package, Requirement},
    registry::{
        admission::LazyRegistry,
        history::{CommittedVersion, VendorIndex},
    },
    sys::disk::{TempFile, parent},
};

/// The options of `vendor`.
pub(crate) struct VendorOptions {
    /// Whether versions that exist only in git history are included.
    pub(crate) history: bool,
    pub(crate) dry_run: bool,
    /// The URL of each repository alias. The aliases have no leading `@`.
    pub(crate) aliases: BTreeMap<String, String>,
    pub(crate) access: UpstreamOptions,
}

/// What `vendor` or `import` did.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DownloadReport {
    pub(crate) dry_run: bool,
    /// The files that were written, or that would be written in a dry run.
    pub(crate) written: Vec<WrittenPath>,
    /// The number of archives that were already present.
    pub(crate) present: usize,
    pub(crate) skipped: Vec<SkippedChart>,
    /// Committed versions that vendoring can't admit, because they have a range without a lock.
    pub(crate) unlocked: BTreeSet<VersionId>,
    /// The archives that git ignores.
    pub(crate) ignored: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct SkippedChart {
    pub(crate) chart: String,
    pub(crate) reason: String,
}

impl DownloadReport {
    pub(super) fn skip(&mut self, chart: String, reason: String) {
        self.skipped.push(SkippedChart { chart, reason });
    }

    pub(super) fn record_created(&mut self, path: &Path) {
        self.written.push(WrittenPath {
            path: display_path(path),
            action: WriteAction::Created,
        });
    }

    pub(super) fn record_if_ignored(&mut self, path: &Path) {
        if gitignore::is_skipped(path) {
            self.ignored.push(display_path(path));
        }
    }
}

/// Returns `package`, or an error with the first finding that would cause it to be withheld.
pub(super) fn require_admissible(package: Package) -> Result<Package> {
    match package.findings.iter().find(|finding| finding.withholds()) {
        Some(finding) => bail!("it would be withheld: {finding}"),
        None => Ok(package),
    }
}

impl VendorOptions {
    pub(crate) fn run(
        &self,
        workspace: &Workspace,
        progress: &ProgressBar,
    ) -> Result<DownloadReport> {
        let mut vendorer = Vendorer {
            options: self,
            workspace,
            registry: workspace.registry(),
            cache: FindingCache::default(),
            upstreams: HashMap::new(),
            highest: HashMap::new(),
            requirements_by_path: HashMap::new(),
            report: DownloadReport {
                dry_run: self.dry_run,
                ..DownloadReport::default()
            },
        };
        let wanted = workspace.timeline.versions().filter_map(|dependent| {
            let history = workspace.timeline.types.get(&dependent.id.name)?;
            let version = &dependent.id.version;
            let is_present = history.current_contents(dependent).is_some()
                || history
                    .working_folders()
                    .any(|(_, working_version, _)| working_version == version);
            let is_removed = history.current_state(version) == State::Removed;
            ((is_present || self.history) && !is_removed).then_some((dependent, is_present))
        });
        let edited = edited_folders(workspace);
        let wanted: Vec<_> = wanted
            .chain(edited.iter().map(|folder| (folder, true)))
            .collect();
        progress.set_length(wanted.len() as u64);
        for (dependent, is_present) in progress.wrap_iter(wanted.into_iter()) {
            vendorer.vendor_dependencies(dependent, is_present);
        }
        Ok(vendorer.report)
    }
}

/// Returns the working folders that were edited without a version change, as if each were committed
/// now. Such a folder may gain a dependency before it gets its new version.
fn edited_folders(workspace: &Workspace) -> Vec<CommittedVersion> {
    let next_seq = workspace.committed.commit_count();
    let types = workspace.timeline.types.values();
    let edited = types.flat_map(|history| {
        history.working_folders().filter_map(|(_, version, node)| {
            let original = history
                .versions
                .get(version)
                .filter(|original| original.node != node)?;
            Some(CommittedVersion {
                id: original.id.clone(),
                origin: original.origin.clone(),
                node,
                commit_index: next_seq,
                visible_from: next_seq,
            })
        })
    });
    edited.collect()
}

struct Vendorer<'a> {
    options: &'a VendorOptions,
    workspace: &'a Workspace,
    registry: LazyRegistry<'a>,
    cache: FindingCache,
    /// The upstreams by URL. Errors are cached, so that an unreachable upstream is only tried once.
    upstreams: HashMap<String, Result<Upstream, String>>,
    /// The highest matching version for each repository, chart name and range.
    highest: HashMap<[String; 3], Option<Version>>,
    /// The dependencies of each archive handled so far, by the archive's path.
    requirements_by_path: HashMap<String, Vec<Requirement>>,
    report: DownloadReport,
}

impl Vendorer<'_> {
    /// Vendors the direct and transitive dependencies of `dependent`.
    fn vendor_dependencies(&mut self, dependent: &CommittedVersion, is_present: bool) {
        let timeline = &self.workspace.timeline;
        let (mut pending, mut seen) = (
            self.registry.requirements_with_folders(dependent),
            BTreeSet::new(),
        );
        while let Some(requirement) = pending.pop() {
            let dependency = &requirement.dependency;
            let Dependency {
                name,
                range,
                repository,
                ..
            } = dependency;
            if requirement.embed_in.is_none()
                || repository.starts_with("file://")
                || timeline.own_repository_since(repository).is_some()
            {
                continue;
            }
            let version = match requirement.locked.as_ref().or(range.exact()) {
                Some(version) => Some(version.clone()),
                None => self.choose_version(dependent, is_present, dependency),
            };
            let Some(version) = version else { continue };
            let path = VendorIndex::path(repository, name, &version);
            if !self.requirements_by_path.contains_key(&path) {
                let requirements = self
                    .ensure_vendored(dependency, &version, &path)
                    .unwrap_or_else(|error| {
                        self.report.skip(
                            format!("{name} {version}, for {}", dependent.id),
                            format!("{error:#}"),
                        );
                        Vec::new()
                    });
                self.requirements_by_path.insert(path.clone(), requirements);
            }
            if seen.insert(path.clone()) {
                pending.extend(self.requirements_by_path[&path].iter().cloned());
            }
        }
    }

    /// Chooses the version for a range that has no lock.
    fn choose_version(
        &mut self,
        dependent: &CommittedVersion,
        is_present: bool,
        dependency: &Dependency,
    ) -> Option<Version> {
        let Dependency {
            name,
            range,
            repository,
            ..
        } = dependency;
        let Workspace {
            timeline,
            committed,
            ..
        } = self.workspace;
        let in_range = || {
            timeline
                .vendor
                .versions(repository, name)
                .rev()
                .filter(|vendored| range.matches(&vendored.version))
        };
        if let Some(pinned) =
            in_range().find(|vendored| vendored.commit_index <= dependent.commit_index)
        {
            return Some(pinned.version.clone());
        }
        if dependent.commit_index < committed.commit_count() {
            self.report.unlocked.insert(dependent.id.clone());
        }
        // Even if this version can no longer be admitted, its folder shows what the next version
        // will need.
        if !is_present {
            return None;
        }
        if let Some(vendored) = in_range().next() {
            return Some(vendored.version.clone());
        }
        let key = [repository.clone(), name.clone(), range.to_string()];
        if !self.highest.contains_key(&key) {
            let found = self
                .fetch_highest(repository, name, range)
                .map_err(|error| {
                    self.report.skip(
                        format!("{name} {range}, for {}", dependent.id),
                        format!("{error:#}"),
                    );
                });
            self.highest.insert(key.clone(), found.ok());
        }
        self.highest[&key].clone()
    }

    fn fetch_highest(&mut self, repository: &str, name: &str, range: &Range) -> Result<Version> {
        self.upstream(repository)?.highest(name, range)
    }

    /// Ensures that the archive exists at `path`, and returns its dependencies.
    fn ensure_vendored(
        &mut self,
        dependency: &Dependency,
        version: &Version,
        path: &str,
    ) -> Result<Vec<Requirement>> {
        let Dependency {
            name, repository, ..
        } = dependency;
        let Workspace { timeline, root, .. } = self.workspace;
        if let Some(vendored) = timeline
            .vendor
            .versions(repository, name)
            .find(|vendored| vendored.version == *version)
        {
            let package = require_admissible(self.registry.validator().read_vendored(vendored))
                .with_context(|| vendored.path.clone())?;
            self.report.present += 1;
            return Ok(package.requirements);
        }
        let path = root.join(path);
        let exists = path.symlink_metadata().is_ok();
        let archive = match exists {
            true if path.is_file() => {
                Blob::new(fs::read(&path).with_context(|| display_path(&path))?)
            }
            true => bail!("{} is not a file; move it away", display_path(&path)),
            false => self.upstream(repository)?.archive(name, version)?,
        };
        let package =
            require_admissible(package::read_vendored(&archive, name, version, &self.cache))?;
        if exists {
            self.report.present += 1;
        } else {
            if !self.options.dry_run {
                create(&path, archive.bytes())
                    .with_context(|| format!("can't write {}", display_path(&path)))?;
            }
            self.report.record_created(&path);
        }
        self.report.record_if_ignored(&path);
        Ok(package.requirements)
    }

    fn upstream(&mut self, repository: &str) -> Result<&Upstream> {
        let url = match repository
            .strip_prefix('@')
            .or(repository.strip_prefix("alias:"))
        {
            Some(alias) => self.options.aliases.get(alias).with_context(|| {
                format!("the URL of @{alias} is not known; pass --repo {alias}=URL")
            })?,
            None => repository,
        };
        let open =
            || Upstream::open(url, self.options.access).map_err(|error| format!("{error:#}"));
        let upstream = self
            .upstreams
            .entry(url.trim_end_matches('/').to_owned())
            .or_insert_with(open);
        upstream.as_ref().map_err(|reason| anyhow!(reason.clone()))
    }
}

/// Creates a file atomically. Fails if the file already exists.
fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(parent(path))?;
    TempFile::new(parent(path), bytes)?.persist_new(path)
}
