//! An identity in the configuration file, and the checks that it must pass.

use std::path::{Path, PathBuf};

use jsonwebtoken::{Algorithm, AlgorithmFamily};
use serde::Deserialize;
use url::Url;

use super::{
    claims::Conditions,
    source::{KeyLocation, KeySource},
};
use crate::sys::net::is_loopback;

const DEFAULT_ALGORITHMS: [Algorithm; 2] = [Algorithm::RS256, Algorithm::ES256];

/// The tokens that count as one identity.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Fields")]
pub(crate) struct IdentityConfig {
    pub(super) source: KeySource,
    pub(super) audience: String,
    pub(super) algorithms: Vec<Algorithm>,
    pub(super) claims: Conditions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = "an identity with an issuer, an audience and claims")]
struct Fields {
    issuer: String,
    audience: String,
    #[serde(default)]
    claims: Conditions,
    #[serde(default)]
    any_claims: bool,
    algorithms: Option<Vec<String>>,
    jwks_uri: Option<String>,
    jwks_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    token_file: Option<PathBuf>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum IdentityError {
    #[error("`{0}` is empty; give it a value")]
    Empty(&'static str),
    #[error(
        "the identity has no claims, so it would match everyone who can get a token from the issuer; \
         add `claims`, or write `anyClaims: true` if that is intended"
    )]
    NoClaims,
    #[error("the identity has both `claims` and `anyClaims`; remove one of them")]
    ClaimsAndAnyClaims,
    #[error(
        "{0:?} is not an allowed algorithm; use RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384 or EdDSA"
    )]
    Algorithm(String),
    #[error("`{0}` is not an https URL; use https, or http on a loopback address")]
    NotHttps(&'static str),
    #[error("`{0}` has a user or a password; remove it, and use `tokenFile`")]
    Credentials(&'static str),
    #[error("`issuer` has a query or a fragment; write it as the `iss` claim of a token has it")]
    IssuerQuery,
    #[error("`{0}` has no effect beside `jwksFile`; remove one of them")]
    BesideFile(&'static str),
}

impl IdentityConfig {
    /// Makes the identity's relative paths start at `folder`.
    pub(crate) fn resolve_paths(&mut self, folder: &Path) {
        let source = &mut self.source;
        let keys = match &mut source.location {
            KeyLocation::File(path) => Some(path),
            KeyLocation::Discovery(_) | KeyLocation::Url(_) => None,
        };
        let paths = [keys, source.ca_file.as_mut(), source.token_file.as_mut()];
        for path in paths.into_iter().flatten() {
            *path = folder.join(&path);
        }
    }
}

impl TryFrom<Fields> for IdentityConfig {
    type Error = IdentityError;

    fn try_from(fields: Fields) -> Result<Self, IdentityError> {
        for (name, value) in [("issuer", &fields.issuer), ("audience", &fields.audience)] {
            if value.is_empty() {
                return Err(IdentityError::Empty(name));
            }
        }
        match (fields.claims.restricts_callers(), fields.any_claims) {
            (false, false) => return Err(IdentityError::NoClaims),
            (true, true) => return Err(IdentityError::ClaimsAndAnyClaims),
            _ => {}
        }
        let algorithms = match fields.algorithms.as_deref() {
            None => DEFAULT_ALGORITHMS.to_vec(),
            Some([]) => return Err(IdentityError::Empty("algorithms")),
            Some(names) => (names.iter().map(|name| algorithm(name))).collect::<Result<_, _>>()?,
        };
        Ok(Self {
            source: KeySource {
                location: location(&fields)?,
                issuer: fields.issuer,
                ca_file: fields.ca_file,
                token_file: fields.token_file,
            },
            audience: fields.audience,
            algorithms,
            claims: fields.claims,
        })
    }
}

/// HMAC is refused, because anyone who has the issuer's public key could sign with it.
fn algorithm(name: &str) -> Result<Algorithm, IdentityError> {
    (name.parse().ok())
        .filter(|algorithm: &Algorithm| algorithm.family() != AlgorithmFamily::Hmac)
        .ok_or_else(|| IdentityError::Algorithm(name.to_owned()))
}

fn location(fields: &Fields) -> Result<KeyLocation, IdentityError> {
    if let Some(path) = &fields.jwks_file {
        let others = [
            ("jwksUri", fields.jwks_uri.is_some()),
            ("caFile", fields.ca_file.is_some()),
            ("tokenFile", fields.token_file.is_some()),
        ];
        return match others.into_iter().find(|(_, is_set)| *is_set) {
            Some((name, _)) => Err(IdentityError::BesideFile(name)),
            None => Ok(KeyLocation::File(path.clone())),
        };
    }
    if let Some(address) = &fields.jwks_uri {
        return secure_url("jwksUri", address).map(KeyLocation::Url);
    }
    let mut url = secure_url("issuer", &fields.issuer)?;
    if url.query().is_some() || url.fragment().is_some() {
        return Err(IdentityError::IssuerQuery);
    }
    let folder = url.path().trim_end_matches('/');
    url.set_path(&format!("{folder}/.well-known/openid-configuration"));
    Ok(KeyLocation::Discovery(url))
}

fn secure_url(field: &'static str, address: &str) -> Result<Url, IdentityError> {
    let url = (Url::parse(address).ok())
        .filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)))
        .ok_or(IdentityError::NotHttps(field))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(IdentityError::Credentials(field));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{IdentityError::*, *};

    fn identity(changes: &Value) -> Result<IdentityConfig, IdentityError> {
        let mut fields =
            json!({"issuer": "https://id.example.com", "audience": "a", "claims": {"sub": "s"}});
        for (name, value) in changes.as_object().unwrap() {
            fields[name] = value.clone();
        }
        serde_json::from_value::<Fields>(fields).unwrap().try_into()
    }

    #[test]
    fn an_unsafe_or_contradictory_identity_is_refused() {
        #[rustfmt::skip]
        let cases = [
            (json!({"audience": ""}), Empty("audience")),
            (json!({"claims": {}}), NoClaims),
            (json!({"claims": {"aud": "a", "iss": "https://id.example.com"}}), NoClaims),
            (json!({"anyClaims": true}), ClaimsAndAnyClaims),
            (json!({"algorithms": []}), Empty("algorithms")),
            (json!({"algorithms": ["RS256", "HS256"]}), Algorithm("HS256".into())),
            (json!({"algorithms": ["none"]}), Algorithm("none".into())),
            (json!({"issuer": "http://id.example.com"}), NotHttps("issuer")),
            (json!({"issuer": "id.example.com"}), NotHttps("issuer")),
            (json!({"issuer": "https://id.example.com?a"}), IssuerQuery),
            (json!({"jwksUri": "http://localhost.example.com/keys"}), NotHttps("jwksUri")),
            (json!({"jwksUri": "https://a:b@id.example.com"}), Credentials("jwksUri")),
            (json!({"jwksFile": "keys.json", "caFile": "ca.crt"}), BesideFile("caFile")),
        ];
        for (changes, error) in cases {
            assert_eq!(identity(&changes), Err(error), "{changes}");
        }
        assert!(identity(&json!({"claims": {}, "anyClaims": true})).is_ok());
    }

    #[test]
    fn the_discovery_document_is_below_the_issuers_path() {
        let expected = "https://id.example.com/realms/a/.well-known/openid-configuration";
        for issuer in [
            "https://id.example.com/realms/a",
            "https://id.example.com/realms/a/",
        ] {
            assert_eq!(
                identity(&json!({"issuer": issuer}))
                    .unwrap()
                    .source
                    .location,
                KeyLocation::Discovery(expected.parse().unwrap())
            );
        }
    }
}
