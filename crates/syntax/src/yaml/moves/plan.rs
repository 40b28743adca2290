//! Does a move on a parsed value.

use serde_json::{Map, Value};

use crate::{
    SyntaxError,
    document::overlay,
    yaml::{Dialect, parse_values},
};

/// A key and its new place. Paths are map keys only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyMove {
    pub from: Vec<String>,
    /// `None` turns the entry into comment lines in place.
    pub to: Option<Vec<String>>,
}

/// What became of the parts of a moved value. The paths are relative to that value.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) placed: Vec<Vec<String>>,
    pub(super) refused: Vec<Vec<String>>,
}

/// Merges the documents of `text` as Helm does.
pub(super) fn read(text: &str) -> Result<Value, SyntaxError> {
    let mut merged = Value::Object(Map::new());
    for document in parse_values(text, Dialect::Helm)? {
        if !document.value.is_null() {
            overlay(&mut merged, &document.value);
        }
    }
    Ok(merged)
}

/// Returns `None` if there is nothing to move.
pub(super) fn apply(root: &mut Value, from: &[String], to: Option<&[String]>) -> Option<Plan> {
    if to == Some(from) {
        return None;
    }
    let moved = take(root, from)?;
    let mut plan = Plan::default();
    match to {
        Some(to) => plan.put(root, to, moved, Vec::new()),
        None => plan.refused.push(Vec::new()),
    }
    Some(plan)
}

pub(super) fn get<'a>(root: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, key| value.get(key))
}

/// Removes the value at `path`, and the parents that this leaves empty.
fn take(parent: &mut Value, path: &[String]) -> Option<Value> {
    let (map, (key, rest)) = (parent.as_object_mut()?, path.split_first()?);
    if rest.is_empty() {
        return map.shift_remove(key);
    }
    let child = map.get_mut(key)?;
    let taken = take(child, rest)?;
    if child.as_object().is_some_and(Map::is_empty) {
        map.shift_remove(key);
    }
    Some(taken)
}

impl Plan {
    fn put(&mut self, target: &mut Value, path: &[String], moved: Value, part: Vec<String>) {
        match (target, path.split_first(), moved) {
            (Value::Object(map), Some((key, rest)), moved) => match map.get_mut(key) {
                Some(child) => self.put(child, rest, moved, part),
                None => {
                    let wrap = |value, key| Value::from_iter([(key, value)]);
                    map.insert(key.clone(), rest.iter().rfold(moved, wrap));
                    self.placed.push(part);
                }
            },
            (target @ Value::Object(_), None, Value::Object(moved)) if !moved.is_empty() => {
                for (key, value) in moved {
                    let path = [key];
                    self.put(target, &path, value, [&part[..], &path].concat());
                }
            }
            _ => self.refused.push(part),
        }
    }
}
