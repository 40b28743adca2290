//! Converts KCL schemas to JSON Schema.

use std::{
    collections::{BTreeSet, HashSet},
    fmt::Write,
};

use charthouse_core::Finding;
use charthouse_syntax::kcl::{self, Type};
use serde::{Serialize, Serializer};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use super::{
    fields::{Field, Fields},
    module::{Item, Module},
};

const DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

/// Returns a schema with every public KCL schema and alias under `$defs`. A module can be very
/// large, so each definition is serialized and dropped before the next is built.
pub(super) fn for_module(module: &Module<'_>) -> serde_json::Result<Box<RawValue>> {
    #[derive(Serialize)]
    struct ModuleSchema<'m> {
        #[serde(rename = "$schema")]
        draft: &'static str,
        #[serde(rename = "type")]
        kind: &'static str,
        #[serde(rename = "$defs", serialize_with = "write_public")]
        module: &'m Module<'m>,
    }
    fn write_public<S: Serializer>(module: &&Module<'_>, serializer: S) -> Result<S::Ok, S::Error> {
        let public = module.items.iter().filter(|item| item.is_public());
        serializer.collect_map(Definitions::new(module, public.collect()))
    }
    to_raw_value(&ModuleSchema {
        draft: DRAFT,
        kind: "object",
        module,
    })
}

/// The JSON Schema of one item, with the definitions that it refers to.
pub(super) struct ItemSchema {
    pub(super) json: Value,
    /// The finding for the first of those definitions that exceeds a limit.
    pub(super) excess: Option<Finding>,
    /// The checks in those definitions that JSON Schema can't express.
    pub(super) unenforced: BTreeSet<String>,
}

pub(super) fn for_item(module: &Module<'_>, item: &Item<'_>) -> ItemSchema {
    let mut json = json!({"$schema": DRAFT, "$ref": reference(&item.id)});
    let mut definitions = Definitions::new(module, vec![item]);
    json["$defs"] = definitions.by_ref().collect();
    ItemSchema {
        json,
        excess: definitions.queue.iter().find_map(|item| item.excess()),
        unenforced: definitions
            .unenforced
            .into_iter()
            .map(str::to_owned)
            .collect(),
    }
}

/// Returns the definition in `root` that `schema` refers to.
pub(super) fn resolve_reference<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root["$defs"].get(schema["$ref"].as_str()?.strip_prefix("#/$defs/")?)
}

fn reference(id: &str) -> String {
    format!("#/$defs/{}", key(id))
}

/// Returns the `$defs` key for `id`. Bytes that a reference would have to escape are written in
/// hexadecimal.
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

/// Yields the key and the definition of each queued item, and of each item that those refer to.
struct Definitions<'m> {
    module: &'m Module<'m>,
    queue: Vec<&'m Item<'m>>,
    /// The number of queued items that have been yielded.
    yielded: usize,
    seen: HashSet<&'m str>,
    unenforced: BTreeSet<&'m str>,
}

impl Iterator for Definitions<'_> {
    type Item = (String, Value);

    fn next(&mut self) -> Option<Self::Item> {
        let item = *self.queue.get(self.yielded)?;
        self.yielded += 1;
        Some((key(&item.id), self.definition(item)))
    }
}

impl<'m> Definitions<'m> {
    fn new(module: &'m Module<'m>, queue: Vec<&'m Item<'m>>) -> Self {
        Self {
            module,
            seen: queue.iter().map(|item| item.id.as_str()).collect(),
            queue,
            yielded: 0,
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
            .map(|field| (name(field), self.property(field)))
            .collect();
        let required: Vec<_> = fields
            .list
            .iter()
            .filter(|field| field.is_required())
            .map(name)
            .collect();
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        // A base schema from a dependency may declare any attribute.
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
            // KCL allows `None` as a list item or a dict value of any type.
            Type::List(item) => {
                json!({"type": "array", "items": or_null(self.of_type(from, item))})
            }
            Type::Dict(value) => {
                json!({"type": "object", "additionalProperties": or_null(self.of_type(from, value))})
            }
            Type::Union(members) => {
                let members: Vec<_> = members
                    .iter()
                    .map(|member| self.of_type(from, member))
                    .collect();
                json!({"anyOf": members})
            }
            Type::Named(name) => self.module.find(from, name).map_or(json!({}), |item| {
                if self.seen.insert(&item.id) {
                    self.queue.push(item);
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
