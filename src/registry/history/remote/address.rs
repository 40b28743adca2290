//! Separates a git URL from the credentials in it.

use std::{fmt, process::Command};

use anyhow::{Context, Result, ensure};
use charthouse_core::{redact, redact_all};

use crate::sys::net::decode_credential;

/// A credential helper that reads from the environment, which is hidden from other users, unlike a
/// command line.
const CREDENTIAL_HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$CHARTHOUSE_GIT_USER" "$CHARTHOUSE_GIT_PASSWORD"; }; f"#;

/// Masking a shorter secret would garble messages, and the masked positions would reveal it.
const MIN_SECRET_LENGTH: usize = 4;

pub(in crate::registry::history) struct Address {
    /// The URL without its password, and for HTTP also without its user.
    url: String,
    login: Option<Login>,
    /// Each form of the credentials that a server might echo, longest first.
    secrets: Vec<String>,
}

struct Login {
    /// The scheme, host and port, so that a redirect to another host gets no credentials.
    origin: String,
    user: String,
    password: Option<String>,
}

impl Address {
    /// Parses a git URL. Errors never quote `text`, since it may contain a secret.
    pub(super) fn parse(text: &str) -> Result<Self> {
        const NO_PASSWORD: &str = "only an http(s):// URL takes a password; for SSH, use a key";
        let mut address = Self {
            url: text.to_owned(),
            login: None,
            secrets: Vec::new(),
        };
        let Some((scheme, rest)) = text.split_once("://") else {
            let user = text.split_once('@').map_or("", |(user, _)| user);
            ensure!(!user.contains(':'), NO_PASSWORD);
            return Ok(address);
        };
        let (login, host_and_path) = match rest.rsplit_once('@') {
            Some(parts) if !rest.starts_with('/') => parts,
            _ => ("", rest),
        };
        // Guessing where the host starts could send the password to the wrong host.
        ensure!(
            !login.contains(['/', '?', '#'])
                && !decode_credential(login)?.contains(char::is_control),
            "the URL's host is ambiguous; in a user or password, write / as %2F, ? as %3F and # as \
             %23, and leave out line breaks; after the host, write @ as %40"
        );
        let (user, password) = match login.split_once(':') {
            Some((user, password)) => (user, Some(password)),
            None => (login, None),
        };
        // Git passes the whole URL to a helper program, on a command line that all users can read.
        ensure!(
            scheme == "file" || !host_and_path.contains('?'),
            "a git URL can't have a query, since it would show on git's command line; give a token \
             as https://TOKEN@host/path or through a credential helper"
        );
        let mut secrets = Vec::from_iter(password);
        match scheme {
            "ssh" | "git" => ensure!(password.is_none(), NO_PASSWORD),
            _ if login.is_empty() => {}
            _ => {
                secrets.push(user);
                address.url = format!("{scheme}://{host_and_path}");
                address.login = Some(Login {
                    origin: origin(&address.url).unwrap_or_default(),
                    user: decode_credential(user)?,
                    password: password.map(decode_credential).transpose()?,
                });
            }
        }
        for secret in secrets {
            address
                .secrets
                .extend([secret.to_owned(), decode_credential(secret)?]);
        }
        address
            .secrets
            .retain(|secret| secret.len() >= MIN_SECRET_LENGTH);
        (address.secrets).sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(address)
    }

    /// Makes `token` the password. The user is the URL's own, or else one that GitHub and GitLab
    /// accept with any token.
    pub(super) fn with_token(mut self, token: &str) -> Result<Self> {
        let origin = origin(&self.url)
            .filter(|origin| origin.starts_with("https://") || origin.starts_with("http://"))
            .context("a token needs an http(s):// URL; for SSH, use a key and unset the token")?;
        ensure!(
            !token.contains(char::is_control),
            "the token has a line break or another control character; remove it"
        );
        let user = self.login.map(|login| login.user);
        self.login = Some(Login {
            origin,
            user: user.unwrap_or_else(|| "x-access-token".to_owned()),
            password: Some(token.to_owned()),
        });
        if token.len() >= MIN_SECRET_LENGTH {
            self.secrets.insert(0, token.to_owned());
        }
        Ok(self)
    }

    /// Returns the URL to put on git's command line.
    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// Returns whether the repository is on this machine, so that git opens it itself.
    pub(super) fn is_local(&self) -> bool {
        self.url.starts_with("file://") || self.url.starts_with('/')
    }

    /// Passes the credentials to `git`. Call this before adding the subcommand.
    pub(in crate::registry::history) fn add_credentials(&self, git: &mut Command) {
        let Some(login) = &self.login else { return };
        let key = format!("credential.{}", login.origin);
        // A user without a password is a token, unless one of the user's own credential helpers has
        // a password for it.
        if login.password.is_some() {
            git.args(["-c", "credential.helper="]);
        }
        git.arg(format!("--config-env={key}.username=CHARTHOUSE_GIT_USER"))
            .args(["-c", &format!("{key}.helper={CREDENTIAL_HELPER}")])
            .env("CHARTHOUSE_GIT_USER", &login.user)
            .env(
                "CHARTHOUSE_GIT_PASSWORD",
                login.password.as_deref().unwrap_or_default(),
            );
    }

    /// Removes these credentials, and those of any other URL, from git's output.
    pub(in crate::registry::history) fn scrub(&self, text: &str) -> String {
        let mask = |text: String, secret: &String| text.replace(secret, "***");
        redact_all(&self.secrets.iter().fold(text.to_owned(), mask))
    }
}

/// Returns the scheme, host and port of a URL that has no credentials.
fn origin(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    Some(format!("{scheme}://{}", rest.split('/').next()?))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redact(&self.url))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn a_password_that_is_not_utf8_is_rejected_without_being_shown() {
        let error = Address::parse("https://me:hush%FF@h/a").err().unwrap();
        assert_eq!(
            format!("{error:#}"),
            "the URL's user or password is not UTF-8; write % as %25"
        );
    }

    #[test]
    fn secrets_are_hidden_in_the_output_of_git() {
        let address = Address::parse("https://me:a%2Fb c@h/a").unwrap();
        assert_eq!(address.url(), "https://h/a");
        assert_eq!(
            address.scrub("a/b c, a%2Fb c, 'https://x:y@mirror/a?k=v'"),
            "***, ***, 'https://mirror/a'"
        );
    }
}
