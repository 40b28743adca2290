//! The options of `publish`.

use std::{path::Path, time::Duration};

use crate::authoring::author::{AddOptions, VendorOptions};

pub(crate) struct PublishOptions {
    pub(crate) package: AddOptions,
    /// A value that replaces the chart's `appVersion`.
    pub(crate) app_version: Option<String>,
    /// The git URL of the registry's repository. It may contain credentials.
    pub(crate) url: String,
    /// The password for that URL.
    pub(crate) token: Option<String>,
    /// The registry's folder in the repository, without a slash at either end.
    pub(crate) root: String,
    /// The target branch, or `None` for the published branch.
    pub(crate) branch: Option<String>,
    /// Whether the commit goes to a new branch for review instead of the target branch.
    pub(crate) propose: bool,
    pub(crate) dry_run: bool,
    /// Text for the body of the commit's message.
    pub(crate) message: Option<String>,
    /// The time limit for each transfer, and for trying again.
    pub(crate) time_limit: Duration,
    /// Whether the check's report includes the file diffs against the previous version.
    pub(crate) patches: bool,
    /// How other publishers are reached, which is the same as for `vendor`.
    pub(crate) downloads: VendorOptions,
}

impl PublishOptions {
    /// Returns the package's folder, or `None` if the package is an archive.
    pub(super) fn folder(&self) -> Option<&Path> {
        Some(self.package.path.as_path()).filter(|path| path.is_dir())
    }
}
