//! Compares default values, and infers changes to parameters that no schema describes.

use std::collections::{HashMap, HashSet};

use charthouse_core::shorten;
use charthouse_syntax::{
    document,
    schema::{Contract, child_path, path_keys},
};
use serde_json::{Map, Value, json};

use super::{Change, ChangeRule, Impact, analyzed::AnalyzedVersion, is_within};
use crate::package::{
    Surface,
    model::{Model, Parameter, Role, is_blank},
};

/// Returns the changed defaults of the parameters that both models have.
pub(super) fn compare_models(old: &Model, new: &Model) -> Vec<Change> {
    let key = |parameter: &'_ Parameter| (parameter.path.clone(), parameter.alternative.clone());
    let before: HashMap<_, _> = old
        .parameters
        .iter()
        .map(|parameter| (key(parameter), parameter))
        .collect();
    let default_text = |parameter: &Parameter| {
        parameter
            .default
            .as_ref()
            .map(|value| new.role.notation().on_one_line(value))
            .or_else(|| parameter.default_expression.clone())
    };
    let mut changes: Vec<Change> = Vec::new();
    for new_parameter in &new.parameters {
        let Some(old_parameter) = before.get(&key(new_parameter)) else {
            continue;
        };
        let is_same = old_parameter.default == new_parameter.default
            && (new_parameter.default.is_some()
                || old_parameter.default_expression == new_parameter.default_expression);
        if !is_same
            && !changes
                .last()
                .is_some_and(|last| is_within(&new_parameter.path, &last.path))
        {
            changes.push(default_changed(
                &new_parameter.path,
                default_text(old_parameter),
                default_text(new_parameter),
            ));
        }
    }
    changes
}

fn default_changed(path: &str, old: Option<String>, new: Option<String>) -> Change {
    let message = match [old, new].map(|default| default.map(|text| shorten(&text, 60))) {
        [Some(old), Some(new)] => format!("now defaults to {new} instead of {old}"),
        [Some(old), None] => format!("no longer defaults to {old}"),
        [None, new] => format!("now defaults to {}", new.unwrap_or_default()),
    };
    Change::new(ChangeRule::DefaultChanged, path, Impact::Fix, message)
}

/// Compares the two versions' default values, and merges the result into `changes`, which holds the
/// changes found in their schemas.
pub(super) fn compare_values(
    old: &AnalyzedVersion<'_>,
    new: &AnalyzedVersion<'_>,
    contract: Option<&dyn Contract>,
    changes: &mut Vec<Change>,
) {
    // Removing a key from the schema breaks nothing if the templates still read it.
    changes.retain(|change| {
        change.rule != ChangeRule::ParameterRemoved
            || change.witness.is_some()
            || !new.surface.is_read(&path_keys(&change.path))
    });
    let own = old
        .models
        .iter()
        .filter(|model| model.role == Role::Parameters);
    let walk = DefaultsWalker {
        old: &old.surface,
        new: &new.surface,
        old_parameters: own
            .flat_map(|model| &model.parameters)
            .map(|parameter| parameter.path.as_str())
            .collect(),
        contract,
        schema_changes: changes,
    };
    let [old_value, new_value] =
        [old, new].map(|version| version.surface.defaults.as_ref().and_then(Value::as_object));
    let found = walk.compare_maps(&mut Vec::new(), old_value, new_value);
    // That no template reads a key any more is more informative than its removal from the schema.
    let unread = || {
        found
            .iter()
            .filter(|change| change.rule == ChangeRule::ParameterUnread)
    };
    changes.retain(|change| {
        change.witness.is_some()
            || !unread().any(|ancestor| is_within(&change.path, &ancestor.path))
    });
    changes.extend(found);
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Scalar,
    List,
    Map,
}

impl Shape {
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Null => None,
            Value::Array(_) => Some(Self::List),
            Value::Object(_) => Some(Self::Map),
            _ => Some(Self::Scalar),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Scalar => "a scalar",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

/// Walks the old and the new default values together.
struct DefaultsWalker<'a> {
    old: &'a Surface,
    new: &'a Surface,
    /// The paths of the old version's parameters, with or without a default.
    old_parameters: HashSet<&'a str>,
    /// The new version's contract.
    contract: Option<&'a dyn Contract>,
    /// The changes that the comparison of the schemas has already found.
    schema_changes: &'a [Change],
}

type OptionalMap<'a> = Option<&'a Map<String, Value>>;

fn pointer(keys: &[String]) -> String {
    keys.iter().fold(String::new(), |pointer, key| {
        document::child_pointer(&pointer, key)
    })
}

impl DefaultsWalker<'_> {
    fn compare_maps(
        &self,
        keys: &mut Vec<String>,
        old_map: OptionalMap<'_>,
        new_map: OptionalMap<'_>,
    ) -> Vec<Change> {
        let added = new_map
            .into_iter()
            .flat_map(Map::keys)
            .filter(|key| !old_map.is_some_and(|old_map| old_map.contains_key(*key)));
        let mut changes = Vec::new();
        for key in old_map.into_iter().flat_map(Map::keys).chain(added) {
            keys.push(key.clone());
            changes.extend(self.compare_value(
                keys,
                old_map.and_then(|map| map.get(key)),
                new_map.and_then(|map| map.get(key)),
            ));
            keys.pop();
        }
        changes
    }

    fn compare_value(
        &self,
        keys: &mut Vec<String>,
        old_value: Option<&Value>,
        new_value: Option<&Value>,
    ) -> Vec<Change> {
        if old_value == new_value {
            return Vec::new();
        }
        let path = (keys.iter()).fold(String::new(), |parent, key| child_path(&parent, key));
        let has_schema_change = |wanted: &dyn Fn(&Change) -> bool| {
            self.schema_changes
                .iter()
                .any(|change| change.path == path && wanted(change))
        };
        let is_retyped_or_removed = has_schema_change(&|change| {
            change.impact == Impact::Breaking
                && matches!(
                    change.rule,
                    ChangeRule::ParameterRemoved | ChangeRule::TypeChanged
                )
        });
        let shapes = old_value
            .and_then(Shape::of)
            .zip(new_value.and_then(Shape::of))
            .filter(|(old_value, new_value)| old_value != new_value);
        match (old_value, new_value, shapes) {
            (_, None, _) | (_, _, Some(_))
                if is_retyped_or_removed
                    && has_schema_change(&|change| change.witness.is_some()) =>
            {
                return Vec::new();
            }
            (None, _, _)
                if has_schema_change(&|change| change.rule == ChangeRule::ParameterAdded) =>
            {
                return Vec::new();
            }
            (_, None, _) if self.old.is_read(keys) && !self.new.is_read(keys) => {
                let message =
                    "was removed from the defaults, and no template reads it any more".to_owned();
                return vec![
                    Change::new(
                        ChangeRule::ParameterUnread,
                        &path,
                        Impact::Breaking,
                        message,
                    )
                    .likely(),
                ];
            }
            (None, _, _)
                if !self.old.is_read(keys) && !self.old_parameters.contains(path.as_str()) =>
            {
                let message = "is new".to_owned();
                return vec![Change::new(
                    ChangeRule::ParameterAdded,
                    &path,
                    Impact::Feature,
                    message,
                )];
            }
            (Some(old), Some(new), Some((from, to))) if self.is_reshaped(keys, old, new) => {
                let message = format!("was {} by default, and is now {}", from.noun(), to.noun());
                return vec![
                    Change::new(ChangeRule::TypeChanged, &path, Impact::Breaking, message).likely(),
                ];
            }
            (_, None, _) if is_retyped_or_removed => return Vec::new(),
            _ => {}
        }
        let [before, after] = [old_value, new_value].map(|value| value.and_then(Value::as_object));
        let whole_change = || {
            default_changed(
                &path,
                old_value.map(Value::to_string),
                new_value.map(Value::to_string),
            )
        };
        if shapes.is_some() || [before, after].into_iter().flatten().all(Map::is_empty) {
            return vec![whole_change()];
        }
        let mut nested = self.compare_maps(keys, before, after);
        // Changed defaults among a map's direct children are reported as one change. Those in
        // nested maps stay separate.
        let is_direct_child = |change: &Change| {
            change.rule == ChangeRule::DefaultChanged
                && !change.path[path.len() + 1..].contains(['.', '['])
        };
        let names: Vec<&str> = nested
            .iter()
            .filter(|change| is_direct_child(change))
            .map(|change| &change.path[path.len() + 1..])
            .collect();
        if names.len() > 1 {
            let message = format!(
                "has different defaults for {}",
                shorten(&names.join(", "), 120)
            );
            nested.retain(|change| !is_direct_child(change));
            nested.push(Change::new(
                ChangeRule::DefaultChanged,
                &path,
                Impact::Fix,
                message,
            ));
        }
        nested
    }

    /// Returns whether values with the shape of the old default are likely to stop working.
    fn is_reshaped(&self, keys: &[String], old_value: &Value, new_value: &Value) -> bool {
        // Correcting an empty default, such as `tolerations: {}` to `[]`, breaks nothing if the
        // templates read the value as they did before.
        let has_same_reads = self.old.reads_of(keys).eq(self.new.reads_of(keys));
        if !self.old.is_read(keys) || (is_blank(old_value) && is_blank(new_value) && has_same_reads)
        {
            return false;
        }
        // If the new schema restricts the shape here but still allows the old one, nothing breaks.
        let at = pointer(keys);
        let rejects = |value: &Value| {
            let given = keys
                .iter()
                .rev()
                .fold(value.clone(), |inner, key| json!({key: inner}));
            self.contract.is_some_and(|contract| {
                contract
                    .violations(&given)
                    .iter()
                    .any(|violation| violation.pointer == at)
            })
        };
        rejects(old_value)
            || ![json!(0.5), json!("x"), json!([]), json!({})]
                .iter()
                .any(rejects)
    }
}
