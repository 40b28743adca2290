//! Downloads from an upstream over HTTP. Redirects are followed manually, so that each host only
//! receives the credentials meant for it.

use std::{env, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::{limits, shorten};
use ureq::{Agent, Body, http::Response};
use url::{Origin, Position, Url};

use super::mirrors::Mirrors;
use crate::sys::net::{self, is_loopback, without_credentials};

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 10;

/// The options for connecting to upstream repositories.
#[derive(Clone)]
pub(crate) struct UpstreamOptions {
    /// Whether OCI registries use plain HTTP, and passwords may be sent without TLS.
    pub(crate) plain_http: bool,
    /// Whether every download fails without contacting the upstream.
    pub(crate) offline: bool,
    pub(crate) mirrors: Mirrors,
}

/// An HTTP client for one upstream.
#[derive(Clone)]
pub(super) struct HttpClient {
    direct: Agent,
    proxied: Agent,
    options: UpstreamOptions,
    /// The upstream's URL. It is `None` for a local folder, whose index may point to any host.
    base_url: Option<Url>,
    /// The credentials from the upstream's URL: their origin, and the `Authorization` header.
    from_url: Option<(Origin, String)>,
    /// The credentials from the environment: their host, and the `Authorization` header.
    from_env: Option<(String, String)>,
}

impl HttpClient {
    pub(super) fn new(options: UpstreamOptions) -> Result<Self> {
        let variable = |name| {
            env::var(format!("CHARTHOUSE_UPSTREAM_{name}"))
                .ok()
                .filter(|value| !value.is_empty())
        };
        let from_env = match ["HOST", "USERNAME", "PASSWORD"].map(variable) {
            [_, None, None] => None,
            [Some(host), Some(user), Some(password)] => Some((host, basic_auth(&user, &password))),
            _ => bail!("set all of CHARTHOUSE_UPSTREAM_HOST, _USERNAME and _PASSWORD, or none"),
        };
        let config = || net::agent_config(TIMEOUT).max_redirects(0);
        Ok(Self {
            direct: config().proxy(None).build().into(),
            proxied: config().build().into(),
            options,
            base_url: None,
            from_url: None,
            from_env,
        })
    }

    /// Parses an address that the user chose, and returns a client for it. Any credentials move
    /// from the address into that client.
    pub(super) fn for_address(&self, address: &str) -> Result<(Url, Self)> {
        // The error does not quote the URL, because it may contain a password.
        let url = Url::parse(address).context("the repository's URL is not valid")?;
        let user = net::decode_credential(url.username())?;
        let password = net::decode_credential(url.password().unwrap_or_default())?;
        let url = without_credentials(&url);
        let base_url = match url.scheme() {
            "oci" => registry_url(&url, self.options.plain_http)?,
            _ => url.clone(),
        };
        let from_url = (!user.is_empty() || !password.is_empty())
            .then(|| (base_url.origin(), basic_auth(&user, &password)));
        let client = Self {
            from_url: from_url.or_else(|| self.from_url.clone()),
            base_url: Some(base_url),
            ..self.clone()
        };
        Ok((url, client))
    }

    pub(super) fn options(&self) -> &UpstreamOptions {
        &self.options
    }

    /// Returns a client that applies no mirrors.
    pub(super) fn without_mirrors(mut self) -> Self {
        self.options.mirrors = Mirrors::default();
        self
    }

    fn credentials(&self, url: &Url) -> Option<&String> {
        let may_send_password =
            url.scheme() == "https" || is_loopback(url) || self.options.plain_http;
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let from_url = self
            .from_url
            .as_ref()
            .filter(|(origin, _)| *origin == url.origin());
        let from_env = self
            .from_env
            .as_ref()
            .filter(|(env_host, _)| may_send_password && env_host.eq_ignore_ascii_case(host));
        from_url
            .map(|(_, header)| header)
            .or(from_env.map(|(_, header)| header))
    }

    /// Sends a GET request, follows redirects, and returns the final response. `token` is only sent
    /// to the origin of `first`.
    pub(super) fn get(
        &self,
        first: &Url,
        accept: &str,
        token: Option<&str>,
    ) -> Result<Response<Body>> {
        ensure!(
            !self.options.offline,
            "this downloads {}; run it without --offline",
            display_url(first)
        );
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            url = without_credentials(&url);
            let location = display_url(&url);
            ensure!(
                matches!(url.scheme(), "http" | "https"),
                "{location} is not an HTTP address"
            );
            ensure!(
                !is_loopback(&url) || self.base_url.as_ref().is_none_or(is_loopback),
                "the repository points at {location}, which is on this machine"
            );
            ensure!(
                url.scheme() == "https" || first.scheme() == "http" || self.options.plain_http,
                "the repository redirects to {location}, without TLS; pass --plain-http to allow that"
            );
            let agent = if is_loopback(&url) {
                &self.direct
            } else {
                &self.proxied
            };
            let mut request = agent.get(url.as_str()).header("Accept", accept);
            let bearer = token
                .filter(|_| url.origin() == first.origin())
                .map(|token| format!("Bearer {token}"));
            if let Some(header) = bearer.as_ref().or(self.credentials(&url)) {
                request = request.header("Authorization", header);
            }
            let response = request
                .call()
                .map_err(net::describe_error)
                .with_context(|| format!("download failed: {location}"))?;
            match header(&response, "Location").filter(|_| response.status().is_redirection()) {
                Some(next) => {
                    url = url
                        .join(next)
                        .with_context(|| format!("{location} redirects to an invalid URL"))?
                }
                None => return Ok(response),
            }
        }
        bail!(
            "download failed: {} redirects too many times",
            display_url(first)
        )
    }
}

/// Returns the HTTP URL of the registry at an `oci://` address.
pub(super) fn registry_url(address: &Url, is_plain_http: bool) -> Result<Url> {
    let rest = &address[Position::BeforeHost..Position::AfterPath];
    let url_for = |scheme| {
        Url::parse(&format!("{scheme}://{rest}")).context("the repository's URL is not valid")
    };
    let is_plain = is_plain_http || is_loopback(&url_for("https")?);
    url_for(if is_plain { "http" } else { "https" })
}

pub(super) fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Reads the body of a response from `url`. Fails unless the status is 200 and the body is within
/// `limit`.
pub(super) fn body(url: &Url, mut response: Response<Body>, limit: usize) -> Result<Vec<u8>> {
    let location = display_url(url);
    match response.status().as_u16() {
        200 => {}
        status @ (401 | 403) => bail!(
            "download failed: {location} answered {status}; if it is private, set CHARTHOUSE_UPSTREAM_HOST, _USERNAME and _PASSWORD"
        ),
        status => bail!("download failed: {location} answered {status}"),
    }
    match response
        .body_mut()
        .with_config()
        .limit(limit as u64 + 1)
        .read_to_vec()
    {
        Err(ureq::Error::BodyExceedsLimit(_)) => {
            bail!(
                "{location} is over the limit of {}",
                limits::format_size(limit)
            )
        }
        read => read.with_context(|| format!("download failed: {location}")),
    }
}

fn basic_auth(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

/// Formats `url` for a message, without the parts that may be secret.
pub(super) fn display_url(url: &Url) -> String {
    let rest = &url[Position::BeforeHost..Position::AfterPath];
    shorten(&format!("{}://{rest}", url.scheme()), 200)
}
