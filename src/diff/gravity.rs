//! How grave a change is, for sorting changes under titles and for failing on them.

use super::{Certainty, Change, Impact};

/// Impact and certainty as one scale, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Gravity {
    /// A proven break
    Breaking,
    /// A likely break
    Likely,
    /// A change that can't be decided
    Unknown,
    /// Something new
    Feature,
    #[value(skip)]
    Fix,
}

impl Gravity {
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
