//! Checks whether container images exist, by querying their registries without credentials.

use std::{collections::HashMap, time::Duration};

use charthouse_core::{Finding, Level, Rule, shorten};
use ureq::{Agent, Body, http::Response};
use url::Url;

use crate::{
    authoring::upstream::bearer,
    package::{Image, LocatedImage},
    sys::net::{self, is_loopback},
};

const TIMEOUT: Duration = Duration::from_secs(20);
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
    let host = if registry == Image::DOCKER_HUB {
        "registry-1.docker.io"
    } else {
        registry
    };
    let url_for = |scheme| {
        Url::parse(&format!(
            "{scheme}://{host}/v2/{repository}/manifests/{reference}"
        ))
    };
    let is_local = is_loopback(&url_for("https")?);
    let url = url_for(if is_local { "http" } else { "https" })?;
    let config = net::agent_config(TIMEOUT);
    let config = match is_local {
        // A redirect could send a plain HTTP request to another machine.
        true => config.proxy(None).max_redirects(0),
        false => config.https_only(true),
    };
    let agent: Agent = config.build().into();

    let response = bearer::send(
        repository,
        &mut None,
        |token| Ok(request_manifest(&agent, &url, token)?),
        |token_url| match is_local == is_loopback(token_url) {
            true => Ok(agent.get(token_url.as_str()).call()?),
            false => Err(LookupError::ForeignTokenService),
        },
    )?;
    match response.status().as_u16() {
        200 => Ok(true),
        404 => Ok(false),
        401 | 403 => Err(LookupError::Denied),
        status => Err(LookupError::UnexpectedStatus(status)),
    }
}

/// Requests an image's manifest. Tries HEAD first, because registries count a GET as a pull.
fn request_manifest(
    agent: &Agent,
    url: &Url,
    token: Option<&str>,
) -> Result<Response<Body>, ureq::Error> {
    let call = |request: ureq::RequestBuilder<_>| {
        let request = request.header("Accept", MANIFEST_MEDIA_TYPES);
        match token {
            Some(token) => request
                .header("Authorization", format!("Bearer {token}"))
                .call(),
            None => request.call(),
        }
    };
    let response = call(agent.head(url.as_str()))?;
    match response.status().as_u16() {
        405 | 501 => call(agent.get(url.as_str())),
        _ => Ok(response),
    }
}
