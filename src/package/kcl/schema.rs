//! KCL schemas as JSON Schema.

use std::{collections::HashSet, fmt::Write};

use serde_json::{Map, Value, json};

use super::{
    fields::{Field, Fields},
    module::{Item, Module},
};
use crate::syntax::kcl::{self, Type};

const DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

/// Every public schema and alias under `$defs`.
pub(super) fn whole(module: &Module<'_>) -> Value {
    let public = module.items.iter().filter(|item| item.is_public());
    let mut schema = json!({"$schema": DRAFT, "type": "object"});
    schema["$defs"] = definitions(module, public.collect());
    schema
}

/// The schema of one item, with the definitions that it reaches.
pub(super) fn rooted(module: &Module<'_>, item: &Item<'_>) -> Value {
    let mut schema = json!({"$schema": DRAFT, "$ref": reference(&item.id)});
    schema["$defs"] = definitions(module, vec![item]);
    schema
}

/// The definition in `root` that `schema` refers to.
pub(super) fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root["$defs"].get(schema["$ref"].as_str()?.strip_prefix("#/$defs/")?)
}

fn reference(id: &str) -> String {
    format!("#/$defs/{}", key(id))
}

/// The id, with what a reference would have to escape spelled in hexadecimal.
fn key(id: &str) -> String {
    id.bytes().fold(String::new(), |mut key, byte| {
        if byte.is_ascii_alphanumeric() || b"._-".contains(&byte) {
            key.push(byte.into());
        } else {
            let _ = write!(key, "!{byte:02X}");
        }
        key
    })
}

fn definitions<'m>(module: &'m Module<'m>, wanted: Vec<&'m Item<'m>>) -> Value {
    let seen = wanted.iter().map(|item| item.id.as_str()).collect();
    let mut writer = Writer {
        module,
        wanted,
        seen,
    };
    let mut definitions = Map::new();
    while let Some(&item) = writer.wanted.get(definitions.len()) {
        definitions.insert(key(&item.id), writer.definition(item));
    }
    definitions.into()
}

struct Writer<'m> {
    module: &'m Module<'m>,
    wanted: Vec<&'m Item<'m>>,
    seen: HashSet<&'m str>,
}

impl<'m> Writer<'m> {
    fn definition(&mut self, item: &'m Item<'m>) -> Value {
        let fields = Fields::of(self.module, item);
        let mut schema = match &item.declaration.aliased {
            Some(aliased) => self.of_type(item, &aliased.parsed),
            None => self.object(item, &fields),
        };
        annotate(
            &mut schema,
            &fields.description,
            item.declaration.deprecated.is_some(),
        );
        schema
    }

    fn object(&mut self, item: &Item<'_>, fields: &Fields<'_>) -> Value {
        let name = |field: &Field<'_>| field.attribute.name.clone();
        let mut schema = json!({"type": "object"});
        schema["properties"] = fields
            .list
            .iter()
            .map(|it| (name(it), self.property(it)))
            .collect();
        let required: Vec<_> = fields
            .list
            .iter()
            .filter(|it| it.is_required())
            .map(name)
            .collect();
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        // A base from a dependency may declare any attribute.
        if item.is_complete {
            schema["additionalProperties"] = match fields.index {
                Some((owner, index)) => or_null(self.of_type(owner, &index.value.parsed)),
                None => false.into(),
            };
        }
        schema
    }

    fn property(&mut self, field: &Field<'_>) -> Value {
        let mut schema = self.of_type(field.owner, field.parsed_type());
        if field.attribute.optional {
            schema = or_null(schema);
        }
        for (keyword, limit) in &field.bounds {
            schema[keyword] = limit.clone();
        }
        if let Some(default) = field.default.and_then(kcl::instance) {
            schema["default"] = default;
        }
        annotate(
            &mut schema,
            &field.description,
            field.attribute.deprecated.is_some(),
        );
        schema
    }

    fn of_type(&mut self, from: &Item<'_>, parsed: &Type) -> Value {
        if let Some(values) = parsed.literals() {
            return json!({"enum": values});
        }
        match parsed {
            Type::Any | Type::Literal(_) => json!({}),
            Type::Str => json!({"type": "string"}),
            Type::Int => json!({"type": "integer"}),
            Type::Float => json!({"type": "number"}),
            Type::Bool => json!({"type": "boolean"}),
            // KCL lets `None` stand for an item or a value of any type.
            Type::List(item) => {
                json!({"type": "array", "items": or_null(self.of_type(from, item))})
            }
            Type::Dict(value) => {
                json!({"type": "object", "additionalProperties": or_null(self.of_type(from, value))})
            }
            Type::Union(members) => {
                let members: Vec<_> = members.iter().map(|it| self.of_type(from, it)).collect();
                json!({"anyOf": members})
            }
            Type::Named(name) => self.module.find(from, name).map_or(json!({}), |item| {
                if self.seen.insert(&item.id) {
                    self.wanted.push(item);
                }
                json!({"$ref": reference(&item.id)})
            }),
        }
    }
}

fn or_null(mut schema: Value) -> Value {
    if let Some(name) = schema.get_mut("type") {
        *name = json!([name.take(), "null"]);
    } else if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.push(Value::Null);
    } else if let Some(Value::Array(members)) = schema.get_mut("anyOf") {
        members.push(json!({"type": "null"}));
    } else if schema.get("$ref").is_some() {
        return json!({"anyOf": [schema, {"type": "null"}]});
    }
    schema
}

fn annotate(schema: &mut Value, description: &str, is_deprecated: bool) {
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    if is_deprecated {
        schema["deprecated"] = true.into();
    }
}
