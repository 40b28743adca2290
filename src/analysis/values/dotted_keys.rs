//! Explains a key such as `image.tag`, which is a path to `--set` but one key in a file.

use charthouse_core::shorten;
use serde_json::Value;

/// Returns how to write `key` and its `value` as nested keys, if `key` is a path whose first key
/// `is_known`.
pub(super) fn nested_form(
    key: &str,
    value: &Value,
    is_known: impl FnOnce(&str) -> bool,
) -> Option<String> {
    let keys = split(key);
    let [first, inner @ ..] = &keys[..] else {
        return None;
    };
    if inner.is_empty() || keys.contains(&"") || !is_known(first) {
        return None;
    }
    // Any other value may be a secret, and findings end up in logs.
    let value = match value {
        Value::Bool(_) | Value::Number(_) | Value::Null => value.to_string(),
        _ => "...".to_owned(),
    };
    let nested = (inner.iter().rev()).fold(value, |value, key| format!("{{{key}: {value}}}"));
    let nested = shorten(&format!("{first}: {nested}"), 200);
    Some(format!(
        "a dot does not nest keys in a file, so write `{nested}`"
    ))
}

/// Splits `key` at its dots, except in the name of a label or an annotation.
fn split(mut key: &str) -> Vec<&str> {
    const MAX_KEYS: usize = 20;
    let mut keys = Vec::new();
    while let Some((first, rest)) = key.split_once('.').filter(|_| keys.len() < MAX_KEYS) {
        keys.push(first);
        key = rest;
        let name = first.to_lowercase();
        if (["annotations", "labels", "nodeselector"].iter()).any(|end| name.ends_with(end)) {
            break;
        }
    }
    keys.push(key);
    keys
}
