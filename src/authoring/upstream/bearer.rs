//! Finds the API and the token service of a container registry.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use ureq::http::Response;
use url::Url;

use crate::package::Image;

pub(crate) const MAX_TOKEN_BYTES: usize = 1 << 20;
pub(super) const DOCKER_HUB_API: &str = "registry-1.docker.io";

/// Returns the host that serves the API of the registry that a reference names as `host`.
pub(crate) fn api_host(host: &str) -> &str {
    let is_docker_hub = [Image::DOCKER_HUB, "index.docker.io"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(host));
    if is_docker_hub { DOCKER_HUB_API } else { host }
}

/// Returns the URL of a token for pulling `repository`, if `response` is a bearer challenge.
///
/// The registry chooses that URL, so the caller has to decide whether it may be contacted.
pub(crate) fn token_url<B>(response: &Response<B>, repository: &str) -> Option<Url> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\w+)=(?:"([^"]*)"|([^\s,]*))"#).expect("a fixed pattern"));
    if response.status() != 401 {
        return None;
    }
    let challenges = response.headers().get_all("WWW-Authenticate").iter();
    let (_, fields) = challenges
        .filter_map(|challenge| challenge.to_str().ok()?.split_once(' '))
        .find(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
    let field = |name: &str| {
        let found = FIELD
            .captures_iter(fields)
            .find(|captures| captures[1].eq_ignore_ascii_case(name))?;
        Some(found.get(2).or(found.get(3))?.as_str())
    };
    let mut url = Url::parse(field("realm")?).ok()?;
    url.query_pairs_mut()
        .extend_pairs(field("service").map(|service| ("service", service)))
        .append_pair("scope", &format!("repository:{repository}:pull"));
    Some(url)
}

/// Extracts the token from the response to a [`token_url`] request.
pub(crate) fn parse_token(body: &[u8]) -> Option<String> {
    let body: Value = serde_json::from_slice(body).ok()?;
    let field = |name| body[name].as_str().filter(|token| !token.is_empty());
    field("token").or(field("access_token")).map(str::to_owned)
}
