//! The place of a value in a chart's values.

use std::fmt;

use charthouse_syntax::{document, schema::child_path};
use serde_json::{Map, Value};

/// A sequence of map keys. Helm replaces a list as a whole, so a path never leads into one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValuePath(pub(crate) Vec<String>);

impl ValuePath {
    /// Returns the part of `pointer` that leads through maps, or past the end of, `values`.
    pub(crate) fn of_pointer(pointer: &str, values: &Value) -> Self {
        let mut current = Some(values);
        let keys = document::pointer_segments(pointer)
            .into_iter()
            .take_while(|key| {
                let is_in_list = current.is_some_and(Value::is_array);
                current = current.and_then(|outer| outer.get(key));
                !is_in_list
            });
        Self(keys.collect())
    }

    pub(crate) fn pointer(&self) -> String {
        (self.iter()).fold(String::new(), |parent, key| {
            document::child_pointer(&parent, key)
        })
    }

    /// Returns the last key, which is empty for the root.
    pub(crate) fn key(&self) -> &str {
        self.last().map_or("", String::as_str)
    }

    pub(crate) fn prefix(&self, length: usize) -> Self {
        Self(self[..length].to_vec())
    }

    pub(crate) fn parent(&self) -> Self {
        self.prefix(self.len().saturating_sub(1))
    }

    pub(crate) fn join(&self, keys: &[String]) -> Self {
        Self([self, keys].concat())
    }

    pub(crate) fn get<'a>(&self, values: &'a Value) -> Option<&'a Value> {
        self.iter().try_fold(values, |outer, key| outer.get(key))
    }

    /// Returns a copy of `values` that has `value` here.
    pub(crate) fn with(&self, values: &Value, value: Value) -> Value {
        let mut copy = values.clone();
        self.set(&mut copy, value);
        copy
    }

    /// Returns the values that have only `leaves`.
    pub(crate) fn assemble<'a>(leaves: impl Iterator<Item = (Self, &'a Value)>) -> Value {
        let mut values = Map::new().into();
        leaves.for_each(|(path, value)| path.set(&mut values, value.clone()));
        values
    }

    fn set(&self, mut current: &mut Value, value: Value) {
        for key in self.iter() {
            if !current.is_object() {
                *current = Map::new().into();
            }
            current = &mut current[key];
        }
        *current = value;
    }

    /// Returns a copy of `values` that lacks this value, and the maps that had nothing else.
    pub(crate) fn without(&self, values: &Value) -> Value {
        fn remove(map: &mut Map<String, Value>, path: &[String]) {
            let [key, rest @ ..] = path else { return };
            let is_gone = match map.get_mut(key) {
                Some(Value::Object(inner)) if !rest.is_empty() && !inner.is_empty() => {
                    remove(inner, rest);
                    inner.is_empty()
                }
                _ => rest.is_empty(),
            };
            if is_gone {
                map.shift_remove(key);
            }
        }
        let mut copy = values.as_object().cloned().unwrap_or_default();
        remove(&mut copy, self);
        copy.into()
    }

    /// Returns everything in `values` other than the maps that have keys.
    pub(crate) fn leaves(values: &Value) -> Vec<(Self, &Value)> {
        fn collect<'a>(
            path: ValuePath,
            value: &'a Value,
            leaves: &mut Vec<(ValuePath, &'a Value)>,
        ) {
            match value.as_object().filter(|map| !map.is_empty()) {
                Some(map) => map.iter().for_each(|(key, inner)| {
                    collect(path.join(std::slice::from_ref(key)), inner, leaves);
                }),
                None if path.is_empty() => {}
                None => leaves.push((path, value)),
            }
        }
        let mut leaves = Vec::new();
        collect(Self::default(), values, &mut leaves);
        leaves
    }
}

impl std::ops::Deref for ValuePath {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Display for ValuePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&(self.iter()).fold(String::new(), |parent, key| child_path(&parent, key)))
    }
}

/// Returns the flags that give Helm `values`, quoted for a shell. They are empty for no values.
pub(crate) fn helm_flags(values: &Value) -> String {
    let is_word = |text: &str, others: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && (text.chars()).all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    let (mut plain, mut json) = (Vec::new(), Vec::new());
    for (path, value) in ValuePath::leaves(values) {
        let text = match value {
            Value::Bool(flag) => Some(flag.to_string()),
            Value::String(text) if is_word(text, "-_./:") => {
                let is_typed = ["true", "false", "null"].contains(&&*text.to_lowercase());
                (!is_typed).then(|| text.clone())
            }
            _ => None,
        };
        match text.filter(|_| path.iter().all(|key| is_word(key, "-_"))) {
            Some(text) => plain.push(format!("{}={text}", path.join_keys(str::to_owned))),
            None => json.push(format!("{}={value}", path.join_keys(escape_key))),
        }
    }
    let plain = (!plain.is_empty()).then(|| format!("--set {}", plain.join(",")));
    let json = (!json.is_empty())
        .then(|| format!("--set-json '{}'", json.join(",").replace('\'', r"'\''")));
    Vec::from_iter(plain.into_iter().chain(json)).join(" ")
}

impl ValuePath {
    fn join_keys(&self, write: impl Fn(&str) -> String) -> String {
        Vec::from_iter(self.iter().map(|key| write(key))).join(".")
    }
}

fn escape_key(key: &str) -> String {
    let escaped = |c: char| {
        ("\\.,=[".contains(c).then_some('\\'))
            .into_iter()
            .chain([c])
    };
    key.chars().flat_map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_written_as_flags() {
        let values =
            json!({"a": {"on": true, "b.c": "x"}, "port": 80, "name": "it's", "text": "true"});
        assert_eq!(
            helm_flags(&values),
            r#"--set a.on=true --set-json 'a.b\.c="x",port=80,name="it'\''s",text="true"'"#
        );
        assert_eq!(helm_flags(&json!({})), "");
    }

    #[test]
    fn removing_a_value_removes_the_maps_that_become_empty() {
        let path = ValuePath::of_pointer("/a/b/0/c", &json!({"a": {"b": []}}));
        let values = path.with(&json!({"a": 1, "z": {}}), json!([1]));
        assert_eq!(values, json!({"a": {"b": [1]}, "z": {}}));
        assert_eq!(path.without(&values), json!({"z": {}}));
    }
}
