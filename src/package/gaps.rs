//! The values that a package leaves for its user to fill in.

use serde_json::{Value, json};

use super::format;
use crate::{
    domain::{Files, Kind, Name},
    model::is_blank,
    syntax::schema::{Violation, ViolationKind},
};

/// Why a library is not expanded by itself.
pub(crate) const LIBRARY: &str = "a library has no output of its own";

/// Why a version can't be expanded with no values, if that is by design.
pub(crate) fn left_to_user(kind: Kind, name: &Name, files: &Files) -> Option<String> {
    let Some(contract) = format(kind).contract(name, files, None) else {
        return format(kind)
            .is_library_without_contract()
            .then(|| LIBRARY.to_owned());
    };
    let nothing = json!({});
    let (rejections, defaults) = (contract.rejections(&nothing), contract.merged(&nothing));
    let first = rejections.first()?;
    (rejections.iter().all(|it| is_left_to_user(it, &defaults)))
        .then(|| format!("a value is left to the user: {}", first.message))
}

/// Whether a default breaks the schema only because it is left for the user to fill in.
pub(super) fn is_left_to_user(violation: &Violation, defaults: &Value) -> bool {
    match defaults.pointer(&violation.pointer) {
        _ if violation.kind == ViolationKind::Unknown => false,
        None | Some(Value::Null) => true,
        Some(default) => is_blank(default) && violation.kind != ViolationKind::Type,
    }
}
