//! Finds the credentials that `helm registry login` and `docker login` stored. Both programs write
//! Docker's `config.json` format.

use std::{
    collections::BTreeMap,
    io::{Seek, Write},
    path::PathBuf,
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;

use super::{
    bearer::{DOCKER_HUB_API, api_host},
    helm_config::{filled, helm_file, path_in, read_settings},
    login::{Login, Secret},
    memo::Memo,
    mirrors::comparable,
};
use crate::sys::process;

/// The name under which Docker Hub's credentials are stored.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// A helper may wait for the user to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Entry>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

/// Helm's file, and then Docker's.
static CONFIGS: LazyLock<Vec<(PathBuf, Config)>> = LazyLock::new(|| {
    let docker = path_in("DOCKER_CONFIG").or_else(|| Some(path_in("HOME")?.join(".docker")));
    let paths = [
        helm_file("HELM_REGISTRY_CONFIG", "registry/config.json"),
        docker.map(|folder| folder.join("config.json")),
    ];
    let read = |path: PathBuf| {
        let config = read_settings(&path, |text| serde_json::from_str(text).ok())?;
        Some((path, config))
    };
    paths.into_iter().flatten().filter_map(read).collect()
});

/// Returns the stored credentials for the registry whose API is on `host`.
pub(super) fn stored_login(host: &str) -> Result<Option<Login>> {
    static LOGINS: LazyLock<Memo<Option<Login>>> = LazyLock::new(Memo::default);
    let find = || {
        Ok(CONFIGS.iter().find_map(|(path, config)| {
            let in_file = || {
                Some(
                    for_host(&config.auths, host)?
                        .1
                        .secret()?
                        .found_in(path.display()),
                )
            };
            config.ask_helper(host).or_else(in_file)
        }))
    };
    Ok(Option::clone(&*LOGINS.get(host, find)?))
}

/// Finds `host` among keys that may be written as URLs. The bare host is preferred.
fn for_host<'a, T>(
    by_key: &'a Option<BTreeMap<String, T>>,
    host: &str,
) -> Option<(&'a String, &'a T)> {
    let by_key = by_key.as_ref()?;
    let is_for_host = |key: &str| comparable(key).split('/').next().map(api_host) == Some(host);
    (by_key.get_key_value(host)).or_else(|| by_key.iter().find(|(key, _)| is_for_host(key)))
}

impl Config {
    fn ask_helper(&self, host: &str) -> Option<Login> {
        let own_helper = for_host(&self.cred_helpers, host);
        let name = own_helper
            .map(|(_, name)| name.as_str())
            .or(filled(&self.creds_store));
        let program = format!(
            "docker-credential-{}",
            name.filter(|name| !name.is_empty())?
        );
        let listed =
            (for_host(&self.auths, host).map(|(key, _)| key)).or(own_helper.map(|(key, _)| key));
        let default_key = if host == DOCKER_HUB_API {
            DOCKER_HUB_KEY
        } else {
            host
        };
        match run_helper(&program, listed.map_or(default_key, String::as_str)) {
            Ok(secret) => return Some(secret.found_in(program)),
            // A store fails in the same way when it has nothing for a host, which is normal unless
            // the file lists that host.
            Err(_) if listed.is_none() => {}
            Err(error) => tracing::warn!(
                "{program} gave no credentials for {host}: {error:#}; if they are needed, log in again"
            ),
        }
        None
    }
}

impl Entry {
    fn secret(&self) -> Option<Secret> {
        let encoded = || String::from_utf8(STANDARD.decode(filled(&self.auth)?).ok()?).ok();
        (filled(&self.identitytoken).map(|token| Secret::IdentityToken(token.to_owned())))
            .or_else(|| Some(Secret::AccessToken(filled(&self.registrytoken)?.to_owned())))
            .or_else(|| encoded().map(Secret::Password))
            .or_else(|| {
                Some(Secret::password(
                    filled(&self.username)?,
                    filled(&self.password)?,
                ))
            })
    }
}

/// Asks a credential helper about `server`. No error quotes what the helper wrote.
fn run_helper(program: &str, server: &str) -> Result<Secret> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let (mut input, output, errors) = (
        tempfile::tempfile()?,
        tempfile::tempfile()?,
        tempfile::tempfile()?,
    );
    input.write_all(server.as_bytes())?;
    input.rewind()?;
    let mut command = Command::new(program);
    let status = process::run_with_limits(
        command.arg("get").stdin(input),
        [&output, &errors],
        HELPER_TIMEOUT,
    );
    let status = status.context("it can't be run")?.ok();
    let status = status.context("it ran for too long, or wrote too much")?;
    ensure!(status.success(), "it ended with {status}");
    let answer = serde_json::from_slice::<Answer>(&process::read_output(&output)?).ok();
    let Answer { username, secret } = answer.context("its answer is malformed")?;
    ensure!(!secret.is_empty(), "its answer is empty");
    Ok(match username.as_str() {
        "<token>" => Secret::IdentityToken(secret),
        user => Secret::password(user, &secret),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_be_a_url_but_needs_the_same_host_and_port() {
        for (key, host, is_found) in [
            (DOCKER_HUB_KEY, DOCKER_HUB_API, true),
            ("docker.io", DOCKER_HUB_API, true),
            ("https://Registry.test/v2/", "registry.test", true),
            ("registry.test:5000", "registry.test", false),
            ("registry.test", "eu.registry.test", false),
        ] {
            let by_key = Some(BTreeMap::from([(key.to_owned(), ())]));
            assert_eq!(for_host(&by_key, host).is_some(), is_found, "{key} {host}");
        }
    }
}
