//! Logs in to an OCI registry when it asks for that.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use url::Url;

use super::{
    bearer::{self, MAX_TOKEN_BYTES},
    docker_config::stored_login,
    download::{Download, host},
    http::{HttpClient, Request},
    login::{Login, Secret},
};

pub(super) struct Session {
    http: HttpClient,
    /// What each repository last accepted.
    logins: Mutex<HashMap<String, Login>>,
}

impl Session {
    pub(super) fn new(http: HttpClient) -> Self {
        Self {
            http,
            logins: Mutex::default(),
        }
    }

    /// Requests `url`, which is about `repository`. After a challenge, logs in and asks once more.
    pub(super) fn get(
        &self,
        repository: &str,
        url: &Url,
        accept: &str,
        limit: usize,
    ) -> Result<Download> {
        let get = |login: Option<&Login>| {
            self.send(Request {
                accept,
                login,
                ..Request::new(url, limit)
            })
        };
        let known = self.logins.lock().get(repository).cloned();
        let challenge = get(known.as_ref())?;
        // A host that the registry redirects to must not choose where the credentials go.
        if challenge.status() != 401 || challenge.final_url.origin() != url.origin() {
            return Ok(challenge);
        }
        let login = match bearer::token_url(&challenge.response, repository) {
            Some(token_url) => self
                .token(url, &token_url)
                .context("can't get a token for the registry")?,
            None if challenge.login_source.is_some() => return Ok(challenge),
            None => match stored_login(host(url))? {
                Some(login) => login,
                None => return Ok(challenge),
            },
        };
        let download = get(Some(&login))?;
        self.logins.lock().insert(repository.to_owned(), login);
        Ok(download)
    }

    fn send(&self, request: Request) -> Result<Download> {
        Ok(Download {
            login_command: "helm registry login",
            ..self.http.send(request)?
        })
    }

    /// Gets an access token. The registry's credentials go to the token service that it names.
    fn token(&self, registry: &Url, token_url: &Url) -> Result<Login> {
        ensure!(
            token_url.scheme() == "https" || registry.scheme() == "http",
            "its token service does not use TLS"
        );
        let given = (self.http.given_login(token_url)).or_else(|| self.http.given_login(registry));
        let login = match given {
            Some(login) => Some(login.clone()),
            None => stored_login(host(registry))?,
        };
        let login = match login.filter(|_| self.http.may_send_password(token_url)) {
            Some(
                login @ Login {
                    secret: Secret::AccessToken(_),
                    ..
                },
            ) => return Ok(login),
            other => other,
        };
        let mut answer = self.request_token(token_url, login.as_ref())?;
        let source = answer.login_source.clone();
        // A stored login that has expired should not block a public chart.
        if matches!(answer.status(), 400 | 401 | 403) && given.is_none() && login.is_some() {
            let anonymous = self.request_token(token_url, None)?;
            if anonymous.status() == 200 {
                answer = anonymous;
            }
        }
        let token =
            bearer::parse_token(&answer.into_body()?).context("its token service gave none")?;
        Ok(Login {
            secret: Secret::AccessToken(token),
            source,
        })
    }

    fn request_token(&self, token_url: &Url, login: Option<&Login>) -> Result<Download> {
        let Some(Secret::IdentityToken(token)) = login.map(|login| &login.secret) else {
            return self.send(Request {
                login,
                ..Request::new(token_url, MAX_TOKEN_BYTES)
            });
        };
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(token_url.query_pairs())
            .append_pair("grant_type", "refresh_token")
            .append_pair("client_id", "charthouse")
            .append_pair("refresh_token", token)
            .finish();
        let mut url = token_url.clone();
        url.set_query(None);
        self.send(Request {
            login,
            form: Some(&form),
            ..Request::new(&url, MAX_TOKEN_BYTES)
        })
    }
}
