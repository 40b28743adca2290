//! Implements the bearer token flow that container registries require.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use ureq::{Body, http::Response};
use url::Url;

const MAX_TOKEN_BYTES: u64 = 1 << 20;

/// Sends a request about `repository`, with `token` if there is one. If the registry answers with a
/// bearer challenge, replaces `token` and sends the request once more.
///
/// The registry chooses the URL that `request_token` receives, so that function has to decide
/// whether the URL may be contacted.
pub(crate) fn send<E: From<ureq::Error>>(
    repository: &str,
    token: &mut Option<String>,
    request: impl Fn(Option<&str>) -> Result<Response<Body>, E>,
    request_token: impl FnOnce(&Url) -> Result<Response<Body>, E>,
) -> Result<Response<Body>, E> {
    let response = request(token.as_deref())?;
    let Some(url) = token_url(&response, repository).filter(|_| response.status() == 401) else {
        return Ok(response);
    };
    *token = read_token(request_token(&url)?)?;
    match token {
        Some(token) => request(Some(token)),
        None => Ok(response),
    }
}

/// Returns the URL of a token for pulling `repository`, from the bearer challenge in `response`.
fn token_url(response: &Response<Body>, repository: &str) -> Option<Url> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\w+)=(?:"([^"]*)"|([^\s,]*))"#).expect("a fixed pattern"));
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
fn read_token(mut response: Response<Body>) -> Result<Option<String>, ureq::Error> {
    let body = response
        .body_mut()
        .with_config()
        .limit(MAX_TOKEN_BYTES)
        .read_to_vec()?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    Ok(body["token"]
        .as_str()
        .or(body["access_token"].as_str())
        .map(str::to_owned))
}
