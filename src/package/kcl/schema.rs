//! KCL schemas as JSON Schema.

use std::{
    collections::{BTreeSet, HashSet},
    fmt::Write,
};

use serde::{Serialize, Serializer};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use super::{
    fields::{Field, Fields},
    module::{Item, Module},
};
use crate::{
    domain::Finding,
    syntax::kcl::{self, Type},
};

const DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

/// Every public schema and alias under `$defs`. A module can have so many that each is written
/// and dropped before the next is made.
pub(super) fn whole(module: &Module<'_>) -> serde_json::Result<Box<RawValue>> {
    #[derive(Serialize)]
    struct Whole<'m> {
        #[serde(rename = "$schema")]
        draft: &'static str,
        #[serde(rename = "type")]
        kind: &'static str,
        #[serde(rename = "$defs", serialize_with = "write_public")]
        module: &'m Module<'m>,
    }
    fn write_public<S: Serializer>(module: &&Module<'_>, serializer: S) -> Result<S::Ok, S::Error> {
        let public = module.items.iter().filter(|item| item.is_public());
        serializer.collect_map(Writer::new(module, public.collect()))
    }
    to_raw_value(&Whole {
        draft: DRAFT,
        kind: "object",
        module,
    })
}

/// The schema of one item, with the definitions that it reaches.
pub(super) struct Rooted {
    pub(super) json: Value,
    /// The finding for the first of those that is over a limit.
    pub(super) excess: Option<Finding>,
    /// Their checks that JSON Schema can't state.
    pub(super) unenforced: BTreeSet<String>,
}

pub(super) fn rooted(module: &Module<'_>, item: &Item<'_>) -> Rooted {
    let mut json = json!({"$schema": DRAFT, "$ref": reference(&item.id)});
    let mut writer = Writer::new(module, vec![item]);
    json["$defs"] = writer.by_ref().collect();
    Rooted {
        json,
        excess: writer.wanted.iter().find_map(|it| it.excess()),
        unenforced: writer.unenforced.into_iter().map(str::to_owned).collect(),
    }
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

/// Gives the key and the definition of each item that is wanted, and of each that those refer to.
struct Writer<'m> {
    module: &'m Module<'m>,
    wanted: Vec<&'m Item<'m>>,
    /// How many of them it has given.
    written: usize,
    seen: HashSet<&'m str>,
    unenforced: BTreeSet<&'m str>,
}

impl Iterator for Writer<'_> {
    type Item = (String, Value);

    fn next(&mut self) -> Option<Self::Item> {
        let item = *self.wanted.get(self.written)?;
        self.written += 1;
        Some((key(&item.id), self.definition(item)))
    }
}

impl<'m> Writer<'m> {
    fn new(module: &'m Module<'m>, wanted: Vec<&'m Item<'m>>) -> Self {
        Self {
            module,
            seen: wanted.iter().map(|item| item.id.as_str()).collect(),
            wanted,
            written: 0,
            unenforced: BTreeSet::new(),
        }
    }

    fn definition(&mut self, item: &'m Item<'m>) -> Value {
        let fields = Fields::of(self.module, item);
        self.unenforced.extend(&fields.unenforced);
        let mut schema = match &item.declaration.aliased {
            Some(aliased) => self.of_type(item, &aliased.parsed),
            None => self.object(item, &fields),
        };
        if let Some(excess) = item.excess() {
            schema["$comment"] =
                format!("{}, so what it inherits is left out", excess.message).into();
        }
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
