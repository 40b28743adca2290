//! Asking a registry questions, wherever it is.

mod cache;
mod config;
mod fetch;
mod local;
mod location;
mod lock;
mod operand;
mod registries;
mod remote;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
pub(crate) use cache::user_folder;
pub(crate) use config::{Config, Named};
pub(crate) use fetch::Plan;
pub(crate) use local::Local;
pub(crate) use location::Location;
pub(crate) use lock::Lock;
pub(crate) use operand::Operand;
pub(crate) use registries::Registries;
pub(crate) use remote::Remote;

use crate::{
    api::{
        Filter, ModelFilter, ModelList, Resolution, SearchResults, TypeDetail, TypeList,
        VersionDetail,
    },
    domain::{Digest, Name, Reference, State, VersionId},
    history::{Mirror, redact},
};

/// A registry. A question that it refuses fails with an [`crate::api::Problem`].
pub(crate) trait Registry {
    /// Whether `prefix` is its own name, or one of its URLs.
    fn is_called(&self, _prefix: &str) -> bool {
        false
    }
    fn resolve_quietly(&self, reference: &Reference) -> Result<Resolution>;
    /// Warns if a higher version was skipped that its owners have not taken back.
    fn resolve(&self, reference: &Reference) -> Result<Resolution> {
        let found = self.resolve_quietly(reference)?;
        if found.skipped.iter().any(|it| it.state == State::Withheld) {
            let (name, version, skipped) = (&found.name, &found.version, found.skipped_in_words());
            tracing::warn!(
                "{reference} is {name}:{version}, after skipping {skipped}; `charthouse list {name}` says why"
            );
        }
        Ok(found)
    }
    fn resolve_exactly(&self, id: &VersionId) -> Result<Resolution> {
        self.resolve(&format!("{}:={}", id.name, id.version).parse()?)
    }
    fn types(&self, filter: &Filter) -> Result<TypeList>;
    fn search(&self, words: &str, filter: &Filter) -> Result<SearchResults>;
    fn type_detail(&self, name: &Name) -> Result<TypeDetail>;
    fn version_detail(&self, id: &VersionId) -> Result<VersionDetail>;
    /// The `.tgz` of a version, verified against its digest.
    fn archive(&self, id: &VersionId) -> Result<bytes::Bytes>;
    /// The bundle of `references`. [`crate::bundle::Bundle`] verifies it.
    fn bundle(&self, references: &[Reference]) -> Result<Vec<u8>>;
    fn models(&self, id: &VersionId, filter: &ModelFilter) -> Result<ModelList>;
}

const LONGEST_FETCH: Duration = Duration::from_secs(600);

/// How a registry may be reached.
struct Access {
    token: Option<String>,
    is_offline: bool,
}

fn open(location: &str, access: &Access) -> Result<Box<dyn Registry>> {
    if let Location::Server(url) = Location::parse(location)? {
        Ok(Box::new(Remote::new(url, access)?))
    } else {
        Ok(Box::new(open_local(location, access)?))
    }
}

fn open_local(location: &str, access: &Access) -> Result<Local> {
    let (url, folder) = match Location::parse(location)? {
        Location::Path(path) => return Local::open(path),
        Location::Git { url, folder } => (url, folder),
        Location::Server(_) => bail!(
            "this command reads a registry's files; clone it, and pass its path or its git URL to --registry"
        ),
    };
    let cache = cache::folder().context("there is no home folder; set CHARTHOUSE_CACHE")?;
    let copy = cache.join(format!("git/{:.32}", Digest::of(&url)));
    let mirror = Mirror::new(&url, copy.clone())?;
    if !access.is_offline {
        mirror.update(folder, LONGEST_FETCH)?;
    }
    ensure!(
        mirror.is_fetched(),
        "{} is not cached; run this once without --offline",
        redact(&url)
    );
    Local::open(&copy.join(folder.trim_start_matches('/')))
        .with_context(|| format!("can't read {}", redact(location)))
}
