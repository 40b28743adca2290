//! Combines a version's admission with its `type.yaml` to give its state.

use charthouse_core::{State, Version};

use crate::registry::history::settings::TypeConfig;

/// What became of a version, apart from yanks.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Admitted,
    Withheld {
        /// Whether the only problem is that a dependency has not been vendored.
        needs_vendoring: bool,
    },
    /// The version was listed as removed, or embeds one that was.
    Removed,
}

/// A version's state, with the detail that resolution needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    pub(crate) state: State,
    /// Whether the version is withheld only until a dependency is vendored, and is not yanked.
    pub(crate) is_waiting: bool,
}

impl Status {
    pub(crate) fn new(version: &Version, outcome: Outcome, config: &TypeConfig) -> Self {
        let is_yanked = config.yanked.contains_key(version);
        let (state, is_waiting) = match outcome {
            Outcome::Admitted if is_yanked => (State::Yanked, false),
            Outcome::Admitted => (State::Published, false),
            Outcome::Withheld { needs_vendoring } => {
                (State::Withheld, needs_vendoring && !is_yanked)
            }
            Outcome::Removed => (State::Removed, false),
        };
        Self { state, is_waiting }
    }
}
