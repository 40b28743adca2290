//! The configuration that all outgoing HTTP requests share, and the TLS crypto provider.

use std::{sync::Arc, time::Duration};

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

/// Converts a failed request into an error that states its cause only once, with advice if the
/// cause is an unknown certificate authority.
pub(crate) fn describe_error(error: ureq::Error) -> anyhow::Error {
    let reason = error.to_string();
    match reason.contains("UnknownIssuer") {
        true => {
            anyhow::anyhow!("{reason}; to trust a private CA, set SSL_CERT_FILE to its certificate")
        }
        false => anyhow::anyhow!(reason),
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

pub(crate) fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    // Both calls fail only for a URL that can't have credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url
}
