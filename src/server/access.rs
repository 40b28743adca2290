//! Who may ask: holders of a token, and webhooks that know the secret.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use actix_web::{
    Error, HttpMessage, HttpResponse, ResponseError,
    body::{EitherBody, MessageBody},
    dev::{ServiceRequest, ServiceResponse},
    http::header::{self, HeaderMap, HeaderValue},
    middleware::Next,
    web::Data,
};
use anyhow::{Context, Result, bail};
use arc_swap::ArcSwap;
use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::App;
use crate::{
    api::{Code, Problem},
    domain::Digest,
    syntax::text,
};

/// The tokens of a file, each with its name. Digests are compared, since they have one length.
pub(crate) struct Tokens(ArcSwap<Vec<(String, Digest)>>);

/// On a request that came with a good token.
pub(super) struct Admitted;

fn is_same(one: Digest, other: Digest) -> bool {
    one.as_bytes().ct_eq(other.as_bytes()).into()
}

/// Never quotes the file, whose lines are secrets.
fn read(path: &Path) -> Result<Vec<(String, Digest)>> {
    let shown = path.display();
    let bytes = fs::read(path).with_context(|| format!("can't read the tokens in {shown}"))?;
    let text = text::decode(&bytes).with_context(|| format!("can't read the tokens in {shown}"))?;
    let lines = (1..).zip(text.lines().map(str::trim));
    (lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')))
        .map(|(number, line)| {
            match line
                .split_once(':')
                .map(|(name, token)| (name.trim(), token.trim()))
            {
                Some((name, token)) if !name.is_empty() && !token.is_empty() => {
                    Ok((name.to_owned(), Digest::of(token)))
                }
                _ => bail!("{shown}:{number}: this is not a token; write it as name:token"),
            }
        })
        .collect()
}

impl Tokens {
    /// Reads the file now, and then every second. While it is broken, its last good content applies.
    pub(crate) fn follow(path: PathBuf) -> Result<Arc<Self>> {
        let tokens = Arc::new(Self(ArcSwap::from_pointee(read(&path)?)));
        let followed = Arc::downgrade(&tokens);
        std::thread::Builder::new()
            .name("tokens".to_owned())
            .spawn(move || {
                let mut was_good = true;
                while let Some(tokens) = followed.upgrade() {
                    let now = read(&path).map(|now| tokens.0.store(Arc::new(now)));
                    if let (Err(error), true) = (&now, was_good) {
                        tracing::error!("the last good tokens still apply: {error:#}");
                    }
                    was_good = now.is_ok();
                    std::thread::sleep(Duration::from_secs(1));
                }
            })?;
        Ok(tokens)
    }

    /// The name of the token that `headers` give as a bearer token, or as a password.
    fn holder(&self, headers: &HeaderMap) -> Option<String> {
        let (scheme, given) = headers
            .get(header::AUTHORIZATION)?
            .to_str()
            .ok()?
            .split_once(' ')?;
        let given = match scheme.to_ascii_lowercase().as_str() {
            "bearer" => Digest::of(given.trim()),
            "basic" => Digest::of(
                STANDARD
                    .decode(given.trim())
                    .ok()?
                    .splitn(2, |&b| b == b':')
                    .nth(1)?,
            ),
            _ => return None,
        };
        let all = self.0.load();
        // Every token is compared, so the time tells nothing of which one matched.
        let found = all.iter().fold(None, |found, (name, token)| {
            is_same(*token, given).then_some(name).or(found)
        });
        found.cloned()
    }
}

/// Whether a webhook of GitHub, Gitea or GitLab shows that it knows `secret`.
pub(super) fn knows_secret(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let signs = |signature: &str| {
        let (Ok(signature), Ok(mac)) = (
            hex::decode(signature),
            Hmac::<Sha256>::new_from_slice(secret.as_bytes()),
        ) else {
            return false;
        };
        mac.chain_update(body).verify_slice(&signature).is_ok()
    };
    header("x-hub-signature-256")
        .and_then(|it| it.strip_prefix("sha256="))
        .is_some_and(signs)
        || header("x-gitea-signature").is_some_and(signs)
        || header("x-gitlab-token")
            .is_some_and(|token| is_same(Digest::of(token), Digest::of(secret)))
}

/// With tokens on, refuses each request without one, but for health and what a webhook may ask.
pub(super) async fn guard(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<EitherBody<impl MessageBody>>, Error> {
    let app = request.app_data::<Data<App>>().cloned();
    let Some((tokens, options)) = app
        .as_ref()
        .and_then(|app| Some((app.options.tokens.as_ref()?, &app.options)))
    else {
        return Ok(next.call(request).await?.map_into_left_body());
    };
    let path = request.path();
    let is_open = matches!(path, "/healthz" | "/readyz")
        || (path == "/api/v1/sync" && options.webhook_secret.is_some());
    match tokens.holder(request.headers()) {
        Some(name) => {
            tracing::info!(token = name, method = %request.method(), path, "request");
            request.extensions_mut().insert(Admitted);
        }
        None if is_open => {}
        None => {
            let response = refusal(path);
            return Ok(request.into_response(response).map_into_right_body());
        }
    }
    let mut response = next.call(request).await?;
    let rule = response
        .headers()
        .get(header::CACHE_CONTROL)
        .and_then(|rule| rule.to_str().ok());
    let private = format!(
        "private, {}",
        rule.unwrap_or("no-cache").trim_start_matches("public, ")
    );
    response
        .headers_mut()
        .insert(header::CACHE_CONTROL, HeaderValue::try_from(private)?);
    Ok(response.map_into_left_body())
}

fn refusal(path: &str) -> HttpResponse {
    let detail = "give a token, as a bearer token or as the password of any user";
    let mut response = match path == "/v2" || path.starts_with("/v2/") {
        true => HttpResponse::Unauthorized()
            .json(json!({"errors": [{"code": "UNAUTHORIZED", "message": detail}]})),
        false => Problem::new(Code::Unauthorized, detail).error_response(),
    };
    let headers = response.headers_mut();
    headers.insert(
        header::WWW_AUTHENTICATE,
        HeaderValue::from_static("Basic realm=\"charthouse\""),
    );
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
