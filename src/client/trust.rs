//! Verifies what a registry answers against the keys that are pinned for it.

use charthouse_core::{Range, VersionId};

use super::{ClientResult, Registry};
use crate::{
    api::{Problem, ProblemCode, Resolution},
    registry::signing::{Claim, PublicKey},
};

/// A registry, and the keys of which one must have signed each version. With no keys, signatures
/// are not looked at.
#[derive(Clone, Copy)]
pub(crate) struct TrustedRegistry<'a> {
    pub(crate) registry: &'a dyn Registry,
    pub(crate) keys: &'a [PublicKey],
}

impl TrustedRegistry<'_> {
    /// Checks that `found` answers a request for `name` and `range`, and that a key has signed its
    /// name, version and archive digest.
    pub(super) fn verify(self, found: &Resolution, name: &str, range: &Range) -> ClientResult<()> {
        if self.keys.is_empty() {
            return Ok(());
        }
        let id = &VersionId::new(&found.name, &found.version);
        let fail = |detail: String| Err(Problem::new(ProblemCode::NotVerified, detail).into());
        if id.name.as_str() != name || !range.matches_with_prereleases(&id.version) {
            return fail(format!(
                "the registry answered {name} {range} with {id}; don't use it, and tell the registry's operator"
            ));
        }
        let bundles = self.registry.signatures(id)?.bundles;
        let statements: Vec<_> = (bundles.iter())
            .filter_map(|bundle| bundle.verified_statement(self.keys))
            .collect();
        let archive = found.archive.sha256;
        let claim = Claim { id, archive };
        if bundles.is_empty() {
            fail(format!(
                "{id} has no signature, but a key is pinned; fetch it from a server that runs with --signing-key"
            ))
        } else if statements.is_empty() {
            fail(format!(
                "{id} is not signed by a pinned key; if the registry's operator has replaced the key, pin the new one"
            ))
        } else if !statements.iter().any(|made| claim.is_made_by(made)) {
            fail(format!(
                "the signature of {id} is for another version or archive; don't use it, and tell the registry's operator"
            ))
        } else {
            Ok(())
        }
    }
}
