//! An upstream's response, and the message for one that is not a success.

use anyhow::{Result, anyhow};
use charthouse_core::{limits, redact, shorten};
use ureq::http::Response;
use url::{Position, Url};

use super::{bearer::api_host, retry};

/// The last response to a request, after any retries and redirects.
pub(super) struct Download {
    /// The URL that was first requested.
    pub(super) url: Url,
    /// The URL that answered.
    pub(super) final_url: Url,
    /// The body is `None` if it is over `limit`, or if the status is not 200.
    pub(super) response: Response<Option<Vec<u8>>>,
    pub(super) limit: usize,
    /// Where the credentials came from, if any were sent to `final_url`.
    pub(super) login_source: Option<String>,
    /// The host in `CHARTHOUSE_UPSTREAM_HOST`, if the variables are set.
    pub(super) variables_host: Option<String>,
    /// The command that stores credentials for this kind of upstream.
    pub(super) login_command: &'static str,
}

impl Download {
    pub(super) fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    /// Returns the body. Fails unless the status is 200 and the body is within the limit.
    pub(super) fn into_body(mut self) -> Result<Vec<u8>> {
        self.response.body_mut().take().ok_or_else(|| self.error())
    }

    fn login_advice(&self) -> String {
        let (needed, command) = (host(&self.final_url), self.login_command);
        match &self.variables_host {
            None => format!("; if it is private, run `{command}`, or set CHARTHOUSE_UPSTREAM_HOST, _USERNAME and _PASSWORD"),
            Some(named) if is_same_host(named, needed) => "; the CHARTHOUSE_UPSTREAM variables were not sent, so use https://, or pass --plain-http".to_owned(),
            Some(named) => format!(
                "; CHARTHOUSE_UPSTREAM_HOST names {}, so if it is private, set that to {needed}, or run `{command}`",
                shorten(&redact(named), 200)
            ),
        }
    }

    fn error(&self) -> anyhow::Error {
        let (mut location, status) = (display_url(&self.url), self.status());
        if self.final_url.origin() != self.url.origin() {
            location = format!("{location}, redirected to {},", host(&self.final_url));
        }
        let detail = match (
            status,
            &self.login_source,
            retry::asked_wait(&self.response),
        ) {
            (200, ..) => {
                let limit = limits::format_size(self.limit);
                return anyhow!("{location} is over the limit of {limit}");
            }
            (401 | 403, Some(source), _) => {
                format!(" to the credentials from {source}; check them, and the address")
            }
            (401 | 403, None, _) => self.login_advice(),
            (407, ..) => "; put the proxy's user and password in HTTP_PROXY".to_owned(),
            (.., Some(wait)) if wait > retry::MAX_WAIT => {
                format!(
                    ", and asks to wait {} seconds; try again then",
                    wait.as_secs()
                )
            }
            (429, ..) => {
                ", because it limits requests; try again later, log in, or use a mirror".to_owned()
            }
            _ if retry::is_transient_status(status) => "; try again later".to_owned(),
            _ => String::new(),
        };
        anyhow!("download failed: {location} answered {status}{detail}")
    }
}

/// Returns the host of `url`, with the port unless it is the default.
pub(super) fn host(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

pub(super) fn is_same_host(one: &str, other: &str) -> bool {
    api_host(one).eq_ignore_ascii_case(api_host(other))
}

/// Formats `url` for a message, without the parts that may be secret.
pub(super) fn display_url(url: &Url) -> String {
    // The path is added afterwards, because an `@` in it would be taken for the end of a password.
    let origin = redact(&url[..Position::BeforePath]);
    shorten(&format!("{origin}{}", url.path()), 200)
}
