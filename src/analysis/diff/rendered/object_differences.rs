//! Lists the fields in which the objects of two installations differ.

use std::collections::{BTreeMap, BTreeSet};

use charthouse_core::shorten;
use charthouse_kube::ObjectId;
use charthouse_syntax::{patch, schema::child_path};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::ChangeTag;
use utoipa::ToSchema;

use crate::analysis::{
    diff::secrets::HIDDEN,
    effects::Baseline,
    install::{Budget, Installation, Variant},
};

const MAX_FIELDS: usize = 200;

/// How one object differs after an upgrade.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct ObjectDifference {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) status: ObjectStatus,
    /// Whether the object is removed from the release, but Helm leaves it in the cluster.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) kept: bool,
    /// The changed fields, other than version labels, checksums and what differs on every render.
    pub(crate) fields: Vec<FieldDifference>,
    /// The number of changed fields that are left out, because there are too many.
    pub(crate) omitted: usize,
}

impl ObjectDifference {
    pub(crate) fn title(&self) -> String {
        shorten(&format!("{} {}", self.kind, self.name), 100)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ObjectStatus {
    Added,
    Removed,
    Changed,
}

/// A field with its old and its new value. Null means that it is absent. For a list of strings and
/// for a text of several lines, each added or removed item is a difference of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub(crate) struct FieldDifference {
    pub(crate) path: String,
    pub(crate) old: Value,
    pub(crate) new: Value,
}

/// Returns whether a label or an annotation with this key usually holds a version number.
pub(crate) fn is_version_label(key: &str) -> bool {
    matches!(
        key.rsplit('/').next(),
        Some("chart" | "version" | "chartVersion" | "chart-version")
    )
}

pub(super) fn between(
    old: Baseline<'_>,
    new: Baseline<'_>,
    budget: &Budget,
) -> Vec<ObjectDifference> {
    let [before, after] = [old, new].map(|side| stable_values(side, budget));
    let ids: BTreeSet<&ObjectId> = before.keys().chain(after.keys()).collect();
    let installed = old.installation.resources_by_id();
    let differences = ids.into_iter().filter_map(|id| {
        let mut fields = Vec::new();
        let status = match (before.get(id), after.get(id)) {
            (Some(old), Some(new)) => {
                compare("", old, new, &mut fields);
                (!fields.is_empty()).then_some(ObjectStatus::Changed)?
            }
            (None, _) => ObjectStatus::Added,
            (_, None) => ObjectStatus::Removed,
        };
        let omitted = fields.len().saturating_sub(MAX_FIELDS);
        fields.truncate(MAX_FIELDS);
        let is_secret = |path: &str| {
            id.kind == "Secret" && (path.starts_with("data") || path.starts_with("stringData"))
        };
        for field in fields.iter_mut().filter(|field| is_secret(&field.path)) {
            for value in [&mut field.old, &mut field.new]
                .into_iter()
                .filter(|value| !value.is_null())
            {
                *value = HIDDEN.into();
            }
        }
        fields.dedup();
        Some(ObjectDifference {
            kind: id.kind.clone(),
            name: id.name.clone(),
            status,
            kept: status == ObjectStatus::Removed && installed[id].is_kept(),
            fields,
            omitted,
        })
    });
    differences.collect()
}

/// Returns the objects, without the values that depend on the time or on randomness.
fn stable_values(side: Baseline<'_>, budget: &Budget) -> BTreeMap<ObjectId, Value> {
    let variant = Variant {
        has_other_placeholders: true,
        ..side.variant
    };
    let again = (side.installation.has_placeholders).then(|| {
        side.chart
            .install(side.values, variant, Some(side.installation), budget)
            .ok()
    });
    let again: Option<Installation> = again.flatten();
    let again = again.as_ref().map(Installation::resources_by_id);
    let objects = side
        .installation
        .resources_by_id()
        .into_iter()
        .filter_map(|(id, object)| {
            let mut value = Value::clone(&object.value);
            if let Some(again) = &again {
                hide_differences(&mut value, &again.get(id)?.value);
            }
            Some((id.clone(), value))
        });
    objects.collect()
}

fn hide_differences(value: &mut Value, other: &Value) {
    const RANDOM: &str = "(differs each time)";
    match value {
        _ if value == other => {}
        Value::Object(keys) => keys
            .iter_mut()
            .for_each(|(key, inner)| hide_differences(inner, &other[key])),
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .for_each(|(index, item)| hide_differences(item, &other[index])),
        Value::String(text) if text.contains('\n') => {
            let stable: BTreeSet<&str> = other.as_str().unwrap_or_default().lines().collect();
            let mut lines = Vec::from_iter(
                text.lines()
                    .map(|line| if stable.contains(line) { line } else { RANDOM }),
            );
            lines.dedup_by(|a, b| *a == RANDOM && *b == RANDOM);
            *text = lines.join("\n") + "\n";
        }
        _ => *value = RANDOM.into(),
    }
}

fn compare(path: &str, old: &Value, new: &Value, fields: &mut Vec<FieldDifference>) {
    let mut add = |old: &Value, new: &Value| {
        fields.push(FieldDifference {
            path: path.to_owned(),
            old: old.clone(),
            new: new.clone(),
        });
    };
    let is_empty = |value: &Value| {
        value.is_null() || *value == serde_json::json!({}) || *value == serde_json::json!([])
    };
    match (old, new) {
        _ if old == new || (is_empty(old) && is_empty(new)) => {}
        (Value::Object(before), Value::Object(after)) => {
            let is_metadata = path.ends_with("labels") || path.ends_with("annotations");
            let added = after.keys().filter(|key| !before.contains_key(*key));
            for key in before.keys().chain(added) {
                if !(is_metadata && (is_version_label(key) || key.starts_with("checksum"))) {
                    compare(&child_path(path, key), &old[key], &new[key], fields);
                }
            }
        }
        (Value::Array(before), Value::Array(after)) => compare_lists(path, before, after, fields),
        (Value::String(before), Value::String(after))
            if before.contains('\n') && after.contains('\n') =>
        {
            for change in patch::diff_lines(before, after).iter_all_changes() {
                let line = Value::from(change.value().trim_end());
                match change.tag() {
                    ChangeTag::Delete => add(&line, &Value::Null),
                    ChangeTag::Insert => add(&Value::Null, &line),
                    ChangeTag::Equal => {}
                }
            }
        }
        _ => add(old, new),
    }
}

/// Matches items by their names if they have some, and otherwise by their content.
fn compare_lists(path: &str, old: &[Value], new: &[Value], fields: &mut Vec<FieldDifference>) {
    fn by_name(items: &[Value]) -> Option<BTreeMap<&str, &Value>> {
        let named: Option<BTreeMap<_, _>> = items
            .iter()
            .map(|item| Some((item["name"].as_str()?, item)))
            .collect();
        named.filter(|named| named.len() == items.len())
    }
    if let ([old], [new]) = (old, new) {
        return compare(&format!("{path}[0]"), old, new, fields);
    }
    if let Some((before, after)) = by_name(old).zip(by_name(new)) {
        for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let [old, new] =
                [&before, &after].map(|items| *items.get(name).unwrap_or(&&Value::Null));
            compare(&format!("{path}[{name}]"), old, new, fields);
        }
        return;
    }
    let count = fields.len();
    for (own, other, is_old) in [(old, new, true), (new, old, false)] {
        let others: BTreeSet<String> = other.iter().map(Value::to_string).collect();
        for item in own
            .iter()
            .filter(|item| !others.contains(&item.to_string()))
            .cloned()
        {
            let (old, new) = if is_old {
                (item, Value::Null)
            } else {
                (Value::Null, item)
            };
            fields.push(FieldDifference {
                path: format!("{path}[]"),
                old,
                new,
            });
        }
    }
    // Only the order or the number of equal items differs.
    if fields.len() == count {
        fields.push(FieldDifference {
            path: path.to_owned(),
            old: old.into(),
            new: new.into(),
        });
    }
}
