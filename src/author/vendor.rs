//! `vendor`: downloading the charts of other publishers that versions depend on.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs, io,
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail};
use indicatif::ProgressBar;
use serde::Serialize;

use super::{Workspace, changes::Written, workspace::shown};
use crate::{
    admission::Survey,
    disk::{Draft, parent},
    domain::{Blob, Dependency, Range, State, Version, VersionId},
    history::{Landing, Vendor},
    package::{self, Memo, Package, Requirement},
    upstream::{Access, Upstream},
};

#[derive(clap::Args)]
pub(crate) struct Vendoring {
    /// Also for the versions that are only in git's history, which admits them
    #[arg(long)]
    history: bool,

    /// Download and check, but write nothing
    #[arg(long)]
    dry_run: bool,

    /// What `@ALIAS` and `alias:ALIAS` mean in a manifest
    #[arg(long = "repo", value_name = "ALIAS=URL")]
    repos: Vec<String>,

    #[command(flatten)]
    access: Access,
}

/// What `vendor` or `import` did.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Downloads {
    pub(crate) dry_run: bool,
    /// In a dry run, what would be.
    pub(crate) written: Vec<Written>,
    /// How many were there already.
    pub(crate) present: usize,
    pub(crate) skipped: Vec<Skipped>,
    /// Landed versions that no download can admit, since a range of theirs had no lock.
    pub(crate) unlocked: BTreeSet<VersionId>,
    /// The archives that git ignores.
    pub(crate) ignored: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Skipped {
    pub(crate) chart: String,
    pub(crate) reason: String,
}

impl Downloads {
    pub(super) fn skip(&mut self, chart: String, reason: String) {
        self.skipped.push(Skipped { chart, reason });
    }

    pub(super) fn note_created(&mut self, path: &Path) {
        self.written.push(Written {
            path: shown(path),
            action: "created",
        });
    }

    /// Chart repositories often ignore `*.tgz`, and `git add` then leaves ours out without a word.
    pub(super) fn note_if_ignored(&mut self, path: &Path) {
        let is_ignored = || {
            let git = git2::Repository::discover(path.ancestors().find(|it| it.is_dir())?).ok()?;
            let inside = path.strip_prefix(git.workdir()?).ok()?;
            Some(
                git.is_path_ignored(inside).ok()?
                    && git.index().ok()?.get_path(inside, 0).is_none(),
            )
        };
        if is_ignored() == Some(true) {
            self.ignored.push(shown(path));
        }
    }
}

/// Fails with the first finding that would withhold `package`.
pub(super) fn admissible(package: Package) -> Result<Package> {
    match package.findings.iter().find(|it| it.withholds()) {
        Some(finding) => bail!("it would be withheld: {finding}"),
        None => Ok(package),
    }
}

impl Vendoring {
    pub(crate) fn run(&self, workspace: &Workspace, progress: &ProgressBar) -> Result<Downloads> {
        let aliases = self.repos.iter().map(|pair| {
            let (alias, url) = pair.split_once('=').context("write --repo as ALIAS=URL")?;
            Ok((alias.trim_start_matches('@'), url))
        });
        let mut run = Run {
            command: self,
            workspace,
            aliases: aliases.collect::<Result<_>>()?,
            survey: workspace.survey(),
            memo: Memo::default(),
            upstreams: HashMap::new(),
            highest: HashMap::new(),
            lacks: HashMap::new(),
            done: Downloads {
                dry_run: self.dry_run,
                ..Downloads::default()
            },
        };
        let wanted = workspace.timeline.landings().filter_map(|landing| {
            let history = workspace.timeline.types.get(&landing.id.name)?;
            let version = &landing.id.version;
            let is_present = history.present(landing).is_some()
                || history.working_folders().any(|(_, it, _)| it == version);
            let is_removed = history.state_now(version) == State::Removed;
            ((is_present || self.history) && !is_removed).then_some((landing, is_present))
        });
        let edited = edited_folders(workspace);
        let wanted: Vec<_> = wanted.chain(edited.iter().map(|it| (it, true))).collect();
        progress.set_length(wanted.len() as u64);
        for (landing, is_present) in progress.wrap_iter(wanted.into_iter()) {
            run.supply(landing, is_present);
        }
        Ok(run.done)
    }
}

/// The working folders that differ from the version whose number they have, as if each landed now.
/// One may have a new dependency before it gets its new number.
fn edited_folders(workspace: &Workspace) -> Vec<Landing> {
    let now = workspace.committed.length();
    let types = workspace.timeline.types.values();
    let edited = types.flat_map(|history| {
        history.working_folders().filter_map(|(_, version, node)| {
            let landed = history.landed.get(version).filter(|it| it.node != node)?;
            Some(Landing {
                id: landed.id.clone(),
                origin: landed.origin.clone(),
                node,
                seq: now,
                known_at: now,
            })
        })
    });
    edited.collect()
}

struct Run<'a> {
    command: &'a Vendoring,
    workspace: &'a Workspace,
    aliases: BTreeMap<&'a str, &'a str>,
    survey: Survey<'a>,
    memo: Memo,
    /// By URL. One that is down is asked only once.
    upstreams: HashMap<String, Result<Upstream, String>>,
    /// By repository, name and range.
    highest: HashMap<[String; 3], Option<Version>>,
    /// What each archive that was dealt with depends on, by its path.
    lacks: HashMap<String, Vec<Requirement>>,
    done: Downloads,
}

impl Run<'_> {
    /// Vendors what `landing` needs, at every depth.
    fn supply(&mut self, landing: &Landing, is_present: bool) {
        let timeline = &self.workspace.timeline;
        let (mut pending, mut seen) = (self.survey.requirements(landing), BTreeSet::new());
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
                || timeline.covered_since(repository).is_some()
            {
                continue;
            }
            let version = match requirement.locked.as_ref().or(range.exact()) {
                Some(version) => Some(version.clone()),
                None => self.for_range(landing, is_present, dependency),
            };
            let Some(version) = version else { continue };
            let path = Vendor::path(repository, name, &version);
            if !self.lacks.contains_key(&path) {
                let lacks = self
                    .obtain(dependency, &version, &path)
                    .unwrap_or_else(|error| {
                        self.done.skip(
                            format!("{name} {version}, for {}", landing.id),
                            format!("{error:#}"),
                        );
                        Vec::new()
                    });
                self.lacks.insert(path.clone(), lacks);
            }
            if seen.insert(path.clone()) {
                pending.extend(self.lacks[&path].iter().cloned());
            }
        }
    }

    /// The version for a range that has no lock.
    fn for_range(
        &mut self,
        landing: &Landing,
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
                .filter(|it| range.matches(&it.version))
        };
        if let Some(pinned) = in_range().find(|it| it.seq <= landing.seq) {
            return Some(pinned.version.clone());
        }
        if landing.seq < committed.length() {
            self.done.unlocked.insert(landing.id.clone());
        }
        // A version that is too late to admit still tells what the next one will need.
        if !is_present {
            return None;
        }
        if let Some(vendored) = in_range().next() {
            return Some(vendored.version.clone());
        }
        let key = [repository.clone(), name.clone(), range.to_string()];
        if !self.highest.contains_key(&key) {
            let found = self.ask_highest(repository, name, range).map_err(|error| {
                self.done.skip(
                    format!("{name} {range}, for {}", landing.id),
                    format!("{error:#}"),
                );
            });
            self.highest.insert(key.clone(), found.ok());
        }
        self.highest[&key].clone()
    }

    fn ask_highest(&mut self, repository: &str, name: &str, range: &Range) -> Result<Version> {
        self.upstream(repository)?.highest(name, range)
    }

    /// Sees that the archive is at `path`, and gives what it depends on.
    fn obtain(
        &mut self,
        dependency: &Dependency,
        version: &Version,
        path: &str,
    ) -> Result<Vec<Requirement>> {
        let Dependency {
            name, repository, ..
        } = dependency;
        let Workspace { timeline, root, .. } = self.workspace;
        if let Some(it) = timeline
            .vendor
            .versions(repository, name)
            .find(|it| it.version == *version)
        {
            let package =
                admissible(self.survey.judge().vendored(it)).with_context(|| it.path.clone())?;
            self.done.present += 1;
            return Ok(package.requirements);
        }
        let path = root.join(path);
        let exists = path.symlink_metadata().is_ok();
        let archive = match exists {
            true if path.is_file() => Blob::new(fs::read(&path).with_context(|| shown(&path))?),
            true => bail!("{} is not a file; move it away", shown(&path)),
            false => self.upstream(repository)?.archive(name, version)?,
        };
        let package = admissible(package::read_vendored(&archive, name, version, &self.memo))?;
        if exists {
            self.done.present += 1;
        } else {
            if !self.command.dry_run {
                create(&path, archive.bytes())
                    .with_context(|| format!("can't write {}", shown(&path)))?;
            }
            self.done.note_created(&path);
        }
        self.done.note_if_ignored(&path);
        Ok(package.requirements)
    }

    fn upstream(&mut self, repository: &str) -> Result<&Upstream> {
        let url = match repository
            .strip_prefix('@')
            .or(repository.strip_prefix("alias:"))
        {
            Some(alias) => self.aliases.get(alias).with_context(|| {
                format!("nothing says where @{alias} is; pass --repo {alias}=URL")
            })?,
            None => repository,
        };
        let open =
            || Upstream::open(url, self.command.access).map_err(|error| format!("{error:#}"));
        let upstream = self
            .upstreams
            .entry(url.trim_end_matches('/').to_owned())
            .or_insert_with(open);
        upstream.as_ref().map_err(|reason| anyhow!(reason.clone()))
    }
}

/// Makes a file appear whole, and never in place of another.
fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(parent(path))?;
    Draft::new(parent(path), bytes)?.place_new(path)
}
