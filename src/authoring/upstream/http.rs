//! Downloads from an upstream over HTTP, so that each host only receives the credentials meant for
//! it.

use std::{env, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use ureq::{Body, http::Response};
use url::{Origin, Url};

use super::{
    bearer::api_host,
    download::{Download, display_url, host, is_same_host},
    helm_config::AddedRepository,
    login::{Login, Secret},
    memo::Memo,
    mirrors::Mirrors,
    retry::Retries,
};
use crate::sys::net::{self, Client, Payload, is_loopback, without_credentials};

const TIMEOUT: Duration = Duration::from_secs(300);

/// The options for connecting to upstream repositories.
#[derive(Clone)]
pub(crate) struct UpstreamOptions {
    /// Whether OCI registries use plain HTTP, and passwords may be sent without TLS.
    pub(crate) plain_http: bool,
    /// Whether every download fails without contacting the upstream.
    pub(crate) offline: bool,
    pub(crate) mirrors: Mirrors,
}

pub(super) struct Request<'a> {
    pub(super) url: &'a Url,
    /// The largest body that is read.
    pub(super) limit: usize,
    pub(super) accept: &'a str,
    /// The credentials for the origin of `url`, in place of any others.
    pub(super) login: Option<&'a Login>,
    /// A form to post to the origin of `url`.
    pub(super) form: Option<&'a str>,
}

impl<'a> Request<'a> {
    pub(super) fn new(url: &'a Url, limit: usize) -> Self {
        Self {
            url,
            limit,
            accept: "*/*",
            login: None,
            form: None,
        }
    }
}

/// An HTTP client for one upstream.
#[derive(Clone)]
pub(super) struct HttpClient {
    connections: Arc<Connections>,
    options: Arc<UpstreamOptions>,
    /// The upstream's URL. It is `None` for a local folder, whose index may point to any host.
    base_url: Option<Url>,
    /// The credentials from the upstream's URL, with their origin.
    from_url: Option<(Origin, Login)>,
    /// The credentials from the environment, with their host.
    from_env: Option<(String, Login)>,
}

/// What the clients for an upstream and for its mirrors share.
struct Connections {
    default: Client,
    /// The clients of Helm's repositories that name certificates, by repository.
    with_certificates: Memo<Option<Client>>,
    retries: Retries,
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
            [Some(host), Some(user), Some(password)] => {
                let secret = Secret::password(&user, &password);
                Some((
                    host,
                    secret.found_in("CHARTHOUSE_UPSTREAM_USERNAME and _PASSWORD"),
                ))
            }
            _ => bail!("set all of CHARTHOUSE_UPSTREAM_HOST, _USERNAME and _PASSWORD, or none"),
        };
        Ok(Self {
            connections: Arc::new(Connections {
                default: Client::new(TIMEOUT),
                with_certificates: Memo::default(),
                retries: Retries::default(),
            }),
            options: Arc::new(options),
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
        let from_url = (!user.is_empty() || !password.is_empty()).then(|| {
            (
                base_url.origin(),
                Secret::password(&user, &password).found_in("the URL"),
            )
        });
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
        Arc::make_mut(&mut self.options).mirrors = Mirrors::default();
        self
    }

    pub(super) fn may_send_password(&self, url: &Url) -> bool {
        url.scheme() == "https" || is_loopback(url) || self.options.plain_http
    }

    /// Returns the credentials for `url` from the upstream's URL or from the environment.
    pub(super) fn given_login(&self, url: &Url) -> Option<&Login> {
        let from_url = (self.from_url.as_ref()).filter(|(origin, _)| *origin == url.origin());
        let from_env = self
            .from_env
            .as_ref()
            .filter(|(named, _)| self.may_send_password(url) && is_same_host(named, host(url)));
        (from_url.map(|(_, login)| login)).or(from_env.map(|(_, login)| login))
    }

    /// Returns the entry among Helm's repositories that applies to `url`. As in Helm, the upstream's
    /// own entry applies to its whole host, because archives may be outside its folder.
    fn added_repository(&self, url: &Url) -> Option<&'static AddedRepository> {
        let base = (self.base_url.as_ref()).filter(|base| base.origin() == url.origin());
        (base.and_then(AddedRepository::containing)).or_else(|| AddedRepository::containing(url))
    }

    pub(super) fn get(&self, url: &Url, limit: usize) -> Result<Download> {
        self.send(Request::new(url, limit))
    }

    /// Sends a request, with retries, and follows its redirects.
    pub(super) fn send(&self, request: Request) -> Result<Download> {
        let first = request.url;
        ensure!(
            !self.options.offline,
            "this downloads {}; run it without --offline",
            display_url(first)
        );
        let (mut final_url, mut login_source) = (first.clone(), None);
        let send = |url: &Url| {
            final_url = without_credentials(url);
            self.ensure_allowed(first, &final_url)?;
            let response;
            (response, login_source) = self.send_to(&final_url, &request)?;
            Ok(response)
        };
        let response = net::follow_redirects(first, send, |error| {
            let error = self.connections.default.describe_error(first, error);
            error.context(format!("download failed: {}", display_url(first)))
        })?;
        Ok(Download {
            url: first.clone(),
            final_url,
            response,
            limit: request.limit,
            login_source,
            variables_host: self.from_env.as_ref().map(|(named, _)| named.clone()),
            login_command: "helm repo add",
        })
    }

    fn ensure_allowed(&self, first: &Url, url: &Url) -> Result<()> {
        let location = display_url(url);
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "{location} is not an HTTP address"
        );
        ensure!(
            !is_loopback(url) || self.base_url.as_ref().is_none_or(is_loopback),
            "the repository points at {location}, which is on this machine"
        );
        ensure!(
            url.scheme() == "https" || first.scheme() == "http" || self.options.plain_http,
            "the repository redirects to {location}, without TLS; pass --plain-http to allow that"
        );
        Ok(())
    }

    /// Sends `request` to one of its URLs. Returns the response, and the source of any credentials.
    fn send_to(&self, url: &Url, request: &Request) -> Result<(ReadResponse, Option<String>)> {
        let is_first_origin = url.origin() == request.url.origin();
        let added = self.added_repository(url);
        let login = (request.login.filter(|_| is_first_origin))
            .or_else(|| self.given_login(url))
            .cloned()
            .or_else(|| added?.login());
        let authorization = login.as_ref().and_then(|login| login.secret.header());
        let mut headers = vec![("Accept", request.accept)];
        headers.extend(
            authorization
                .as_deref()
                .map(|value| ("Authorization", value)),
        );
        let payload =
            (request.form.filter(|_| is_first_origin)).map_or(Payload::Get, Payload::PostForm);

        let own_client = added.map(|added| self.client_of(added)).transpose()?;
        let client =
            (own_client.as_deref().and_then(Option::as_ref)).unwrap_or(&self.connections.default);
        let attempt = || read_body(client.send(payload, url, &headers)?, request.limit);
        let response = (self.connections.retries.run(url, attempt))
            .map_err(|error| client.describe_error(url, error))
            .with_context(|| format!("download failed: {}", display_url(url)))?;
        Ok((response, login.and_then(|login| login.source)))
    }

    fn client_of(&self, added: &AddedRepository) -> Result<Arc<Option<Client>>> {
        self.connections.with_certificates.get(&added.name, || {
            let certificates = added.certificates().with_context(|| {
                format!(
                    "the certificates from `helm repo add {}` can't be used",
                    added.name
                )
            })?;
            Ok(certificates.map(|(roots, own)| Client::with_certificates(TIMEOUT, roots, own)))
        })
    }
}

/// A response whose body is `None` if it is over the limit, or if the status is not 200.
type ReadResponse = Response<Option<Vec<u8>>>;

fn read_body(response: Response<Body>, limit: usize) -> Result<ReadResponse, ureq::Error> {
    let (head, mut body) = response.into_parts();
    let bytes = match body.with_config().limit(limit as u64 + 1).read_to_vec() {
        // Other bodies are only read so that the connection can be used again.
        _ if head.status != 200 => None,
        Err(ureq::Error::BodyExceedsLimit(_)) => None,
        read => Some(read?),
    };
    Ok(Response::from_parts(head, bytes))
}

/// Returns the HTTP URL of the registry at an `oci://` address.
pub(super) fn registry_url(address: &Url, is_plain_http: bool) -> Result<Url> {
    let url_for = |scheme| {
        Url::parse(&format!(
            "{scheme}://{}{}",
            api_host(host(address)),
            address.path()
        ))
        .context("the repository's URL is not valid")
    };
    let is_plain = is_plain_http || is_loopback(&url_for("https")?);
    url_for(if is_plain { "http" } else { "https" })
}

#[cfg(test)]
mod tests {
    use super::registry_url;

    #[test]
    fn a_registry_uses_tls_unless_it_is_local_and_docker_hub_has_another_host() {
        for (address, expected) in [
            ("oci://docker.io/org", "https://registry-1.docker.io/org"),
            ("oci://Docker.IO/org", "https://registry-1.docker.io/org"),
            (
                "oci://index.docker.io/org",
                "https://registry-1.docker.io/org",
            ),
            (
                "oci://docker.io.test:5000/a/b",
                "https://docker.io.test:5000/a/b",
            ),
            ("oci://localhost:5000", "http://localhost:5000/"),
        ] {
            let url = registry_url(&address.parse().unwrap(), false).unwrap();
            assert_eq!(url.as_str(), expected);
        }
    }
}
