//! Reads an issuer's keys from where the configuration says they are.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use charthouse_syntax::text;
use serde::Deserialize;
use ureq::tls::RootCerts;
use url::Url;

use super::key_set::KeySet;
use crate::sys::net::{Client, Payload, follow_redirects, is_loopback, read_certificates};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;

/// Identities share keys only if their whole source is equal, because two Kubernetes clusters often
/// have the same issuer.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct KeySource {
    pub(super) issuer: String,
    pub(super) location: KeyLocation,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) token_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum KeyLocation {
    /// The URL of the issuer's discovery document, which has the URL of the keys.
    Discovery(Url),
    Url(Url),
    File(PathBuf),
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
}

impl KeySource {
    /// Reads the keys. The CA and the token are read each time too, because both get renewed.
    pub(super) fn load(&self) -> Result<KeySet> {
        let (place, bytes) = match &self.location {
            KeyLocation::File(path) => {
                let name = path.display().to_string();
                let bytes = fs::read(path).with_context(|| format!("can't read {name}"))?;
                (name, bytes)
            }
            KeyLocation::Url(url) => (url.to_string(), Downloader::new(self, url)?.get(url)?),
            KeyLocation::Discovery(url) => {
                let downloader = Downloader::new(self, url)?;
                let keys = keys_url(&self.issuer, url, &downloader.get(url)?)?;
                (keys.to_string(), downloader.get(&keys)?)
            }
        };
        KeySet::parse(&bytes).context(place)
    }
}

/// Returns the URL of the keys in the discovery document that came from `url`.
fn keys_url(issuer: &str, url: &Url, document: &[u8]) -> Result<Url> {
    let discovery: Discovery = (serde_json::from_slice(document).ok()).with_context(|| {
        format!("{url} is not an OpenID discovery document; check `issuer`, or set `jwksUri`")
    })?;
    ensure!(
        discovery.issuer == issuer,
        "{url} describes the issuer {:?}; write exactly that as `issuer`",
        discovery.issuer
    );
    // Only an issuer on this machine may point to this machine.
    let is_allowed = |keys: &Url| match (keys.scheme(), is_loopback(keys)) {
        ("https" | "http", true) => is_loopback(url),
        (scheme, _) => scheme == "https",
    };
    (Url::parse(&discovery.jwks_uri).ok().filter(is_allowed)).with_context(|| {
        format!(
            "{url} has its keys at {:?}, which is not an https URL of another machine; set `jwksUri`",
            discovery.jwks_uri
        )
    })
}

struct Downloader<'a> {
    client: Client,
    /// The URL in the configuration. The token is sent only to its origin.
    configured: &'a Url,
    authorization: Option<String>,
}

impl<'a> Downloader<'a> {
    fn new(source: &KeySource, configured: &'a Url) -> Result<Self> {
        let roots = match &source.ca_file {
            Some(path) => RootCerts::new_with_certs(&read_certificates(path)?),
            None => RootCerts::PlatformVerifier,
        };
        let authorization = source.token_file.as_ref().map(|path| {
            let read = || anyhow::Ok(format!("Bearer {}", text::decode(&fs::read(path)?)?.trim()));
            read().with_context(|| format!("can't read the token in {}", path.display()))
        });
        Ok(Self {
            client: Client::with_certificates(REQUEST_TIMEOUT, roots, None),
            configured,
            authorization: authorization.transpose()?,
        })
    }

    fn get(&self, url: &Url) -> Result<Vec<u8>> {
        let is_configured = url.origin() == self.configured.origin();
        let authorization = self.authorization.as_deref().filter(|_| is_configured);
        let headers = authorization.map(|value| ("Authorization", value));
        let failed = |error| anyhow!("{url}: {}", self.client.describe_error(url, error));
        let send = |next: &Url| {
            ensure!(
                next.origin() == url.origin(),
                "{url} redirects to another server, {}; if the keys are there, set `jwksUri`",
                next.origin().ascii_serialization()
            );
            (self.client.send(Payload::Get, next, headers.as_slice())).map_err(failed)
        };
        let mut response = follow_redirects(url, send, failed)?;
        match response.status().as_u16() {
            200 => {}
            status @ (401 | 403) if is_configured => {
                bail!("{url} answered {status}; set `tokenFile` to a token that may read it")
            }
            status @ (401 | 403) => bail!(
                "{url} answered {status}; set `jwksUri` and `tokenFile`, because a token is sent only to a configured server"
            ),
            status => bail!("{url} answered {status}; check the URL, and that the issuer is up"),
        }
        let body = response.body_mut().with_config().limit(MAX_DOCUMENT_BYTES);
        body.read_to_vec().map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_discovery_document_must_name_its_issuer_and_a_secure_url() {
        let (remote, local) = ("https://id.example.com", "http://127.0.0.1:1");
        for (issuer, described, keys, is_accepted) in [
            (remote, remote, "https://keys.example.com/jwks", true),
            (local, local, "http://127.0.0.1:2/jwks", true),
            (remote, local, "https://id.example.com/jwks", false),
            (remote, remote, "http://id.example.com/jwks", false),
            (remote, remote, "https://localhost/jwks", false),
            (local, local, "http://id.example.com/jwks", false),
            (local, local, "file:///keys.json", false),
        ] {
            let document = json!({"issuer": described, "jwks_uri": keys}).to_string();
            let found = keys_url(issuer, &issuer.parse().unwrap(), document.as_bytes());
            assert_eq!(found.is_ok(), is_accepted, "{issuer} {document}");
        }
    }
}
