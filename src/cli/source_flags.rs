//! The flags that `serve` and `verify` share to select a git repository and branch.

use std::time::Duration;

use anyhow::Result;

use crate::{
    client::Location,
    registry::history::{BranchChoice, Mirror, Remote, Source},
    sys::disk::TempFolder,
};

#[derive(Clone, clap::Args)]
pub(super) struct SourceFlags {
    /// The registry's repository: a git URL, a local repository (bare or not), or a folder inside
    /// one
    #[arg(env = "CHARTHOUSE_SOURCE", hide_env_values = true, default_value = ".")]
    pub(super) source: String,

    /// The branch to publish [default: the branch that the data folder follows, or else the
    /// repository's default branch]
    #[arg(long, env = "CHARTHOUSE_BRANCH")]
    pub(super) branch: Option<String>,

    /// The time limit for one git fetch from a URL
    #[arg(long, env = "CHARTHOUSE_FETCH_TIMEOUT", value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    fetch_timeout: u32,
}

impl SourceFlags {
    pub(super) fn is_remote(&self) -> Result<bool> {
        Ok(!matches!(Location::parse(&self.source)?, Location::Path(_)))
    }

    /// Opens the source at `--branch`, or else at `default_branch`. For a URL, also returns the
    /// temporary folder that it is fetched into, which must outlive the source.
    pub(super) fn open(
        &self,
        default_branch: BranchChoice,
    ) -> Result<(Source, Option<TempFolder>)> {
        let choice = self
            .branch
            .clone()
            .map_or(default_branch, BranchChoice::Named);
        let (url, folder) = match Location::parse(&self.source)? {
            Location::Path(path) => return Ok((Source::git(path, &choice)?, None)),
            Location::Git { url, folder } => (url, folder),
            Location::Server(url) => (url.to_owned(), ""),
        };
        // The mirror is kept out of the data folder, because git's objects would retain a secret
        // after its version was removed.
        let copy = TempFolder::new()?;
        let mirror = Mirror::new(&url, copy.path().join("git"))?;
        let limit = Duration::from_secs(self.fetch_timeout.into());
        let remote = Remote::new(mirror, folder, &choice, limit);
        Ok((Source::Remote(remote.into()), Some(copy)))
    }
}
