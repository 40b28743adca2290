//! Signs the requests that replicas send each other, and the answers. The secret itself is never
//! sent, so whoever takes over a peer's address neither learns it nor can forge a removal.

use anyhow::{Result, anyhow};
use charthouse_core::{Digest, Name, Timestamp};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::sys::net::crypto_provider;

/// The header that has the signature of a request or of its answer.
pub(crate) const SIGNATURE_HEADER: &str = "x-charthouse-peer";
/// How far a request's time may be from the receiver's clock.
const MAX_AGE_SECONDS: u64 = 300;

/// The secret that all replicas of a server have.
pub(crate) struct PeerSecret(Hmac<Sha256>);

pub(super) fn random_digest() -> Result<Digest> {
    let mut bytes = [0; 32];
    (crypto_provider().secure_random.fill(&mut bytes))
        .map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(bytes.into())
}

impl PeerSecret {
    pub(crate) fn new(secret: &str) -> Result<Self> {
        let secret = secret.trim();
        anyhow::ensure!(
            secret.len() >= 16,
            "the peer secret is shorter than 16 characters; make one with `openssl rand -hex 32`"
        );
        Ok(Self(Hmac::new_from_slice(secret.as_bytes())?))
    }

    fn hmac(&self, parts: &[&[u8]]) -> Hmac<Sha256> {
        let mut hmac = self.0.clone();
        for part in parts {
            hmac.update(&(part.len() as u64).to_be_bytes());
            hmac.update(part);
        }
        hmac
    }

    fn request_hmac(&self, stamp: &str, registry: Option<&Name>, target: &str) -> Hmac<Sha256> {
        let registry = registry.map_or("", Name::as_str);
        self.hmac(&["request", stamp, registry, target].map(str::as_bytes))
    }

    /// Returns the signature for one request. `target` is the path and query below the registry.
    pub(super) fn sign_request(&self, registry: Option<&Name>, target: &str) -> Result<String> {
        let stamp = format!("{}.{}", Timestamp::now().seconds(), random_digest()?);
        let hmac = self.request_hmac(&stamp, registry, target);
        Ok(format!("{stamp}.{}", to_hex(hmac)))
    }

    pub(crate) fn accepts_request(
        &self,
        signature: &str,
        registry: Option<&Name>,
        target: &str,
    ) -> bool {
        let is_recent = (signature.split('.').next())
            .and_then(|time| time.parse().ok())
            .is_some_and(|time| Timestamp::now().seconds().abs_diff(time) <= MAX_AGE_SECONDS);
        is_recent
            && (signature.rsplit_once('.')).is_some_and(|(stamp, hex)| {
                matches(self.request_hmac(stamp, registry, target), hex)
            })
    }

    /// Returns the signature of `body` as the answer to the request that had the signature `request`.
    pub(crate) fn sign_answer(&self, request: &str, body: &[u8]) -> String {
        to_hex(self.hmac(&[b"answer", request.as_bytes(), body]))
    }

    pub(super) fn accepts_answer(&self, signature: &str, request: &str, body: &[u8]) -> bool {
        matches(self.hmac(&[b"answer", request.as_bytes(), body]), signature)
    }
}

fn to_hex(hmac: Hmac<Sha256>) -> String {
    hex::encode(hmac.finalize().into_bytes())
}

fn matches(hmac: Hmac<Sha256>, signature: &str) -> bool {
    hex::decode(signature).is_ok_and(|bytes| hmac.verify_slice(&bytes).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_is_valid_only_for_its_own_request() {
        let [secret, other] = ["a", "b"].map(|text| PeerSecret::new(&text.repeat(16)).unwrap());
        let name: Name = "platform".parse().unwrap();
        let signature = secret.sign_request(Some(&name), "/a").unwrap();
        assert!(secret.accepts_request(&signature, Some(&name), "/a"));
        assert!(!secret.accepts_request(&signature, Some(&name), "/b"));
        assert!(!secret.accepts_request(&signature, None, "/a"));
        assert!(!other.accepts_request(&signature, Some(&name), "/a"));
        let old = format!("1.0.{}", to_hex(secret.request_hmac("1.0", None, "/a")));
        assert!(!secret.accepts_request(&old, None, "/a"));

        let answer = secret.sign_answer(&signature, b"x");
        assert!(secret.accepts_answer(&answer, &signature, b"x"));
        assert!(!secret.accepts_answer(&answer, &signature, b"y"));
        let next = secret.sign_request(Some(&name), "/a").unwrap();
        assert!(!secret.accepts_answer(&answer, &next, b"x"));
    }
}
