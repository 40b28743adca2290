//! Selects a version for a range, or explains why no version can be selected.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Name, Range, Version};

/// The state of a version, which determines whether it can be resolved and downloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// The version is listed, matched by ranges and available for download.
    Published,
    /// Ranges skip the version, but an exact reference still resolves to it.
    Yanked,
    /// The version was permanently deleted.
    Removed,
    /// The version failed admission and is never served.
    Withheld,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Published => "published",
            Self::Yanked => "yanked",
            Self::Removed => "removed",
            Self::Withheld => "withheld",
        })
    }
}

/// The reasons why no version was selected for a range. Each list is in descending order.
#[derive(Debug, Default)]
pub struct NoMatchError {
    /// The versions that match the range but can't be selected.
    pub skipped: Vec<(Version, State)>,
    /// The published prereleases that would match if the range allowed prereleases.
    pub prereleases: Vec<Version>,
    /// All published versions.
    pub available: Vec<Version>,
}

/// A version that matches the range and is higher than the selected one, but was skipped.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub version: Version,
    pub state: State,
    /// Whether the version is withheld only until one of its dependencies is vendored.
    pub waiting: bool,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.waiting {
            true => write!(f, "{} (waiting)", self.version),
            false => write!(f, "{} ({})", self.version, self.state),
        }
    }
}

/// Returns the versions that match `range` and are higher than `chosen`, or all that match if none
/// was chosen. The flag in each item of `descending` is whether that version is waiting for a
/// dependency to be vendored.
pub fn skipped_versions<'a>(
    range: &Range,
    chosen: Option<&Version>,
    descending: impl Iterator<Item = (&'a Version, State, bool)>,
) -> Vec<Skipped> {
    (descending.take_while(|(version, ..)| Some(*version) > chosen))
        .filter(|(version, ..)| range.matches(version))
        .map(|(version, state, waiting)| Skipped {
            version: version.clone(),
            state,
            waiting,
        })
        .collect()
}

/// Returns the highest skipped version that is waiting for `vendor`, if `chosen` is not a
/// compatible substitute for it. An older major version may be years behind and take different
/// values.
pub fn awaited_version<'a>(chosen: &Version, skipped: &'a [Skipped]) -> Option<&'a Version> {
    let waiting = skipped.iter().find(|skipped| skipped.waiting)?;
    waiting
        .version
        .may_break(chosen)
        .then_some(&waiting.version)
}

/// Explains in one sentence why `chosen` is not returned instead of `awaited`, and what to do.
pub fn explain_wait(name: &Name, awaited: &Version, chosen: &Version) -> String {
    format!(
        "{name}:{awaited} is waiting for a dependency to be vendored, and {chosen} is too old to \
         replace it; {VENDOR_HELP}, or yank {awaited} there, or ask for {name}:={chosen}"
    )
}

pub const VENDOR_HELP: &str =
    "run `charthouse vendor --history` in the registry and merge the result";

/// Selects the highest version in `ascending` that matches `range`. It must be published, or yanked
/// and requested by its exact number.
pub fn select<'a, T>(
    range: &Range,
    ascending: impl DoubleEndedIterator<Item = (&'a Version, State, T)> + Clone,
) -> Result<T, NoMatchError> {
    let is_selectable =
        |state| state == State::Published || (state == State::Yanked && range.exact().is_some());
    let mut descending = ascending.clone().rev();
    if let Some((.., chosen)) =
        descending.find(|(version, state, _)| is_selectable(*state) && range.matches(version))
    {
        return Ok(chosen);
    }
    let mut error = NoMatchError::default();
    for (version, state, _) in ascending.rev() {
        if range.matches(version) {
            error.skipped.push((version.clone(), state));
        } else if state == State::Published {
            if version.is_prerelease() && range.matches_with_prereleases(version) {
                error.prereleases.push(version.clone());
            }
            error.available.push(version.clone());
        }
    }
    Err(error)
}

impl NoMatchError {
    /// Explains in one sentence which versions exist and which were skipped.
    pub fn explain(&self, name: &Name, range: &Range) -> String {
        let mut parts = vec![match *range == Range::unsatisfiable() {
            true => format!("the manifest does not give a valid version of {name}"),
            false => format!("no version of {name} matches {range}"),
        }];
        if !self.skipped.is_empty() {
            let skipped = self
                .skipped
                .iter()
                .map(|(version, state)| format!("{version} ({state})"));
            parts.push(format!("skipped {}", abbreviate_list(skipped)));
        }
        if let Some((yanked, _)) = self
            .skipped
            .iter()
            .find(|(_, state)| *state == State::Yanked)
        {
            parts.push(format!(
                "ask for {name}:={yanked} to get the yanked version anyway"
            ));
        }
        parts.push(
            match (self.prereleases.first(), self.available.is_empty()) {
                (Some(prerelease), _) => format!("only prereleases match: try {name}:{prerelease}"),
                (None, true) => "no version is published".to_owned(),
                (None, false) => format!("published: {}", abbreviate_list(self.available.iter())),
            },
        );
        parts.join("; ")
    }
}

/// Returns the message for a type that is not in the registry.
pub fn unknown_type_message(name: &str, nearest: Option<&str>) -> String {
    match nearest {
        Some(nearest) => format!("there is no type {name}; did you mean {nearest}?"),
        None => format!("there is no type {name}"),
    }
}

/// Lists the first few `items`, followed by the number of those left out.
pub fn abbreviate_list<T: fmt::Display>(items: impl ExactSizeIterator<Item = T>) -> String {
    let total = items.len();
    abbreviate_list_with_total(items, total)
}

/// Works like [`abbreviate_list`], where `items` are only the first of `total` items.
pub fn abbreviate_list_with_total<T: fmt::Display>(
    items: impl Iterator<Item = T>,
    total: usize,
) -> String {
    const MAX_SHOWN: usize = 8;
    let more = total.saturating_sub(MAX_SHOWN);
    let shown: Vec<String> = items.take(MAX_SHOWN).map(|item| item.to_string()).collect();
    match more {
        0 => shown.join(", "),
        _ => format!("{} and {more} more", shown.join(", ")),
    }
}
