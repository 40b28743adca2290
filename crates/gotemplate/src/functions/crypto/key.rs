//! A private key: reading it, writing it, and signing with it.

use ring::{
    rand::SystemRandom,
    signature::{
        self, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair as _, RsaKeyPair,
    },
};

use super::{
    asn1::{self, EXPLICIT, INTEGER, NULL, OCTET_STRING, element, identifier, sequence},
    pem,
};
use crate::environment::Environment;

const RSA: &str = "1.2.840.113549.1.1.1";
const ECDSA: &str = "1.2.840.10045.2.1";
const ED25519: &str = "1.3.101.112";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Algorithm {
    Rsa,
    Dsa,
    Ecdsa,
    Ed25519,
}

impl Algorithm {
    /// Returns the label of the format in which Helm writes such a key.
    fn label(self) -> &'static str {
        match self {
            Self::Rsa => "RSA PRIVATE KEY",
            Self::Dsa => "DSA PRIVATE KEY",
            Self::Ecdsa => "EC PRIVATE KEY",
            Self::Ed25519 => "PRIVATE KEY",
        }
    }
}

pub(super) struct Key {
    pub(super) algorithm: Algorithm,
    /// The key in the format of its algorithm's label, or a placeholder.
    pub(super) der: Vec<u8>,
}

pub(super) struct PublicKey {
    /// The DER element that names the algorithm.
    pub(super) algorithm: Vec<u8>,
    pub(super) bytes: Vec<u8>,
}

/// The parts of an ECDSA key.
struct CurveKey<'k> {
    curve: &'k [u8],
    private: &'k [u8],
    public: &'k [u8],
}

impl<'k> CurveKey<'k> {
    /// PKCS #8 names the curve outside the key.
    fn parse(der: &'k [u8], outer_curve: Option<&'k [u8]>) -> Option<Self> {
        let fields = asn1::elements(der)?;
        let tagged = |tag| fields.iter().find_map(|field| asn1::contents(tag, field));
        Some(Self {
            curve: outer_curve.or(tagged(EXPLICIT))?,
            private: asn1::contents(OCTET_STRING, fields.get(1)?)?,
            public: asn1::bit_string_contents(tagged(EXPLICIT + 1)?)?,
        })
    }

    fn to_der(&self) -> Vec<u8> {
        sequence(&[
            &asn1::integer(&[1]),
            &element(OCTET_STRING, &[self.private]),
            &element(EXPLICIT, &[self.curve]),
            &element(EXPLICIT + 1, &[&asn1::bit_string(self.public)]),
        ])
    }

    /// Returns how to sign on the curve, and the identifier of such a signature.
    fn scheme(&self) -> Option<(&'static EcdsaSigningAlgorithm, &'static str)> {
        if self.curve == identifier("1.2.840.10045.3.1.7") {
            Some((
                &signature::ECDSA_P256_SHA256_ASN1_SIGNING,
                "1.2.840.10045.4.3.2",
            ))
        } else if self.curve == identifier("1.3.132.0.34") {
            Some((
                &signature::ECDSA_P384_SHA384_ASN1_SIGNING,
                "1.2.840.10045.4.3.3",
            ))
        } else {
            None
        }
    }
}

impl Key {
    /// Checks the structure of the key. Its numbers are checked only when it signs.
    pub(super) fn from_pem(environment: &Environment, text: &[u8]) -> Option<Self> {
        let (label, der) = pem::decode(text)?;
        let algorithms = [
            Algorithm::Rsa,
            Algorithm::Dsa,
            Algorithm::Ecdsa,
            Algorithm::Ed25519,
        ];
        let algorithm = algorithms
            .into_iter()
            .find(|own| own.label().as_bytes() == label)?;
        let is_valid = match algorithm {
            _ if environment.is_placeholder(&der) => true,
            Algorithm::Rsa => integers(&der, 9).is_some(),
            Algorithm::Dsa => integers(&der, 6).is_some(),
            Algorithm::Ecdsa => CurveKey::parse(&der, None).is_some(),
            // This label is for any algorithm.
            Algorithm::Ed25519 => return Self::from_pkcs8(&der),
        };
        is_valid.then_some(Self { algorithm, der })
    }

    pub(super) fn from_pkcs8(der: &[u8]) -> Option<Self> {
        let fields = asn1::elements(der)?;
        let names = asn1::elements(fields.get(1)?)?;
        let inner = asn1::contents(OCTET_STRING, fields.get(2)?)?;
        let (algorithm, der) = match names[..] {
            [name, ..] if name == identifier(RSA) => {
                (Algorithm::Rsa, integers(inner, 9).map(|_| inner.to_vec())?)
            }
            [name, curve] if name == identifier(ECDSA) => (
                Algorithm::Ecdsa,
                CurveKey::parse(inner, Some(curve))?.to_der(),
            ),
            [name] if name == identifier(ED25519) => {
                let seed = asn1::contents(OCTET_STRING, inner)?;
                return (seed.len() == 32).then(|| Self::from_ed25519_seed(seed));
            }
            _ => return None,
        };
        Some(Self { algorithm, der })
    }

    pub(super) fn from_ed25519_seed(seed: &[u8]) -> Self {
        let inner = element(OCTET_STRING, &[&element(OCTET_STRING, &[seed])]);
        Self {
            algorithm: Algorithm::Ed25519,
            der: sequence(&[
                &asn1::integer(&[]),
                &sequence(&[&identifier(ED25519)]),
                &inner,
            ]),
        }
    }

    pub(super) fn to_pem(&self) -> String {
        pem::encode(self.algorithm.label(), &self.der)
    }

    /// Returns `None` for a placeholder, and for DSA, which certificates don't support.
    pub(super) fn public_key(&self) -> Option<PublicKey> {
        let (algorithm, bytes) = match self.algorithm {
            Algorithm::Rsa => {
                let modulus_and_exponent = sequence(&integers(&self.der, 9)?[1..3]);
                (sequence(&[&identifier(RSA), NULL]), modulus_and_exponent)
            }
            Algorithm::Dsa => return None,
            Algorithm::Ecdsa => {
                let key = CurveKey::parse(&self.der, None)?;
                (
                    sequence(&[&identifier(ECDSA), key.curve]),
                    key.public.to_vec(),
                )
            }
            Algorithm::Ed25519 => {
                let pair = Ed25519KeyPair::from_pkcs8_maybe_unchecked(&self.der).ok()?;
                (
                    sequence(&[&identifier(ED25519)]),
                    pair.public_key().as_ref().to_vec(),
                )
            }
        };
        Some(PublicKey { algorithm, bytes })
    }

    /// Returns the DER element that names the algorithm of this key's signatures.
    pub(super) fn signature_algorithm(&self) -> Option<Vec<u8>> {
        Some(match self.algorithm {
            Algorithm::Rsa => sequence(&[&identifier("1.2.840.113549.1.1.11"), NULL]),
            Algorithm::Dsa => return None,
            Algorithm::Ecdsa => {
                sequence(&[&identifier(CurveKey::parse(&self.der, None)?.scheme()?.1)])
            }
            Algorithm::Ed25519 => sequence(&[&identifier(ED25519)]),
        })
    }

    pub(super) fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let random = SystemRandom::new();
        match self.algorithm {
            Algorithm::Rsa => {
                let pair = RsaKeyPair::from_der(&self.der).ok()?;
                let mut signed = vec![0; pair.public().modulus_len()];
                pair.sign(&signature::RSA_PKCS1_SHA256, &random, message, &mut signed)
                    .ok()?;
                Some(signed)
            }
            Algorithm::Dsa => None,
            Algorithm::Ecdsa => {
                let key = CurveKey::parse(&self.der, None)?;
                let (scheme, _) = key.scheme()?;
                let pair = EcdsaKeyPair::from_private_key_and_public_key(
                    scheme,
                    key.private,
                    key.public,
                    &random,
                );
                Some(pair.ok()?.sign(&random, message).ok()?.as_ref().to_vec())
            }
            Algorithm::Ed25519 => {
                let pair = Ed25519KeyPair::from_pkcs8_maybe_unchecked(&self.der).ok()?;
                Some(pair.sign(message).as_ref().to_vec())
            }
        }
    }
}

/// Returns the first `count` elements of a sequence, if they are integers.
fn integers(der: &[u8], count: usize) -> Option<Vec<&[u8]>> {
    let fields = asn1::elements(der)?.get(..count)?.to_vec();
    fields
        .iter()
        .all(|field| field[0] == INTEGER)
        .then_some(fields)
}
