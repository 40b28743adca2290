//! Builds the model of a chart's values from its schema, its defaults and their comments.

use charthouse_core::Files;
use charthouse_syntax::{document::Document, text};
use serde_json::{Map, Value, json};

use super::{
    comments::Comments,
    schema::{SCHEMA, ValuesSchema, read_json},
    values::{self, VALUES},
};
use crate::package::model::{
    Model, PARAMETERS_MODEL_ID, ParameterList, ParameterSources, SourceFile, SourceLocation,
    ValueDocs,
};

pub(super) struct DocumentedValues<'a> {
    files: &'a Files,
    pub(super) defaults: Document,
    pub(super) comments: Comments,
}

impl<'a> DocumentedValues<'a> {
    pub(super) fn read(files: &'a Files) -> Option<Self> {
        let bytes = values::bytes(files);
        let defaults = values::defaults(files)?;
        Some(Self {
            comments: Comments::read(text::decode(bytes).ok()?, &defaults),
            defaults,
            files,
        })
    }

    pub(super) fn build(&self) -> ParameterList {
        let source_file = |path, document| SourceFile {
            path,
            document,
            root: "",
        };
        let loaded = ValuesSchema::of(self.files)
            .and_then(|schema| Some((schema, read_json(self.files.get(SCHEMA)?.bytes()).ok()?)));
        let sources = ParameterSources {
            schema: (loaded.as_ref()).map(|(schema, document)| {
                (&schema.bundled, schema.draft, source_file(SCHEMA, document))
            }),
            defaults: Some((source_file(VALUES, &self.defaults), &self.comments.root)),
        };
        sources.build()
    }
}

/// Returns the model of an admitted chart's values. It has no parameters if the defaults exceed the
/// limit.
pub(super) fn of(files: &Files) -> Model {
    let list = DocumentedValues::read(files).map(|values| values.build());
    let truncated = list.as_ref().is_none_or(|list| list.is_truncated);
    let list = list.unwrap_or_default();
    let mut paths = [VALUES, SCHEMA].into_iter();
    let path = paths.find(|path| files.contains_key(*path));
    Model {
        id: PARAMETERS_MODEL_ID.to_owned(),
        name: "Values".to_owned(),
        description: list.description,
        source: path.map(|path| SourceLocation {
            path: path.to_owned(),
            line: 1,
        }),
        parameters: list.parameters,
        truncated,
        ..Model::default()
    }
}

/// Builds a schema for a chart that has none. It gives editors the descriptions and defaults, and
/// accepts all values, as the chart itself does.
pub(super) fn permissive_schema(files: &Files) -> Value {
    let mut schema = Map::new();
    schema.insert(
        "$schema".into(),
        json!("https://json-schema.org/draft/2020-12/schema"),
    );
    schema.insert("type".into(), json!("object"));
    schema.extend(described_values(files));
    schema.into()
}

/// Returns a schema that has only the descriptions, examples and defaults in `values.yaml`.
pub(super) fn described_values(files: &Files) -> Map<String, Value> {
    let mut schema = DocumentedValues::read(files).map_or_else(Map::new, |values| {
        annotations(Some(&values.defaults.value), Some(&values.comments.root))
    });
    schema.shift_remove("default");
    schema
}

fn annotations(value: Option<&Value>, docs: Option<&ValueDocs>) -> Map<String, Value> {
    let mut schema = Map::new();
    if let Some(docs) = docs {
        if !docs.description.is_empty() {
            schema.insert("description".into(), json!(docs.description));
        }
        if !docs.examples.is_empty() {
            schema.insert("examples".into(), json!(docs.examples));
        }
    }
    let given = value
        .and_then(Value::as_object)
        .filter(|map| !map.is_empty());
    if let (None, Some(value)) = (given, value) {
        schema.insert("default".into(), value.clone());
    }
    let documented = docs.into_iter().flat_map(|docs| docs.children.keys());
    let mut properties = Map::new();
    for key in given.into_iter().flat_map(Map::keys).chain(documented) {
        let docs = docs.and_then(|docs| docs.children.get(key));
        if key != ValueDocs::ITEMS
            && !properties.contains_key(key)
            && !docs.is_some_and(|docs| docs.is_hidden)
        {
            let children = annotations(given.and_then(|map| map.get(key)), docs);
            properties.insert(key.clone(), children.into());
        }
    }
    if !properties.is_empty() {
        schema.insert("properties".into(), properties.into());
    }
    schema
}
