//! A registry on disk: its committed history, and its work tree as if that were the next commit.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use super::{Outcome, changes::Changes, content::Content, numbers};
use crate::{
    admission::Survey,
    domain::{Name, Version, VersionId, selection, suggest},
    history::{
        Landing, Objects, Repository, Source, TYPES, Timeline, TypeHistory, WorkTree,
        looks_like_root,
        settings::{NOTES_FILE, SETTINGS_FILE},
    },
};

pub(crate) struct Workspace {
    pub(super) root: PathBuf,
    pub(super) objects: Objects,
    /// Up to `HEAD`. Empty outside git and before the first commit.
    pub(super) committed: Timeline,
    /// With the work tree on top.
    pub(super) timeline: Timeline,
    _work_tree: Option<WorkTree>,
}

impl Workspace {
    /// The registry at `given`, or else the one that the current folder is in.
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
                    None => Self::assumed(&here)?.context(
                        "no registry is in or above this folder; run `charthouse init`, or pass --registry",
                    ),
                };
            }
        };
        Self::at(root)
    }

    /// The repository around `here`, if working folders are found in it without settings.
    fn assumed(here: &Path) -> Result<Option<Self>> {
        let top = here.ancestors().find(|it| it.join(".git").exists());
        let nearest = (here.ancestors())
            .take_while(|it| top.map_or(*it == here, |top| it.starts_with(top)))
            .filter(|it| looks_like_root(it) && Some(*it) != top);
        for root in top.into_iter().chain(nearest) {
            let workspace = Self::at(root.to_owned())?;
            if workspace.timeline.assumed().is_some() {
                return Ok(Some(workspace));
            }
        }
        Ok(None)
    }

    pub(super) fn at(root: PathBuf) -> Result<Self> {
        let committed = committed(&root)?;
        Self::on_top_of(root, committed)
    }

    fn on_top_of(root: PathBuf, committed: Timeline) -> Result<Self> {
        let (objects, draft, work_tree) = match Repository::discover(&root)? {
            Some(repository) => {
                let files = (repository.work_tree()?)
                    .context("this repository is bare; work in a clone")?;
                let objects = repository.objects_with(Some(&files))?;
                let draft = objects.put_commit(files.tree, committed.tip().map(|it| it.id), 0)?;
                (objects, Some(draft), Some(files))
            }
            None => {
                let tip = Source::disk(&root)?.tip()?;
                (tip.objects, tip.commit, None)
            }
        };
        let mut timeline = committed.clone();
        if let Some(draft) = draft {
            timeline.advance(&objects, draft)?;
        }
        Ok(Self {
            root,
            objects,
            committed,
            timeline,
            _work_tree: work_tree,
        })
    }

    pub(crate) fn survey(&self) -> Survey<'_> {
        Survey::new(&self.objects, &self.timeline)
    }

    /// The type `name`, if it has ever used a number.
    pub(super) fn history(&self, name: &Name) -> Option<&TypeHistory> {
        let history = self.timeline.types.get(name).map(|it| &**it);
        history.filter(|it| numbers::used(it).next().is_some())
    }

    /// Exactly the version `id`, or an error that says what exists.
    pub(super) fn landing(&self, id: &VersionId) -> Result<&Landing> {
        let VersionId { name, version } = id;
        let Some(history) = self.history(name) else {
            let names = self.timeline.types.keys().map(Name::as_str);
            bail!(selection::no_type(
                name.as_str(),
                suggest::nearest(name.as_str(), names)
            ));
        };
        history
            .landed
            .get(version)
            .map(|it| &**it)
            .with_context(|| {
                let highest: Vec<_> = history
                    .landed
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

    pub(super) fn notes_file(&self, name: &Name) -> PathBuf {
        self.root.join(TYPES).join(name.as_str()).join(NOTES_FILE)
    }

    pub(super) fn require_free(&self, id: &VersionId) -> Result<()> {
        if let Some(history) = self.history(&id.name)
            && numbers::used(history).any(|used| *used == id.version)
        {
            let free = numbers::next(history, &id.version, numbers::Step::Patch)?;
            bail!("{id} is taken, and a number is never used twice; give it version {free}");
        }
        Ok(())
    }

    /// Plans `content` as the version `id`, in a folder that is spelled like its siblings.
    pub(super) fn place(
        &self,
        id: &VersionId,
        content: Content,
        changes: &mut Changes,
    ) -> Result<()> {
        self.require_free(id)?;
        if self.timeline.assumed().is_some() {
            bail!(
                "{id} needs a version folder, which would hide the working folders until `sources` names them; run `charthouse init` first"
            );
        }
        let folder = numbers::spell(self.history(&id.name), &id.version);
        let path = self.root.join(TYPES).join(id.name.as_str()).join(folder);
        changes.create_version(path, id, content);
        Ok(())
    }

    /// Writes `changes`, and judges the versions among them as a server would.
    pub(super) fn apply(&self, changes: Changes) -> Result<Outcome> {
        let versions = changes.versions().to_vec();
        let mut outcome = Outcome::default();
        let written = changes.apply(|| {
            if !versions.is_empty() {
                let after = Self::on_top_of(self.root.clone(), self.committed.clone())?;
                for (id, files) in &versions {
                    after.judge(id, files, &mut outcome)?;
                }
            }
            Ok(())
        })?;
        Ok(Outcome { written, ..outcome })
    }

    fn judge(&self, id: &VersionId, files: &[String], outcome: &mut Outcome) -> Result<()> {
        let landing = self.timeline.landing(id).with_context(|| {
            format!("git would not see {id}; see that its folder is neither ignored nor behind a symlink")
        })?;
        let folder = &landing.origin.folder;
        let is_unseen = |path: &&String| {
            self.timeline
                .node(&self.objects, &format!("{folder}/{path}"))
                .is_none()
        };
        let unseen: Vec<&String> = files.iter().filter(is_unseen).collect();
        if let Some(first) = unseen.first() {
            outcome.notes.push(format!(
                "Git ignores {} of the files, such as {first}. Use `git add --force` on those that belong to {id}.",
                unseen.len()
            ));
        }
        let verdict = self.survey().verdict(landing);
        let fatal = verdict.findings.iter().filter(|it| it.withholds());
        outcome.findings.extend(fatal.map(|it| {
            let mut finding = it.clone();
            finding.path = shown(&self.root.join(&it.path));
            finding
        }));
        outcome.versions.push(id.clone());
        Ok(())
    }
}

/// The history of the registry at `root`, which need not exist, up to `HEAD`.
pub(super) fn committed(root: &Path) -> Result<Timeline> {
    let Some(repository) = Repository::discover(root)? else {
        return Ok(Timeline::new(""));
    };
    let mut timeline = Timeline::new(repository.root());
    if let Some(head) = repository.commit("HEAD")? {
        timeline.advance(&repository.objects()?, head)?;
    }
    Ok(timeline)
}

/// The nearest folder with settings or with versions, within one repository.
fn find_root(start: &Path) -> Option<PathBuf> {
    let entries = |path: PathBuf| fs::read_dir(path).into_iter().flatten().flatten();
    let is_version = |entry: fs::DirEntry| {
        entry
            .file_name()
            .to_string_lossy()
            .parse::<Version>()
            .is_ok()
    };
    let top = start.ancestors().position(|it| it.join(".git").exists());
    let folders = || {
        start
            .ancestors()
            .take(top.map_or(usize::MAX, |top| top + 1))
    };
    let has_versions =
        |it: &&Path| entries(it.join(TYPES)).any(|it| entries(it.path()).any(is_version));
    // A package may have a `types` folder of its own, so settings count first.
    let root = folders().find(|it| it.join(SETTINGS_FILE).is_file());
    root.or_else(|| folders().find(has_versions))
        .map(Path::to_owned)
}

/// A value from git's settings as they apply in `folder`, such as `user.name`.
pub(super) fn git_setting(folder: &Path, key: &str) -> Option<String> {
    let settings = git2::Repository::discover(folder).and_then(|git| git.config());
    let settings = settings.or_else(|_| git2::Config::open_default()).ok()?;
    settings
        .get_string(key)
        .ok()
        .filter(|it| !it.trim().is_empty())
}

/// `path` as the user would type it.
pub(super) fn shown(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}
