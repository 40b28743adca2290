//! JSON Schema support: bundling, compiling within limits, and readable validation errors.

mod bundle;
mod compile;
mod contract;
mod describe;
mod graph;
mod meta;
mod parameter_path;
mod pattern;
mod pattern_set;
mod refs;
mod targets;
#[cfg(test)]
mod tests;
mod violation;
pub mod walk;

pub use jsonschema::Draft;
use serde_json::Value;

pub use self::{
    bundle::{ExternalRef, ExternalRefKind, bundle},
    compile::Schema,
    contract::{Contract, fill_missing_keys},
    parameter_path::{child_path, path_keys},
    pattern::{regex, translate as translate_pattern},
    pattern_set::PatternSet,
    targets::reference_targets,
    violation::{Violation, ViolationKind},
};

/// Returns the draft that `schema` declares, or `default` if it declares no known draft.
pub fn draft_of(schema: &Value, default: Draft) -> Draft {
    declared_draft(schema.get("$schema")).unwrap_or(default)
}

fn declared_draft(url: Option<&Value>) -> Option<Draft> {
    let url = url?.as_str()?;
    // The unversioned URL means the latest draft that the tool supports, which is the caller's
    // default.
    let draft = url.contains("/draft").then(|| Draft::from_schema_uri(url));
    draft.filter(|&draft| draft != Draft::Unknown)
}
