//! The server's TLS certificate, which is reloaded when it is renewed.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use super::reload;
use crate::sys::net::crypto_provider;

#[derive(Debug)]
struct ReloadingResolver(Arc<ArcSwap<CertifiedKey>>);

impl ResolvesServerCert for ReloadingResolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.load_full())
    }
}

/// Builds a TLS 1.2 and 1.3 configuration from the PEM files of a certificate chain and its key,
/// and reloads them when they change.
pub(crate) fn watch_certificate(chain: PathBuf, key: PathBuf) -> Result<ServerConfig> {
    let latest = reload::watch("TLS certificate", [chain, key], parse)?;
    Ok(
        ServerConfig::builder_with_provider(Arc::new(crypto_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(ReloadingResolver(latest))),
    )
}

/// Parses the chain and the key. The PEM reader's errors are dropped, because they quote the file.
fn parse(paths: &[PathBuf; 2], [chain, key]: &[Vec<u8>; 2]) -> Result<CertifiedKey> {
    let [chain_path, key_path] = paths.each_ref().map(|path| path.display());
    let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(chain)
        .map(Result::ok)
        .collect();
    let chain = chain.filter(|chain| !chain.is_empty()).with_context(|| {
        format!("{chain_path} has no certificate; give the chain in PEM format, starting with the server's own certificate")
    })?;
    let key = PrivateKeyDer::from_pem_slice(key).ok().with_context(|| {
        format!("{key_path} has no private key; give it in PEM, with no passphrase")
    })?;
    CertifiedKey::from_der(chain, key, &crypto_provider())
        .with_context(|| format!("{key_path} is not a usable key for {chain_path}"))
}
