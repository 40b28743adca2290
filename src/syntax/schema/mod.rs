//! JSON Schema support: bundling, compiling within limits, and readable validation errors.

mod bundle;
mod compile;
mod describe;
mod graph;
mod meta;
mod pattern;
mod pattern_set;
mod refs;
mod targets;
#[cfg(test)]
mod tests;
mod violation;
pub(crate) mod walk;

pub(crate) use jsonschema::Draft;
use serde_json::Value;

pub(crate) use self::bundle::{ExternalRef, ExternalRefKind, bundle};
pub(crate) use self::compile::Schema;
pub(crate) use self::pattern::regex;
pub(crate) use self::pattern_set::PatternSet;
pub(crate) use self::targets::reference_targets;
pub(crate) use self::violation::{Violation, ViolationKind};

/// Returns the draft that `schema` declares, or `default` if it declares no known draft.
pub(crate) fn draft_of(schema: &Value, default: Draft) -> Draft {
    declared_draft(schema.get("$schema")).unwrap_or(default)
}

fn declared_draft(url: Option<&Value>) -> Option<Draft> {
    let url = url?.as_str()?;
    // The unversioned URL means the latest draft that the tool supports, which is the caller's
    // default.
    let draft = url.contains("/draft").then(|| Draft::from_schema_uri(url));
    draft.filter(|&draft| draft != Draft::Unknown)
}
