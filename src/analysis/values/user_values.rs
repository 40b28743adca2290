//! Merges values files and `--set` flags, and records which of them set each value.

use charthouse_core::{Finding, Rule};
use charthouse_syntax::{
    document::{self, Document},
    text,
    yaml::{self, Dialect},
};
use serde_json::{Map, Value};

use super::validation::ValueFinding;
use crate::analysis::set_flags::{self, SetMode};

/// One source of values. Later sources override earlier ones.
pub(crate) enum ValuesInput<'a> {
    /// A file's name and content.
    File(&'a str, &'a [u8]),
    /// The mode and the argument of a `--set` flag.
    Set(SetMode, &'a str),
}

/// The values that a user supplied, before the package's defaults are merged in.
#[derive(Default)]
pub(crate) struct UserValues {
    pub(crate) values: Value,
    layers: Vec<Layer>,
}

enum Layer {
    File(String, Document),
    /// The flag as the user wrote it, the JSON pointers that it sets, and its mode.
    Set(String, Vec<String>, SetMode),
}

impl UserValues {
    pub(crate) fn read(inputs: &[ValuesInput<'_>], dialect: Dialect) -> Result<Self, Box<Finding>> {
        let mut user_values = Self {
            values: Value::Object(Map::new()),
            layers: Vec::new(),
        };
        for input in inputs {
            match *input {
                ValuesInput::File(name, bytes) => user_values.add_file(name, bytes, dialect)?,
                ValuesInput::Set(mode, text) => {
                    let flag = format!("{} {text}", mode.flag());
                    let pointers = set_flags::apply(&mut user_values.values, text, mode);
                    let pointers =
                        pointers.map_err(|error| error.into_finding(Rule::ValuesInvalid, &flag))?;
                    user_values.layers.push(Layer::Set(flag, pointers, mode));
                }
            }
        }
        Ok(user_values)
    }

    /// Merges every YAML document in the file, as Helm 4 does.
    fn add_file(&mut self, name: &str, bytes: &[u8], dialect: Dialect) -> Result<(), Box<Finding>> {
        let documents = text::decode(bytes).and_then(|text| yaml::parse_values(text, dialect));
        for document in documents.map_err(|error| error.into_finding(Rule::ValuesInvalid, name))? {
            match &document.value {
                Value::Null => {}
                Value::Object(_) => document::overlay(&mut self.values, &document.value),
                _ => {
                    let finding = Finding::new(
                        Rule::ValuesInvalid,
                        name,
                        "values must be a map",
                        "write them as `key: value`",
                    );
                    return Err(finding.at(document.position("")).into());
                }
            }
            self.layers.push(Layer::File(name.to_owned(), document));
        }
        Ok(())
    }

    /// Returns each integer that was given with `--set`, with its pointer. Helm treats numbers from any
    /// other source as floats.
    pub(crate) fn integers(&self) -> Vec<(String, i64)> {
        let mut integers = Vec::new();
        for layer in &self.layers {
            let Layer::Set(_, pointers, SetMode::Inferred) = layer else {
                continue;
            };
            for pointer in pointers {
                // `--set` yields a scalar or a list of scalars, and no later flag yields a number.
                let items = self.values.pointer(pointer).and_then(Value::as_array);
                let items = (0..items.map_or(0, Vec::len))
                    .map(|index| document::child_pointer(pointer, &index.to_string()));
                let integer = |at: String| Some((at.clone(), self.values.pointer(&at)?.as_i64()?));
                integers.extend(items.chain([pointer.clone()]).filter_map(integer));
            }
        }
        integers
    }

    /// Returns a finding about the value at `pointer`.
    pub(super) fn finding(
        &self,
        rule: Rule,
        pointer: &str,
        message: String,
        help: String,
    ) -> ValueFinding {
        ValueFinding {
            finding: self.locate(pointer, Finding::new(rule, "", message, help)),
            parameter: document::dotted_path(&self.values, pointer),
        }
    }

    /// Points `finding` at the input that last set the value at `pointer`, or else at the input
    /// that set its nearest ancestor.
    fn locate(&self, pointer: &str, mut finding: Finding) -> Finding {
        let mut ancestors = std::iter::successors(Some(pointer), |at| Some(at.rsplit_once('/')?.0));
        let found = ancestors
            .find_map(|at| Some((self.layers.iter().rev().find(|layer| layer.sets(at))?, at)));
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
    fn sets(&self, pointer: &str) -> bool {
        let contains = |outer: &str, inner: &str| {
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
                        .any(|set| contains(pointer, set) || contains(set, pointer))
            }
        }
    }
}
