//! Reads the custom resource definitions (CRDs) in the `crds/` folders of a chart and its
//! subcharts.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use charthouse_core::{Blob, Files, Finding, PackagePath, Rule, limits};
use charthouse_syntax::{
    schema::{Contract, Draft, PatternSet, Schema, Violation, walk},
    text,
    yaml::{self, Dialect},
};
use regex::Regex;
use serde_json::{Value, json};

use crate::package::{
    fixed_regex::fixed_regex,
    model::{Model, ParameterSources, Role, SourceFile},
};

/// One served version of a CRD.
struct CrdVersion<'a> {
    id: String,
    kind: &'a str,
    /// The version's entry in `spec.versions`.
    entry: &'a Value,
    /// The CRD's file, with the pointer to the version's OpenAPI schema.
    file: SourceFile<'a>,
}

fn is_crd_file(path: &str) -> bool {
    super::layout::strip_subchart_prefix(path).starts_with("crds/")
        && [".yaml", ".yml", ".json"]
            .iter()
            .any(|extension| path.ends_with(extension))
}

/// Returns the CRD files in the order in which Helm applies them, with the chart's own files first.
fn crd_files(files: &Files) -> Vec<(&PackagePath, &Blob)> {
    let mut found: Vec<_> = files.iter().filter(|(path, _)| is_crd_file(path)).collect();
    found.sort_by_key(|(path, _)| path.starts_with("charts/"));
    found
}

/// Returns a finding for each of the chart's own CRD files that can't be parsed, and so has no
/// model.
pub(super) fn check_readable(files: &Files) -> Vec<Finding> {
    let own = crd_files(files)
        .into_iter()
        .filter(|(path, _)| path.starts_with("crds/"));
    own.filter_map(|(path, blob)| {
        let measured =
            text::decode(blob.bytes()).and_then(|text| yaml::measure_all(text, Dialect::Helm));
        Some(measured.err()?.into_finding(Rule::FileIgnored, path))
    })
    .collect()
}

/// Visits each served version once. If an id is defined twice, Kubernetes keeps the first
/// definition.
fn for_each_version(files: &Files, mut visit: impl FnMut(CrdVersion<'_>)) {
    let mut seen = HashSet::new();
    for (path, blob) in crd_files(files) {
        let documents =
            text::decode(blob.bytes()).and_then(|text| yaml::parse_all(text, Dialect::Helm));
        for document in &documents.unwrap_or_default() {
            let spec = &document.value["spec"];
            let (Some("CustomResourceDefinition"), Some(kind), Some(group)) = (
                document.value["kind"].as_str(),
                spec["names"]["kind"].as_str(),
                spec["group"].as_str(),
            ) else {
                continue;
            };
            // A v1beta1 CRD may name a single version, and may share one schema among several
            // versions.
            let only = [json!({"name": spec["version"]})];
            let listed = spec["versions"]
                .as_array()
                .filter(|versions| !versions.is_empty());
            for (index, entry) in listed
                .map_or(&only[..], |versions| versions)
                .iter()
                .enumerate()
            {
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
                    let file = SourceFile {
                        path,
                        document,
                        root,
                    };
                    visit(CrdVersion {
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

impl CrdVersion<'_> {
    /// Returns the version's schema as standard JSON Schema draft 4.
    fn schema(&self) -> Value {
        let written = self.file.document.value.pointer(self.file.root);
        let written = written.filter(|schema| schema.is_object());
        let mut schema = written.cloned().unwrap_or(json!({"type": "object"}));
        walk::for_each_mut(&mut schema, &mut |_, keys| {
            let is_set = |key: &str| keys.get(key).is_some_and(|flag| *flag == true);
            let mut types = match is_set("x-kubernetes-int-or-string") {
                true => vec![json!("integer"), json!("string")],
                false => Vec::from_iter(keys.get("type").filter(|name| name.is_string()).cloned()),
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

    fn model(self, budget: &mut usize) -> Model {
        let schema = self.schema();
        let sources = ParameterSources {
            schema: Some((&schema, Draft::Draft4, self.file)),
            defaults: None,
        };
        let list = sources.build_within(budget);
        let warning = self.entry["deprecationWarning"]
            .as_str()
            .unwrap_or_default();
        Model {
            id: self.id,
            name: self.kind.to_owned(),
            role: Role::Crd,
            description: list.description,
            deprecated: (self.entry["deprecated"] == true).then(|| warning.to_owned()),
            source: Some(self.file.location("")),
            parameters: list.parameters,
            truncated: list.is_truncated,
            ..Model::default()
        }
    }
}

pub(super) fn models(files: &Files) -> Vec<Model> {
    let mut models = Vec::new();
    let bytes: usize = crd_files(files)
        .iter()
        .map(|(_, blob)| blob.bytes().len())
        .sum();
    let mut budget = limits::MODEL_BYTES + 8 * bytes;
    for_each_version(files, |served| models.push(served.model(&mut budget)));
    models
}

/// The contract for one version of a custom resource. CEL rules are not evaluated.
pub(super) struct CrdContract {
    json: Value,
    /// The compiled schema, or its first error.
    compiled: Result<Schema, Violation>,
}

/// The schemas of some of a chart's custom resources. Each is compiled only when it is requested.
pub(super) struct CrdSchemas {
    by_id: HashMap<String, Value>,
    patterns: PatternSet,
}

impl CrdSchemas {
    pub(super) fn read(files: &Files, ids: &[&str]) -> Self {
        let (wanted, mut by_id) = (HashSet::<&&str>::from_iter(ids), HashMap::new());
        if !wanted.is_empty() {
            for_each_version(files, |served| {
                if wanted.contains(&served.id.as_str()) {
                    by_id.insert(served.id.clone(), served.schema());
                }
            });
        }
        let patterns = PatternSet::default();
        Self { by_id, patterns }
    }

    pub(super) fn take(&mut self, id: &str) -> Option<CrdContract> {
        let mut json = self.by_id.remove(id)?;
        json["$schema"] = json!("http://json-schema.org/draft-04/schema#");
        walk::for_each_mut(&mut json, &mut |_, schema| {
            if let Some(Value::String(pattern)) = schema.get_mut("pattern") {
                *pattern = without_case_flag(pattern);
            }
        });
        let compiled = match Schema::compile_with(&json, Draft::Draft4, &mut self.patterns) {
            Ok(schema) => Ok(schema),
            Err(errors) => Err(errors.into_iter().next()?),
        };
        Some(CrdContract { json, compiled })
    }
}

/// Spells out the letters after `(?i)`, which Kubernetes allows in a pattern and JSON Schema doesn't.
/// A pattern with a letter in a class or an escape is left as it is.
fn without_case_flag(pattern: &str) -> String {
    static COMPLEX: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"\[[^\]]*[A-Za-z]|\\[A-Za-z]|\(\?[^:]"));
    let (before, after) = pattern.split_once("(?i)").unwrap_or((pattern, ""));
    let after = after.replace("(?i)", "");
    if COMPLEX.is_match(&after) {
        return pattern.to_owned();
    }
    let either_case = |c: char| match c.is_ascii_alphabetic() {
        true => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        false => c.to_string(),
    };
    before.to_owned() + &String::from_iter(after.chars().map(either_case))
}

/// Drops each null that the schema does not allow and then fills in defaults, as the Kubernetes API
/// server does.
fn apply_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| apply_defaults(&schema["items"], item)),
        Value::Object(keys) => {
            let schema_of = |key: &str| {
                schema["properties"]
                    .get(key)
                    .unwrap_or(&schema["additionalProperties"])
            };
            keys.retain(|key, child| {
                !child.is_null()
                    || !schema_of(key).is_object()
                    || schema_of(key)["nullable"] == true
            });
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    keys.entry(key).or_insert_with(|| default.clone());
                }
            }
            keys.iter_mut()
                .for_each(|(key, child)| apply_defaults(schema_of(key), child));
        }
        _ => {}
    }
}

impl Contract for CrdContract {
    fn schemas(&self) -> Vec<(String, &Value)> {
        vec![(String::new(), &self.json)]
    }

    fn merge_defaults(&self, given: &Value) -> Value {
        let mut merged = given.clone();
        apply_defaults(&self.json, &mut merged);
        merged
    }

    fn violations(&self, given: &Value) -> Vec<Violation> {
        match &self.compiled {
            Ok(schema) => schema.violations(&self.merge_defaults(given)),
            Err(error) => vec![error.to_unusable_schema_error()],
        }
    }

    fn schema_error(&self) -> Option<Violation> {
        self.compiled
            .as_ref()
            .map_or_else(Some, Schema::exceeded_limit)
            .cloned()
    }
}
