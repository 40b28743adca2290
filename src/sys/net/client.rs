//! The client that sends every outgoing HTTP request.

use std::{collections::HashMap, env, sync::Arc, time::Duration};

use anyhow::anyhow;
use parking_lot::Mutex;
use rustls::CertificateError;
use ureq::{
    Agent, Body,
    config::ConfigBuilder,
    http::{Request, Response},
    tls::{ClientCert, RootCerts, TlsConfig},
    typestate::AgentScope,
};
use url::Url;

use super::proxy::ProxySettings;

const MAX_REDIRECTS: usize = 10;

#[expect(deprecated, reason = "the other provider takes minutes to build")]
pub(crate) fn crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub(super) fn tls_config(roots: RootCerts, own: Option<ClientCert>) -> TlsConfig {
    TlsConfig::builder()
        .root_certs(roots)
        .client_cert(own)
        .unversioned_rustls_crypto_provider(Arc::new(crypto_provider()))
        .build()
}

pub(super) fn agent_config(tls: TlsConfig) -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(10)))
        .user_agent(concat!("charthouse/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls)
}

/// The method of a request, and its body if it has one.
#[derive(Clone, Copy)]
pub(crate) enum Payload<'a> {
    Get,
    Head,
    PostForm(&'a str),
}

/// Sends requests, each through the proxy for its URL. No HTTP status is treated as an error.
pub(crate) struct Client {
    timeout: Duration,
    tls: TlsConfig,
    proxies: ProxySettings,
    /// The agent for each proxy variable, and for direct requests. Each keeps its connections.
    agents: Mutex<HashMap<Option<&'static str>, Agent>>,
}

impl Client {
    /// Creates a client that trusts the system's root certificates.
    pub(crate) fn new(timeout: Duration) -> Self {
        Self::with_certificates(timeout, RootCerts::PlatformVerifier, None)
    }

    pub(crate) fn with_certificates(
        timeout: Duration,
        roots: RootCerts,
        own: Option<ClientCert>,
    ) -> Self {
        Self {
            timeout,
            tls: tls_config(roots, own),
            proxies: ProxySettings::read(|name| env::var(name).ok()),
            agents: Mutex::default(),
        }
    }

    /// Sends one request. It follows no redirect, because the next URL may need another proxy.
    pub(crate) fn send(
        &self,
        payload: Payload,
        url: &Url,
        headers: &[(&str, &str)],
    ) -> Result<Response<Body>, ureq::Error> {
        let agent = self.agent(url)?;
        let request = (headers.iter()).fold(
            Request::builder().uri(url.as_str()),
            |request, (name, value)| request.header(*name, *value),
        );
        match payload {
            Payload::Get => agent.run(request.method("GET").body(())?),
            Payload::Head => agent.run(request.method("HEAD").body(())?),
            Payload::PostForm(form) => {
                let request = request.header("Content-Type", "application/x-www-form-urlencoded");
                agent.run(request.method("POST").body(form)?)
            }
        }
    }

    fn agent(&self, url: &Url) -> Result<Agent, ureq::Error> {
        let proxy = self.proxies.choose(url);
        let key = proxy.as_ref().map(|proxy| proxy.variable);
        let mut agents = self.agents.lock();
        if let Some(agent) = agents.get(&key) {
            return Ok(agent.clone());
        }
        let config = agent_config(self.tls.clone())
            .timeout_global(Some(self.timeout))
            .proxy(proxy.map(|proxy| proxy.parse()).transpose()?);
        Ok(agents.entry(key).or_insert(config.build().into()).clone())
    }

    /// Converts a failed request for `url` into an error that states its cause only once, and what
    /// to do next.
    pub(crate) fn describe_error(&self, url: &Url, error: ureq::Error) -> anyhow::Error {
        describe_error(error, self.proxies.choose(url).map(|proxy| proxy.variable))
    }
}

/// Calls `send` with `first`, and then with each URL that a response redirects to. Returns the last
/// response. `redirect_error` converts the error for an endless or invalid redirect.
pub(crate) fn follow_redirects<B, E>(
    first: &Url,
    mut send: impl FnMut(&Url) -> Result<Response<B>, E>,
    redirect_error: impl FnOnce(ureq::Error) -> E,
) -> Result<Response<B>, E> {
    let mut url = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        let response = send(&url)?;
        let location = response.headers().get("Location");
        let Some(location) = location.filter(|_| response.status().is_redirection()) else {
            return Ok(response);
        };
        match (str::from_utf8(location.as_bytes()).ok()).and_then(|next| url.join(next).ok()) {
            Some(next) => url = next,
            None => return Err(redirect_error(ureq::Error::RedirectFailed)),
        }
    }
    Err(redirect_error(ureq::Error::TooManyRedirects))
}

pub(super) fn describe_error(error: ureq::Error, proxy_variable: Option<&str>) -> anyhow::Error {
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
        None => match proxy_variable {
            Some(variable) => anyhow!(
                "{error}; check the URL and the proxy in {variable}, or add the host to NO_PROXY"
            ),
            None => anyhow!("{error}; check the URL, your network, and that the server is running"),
        },
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn only_an_unknown_issuer_gets_advice_about_a_private_ca() {
        let has_advice = |error| {
            describe_error(error, None)
                .to_string()
                .contains("SSL_CERT_FILE")
        };
        let in_handshake = |cause: CertificateError| {
            io::Error::new(io::ErrorKind::InvalidData, rustls::Error::from(cause)).into()
        };
        assert!(has_advice(in_handshake(CertificateError::UnknownIssuer)));
        assert!(!has_advice(in_handshake(CertificateError::Expired)));
        assert!(!has_advice(ureq::Error::BadUri("UnknownIssuer".to_owned())));
    }
}
