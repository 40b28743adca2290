//! A cache of the findings for each file, because most files are the same in many versions.

use std::sync::Arc;

use charthouse_core::{Blob, Digest, Finding, Rule};
use quick_cache::sync::Cache;

/// Findings, keyed by the check that produced them and the digest of the checked content.
pub(crate) struct FindingCache(Cache<(Rule, Digest), Arc<[Finding]>>);

impl Default for FindingCache {
    fn default() -> Self {
        Self(Cache::new(20_000))
    }
}

impl FindingCache {
    /// Returns the findings of `check` for `blob`, with their paths set to `path`.
    ///
    /// `rule` identifies the check in the cache key. The check must read nothing but its argument,
    /// and must leave the path of each finding empty.
    pub(super) fn get_or_check(
        &self,
        rule: Rule,
        path: &str,
        blob: &Blob,
        check: impl FnOnce(&[u8]) -> Vec<Finding>,
    ) -> Vec<Finding> {
        let key = (rule, blob.digest());
        let found = self.0.get(&key).unwrap_or_else(|| {
            let found: Arc<[Finding]> = check(blob.bytes()).into();
            self.0.insert(key, found.clone());
            found
        });
        found
            .iter()
            .map(|finding| finding.clone().with_path_prefix(path))
            .collect()
    }
}
