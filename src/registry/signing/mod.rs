//! Keys, and the formats in which they sign a version. The same keys always give the same bytes,
//! because ECDSA follows RFC 6979 and no format reads the clock.

mod cosign;
mod keys;
mod openpgp;
mod provenance;

pub(crate) use cosign::{BUNDLE_TYPE, Claim, SIGN_PREDICATE, SignatureBundle};
pub(crate) use keys::{PrivateKey, PublicKey, ensure_is_path};
pub(crate) use provenance::provenance;

/// A file that lists the public keys for one tool.
#[derive(Clone, Copy)]
pub(crate) enum KeyList {
    Helm,
    Cosign,
}

impl KeyList {
    pub(crate) const ALL: [Self; 2] = [Self::Helm, Self::Cosign];

    pub(crate) fn file_name(self) -> &'static str {
        match self {
            Self::Helm => "helm.gpg",
            Self::Cosign => "cosign.pub",
        }
    }

    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Helm => "application/octet-stream",
            Self::Cosign => "text/plain; charset=utf-8",
        }
    }

    pub(crate) fn content(self, keys: &[PrivateKey]) -> Vec<u8> {
        let entry = |key: &PrivateKey| match self {
            Self::Helm => openpgp::certificate(key),
            Self::Cosign => key.public().to_pem().into_bytes(),
        };
        keys.iter().flat_map(entry).collect()
    }
}
