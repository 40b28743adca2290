//! Signs versions when they are asked for, and keeps the results within a fixed size.

use std::{collections::HashMap, sync::Arc};

use charthouse_core::{Digest, Version};

use super::{
    signatures::Signatures,
    types::{SnapshotType, SnapshotVersion},
};
use crate::{
    registry::signing::PrivateKey,
    sys::cache::{SizedCache, sized_cache},
};

/// The estimated bytes that one digest takes in a map.
const ENTRY_BYTES: usize = 128;

/// Every entry's key covers the signing keys and the content that it was computed from, so one
/// cache serves all registries and snapshots. Lookups start from the caller's snapshot, so they
/// never find a removed version, or another registry's.
pub(crate) struct SignatureCache {
    versions: SizedCache<Digest, Arc<Signatures>>,
    /// The version that a recently signed manifest or blob belongs to.
    owners: SizedCache<Digest, Version>,
    /// For a whole type, the position of the version that each manifest and blob belongs to.
    types: SizedCache<Digest, Arc<HashMap<Digest, u32>>>,
}

impl Default for SignatureCache {
    fn default() -> Self {
        Self {
            versions: sized_cache(128, 12 << 20, |_, signatures| {
                // A buffer may have twice the capacity that it uses.
                (signatures.contents())
                    .map(|(_, bytes)| ENTRY_BYTES + 2 * bytes.len())
                    .sum()
            }),
            owners: sized_cache(128, 2 << 20, |_, _| ENTRY_BYTES),
            types: sized_cache(1, 10 << 20, |_, positions| {
                ENTRY_BYTES + positions.capacity() * size_of::<(Digest, u32)>()
            }),
        }
    }
}

fn cache_key(keys: &[PrivateKey], name: &str, content: Digest) -> Digest {
    let fingerprints = keys.iter().map(|key| key.public().fingerprint());
    let parts = fingerprints.chain([Digest::of(name), content]);
    Digest::of_parts(parts.map(|digest| *digest.as_bytes()))
}

impl SignatureCache {
    pub(crate) fn of_version(
        &self,
        entry: SnapshotVersion<'_>,
        keys: &[PrivateKey],
    ) -> Option<Arc<Signatures>> {
        let name = entry.record.id.name.as_str();
        let manifest = entry.parent_type.artifacts().digests.get(entry.version())?;
        let sign = || {
            let signatures = Signatures::new(entry, keys).ok_or(())?;
            for (digest, _) in signatures.contents() {
                (self.owners).insert(cache_key(keys, name, *digest), entry.version().clone());
            }
            Ok::<_, ()>(Arc::new(signatures))
        };
        let key = cache_key(keys, name, *manifest);
        self.versions.get_or_insert_with(&key, sign).ok()
    }

    /// Returns the signatures that have `digest`, if it is a version's own manifest or was signed
    /// recently. This signs at most one version.
    pub(crate) fn find_known(
        &self,
        package_type: &SnapshotType,
        digest: Digest,
        keys: &[PrivateKey],
    ) -> Option<Arc<Signatures>> {
        let mut manifests = package_type.artifacts().digests.iter();
        if let Some((version, _)) = manifests.find(|(_, manifest)| **manifest == digest) {
            return self.of_version(package_type.version(version)?, keys);
        }
        let owner = (self.owners).get(&cache_key(keys, package_type.name.as_str(), digest))?;
        self.of_version(package_type.version(&owner)?, keys)
            .filter(|signatures| signatures.contents().any(|(known, _)| *known == digest))
    }

    /// Returns the signatures that have `digest`, which a client may have got from another replica.
    /// This may sign every version of the type, starting with the highest.
    pub(crate) fn search(
        &self,
        package_type: &SnapshotType,
        digest: Digest,
        keys: &[PrivateKey],
    ) -> Option<Arc<Signatures>> {
        // Tools that copy an artifact ask for the referrers of each of its blobs.
        if package_type.artifacts().blobs.contains_key(&digest) {
            return None;
        }
        let mut entries =
            (package_type.versions().rev()).filter(|entry| entry.record.archive().is_some());
        let mut manifests: Vec<_> = package_type.artifacts().manifests.keys().collect();
        manifests.sort_unstable();
        let content = Digest::of_parts(manifests.into_iter().map(Digest::as_bytes));
        let key = cache_key(keys, package_type.name.as_str(), content);
        if let Some(positions) = self.types.get(&key) {
            return self.of_version(entries.nth(*positions.get(&digest)? as usize)?, keys);
        }
        let mut positions = HashMap::new();
        for (entry, position) in entries.zip(0..) {
            let signatures = self.of_version(entry, keys)?;
            positions.extend(signatures.contents().map(|(digest, _)| (*digest, position)));
            if positions.contains_key(&digest) {
                return Some(signatures);
            }
        }
        // Without this, every request for an unknown digest would sign the whole type.
        self.types.insert(key, Arc::new(positions));
        None
    }
}
