//! A normalized form of JSON Schema, in which the keywords of every draft are reduced to a few
//! predicates.

use std::{cell::Cell, collections::HashMap, rc::Rc};

use charthouse_syntax::schema::Schema;
use regex::Regex;
use serde_json::Value;

/// The index of a schema in a [`SchemaGraph`]. A schema accepts a value that passes all its atoms.
pub(crate) type Node = usize;
pub(crate) type AtomId = usize;

pub(crate) const ANYTHING: Node = 0;
pub(crate) const NOTHING: Node = 1;

// A set of JSON types is a bit mask of these values.
pub(crate) const NULL: u8 = 1;
pub(crate) const BOOLEAN: u8 = 2;
pub(crate) const INTEGER: u8 = 4;
pub(crate) const FRACTION: u8 = 8;
pub(crate) const STRING: u8 = 16;
pub(crate) const ARRAY: u8 = 32;
pub(crate) const OBJECT: u8 = 64;
pub(crate) const NUMBER: u8 = INTEGER | FRACTION;
pub(crate) const ANY_TYPE: u8 = 127;

/// The depth limit of [`SchemaGraph::classify`]. If it is reached, all schemas count as different.
const MAX_ROUNDS: usize = 256;

/// One assertion of a schema: a predicate and the subschemas that it applies.
pub(crate) struct Atom {
    pub(crate) predicate: Predicate,
    pub(crate) children: Vec<Node>,
    /// The keyword as the schema wrote it, for use in messages.
    pub(crate) keyword_text: String,
}

/// The condition that an [`Atom`] checks.
#[derive(Clone, Debug)]
pub(crate) enum Predicate {
    Type(u8),
    Enum(Vec<Value>),
    Bound {
        limit: f64,
        is_lower: bool,
        is_strict: bool,
    },
    MultipleOf(f64),
    Size {
        of: u8,
        limit: usize,
        is_lower: bool,
    },
    Pattern(Rc<Regex>),
    Format(String),
    Required(String),
    /// Always passes. It distinguishes a schema that has a default for a required key from one that
    /// has none. Its child requires that key.
    HasDefault,
    Property(String),
    /// Every key that the first child accepts must have a value that the second child accepts.
    Keys,
    /// The child must accept the items at the indexes `from..to`.
    Items {
        from: usize,
        to: usize,
    },
    Contains {
        min: usize,
        max: usize,
    },
    Unique,
    AnyOf,
    OneOf,
    Not,
    /// The children are the `if`, `then` and `else` subschemas.
    If,
    /// An unsupported keyword that affects the given types. No proof may depend on it.
    Opaque(u8),
}

impl Predicate {
    /// Returns the types of the values that can fail this predicate.
    pub(crate) fn affected_types(&self) -> u8 {
        match self {
            Self::Type(types) => ANY_TYPE & !types,
            Self::Bound { .. } | Self::MultipleOf(_) => NUMBER,
            Self::Size { of, .. } | Self::Opaque(of) => *of,
            Self::Pattern(_) | Self::Format(_) => STRING,
            Self::Required(_) | Self::Property(_) | Self::Keys => OBJECT,
            Self::Items { .. } | Self::Contains { .. } | Self::Unique => ARRAY,
            Self::HasDefault => 0,
            Self::Enum(_) | Self::AnyOf | Self::OneOf | Self::Not | Self::If => ANY_TYPE,
        }
    }
}

/// The old and the new schemas with all their subschemas. References make the graph cyclic.
#[derive(Default)]
pub(crate) struct SchemaGraph {
    pub(crate) nodes: Vec<Vec<AtomId>>,
    pub(crate) atoms: Vec<Atom>,
    pub(crate) formats: HashMap<String, Rc<Schema>>,
    /// Compiled patterns by their source text, since a schema may repeat one thousands of times.
    pub(crate) patterns: HashMap<String, Option<Rc<Regex>>>,
    /// The equivalence class of each node. Nodes share a class if they differ only in annotations,
    /// keyword order and use of references.
    pub(crate) node_class: Vec<usize>,
    pub(crate) atom_class: Vec<usize>,
    /// Set when a result of `accepts` depended on an opaque atom, and so may be wrong.
    pub(crate) used_opaque_atom: Cell<bool>,
}

impl SchemaGraph {
    /// Computes the equivalence classes by partition refinement, which also works for recursive
    /// schemas. Returns the number of rounds, which grows with the depth of the schemas.
    pub(crate) fn classify(&mut self) -> usize {
        let labels = number_distinct(
            self.atoms
                .iter()
                .map(|atom| format!("{:?}", atom.predicate)),
        );
        self.node_class = vec![0; self.nodes.len()];
        for round in 0..MAX_ROUNDS {
            self.atom_class =
                number_distinct(self.atoms.iter().zip(&labels).map(|(atom, label)| {
                    let mut children: Vec<_> = atom
                        .children
                        .iter()
                        .map(|&child| self.node_class[child])
                        .collect();
                    if matches!(atom.predicate, Predicate::AnyOf | Predicate::OneOf) {
                        children.sort_unstable();
                    }
                    (label, children)
                }));
            let classes = number_distinct(self.nodes.iter().map(|atoms| {
                let mut set: Vec<_> = atoms.iter().map(|&atom| self.atom_class[atom]).collect();
                set.sort_unstable();
                set.dedup();
                set
            }));
            if classes == self.node_class {
                return round;
            }
            self.node_class = classes;
        }
        self.node_class = (0..self.nodes.len()).collect();
        self.atom_class = (0..self.atoms.len()).collect();
        MAX_ROUNDS
    }

    pub(crate) fn atoms_of(&self, node: Node) -> impl Iterator<Item = &Atom> {
        self.nodes[node].iter().map(|&atom| &self.atoms[atom])
    }

    pub(crate) fn is_nothing(&self, node: Node) -> bool {
        self.atoms_of(node)
            .any(|atom| matches!(atom.predicate, Predicate::Type(0)))
    }

    pub(crate) fn accepts(&self, node: Node, value: &Value) -> bool {
        self.atoms_of(node).all(|atom| self.passes(atom, value))
    }

    /// Returns whether the schema `selector` accepts `key` as a string.
    pub(crate) fn selects(&self, selector: Node, key: &str) -> bool {
        self.accepts(selector, &key.into())
    }

    pub(crate) fn passes(
        &self,
        Atom {
            predicate,
            children,
            ..
        }: &Atom,
        value: &Value,
    ) -> bool {
        if predicate.affected_types() & type_of(value) == 0 {
            return true;
        }
        let number = value.as_f64().unwrap_or_default();
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let child = |index: usize, value| self.accepts(children[index], value);
        match predicate {
            Predicate::Type(_) => false,
            Predicate::Enum(values) => values.contains(&normalize(value)),
            Predicate::Bound {
                limit, is_strict, ..
            } if number == *limit => !is_strict,
            Predicate::Bound {
                limit, is_lower, ..
            } => (number > *limit) == *is_lower,
            Predicate::MultipleOf(step) => divides(*step, number),
            Predicate::Size {
                limit, is_lower, ..
            } => {
                let size = match value {
                    Value::String(text) => text.chars().count(),
                    Value::Object(map) => map.len(),
                    _ => items.len(),
                };
                size == *limit || (size > *limit) == *is_lower
            }
            Predicate::Pattern(regex) => value.as_str().is_some_and(|text| regex.is_match(text)),
            Predicate::Format(name) => self
                .formats
                .get(name)
                .is_none_or(|format| format.is_valid(value)),
            Predicate::Required(key) => value.get(key).is_some(),
            Predicate::HasDefault => true,
            Predicate::Property(key) => value.get(key).is_none_or(|value| child(0, value)),
            Predicate::Keys => (value.as_object().into_iter().flatten())
                .all(|(key, value)| !self.selects(children[0], key) || child(1, value)),
            Predicate::Items { from, to } => items
                .iter()
                .take(*to)
                .skip(*from)
                .all(|item| child(0, item)),
            Predicate::Contains { min, max } => {
                (*min..=*max).contains(&items.iter().filter(|item| child(0, item)).count())
            }
            Predicate::Unique => {
                let mut seen = std::collections::HashSet::new();
                items
                    .iter()
                    .all(|item| seen.insert(normalize(item).to_string()))
            }
            Predicate::AnyOf => (0..children.len()).any(|index| child(index, value)),
            Predicate::OneOf => {
                (0..children.len())
                    .filter(|&index| child(index, value))
                    .count()
                    == 1
            }
            Predicate::Not => !child(0, value),
            Predicate::If => child(if child(0, value) { 1 } else { 2 }, value),
            Predicate::Opaque(_) => {
                self.used_opaque_atom.set(true);
                true
            }
        }
    }
}

/// Replaces each key with a number, counting distinct keys in order of first appearance.
fn number_distinct<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut seen = HashMap::new();
    keys.map(|key| {
        let next = seen.len();
        *seen.entry(key).or_insert(next)
    })
    .collect()
}

pub(crate) fn divides(step: f64, number: f64) -> bool {
    let times = number / step;
    (times - times.round()).abs() < 1e-9
}

pub(crate) fn type_of(value: &Value) -> u8 {
    match value {
        Value::Null => NULL,
        Value::Bool(_) => BOOLEAN,
        Value::Number(number) if number.as_f64().is_some_and(|float| float.fract() != 0.0) => {
            FRACTION
        }
        Value::Number(_) => INTEGER,
        Value::String(_) => STRING,
        Value::Array(_) => ARRAY,
        Value::Object(_) => OBJECT,
    }
}

/// Returns a canonical form, so that values that JSON Schema considers equal compare as equal.
pub(crate) fn normalize(value: &Value) -> Value {
    match value {
        Value::Number(number) => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < 9e15 => (float as i64).into(),
            _ => value.clone(),
        },
        Value::Array(items) => items.iter().map(normalize).collect(),
        Value::Object(map) => {
            let mut entries: Vec<_> = map
                .iter()
                .map(|(key, child)| (key.clone(), normalize(child)))
                .collect();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.into_iter().collect()
        }
        _ => value.clone(),
    }
}
