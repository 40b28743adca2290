//! Merges one map of values into another, as Helm does.

use serde_json::{Map, Value};

pub(super) type Table = Map<String, Value>;

pub(super) const GLOBAL: &str = "global";

/// What a null does to the default that it overrides.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NullHandling {
    Delete,
    Keep,
}

/// Returns `given` merged over the `defaults` of a single chart, ignoring its subcharts.
pub(super) fn with_defaults(given: &Value, defaults: &Value) -> Value {
    let mut values = table_or_empty(Some(given));
    fill(
        &mut values,
        &table_or_empty(Some(defaults)),
        NullHandling::Delete,
    );
    values.into()
}

/// Returns a copy without the nulls in maps. Lists are copied as they are.
pub(super) fn without_nulls(value: &Value) -> Value {
    let Value::Object(keys) = value else {
        return value.clone();
    };
    let kept = keys.iter().filter(|(_, inner)| !inner.is_null());
    kept.map(|(key, inner)| (key.clone(), without_nulls(inner)))
        .collect()
}

pub(super) fn fill(values: &mut Table, defaults: &Table, nulls: NullHandling) {
    for (key, default) in defaults {
        fill_key(values, key, default, nulls);
    }
}

pub(super) fn fill_key(values: &mut Table, key: &str, default: &Value, nulls: NullHandling) {
    match (values.get_mut(key), default) {
        (None, _) => drop(values.insert(key.to_owned(), default.clone())),
        (Some(Value::Null), _) if nulls == NullHandling::Delete => drop(values.shift_remove(key)),
        (Some(Value::Object(inner)), Value::Object(default)) => fill(inner, default, nulls),
        (Some(_), _) => {}
    }
}

/// Replaces each map at `global.*.*` in `values` with the one in `globals`. Helm copies only the
/// first two levels of the globals for a subchart, so all charts share the maps below them, and see
/// the defaults that any of them adds there.
pub(super) fn copy_shared_globals(globals: &Table, values: &mut Table) {
    let own = values.get_mut(GLOBAL).and_then(Value::as_object_mut);
    for (key, group) in own.into_iter().flatten() {
        for (name, shared) in group.as_object_mut().into_iter().flatten() {
            let source = globals.get(key).and_then(|group| group.get(name));
            if let Some(source) = source.filter(|source| source.is_object() && shared.is_object()) {
                shared.clone_from(source);
            }
        }
    }
}

/// Copies a parent's globals into a subchart's values. The parent's value wins, unless exactly one
/// of the two values is a map.
pub(super) fn propagate_globals(globals: &Table, subchart: &mut Table) {
    let Value::Object(own) = subchart
        .entry(GLOBAL)
        .or_insert_with(|| Table::new().into())
    else {
        return;
    };
    for (key, global) in globals {
        let mut global = global.clone();
        match (&mut global, own.get(key)) {
            (Value::Object(global), Some(Value::Object(existing))) => {
                fill(global, existing, NullHandling::Keep)
            }
            (Value::Object(_), Some(_)) | (_, Some(Value::Object(_))) => continue,
            _ => {}
        }
        own.insert(key.clone(), global);
    }
}

pub(super) fn table_or_empty(value: Option<&Value>) -> Table {
    value
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default()
}
