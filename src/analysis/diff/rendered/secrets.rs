//! Keeps a user's passwords out of a report, which often ends up in a log.

use serde_json::Value;

pub(super) const HIDDEN: &str = "(not shown)";

/// Hiding each one takes a pass over the report.
const MAX_SECRETS: usize = 1000;

/// The strings in a user's values whose keys say that they are secret.
pub(super) struct Secrets<'a>(Vec<&'a str>);

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    let words = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "credential",
        "apikey",
        "accesskey",
        "privatekey",
    ];
    let names_an_object =
        name.starts_with("existing") || name.ends_with("name") || name.ends_with("ref");
    words.iter().any(|word| name.contains(word)) && !names_an_object
}

impl<'a> Secrets<'a> {
    pub(super) fn in_values(values: &'a Value) -> Self {
        fn collect<'a>(value: &'a Value, is_secret: bool, found: &mut Vec<&'a str>) {
            match value {
                // A shorter text would be found in unrelated words.
                Value::String(text) if is_secret => {
                    found.extend(text.lines().map(str::trim).filter(|line| line.len() >= 4))
                }
                Value::Array(items) => items
                    .iter()
                    .for_each(|item| collect(item, is_secret, found)),
                Value::Object(keys) => {
                    let is_secret_variable = value["name"].as_str().is_some_and(is_secret_name);
                    for (key, inner) in keys.iter().filter(|(key, _)| *key != "name") {
                        collect(
                            inner,
                            is_secret
                                || is_secret_name(key)
                                || (is_secret_variable && key == "value"),
                            found,
                        );
                    }
                }
                _ => {}
            }
        }
        let mut found = Vec::new();
        collect(values, false, &mut found);
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        found.truncate(MAX_SECRETS);
        Self(found)
    }

    pub(super) fn hide_in_text(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, HIDDEN);
            }
        }
    }

    pub(super) fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide_in_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(keys) => keys.values_mut().for_each(|inner| self.hide_in(inner)),
            _ => {}
        }
    }
}
