//! Converts the keywords of each JSON Schema draft into atoms.

mod presence;
mod reader;
mod unevaluated;

use std::{collections::HashMap, rc::Rc};

use charthouse_core::shorten;
use charthouse_syntax::{
    document::{child_pointer, pointer_segments},
    schema::{Draft, Schema, draft_of, reference_targets},
};
use serde_json::{Value, json};

use self::{
    reader::{SchemaReader, enum_of, keys},
    unevaluated::InPlaceSchema,
};
use super::graph::{
    ARRAY, BOOLEAN, INTEGER, NOTHING, NULL, NUMBER, Node, OBJECT, Predicate, STRING, SchemaGraph,
    normalize,
};

impl SchemaGraph {
    /// Adds `schema` to the graph, and returns a node that applies it to the value at `pointer`.
    pub(super) fn read(&mut self, pointer: &str, schema: &Value) -> Node {
        let draft = draft_of(schema, Draft::Draft202012);
        let mut reader = SchemaReader {
            graph: self,
            schema,
            draft,
            targets: reference_targets(schema, draft),
            known: HashMap::new(),
            pending: Vec::new(),
            parts: HashMap::new(),
        };
        let root = reader.node_at(String::new());
        while let Some((node, pointer)) = reader.pending.pop() {
            reader.read_keywords(node, &pointer);
        }
        reader.flatten();
        (pointer_segments(pointer).into_iter().rev()).fold(root, |inner, key| {
            self.add_single(Predicate::Property(key), vec![inner])
        })
    }
}

fn count(value: &Value) -> Option<usize> {
    value.as_f64().map(|number| number as usize)
}

fn types(value: &Value) -> u8 {
    match value.as_str() {
        Some("null") => NULL,
        Some("boolean") => BOOLEAN,
        Some("integer") => INTEGER,
        Some("number") => NUMBER,
        Some("string") => STRING,
        Some("array") => ARRAY,
        Some("object") => OBJECT,
        _ => (value.as_array().into_iter().flatten()).fold(0, |all, one| all | types(one)),
    }
}

impl SchemaReader<'_> {
    fn read_keywords(&mut self, node: Node, pointer: &str) {
        let schema = self.schema_at(pointer);
        let mut parts = Vec::from_iter(self.targets.get(pointer).cloned());
        // Up to draft 7, keywords next to a `$ref` are ignored.
        if self.draft > Draft::Draft7 || schema.get("$ref").is_none() {
            parts.extend(self.element_pointers(&child_pointer(pointer, "allOf")));
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                for (predicate, children) in self.read_keyword(node, pointer, keyword) {
                    let keyword_text = match children.is_empty() {
                        true => format!("`{keyword}: {}`", shorten(&value.to_string(), 120)),
                        false => format!("`{keyword}`"),
                    };
                    let atom = self.graph.add_atom(predicate, children, keyword_text);
                    self.graph.nodes[node].push(atom);
                }
            }
        }
        if !parts.is_empty() {
            let parts = parts.into_iter().map(|part| self.node_at(part)).collect();
            self.parts.insert(node, parts);
        }
    }

    fn read_keyword(
        &mut self,
        node: Node,
        parent: &str,
        keyword: &str,
    ) -> Vec<(Predicate, Vec<Node>)> {
        let schema = self.schema_at(parent);
        let (value, here) = (&schema[keyword], child_pointer(parent, keyword));
        let first_draft = match keyword {
            "const" | "contains" | "propertyNames" => Draft::Draft6,
            "if" => Draft::Draft7,
            "dependentRequired"
            | "dependentSchemas"
            | "unevaluatedProperties"
            | "unevaluatedItems" => Draft::Draft201909,
            "prefixItems" => Draft::Draft202012,
            _ => Draft::Draft4,
        };
        if self.draft < first_draft {
            return Vec::new();
        }
        let tuple = match self.draft {
            Draft::Draft202012 => &schema["prefixItems"],
            _ => &schema["items"],
        };
        let rest = Predicate::Items {
            from: tuple.as_array().map_or(0, Vec::len),
            to: usize::MAX,
        };
        let atom = match keyword {
            "required" => return self.read_required(schema),
            "properties" => {
                let each = |key: &String| {
                    (
                        Predicate::Property(key.clone()),
                        vec![self.node_at(child_pointer(&here, key))],
                    )
                };
                return keys(schema, keyword).map(each).collect();
            }
            "patternProperties" => {
                let each = |key: &String| {
                    (
                        Predicate::Keys,
                        vec![self.pattern(key), self.node_at(child_pointer(&here, key))],
                    )
                };
                return keys(schema, keyword).map(each).collect();
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                return keys(schema, keyword)
                    .map(|key| self.read_dependency(&here, key))
                    .collect();
            }
            "items" | "prefixItems" if value.is_array() => {
                let each = |(from, item)| {
                    (
                        Predicate::Items { from, to: from + 1 },
                        vec![self.node_at(item)],
                    )
                };
                let items = (0..).zip(
                    (0..tuple.as_array().map_or(0, Vec::len))
                        .map(|index| format!("{here}/{index}")),
                );
                return items.map(each).collect();
            }
            "unevaluatedProperties" => return self.read_unevaluated_properties(node, parent),
            "items" => (rest, vec![self.node_at(here)]),
            "additionalItems" if schema["items"].is_array() => (rest, vec![self.node_at(here)]),
            "unevaluatedItems" => {
                let in_place = self.in_place_schemas(parent);
                let has = |subschema: &InPlaceSchema, names: &[&str]| {
                    names
                        .iter()
                        .any(|name| subschema.schema.get(name).is_some())
                };
                let item_keywords = ["items", "prefixItems", "contains"];
                if in_place[1..]
                    .iter()
                    .any(|subschema| has(subschema, &item_keywords))
                    || has(&in_place[0], &["contains", "additionalItems"])
                {
                    (Predicate::Opaque(ARRAY), vec![self.node_at(here), node])
                } else if schema.get("items").is_some_and(|items| !items.is_array()) {
                    return Vec::new();
                } else {
                    (rest, vec![self.node_at(here)])
                }
            }
            "additionalProperties" => (
                Predicate::Keys,
                vec![self.undeclared_keys(&[schema]), self.node_at(here)],
            ),
            "propertyNames" => {
                let allowed = self.node_at(here);
                (
                    Predicate::Keys,
                    vec![
                        self.graph.add_single(Predicate::Not, vec![allowed]),
                        NOTHING,
                    ],
                )
            }
            "contains" => {
                let limit = |name| count(&schema[name]).filter(|_| self.draft > Draft::Draft7);
                let (min, max) = (
                    limit("minContains").unwrap_or(1),
                    limit("maxContains").unwrap_or(usize::MAX),
                );
                (Predicate::Contains { min, max }, vec![self.node_at(here)])
            }
            "anyOf" | "oneOf" => {
                let predicate = if keyword == "anyOf" {
                    Predicate::AnyOf
                } else {
                    Predicate::OneOf
                };
                (
                    predicate,
                    self.element_pointers(&here)
                        .into_iter()
                        .map(|branch| self.node_at(branch))
                        .collect(),
                )
            }
            "not" => (Predicate::Not, vec![self.node_at(here)]),
            "if" => (
                Predicate::If,
                ["if", "then", "else"]
                    .map(|name| self.node_at(child_pointer(parent, name)))
                    .into(),
            ),
            _ => {
                return self
                    .read_leaf(schema, keyword)
                    .map(|predicate| (predicate, Vec::new()))
                    .into_iter()
                    .collect();
            }
        };
        vec![atom]
    }

    fn read_leaf(&mut self, schema: &Value, keyword: &str) -> Option<Predicate> {
        let value = &schema[keyword];
        let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
        let size = |of| {
            Some(Predicate::Size {
                of,
                limit: count(value)?,
                is_lower,
            })
        };
        let bound = |is_strict| {
            Some(Predicate::Bound {
                limit: value.as_f64()?,
                is_lower,
                is_strict,
            })
        };
        match keyword {
            "type" => Some(Predicate::Type(types(value))),
            "enum" => Some(enum_of(value.as_array()?.iter().map(normalize))),
            "const" => Some(Predicate::Enum(vec![normalize(value)])),
            "minimum" => bound(schema["exclusiveMinimum"] == true),
            "maximum" => bound(schema["exclusiveMaximum"] == true),
            "exclusiveMinimum" | "exclusiveMaximum" => bound(true),
            "multipleOf" => value.as_f64().map(Predicate::MultipleOf),
            "minLength" | "maxLength" => size(STRING),
            "minItems" | "maxItems" => size(ARRAY),
            "minProperties" | "maxProperties" => size(OBJECT),
            "uniqueItems" if value == true => Some(Predicate::Unique),
            "pattern" => self.graph.pattern(value.as_str()?),
            "format" if self.draft <= Draft::Draft7 => {
                let name = value.as_str()?.to_owned();
                if !self.graph.formats.contains_key(&name) {
                    let check = Schema::compile(&json!({"format": name}), self.draft).ok()?;
                    // An unknown format accepts every string, and every known format rejects this
                    // one.
                    (!check.is_valid(&"\\ ({[~@\u{0}".into())).then_some(())?;
                    self.graph.formats.insert(name.clone(), Rc::new(check));
                }
                Some(Predicate::Format(name))
            }
            _ => None,
        }
    }
}
