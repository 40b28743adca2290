//! The signatures of a version, as `fetch` verifies them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::registry::signing::SignatureBundle;

/// The signatures of a version.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct SignatureList {
    /// A Sigstore bundle for each signing key. Its statement has the version's name, number and
    /// archive digest.
    #[schema(value_type = Vec<Object>)]
    pub(crate) bundles: Vec<SignatureBundle>,
}
