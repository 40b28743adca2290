//! The syntax of parameter paths, which models and diffs share.

use serde_json::Value;

/// Returns the path of `key` in the map at `parent`. An ambiguous key is quoted. A numeric key is
/// written like any other key, as in `ports.80`.
pub fn child_path(parent: &str, key: &str) -> String {
    let separator = if parent.is_empty() { "" } else { "." };
    let needs_quotes = |c: char| ".[]\"*".contains(c) || c.is_whitespace() || c.is_control();
    match key.is_empty() || key.contains(needs_quotes) {
        true => format!("{parent}{separator}{}", Value::from(key)),
        false => format!("{parent}{separator}{key}"),
    }
}
