//! P-256 keys, and the PEM files that hold them.

use std::{fs, path::Path, sync::Arc};

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::Digest;
use charthouse_syntax::text;
use p256::{
    SecretKey,
    ecdsa::{
        Signature, SigningKey, VerifyingKey,
        signature::{Signer, Verifier},
    },
    pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey},
};
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer, pem::PemObject};
use serde::{Deserialize, Serialize};

/// A key that signs. It can't be printed or serialized.
#[derive(Clone)]
pub(crate) struct PrivateKey(Arc<(SigningKey, PublicKey)>);

/// A key that verifies. It is serialized as the base64 of its DER.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct PublicKey {
    key: VerifyingKey,
    der: Vec<u8>,
}

impl PrivateKey {
    pub(crate) fn read(path: &Path) -> Result<Vec<Self>> {
        Self::parse(path, &read_key_file(path)?)
    }

    /// Returns the keys in the PEM file `path`, which has `bytes`.
    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Self>> {
        parse_pem(bytes, "PRIVATE", Self::from_der).with_context(|| {
            let path = path.display();
            format!("{path} is not a P-256 private key in PEM format without a passphrase; make one with `openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256`")
        })
    }

    fn from_der(der: PrivateKeyDer<'static>) -> Option<Self> {
        let key = SigningKey::from(match der {
            PrivateKeyDer::Pkcs8(der) => SecretKey::from_pkcs8_der(der.secret_pkcs8_der()).ok()?,
            PrivateKeyDer::Sec1(der) => SecretKey::from_sec1_der(der.secret_sec1_der()).ok()?,
            _ => return None,
        });
        let public = PublicKey::new(*key.verifying_key())?;
        Some(Self(Arc::new((key, public))))
    }

    /// Keeps the first of each key, so that a key that is given twice signs once.
    pub(crate) fn distinct(keys: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut distinct: Vec<Self> = Vec::new();
        for key in keys {
            if (distinct.iter()).all(|known| known.public().der != key.public().der) {
                distinct.push(key);
            }
        }
        distinct
    }

    pub(crate) fn public(&self) -> &PublicKey {
        &self.0.1
    }

    /// Signs the SHA-256 of `message`.
    pub(super) fn sign(&self, message: &[u8]) -> Signature {
        self.0.0.sign(message)
    }

    /// Returns the base64 of the signature's DER.
    pub(crate) fn sign_to_base64(&self, message: &[u8]) -> String {
        STANDARD.encode(self.sign(message).to_der().as_bytes())
    }
}

impl PublicKey {
    fn new(key: VerifyingKey) -> Option<Self> {
        let der = p256::PublicKey::from(key)
            .to_public_key_der()
            .ok()?
            .into_vec();
        Some(Self { key, der })
    }

    fn from_der(der: &[u8]) -> Option<Self> {
        Self::new(VerifyingKey::from_public_key_der(der).ok()?)
    }

    /// Returns the keys in the PEM file `path`.
    pub(crate) fn read(path: &Path) -> Result<Vec<Self>> {
        let from_der = |der: SubjectPublicKeyInfoDer<'static>| Self::from_der(&der);
        parse_pem(&read_key_file(path)?, "PUBLIC", from_der).with_context(|| {
            let path = path.display();
            format!(
                "{path} is not a P-256 public key in PEM format; use the registry's keys/cosign.pub"
            )
        })
    }

    /// Returns the SHA-256 of the key's DER.
    pub(crate) fn fingerprint(&self) -> Digest {
        Digest::of(&self.der)
    }

    /// Returns the uncompressed point.
    pub(super) fn point(&self) -> Vec<u8> {
        self.key.to_sec1_point(false).as_bytes().to_vec()
    }

    pub(super) fn to_pem(&self) -> String {
        let lines = base64_lines(&self.der);
        format!("-----BEGIN PUBLIC KEY-----\n{lines}-----END PUBLIC KEY-----\n")
    }

    /// Returns whether `signature` is what [`PrivateKey::sign_to_base64`] may give for `message`.
    pub(super) fn has_signed(&self, message: &[u8], signature: &str) -> bool {
        (STANDARD.decode(signature).ok())
            .and_then(|der| Signature::from_der(&der).ok())
            .is_some_and(|signature| self.key.verify(message, &signature).is_ok())
    }
}

impl TryFrom<String> for PublicKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        (STANDARD.decode(text).ok())
            .and_then(|der| Self::from_der(&der))
            .ok_or("this is not a P-256 public key")
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        STANDARD.encode(key.der)
    }
}

/// Fails if `path` is the text of a key, which a message about a missing file would print.
pub(crate) fn ensure_is_path(path: &Path) -> Result<()> {
    let text = path.to_string_lossy();
    // A Kubernetes Secret has the key in base64, in which its first dashes are `LS0tLS1`.
    anyhow::ensure!(
        !text.contains("-----") && !text.contains('\n') && !text.contains("LS0tLS1"),
        "a key was given in place of a file's name; save it in a file, and give that"
    );
    Ok(())
}

fn read_key_file(path: &Path) -> Result<Vec<u8>> {
    ensure_is_path(path)?;
    fs::read(path).with_context(|| format!("can't read the key in {}", path.display()))
}

/// Returns the keys of `kind` in a PEM file, unless it has none or one is unusable. The reader's errors are
/// dropped, because they quote the file.
fn parse_pem<Der: PemObject, Key>(
    bytes: &[u8],
    kind: &str,
    from_der: impl Fn(Der) -> Option<Key>,
) -> Option<Vec<Key>> {
    let text = text::decode(bytes).ok()?;
    let lines: String = text.lines().flat_map(|line| [line.trim(), "\n"]).collect();
    let keys: Option<Vec<_>> = Der::pem_slice_iter(lines.as_bytes())
        .map(|der| from_der(der.ok()?))
        .collect();
    // The reader skips a section of a kind that it doesn't know, such as an encrypted key.
    let sections = (lines.lines())
        .filter(|line| {
            line.starts_with("-----BEGIN") && line.ends_with(&format!("{kind} KEY-----"))
        })
        .count();
    keys.filter(|keys| !keys.is_empty() && keys.len() == sections)
}

/// Encodes `bytes` in lines of 64 characters, each of which ends with a newline.
pub(super) fn base64_lines(bytes: &[u8]) -> String {
    (bytes.chunks(48).map(|line| STANDARD.encode(line) + "\n")).collect()
}
