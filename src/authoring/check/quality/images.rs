//! Checks whether container images exist, by querying their registries without credentials.

use std::{collections::HashMap, time::Duration};

use charthouse_core::{Finding, Level, Rule, shorten};
use ureq::{Body, http::Response};
use url::Url;

use crate::{
    authoring::upstream::bearer,
    package::{Image, LocatedImage},
    sys::net::{self, Client, Payload, is_loopback},
};

const TIMEOUT: Duration = Duration::from_secs(20);
const AUTHORIZATION: &str = "Authorization";
const MANIFEST_MEDIA_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

/// The reason why it is not known whether an image exists.
#[derive(Debug, thiserror::Error)]
enum LookupError {
    #[error(transparent)]
    Unreachable(#[from] ureq::Error),
    #[error(transparent)]
    InvalidName(#[from] url::ParseError),
    #[error("the registry and its token service must both be local or both be remote")]
    ForeignTokenService,
    #[error("it is private, or its repository does not exist")]
    Denied,
    #[error("the registry answered {0}")]
    UnexpectedStatus(u16),
}

pub(super) fn findings(uses: Vec<LocatedImage>) -> Vec<Finding> {
    let mut results = HashMap::new();
    // Unreachable registries are remembered, so that each causes one timeout instead of one for
    // every image.
    let mut unreachable: HashMap<String, String> = HashMap::new();
    let mut findings = Vec::new();
    for LocatedImage { image, path, at } in uses {
        let result = results.entry(image.to_string()).or_insert_with(|| {
            if let Some(reason) = unreachable.get(&image.registry) {
                return Err(reason.clone());
            }
            exists(&image).map_err(|error| {
                let reason = shorten(&error.to_string(), 200).to_string();
                if matches!(error, LookupError::Unreachable(_)) {
                    unreachable.insert(image.registry.clone(), reason.clone());
                }
                reason
            })
        });
        let finding = |message, help| Finding::new(Rule::ImageMissing, &path, message, help).at(at);
        match result {
            Ok(true) => {}
            Ok(false) => findings.push(finding(
                format!("the image {image} does not exist"),
                "push it first, or correct its name or tag",
            )),
            Err(reason) => findings.push(Finding {
                level: Level::Warning,
                ..finding(
                    format!("the image {image} couldn't be checked: {reason}"),
                    "if it is private, waive `image-missing`; otherwise check its name and try again",
                )
            }),
        }
    }
    findings
}

fn exists(image: &Image) -> Result<bool, LookupError> {
    let Image {
        registry,
        repository,
        reference,
    } = image;
    let host = bearer::api_host(registry);
    let url_for = |scheme| {
        Url::parse(&format!(
            "{scheme}://{host}/v2/{repository}/manifests/{reference}"
        ))
    };
    let is_local = is_loopback(&url_for("https")?);
    let url = url_for(if is_local { "http" } else { "https" })?;
    let client = Client::new(TIMEOUT);
    let send = |payload: Payload, url: &Url, headers: &[(&str, &str)]| match is_local {
        // A redirect could send a plain HTTP request to another machine.
        true => client.send(payload, url, headers),
        false => send_over_tls(&client, payload, url, headers),
    };

    let mut response = request_manifest(send, &url, None)?;
    if let Some(token_url) = bearer::token_url(&response, repository) {
        if is_local != is_loopback(&token_url) {
            return Err(LookupError::ForeignTokenService);
        }
        let mut answer = send(Payload::Get, &token_url, &[])?;
        if !matches!(answer.status().as_u16(), 200 | 401 | 403) {
            return Err(LookupError::UnexpectedStatus(answer.status().as_u16()));
        }
        let body = answer
            .body_mut()
            .with_config()
            .limit(bearer::MAX_TOKEN_BYTES as u64);
        if let Some(token) = bearer::parse_token(&body.read_to_vec()?) {
            response = request_manifest(send, &url, Some(&token))?;
        }
    }
    match response.status().as_u16() {
        200 => Ok(true),
        404 => Ok(false),
        401 | 403 => Err(LookupError::Denied),
        status => Err(LookupError::UnexpectedStatus(status)),
    }
}

/// Follows redirects as long as they use TLS. Only the first request has the credentials.
fn send_over_tls(
    client: &Client,
    payload: Payload,
    url: &Url,
    headers: &[(&str, &str)],
) -> Result<Response<Body>, ureq::Error> {
    let mut headers = headers.to_vec();
    let send = |url: &Url| {
        if url.scheme() != "https" {
            return Err(ureq::Error::TlsRequired);
        }
        let response = client.send(payload, url, &headers);
        headers.retain(|(name, _)| *name != AUTHORIZATION);
        response
    };
    net::follow_redirects(url, send, |error| error)
}

/// Requests an image's manifest. Tries HEAD first, because registries count a GET as a pull.
fn request_manifest(
    send: impl Fn(Payload, &Url, &[(&str, &str)]) -> Result<Response<Body>, ureq::Error>,
    url: &Url,
    token: Option<&str>,
) -> Result<Response<Body>, ureq::Error> {
    let bearer = token.map(|token| format!("Bearer {token}"));
    let mut headers = vec![("Accept", MANIFEST_MEDIA_TYPES)];
    headers.extend(bearer.as_deref().map(|bearer| (AUTHORIZATION, bearer)));
    let response = send(Payload::Head, url, &headers)?;
    match response.status().as_u16() {
        405 | 501 => send(Payload::Get, url, &headers),
        _ => Ok(response),
    }
}
