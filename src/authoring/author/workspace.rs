//! A registry on disk, consisting of its committed history and its work tree. The work tree is
//! treated as the next commit.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use charthouse_core::{Finding, Name, Version, VersionId, selection, suggest};

use super::{EditReport, changes::Changes, file_tree::FileTree, numbers, paths::display_path};
use crate::{
    analysis::diff::Bump,
    authoring::upstream::UpstreamOptions,
    registry::{
        admission::LazyRegistry,
        history::{
            CommittedVersion, Objects, Repository, Source, TYPES_FOLDER, Timeline, TypeHistory,
            WorkTree, looks_like_registry_root,
            settings::{SETTINGS_FILE, TYPE_CONFIG_FILE},
        },
    },
};

pub(crate) struct Workspace {
    pub(super) root: PathBuf,
    pub(super) objects: Objects,
    /// The history up to `HEAD`. It is empty outside git and before the first commit.
    pub(super) committed: Timeline,
    /// The history with the work tree added as a further commit.
    pub(super) timeline: Timeline,
    _work_tree: Option<WorkTree>,
}

impl Workspace {
    /// Opens the registry at `given`, or else the one that contains the current folder.
    pub(crate) fn open(given: Option<&str>) -> Result<Self> {
        let root = match given.map(Path::new) {
            Some(path) if path.is_dir() => path.canonicalize()?,
            Some(_) => bail!(
                "this command edits files, so --registry has to be a folder; pass a clone's path"
            ),
            None => {
                let here = env::current_dir()?;
                return match find_root(&here) {
                    Some(root) => Self::at(root),
                    None => Self::detect(&here)?.context(
                        "no registry is in or above this folder; run `charthouse init`, or pass --registry",
                    ),
                };
            }
        };
        Self::at(root)
    }

    /// Opens the repository that contains `here`, if working folders are detected in it without
    /// settings.
    fn detect(here: &Path) -> Result<Option<Self>> {
        let top = here.ancestors().find(|folder| folder.join(".git").exists());
        let nearest = (here.ancestors())
            .take_while(|folder| top.map_or(*folder == here, |top| folder.starts_with(top)))
            .filter(|folder| looks_like_registry_root(folder) && Some(*folder) != top);
        for root in top.into_iter().chain(nearest) {
            let workspace = Self::at(root.to_owned())?;
            if workspace.timeline.is_detected() {
                return Ok(Some(workspace));
            }
        }
        Ok(None)
    }

    pub(super) fn at(root: PathBuf) -> Result<Self> {
        let committed = committed_history(&root)?;
        Self::on_top_of(root, committed)
    }

    /// Returns the registry at the head of `committed`, without a work tree. Changes can be planned
    /// but not applied, and their paths are relative to the registry's root.
    pub(super) fn without_work_tree(objects: Objects, committed: Timeline) -> Self {
        Self {
            root: PathBuf::new(),
            objects,
            timeline: committed.clone(),
            committed,
            _work_tree: None,
        }
    }

    /// Opens the registry's history without reading the folder, which does not have to exist.
    pub(super) fn without_files(root: PathBuf) -> Result<Self> {
        let committed = committed_history(&root)?;
        let repository = Repository::discover(&root)?;
        let objects = repository
            .map(|repository| repository.objects())
            .transpose()?;
        Ok(Self {
            root,
            objects: objects.unwrap_or_else(|| Objects::new(Vec::new())),
            timeline: committed.clone(),
            committed,
            _work_tree: None,
        })
    }

    fn on_top_of(root: PathBuf, committed: Timeline) -> Result<Self> {
        let (objects, work_tree_commit, work_tree) = match Repository::discover(&root)? {
            Some(repository) => {
                let files = (repository.work_tree()?)
                    .context("this repository is bare; work in a clone")?;
                let objects = repository.objects_with(Some(&files))?;
                let work_tree_commit = objects.put_commit(
                    files.tree,
                    committed.head_commit().map(|head| head.id),
                    0,
                )?;
                (objects, Some(work_tree_commit), Some(files))
            }
            None => {
                let head = Source::disk(&root)?.head()?;
                (head.objects, head.commit, None)
            }
        };
        let mut timeline = committed.clone();
        if let Some(work_tree_commit) = work_tree_commit {
            timeline.advance(&objects, work_tree_commit)?;
        }
        Ok(Self {
            root,
            objects,
            committed,
            timeline,
            _work_tree: work_tree,
        })
    }

    /// Reads the work tree again.
    pub(super) fn reopen(&self) -> Result<Self> {
        Self::on_top_of(self.root.clone(), self.committed.clone())
    }

    /// Returns `access` with the mirrors in the settings, and with `mirrors` on top of those.
    pub(super) fn with_mirrors(
        &self,
        access: &UpstreamOptions,
        mirrors: &[(String, String)],
    ) -> Result<UpstreamOptions> {
        let mut access = access.clone();
        (access
            .mirrors
            .add_layer(self.timeline.settings.mirrors.clone()))
        .context("`mirrors` in charthouse.yaml")?;
        access
            .mirrors
            .add_layer(mirrors.to_vec())
            .context("--mirror")?;
        Ok(access)
    }

    pub(crate) fn registry(&self) -> LazyRegistry<'_> {
        LazyRegistry::new(&self.objects, &self.timeline)
    }

    /// Returns the history of the type `name`, if it has ever had a version.
    pub(super) fn history(&self, name: &Name) -> Option<&TypeHistory> {
        let history = self.timeline.types.get(name).map(|history| &**history);
        history.filter(|history| numbers::used(history).next().is_some())
    }

    /// Returns exactly the version `id`, or an error that lists what exists.
    pub(super) fn find_version(&self, id: &VersionId) -> Result<&CommittedVersion> {
        let VersionId { name, version } = id;
        let Some(history) = self.history(name) else {
            let names = self.timeline.types.keys().map(Name::as_str);
            bail!(selection::unknown_type_message(
                name.as_str(),
                suggest::nearest(name.as_str(), names)
            ));
        };
        history
            .versions
            .get(version)
            .map(|committed| &**committed)
            .with_context(|| {
                let highest: Vec<_> = history
                    .versions
                    .keys()
                    .rev()
                    .take(5)
                    .map(Version::to_string)
                    .collect();
                format!(
                    "{name} has no version {version}; its highest are {}",
                    highest.join(", ")
                )
            })
    }

    pub(super) fn type_config_path(&self, name: &Name) -> PathBuf {
        self.root
            .join(TYPES_FOLDER)
            .join(name.as_str())
            .join(TYPE_CONFIG_FILE)
    }

    pub(super) fn require_free(&self, id: &VersionId) -> Result<()> {
        if let Some(history) = self.history(&id.name)
            && numbers::used(history).any(|used| *used == id.version)
        {
            let free = numbers::next(history, &id.version, Bump::Patch)?;
            bail!(
                "{id} already exists or once did, and a version can't be reused; use version {free}"
            );
        }
        Ok(())
    }

    /// Plans to write `content` as the version `id`, in a version folder named in the style of its
    /// siblings.
    pub(super) fn plan_version_folder(
        &self,
        id: &VersionId,
        content: FileTree,
        changes: &mut Changes,
    ) -> Result<()> {
        self.require_free(id)?;
        if self.timeline.is_detected() {
            bail!(
                "{id} needs a version folder, which would hide the working folders until `sources` names them; run `charthouse init` first"
            );
        }
        let folder = numbers::folder_name(self.history(&id.name), &id.version);
        let path = self
            .root
            .join(TYPES_FOLDER)
            .join(id.name.as_str())
            .join(folder);
        changes.create_version(path, id, content);
        Ok(())
    }

    /// Writes `changes`, and validates the new versions as the server would.
    pub(super) fn apply(&self, changes: Changes) -> Result<EditReport> {
        let versions = changes.versions().to_vec();
        let mut outcome = EditReport::default();
        let written = changes.apply(|| {
            if !versions.is_empty() {
                let after = self.reopen()?;
                for (id, files) in &versions {
                    after.validate(id, files, &mut outcome)?;
                }
            }
            Ok(())
        })?;
        Ok(EditReport { written, ..outcome })
    }

    fn validate(&self, id: &VersionId, files: &[String], outcome: &mut EditReport) -> Result<()> {
        let committed = self.timeline.version(id).with_context(|| {
            format!("git would not see {id}; make sure that its folder is neither ignored nor behind a symlink")
        })?;
        let folder = &committed.origin.folder;
        let is_ignored = |path: &&String| {
            self.timeline
                .node(&self.objects, &format!("{folder}/{path}"))
                .is_none()
        };
        let ignored: Vec<&String> = files.iter().filter(is_ignored).collect();
        if let Some(first) = ignored.first() {
            outcome.notes.push(format!(
                "Git ignores {} of the files, such as {first}. Use `git add --force` on those that belong to {id}.",
                ignored.len()
            ));
        }
        let admission = self.registry().admission_result(committed);
        let withholding = admission
            .findings
            .iter()
            .filter(|finding| finding.withholds());
        outcome.findings.extend(withholding.map(|finding| Finding {
            path: display_path(&self.root.join(&finding.path)),
            ..finding.clone()
        }));
        outcome.versions.push(id.clone());
        Ok(())
    }
}

/// Returns the history up to `HEAD` of the registry at `root`. The folder does not have to exist.
fn committed_history(root: &Path) -> Result<Timeline> {
    let Some(repository) = Repository::discover(root)? else {
        return Ok(Timeline::new(""));
    };
    let mut timeline = Timeline::new(repository.root());
    if let Some(head) = repository.commit("HEAD")? {
        timeline.advance(&repository.objects()?, head)?;
    }
    Ok(timeline)
}

/// Returns the nearest folder at or above `start` that has settings or versions. The search stays
/// within one repository.
fn find_root(start: &Path) -> Option<PathBuf> {
    let entries = |path: PathBuf| fs::read_dir(path).into_iter().flatten().flatten();
    let is_version = |entry: fs::DirEntry| {
        let name = entry.file_name();
        name.to_str()
            .is_some_and(|name| name.parse::<Version>().is_ok())
    };
    let top = start
        .ancestors()
        .position(|folder| folder.join(".git").exists());
    let folders = || {
        start
            .ancestors()
            .take(top.map_or(usize::MAX, |top| top + 1))
    };
    let has_versions = |folder: &&Path| {
        entries(folder.join(TYPES_FOLDER))
            .any(|type_folder| entries(type_folder.path()).any(is_version))
    };
    // A package may have its own `types` folder, so a settings file takes precedence.
    let root = folders().find(|folder| folder.join(SETTINGS_FILE).is_file());
    root.or_else(|| folders().find(has_versions))
        .map(Path::to_owned)
}

/// Returns a git configuration value, such as `user.name`, as it applies in `folder`.
pub(super) fn git_setting(folder: &Path, key: &str) -> Option<String> {
    let settings = crate::registry::history::discover_git(folder).and_then(|git| git.config());
    let settings = settings.or_else(|_| git2::Config::open_default()).ok()?;
    settings
        .get_string(key)
        .ok()
        .filter(|value| !value.trim().is_empty())
}
