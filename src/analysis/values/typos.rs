//! Detects misspelled keys that no schema rejects.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::{Files, suggest};
use charthouse_syntax::{document, schema::Contract};
use serde_json::{Value, json};

use super::dotted_keys;
use crate::package::model::Model;

/// The maximum number of suspected typos to examine. Each one costs a search of the package.
const MAX_SEARCHES: usize = 50;
/// The maximum number of comparisons between an unknown key and a known one.
const MAX_COMPARISONS: usize = 1_000_000;

/// The keys that a package is known to accept, by the dotted path of the map that contains them.
pub(super) struct KnownKeys(BTreeMap<String, BTreeSet<String>>);

/// Converts `pointer` to a parameter path as models write it, with `[]` for each index.
fn model_path(values: &Value, pointer: &str) -> String {
    let (mut path, mut at) = (String::new(), Some(values));
    for step in document::pointer_segments(pointer) {
        at = match at {
            Some(Value::Array(items)) => {
                path.push_str("[]");
                step.parse().ok().and_then(|index: usize| items.get(index))
            }
            _ => {
                path = join(&path, &step);
                at.and_then(|at| at.get(&step))
            }
        };
    }
    path
}

fn join(parent: &str, key: &str) -> String {
    if parent.is_empty() {
        key.to_owned()
    } else {
        format!("{parent}.{key}")
    }
}

/// Calls `visit` with the pointer of each map and each of its keys, and descends into the key's
/// value if `visit` returns true.
fn walk(value: &Value, pointer: &str, visit: &mut impl FnMut(&str, &str) -> bool) {
    match value {
        Value::Object(keys) => {
            for (key, inner) in keys {
                if visit(pointer, key) {
                    walk(inner, &document::child_pointer(pointer, key), visit);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                walk(item, &format!("{pointer}/{index}"), visit);
            }
        }
        _ => {}
    }
}

impl KnownKeys {
    pub(super) fn new(contract: &dyn Contract, model: Option<&Model>) -> Self {
        let mut keys: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        // The merged defaults include the keys of subcharts.
        let defaults = contract.merge_defaults(&json!({}));
        walk(&defaults, "", &mut |map, key| {
            keys.entry(model_path(&defaults, map))
                .or_default()
                .insert(key.to_owned());
            true
        });
        for parameter in model.iter().flat_map(|model| &model.parameters) {
            if let Some(parent) = parameter.path.strip_suffix(&parameter.name) {
                keys.entry(parent.trim_end_matches('.').to_owned())
                    .or_default()
                    .insert(parameter.name.clone());
            }
        }
        Self(keys)
    }

    /// Returns the path of the parameter that has the same name as the key at `pointer`, if exactly
    /// one does.
    pub(super) fn same_name_elsewhere(&self, pointer: &str) -> Option<String> {
        let key = document::pointer_segments(pointer).pop()?;
        let mut parents = self.0.iter().filter(|(_, keys)| keys.contains(&key));
        let (parent, _) = parents.next()?;
        parents.next().is_none().then(|| join(parent, &key))
    }

    /// Returns how to write the key at `pointer` as nested keys, if it is a path.
    pub(super) fn nested_form(&self, values: &Value, pointer: &str) -> Option<String> {
        let key = document::pointer_segments(pointer).pop()?;
        let siblings = self
            .0
            .get(&model_path(values, pointer.rsplit_once('/')?.0))?;
        dotted_keys::nested_form(&key, values.pointer(pointer)?, |first| {
            siblings.contains(first)
        })
    }

    /// Returns whether `key`, read as a path below `parent`, leads to a known key.
    fn is_path(&self, parent: &str, key: &str) -> bool {
        key.rsplit_once('.').is_some_and(|(map, last)| {
            (self.0.get(&join(parent, map))).is_some_and(|keys| keys.contains(last))
        })
    }

    /// Returns the pointer of each misspelled key in `values`, with how to correct it.
    ///
    /// A template may read a key that has no default, so a key that appears anywhere in the
    /// package's files is not reported.
    pub(super) fn typos(&self, values: &Value, files: &Files) -> Vec<(String, String)> {
        let is_mentioned = |key: &str| {
            let word =
                regex::bytes::Regex::new(&format!(r"(?-u:\b){}(?-u:\b)", regex::escape(key)));
            word.is_ok_and(|word| files.values().any(|blob| word.is_match(blob.bytes())))
        };
        let (mut typos, mut searches, mut comparisons) = (Vec::new(), 0, 0);
        walk(values, "", &mut |map, key| {
            let parent = model_path(values, map);
            let Some(siblings) = self
                .0
                .get(&parent)
                .filter(|_| searches < MAX_SEARCHES && comparisons < MAX_COMPARISONS)
            else {
                return false;
            };
            if siblings.contains(key) || siblings.contains("*") {
                return true;
            }
            let pointer = document::child_pointer(map, key);
            if self.is_path(&parent, key)
                && let Some(help) = self.nested_form(values, &pointer)
            {
                searches += 1;
                typos.push((pointer, help));
                return false;
            }
            comparisons += siblings.len();
            if let Some(intended) = suggest::nearest(key, siblings.iter().map(String::as_str)) {
                searches += 1;
                // A key such as `port2` next to `port` is probably the user's own entry, not a
                // typo.
                if !(key.starts_with(intended) && key.len() > intended.len() + 1
                    || key.ends_with(|c: char| c.is_ascii_digit())
                    || is_mentioned(key))
                {
                    let help = format!("did you mean `{}`?", join(&parent, intended));
                    typos.push((pointer, help));
                }
            }
            false
        });
        typos
    }
}
