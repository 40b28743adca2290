//! Authentication: access tokens and webhook signatures.

use std::{borrow::Cow, path::PathBuf, sync::Arc};

use actix_web::http::header::{self, HeaderMap};
use anyhow::{Context, Result, bail};
use arc_swap::ArcSwap;
use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::Digest;
use charthouse_syntax::text;
use foldhash::HashMap;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::{access::Login, reload};

/// The tokens by their digests. The time of a lookup can reveal only something about a digest,
/// which doesn't help to guess a token.
type Logins = HashMap<Digest, Arc<Login>>;

/// The tokens in the `--tokens` file, reloaded when the file changes.
pub(crate) struct Tokens(Arc<ArcSwap<Logins>>);

fn constant_time_eq(left: Digest, right: Digest) -> bool {
    left.as_bytes().ct_eq(right.as_bytes()).into()
}

/// Parses the tokens file. Errors never quote it, because its lines are secrets.
fn parse([path]: &[PathBuf; 1], [bytes]: &[Vec<u8>; 1]) -> Result<Logins> {
    let file_name = path.display();
    let text =
        text::decode(bytes).with_context(|| format!("can't read the tokens in {file_name}"))?;
    let lines = (1..).zip(text::lines(text).map(str::trim));
    let mut names = HashMap::<_, Vec<_>>::default();
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        match (line.split_once(':')).map(|(name, token)| (name.trim(), token.trim())) {
            Some((name, token)) if !name.is_empty() && !token.is_empty() => {
                names
                    .entry(Digest::of(token))
                    .or_default()
                    .push(name.into());
            }
            _ => bail!("{file_name}:{number}: this is not a token; write it as name:token"),
        }
    }
    Ok((names
        .into_iter()
        .map(|(digest, names)| (digest, Login::new(names, None))))
    .collect())
}

impl Tokens {
    pub(crate) fn watch(path: PathBuf) -> Result<Self> {
        reload::watch("tokens", [path], parse).map(Self)
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        let logins = self.0.load();
        (logins.values().flat_map(|login| login.names())).any(|other| **other == *name)
    }

    pub(super) fn find(&self, digest: &Digest) -> Option<Arc<Login>> {
        self.0.load().get(digest).cloned()
    }
}

/// Returns the token in `headers`, sent as a bearer token or a Basic password.
pub(super) fn credential(headers: &HeaderMap) -> Option<Cow<'_, [u8]>> {
    let value = headers.get(header::AUTHORIZATION)?.as_bytes();
    let (scheme, rest) = value.split_at(value.iter().position(|&byte| byte == b' ')?);
    if scheme.eq_ignore_ascii_case(b"bearer") {
        Some(rest.trim_ascii().into())
    } else if scheme.eq_ignore_ascii_case(b"basic") {
        let mut decoded = STANDARD.decode(rest.trim_ascii()).ok()?;
        decoded.drain(..=decoded.iter().position(|&byte| byte == b':')?);
        Some(decoded.into())
    } else {
        None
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
