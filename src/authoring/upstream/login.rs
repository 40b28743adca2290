//! Credentials for an upstream. Nothing here can be formatted, so a secret can't reach a message.

use base64::{Engine, engine::general_purpose::STANDARD};

#[derive(Clone)]
pub(super) struct Login {
    pub(super) secret: Secret,
    /// Where the user gave the credentials. It is `None` for a token that anyone can get.
    pub(super) source: Option<String>,
}

#[derive(Clone)]
pub(super) enum Secret {
    /// A user and a password, with a colon between them.
    Password(String),
    AccessToken(String),
    /// A token that a token service exchanges for an access token.
    IdentityToken(String),
}

impl Secret {
    pub(super) fn password(user: &str, password: &str) -> Self {
        Self::Password(format!("{user}:{password}"))
    }

    pub(super) fn found_in(self, source: impl ToString) -> Login {
        Login {
            secret: self,
            source: Some(source.to_string()),
        }
    }

    /// Returns the value of the `Authorization` header.
    pub(super) fn header(&self) -> Option<String> {
        match self {
            Self::Password(pair) => Some(format!("Basic {}", STANDARD.encode(pair))),
            Self::AccessToken(token) => Some(format!("Bearer {token}")),
            Self::IdentityToken(_) => None,
        }
    }
}
