//! A chart's values as a model: its schema, its defaults and their comments together.

use serde_json::{Map, Value, json};

use super::{
    comments::Comments,
    schema::{SCHEMA, ValuesSchema, read_json},
    values::{self, VALUES},
};
use crate::{
    domain::Files,
    model::{Built, Model, Note, PARAMETERS, Place, Sources, Written},
    syntax::{document::Document, text},
};

pub(super) struct Values<'a> {
    files: &'a Files,
    pub(super) defaults: Document,
    pub(super) comments: Comments,
}

impl<'a> Values<'a> {
    pub(super) fn read(files: &'a Files) -> Option<Self> {
        let bytes = values::bytes(files);
        let defaults = values::defaults(files)?;
        Some(Self {
            comments: Comments::read(text::decode(bytes).ok()?, &defaults),
            defaults,
            files,
        })
    }

    pub(super) fn build(&self) -> Built {
        let written = |path, document| Written {
            path,
            document,
            root: "",
        };
        let loaded = ValuesSchema::of(self.files)
            .and_then(|schema| Some((schema, read_json(self.files.get(SCHEMA)?.bytes()).ok()?)));
        let sources = Sources {
            schema: (loaded.as_ref())
                .map(|(it, document)| (&it.bundled, it.draft, written(SCHEMA, document))),
            defaults: Some((written(VALUES, &self.defaults), &self.comments.notes)),
        };
        sources.build()
    }
}

/// The model of an admitted chart's values. Defaults that are over the limit give no parameters.
pub(super) fn of(files: &Files) -> Model {
    let built = Values::read(files).map(|it| it.build());
    let truncated = built.as_ref().is_none_or(|it| it.is_truncated);
    let built = built.unwrap_or_default();
    let mut paths = [VALUES, SCHEMA].into_iter();
    let path = paths.find(|path| files.contains_key(*path));
    Model {
        id: PARAMETERS.to_owned(),
        name: "Values".to_owned(),
        description: built.description,
        source: path.map(|path| Place {
            path: path.to_owned(),
            line: 1,
        }),
        parameters: built.parameters,
        truncated,
        ..Model::default()
    }
}

/// For a chart without a schema: one that gives an editor descriptions and defaults, and refuses
/// no values, since the chart refuses none.
pub(super) fn open_schema(files: &Files) -> Value {
    let mut schema = Map::new();
    schema.insert(
        "$schema".into(),
        json!("https://json-schema.org/draft/2020-12/schema"),
    );
    schema.insert("type".into(), json!("object"));
    if let Some(values) = Values::read(files) {
        schema.extend(annotations(
            Some(&values.defaults.value),
            Some(&values.comments.notes),
        ));
        schema.shift_remove("default");
    }
    schema.into()
}

fn annotations(value: Option<&Value>, note: Option<&Note>) -> Map<String, Value> {
    let mut schema = Map::new();
    if let Some(note) = note {
        if !note.description.is_empty() {
            schema.insert("description".into(), json!(note.description));
        }
        if !note.examples.is_empty() {
            schema.insert("examples".into(), json!(note.examples));
        }
    }
    let given = value.and_then(Value::as_object).filter(|it| !it.is_empty());
    if let (None, Some(value)) = (given, value) {
        schema.insert("default".into(), value.clone());
    }
    let noted = note.into_iter().flat_map(|note| note.below.keys());
    let mut properties = Map::new();
    for key in given.into_iter().flat_map(Map::keys).chain(noted) {
        let note = note.and_then(|note| note.below.get(key));
        if key != Note::ITEMS
            && !properties.contains_key(key)
            && !note.is_some_and(|it| it.is_hidden)
        {
            let below = annotations(given.and_then(|it| it.get(key)), note);
            properties.insert(key.clone(), below.into());
        }
    }
    if !properties.is_empty() {
        schema.insert("properties".into(), properties.into());
    }
    schema
}
