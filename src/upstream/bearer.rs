//! The tokens that container registries ask for.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use ureq::{Body, http::Response};
use url::Url;

const LARGEST_TOKEN: u64 = 1 << 20;

/// Where a bearer challenge says that a token to pull `repository` is to be had.
pub(crate) fn token_url(refusal: &Response<Body>, repository: &str) -> Option<Url> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\w+)=(?:"([^"]*)"|([^\s,]*))"#).expect("a fixed pattern"));
    let challenges = refusal.headers().get_all("WWW-Authenticate").iter();
    let (_, fields) = challenges
        .filter_map(|challenge| challenge.to_str().ok()?.split_once(' '))
        .find(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
    let field = |name: &str| {
        let found = FIELD
            .captures_iter(fields)
            .find(|it| it[1].eq_ignore_ascii_case(name))?;
        Some(found.get(2).or(found.get(3))?.as_str())
    };
    let mut url = Url::parse(field("realm")?).ok()?;
    url.query_pairs_mut()
        .extend_pairs(field("service").map(|service| ("service", service)))
        .append_pair("scope", &format!("repository:{repository}:pull"));
    Some(url)
}

/// The token in the answer from a [`token_url`].
pub(crate) fn token(mut answer: Response<Body>) -> Result<Option<String>, ureq::Error> {
    let body = answer
        .body_mut()
        .with_config()
        .limit(LARGEST_TOKEN)
        .read_to_vec()?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    Ok(body["token"]
        .as_str()
        .or(body["access_token"].as_str())
        .map(str::to_owned))
}
