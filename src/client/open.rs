//! Opens the registry at a location, and first fetches it into the cache if it is a git URL.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use charthouse_core::{Digest, redact};

use super::{
    Location, Registry, RemoteRegistry, cache, local::LocalRegistry, registry::AccessOptions,
};
use crate::registry::history::Mirror;

const FETCH_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) fn open(location: &str, access: &AccessOptions) -> Result<Box<dyn Registry>> {
    if let Location::Server(url) = Location::parse(location)? {
        Ok(Box::new(RemoteRegistry::new(url, access)?))
    } else {
        Ok(Box::new(open_local(location, access)?))
    }
}

pub(super) fn open_local(location: &str, access: &AccessOptions) -> Result<LocalRegistry> {
    let (url, folder) = match Location::parse(location)? {
        Location::Path(path) => return LocalRegistry::open(path),
        Location::Git { url, folder } => (url, folder),
        Location::Server(_) => bail!(
            "this command needs the registry's files, so it can't use a server; clone the registry, and pass its path or its git URL to --registry"
        ),
    };
    let cache = cache::folder().context("there is no home folder; set CHARTHOUSE_CACHE")?;
    let copy = cache.join(format!("git/{:.32}", Digest::of(&url)));
    let mirror = Mirror::new(&url, copy.clone())?;
    if !access.is_offline {
        mirror.update(folder, FETCH_TIMEOUT)?;
    }
    ensure!(
        mirror.is_fetched(),
        "{} is not cached; run the command once without --offline",
        redact(&url)
    );
    LocalRegistry::open(&copy.join(folder.trim_start_matches('/')))
        .with_context(|| format!("can't read {}", redact(location)))
}
