//! Which branch is published, and whether the change goes there.

use crate::history::settings::SETTINGS_FILE;

/// The published branch.
pub(super) enum Published {
    /// By `--branch` or by the settings.
    Named(String),
    /// The repository's default branch, since nothing names one.
    Default(String),
    Unknown,
}

/// Where a change goes.
pub(super) struct Destination {
    pub(super) published: Published,
    /// The branch that it is merged into or pushed to, if that is known.
    pub(super) target: Option<String>,
    pub(super) is_push: bool,
}

impl Published {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) | Self::Default(name) => Some(name),
            Self::Unknown => None,
        }
    }
}

impl Destination {
    /// The target and the published branch, if they are known to differ.
    fn elsewhere(&self) -> Option<(&str, &str)> {
        let both = self.target.as_deref().zip(self.published.name());
        both.filter(|(target, published)| target != published)
    }

    fn is_in_doubt(&self) -> bool {
        self.is_push && matches!(self.published, Published::Default(_))
    }

    pub(super) fn published(&self) -> Option<&str> {
        self.published.name()
    }

    pub(super) fn publishes(&self) -> bool {
        self.elsewhere().is_none() || self.is_in_doubt()
    }

    pub(super) fn note(&self) -> Option<String> {
        let (target, published) = self.elsewhere()?;
        let fact = format!("This change publishes nothing: it goes to `{target}`, and");
        Some(match self.published {
            _ if self.is_in_doubt() => format!(
                "Nothing says whether `{target}` or the default branch `{published}` is published, so this push is judged as if `{target}` were. Set `branch` in {SETTINGS_FILE}."
            ),
            Published::Default(_) => format!(
                "{fact} the default branch `{published}` is published. If that is wrong, set `branch` in {SETTINGS_FILE}."
            ),
            _ => format!("{fact} `{published}` is published."),
        })
    }
}
