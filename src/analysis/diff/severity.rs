//! The severity of a change, which groups changes under headings and is the threshold of
//! `--fail-on`.

use super::{Certainty, Change, Impact};

/// Impact and certainty combined into one scale, from most to least severe.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Severity {
    /// A change that is proven to break users.
    Breaking,
    /// A change that is likely to break users.
    Likely,
    /// A change whose impact can't be determined.
    Unknown,
    /// A backward-compatible addition.
    Feature,
    /// A change that users need not know about.
    Fix,
}

impl Severity {
    pub(crate) fn of(change: &Change) -> Self {
        match (change.impact, change.certainty) {
            (Impact::Breaking, Certainty::Proven) => Self::Breaking,
            (Impact::Breaking, Certainty::Likely) => Self::Likely,
            (Impact::Unknown, _) => Self::Unknown,
            (Impact::Feature, _) => Self::Feature,
            (Impact::Fix, _) => Self::Fix,
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Breaking => "Breaking",
            Self::Likely => "Likely breaking",
            Self::Unknown => "Unknown",
            Self::Feature => "Feature",
            Self::Fix => "Fix",
        }
    }
}
