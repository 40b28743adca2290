//! The two forms of a cosign signature: a Sigstore bundle, and the older "simple signing" payload.

use base64::{Engine, engine::general_purpose::STANDARD};
use charthouse_core::{Digest, VersionId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::keys::{PrivateKey, PublicKey};

pub(crate) const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
pub(crate) const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";

/// What a signature says: that the version `id` is the archive with this SHA-256.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub(crate) id: &'a VersionId,
    pub(crate) archive: Digest,
}

/// A Sigstore bundle with one key's signature of an in-toto statement.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SignatureBundle {
    media_type: String,
    verification_material: Value,
    dsse_envelope: Envelope,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload: String,
    payload_type: String,
    signatures: Vec<EnvelopeSignature>,
}

#[derive(Clone, Serialize, Deserialize)]
struct EnvelopeSignature {
    sig: String,
}

impl Claim<'_> {
    /// Returns the claim as the annotations that `cosign verify -a` matches.
    fn annotations(self) -> Value {
        json!({
            "name": self.id.name,
            "version": self.id.version,
            "archive": format!("sha256:{}", self.archive),
        })
    }

    /// Returns the payload of a `.sig` layer. It names no host, so that a copy verifies too.
    pub(crate) fn simple_signing_payload(self, manifest: Digest) -> String {
        let critical = json!({
            "identity": {"docker-reference": self.id.name},
            "image": {"docker-manifest-digest": format!("sha256:{manifest}")},
            "type": "cosign container image signature",
        });
        json!({"critical": critical, "optional": self.annotations()}).to_string()
    }

    pub(crate) fn bundle(self, manifest: Digest, key: &PrivateKey) -> SignatureBundle {
        let statement = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"digest": {"sha256": manifest}, "annotations": self.annotations()}],
            "predicateType": SIGN_PREDICATE,
            "predicate": {},
        });
        let statement = statement.to_string();
        let hint = STANDARD.encode(key.public().fingerprint().as_bytes());
        let sig = key.sign_to_base64(&signed_bytes(statement.as_bytes()));
        SignatureBundle {
            media_type: BUNDLE_TYPE.to_owned(),
            verification_material: json!({"publicKey": {"hint": hint}}),
            dsse_envelope: Envelope {
                payload: STANDARD.encode(statement),
                payload_type: STATEMENT_TYPE.to_owned(),
                signatures: vec![EnvelopeSignature { sig }],
            },
        }
    }

    /// Returns whether `statement`, which must have been verified, makes this claim.
    pub(crate) fn is_made_by(self, statement: &Value) -> bool {
        let annotations = &statement["subject"][0]["annotations"];
        let expected = self.annotations();
        let mut expected = expected.as_object().into_iter().flatten();
        statement["predicateType"] == SIGN_PREDICATE
            && expected.all(|(key, value)| annotations[key] == *value)
    }
}

impl SignatureBundle {
    /// Returns the statement, if one of `keys` has signed it.
    pub(crate) fn verified_statement(&self, keys: &[PublicKey]) -> Option<Value> {
        let envelope = &self.dsse_envelope;
        let statement = STANDARD.decode(&envelope.payload).ok()?;
        let message = signed_bytes(&statement);
        let is_signed = (envelope.signatures.iter())
            .any(|signature| (keys.iter()).any(|key| key.has_signed(&message, &signature.sig)));
        is_signed.then(|| serde_json::from_slice(&statement).ok())?
    }
}

/// Returns DSSE's encoding of a statement with its type.
fn signed_bytes(statement: &[u8]) -> Vec<u8> {
    let (type_length, length) = (STATEMENT_TYPE.len(), statement.len());
    let start = format!("DSSEv1 {type_length} {STATEMENT_TYPE} {length} ");
    [start.as_bytes(), statement].concat()
}
