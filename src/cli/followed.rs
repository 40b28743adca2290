//! The flags that say which repository a server follows.

use std::time::Duration;

use anyhow::Result;

use crate::{
    client::Location,
    disk::Scratch,
    history::{BranchChoice, Mirror, Remote, Source},
};

#[derive(clap::Args)]
pub(super) struct SourceFlags {
    /// A git URL, a repository (bare or not), or a folder in one
    #[arg(env = "CHARTHOUSE_SOURCE", hide_env_values = true, default_value = ".")]
    pub(super) source: String,

    /// The branch that is published [default: the data folder's, or else the repository's default branch]
    #[arg(long, env = "CHARTHOUSE_BRANCH")]
    pub(super) branch: Option<String>,

    /// How long one fetch from a URL may take
    #[arg(long, env = "CHARTHOUSE_FETCH_TIMEOUT", value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    fetch_timeout: u32,
}

impl SourceFlags {
    pub(super) fn is_remote(&self) -> Result<bool> {
        Ok(!matches!(Location::parse(&self.source)?, Location::Path(_)))
    }

    /// The branch, and for a URL the folder that it is fetched into, which has to outlive it.
    /// `unless_named` applies without `--branch`.
    pub(super) fn open(&self, unless_named: BranchChoice) -> Result<(Source, Option<Scratch>)> {
        let choice = self
            .branch
            .clone()
            .map_or(unless_named, BranchChoice::Named);
        let (url, folder) = match Location::parse(&self.source)? {
            Location::Path(path) => return Ok((Source::git(path, &choice)?, None)),
            Location::Git { url, folder } => (url, folder),
            Location::Server(url) => (url.to_owned(), ""),
        };
        // Not in the data folder, where git's objects would keep a secret that was removed.
        let copy = Scratch::new()?;
        let mirror = Mirror::new(&url, copy.path().join("git"))?;
        let limit = Duration::from_secs(self.fetch_timeout.into());
        let remote = Remote::new(mirror, folder, &choice, limit);
        Ok((Source::Remote(remote.into()), Some(copy)))
    }
}
