//! Noticing a misspelled key where no schema refuses it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    domain::{Files, suggest},
    model::{Contract, Model},
    syntax::document,
};

/// Keys after these are not looked at: each costs a search of the package.
const MOST_SLIPS: usize = 50;
/// Nor are those after so many comparisons of an unknown key with a known one.
const MOST_COMPARISONS: usize = 1_000_000;

/// The keys that a package is known to take, by the dotted path of the map that holds them.
pub(super) struct Known(BTreeMap<String, BTreeSet<String>>);

/// The path of what is at `pointer`, with `[]` for each index, as models write it.
fn general(values: &Value, pointer: &str) -> String {
    let (mut path, mut at) = (String::new(), Some(values));
    for step in document::steps(pointer) {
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

/// Calls `visit` with the pointer of each map and each of its keys. It says whether to go below.
fn walk(value: &Value, pointer: &str, visit: &mut impl FnMut(&str, &str) -> bool) {
    match value {
        Value::Object(keys) => {
            for (key, inner) in keys {
                if visit(pointer, key) {
                    walk(inner, &document::push(pointer, key), visit);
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

impl Known {
    pub(super) fn new(contract: &dyn Contract, model: Option<&Model>) -> Self {
        let mut keys: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        // The merged defaults have the subcharts' keys too.
        let defaults = contract.merged(&json!({}));
        walk(&defaults, "", &mut |map, key| {
            keys.entry(general(&defaults, map))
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

    /// The one parameter that has the name of the key at `pointer`, at another depth.
    pub(super) fn elsewhere(&self, pointer: &str) -> Option<String> {
        let key = document::steps(pointer).pop()?;
        let mut parents = self.0.iter().filter(|(_, keys)| keys.contains(&key));
        let (parent, _) = parents.next()?;
        parents.next().is_none().then(|| join(parent, &key))
    }

    /// The pointer of each key of `values` that is a slip, and the parameter that was meant.
    ///
    /// A template may read a key that has no default, so one that the package mentions is no slip.
    pub(super) fn slips(&self, values: &Value, files: &Files) -> Vec<(String, String)> {
        let is_mentioned = |key: &str| {
            let word =
                regex::bytes::Regex::new(&format!(r"(?-u:\b){}(?-u:\b)", regex::escape(key)));
            word.is_ok_and(|word| files.values().any(|blob| word.is_match(blob.bytes())))
        };
        let (mut slips, mut searches, mut comparisons) = (Vec::new(), 0, 0);
        walk(values, "", &mut |map, key| {
            let parent = general(values, map);
            let Some(siblings) = self
                .0
                .get(&parent)
                .filter(|_| searches < MOST_SLIPS && comparisons < MOST_COMPARISONS)
            else {
                return false;
            };
            if siblings.contains(key) || siblings.contains("*") {
                return true;
            }
            comparisons += siblings.len();
            if let Some(meant) = suggest::nearest(key, siblings.iter().map(String::as_str)) {
                searches += 1;
                // `port2` beside `port` is an entry of the user's own, not a slip.
                if !(key.starts_with(meant) && key.len() > meant.len() + 1
                    || key.ends_with(|c: char| c.is_ascii_digit())
                    || is_mentioned(key))
                {
                    slips.push((document::push(map, key), join(&parent, meant)));
                }
            }
            false
        });
        slips
    }
}
