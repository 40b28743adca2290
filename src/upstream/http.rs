//! Downloads. Redirects are followed here, so that each hop gets only the credentials meant for it.

use std::{env, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use ureq::{Agent, Body, http::Response};
use url::{Origin, Position, Url};

use crate::{
    domain::{limits, shorten},
    net::{self, is_loopback, without_credentials},
};

const TIMEOUT: Duration = Duration::from_secs(300);
const REDIRECTS: usize = 10;

/// How upstreams may be reached.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Access {
    /// Do without TLS for OCI registries and for CHARTHOUSE_UPSTREAM_PASSWORD
    #[arg(long)]
    pub(super) plain_http: bool,

    #[arg(from_global)]
    offline: bool,
}

/// A client for one upstream.
pub(super) struct Http {
    direct: Agent,
    proxied: Agent,
    access: Access,
    /// `None` for a folder, whose index may name any place.
    home: Option<Url>,
    /// From the upstream's URL: the `Authorization` header, and whom it is for.
    from_url: Option<(Origin, String)>,
    /// From the environment: the host, and the header.
    from_env: Option<(String, String)>,
}

impl Http {
    /// Takes any credentials out of `home`.
    pub(super) fn new(mut home: Option<&mut Url>, access: Access) -> Result<Self> {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let from_url = home.as_deref_mut().and_then(|url| {
            let (user, password) = (
                decode(url.username()),
                decode(url.password().unwrap_or_default()),
            );
            *url = without_credentials(url);
            (!user.is_empty() || !password.is_empty())
                .then(|| (url.origin(), basic(&user, &password)))
        });
        let variable = |name| {
            env::var(format!("CHARTHOUSE_UPSTREAM_{name}"))
                .ok()
                .filter(|it| !it.is_empty())
        };
        let from_env = match ["HOST", "USERNAME", "PASSWORD"].map(variable) {
            [_, None, None] => None,
            [Some(host), Some(user), Some(password)] => Some((host, basic(&user, &password))),
            _ => bail!("set all of CHARTHOUSE_UPSTREAM_HOST, _USERNAME and _PASSWORD, or none"),
        };
        let config = || net::config(TIMEOUT).max_redirects(0);
        Ok(Self {
            direct: config().proxy(None).build().into(),
            proxied: config().build().into(),
            access,
            home: home.cloned(),
            from_url,
            from_env,
        })
    }

    fn credentials(&self, url: &Url) -> Option<&String> {
        let is_private = url.scheme() == "https" || is_loopback(url) || self.access.plain_http;
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let from_url = self
            .from_url
            .as_ref()
            .filter(|(origin, _)| *origin == url.origin());
        let from_env = self
            .from_env
            .as_ref()
            .filter(|(it, _)| is_private && it.eq_ignore_ascii_case(host));
        from_url.map(|(_, it)| it).or(from_env.map(|(_, it)| it))
    }

    /// The answer at the end of any redirects. `token` goes only to the origin of `first`.
    pub(super) fn get(
        &self,
        first: &Url,
        accept: &str,
        token: Option<&str>,
    ) -> Result<Response<Body>> {
        ensure!(
            !self.access.offline,
            "this downloads {}; run it without --offline",
            shown(first)
        );
        let mut url = first.clone();
        for _ in 0..=REDIRECTS {
            url = without_credentials(&url);
            let place = shown(&url);
            ensure!(
                matches!(url.scheme(), "http" | "https"),
                "{place} is not an HTTP address"
            );
            ensure!(
                !is_loopback(&url) || self.home.as_ref().is_none_or(is_loopback),
                "the repository points at {place}, which is on this machine"
            );
            ensure!(
                url.scheme() == "https" || first.scheme() == "http" || self.access.plain_http,
                "the repository redirects to {place}, without TLS; pass --plain-http to allow that"
            );
            let agent = if is_loopback(&url) {
                &self.direct
            } else {
                &self.proxied
            };
            let mut request = agent.get(url.as_str()).header("Accept", accept);
            let bearer = token
                .filter(|_| url.origin() == first.origin())
                .map(|it| format!("Bearer {it}"));
            if let Some(header) = bearer.as_ref().or(self.credentials(&url)) {
                request = request.header("Authorization", header);
            }
            let answer = request
                .call()
                .map_err(net::explain)
                .with_context(|| format!("download failed: {place}"))?;
            match header(&answer, "Location").filter(|_| answer.status().is_redirection()) {
                Some(next) => {
                    url = url
                        .join(next)
                        .with_context(|| format!("{place} redirects to no URL"))?
                }
                None => return Ok(answer),
            }
        }
        bail!("download failed: {} redirects without end", shown(first))
    }
}

pub(super) fn header<'a>(answer: &'a Response<Body>, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

/// The body of a successful answer from `url`.
pub(super) fn body(url: &Url, mut answer: Response<Body>, limit: usize) -> Result<Vec<u8>> {
    let place = shown(url);
    match answer.status().as_u16() {
        200 => {}
        status @ (401 | 403) => bail!(
            "download failed: {place} answered {status}; if it is private, set CHARTHOUSE_UPSTREAM_HOST, _USERNAME and _PASSWORD"
        ),
        status => bail!("download failed: {place} answered {status}"),
    }
    match answer
        .body_mut()
        .with_config()
        .limit(limit as u64 + 1)
        .read_to_vec()
    {
        Err(ureq::Error::BodyExceedsLimit(_)) => {
            bail!("{place} is over the limit of {}", limits::size(limit))
        }
        read => read.with_context(|| format!("download failed: {place}")),
    }
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

/// `url` without the parts that may be secret.
fn shown(url: &Url) -> String {
    let rest = &url[Position::BeforeHost..Position::AfterPath];
    shorten(&format!("{}://{rest}", url.scheme()), 200)
}
