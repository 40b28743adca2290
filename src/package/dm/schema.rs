//! Reads a template's `.schema` file, which is Deployment Manager's dialect of JSON Schema draft 4.

use std::collections::BTreeSet;

use charthouse_core::{Files, Finding, Maintainer, Metadata, Rule};
use charthouse_syntax::{
    document::{self, Document},
    read_yaml,
    schema::{self, Draft, ExternalRefKind, PatternSet, Schema, Violation, walk},
    yaml::{Dialect, helm_string},
};
use serde_json::{Map, Value, json};

use super::defaults;
use crate::package::{builtin_schemas, required_values::is_unset_required_value};

const DRAFT_4: &str = "http://json-schema.org/draft-04/schema#";

/// Returns the schema for a template without a schema file, which accepts any object.
pub(super) fn permissive_schema() -> Value {
    json!({"$schema": DRAFT_4, "type": "object"})
}

pub(super) struct TemplateSchema {
    pub(super) path: String,
    pub(super) document: Document,
    /// The schema as standard, self-contained draft 4.
    pub(super) json: Value,
    pub(super) compiled: Schema,
    /// The URLs that the schema refers to.
    pub(super) urls: BTreeSet<String>,
}

impl TemplateSchema {
    /// Returns the schema of `template`, if it has a usable one.
    pub(super) fn of(template: &str, files: &Files) -> Option<Self> {
        Self::check(template, files, &mut PatternSet::default(), &mut Vec::new())
    }

    /// Works like [`Self::of`], and also adds the schema's problems to `findings`.
    pub(super) fn check(
        template: &str,
        files: &Files,
        patterns: &mut PatternSet,
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let path = format!("{template}.schema");
        let mut document = read_yaml(files.get(&path)?.bytes(), Dialect::Python)
            .map_err(|error| findings.push(error.into_finding(Rule::SchemaInvalid, &path)))
            .ok()?;
        if document.value.is_null() {
            document.value = json!({});
        }
        let mut report = |rule, pointer: &str, message: String, help: &str| {
            findings.push(Finding::new(rule, &path, message, help).at(document.position(pointer)));
        };
        let violations = builtin_schemas::DM_SCHEMA.violations(&document.value);
        let mut json = document.value.clone();
        if let Value::Object(keys) = &mut json {
            keys.retain(|key, _| key != "info" && key != "imports");
            keys.shift_insert(0, "$schema".to_owned(), DRAFT_4.into());
        }
        walk::for_each_mut(&mut json, &mut |pointer, keys| {
            for (key, message, help) in normalize_dialect(keys) {
                report(
                    Rule::SchemaDialect,
                    &format!("{pointer}{key}"),
                    message.to_owned(),
                    help,
                );
            }
        });
        let read = |path: &str| {
            let mut value = read_yaml(files.get(path)?.bytes(), Dialect::Python)
                .ok()?
                .value;
            walk::for_each_mut(&mut value, &mut |_, keys| drop(normalize_dialect(keys)));
            Some(value)
        };
        let bundled = schema::bundle(&json, &path, &read);
        for note in &bundled.external_refs {
            let (rule, problem) = match note.kind {
                ExternalRefKind::File => continue,
                ExternalRefKind::Remote => (
                    Rule::SchemaRefRemote,
                    "is never fetched, so the values that it covers are not validated",
                ),
                ExternalRefKind::MissingFile => {
                    (Rule::SchemaInvalid, "is not a schema in this version")
                }
            };
            let message = format!("`{}` {problem}", note.reference);
            report(
                rule,
                &note.pointer,
                message,
                "copy the referenced schema into `definitions`",
            );
        }
        let compiled = match violations.is_empty() {
            true => Schema::compile_with(&bundled.schema, Draft::Draft4, patterns),
            false => Err(violations),
        };
        let compiled = compiled.map_err(|violations| {
            findings.extend(
                violations
                    .into_iter()
                    .map(|violation| violation.finding(Rule::SchemaInvalid, &path, &document)),
            );
        });
        let compiled = compiled.ok()?;
        let excess = compiled.exceeded_limit().cloned();
        findings
            .extend(excess.map(|violation| violation.finding(Rule::TooCostly, &path, &document)));
        Some(Self {
            compiled,
            urls: bundled.remote_urls(),
            json: bundled.schema,
            path,
            document,
        })
    }

    pub(super) fn metadata(&self) -> Metadata {
        let info = |key: &str| helm_string(&self.document.value["info"][key]);
        let description = info("description")
            .or_else(|| info("title"))
            .unwrap_or_default();
        let author = info("author").map(|name| Maintainer {
            name,
            ..Maintainer::default()
        });
        Metadata {
            description: description.split_whitespace().collect::<Vec<_>>().join(" "),
            maintainers: author.into_iter().collect(),
            ..Metadata::default()
        }
    }

    /// Returns `properties` with the defaults filled in, as the template receives them.
    pub(super) fn with_defaults(&self, properties: &Value) -> Result<Value, Violation> {
        defaults::fill(&self.json, properties)
    }

    pub(super) fn violations(&self, properties: &Value) -> Vec<Violation> {
        match self.with_defaults(properties) {
            Ok(filled) => self.compiled.violations(&filled),
            Err(error) => vec![error],
        }
    }

    pub(super) fn check_defaults(&self) -> Vec<Finding> {
        let defaults = match self.with_defaults(&Value::Null) {
            Ok(defaults) => defaults,
            Err(mut error) => {
                error.pointer = "/properties".to_owned();
                return vec![error.finding(Rule::DefaultsInvalid, &self.path, &self.document)];
            }
        };
        let mut violations = self.compiled.violations(&defaults);
        violations.retain(|violation| !is_unset_required_value(violation, &defaults));
        let finding = |mut violation: Violation| {
            violation.pointer = default_pointer(&violation.pointer);
            violation.message = format!("by default, {}", violation.message);
            violation.finding(Rule::DefaultsInvalid, &self.path, &self.document)
        };
        violations.into_iter().map(finding).collect()
    }
}

/// Returns the pointer into the schema to the default of the property at `pointer`.
pub(super) fn default_pointer(pointer: &str) -> String {
    let property = (document::pointer_segments(pointer).iter())
        .fold(String::new(), |parent, step| {
            document::child_pointer(&format!("{parent}/properties"), step)
        });
    format!("{property}/default")
}

/// Rewrites the constructs that DM accepts but JSON Schema does not. Returns the pointer, the
/// message and the help for each change.
fn normalize_dialect(keys: &mut Map<String, Value>) -> Vec<(String, &'static str, &'static str)> {
    let mut notes = Vec::new();
    if keys.get("properties").is_some_and(Value::is_null) {
        keys.shift_remove("properties");
        notes.push((
            "/properties".to_owned(),
            "`properties` is empty",
            "delete the key",
        ));
    }
    if keys
        .get("required")
        .is_some_and(|list| list.is_null() || *list == json!([]))
    {
        keys.shift_remove("required");
        notes.push((
            "/required".to_owned(),
            "`required` is empty",
            "delete the key",
        ));
    }
    let types = match keys.get_mut("type") {
        Some(Value::Array(types)) => types.as_mut_slice(),
        other => other.map(std::slice::from_mut).unwrap_or_default(),
    };
    for name in types.iter_mut().filter(|name| *name == "int") {
        *name = "integer".into();
        notes.push((
            "/type".to_owned(),
            "`int` is not a JSON Schema type",
            "write `integer`",
        ));
    }
    let mut required = Vec::new();
    for (name, property) in keys
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
    {
        let Some(flag) = property.get("required").and_then(Value::as_bool) else {
            continue;
        };
        property
            .as_object_mut()
            .map(|property| property.shift_remove("required"));
        required.extend(flag.then(|| Value::from(name.as_str())));
        let pointer = format!("{}/required", document::child_pointer("/properties", name));
        let help = "list the required names under the parent's `required`";
        notes.push((
            pointer,
            "`required` on a property is not valid JSON Schema",
            help,
        ));
    }
    if !required.is_empty()
        && let Value::Array(list) = keys.entry("required").or_insert(json!([]))
    {
        required.retain(|name| !list.contains(name));
        list.extend(required);
    }
    notes
}
