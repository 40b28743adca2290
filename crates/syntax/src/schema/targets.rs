//! Resolves the internal references of a schema.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Draft,
    refs::{RefIndex, RefTarget},
};

/// Maps the pointer of each subschema that has an internal reference to the pointer of its target.
pub fn reference_targets(schema: &Value, draft: Draft) -> HashMap<String, String> {
    let sites = RefIndex::new(draft).scan(schema, "").into_iter();
    sites
        .filter_map(|site| match site.target {
            RefTarget::Local(target) => Some((site.holder, target)),
            RefTarget::Dangling | RefTarget::Outside => None,
        })
        .collect()
}
