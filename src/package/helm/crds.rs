//! The custom resources that a chart and its subcharts define in `crds/`.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::{
    domain::{Blob, Files, Finding, Rule, limits},
    model::{Contract, Model, Role, Sources, Written},
    syntax::{
        schema::{Draft, Patterns, Schema, Violation, walk},
        text,
        yaml::{self, Dialect},
    },
};

/// One served version of a definition.
struct Served<'a> {
    id: String,
    kind: &'a str,
    /// Its entry in `spec.versions`.
    entry: &'a Value,
    /// With the pointer to its OpenAPI schema.
    file: Written<'a>,
}

fn is_definition(path: &str) -> bool {
    super::path_in_own_chart(path).starts_with("crds/")
        && [".yaml", ".yml", ".json"]
            .iter()
            .any(|it| path.ends_with(it))
}

/// The files of definitions. Helm sends a chart's own first.
fn sources(files: &Files) -> Vec<(&String, &Blob)> {
    let mut found: Vec<_> = files
        .iter()
        .filter(|(path, _)| is_definition(path))
        .collect();
    found.sort_by_key(|(path, _)| path.starts_with("charts/"));
    found
}

/// A finding for each of the chart's own files of definitions that gives no model, as it can't be read.
pub(super) fn unreadable(files: &Files) -> Vec<Finding> {
    let own = sources(files)
        .into_iter()
        .filter(|(path, _)| path.starts_with("crds/"));
    own.filter_map(|(path, blob)| {
        let measured =
            text::decode(blob.bytes()).and_then(|it| yaml::measure_all(it, Dialect::Helm));
        Some(measured.err()?.finding(Rule::FileIgnored, path))
    })
    .collect()
}

/// Visits each id once. Kubernetes keeps the first definition.
fn for_each(files: &Files, mut visit: impl FnMut(Served<'_>)) {
    let mut seen = HashSet::new();
    for (path, blob) in sources(files) {
        let documents =
            text::decode(blob.bytes()).and_then(|it| yaml::parse_all(it, Dialect::Helm));
        for document in &documents.unwrap_or_default() {
            let spec = &document.value["spec"];
            let (Some("CustomResourceDefinition"), Some(kind), Some(group)) = (
                document.value["kind"].as_str(),
                spec["names"]["kind"].as_str(),
                spec["group"].as_str(),
            ) else {
                continue;
            };
            // v1beta1 may name one version, and share one schema among several.
            let only = [json!({"name": spec["version"]})];
            let listed = spec["versions"].as_array().filter(|it| !it.is_empty());
            for (index, entry) in listed.map_or(&only[..], |it| it).iter().enumerate() {
                let Some(version) = entry["name"].as_str().filter(|_| entry["served"] != false)
                else {
                    continue;
                };
                let root = &match entry["schema"]["openAPIV3Schema"].is_object() {
                    true => format!("/spec/versions/{index}/schema/openAPIV3Schema"),
                    false => "/spec/validation/openAPIV3Schema".to_owned(),
                };
                let id = format!("{kind}.{version}.{group}");
                if seen.insert(id.clone()) {
                    let file = Written {
                        path,
                        document,
                        root,
                    };
                    visit(Served {
                        id,
                        kind,
                        entry,
                        file,
                    });
                }
            }
        }
    }
}

impl Served<'_> {
    /// Its schema as plain draft 4.
    fn schema(&self) -> Value {
        let written = self.file.document.value.pointer(self.file.root);
        let written = written.filter(|it| it.is_object());
        let mut schema = written.cloned().unwrap_or(json!({"type": "object"}));
        walk::for_each_mut(&mut schema, &mut |_, keys| {
            let is_set = |key: &str| keys.get(key).is_some_and(|it| *it == true);
            let mut types = match is_set("x-kubernetes-int-or-string") {
                true => vec![json!("integer"), json!("string")],
                false => Vec::from_iter(keys.get("type").filter(|it| it.is_string()).cloned()),
            };
            if is_set("nullable") && !types.is_empty() {
                types.push(json!("null"));
            }
            if types.len() > 1 {
                keys.insert("type".to_owned(), types.into());
            }
            keys.retain(|key, value| key != "required" || *value != json!([]));
        });
        schema
    }

    fn model(self, room: &mut usize) -> Model {
        let schema = self.schema();
        let sources = Sources {
            schema: Some((&schema, Draft::Draft4, self.file)),
            defaults: None,
        };
        let built = sources.build_within(room);
        let warning = self.entry["deprecationWarning"]
            .as_str()
            .unwrap_or_default();
        Model {
            id: self.id,
            name: self.kind.to_owned(),
            role: Role::Crd,
            description: built.description,
            deprecated: (self.entry["deprecated"] == true).then(|| warning.to_owned()),
            source: Some(self.file.place("")),
            parameters: built.parameters,
            truncated: built.is_truncated,
            ..Model::default()
        }
    }
}

pub(super) fn models(files: &Files) -> Vec<Model> {
    let mut models = Vec::new();
    let bytes: usize = sources(files)
        .iter()
        .map(|(_, blob)| blob.bytes().len())
        .sum();
    let mut room = limits::MODEL_BYTES + 8 * bytes;
    for_each(files, |served| models.push(served.model(&mut room)));
    models
}

/// The objects that one version of a custom resource accepts. CEL rules are not run.
pub(super) struct Resource {
    json: Value,
    /// Or the first fault of the schema.
    compiled: Result<Schema, Violation>,
}

/// The schemas of some of a chart's custom resources, which are compiled one by one.
pub(super) struct Resources {
    by_id: HashMap<String, Value>,
    patterns: Patterns,
}

impl Resources {
    pub(super) fn read(files: &Files, ids: &[&str]) -> Self {
        let (wanted, mut by_id) = (HashSet::<&&str>::from_iter(ids), HashMap::new());
        if !wanted.is_empty() {
            for_each(files, |served| {
                if wanted.contains(&served.id.as_str()) {
                    by_id.insert(served.id.clone(), served.schema());
                }
            });
        }
        let patterns = Patterns::default();
        Self { by_id, patterns }
    }

    pub(super) fn take(&mut self, id: &str) -> Option<Resource> {
        let mut json = self.by_id.remove(id)?;
        json["$schema"] = json!("http://json-schema.org/draft-04/schema#");
        let compiled = match Schema::compile_with(&json, Draft::Draft4, &mut self.patterns) {
            Ok(schema) => Ok(schema),
            Err(faults) => Err(faults.into_iter().next()?),
        };
        Some(Resource { json, compiled })
    }
}

/// As the API server does: drops each null that the schema doesn't allow, then fills in defaults.
fn fill(schema: &Value, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| fill(&schema["items"], it)),
        Value::Object(keys) => {
            let of = |key: &str| {
                schema["properties"]
                    .get(key)
                    .unwrap_or(&schema["additionalProperties"])
            };
            keys.retain(|key, it| {
                !it.is_null() || !of(key).is_object() || of(key)["nullable"] == true
            });
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    keys.entry(key).or_insert_with(|| default.clone());
                }
            }
            keys.iter_mut().for_each(|(key, it)| fill(of(key), it));
        }
        _ => {}
    }
}

impl Contract for Resource {
    fn schemas(&self) -> Vec<(String, &Value)> {
        vec![(String::new(), &self.json)]
    }

    fn merged(&self, given: &Value) -> Value {
        let mut merged = given.clone();
        fill(&self.json, &mut merged);
        merged
    }

    fn rejections(&self, given: &Value) -> Vec<Violation> {
        match &self.compiled {
            Ok(schema) => schema.violations(&self.merged(given)),
            Err(fault) => vec![fault.unusable()],
        }
    }

    fn defect(&self) -> Option<Violation> {
        self.compiled
            .as_ref()
            .map_or_else(Some, Schema::excess)
            .cloned()
    }
}
