//! Recognizes the required values that a package deliberately leaves for its user to set.

use charthouse_syntax::schema::{Violation, ViolationKind};
use serde_json::Value;

use crate::package::model::is_blank;

/// Returns whether a default violates the schema only because the user is expected to set it.
pub(super) fn is_unset_required_value(violation: &Violation, defaults: &Value) -> bool {
    match defaults.pointer(&violation.pointer) {
        _ if violation.kind == ViolationKind::Unknown => false,
        None | Some(Value::Null) => true,
        Some(default) => is_blank(default) && violation.kind != ViolationKind::Type,
    }
}
