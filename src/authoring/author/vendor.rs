//! The `vendor` command, which downloads the charts that versions depend on and that git lacks.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs, io,
    path::Path,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, anyhow, bail};
use charthouse_core::{Blob, Dependency, State, Timestamp, Version, VersionId};
use indicatif::ProgressBar;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    DownloadReport, Workspace,
    changes::Changes,
    downloads::{in_parallel, remove_leftovers, require_admissible, start_stage},
    outcome::{WriteAction, WrittenPath},
    paths::display_path,
};
use crate::{
    authoring::upstream::{Upstream, UpstreamOptions, helm_repository_url},
    package::{self, FindingCache, Requirement},
    registry::{
        admission::{LazyRegistry, VendorNeed, vendor_need},
        history::{CommittedVersion, PinKey, PinsFile, VENDOR_FOLDER, VendorIndex},
    },
    sys::disk::{TempFile, parent},
};

/// The options of `vendor`.
#[derive(Clone)]
pub(crate) struct VendorOptions {
    /// Whether versions that exist only in git history are included.
    pub(crate) history: bool,
    pub(crate) dry_run: bool,
    /// The URL of each repository alias. The aliases have no leading `@`.
    pub(crate) aliases: BTreeMap<String, String>,
    /// Pairs of an address and its mirror, which take precedence over those in the settings.
    pub(crate) mirrors: Vec<(String, String)>,
    pub(crate) access: UpstreamOptions,
}

impl VendorOptions {
    /// Returns the address to open for `dependency`. An alias that has a mirror stays as it is.
    pub(super) fn address_of(
        &self,
        dependency: &Dependency,
        workspace: &Workspace,
        access: &UpstreamOptions,
    ) -> Result<String> {
        let (repository, timeline) = (&dependency.repository, &workspace.timeline);
        let Some(alias) = dependency.repository_alias() else {
            return Ok(repository.clone());
        };
        let own = (timeline.settings.urls.first())
            .filter(|_| timeline.identity.matches_repository(repository));
        (self.aliases.get(alias).cloned())
            .or_else(|| access.mirrors.apply(repository).map(|_| repository.clone()))
            .or(own.cloned())
            .or_else(|| helm_repository_url(alias))
            .with_context(|| format!("the URL of @{alias} is not known; pass --repo {alias}=URL"))
    }

    pub(crate) fn run(
        &self,
        workspace: &Workspace,
        progress: &ProgressBar,
    ) -> Result<DownloadReport> {
        let edited = edited_folders(workspace);
        let dependents = Vec::from_iter(self.dependents(workspace).chain(&edited));
        let mut vendorer = Vendorer {
            options: self,
            access: workspace.with_mirrors(&self.access, &self.mirrors)?,
            workspace,
            registry: workspace.registry(),
            cache: FindingCache::default(),
            upstreams: Mutex::default(),
            archives: BTreeMap::new(),
            pins: BTreeMap::new(),
            report: DownloadReport {
                dry_run: self.dry_run,
                ..DownloadReport::default()
            },
        };
        start_stage(progress, "versions read", dependents.len());
        let mut pending: Vec<Need<'_>> = (dependents.par_iter())
            .inspect(|_| progress.inc(1))
            .flat_map_iter(|dependent| {
                vendorer.needs(
                    dependent,
                    vendorer.registry.requirements_with_folders(dependent),
                )
            })
            .collect();
        // Each round adds the dependencies that are missing from the archives of the round before.
        let mut followed = BTreeSet::new();
        while !pending.is_empty() {
            let chosen = vendorer.choose_versions(pending, progress)?;
            vendorer.download(&chosen, progress)?;
            pending = Vec::new();
            for choice in chosen {
                let Some(Some(requirements)) = vendorer.archives.get(&choice.path).cloned() else {
                    continue;
                };
                vendorer.record_pin(&choice);
                let dependent = choice.need.dependent;
                if followed.insert((&dependent.id, dependent.commit_index, choice.path)) {
                    pending.extend(vendorer.needs(dependent, requirements));
                }
            }
        }
        vendorer.finish()
    }

    /// Returns the versions whose dependencies are wanted.
    fn dependents<'a>(
        &self,
        workspace: &'a Workspace,
    ) -> impl Iterator<Item = &'a CommittedVersion> {
        workspace.timeline.versions().filter(move |dependent| {
            let (history, version) = (
                &workspace.timeline.types[&dependent.id.name],
                &dependent.id.version,
            );
            let is_present = history.current_contents(dependent).is_some()
                || history
                    .working_folders()
                    .any(|(_, working, _)| working == version);
            (is_present || self.history) && history.current_state(version) != State::Removed
        })
    }
}

/// Returns the working folders that were edited without a version change, as if each were committed
/// now. Such a folder may gain a dependency before it gets its new version. So are the folders of
/// imported versions, whose next version will need what the archive has inside it.
fn edited_folders(workspace: &Workspace) -> Vec<CommittedVersion> {
    let next_commit = workspace.committed.commit_count();
    let edited = workspace.timeline.types.values().flat_map(|history| {
        history
            .working_folders()
            .filter_map(move |(_, version, node)| {
                let original =
                    (history.versions.get(version)).filter(|original| original.node != node)?;
                Some(CommittedVersion {
                    node,
                    commit_index: next_commit,
                    visible_from: next_commit,
                    replaced: None,
                    ..CommittedVersion::clone(original)
                })
            })
    });
    edited.collect()
}

/// A dependency of one version that `vendor/` has to satisfy.
struct Need<'a> {
    dependent: &'a CommittedVersion,
    dependency: Dependency,
    /// `None` if any version in the range will do.
    version: Option<Version>,
}

/// The archive that satisfies a need.
struct Choice<'a> {
    need: Need<'a>,
    version: Version,
    /// The archive's path, relative to the registry's root.
    path: String,
}

/// An archive in `vendor/`, with the dependencies that it declares.
struct Archive {
    is_new: bool,
    requirements: Vec<Requirement>,
}

/// An upstream, or the reason why it can't be opened. That is kept, so that it is tried only once.
type OpenedUpstream = Arc<OnceLock<Result<Arc<Upstream>, String>>>;

struct Vendorer<'a> {
    options: &'a VendorOptions,
    access: UpstreamOptions,
    workspace: &'a Workspace,
    registry: LazyRegistry<'a>,
    cache: FindingCache,
    upstreams: Mutex<HashMap<String, OpenedUpstream>>,
    /// The dependencies of each archive that was handled, by path, or `None` if it was skipped.
    archives: BTreeMap<String, Option<Vec<Requirement>>>,
    /// The new pins, by the path of their file.
    pins: BTreeMap<String, BTreeMap<PinKey, Version>>,
    report: DownloadReport,
}

impl Vendorer<'_> {
    fn is_committed(&self, dependent: &CommittedVersion) -> bool {
        dependent.commit_index < self.workspace.committed.commit_count()
    }

    fn needs<'a>(
        &self,
        dependent: &'a CommittedVersion,
        requirements: Vec<Requirement>,
    ) -> Vec<Need<'a>> {
        let timeline = &self.workspace.timeline;
        let need = |requirement: Requirement| {
            // If a new version wants an unknown number of a chart that is kept here, that is a
            // mistake, which a download would hide.
            let Dependency {
                name, repository, ..
            } = &requirement.dependency;
            let is_own = timeline.identity.matches_repository(repository)
                && timeline
                    .types
                    .get(name.as_str())
                    .is_some_and(|history| history.has_folders());
            if is_own && !self.is_committed(dependent) {
                return None;
            }
            let version = match vendor_need(timeline, dependent, &requirement) {
                VendorNeed::Nothing => return None,
                VendorNeed::Vendored(version) | VendorNeed::Missing(version) => Some(version),
                VendorNeed::Choice => None,
            };
            Some(Need {
                dependent,
                dependency: requirement.dependency,
                version,
            })
        };
        requirements.into_iter().filter_map(need).collect()
    }

    /// Chooses a version for each range. A committed version gets what its range meant then.
    fn choose_versions<'a>(
        &mut self,
        needs: Vec<Need<'a>>,
        progress: &ProgressBar,
    ) -> Result<Vec<Choice<'a>>> {
        let choose = |Need {
                          dependent,
                          dependency,
                          version,
                      }: &Need<'_>| {
            let date: Option<Timestamp> = self
                .is_committed(dependent)
                .then_some(dependent.origin.created);
            version.clone().map_or_else(
                || {
                    self.upstream(dependency)?
                        .select(&dependency.name, &dependency.range, date)
                },
                Ok,
            )
        };
        let versions = in_parallel(&needs, (progress, "dependencies resolved"), choose)?;
        let (mut chosen, mut failed) = (Vec::new(), BTreeSet::new());
        for (need, version) in needs.into_iter().zip(versions) {
            let Dependency {
                name,
                range,
                repository,
                ..
            } = &need.dependency;
            match version {
                Ok(version) => {
                    let path = VendorIndex::path(repository, name, &version);
                    chosen.push(Choice {
                        need,
                        version,
                        path,
                    });
                }
                Err(error)
                    if failed.insert([repository.clone(), name.clone(), range.to_string()]) =>
                {
                    self.skip(&format!("{name} {range}"), &need.dependent.id, &error);
                }
                Err(_) => {}
            }
        }
        Ok(chosen)
    }

    fn skip(&mut self, chart: &str, dependent: &VersionId, error: &anyhow::Error) {
        (self.report).skip(format!("{chart}, for {dependent}"), format!("{error:#}"));
    }

    fn download(&mut self, chosen: &[Choice<'_>], progress: &ProgressBar) -> Result<()> {
        let mut wanted = Vec::from_iter(
            chosen
                .iter()
                .filter(|choice| !self.archives.contains_key(&choice.path)),
        );
        wanted.sort_by_key(|choice| &choice.path);
        wanted.dedup_by_key(|choice| &choice.path);
        let paths = Vec::from_iter(
            wanted
                .iter()
                .map(|choice| self.workspace.root.join(&choice.path)),
        );
        for folder in BTreeSet::from_iter(paths.iter().map(|path| parent(path)))
            .into_iter()
            .filter(|_| !self.options.dry_run)
        {
            remove_leftovers(folder)?;
        }
        let results = in_parallel(&wanted, (progress, "charts vendored"), |choice| {
            self.ensure_vendored(choice)
        })?;
        for (
            Choice {
                need,
                version,
                path,
            },
            result,
        ) in wanted.into_iter().zip(results)
        {
            match &result {
                Ok(archive) if archive.is_new => {
                    self.report.record_created(&self.workspace.root.join(path))
                }
                Ok(_) => self.report.present += 1,
                Err(error) => self.skip(
                    &format!("{} {version}", need.dependency.name),
                    &need.dependent.id,
                    error,
                ),
            }
            (self.archives).insert(
                path.clone(),
                result.ok().map(|archive| archive.requirements),
            );
        }
        Ok(())
    }

    fn ensure_vendored(
        &self,
        Choice {
            need,
            version,
            path,
        }: &Choice<'_>,
    ) -> Result<Archive> {
        let Dependency {
            name, repository, ..
        } = &need.dependency;
        let Workspace { timeline, root, .. } = self.workspace;
        if timeline.is_removed_at(repository, name, version) {
            bail!("this registry has removed that version");
        }
        if let Some(vendored) = (timeline.vendor.versions(repository, name))
            .find(|vendored| vendored.version == *version)
        {
            let package = require_admissible(self.registry.validator().read_vendored(vendored))
                .with_context(|| vendored.path.clone())?;
            return Ok(Archive {
                is_new: false,
                requirements: package.requirements,
            });
        }
        let path = root.join(path);
        let is_new = path.symlink_metadata().is_err();
        let archive = match is_new {
            true => self.upstream(&need.dependency)?.archive(name, version)?,
            false if path.is_file() => {
                Blob::new(fs::read(&path).with_context(|| display_path(&path))?)
            }
            false => bail!("{} is not a file; move it away", display_path(&path)),
        };
        let package =
            require_admissible(package::read_vendored(&archive, name, version, &self.cache))?;
        if is_new && !self.options.dry_run {
            create(&path, archive.bytes())
                .with_context(|| format!("can't write {}", display_path(&path)))?;
        }
        Ok(Archive {
            is_new,
            requirements: package.requirements,
        })
    }

    fn upstream(&self, dependency: &Dependency) -> Result<Arc<Upstream>> {
        let url = (self.options).address_of(dependency, self.workspace, &self.access)?;
        let opened = (self
            .upstreams
            .lock()
            .entry(url.trim_end_matches('/').to_owned()))
        .or_default()
        .clone();
        let open = || {
            (Upstream::open(&url, self.access.clone()).map(Arc::new))
                .map_err(|error| format!("{error:#}"))
        };
        opened
            .get_or_init(open)
            .clone()
            .map_err(|reason| anyhow!(reason))
    }

    /// Remembers the choice for a committed version's range, which no archive alone can satisfy.
    fn record_pin(&mut self, Choice { need, version, .. }: &Choice<'_>) {
        let Dependency {
            name,
            range,
            repository,
            ..
        } = &need.dependency;
        if need.version.is_none() && self.is_committed(need.dependent) {
            let pins = self
                .pins
                .entry(VendorIndex::pins_path(repository, name))
                .or_default();
            pins.insert(
                (need.dependent.id.clone(), range.to_string()),
                version.clone(),
            );
        }
    }

    /// Writes the pins. They come last, so that each one's archive exists.
    fn finish(mut self) -> Result<DownloadReport> {
        (self.report.skipped).sort_by(|a, b| a.chart.cmp(&b.chart));
        let root = &self.workspace.root;
        let mut changes = Changes::default();
        for (path, pins) in self.pins {
            if self.options.dry_run {
                let action = if root.join(&path).exists() {
                    WriteAction::Edited
                } else {
                    WriteAction::Created
                };
                self.report.other_files.push(WrittenPath {
                    path: display_path(&root.join(&path)),
                    action,
                });
            }
            changes.edit_file(root.join(&path), |old| {
                let mut file = PinsFile::parse(old, &path).map_err(|finding| {
                    anyhow!(
                        "line {}: {}; {}",
                        finding.line.unwrap_or(1),
                        finding.message,
                        finding.help
                    )
                })?;
                let known = file.0.len();
                for (key, version) in pins {
                    file.0.entry(key).or_insert(version);
                }
                self.report.pinned += file.0.len() - known;
                Ok(file.to_text())
            })?;
        }
        if !self.options.dry_run {
            self.report.other_files = changes.apply(|| Ok(()))?;
        }
        let vendored = self
            .archives
            .iter()
            .filter(|(_, requirements)| requirements.is_some());
        let paths = Vec::from_iter(vendored.map(|(path, _)| root.join(path)));
        self.report
            .unignore(&root.join(VENDOR_FOLDER), "!*.tgz", &paths)?;
        Ok(self.report)
    }
}

/// Creates a file atomically. Fails if the file already exists.
fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(parent(path))?;
    TempFile::new(parent(path), bytes)?.persist_new(path)
}
