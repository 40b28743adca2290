//! What a version accepts, as its own tool would decide it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::syntax::schema::Violation;

/// The values that one model of one version accepts.
pub(crate) trait Contract: Send + Sync {
    /// The self-contained JSON Schemas that merged values are held to, each with the pointer to the
    /// values that it covers: "" for the package's own, and a subchart's key for that subchart's.
    fn schemas(&self) -> Vec<(String, &Value)>;

    /// Whether the schema at `pointer` applies to `given`, which may turn a subchart off.
    fn applies(&self, _pointer: &str, _given: &Value) -> bool {
        true
    }

    /// `given` with the defaults merged in, which is what the schemas see.
    fn merged(&self, given: &Value) -> Value;

    /// Why `given` is refused. Pointers lead into the merged values.
    fn rejections(&self, given: &Value) -> Vec<Violation>;

    /// What keeps it from checking any values, such as a limit. It then refuses them all.
    fn defect(&self) -> Option<Violation> {
        None
    }

    /// The URLs that the schemas for `given` refer to. What they cover is not checked.
    fn unfetched(&self, _given: &Value) -> BTreeSet<&String> {
        BTreeSet::new()
    }

    /// The conditions in the package's own language that only its own tool can evaluate.
    fn unenforced(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// Gives each map in `values` the keys that it lacks and its counterpart in `below` has.
pub(crate) fn underlay(values: &mut Value, below: &Value) {
    if let (Value::Object(values), Value::Object(below)) = (values, below) {
        for (key, below) in below {
            underlay(values.entry(key).or_insert_with(|| below.clone()), below);
        }
    }
}
