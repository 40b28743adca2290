//! Who may ask: holders of a token, and webhooks that know the secret.

use std::{path::PathBuf, sync::Arc};

use actix_web::http::header::{self, HeaderMap};
use anyhow::{Context, Result, bail};
use arc_swap::ArcSwap;
use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::{Options, reload};
use crate::{domain::Digest, syntax::text};

/// A token's name and digest. Digests are compared, since they have one length.
type Named = (Arc<str>, Digest);

/// The tokens of a file.
pub(crate) struct Tokens(Arc<ArcSwap<Vec<Named>>>);

/// On a request that came with a good token.
pub(super) struct Admitted;

fn is_same(one: Digest, other: Digest) -> bool {
    one.as_bytes().ct_eq(other.as_bytes()).into()
}

/// Never quotes the file, whose lines are secrets.
fn parse([path]: &[PathBuf; 1], [bytes]: &[Vec<u8>; 1]) -> Result<Vec<Named>> {
    let shown = path.display();
    let text = text::decode(bytes).with_context(|| format!("can't read the tokens in {shown}"))?;
    let lines = (1..).zip(text::lines(text).map(str::trim));
    (lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')))
        .map(|(number, line)| {
            match line
                .split_once(':')
                .map(|(name, token)| (name.trim(), token.trim()))
            {
                Some((name, token)) if !name.is_empty() && !token.is_empty() => {
                    Ok((name.into(), Digest::of(token)))
                }
                _ => bail!("{shown}:{number}: this is not a token; write it as name:token"),
            }
        })
        .collect()
}

impl Tokens {
    pub(crate) fn follow(path: PathBuf) -> Result<Self> {
        reload::follow("tokens", [path], parse).map(Self)
    }

    /// The name of the token that `headers` give as a bearer token, or as a password.
    pub(super) fn holder(&self, headers: &HeaderMap) -> Option<Arc<str>> {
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

/// What a webhook of GitHub, Gitea or GitLab has to show. The body is signed as it arrives, so
/// that no stranger's is ever held.
pub(super) struct Proof {
    secret: Digest,
    body: Hmac<Sha256>,
}

impl Proof {
    pub(super) fn of(secret: &str) -> Self {
        Self {
            secret: Digest::of(secret),
            body: Hmac::new_from_slice(secret.as_bytes()).expect("a key may have any length"),
        }
    }

    pub(super) fn take(&mut self, piece: &[u8]) {
        self.body.update(piece);
    }

    pub(super) fn is_in(&self, headers: &HeaderMap) -> bool {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let signs = |signature: &str| {
            hex::decode(signature).is_ok_and(|it| self.body.clone().verify_slice(&it).is_ok())
        };
        header("x-hub-signature-256")
            .and_then(|it| it.strip_prefix("sha256="))
            .is_some_and(signs)
            || header("x-gitea-signature").is_some_and(signs)
            || header("x-gitlab-token").is_some_and(|token| is_same(Digest::of(token), self.secret))
    }
}

/// With tokens on, every route needs one, but for health and what a webhook may ask.
pub(super) fn needs_token(options: &Options, path: &str) -> bool {
    let is_open = matches!(path, "/healthz" | "/readyz")
        || (path == "/api/v1/sync" && options.webhook_secret.is_some());
    options.tokens.is_some() && !is_open
}
