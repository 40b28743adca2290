//! An issuer's public keys, read from a JSON Web Key Set.

use anyhow::{Context, Result};
use charthouse_syntax::text;
use jsonwebtoken::{
    Algorithm, AlgorithmFamily, DecodingKey, Header,
    jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyOperations, PublicKeyUse},
};
use serde::Deserialize;
use serde_json::Value;

/// How many keys are tried for one token. There are several only if key ids are missing or repeated.
const MAX_CANDIDATES: usize = 4;

#[derive(PartialEq)]
pub(super) struct KeySet {
    pub(super) keys: Vec<Key>,
    /// The number of keys that can't verify a signature, such as those for encryption.
    pub(super) unusable: usize,
}

pub(super) struct Key {
    published: Jwk,
    algorithms: Vec<Algorithm>,
    pub(super) public: DecodingKey,
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.published == other.published
    }
}

impl KeySet {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<Value>,
        }
        // The parser's error is dropped, because it may quote a secret file that was named by mistake.
        let document: Document = (serde_json::from_str(text::decode(bytes)?).ok())
            .context("this is not a JSON Web Key Set, which is an object with a list of `keys`")?;
        let keys: Vec<_> = document.keys.iter().filter_map(Key::read).collect();
        let unusable = document.keys.len() - keys.len();
        Ok(Self { keys, unusable })
    }

    /// Returns the keys that may have signed a token with this header. Only its `alg` and `kid` are
    /// read, so a token can't bring a key of its own.
    pub(super) fn candidates(&self, header: &Header) -> impl Iterator<Item = &Key> {
        let has_id = |key: &Key| match (key.id(), &header.kid) {
            (Some(id), Some(wanted)) => id == wanted,
            _ => true,
        };
        (self.keys.iter())
            .filter(move |key| has_id(key) && key.algorithms.contains(&header.alg))
            .take(MAX_CANDIDATES)
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.keys.iter().any(|key| key.id() == Some(id))
    }
}

impl Key {
    fn read(value: &Value) -> Option<Self> {
        let published = Jwk::deserialize(value).ok()?;
        let common = &published.common;
        let is_for_signatures =
            matches!(common.public_key_use, None | Some(PublicKeyUse::Signature))
                && (common.key_operations.as_ref())
                    .is_none_or(|operations| operations.contains(&KeyOperations::Verify));
        let mut algorithms = match &published.algorithm {
            AlgorithmParameters::RSA(_) => AlgorithmFamily::Rsa.algorithms().to_vec(),
            AlgorithmParameters::EllipticCurve(key) => match key.curve {
                EllipticCurve::P256 => vec![Algorithm::ES256],
                EllipticCurve::P384 => vec![Algorithm::ES384],
                _ => return None,
            },
            AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => {
                vec![Algorithm::EdDSA]
            }
            _ => return None,
        };
        if let Some(only) = common.key_algorithm {
            algorithms.retain(|&algorithm| only == algorithm.into());
        }
        let public = DecodingKey::from_jwk(&published).ok()?;
        (is_for_signatures && !algorithms.is_empty()).then_some(Self {
            published,
            algorithms,
            public,
        })
    }

    pub(super) fn id(&self) -> Option<&str> {
        self.published.common.key_id.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_public_keys_for_signatures_are_used_and_only_with_their_algorithm() {
        let document = json!({"keys": [
            {"kid": "any", "kty": "RSA", "n": "AQAB", "e": "AQAB"},
            {"kid": "pss", "kty": "RSA", "n": "AQAB", "e": "AQAB", "alg": "PS256"},
            {"kid": "curve", "kty": "EC", "crv": "P-256", "x": "AQAB", "y": "AQAB"},
            {"kid": "encryption", "kty": "RSA", "n": "AQAB", "e": "AQAB", "use": "enc"},
            {"kid": "wrapping", "kty": "RSA", "n": "AQAB", "e": "AQAB", "key_ops": ["wrapKey"]},
            {"kid": "secret", "kty": "oct", "k": "AQAB"},
            {"kid": "future", "kty": "AKP"},
            "not a key",
        ]});
        let set = KeySet::parse(format!("\u{feff}{document}\r\n").as_bytes()).unwrap();
        assert_eq!(set.unusable, 5);
        let cases: [(_, _, &[&str]); 6] = [
            (Algorithm::RS256, None, &["any"]),
            (Algorithm::PS256, None, &["any", "pss"]),
            (Algorithm::PS256, Some("pss"), &["pss"]),
            (Algorithm::RS256, Some("pss"), &[]),
            (Algorithm::ES384, Some("curve"), &[]),
            (Algorithm::HS256, None, &[]),
        ];
        for (algorithm, id, expected) in cases {
            let mut header = Header::new(algorithm);
            header.kid = id.map(str::to_owned);
            let found: Vec<_> = set.candidates(&header).filter_map(Key::id).collect();
            assert_eq!(found, expected, "{algorithm:?} {id:?}");
        }
    }
}
