//! The configuration that all outgoing HTTP requests share, and the TLS crypto provider.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use percent_encoding::percent_decode_str;
use rustls::CertificateError;
use ureq::{
    Agent,
    config::ConfigBuilder,
    tls::{RootCerts, TlsConfig},
    typestate::AgentScope,
};
use url::{Host, Url};

#[expect(deprecated, reason = "the other provider takes minutes to build")]
pub(crate) fn crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Returns the configuration for an HTTP agent. The agent trusts the system's root certificates,
/// and does not treat any HTTP status as an error.
pub(crate) fn agent_config(timeout: Duration) -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(crypto_provider()));
    Agent::config_builder()
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_global(Some(timeout))
        .user_agent(concat!("charthouse/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build())
}

/// Converts a failed request into an error that states its cause only once, and what to do next.
pub(crate) fn describe_error(error: ureq::Error) -> anyhow::Error {
    let tls_error = match &error {
        ureq::Error::Rustls(error) => Some(error),
        // rustls reports a failed handshake inside an I/O error.
        ureq::Error::Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    match tls_error {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            anyhow!("{error}; to trust a private CA, set SSL_CERT_FILE to its certificate")
        }
        Some(_) => anyhow!("{error}; check the URL and the server's certificate"),
        None => anyhow!("{error}; check the URL, your network, and that the server is running"),
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Decodes the user or the password of a URL. The error does not quote `text`, which is a secret.
pub(crate) fn decode_credential(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8().ok();
    let decoded = decoded.context("the URL's user or password is not UTF-8; write % as %25")?;
    Ok(decoded.into_owned())
}

pub(crate) fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    // Both calls fail only for a URL that can't have credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn only_an_unknown_issuer_gets_advice_about_a_private_ca() {
        let has_advice = |error| describe_error(error).to_string().contains("SSL_CERT_FILE");
        let in_handshake = |cause: CertificateError| {
            io::Error::new(io::ErrorKind::InvalidData, rustls::Error::from(cause)).into()
        };
        assert!(has_advice(in_handshake(CertificateError::UnknownIssuer)));
        assert!(!has_advice(in_handshake(CertificateError::Expired)));
        assert!(!has_advice(ureq::Error::BadUri("UnknownIssuer".to_owned())));
    }
}
