//! Remembering what was found in a file, since most files recur in many versions.

use std::sync::Arc;

use quick_cache::sync::Cache;

use crate::domain::{Blob, Digest, Finding, Rule};

/// Findings by the check that made them and the content that it read.
pub(crate) struct Memo(Cache<(Rule, Digest), Arc<[Finding]>>);

impl Default for Memo {
    fn default() -> Self {
        Self(Cache::new(20_000))
    }
}

impl Memo {
    /// What `check` finds in `blob`, told as if it lay at `path`.
    ///
    /// `rule` stands for the check, which must read nothing else and leave each path empty.
    pub(super) fn findings(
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
            .map(|finding| finding.clone().within(path))
            .collect()
    }
}
