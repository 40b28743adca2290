//! Groups like changes, so that a report says each thing once.

use std::collections::HashMap;

use charthouse_core::shorten;
use charthouse_syntax::schema::path_keys;

use super::{Change, ChangeRule, Severity};
use crate::analysis::install::helm_flags;

/// The number of groups for one rule and severity. Further changes join the last group.
const MAX_GROUPS: usize = 4;
/// Renames are what a user acts on, and each is one short line.
const MAX_RENAMES: usize = 20;
const MAX_NAMES: usize = 4;

/// Changes of one rule and severity, most of which are in the same part of a package.
pub(crate) struct ChangeGroup<'a> {
    pub(crate) first: &'a Change,
    pub(crate) others: Vec<&'a Change>,
}

/// Groups `changes`, and keeps their order.
pub(crate) fn group_changes<'a>(
    changes: impl IntoIterator<Item = &'a Change>,
) -> Vec<ChangeGroup<'a>> {
    let mut groups: Vec<ChangeGroup<'a>> = Vec::new();
    let mut parts = HashMap::<_, Vec<(String, usize)>>::new();
    for change in changes {
        let severity = Severity::of(change);
        let is_in_parameters = change.is_about_parameters();
        let known = parts
            .entry((severity, change.rule, is_in_parameters))
            .or_default();
        let (part, max) = match (change.rule, &change.model) {
            _ if severity > Severity::Unknown => (String::new(), 1),
            (ChangeRule::ParameterRenamed, _) => (change.path.clone(), MAX_RENAMES),
            _ if is_in_parameters => (
                path_keys(&change.path)
                    .into_iter()
                    .next()
                    .unwrap_or_default(),
                MAX_GROUPS,
            ),
            (_, Some(model)) if *model == change.path => (String::new(), 1),
            (_, Some(model)) => (model.clone(), MAX_GROUPS),
            // The path of an object is its kind, its name and a field.
            (ChangeRule::ImmutableFieldChanged | ChangeRule::ResourceRefused, _) => (
                change
                    .path
                    .rsplit(' ')
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
                MAX_GROUPS,
            ),
            (ChangeRule::ResourceRemoved, _) => (
                change.path.split('/').next().unwrap_or_default().to_owned(),
                MAX_GROUPS,
            ),
            _ => (change.message.clone(), MAX_GROUPS),
        };
        let same = known.iter().find(|(other, _)| *other == part);
        match same.or(known.last().filter(|_| known.len() == max)) {
            Some(&(_, index)) => groups[index].others.push(change),
            None => {
                known.push((part, groups.len()));
                groups.push(ChangeGroup {
                    first: change,
                    others: Vec::new(),
                });
            }
        }
    }
    groups
}

impl<'a> ChangeGroup<'a> {
    pub(crate) fn of_each(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Self> {
        changes
            .into_iter()
            .map(|first| Self {
                first,
                others: Vec::new(),
            })
            .collect()
    }

    pub(crate) fn severity(&self) -> Severity {
        Severity::of(self.first)
    }

    /// Describes the first change, and names the others.
    pub(crate) fn summary(&self) -> String {
        let mut names: Vec<String> = Vec::new();
        for other in &self.others {
            let name = match &other.model {
                Some(model) if other.model != self.first.model => model,
                _ => &other.path,
            };
            let name = format!("`{}`", shorten(name, 80));
            if names.last() != Some(&name) {
                names.push(name);
            }
        }
        let (shown, more) = names.split_at(names.len().min(MAX_NAMES));
        let first = self.first.summary();
        match (shown.join(", "), more.len()) {
            (shown, _) if shown.is_empty() => first,
            (shown, 0) => format!("{first}; likewise {shown}"),
            (shown, more) => format!("{first}; likewise {shown} and {more} more"),
        }
    }

    /// Says with which values the first change shows, in a few words.
    pub(crate) fn example(&self) -> Option<String> {
        const MAX_CHARS: usize = 200;
        let Change {
            witness,
            model,
            rule,
            ..
        } = self.first;
        let witness = witness.as_ref().filter(|_| {
            self.severity() < Severity::Feature && *rule != ChangeRule::ParameterRenamed
        })?;
        let is_for_values = model.is_none() || self.first.is_about_parameters();
        Some(match helm_flags(witness) {
            flags if is_for_values && witness.is_object() && flags.is_empty() => {
                "with the default values".to_owned()
            }
            flags if is_for_values && witness.is_object() => {
                format!("with `{}`", shorten(&flags, MAX_CHARS))
            }
            _ => format!("with `{}`", shorten(&witness.to_string(), MAX_CHARS)),
        })
    }
}
