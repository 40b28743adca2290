//! References and patterns as the validator reads them, for code that reasons about a schema.

use std::collections::HashMap;

use serde_json::Value;

use super::refs::{Index, Target};
use super::{Draft, pattern};

/// The pointers that the references of each subschema lead to, by the subschema's pointer.
pub(crate) fn targets(schema: &Value, draft: Draft) -> HashMap<String, Vec<String>> {
    let mut targets: HashMap<_, Vec<_>> = HashMap::new();
    for site in Index::new(draft).scan(schema, "") {
        if let Target::Local(target) = site.target {
            targets.entry(site.holder).or_default().push(target);
        }
    }
    targets
}

/// A schema's pattern, compiled. Its `as_str` is in the syntax of the `regex` crate.
pub(crate) fn regex(pattern: &str) -> Option<regex::Regex> {
    pattern::compile(pattern).ok()
}
