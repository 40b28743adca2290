//! `new`: a skeleton for a new type, or the next version of an existing one.

use std::str::FromStr;

use anyhow::{Context, Result, bail};

use super::{
    Outcome, Workspace,
    changes::Changes,
    content::Content,
    edit::scalar,
    manifest::{self, Manifest},
    numbers::{self, Step},
    skeleton,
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
}

impl New {
    pub(crate) fn run(&self, workspace: &Workspace) -> Result<Outcome> {
        let mut changes = Changes::default();
        let mut notes = Vec::new();
        let history = workspace.history(&self.name);
        let source = self.source(workspace, history)?;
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
        workspace.place(&id, content, &mut changes)?;
        let mut outcome = workspace.apply(changes)?;
        outcome.notes.splice(0..0, notes);
        outcome.next = format!("edit {id}, run `charthouse check`, and commit");
        Ok(outcome)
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
        if now.is_some_and(|now| now != source.node) {
            notes.push(format!("The copy has the edits made to {folder} since it was committed. If {from} is published, put that folder back."));
        }
        let path = workspace.root.join(folder);
        let mut content = match path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            true => Content::from_disk(&path)?,
            false => Content::from_git(&workspace.objects, source.node)?,
        };
        if let (Some(wanted), Some(Manifest { kind, .. })) =
            (self.kind, Manifest::of(&content, &id.name))
            && wanted != kind
        {
            bail!(
                "{} exists, and its kind is {kind}; drop --kind, or choose another name",
                id.name
            );
        }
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
