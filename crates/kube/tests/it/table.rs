//! Reads the objects and updates in `cases/`.
//!
//! Each document there has a valid `object`, and changes to it, which map JSON pointers to values:
//! - `accepted` lists changes that keep it valid.
//! - `refused` lists a problem's kind, a pointer, the value to put there (none removes the field),
//!   and the problem's pointer if that is another.
//! - `updates` lists the changes that make an `old` and a `new` object, and the immutable `field`
//!   if the update fails.

use std::sync::Arc;

use charthouse_kube::CustomResources;
use serde::Deserialize;
use serde_json::Value;

const FILES: [&str; 6] = [
    include_str!("cases/cluster.yaml"),
    include_str!("cases/custom.yaml"),
    include_str!("cases/data.yaml"),
    include_str!("cases/network.yaml"),
    include_str!("cases/pods.yaml"),
    include_str!("cases/workloads.yaml"),
];

const ABBREVIATIONS: [(&str, &str); 3] = [
    ("CONTAINER", "POD/containers/0"),
    ("POD", "/spec/template/spec"),
    ("CLAIM", "/spec/volumeClaimTemplates/0"),
];

pub(crate) struct Install {
    pub(crate) label: String,
    pub(crate) object: Value,
    /// The kind and pointer of the only problem.
    pub(crate) problem: Option<(String, String)>,
}

pub(crate) struct Update {
    pub(crate) label: String,
    pub(crate) old: Value,
    pub(crate) new: Value,
    pub(crate) field: Option<String>,
}

fn documents() -> impl Iterator<Item = Value> {
    let documents = FILES
        .into_iter()
        .flat_map(serde_yaml::Deserializer::from_str);
    documents.map(|document| Value::deserialize(document).unwrap())
}

/// The valid objects, without any change.
pub(crate) fn objects() -> impl Iterator<Item = Value> {
    documents().map(|mut document| document["object"].take())
}

pub(crate) fn object(kind: &str) -> Value {
    objects().find(|object| object["kind"] == kind).unwrap()
}

pub(crate) fn custom_resources() -> CustomResources {
    let mut custom = CustomResources::default();
    objects().for_each(|object| custom.add(Arc::new(object)));
    custom
}

pub(crate) fn installs() -> Vec<Install> {
    let mut installs = Vec::new();
    for document in documents() {
        let base = &document["object"];
        let label = |change: &Value| format!("{} {change}", base["kind"]);
        for changes in [&Value::Null]
            .into_iter()
            .chain(list(&document["accepted"]))
        {
            installs.push(Install {
                label: label(changes),
                object: changed(base, changes),
                problem: None,
            });
        }
        for row in list(&document["refused"]) {
            let mut object = base.clone();
            set(&mut object, row[1].as_str().unwrap(), row.get(2));
            let pointer = expand(row.get(3).unwrap_or(&row[1]).as_str().unwrap());
            let problem = Some((row[0].as_str().unwrap().to_owned(), pointer));
            installs.push(Install {
                label: label(row),
                object,
                problem,
            });
        }
    }
    installs
}

pub(crate) fn updates() -> Vec<Update> {
    let mut updates = Vec::new();
    for document in documents() {
        let base = &document["object"];
        updates.extend(list(&document["updates"]).map(|row| Update {
            label: format!("{} {row}", base["kind"]),
            old: changed(base, &row["old"]),
            new: changed(base, &row["new"]),
            field: row["field"].as_str().map(str::to_owned),
        }));
    }
    updates
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(crate) fn changed(base: &Value, changes: &Value) -> Value {
    let mut object = base.clone();
    for (pointer, value) in changes.as_object().into_iter().flatten() {
        set(&mut object, pointer, Some(value));
    }
    object
}

fn expand(pointer: &str) -> String {
    ABBREVIATIONS
        .iter()
        .fold(pointer.to_owned(), |pointer, (short, long)| {
            pointer.replace(short, long)
        })
}

fn set(object: &mut Value, pointer: &str, value: Option<&Value>) {
    let pointer = expand(pointer);
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let key = key.replace("~1", "/");
    match (object.pointer_mut(parent).expect(parent), value) {
        (Value::Array(items), Some(value)) => items[key.parse::<usize>().unwrap()] = value.clone(),
        (map, Some(value)) => map[key] = value.clone(),
        (map, None) => _ = map.as_object_mut().unwrap().shift_remove(&key).unwrap(),
    }
}
