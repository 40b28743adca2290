//! Turns the keywords of each draft into atoms.

mod presence;
mod unevaluated;

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use serde_json::{Value, json};

use self::unevaluated::Applied;
use super::logic::{
    ANYTHING, ARRAY, Atom, AtomId, BOOLEAN, INTEGER, Logic, NOTHING, NULL, NUMBER, Node, OBJECT,
    STRING, Test, normal,
};
use crate::{
    domain::shorten,
    syntax::{
        document::{push, steps},
        schema::{Draft, Schema, draft_of, regex, targets},
    },
};

impl Logic {
    pub(super) fn new() -> Self {
        let mut logic = Self::default();
        logic.nodes.push(Vec::new());
        logic.single(Test::Type(0), Vec::new());
        logic
    }

    fn atom(&mut self, test: Test, kids: Vec<Node>, words: String) -> AtomId {
        self.atoms.push(Atom { test, kids, words });
        self.atoms.len() - 1
    }

    fn node(&mut self, atoms: Vec<AtomId>) -> Node {
        self.nodes.push(atoms);
        self.nodes.len() - 1
    }

    fn single(&mut self, test: Test, kids: Vec<Node>) -> Node {
        let atom = self.atom(test, kids, String::new());
        self.node(vec![atom])
    }

    fn pattern(&mut self, text: &str) -> Option<Test> {
        let known = self.patterns.entry(text.to_owned());
        let compiled = known.or_insert_with(|| regex(text).map(Rc::new));
        compiled.clone().map(Test::Pattern)
    }

    /// Adds `schema`, and returns a node that holds the values at `pointer` to it.
    pub(super) fn read(&mut self, pointer: &str, schema: &Value) -> Node {
        let draft = draft_of(schema, Draft::Draft202012);
        let mut reader = Reader {
            logic: self,
            schema,
            draft,
            targets: targets(schema, draft),
            known: HashMap::new(),
            pending: Vec::new(),
            parts: HashMap::new(),
        };
        let root = reader.at(String::new());
        while let Some((node, pointer)) = reader.pending.pop() {
            reader.fill(node, &pointer);
        }
        reader.flatten();
        (steps(pointer).into_iter().rev()).fold(root, |inner, key| {
            self.single(Test::Property(key), vec![inner])
        })
    }
}

struct Reader<'a> {
    logic: &'a mut Logic,
    schema: &'a Value,
    draft: Draft,
    targets: HashMap<String, String>,
    known: HashMap<String, Node>,
    pending: Vec<(Node, String)>,
    /// What each node takes in through `$ref` and `allOf`.
    parts: HashMap<Node, Vec<Node>>,
}

fn keys<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = &'a String> + use<'a> {
    schema[keyword]
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys())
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

fn one_of(values: impl Iterator<Item = Value>) -> Test {
    let mut values: Vec<_> = values.collect();
    values.sort_by_cached_key(Value::to_string);
    values.dedup();
    Test::Enum(values)
}

impl<'a> Reader<'a> {
    fn get(&self, pointer: &str) -> &'a Value {
        self.schema.pointer(pointer).unwrap_or(&Value::Null)
    }

    fn at(&mut self, pointer: String) -> Node {
        match self.get(&pointer) {
            Value::Bool(false) => NOTHING,
            Value::Object(_) => *self.known.entry(pointer).or_insert_with_key(|pointer| {
                let node = self.logic.node(Vec::new());
                self.pending.push((node, pointer.clone()));
                node
            }),
            _ => ANYTHING,
        }
    }

    fn listed(&self, pointer: &str) -> Vec<String> {
        let length = self.get(pointer).as_array().map_or(0, Vec::len);
        (0..length)
            .map(|index| format!("{pointer}/{index}"))
            .collect()
    }

    fn all(&mut self, parts: Vec<Node>) -> Node {
        let node = self.logic.node(Vec::new());
        self.parts.insert(node, parts);
        node
    }

    fn flatten(&mut self) {
        let whole = |node: Node| {
            let (mut atoms, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![node]);
            while let Some(node) = pending.pop() {
                if seen.insert(node) {
                    atoms.extend(&self.logic.nodes[node]);
                    pending.extend(self.parts.get(&node).into_iter().flatten());
                }
            }
            atoms
        };
        let flat: Vec<_> = self.parts.keys().map(|&node| (node, whole(node))).collect();
        for (node, atoms) in flat {
            self.logic.nodes[node] = atoms;
        }
    }

    fn fill(&mut self, node: Node, pointer: &str) {
        let schema = self.get(pointer);
        let mut parts = Vec::from_iter(self.targets.get(pointer).cloned());
        // Up to draft 7, a reference hides the keywords beside it.
        if self.draft > Draft::Draft7 || schema.get("$ref").is_none() {
            parts.extend(self.listed(&push(pointer, "allOf")));
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                for (test, kids) in self.keyword(node, pointer, keyword) {
                    let words = match kids.is_empty() {
                        true => format!("`{keyword}: {}`", shorten(&value.to_string(), 120)),
                        false => format!("`{keyword}`"),
                    };
                    let atom = self.logic.atom(test, kids, words);
                    self.logic.nodes[node].push(atom);
                }
            }
        }
        if !parts.is_empty() {
            let parts = parts.into_iter().map(|part| self.at(part)).collect();
            self.parts.insert(node, parts);
        }
    }

    fn keyword(&mut self, node: Node, holder: &str, keyword: &str) -> Vec<(Test, Vec<Node>)> {
        let schema = self.get(holder);
        let (value, here) = (&schema[keyword], push(holder, keyword));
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
        let rest = Test::Items {
            from: tuple.as_array().map_or(0, Vec::len),
            to: usize::MAX,
        };
        let one = match keyword {
            "required" => return self.required(schema),
            "properties" => {
                let each =
                    |key: &String| (Test::Property(key.clone()), vec![self.at(push(&here, key))]);
                return keys(schema, keyword).map(each).collect();
            }
            "patternProperties" => {
                let each = |key: &String| {
                    (
                        Test::Keys,
                        vec![self.pattern(key), self.at(push(&here, key))],
                    )
                };
                return keys(schema, keyword).map(each).collect();
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                return keys(schema, keyword)
                    .map(|key| self.dependency(&here, key))
                    .collect();
            }
            "items" | "prefixItems" if value.is_array() => {
                let each = |(from, item)| (Test::Items { from, to: from + 1 }, vec![self.at(item)]);
                let items = (0..).zip(
                    (0..tuple.as_array().map_or(0, Vec::len))
                        .map(|index| format!("{here}/{index}")),
                );
                return items.map(each).collect();
            }
            "unevaluatedProperties" => return self.unevaluated_keys(node, holder),
            "items" => (rest, vec![self.at(here)]),
            "additionalItems" if schema["items"].is_array() => (rest, vec![self.at(here)]),
            "unevaluatedItems" => {
                let applied = self.applied(holder);
                let has = |it: &Applied, names: &[&str]| {
                    names.iter().any(|name| it.schema.get(name).is_some())
                };
                let all = ["items", "prefixItems", "contains"];
                if applied[1..].iter().any(|it| has(it, &all))
                    || has(&applied[0], &["contains", "additionalItems"])
                {
                    (Test::Opaque(ARRAY), vec![self.at(here), node])
                } else if schema.get("items").is_some_and(|items| !items.is_array()) {
                    return Vec::new();
                } else {
                    (rest, vec![self.at(here)])
                }
            }
            "additionalProperties" => (Test::Keys, vec![self.undeclared(&[schema]), self.at(here)]),
            "propertyNames" => {
                let allowed = self.at(here);
                (
                    Test::Keys,
                    vec![self.logic.single(Test::Not, vec![allowed]), NOTHING],
                )
            }
            "contains" => {
                let limit = |name| count(&schema[name]).filter(|_| self.draft > Draft::Draft7);
                let (least, most) = (
                    limit("minContains").unwrap_or(1),
                    limit("maxContains").unwrap_or(usize::MAX),
                );
                (Test::Contains { least, most }, vec![self.at(here)])
            }
            "anyOf" | "oneOf" => {
                let test = if keyword == "anyOf" {
                    Test::AnyOf
                } else {
                    Test::OneOf
                };
                (
                    test,
                    self.listed(&here)
                        .into_iter()
                        .map(|it| self.at(it))
                        .collect(),
                )
            }
            "not" => (Test::Not, vec![self.at(here)]),
            "if" => (
                Test::If,
                ["if", "then", "else"]
                    .map(|it| self.at(push(holder, it)))
                    .into(),
            ),
            _ => {
                return self
                    .leaf(schema, keyword)
                    .map(|test| (test, Vec::new()))
                    .into_iter()
                    .collect();
            }
        };
        vec![one]
    }

    fn leaf(&mut self, schema: &Value, keyword: &str) -> Option<Test> {
        let value = &schema[keyword];
        let is_lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
        let size = |of| {
            Some(Test::Size {
                of,
                limit: count(value)?,
                is_lower,
            })
        };
        let bound = |is_strict| {
            Some(Test::Bound {
                limit: value.as_f64()?,
                is_lower,
                is_strict,
            })
        };
        match keyword {
            "type" => Some(Test::Type(types(value))),
            "enum" => Some(one_of(value.as_array()?.iter().map(normal))),
            "const" => Some(Test::Enum(vec![normal(value)])),
            "minimum" => bound(schema["exclusiveMinimum"] == true),
            "maximum" => bound(schema["exclusiveMaximum"] == true),
            "exclusiveMinimum" | "exclusiveMaximum" => bound(true),
            "multipleOf" => value.as_f64().map(Test::MultipleOf),
            "minLength" | "maxLength" => size(STRING),
            "minItems" | "maxItems" => size(ARRAY),
            "minProperties" | "maxProperties" => size(OBJECT),
            "uniqueItems" if value == true => Some(Test::Unique),
            "pattern" => self.logic.pattern(value.as_str()?),
            "format" if self.draft <= Draft::Draft7 => {
                let name = value.as_str()?.to_owned();
                if !self.logic.formats.contains_key(&name) {
                    let check = Schema::compile(&json!({"format": name}), self.draft).ok()?;
                    // An unknown format accepts anything, and every known one refuses this.
                    (!check.is_valid(&"\\ ({[~@\u{0}".into())).then_some(())?;
                    self.logic.formats.insert(name.clone(), Rc::new(check));
                }
                Some(Test::Format(name))
            }
            _ => None,
        }
    }

    fn pattern(&mut self, pattern: &str) -> Node {
        let test = self.logic.pattern(pattern);
        test.map_or(NOTHING, |it| self.logic.single(it, Vec::new()))
    }

    /// Accepts the keys that none of `schemas` declares.
    fn undeclared(&mut self, schemas: &[&Value]) -> Node {
        let names = schemas.iter().flat_map(|schema| keys(schema, "properties"));
        let names = one_of(names.map(|name| name.as_str().into()));
        let mut declared = vec![self.logic.single(names, Vec::new())];
        let patterns = schemas
            .iter()
            .flat_map(|schema| keys(schema, "patternProperties"));
        declared.extend(patterns.map(|pattern| self.pattern(pattern)));
        let declared = self.logic.single(Test::AnyOf, declared);
        self.logic.single(Test::Not, vec![declared])
    }
}
