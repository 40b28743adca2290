//! Why a token was refused. This is for the log, and never for the caller.

use std::{fmt, sync::Arc};

use jsonwebtoken::{Algorithm, errors::ErrorKind};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the token is not in the tokens file")]
    NotListed,
    #[error("the token is not in the tokens file, and is not a JWT")]
    NotJwt,
    #[error("the token is too large")]
    TooLarge,
    #[error("the token is unsigned, or its algorithm or header is not supported")]
    Header,
    #[error("no identity has the token's issuer, {0}")]
    Issuer(Excerpt),
    #[error("no identity of the token's issuer allows the algorithm {0:?}")]
    Algorithm(Algorithm),
    #[error("the keys of the token's issuer are not available")]
    NoKeys,
    #[error("the token was not signed with any of its issuer's current keys")]
    UnknownKey,
    #[error("the token's signature is wrong")]
    Signature,
    #[error("the token has expired")]
    Expired,
    #[error("the token is not valid yet")]
    NotYetValid,
    #[error("the token's claim `{0}` is missing or malformed")]
    Malformed(String),
    #[error("no identity of the token's issuer has its audience, {0}")]
    Audience(Excerpt),
    #[error("the claims of {subject} match no identity: {}", list(unmet))]
    Claims {
        subject: Excerpt,
        /// The first claim that differs, for each identity with the token's issuer and audience.
        unmet: Vec<(Arc<str>, String)>,
    },
}

impl Refusal {
    /// Returns whether the issuer's newest keys could change the answer.
    pub(super) fn needs_keys(&self) -> bool {
        matches!(self, Self::NoKeys | Self::UnknownKey)
    }
}

impl From<jsonwebtoken::errors::Error> for Refusal {
    fn from(error: jsonwebtoken::errors::Error) -> Self {
        match error.into_kind() {
            ErrorKind::InvalidSignature | ErrorKind::Base64(_) => Self::Signature,
            ErrorKind::ExpiredSignature => Self::Expired,
            ErrorKind::ImmatureSignature => Self::NotYetValid,
            ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name) => {
                Self::Malformed(name)
            }
            ErrorKind::Json(_) => Self::NotJwt,
            _ => Self::Header,
        }
    }
}

fn list(unmet: &[(Arc<str>, String)]) -> String {
    const SHOWN: usize = 5;
    let mut parts: Vec<_> = (unmet.iter().take(SHOWN))
        .map(|(identity, claim)| format!("{identity} needs another `{claim}`"))
        .collect();
    if unmet.len() > SHOWN {
        parts.push(format!("and {} more", unmet.len() - SHOWN));
    }
    parts.join(", ")
}

/// The start of a claim's value, so that a caller can't fill the log.
#[derive(Debug)]
pub(crate) struct Excerpt(String);

impl Excerpt {
    pub(super) fn of(value: &serde_json::Value) -> Self {
        let text = (value.as_str()).map_or_else(|| value.to_string(), str::to_owned);
        Self(text.chars().take(200).collect())
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
