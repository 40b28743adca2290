//! Reads the repositories that `helm repo add` stored, and finds Helm's other settings.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result};
use rustls::{
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use serde::Deserialize;
use ureq::tls::{ClientCert, PrivateKey, RootCerts};
use url::Url;

use super::{
    login::{Login, Secret},
    mirrors::path_under,
};
use crate::sys::net::{crypto_provider, read_certificates};

/// One entry of `repositories.yaml`. Helm writes an empty string for a field that is not set.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct AddedRepository {
    pub(super) name: String,
    url: String,
    username: Option<String>,
    password: Option<String>,
    ca_file: Option<String>,
    cert_file: Option<String>,
    key_file: Option<String>,
}

static REPOSITORIES: LazyLock<Vec<AddedRepository>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        repositories: Option<Vec<AddedRepository>>,
    }
    let path = helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml");
    let file =
        path.and_then(|path| read_settings(&path, |text| serde_yaml::from_str::<File>(text).ok()));
    file.and_then(|file| file.repositories).unwrap_or_default()
});

/// Returns the URL of the repository that was added to Helm as `alias`.
pub(crate) fn helm_repository_url(alias: &str) -> Option<String> {
    let added = REPOSITORIES.iter().find(|added| added.name == alias)?;
    Some(added.url.clone())
}

impl AddedRepository {
    /// Returns the innermost repository that `url` is at or under, with the same scheme and port.
    pub(super) fn containing(url: &Url) -> Option<&'static Self> {
        let with_depth = |added: &'static Self| {
            let own = Url::parse(&added.url).ok()?;
            let path = own.path().trim_end_matches('/');
            path_under(url.path(), path).filter(|_| own.origin() == url.origin())?;
            Some((added, path.len()))
        };
        let candidates = REPOSITORIES.iter().filter_map(with_depth);
        let best = candidates.max_by_key(|(added, depth)| (*depth, added.login().is_some()));
        best.map(|(added, _)| added)
    }

    pub(super) fn login(&self) -> Option<Login> {
        let secret = Secret::password(filled(&self.username)?, filled(&self.password)?);
        Some(secret.found_in(format_args!("`helm repo add {}`", self.name)))
    }

    /// Returns the certificates to trust and the one to present, if the entry names either.
    pub(super) fn certificates(&self) -> Result<Option<(RootCerts, Option<ClientCert>)>> {
        let roots = filled(&self.ca_file).map(read_certificates).transpose()?;
        let own = (filled(&self.cert_file).zip(filled(&self.key_file)))
            .map(|(chain, key)| read_client_certificate(chain, key))
            .transpose()?;
        Ok(match roots {
            Some(roots) => Some((RootCerts::new_with_certs(&roots), own)),
            None => own.map(|own| (RootCerts::PlatformVerifier, Some(own))),
        })
    }
}

pub(super) fn filled(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

fn read_file(path: &str) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("can't read {path}"))
}

fn read_client_certificate(chain_path: &str, key_path: &str) -> Result<ClientCert> {
    let (chain, pem) = (read_certificates(chain_path)?, read_file(key_path)?);
    // ureq panics on a key that does not fit its certificate, so the pair is checked first.
    let checked_key = || {
        let chain = chain
            .iter()
            .map(|certificate| certificate.der().to_vec().into());
        let key = PrivateKeyDer::from_pem_slice(&pem).ok()?;
        CertifiedKey::from_der(chain.collect(), key, &crypto_provider()).ok()?;
        PrivateKey::from_pem(&pem).ok()
    };
    let key = checked_key()
        .with_context(|| format!("{key_path} does not have the key of {chain_path}"))?;
    Ok(ClientCert::new_with_certs(&chain, key))
}

pub(super) fn path_in(variable: &str) -> Option<PathBuf> {
    (env::var_os(variable).filter(|value| !value.is_empty())).map(PathBuf::from)
}

/// Returns the file that `variable` names, or else `default` in Helm's folder of settings.
pub(super) fn helm_file(variable: &str, default: &str) -> Option<PathBuf> {
    let in_home = if cfg!(target_os = "macos") {
        "Library/Preferences"
    } else {
        ".config"
    };
    let folder = || {
        let shared = path_in("XDG_CONFIG_HOME").or_else(|| Some(path_in("HOME")?.join(in_home)));
        path_in("HELM_CONFIG_HOME").or(shared.map(|shared| shared.join("helm")))
    };
    path_in(variable).or_else(|| Some(folder()?.join(default)))
}

/// Reads another program's settings. A damaged file only causes a warning, because a public chart
/// does not need it. The warning leaves out the parser's message, which may quote a password.
pub(super) fn read_settings<T>(path: &Path, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let reason = match fs::read_to_string(path) {
        Ok(text) => match text.trim_start_matches('\u{feff}') {
            text if text.trim().is_empty() => return None,
            text => match parse(text) {
                Some(settings) => return Some(settings),
                None => "it is malformed".to_owned(),
            },
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => error.to_string(),
    };
    tracing::warn!(
        "the credentials in {} are not used: {reason}; repair or remove the file",
        path.display()
    );
    None
}
