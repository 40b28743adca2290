//! Files of values and `--set` flags, merged, with a memory of where each value came from.

use serde_json::{Map, Value};

use super::set::{self, Typing};
use crate::{
    domain::{Finding, Rule},
    syntax::{
        document::{self, Document},
        text,
        yaml::{self, Dialect},
    },
};

/// One source of values. Later ones win.
pub(crate) enum Input<'a> {
    /// A file's name and content.
    File(&'a str, &'a [u8]),
    Set(Typing, &'a str),
}

/// What a user gave, before a package's defaults are merged in.
#[derive(Default)]
pub(crate) struct Given {
    pub(crate) values: Value,
    layers: Vec<Layer>,
}

enum Layer {
    File(String, Document),
    /// The flag as it was typed, and the pointers that it sets.
    Set(String, Vec<String>, Typing),
}

impl Given {
    pub(super) fn read(inputs: &[Input<'_>], dialect: Dialect) -> Result<Self, Box<Finding>> {
        let mut given = Self {
            values: Value::Object(Map::new()),
            layers: Vec::new(),
        };
        for input in inputs {
            match *input {
                Input::File(name, bytes) => given.add_file(name, bytes, dialect)?,
                Input::Set(typing, text) => {
                    let flag = format!("{} {text}", typing.flag());
                    let pointers = set::apply(&mut given.values, text, typing);
                    let pointers =
                        pointers.map_err(|error| error.finding(Rule::ValuesInvalid, &flag))?;
                    given.layers.push(Layer::Set(flag, pointers, typing));
                }
            }
        }
        Ok(given)
    }

    /// Every document of the file counts, as in Helm 4.
    fn add_file(&mut self, name: &str, bytes: &[u8], dialect: Dialect) -> Result<(), Box<Finding>> {
        let documents = text::decode(bytes).and_then(|text| yaml::parse_all(text, dialect));
        for document in documents.map_err(|error| error.finding(Rule::ValuesInvalid, name))? {
            match &document.value {
                Value::Null => {}
                Value::Object(_) => overlay(&mut self.values, &document.value),
                _ => {
                    let finding = Finding::new(
                        Rule::ValuesInvalid,
                        name,
                        "values have to be a map",
                        "write them as `key: value`",
                    );
                    return Err(finding.at(document.position("")).into());
                }
            }
            self.layers.push(Layer::File(name.to_owned(), document));
        }
        Ok(())
    }

    /// A `--set` flag for each integer that a `--set` gave. Helm takes any other number for a float.
    pub(crate) fn integer_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for layer in &self.layers {
            let Layer::Set(_, pointers, Typing::Guessed) = layer else {
                continue;
            };
            for pointer in pointers {
                // `--set` gives a scalar or a list of scalars, and no later flag gives a number.
                let items = self.values.pointer(pointer).and_then(Value::as_array);
                let items = (0..items.map_or(0, Vec::len))
                    .map(|index| document::push(pointer, &index.to_string()));
                for pointer in items.chain([pointer.clone()]) {
                    if let Some(number) = self.values.pointer(&pointer).and_then(Value::as_i64) {
                        let path = set::path_of(&self.values, &pointer);
                        flags.push(format!("--set={path}={number}"));
                    }
                }
            }
        }
        flags
    }

    /// Places `finding` where the user last set the value at `pointer`, or else what holds it.
    pub(super) fn locate(&self, pointer: &str, mut finding: Finding) -> Finding {
        let mut above = std::iter::successors(Some(pointer), |at| Some(at.rsplit_once('/')?.0));
        let found =
            above.find_map(|at| Some((self.layers.iter().rev().find(|layer| layer.has(at))?, at)));
        match found {
            Some((Layer::File(name, document), at)) => {
                finding.path.clone_from(name);
                finding.at(Some(document.position(at)).filter(|_| !at.is_empty()))
            }
            Some((Layer::Set(flag, ..), at)) if !at.is_empty() => Finding {
                path: flag.clone(),
                ..finding
            },
            _ => finding,
        }
    }
}

impl Layer {
    fn has(&self, pointer: &str) -> bool {
        let holds = |outer: &str, inner: &str| {
            inner
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        match self {
            Self::File(_, document) => document.value.pointer(pointer).is_some(),
            Self::Set(_, set, _) => {
                !pointer.is_empty()
                    && set
                        .iter()
                        .any(|set| holds(pointer, set) || holds(set, pointer))
            }
        }
    }
}

/// Maps merge and all else replaces. A null stays, to delete a default later.
fn overlay(below: &mut Value, above: &Value) {
    match (below, above) {
        (Value::Object(below), Value::Object(above)) => {
            for (key, value) in above {
                overlay(below.entry(key).or_insert(Value::Null), value);
            }
        }
        (below, _) => *below = above.clone(),
    }
}
