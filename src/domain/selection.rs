//! Choosing a version for a range, and explaining why none can be chosen.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Name, Range, Version};

/// What may be done with a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// Listed, matched by ranges and downloadable.
    Published,
    /// Skipped by ranges, but served to an exact reference.
    Yanked,
    /// Erased for good.
    Removed,
    /// Never served, because it failed admission.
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

/// Why a range has no answer. Each list is highest first.
#[derive(Debug, Default)]
pub(crate) struct Miss {
    /// Versions in the range that can't be chosen.
    pub(crate) skipped: Vec<(Version, State)>,
    /// Published prereleases that lie in the range, which did not ask for any.
    pub(crate) prereleases: Vec<Version>,
    /// Every published version.
    pub(crate) available: Vec<Version>,
}

/// A version in a range that is higher than the one that was chosen.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Skipped {
    pub(crate) version: Version,
    pub(crate) state: State,
    /// Whether it is withheld only until a dependency is vendored.
    pub(crate) waiting: bool,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.waiting {
            true => write!(f, "{} (waiting)", self.version),
            false => write!(f, "{} ({})", self.version, self.state),
        }
    }
}

/// The versions that `range` skips on its way down to `chosen`, or to the end. Each of `descending`
/// says whether it is waiting.
pub(crate) fn skipped<'a>(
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

/// The highest of `skipped` that only waits for `vendor`, and for which `chosen` can't stand in.
/// An older major may be years behind, and takes other values.
pub(crate) fn awaited<'a>(chosen: &Version, skipped: &'a [Skipped]) -> Option<&'a Version> {
    let waiting = skipped.iter().find(|it| it.waiting).map(|it| &it.version);
    waiting.filter(|it| it.may_break(chosen))
}

/// One sentence on why `chosen` is not given in place of `awaited`, and on what to do.
pub(crate) fn explain_wait(name: &Name, awaited: &Version, chosen: &Version) -> String {
    format!(
        "{name}:{awaited} is waiting for a dependency to be vendored, and {chosen} is too old to \
         stand in for it; {VENDOR_IT}, or yank {awaited} there, or ask for {name}:={chosen}"
    )
}

pub(crate) const VENDOR_IT: &str =
    "run `charthouse vendor --history` in the registry and merge the result";

/// The highest of `ascending` that `range` may have: a published one, or a yanked one by its
/// exact number.
pub(crate) fn select<'a, T>(
    range: &Range,
    ascending: impl DoubleEndedIterator<Item = (&'a Version, State, T)> + Clone,
) -> Result<T, Miss> {
    let may_have =
        |state| state == State::Published || (state == State::Yanked && range.exact().is_some());
    let mut descending = ascending.clone().rev();
    if let Some((.., chosen)) =
        descending.find(|(v, state, _)| may_have(*state) && range.matches(v))
    {
        return Ok(chosen);
    }
    let mut miss = Miss::default();
    for (version, state, _) in ascending.rev() {
        if range.matches(version) {
            miss.skipped.push((version.clone(), state));
        } else if state == State::Published {
            if version.is_prerelease() && range.spans(version) {
                miss.prereleases.push(version.clone());
            }
            miss.available.push(version.clone());
        }
    }
    Err(miss)
}

impl Miss {
    /// One sentence on what exists and what was skipped.
    pub(crate) fn explain(&self, name: &Name, range: &Range) -> String {
        let mut parts = vec![match *range == Range::nothing() {
            true => format!("the manifest does not give a valid version of {name}"),
            false => format!("no version of {name} matches {range}"),
        }];
        if !self.skipped.is_empty() {
            let skipped = self
                .skipped
                .iter()
                .map(|(v, state)| format!("{v} ({state})"));
            parts.push(format!("skipped {}", some_of(skipped)));
        }
        if let Some((yanked, _)) = self
            .skipped
            .iter()
            .find(|(_, state)| *state == State::Yanked)
        {
            parts.push(format!(
                "{name}:={yanked} gets the yanked version all the same"
            ));
        }
        parts.push(
            match (self.prereleases.first(), self.available.is_empty()) {
                (Some(prerelease), _) => format!("only prereleases match: try {name}:{prerelease}"),
                (None, true) => "no version is published".to_owned(),
                (None, false) => format!("published: {}", some_of(self.available.iter())),
            },
        );
        parts.join("; ")
    }
}

/// One sentence on a name that the registry lacks.
pub(crate) fn no_type(name: &str, nearest: Option<&str>) -> String {
    match nearest {
        Some(nearest) => format!("there is no type {name}; did you mean {nearest}?"),
        None => format!("there is no type {name}"),
    }
}

/// The first few of `items`, and how many more there are.
pub(crate) fn some_of<T: fmt::Display>(items: impl ExactSizeIterator<Item = T>) -> String {
    let total = items.len();
    some_of_many(items, total)
}

/// As [`some_of`], where `items` are only the first of `total`.
pub(crate) fn some_of_many<T: fmt::Display>(
    items: impl Iterator<Item = T>,
    total: usize,
) -> String {
    const SHOWN: usize = 8;
    let more = total.saturating_sub(SHOWN);
    let shown: Vec<String> = items.take(SHOWN).map(|item| item.to_string()).collect();
    match more {
        0 => shown.join(", "),
        _ => format!("{} and {more} more", shown.join(", ")),
    }
}
