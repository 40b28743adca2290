//! Asking container registries, without credentials, whether images exist.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use ureq::{Agent, Body, http::Response};
use url::Url;

use crate::{
    domain::{Finding, Level, Rule, shorten},
    net::{self, is_loopback},
    package::{Image, ImageUse},
    upstream::bearer::{token, token_url},
};

const TIMEOUT: Duration = Duration::from_secs(20);
const MANIFESTS: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

pub(super) fn findings(uses: Vec<ImageUse>) -> Vec<Finding> {
    let mut answers = HashMap::new();
    // A registry that is down would otherwise cost a timeout for each of its images.
    let mut down: HashMap<String, String> = HashMap::new();
    let mut findings = Vec::new();
    for ImageUse { image, path, at } in uses {
        let answer = answers.entry(image.to_string()).or_insert_with(|| {
            if let Some(reason) = down.get(&image.registry) {
                return Err(reason.clone());
            }
            exists(&image).map_err(|error| {
                let reason = shorten(&format!("{error:#}"), 200).to_string();
                if error.is::<ureq::Error>() {
                    down.insert(image.registry.clone(), reason.clone());
                }
                reason
            })
        });
        let finding = |message, help| Finding::new(Rule::ImageMissing, &path, message, help).at(at);
        match answer {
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

fn exists(image: &Image) -> Result<bool> {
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
    let at = |scheme| {
        Url::parse(&format!(
            "{scheme}://{host}/v2/{repository}/manifests/{reference}"
        ))
    };
    let is_local = is_loopback(&at("https")?);
    let url = at(if is_local { "http" } else { "https" })?;
    let config = net::config(TIMEOUT);
    let config = match is_local {
        // A redirect could take plain HTTP off this machine.
        true => config.proxy(None).max_redirects(0),
        false => config.https_only(true),
    };
    let agent: Agent = config.build().into();

    let mut answer = manifest(&agent, &url, None)?;
    if answer.status() == 401 {
        let token_url =
            token_url(&answer, repository).context("the registry asks for credentials")?;
        ensure!(
            is_local == is_loopback(&token_url),
            "the registry sends for its token across the bounds of this machine"
        );
        if let Some(token) = token(agent.get(token_url.as_str()).call()?)? {
            answer = manifest(&agent, &url, Some(&token))?;
        }
    }
    match answer.status().as_u16() {
        200 => Ok(true),
        404 => Ok(false),
        401 | 403 => bail!("it is private, or its repository does not exist"),
        status => bail!("the registry answered {status}"),
    }
}

/// HEAD comes first, since registries count a GET as a pull.
fn manifest(agent: &Agent, url: &Url, token: Option<&str>) -> Result<Response<Body>, ureq::Error> {
    let call = |request: ureq::RequestBuilder<_>| {
        let request = request.header("Accept", MANIFESTS);
        match token {
            Some(token) => request
                .header("Authorization", format!("Bearer {token}"))
                .call(),
            None => request.call(),
        }
    };
    let answer = call(agent.head(url.as_str()))?;
    match answer.status().as_u16() {
        405 | 501 => call(agent.get(url.as_str())),
        _ => Ok(answer),
    }
}
