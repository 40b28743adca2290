//! How the path of a parameter is written, in models and in changes alike.

use serde_json::Value;

/// The path of `key` in the map at `above`. A key that could be misread is quoted, and one that is
/// a number stays a key: `ports.80`.
pub(crate) fn path_below(above: &str, key: &str) -> String {
    let dot = if above.is_empty() { "" } else { "." };
    let is_unclear = |c: char| ".[]\"*".contains(c) || c.is_whitespace() || c.is_control();
    match key.is_empty() || key.contains(is_unclear) {
        true => format!("{above}{dot}{}", Value::from(key)),
        false => format!("{above}{dot}{key}"),
    }
}
