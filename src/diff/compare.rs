//! Comparing two admitted versions, whatever their kind.

use std::collections::BTreeSet;

use super::{Bump, Certainty, Change, ChangeRule, Diff, Impact, manifest, models, renames};
use crate::{
    domain::{Dependency, Files, Kind, Metadata, Name, files},
    model::{Model, PARAMETERS},
    package::{self, Format, Surface},
};

/// An admitted version.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub(crate) name: &'a Name,
    pub(crate) kind: Kind,
    pub(crate) metadata: &'a Metadata,
    /// Those of its archive.
    pub(crate) files: &'a Files,
    pub(crate) dependencies: &'a [Dependency],
}

impl Side<'_> {
    pub(super) fn format(self) -> &'static dyn Format {
        package::format(self.kind)
    }

    pub(crate) fn models(self) -> Vec<Model> {
        self.format().models(self.name, self.files)
    }
}

/// A version with what its kind makes of it.
pub(super) struct Reading<'a> {
    pub(super) side: Side<'a>,
    pub(super) models: Vec<Model>,
    pub(super) surface: Surface,
}

impl<'a> Reading<'a> {
    fn of(side: Side<'a>) -> Self {
        Self {
            models: side.models(),
            surface: side.format().surface(side.files, side.metadata),
            side,
        }
    }
}

pub(crate) fn compare(old: Side<'_>, new: Side<'_>) -> Diff {
    if old.kind != new.kind {
        let message = format!("was {}, and is now {}", old.kind, new.kind);
        return Diff::of(vec![Change::new(
            ChangeRule::KindChanged,
            "kind",
            Impact::Breaking,
            message,
        )]);
    }
    if files::content_digest(old.files) == files::content_digest(new.files) {
        return Diff::of(Vec::new());
    }
    let (old, new) = (Reading::of(old), Reading::of(new));
    let mut changes = manifest::compare(&old, &new);
    changes.extend(models::compare(&old, &new));
    Diff::of(renames::pair(changes, &old, &new))
}

impl Diff {
    fn of(mut changes: Vec<Change>) -> Self {
        changes.sort_by_cached_key(|it| {
            (
                it.impact,
                it.certainty,
                it.model.clone(),
                it.path.clone(),
                it.rule,
            )
        });
        let mut seen = BTreeSet::new();
        changes.retain(|it| {
            seen.insert((
                it.model.clone(),
                it.path.clone(),
                it.rule,
                it.message.clone(),
            ))
        });
        Self {
            required_bump: changes
                .iter()
                .map(Change::bump)
                .max()
                .unwrap_or(Bump::Patch),
            changes,
        }
    }
}

impl Change {
    /// A proven change to the version as a whole. `what` follows the path in its message.
    pub(super) fn new(rule: ChangeRule, path: &str, impact: Impact, what: String) -> Self {
        Self {
            rule,
            model: None,
            path: path.to_owned(),
            impact,
            certainty: Certainty::Proven,
            message: match path {
                "" => what,
                _ => format!("`{path}` {what}"),
            },
            witness: None,
        }
    }

    pub(super) fn likely(self) -> Self {
        Self {
            certainty: Certainty::Likely,
            ..self
        }
    }

    pub(super) fn within(self, model: &str) -> Self {
        Self {
            model: Some(model.to_owned()),
            ..self
        }
    }

    /// The least bump that this change needs.
    pub(crate) fn bump(&self) -> Bump {
        match (self.impact, self.certainty) {
            (Impact::Breaking, Certainty::Proven) => Bump::Major,
            (Impact::Fix, _) => Bump::Patch,
            _ => Bump::Minor,
        }
    }

    /// The message, after the model unless that is the package's own or the message names it.
    pub(crate) fn summary(&self) -> String {
        match self.model.as_deref() {
            Some(id) if id != PARAMETERS && id != self.path => format!("in {id}, {}", self.message),
            _ => self.message.clone(),
        }
    }
}

impl std::fmt::Display for Bump {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        })
    }
}

/// Whether the parameter at `path` is the one at `above`, or lies below it.
pub(crate) fn is_within(path: &str, above: &str) -> bool {
    path.strip_prefix(above)
        .is_some_and(|rest| above.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
}
