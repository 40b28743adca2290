//! Checks one token against the identities that share an issuer's keys.

use std::sync::Arc;

use jsonwebtoken::{Header, Validation, dangerous::insecure_decode_claims};
use serde_json::Value;

use super::{
    IdentityConfig, claims,
    issuer::Issuer,
    refusal::{Excerpt, Refusal},
};

const MAX_TOKEN_BYTES: usize = 32 << 10;
/// How far the issuer's clock may differ from this machine's.
const LEEWAY_SECONDS: u64 = 30;

/// A token that has been parsed. Nothing in it can be trusted until [`Group::check`] accepts it.
pub(super) struct Token<'a> {
    encoded: &'a [u8],
    header: Header,
    pub(super) claims: Value,
}

impl<'a> Token<'a> {
    pub(super) fn parse(encoded: &'a [u8]) -> Result<Self, Refusal> {
        if encoded.len() > MAX_TOKEN_BYTES {
            return Err(Refusal::TooLarge);
        }
        Ok(Self {
            claims: insecure_decode_claims(encoded).map_err(|_| Refusal::NotJwt)?,
            header: jsonwebtoken::decode_header(encoded).map_err(|_| Refusal::Header)?,
            encoded,
        })
    }

    /// Returns the last second, in Unix time, in which the token is valid.
    pub(super) fn valid_until(&self) -> u64 {
        let expiry = self.claims["exp"].as_f64().unwrap_or_default();
        (expiry as u64).saturating_add(LEEWAY_SECONDS)
    }
}

/// The identities whose keys come from one source.
pub(super) struct Group {
    pub(super) issuer: Arc<Issuer>,
    pub(super) identities: Vec<(Arc<str>, IdentityConfig)>,
}

impl Group {
    /// Returns the names of the identities that `token` has, which are at least one.
    pub(super) fn check(&self, token: &Token<'_>) -> Result<Vec<Arc<str>>, Refusal> {
        let algorithm = token.header.alg;
        let mut identities: Vec<_> = (self.identities.iter())
            .filter(|(_, identity)| identity.algorithms.contains(&algorithm))
            .collect();
        if identities.is_empty() {
            return Err(Refusal::Algorithm(algorithm));
        }
        // The signature comes before the claims, so that the time taken to refuse a forged token
        // says nothing about the claims that an identity needs.
        self.check_signature_and_times(token)?;

        let audiences = claims::items(&token.claims["aud"]);
        identities.retain(|(_, identity)| audiences.iter().any(|one| *one == identity.audience));
        if identities.is_empty() {
            return Err(Refusal::Audience(Excerpt::of(&token.claims["aud"])));
        }
        let (mut names, mut unmet) = (Vec::new(), Vec::new());
        for (name, identity) in identities {
            match identity.claims.first_unmet(&token.claims) {
                None => names.push(name.clone()),
                Some(claim) => unmet.push((name.clone(), claim)),
            }
        }
        if names.is_empty() {
            let subject = Excerpt::of(&token.claims["sub"]);
            return Err(Refusal::Claims { subject, unmet });
        }
        Ok(names)
    }

    fn check_signature_and_times(&self, token: &Token<'_>) -> Result<(), Refusal> {
        let keys = self.issuer.keys().ok_or(Refusal::NoKeys)?;
        let mut validation = Validation::new(token.header.alg);
        validation.set_required_spec_claims(&["exp", "iss"]);
        validation.set_issuer(&[&self.issuer.source().issuer]);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        // Each identity has an audience of its own.
        validation.validate_aud = false;
        for key in keys.candidates(&token.header) {
            let decoded = jsonwebtoken::decode::<Value>(token.encoded, &key.public, &validation);
            match decoded.map_err(Refusal::from) {
                Err(Refusal::Signature) => {}
                result => return result.map(drop),
            }
        }
        match &token.header.kid {
            Some(id) if keys.has_id(id) => Err(Refusal::Signature),
            _ => Err(Refusal::UnknownKey),
        }
    }
}
