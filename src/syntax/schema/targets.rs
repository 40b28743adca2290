//! Where a schema's references lead.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Draft,
    refs::{Index, Target},
};

/// The pointer that each reference inside `schema` leads to, by that of the subschema that holds it.
pub(crate) fn targets(schema: &Value, draft: Draft) -> HashMap<String, String> {
    let sites = Index::new(draft).scan(schema, "").into_iter();
    sites
        .filter_map(|site| match site.target {
            Target::Local(target) => Some((site.holder, target)),
            Target::Dangling | Target::Outside => None,
        })
        .collect()
}
