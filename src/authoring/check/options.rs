//! The options of a check.

use indicatif::ProgressBar;

use crate::analysis::render::RenderSettings;

/// The options of a check.
#[derive(Clone, Debug, Default)]
pub(crate) struct CheckOptions {
    pub(crate) base: Option<String>,
    /// The revision to merge, or `None` for the work tree.
    pub(crate) head: Option<String>,
    /// The name of the published branch.
    pub(crate) branch: Option<String>,
    /// Whether the head replaces the base, as in a push, instead of being merged into it.
    pub(crate) push: bool,
    /// Whether to check every version instead of only the new ones.
    pub(crate) all: bool,
    /// Whether rules may contact other servers.
    pub(crate) online: bool,
    /// Whether the report includes each new version's file diffs against the previous version.
    pub(crate) patches: bool,
    /// How to render the new versions, or `None` to skip rendering.
    pub(crate) render: Option<RenderOptions>,
    /// Counts the versions, if all of them have to be validated.
    pub(crate) progress: Option<ProgressBar>,
}

/// The options of `--render`.
#[derive(Clone, Debug)]
pub(crate) struct RenderOptions {
    pub(crate) options: RenderSettings,
    pub(crate) dependents: bool,
}
