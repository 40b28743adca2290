//! The configuration file that holds the user's named registries.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use url::Url;

use super::cache;
use crate::{
    registry::signing::PublicKey,
    sys::{
        disk::{self, TempFile},
        net::without_credentials,
    },
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) default: Option<String>,
    pub(crate) registries: BTreeMap<String, RegistryConfig>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RegistryConfig {
    pub(crate) location: String,
    pub(crate) token: Option<String>,
    /// The environment variable that holds the token.
    pub(crate) token_env: Option<String>,
    /// The keys of which one must have signed each version that is fetched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) keys: Vec<PublicKey>,
}

fn path() -> Option<PathBuf> {
    let default_path =
        || Some(cache::user_folder("XDG_CONFIG_HOME", ".config")?.join("registries.toml"));
    std::path::absolute(cache::path_from_env("CHARTHOUSE_CONFIG").or_else(default_path)?).ok()
}

impl Config {
    pub(crate) fn read() -> Result<Self> {
        let Some(path) = path() else {
            return Ok(Self::default());
        };
        let text = disk::none_if_missing(fs::read_to_string(&path));
        let Some(text) = text.with_context(|| format!("can't read {}", path.display()))? else {
            return Ok(Self::default());
        };
        // The parser's own message is not shown, because it quotes a line that may hold a token.
        toml::from_str(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            anyhow!(
                "{}:{}: this line is malformed; the file may contain `default`, and [registries.NAME] tables with `location`, `keys`, and `token` or `token-env`",
                path.display(),
                charthouse_syntax::text::position(&text, offset).line
            )
        })
    }

    /// Applies `change` to the file while holding a lock that excludes other processes.
    pub(crate) fn edit(change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let path = path().context("there is no home folder; set CHARTHOUSE_CONFIG")?;
        // Resolve a symbolic link, so that its target is replaced and the link is kept.
        let path = path.canonicalize().unwrap_or(path);
        let failed = || format!("can't write {}", path.display());
        fs::create_dir_all(disk::parent(&path)).with_context(failed)?;
        let lock = File::create(path.with_added_extension("lock")).with_context(failed)?;
        lock.lock().with_context(failed)?;
        let mut config = Self::read()?;
        change(&mut config)?;
        TempFile::private(disk::parent(&path), toml::to_string(&config)?.as_bytes())
            .and_then(|temporary| temporary.persist_durably(&path))
            .with_context(failed)
    }

    /// Returns the keys that are pinned for the registry that `text` names or locates. They apply
    /// to its URL with any credentials or fragment, and under every other name that has no keys.
    pub(super) fn pinned_keys(&self, text: &str) -> Vec<PublicKey> {
        let named = self.registries.get(text);
        if let Some(named) = named.filter(|named| !named.keys.is_empty()) {
            return named.keys.clone();
        }
        let address = |location: &str| {
            let mut url = Url::parse(location).ok()?;
            url.set_fragment(None);
            Some(
                without_credentials(&url)
                    .as_str()
                    .trim_end_matches('/')
                    .to_owned(),
            )
        };
        let wanted = address(named.map_or(text, |named| &named.location));
        (self.registries.values())
            .filter(|entry| wanted.is_some() && address(&entry.location) == wanted)
            .flat_map(|entry| entry.keys.clone())
            .collect()
    }

    pub(crate) fn named(&self, name: &str) -> Result<&RegistryConfig> {
        self.registries.get(name).with_context(|| {
            format!("no registry is named `{name}`; see `charthouse registry list`, and add it with `charthouse registry add`")
        })
    }
}
