//! The values that a version accepts, as decided by the tool for its kind.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::schema::Violation;

/// The values that one model of one version accepts.
pub trait Contract: Send + Sync {
    /// Returns the self-contained JSON Schemas that merged values are validated against. Each comes
    /// with the pointer to the values that it covers: "" for the package's own schema, and the
    /// subchart's key for a subchart's schema.
    fn schemas(&self) -> Vec<(String, &Value)>;

    /// Returns whether the schema at `pointer` applies to `given`, which may disable a subchart.
    fn applies(&self, _pointer: &str, _given: &Value) -> bool {
        true
    }

    /// Returns `given` merged with the defaults. The schemas validate this result.
    fn merge_defaults(&self, given: &Value) -> Value;

    /// Returns the reasons why `given` is invalid. Their pointers refer to the merged values.
    fn violations(&self, given: &Value) -> Vec<Violation>;

    /// Returns the error, such as an exceeded limit, that prevents any validation. A contract with
    /// such an error rejects all values.
    fn schema_error(&self) -> Option<Violation> {
        None
    }

    /// Returns the URLs that the schemas for `given` refer to. They are never fetched, so the
    /// values that they cover are not validated.
    fn unfetched_urls(&self, _given: &Value) -> BTreeSet<&String> {
        BTreeSet::new()
    }

    /// Returns the conditions in the package's own language that only its own tool can evaluate.
    fn unenforced_checks(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// Recursively adds to each map in `values` the missing keys that the same map in `defaults` has.
pub fn fill_missing_keys(values: &mut Value, defaults: &Value) {
    if let (Value::Object(values), Value::Object(defaults)) = (values, defaults) {
        for (key, default) in defaults {
            fill_missing_keys(
                values.entry(key).or_insert_with(|| default.clone()),
                default,
            );
        }
    }
}
