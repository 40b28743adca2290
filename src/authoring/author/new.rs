//! The `new` command, which creates a skeleton for a new type or the next version of an existing
//! type.

use anyhow::{Context, Result, bail};
use charthouse_core::{Kind, Name, State, Version, VersionId};

use super::{
    EditReport, Workspace,
    changes::Changes,
    edit::scalar,
    file_tree::FileTree,
    manifest::{self, Manifest},
    numbers, skeleton,
    working_folders::WorkingFolder,
    workspace::git_setting,
};
use crate::{
    analysis::diff::Bump,
    registry::history::{CommittedVersion, TypeHistory, read_folder_from_disk},
};

/// How the number of a new version is chosen.
#[derive(Clone)]
pub(crate) enum VersionChoice {
    Next(Bump),
    Exactly(Version),
}

/// The options of `new`.
pub(crate) struct NewOptions {
    pub(crate) name: Name,
    pub(crate) version: VersionChoice,
    /// The kind of a new type. An existing type must have this kind.
    pub(crate) kind: Option<Kind>,
    /// The version to copy, or `None` for the nearest one.
    pub(crate) from: Option<Version>,
    /// The owner of a new type, or `None` for git's `user.name`.
    pub(crate) owner: Option<String>,
}

impl NewOptions {
    pub(crate) fn run(&self, workspace: &Workspace) -> Result<EditReport> {
        let mut changes = Changes::default();
        let mut notes = Vec::new();
        let history = workspace.history(&self.name);
        let source = self.source(workspace, history)?;
        if let Some(working) = self.working_folder(workspace, source) {
            return self.bump(workspace, &working);
        }
        let version = match (&self.version, history) {
            (VersionChoice::Exactly(version), _) => version.clone(),
            (VersionChoice::Next(bump), Some(history)) => {
                let from = source
                    .map(|source| &source.id.version)
                    .or(numbers::used(history).max());
                numbers::next(history, from.unwrap_or(&Version::new(0, 1, 0)), *bump)?
            }
            (VersionChoice::Next(Bump::Major), None) => Version::new(1, 0, 0),
            (VersionChoice::Next(_), None) => Version::new(0, 1, 0),
        };
        let id = VersionId::new(&self.name, &version);
        let content = match source {
            Some(source) => self.copy(workspace, source, &id, &mut notes)?,
            None => self.skeleton(workspace, &id, &mut changes, &mut notes),
        };
        if let (
            None,
            Some(WorkingFolder {
                id: kept, folder, ..
            }),
        ) = (&self.from, workspace.working_folders(&self.name).first())
            && kept.version < version
        {
            notes.push(format!(
                "./{folder} stays {kept}. To raise that folder instead, pass --from {}.",
                kept.version
            ));
        }
        workspace.plan_version(&id, content, &mut changes)?;
        let mut outcome = workspace.apply(changes)?;
        outcome.notes.splice(0..0, notes);
        outcome.next = format!("edit {id}, run `charthouse check`, and commit");
        Ok(outcome)
    }

    /// Returns the working folder that should get the new version. A folder is skipped if it is
    /// older than `source` or newer than the requested version.
    fn working_folder(
        &self,
        workspace: &Workspace,
        source: Option<&CommittedVersion>,
    ) -> Option<WorkingFolder> {
        let mut folders = workspace.working_folders(&self.name).into_iter();
        folders.find(|working| {
            let (id, last) = (&working.id, self.last_version(workspace, working));
            let is_below = match &self.version {
                VersionChoice::Exactly(wanted) => {
                    last < wanted
                        || !workspace.is_committed(id) && {
                            let history = workspace.committed.types.get(&id.name);
                            history.is_none_or(|history| {
                                numbers::used(history).all(|used| used < wanted)
                            })
                        }
                }
                VersionChoice::Next(_) => true,
            };
            is_below
                && match &self.from {
                    Some(from) => id.version == *from,
                    None => source.is_none_or(|source| source.id.version <= *last),
                }
        })
    }

    /// Returns the version that the next one in `working` is counted from.
    fn last_version<'a>(
        &self,
        workspace: &'a Workspace,
        working: &'a WorkingFolder,
    ) -> &'a Version {
        let id = &working.id;
        match workspace.history(&id.name) {
            Some(history) if self.from.is_none() && workspace.is_committed(id) => {
                history.last_in_working_folder(&id.version)
            }
            _ => &id.version,
        }
    }

    fn bump(&self, workspace: &Workspace, working: &WorkingFolder) -> Result<EditReport> {
        let (old, folder) = (&working.id, &working.folder);
        let mut content = FileTree::from_disk(&workspace.root.join(folder))?;
        self.require_kind(&content)?;
        let is_bumped = !workspace.is_committed(old);
        let version = match &self.version {
            VersionChoice::Exactly(version) => version.clone(),
            VersionChoice::Next(bump) if is_bumped => {
                // The bump is counted from the committed version, so that running the command twice
                // bumps only once.
                let history = workspace
                    .committed
                    .types
                    .get(&old.name)
                    .cloned()
                    .unwrap_or_default();
                let before = history.versions.range(..&old.version).next_back();
                let zero = Version::new(0, 0, 0);
                let next = numbers::next(
                    &history,
                    before.map_or(&zero, |(previous, _)| previous),
                    *bump,
                )?;
                next.max(old.version.clone())
            }
            VersionChoice::Next(bump) => numbers::next(
                &workspace.timeline.types[&old.name],
                self.last_version(workspace, working),
                *bump,
            )?,
        };
        let id = VersionId::new(&self.name, &version);
        let mut changes = Changes::default();
        let note = if id == *old {
            format!("./{folder} is already {id}, which is not committed yet.")
        } else {
            workspace.require_free(&id)?;
            manifest::set_identity(&mut content, &id)
                .with_context(|| format!("can't edit ./{folder}"))?;
            workspace.edit_in_place(working, &id, &content, &mut changes)?;
            match workspace.registry().state(workspace.find_version(old)?) {
                State::Published => format!("./{folder} was {old}, and is now {id}."),
                state => format!("./{folder} was {old}, which is {state}, and is now {id}."),
            }
        };
        let mut outcome = workspace.apply(changes)?;
        outcome.notes.insert(0, note);
        outcome.next = format!("edit {id}, run `charthouse check`, and commit");
        Ok(outcome)
    }

    fn require_kind(&self, content: &FileTree) -> Result<()> {
        let manifest = Manifest::find(content, &self.name);
        match (self.kind, manifest.map(|manifest| manifest.format.kind())) {
            (Some(wanted), Some(kind)) if wanted != kind => bail!(
                "{} exists, and its kind is {kind}; drop --kind, or choose another name",
                self.name
            ),
            _ => Ok(()),
        }
    }

    /// Returns the version to copy. A removed version is never copied, because it may contain a
    /// secret.
    fn source<'a>(
        &self,
        workspace: &'a Workspace,
        history: Option<&'a TypeHistory>,
    ) -> Result<Option<&'a CommittedVersion>> {
        let registry = workspace.registry();
        if let Some(from) = &self.from {
            let committed = workspace.find_version(&VersionId::new(&self.name, from))?;
            if registry.state(committed) == State::Removed {
                bail!("{} is removed; copy another version", committed.id);
            }
            return Ok(Some(committed));
        }
        let wanted = match &self.version {
            VersionChoice::Exactly(version) => Some(version),
            VersionChoice::Next(_) => None,
        };
        let all = history
            .into_iter()
            .flat_map(|history| history.versions.values())
            .map(|committed| &**committed);
        let (lower, higher): (Vec<_>, Vec<_>) =
            all.partition(|committed| wanted.is_none_or(|wanted| committed.id.version < *wanted));
        let is_latest = |committed: &CommittedVersion| {
            (wanted.is_some() || !committed.id.version.is_prerelease())
                && registry.state(committed) == State::Published
        };
        let mut nearest = lower.iter().rev().chain(&higher);
        let best = lower.iter().rev().find(|committed| is_latest(committed));
        Ok(best
            .or_else(|| nearest.find(|committed| registry.state(committed) != State::Removed))
            .copied())
    }

    fn copy(
        &self,
        workspace: &Workspace,
        source: &CommittedVersion,
        id: &VersionId,
        notes: &mut Vec<String>,
    ) -> Result<FileTree> {
        let (from, folder) = (&source.id, &source.origin.folder);
        notes.push(match workspace.registry().state(source) {
            State::Published => format!("{id} is a copy of {from}."),
            state => format!("{id} is a copy of {from}, which is {state}."),
        });
        // Uncommitted edits are copied too, because someone who edited a committed folder by
        // mistake runs this command to move the edits into a new version.
        let current = workspace.timeline.node(&workspace.objects, folder);
        let is_version_folder =
            !source.origin.is_working && !source.is_imported(&workspace.objects);
        if is_version_folder && current.is_some_and(|current| current != source.node) {
            notes.push(format!("The copy has the edits made to {folder} since it was committed. If {from} is published, undo the edits in that folder."));
        }
        let path = workspace.root.join(folder);
        let mut content = match is_version_folder
            && path
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.is_dir())
        {
            true => FileTree::from_disk(&path)?,
            false => workspace.committed_content(source)?,
        };
        // The copy needs a manifest of its own, for its new number.
        if Manifest::find(&content, &id.name)
            .is_some_and(|found| content.links_outside(&found.path))
        {
            content.copy_link_targets(|| Ok(read_folder_from_disk(&path)?.files))?;
        }
        self.require_kind(&content)?;
        manifest::set_identity(&mut content, id).with_context(|| format!("can't copy {folder}"))?;
        Ok(content)
    }

    fn skeleton(
        &self,
        workspace: &Workspace,
        id: &VersionId,
        changes: &mut Changes,
        notes: &mut Vec<String>,
    ) -> FileTree {
        let existing_owner = workspace
            .timeline
            .types
            .get(&id.name)
            .and_then(|history| history.config.owners.first().cloned());
        let owner = self
            .owner
            .clone()
            .or(existing_owner)
            .or_else(|| git_setting(&workspace.root, "user.name"));
        let owner = owner.unwrap_or_else(|| {
            notes.push(
                "Git has no user.name, so the owner is `unassigned`. Replace it with the real owner.".to_owned(),
            );
            "unassigned".to_owned()
        });
        let path = workspace.type_config_path(&id.name);
        if path.symlink_metadata().is_err() {
            let text = format!(
                "# Unlike a version, this file may change.\nowners: [{}]\n",
                scalar(&owner)
            );
            changes.create_file(path, text);
        }
        skeleton::generate(self.kind.unwrap_or(Kind::Helm), id, &owner)
    }
}
