//! Schemas of any draft, reduced to a few kinds of test.

use std::{cell::Cell, collections::HashMap, rc::Rc};

use regex::Regex;
use serde_json::Value;

use crate::syntax::schema::Schema;

/// A schema: it accepts what passes all of its atoms.
pub(super) type Node = usize;
pub(super) type AtomId = usize;

pub(super) const ANYTHING: Node = 0;
pub(super) const NOTHING: Node = 1;

// Sets of types.
pub(super) const NULL: u8 = 1;
pub(super) const BOOLEAN: u8 = 2;
pub(super) const INTEGER: u8 = 4;
pub(super) const FRACTION: u8 = 8;
pub(super) const STRING: u8 = 16;
pub(super) const ARRAY: u8 = 32;
pub(super) const OBJECT: u8 = 64;
pub(super) const NUMBER: u8 = INTEGER | FRACTION;
pub(super) const ANY_TYPE: u8 = 127;

/// Schemas that differ only deeper than this are taken to be all different.
const ROUNDS: usize = 256;

pub(super) struct Atom {
    pub(super) test: Test,
    pub(super) kids: Vec<Node>,
    /// The keyword as written, for messages.
    pub(super) words: String,
}

#[derive(Clone, Debug)]
pub(super) enum Test {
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
    /// Always passes. It tells apart schemas that do and don't default the key that its kid requires.
    Supplied,
    Property(String),
    /// Each key that the first kid accepts has a value that the second accepts.
    Keys,
    /// The items at the positions `from..to`.
    Items {
        from: usize,
        to: usize,
    },
    Contains {
        least: usize,
        most: usize,
    },
    Unique,
    AnyOf,
    OneOf,
    Not,
    /// The kids are `if`, `then` and `else`.
    If,
    /// Not understood: nothing is proved with it or about it.
    Opaque(u8),
}

impl Test {
    /// The types of the values that can fail it.
    pub(super) fn concerns(&self) -> u8 {
        match self {
            Self::Type(types) => ANY_TYPE & !types,
            Self::Bound { .. } | Self::MultipleOf(_) => NUMBER,
            Self::Size { of, .. } | Self::Opaque(of) => *of,
            Self::Pattern(_) | Self::Format(_) => STRING,
            Self::Required(_) | Self::Property(_) | Self::Keys => OBJECT,
            Self::Items { .. } | Self::Contains { .. } | Self::Unique => ARRAY,
            Self::Supplied => 0,
            Self::Enum(_) | Self::AnyOf | Self::OneOf | Self::Not | Self::If => ANY_TYPE,
        }
    }
}

/// The schemas of both versions.
#[derive(Default)]
pub(super) struct Logic {
    pub(super) nodes: Vec<Vec<AtomId>>,
    pub(super) atoms: Vec<Atom>,
    pub(super) formats: HashMap<String, Rc<Schema>>,
    /// By their text, since a schema may repeat one thousands of times.
    pub(super) patterns: HashMap<String, Option<Rc<Regex>>>,
    /// Equal for nodes that differ only in wording, order and references.
    pub(super) node_class: Vec<usize>,
    pub(super) atom_class: Vec<usize>,
    /// Set when an answer of `accepts` rested on an opaque atom.
    pub(super) guessed: Cell<bool>,
}

impl Logic {
    /// Splits the nodes into classes until their atoms tell no more apart, so recursion is no matter.
    /// Gives the number of rounds, which grows with the depth of the schemas.
    pub(super) fn classify(&mut self) -> usize {
        let labels = number(self.atoms.iter().map(|atom| format!("{:?}", atom.test)));
        self.node_class = vec![0; self.nodes.len()];
        for round in 0..ROUNDS {
            self.atom_class = number(self.atoms.iter().zip(&labels).map(|(atom, label)| {
                let mut kids: Vec<_> = atom.kids.iter().map(|&kid| self.node_class[kid]).collect();
                if matches!(atom.test, Test::AnyOf | Test::OneOf) {
                    kids.sort_unstable();
                }
                (label, kids)
            }));
            let classes = number(self.nodes.iter().map(|atoms| {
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
        ROUNDS
    }

    pub(super) fn atoms_of(&self, node: Node) -> impl Iterator<Item = &Atom> {
        self.nodes[node].iter().map(|&atom| &self.atoms[atom])
    }

    pub(super) fn is_nothing(&self, node: Node) -> bool {
        self.atoms_of(node)
            .any(|atom| matches!(atom.test, Test::Type(0)))
    }

    pub(super) fn accepts(&self, node: Node, value: &Value) -> bool {
        self.atoms_of(node).all(|atom| self.passes(atom, value))
    }

    pub(super) fn selects(&self, selector: Node, key: &str) -> bool {
        self.accepts(selector, &key.into())
    }

    pub(super) fn passes(&self, Atom { test, kids, .. }: &Atom, value: &Value) -> bool {
        if test.concerns() & type_of(value) == 0 {
            return true;
        }
        let number = value.as_f64().unwrap_or_default();
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let kid = |index: usize, value| self.accepts(kids[index], value);
        match test {
            Test::Type(_) => false,
            Test::Enum(values) => values.contains(&normal(value)),
            Test::Bound {
                limit, is_strict, ..
            } if number == *limit => !is_strict,
            Test::Bound {
                limit, is_lower, ..
            } => (number > *limit) == *is_lower,
            Test::MultipleOf(step) => divides(*step, number),
            Test::Size {
                limit, is_lower, ..
            } => {
                let size = match value {
                    Value::String(text) => text.chars().count(),
                    Value::Object(map) => map.len(),
                    _ => items.len(),
                };
                size == *limit || (size > *limit) == *is_lower
            }
            Test::Pattern(regex) => value.as_str().is_some_and(|text| regex.is_match(text)),
            Test::Format(name) => self.formats.get(name).is_none_or(|it| it.is_valid(value)),
            Test::Required(key) => value.get(key).is_some(),
            Test::Supplied => true,
            Test::Property(key) => value.get(key).is_none_or(|value| kid(0, value)),
            Test::Keys => (value.as_object().into_iter().flatten())
                .all(|(key, value)| !self.selects(kids[0], key) || kid(1, value)),
            Test::Items { from, to } => items.iter().take(*to).skip(*from).all(|it| kid(0, it)),
            Test::Contains { least, most } => {
                (*least..=*most).contains(&items.iter().filter(|item| kid(0, item)).count())
            }
            Test::Unique => {
                let mut seen = std::collections::HashSet::new();
                items
                    .iter()
                    .all(|item| seen.insert(normal(item).to_string()))
            }
            Test::AnyOf => (0..kids.len()).any(|index| kid(index, value)),
            Test::OneOf => (0..kids.len()).filter(|&index| kid(index, value)).count() == 1,
            Test::Not => !kid(0, value),
            Test::If => kid(if kid(0, value) { 1 } else { 2 }, value),
            Test::Opaque(_) => {
                self.guessed.set(true);
                true
            }
        }
    }
}

/// Numbers the distinct keys in the order in which they first come.
fn number<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut seen = HashMap::new();
    keys.map(|key| {
        let next = seen.len();
        *seen.entry(key).or_insert(next)
    })
    .collect()
}

pub(super) fn divides(step: f64, number: f64) -> bool {
    let times = number / step;
    (times - times.round()).abs() < 1e-9
}

pub(super) fn type_of(value: &Value) -> u8 {
    match value {
        Value::Null => NULL,
        Value::Bool(_) => BOOLEAN,
        Value::Number(number) if number.as_f64().is_some_and(|it| it.fract() != 0.0) => FRACTION,
        Value::Number(_) => INTEGER,
        Value::String(_) => STRING,
        Value::Array(_) => ARRAY,
        Value::Object(_) => OBJECT,
    }
}

/// One spelling for values that JSON Schema holds equal.
pub(super) fn normal(value: &Value) -> Value {
    match value {
        Value::Number(number) => match number.as_f64() {
            Some(it) if it.fract() == 0.0 && it.abs() < 9e15 => (it as i64).into(),
            _ => value.clone(),
        },
        Value::Array(items) => items.iter().map(normal).collect(),
        Value::Object(map) => {
            let mut entries: Vec<_> = map
                .iter()
                .map(|(key, it)| (key.clone(), normal(it)))
                .collect();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.into_iter().collect()
        }
        _ => value.clone(),
    }
}
