//! Combines converted schemas that describe the same value.
//!
//! Editors show the description of only one of the schemas in an `allOf`, so these are merged into
//! one. The result accepts every value that both accept, and may accept more.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};

use super::{Builder, Node, builder::DEFINITIONS};

fn is_empty(schema: &Value) -> bool {
    schema.as_object().is_some_and(Node::is_empty)
}

pub(super) fn add_to_all_of(node: &mut Node, parts: impl IntoIterator<Item = Value>) {
    for part in parts.into_iter().filter(|part| !is_empty(part)) {
        if let Value::Array(all) = node.entry("allOf").or_insert_with(|| json!([])) {
            all.push(part);
        }
    }
}

/// Requires one of `branches`.
pub(super) fn add_alternatives(node: &mut Node, branches: Vec<Value>) {
    if branches.iter().all(is_empty) {
        return;
    }
    match node.contains_key("anyOf") {
        true => add_to_all_of(node, [json!({"anyOf": branches})]),
        false => drop(node.insert("anyOf".into(), branches.into())),
    }
}

/// Removes and returns the schemas that `node` includes.
fn take_parts(node: &mut Node) -> Vec<Value> {
    let reference = node
        .shift_remove("$ref")
        .map(|target| json!({"$ref": target}));
    let mut parts = Vec::from_iter(reference);
    if let Some(Value::Array(all)) = node.shift_remove("allOf") {
        parts.extend(all);
    }
    parts
}

/// Adds `other` to `node`, whose own keywords take precedence. References are not followed.
fn merge(node: &mut Node, mut other: Node) {
    let parts = [take_parts(node), take_parts(&mut other)];
    add_to_all_of(node, parts.into_iter().flatten());
    for (keyword, value) in other {
        match (keyword.as_str(), node.get_mut(&keyword), value) {
            ("anyOf", _, Value::Array(branches)) => add_alternatives(node, branches),
            (
                "properties" | "patternProperties",
                Some(Value::Object(own)),
                Value::Object(children),
            ) => {
                for (key, child) in children {
                    match (own.get_mut(&key), child) {
                        (Some(Value::Object(own)), Value::Object(child)) => merge(own, child),
                        (Some(_), _) => {}
                        (None, child) => drop(own.insert(key, child)),
                    }
                }
            }
            (_, Some(_), _) => {}
            (_, None, value) => drop(node.insert(keyword, value)),
        }
    }
}

impl Builder {
    /// Merges into `node` the schemas that it includes by `$ref` and `allOf`.
    pub(in crate::package) fn expand(&mut self, node: &mut Node) {
        let (mut pending, mut seen) = (VecDeque::from(take_parts(node)), HashSet::new());
        while let Some(part) = pending.pop_front() {
            let Value::Object(mut part) = part else {
                continue;
            };
            if let Some(position) = position_of(&part) {
                let definition = self.definitions.get(position).and_then(Value::as_object);
                let Some(definition) = definition
                    .filter(|_| seen.insert(position))
                    .filter(|_| !self.is_incomplete)
                    .cloned()
                else {
                    continue;
                };
                part = self.copy(&definition);
            }
            pending.extend(take_parts(&mut part));
            merge(node, part);
        }
    }

    /// Like [`merge`], but first expands `node` wherever `other` describes the same key.
    pub(in crate::package) fn overlay(&mut self, node: &mut Node, mut other: Node) {
        self.expand(node);
        if let Some(Value::Object(children)) = other.shift_remove("properties") {
            for (key, child) in children {
                if let Value::Object(child) = child {
                    self.overlay_key(node, &key, child);
                }
            }
        }
        merge(node, other);
    }

    /// Overlays the schema of one key of the expanded `node`.
    pub(in crate::package) fn overlay_key(&mut self, node: &mut Node, key: &str, other: Node) {
        // Once a key is listed, the schema for unlisted keys no longer covers it.
        let is_listed = (node.get("properties")).is_some_and(|listed| listed.get(key).is_some());
        let unlisted = (node.get("additionalProperties").and_then(Value::as_object))
            .filter(|_| !is_listed && !node.contains_key("patternProperties"))
            .map_or_else(Node::new, |unlisted| self.copy(unlisted));
        if let Value::Object(listed) = node.entry("properties").or_insert_with(|| json!({}))
            && let Value::Object(own) = listed.entry(key).or_insert(unlisted.into())
        {
            self.overlay(own, other);
        }
    }
}

/// Returns the position of the definition that `node` refers to.
fn position_of(node: &Node) -> Option<usize> {
    (node
        .get("$ref")?
        .as_str()?
        .strip_prefix(DEFINITIONS)?
        .parse())
    .ok()
}
