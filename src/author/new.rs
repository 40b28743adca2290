//! `new`: a skeleton for a new type, or the next version of an existing one.

use std::str::FromStr;

use anyhow::{Context, Result, bail};

use super::{
    Outcome, Workspace,
    changes::Changes,
    content::Content,
    dependents,
    edit::scalar,
    manifest::{self, Manifest},
    numbers::{self, Step},
    skeleton,
    working::Place,
    workspace::git_setting,
};
use crate::{
    domain::{Kind, Name, State, Version, VersionId},
    history::{Landing, TypeHistory},
};

#[derive(Clone)]
enum Number {
    Next(Step),
    Exactly(Version),
}

impl FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text {
            "patch" => Self::Next(Step::Patch),
            "minor" => Self::Next(Step::Minor),
            "major" => Self::Next(Step::Major),
            _ => Self::Exactly(
                text.parse()
                    .map_err(|bad| format!("{bad}, and so will patch, minor and major"))?,
            ),
        })
    }
}

/// What to start.
#[derive(clap::Args)]
pub(crate) struct New {
    /// The type
    name: Name,

    /// A number, or `patch`, `minor` or `major`. A new type starts at 0.1.0
    #[arg(default_value = "patch")]
    version: Number,

    /// The kind of a new type [default: helm]
    #[arg(long, value_enum)]
    kind: Option<Kind>,

    /// The version to copy [default: the latest, or the nearest below VERSION]
    #[arg(long, value_name = "VERSION")]
    from: Option<Version>,

    /// Who answers for a new type [default: git's user.name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    owner: Option<String>,

    /// Instead, give every chart that embeds an older NAME a patch version with the latest
    #[arg(long, conflicts_with_all = ["version", "kind", "from", "owner"])]
    dependents: bool,

    /// With --dependents, extend a range that does not take the new version
    #[arg(long, requires = "dependents")]
    widen: bool,
}

impl New {
    pub(crate) fn run(&self, workspace: &Workspace) -> Result<Outcome> {
        if self.dependents {
            return dependents::run(workspace, &self.name, self.widen);
        }
        let mut changes = Changes::default();
        let mut notes = Vec::new();
        let history = workspace.history(&self.name);
        let source = self.source(workspace, history)?;
        if let Some(place) = self.working_folder(workspace, source) {
            return self.bump(workspace, &place);
        }
        let version = match (&self.version, history) {
            (Number::Exactly(version), _) => version.clone(),
            (Number::Next(step), Some(history)) => {
                let from = source
                    .map(|it| &it.id.version)
                    .or(numbers::used(history).max());
                numbers::next(history, from.unwrap_or(&Version::new(0, 1, 0)), *step)?
            }
            (Number::Next(Step::Major), None) => Version::new(1, 0, 0),
            (Number::Next(_), None) => Version::new(0, 1, 0),
        };
        let id = VersionId::new(&self.name, &version);
        let content = match source {
            Some(source) => self.copy(workspace, source, &id, &mut notes)?,
            None => self.skeleton(workspace, &id, &mut changes, &mut notes),
        };
        workspace.settle(&id, content, &mut changes)?;
        let mut outcome = workspace.apply(changes)?;
        outcome.notes.splice(0..0, notes);
        outcome.next = format!("edit {id}, run `charthouse check`, and commit");
        Ok(outcome)
    }

    /// The working folder to give the new number, unless it is behind `source` or ahead of that number.
    fn working_folder(&self, workspace: &Workspace, source: Option<&Landing>) -> Option<Place> {
        let mut folders = workspace.working_folders(&self.name).into_iter();
        folders.find(|Place { id, .. }| {
            let is_below = match &self.version {
                Number::Exactly(wanted) => {
                    id.version < *wanted
                        || !workspace.is_committed(id) && {
                            let history = workspace.committed.types.get(&id.name);
                            history.is_none_or(|it| numbers::used(it).all(|used| used < wanted))
                        }
                }
                Number::Next(_) => true,
            };
            is_below
                && match &self.from {
                    Some(from) => id.version == *from,
                    None => source.is_none_or(|it| it.id <= *id),
                }
        })
    }

    fn bump(&self, workspace: &Workspace, place: &Place) -> Result<Outcome> {
        let (old, folder) = (&place.id, &place.folder);
        let mut content = Content::from_disk(&workspace.root.join(folder))?;
        self.require_kind(&content)?;
        let is_bumped = !workspace.is_committed(old);
        let version = match &self.version {
            Number::Exactly(version) => version.clone(),
            Number::Next(step) if is_bumped => {
                // The step counts from the committed number, so that asking twice takes it once.
                let history = workspace
                    .committed
                    .types
                    .get(&old.name)
                    .cloned()
                    .unwrap_or_default();
                let before = history.landed.range(..&old.version).next_back();
                let zero = Version::new(0, 0, 0);
                let next = numbers::next(&history, before.map_or(&zero, |it| it.0), *step)?;
                next.max(old.version.clone())
            }
            Number::Next(step) => {
                numbers::next(&workspace.timeline.types[&old.name], &old.version, *step)?
            }
        };
        let id = VersionId::new(&self.name, &version);
        let mut changes = Changes::default();
        let note = if id == *old {
            format!("./{folder} is {id} already, and that is not committed yet.")
        } else {
            workspace.require_free(&id)?;
            manifest::stamp(&mut content, &id).with_context(|| format!("can't edit ./{folder}"))?;
            workspace.edit_in_place(place, &id, &content, &mut changes)?;
            match workspace.survey().state(workspace.landing(old)?) {
                State::Published => format!("./{folder} was {old}, and is {id} now."),
                state => format!("./{folder} was {old}, which is {state}, and is {id} now."),
            }
        };
        let mut outcome = workspace.apply(changes)?;
        outcome.notes.insert(0, note);
        outcome.next = format!("edit {id}, run `charthouse check`, and commit");
        Ok(outcome)
    }

    fn require_kind(&self, content: &Content) -> Result<()> {
        match (self.kind, Manifest::of(content, &self.name)) {
            (Some(wanted), Some(Manifest { kind, .. })) if wanted != kind => bail!(
                "{} exists, and its kind is {kind}; drop --kind, or choose another name",
                self.name
            ),
            _ => Ok(()),
        }
    }

    /// The version to copy. A removed one never is: it may hold a secret.
    fn source<'a>(
        &self,
        workspace: &'a Workspace,
        history: Option<&'a TypeHistory>,
    ) -> Result<Option<&'a Landing>> {
        let survey = workspace.survey();
        if let Some(from) = &self.from {
            let landing = workspace.landing(&VersionId::new(&self.name, from))?;
            if survey.state(landing) == State::Removed {
                bail!("{} is removed; copy another version", landing.id);
            }
            return Ok(Some(landing));
        }
        let wanted = match &self.version {
            Number::Exactly(version) => Some(version),
            Number::Next(_) => None,
        };
        let all = history
            .into_iter()
            .flat_map(|it| it.landed.values())
            .map(|it| &**it);
        let (lower, higher): (Vec<_>, Vec<_>) =
            all.partition(|it| wanted.is_none_or(|wanted| it.id.version < *wanted));
        let is_latest = |it: &Landing| {
            (wanted.is_some() || !it.id.version.is_prerelease())
                && survey.state(it) == State::Published
        };
        let mut nearest = lower.iter().rev().chain(&higher);
        let best = lower.iter().rev().find(|it| is_latest(it));
        Ok(best
            .or_else(|| nearest.find(|it| survey.state(it) != State::Removed))
            .copied())
    }

    fn copy(
        &self,
        workspace: &Workspace,
        source: &Landing,
        id: &VersionId,
        notes: &mut Vec<String>,
    ) -> Result<Content> {
        let (from, folder) = (&source.id, &source.origin.folder);
        notes.push(match workspace.survey().state(source) {
            State::Published => format!("{id} is a copy of {from}."),
            state => format!("{id} is a copy of {from}, which is {state}."),
        });
        // Whoever edited a landed folder by mistake comes here to give the edits a number.
        let now = workspace.timeline.node(&workspace.objects, folder);
        let is_own = !source.origin.is_working && !workspace.is_imported(source);
        if is_own && now.is_some_and(|now| now != source.node) {
            notes.push(format!("The copy has the edits made to {folder} since it was committed. If {from} is published, put that folder back."));
        }
        let path = workspace.root.join(folder);
        let mut content = match is_own && path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            true => Content::from_disk(&path)?,
            false => workspace.landed_content(source)?,
        };
        self.require_kind(&content)?;
        manifest::stamp(&mut content, id).with_context(|| format!("can't copy {folder}"))?;
        Ok(content)
    }

    fn skeleton(
        &self,
        workspace: &Workspace,
        id: &VersionId,
        changes: &mut Changes,
        notes: &mut Vec<String>,
    ) -> Content {
        let known = workspace
            .timeline
            .types
            .get(&id.name)
            .and_then(|it| it.notes.owners.first().cloned());
        let owner = self
            .owner
            .clone()
            .or(known)
            .or_else(|| git_setting(&workspace.root, "user.name"));
        let owner = owner.unwrap_or_else(|| {
            notes.push(
                "Git has no user.name, so the owner is `unassigned`. Replace that.".to_owned(),
            );
            "unassigned".to_owned()
        });
        let path = workspace.notes_file(&id.name);
        if path.symlink_metadata().is_err() {
            let text = format!(
                "# Unlike a version, this file may change.\nowners: [{}]\n",
                scalar(&owner)
            );
            changes.create_file(path, text);
        }
        skeleton::of(self.kind.unwrap_or(Kind::Helm), id, &owner)
    }
}
