//! Decides which branch is published, and whether the change targets that branch.

use crate::registry::history::settings::SETTINGS_FILE;

/// The published branch, and how it was determined.
pub(super) enum PublishedBranch {
    /// The branch that `--branch` or the settings name.
    Named(String),
    /// The repository's default branch, which applies when no branch is named.
    Default(String),
    Unknown,
}

/// The branch that a change targets, together with the published branch.
pub(super) struct Destination {
    pub(super) published: PublishedBranch,
    /// The branch that the change is merged into or pushed to, if it is known.
    pub(super) target: Option<String>,
    pub(super) is_push: bool,
}

impl PublishedBranch {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) | Self::Default(name) => Some(name),
            Self::Unknown => None,
        }
    }
}

impl Destination {
    /// Returns the target branch and the published branch if both are known and they differ.
    fn differing_branches(&self) -> Option<(&str, &str)> {
        let both = self.target.as_deref().zip(self.published.name());
        both.filter(|(target, published)| target != published)
    }

    fn is_ambiguous(&self) -> bool {
        self.is_push && matches!(self.published, PublishedBranch::Default(_))
    }

    pub(super) fn published(&self) -> Option<&str> {
        self.published.name()
    }

    pub(super) fn publishes(&self) -> bool {
        self.differing_branches().is_none() || self.is_ambiguous()
    }

    pub(super) fn note(&self) -> Option<String> {
        let (target, published) = self.differing_branches()?;
        let prefix = format!("This change publishes nothing: it targets `{target}`, and");
        Some(match self.published {
            _ if self.is_ambiguous() => format!(
                "No setting says whether `{target}` or the default branch `{published}` is published, so this push is checked as if `{target}` were published. Set `branch` in {SETTINGS_FILE}."
            ),
            PublishedBranch::Default(_) => format!(
                "{prefix} the default branch `{published}` is published. If that is wrong, set `branch` in {SETTINGS_FILE}."
            ),
            _ => format!("{prefix} `{published}` is published."),
        })
    }
}
