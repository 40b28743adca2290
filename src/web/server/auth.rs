//! Authentication: access tokens and webhook signatures.

use std::{path::PathBuf, sync::Arc};

use actix_web::http::header::{self, HeaderMap};
use anyhow::{Context, Result, bail};
use arc_swap::ArcSwap;
use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::Digest;
use charthouse_syntax::text;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::reload;

/// A token's name and its digest. Digests all have the same length, so they can be compared in
/// constant time.
type NamedToken = (Arc<str>, Digest);

/// The tokens in the `--tokens` file, reloaded when the file changes.
pub(crate) struct Tokens(Arc<ArcSwap<Vec<NamedToken>>>);

fn constant_time_eq(left: Digest, right: Digest) -> bool {
    left.as_bytes().ct_eq(right.as_bytes()).into()
}

/// Parses the tokens file. Errors never quote it, because its lines are secrets.
fn parse([path]: &[PathBuf; 1], [bytes]: &[Vec<u8>; 1]) -> Result<Vec<NamedToken>> {
    let file_name = path.display();
    let text =
        text::decode(bytes).with_context(|| format!("can't read the tokens in {file_name}"))?;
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
                _ => bail!("{file_name}:{number}: this is not a token; write it as name:token"),
            }
        })
        .collect()
}

impl Tokens {
    pub(crate) fn watch(path: PathBuf) -> Result<Self> {
        reload::watch("tokens", [path], parse).map(Self)
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.0.load().iter().any(|(other, _)| **other == *name)
    }

    /// Returns the name of the token in `headers`, sent as a bearer token or a Basic password.
    pub(super) fn authenticate(&self, headers: &HeaderMap) -> Option<Arc<str>> {
        let (scheme, credential) = headers
            .get(header::AUTHORIZATION)?
            .to_str()
            .ok()?
            .split_once(' ')?;
        let credential = match scheme.to_ascii_lowercase().as_str() {
            "bearer" => Digest::of(credential.trim()),
            "basic" => Digest::of(
                STANDARD
                    .decode(credential.trim())
                    .ok()?
                    .splitn(2, |&b| b == b':')
                    .nth(1)?,
            ),
            _ => return None,
        };
        let tokens = self.0.load();
        // Every token is compared, so that the timing doesn't reveal which one matched.
        let matched = tokens.iter().fold(None, |matched, (name, token)| {
            constant_time_eq(*token, credential)
                .then_some(name)
                .or(matched)
        });
        matched.cloned()
    }
}

/// Verifies a webhook from GitHub, Gitea or GitLab. The HMAC is computed as the body arrives, so an
/// unauthenticated body is never buffered.
pub(super) struct WebhookVerifier {
    secret: Digest,
    hmac: Hmac<Sha256>,
}

impl WebhookVerifier {
    pub(super) fn new(secret: &str) -> Self {
        Self {
            secret: Digest::of(secret),
            hmac: Hmac::new_from_slice(secret.as_bytes())
                .expect("HMAC accepts a key of any length"),
        }
    }

    pub(super) fn update(&mut self, chunk: &[u8]) {
        self.hmac.update(chunk);
    }

    /// Returns whether `headers` have a valid signature of the body, or the secret itself.
    pub(super) fn verify(&self, headers: &HeaderMap) -> bool {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let is_valid_signature = |signature: &str| {
            hex::decode(signature).is_ok_and(|bytes| self.hmac.clone().verify_slice(&bytes).is_ok())
        };
        header("x-hub-signature-256")
            .and_then(|value| value.strip_prefix("sha256="))
            .is_some_and(is_valid_signature)
            || header("x-gitea-signature").is_some_and(is_valid_signature)
            || header("x-gitlab-token")
                .is_some_and(|token| constant_time_eq(Digest::of(token), self.secret))
    }
}
