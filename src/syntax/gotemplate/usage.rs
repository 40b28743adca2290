//! Follows `.Values` through dot, variables and lookups to find the paths that a file reads.
//!
//! Two promises keep rules built on it from raising false alarms: a certain use is really what
//! the template reads, and a value that can't be followed any further is reported as read whole.

use std::collections::HashSet;
use std::mem;

use super::ValueUse;
use super::ast::{Branch, Command, Control, Node, Operand, Pipeline, Term, Tree};
use super::scope::Scope;
use super::source::Locator;

/// Each use copies its path, so without these bounds memory could grow quadratically.
const DEEPEST_PATH: usize = 16;
const LONGEST_KEY: usize = 128;

const ELEMENT: &str = "*";

fn walk<'a>(tree: &'a Tree<'a>) -> Walker<'a> {
    let mut walker = Walker {
        dot: Value::Root,
        scope: Scope::new(Value::Root),
        reads: Vec::new(),
        written: HashSet::new(),
    };
    walker.nodes(&tree.body);
    for definition in &tree.definitions {
        (walker.dot, walker.scope) = (Value::Unknown, Scope::new(Value::Unknown));
        walker.nodes(&definition.body);
    }
    walker
}

pub(super) fn value_writes(tree: &Tree<'_>) -> HashSet<Vec<String>> {
    let owned = |path: Vec<&str>| path.into_iter().map(str::to_owned).collect();
    walk(tree).written.into_iter().map(owned).collect()
}

pub(super) fn value_uses(tree: &Tree<'_>, mut locator: Locator<'_>) -> Vec<ValueUse> {
    let Walker {
        mut reads, written, ..
    } = walk(tree);
    reads.sort();
    reads.dedup();
    let is_written = |path: &[&str]| (0..=path.len()).any(|end| written.contains(&path[..end]));
    reads
        .into_iter()
        .map(|(place, whole)| ValueUse {
            at: locator.at(place.offset),
            whole,
            certain: place.certain && !is_written(&place.path),
            path: place.path.into_iter().map(str::to_owned).collect(),
        })
        .collect()
}

/// A path below `.Values`, and where the source last mentioned it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    offset: usize,
    path: Vec<&'a str>,
    certain: bool,
}

/// What is known about a value without running the template.
#[derive(Clone)]
enum Value<'a> {
    /// The chart's root context.
    Root,
    Values(Place<'a>),
    /// A literal, as the step that it selects when used as a key.
    Key(&'a str),
    /// Anything else. It may be a root context, so its `.Values` are followed as uncertain.
    Unknown,
}

struct Walker<'a> {
    dot: Value<'a>,
    scope: Scope<'a, Value<'a>>,
    /// Each with whether it is read whole.
    reads: Vec<(Place<'a>, bool)>,
    /// The paths at and below which the file may add keys of its own.
    written: HashSet<Vec<&'a str>>,
}

impl<'a> Walker<'a> {
    fn nodes(&mut self, nodes: &'a [Node<'a>]) {
        for node in nodes {
            match node {
                Node::Action(pipeline) if !pipeline.variables.is_empty() => {
                    let value = self.pipeline(pipeline, false);
                    self.read(&value, false);
                }
                Node::Action(pipeline) | Node::Invoke(Some(pipeline)) => {
                    let value = self.pipeline(pipeline, false);
                    self.read(&value, true);
                }
                Node::Invoke(None) => {}
                Node::Control {
                    kind,
                    branches,
                    otherwise,
                } => {
                    let mark = self.scope.mark();
                    for branch in branches {
                        self.branch(*kind, branch);
                    }
                    self.nodes(otherwise);
                    self.scope.unwind(mark);
                }
            }
        }
    }

    fn branch(&mut self, kind: Control, Branch { subject, body }: &'a Branch<'a>) {
        let mut value = self.commands(subject, kind == Control::If);
        self.read(&value, false);
        if kind == Control::Range {
            // The loop sees every key, even if its body ignores the elements.
            value = self.step(value, ELEMENT);
            self.read(&value, false);
        }
        self.bind(subject, &value);
        let mark = self.scope.mark();
        let outer = (kind != Control::If).then(|| mem::replace(&mut self.dot, value));
        self.nodes(body);
        if let Some(outer) = outer {
            self.dot = outer;
        }
        self.scope.unwind(mark);
    }

    /// `tested` says that only the truth of the result matters.
    fn pipeline(&mut self, pipeline: &'a Pipeline<'a>, tested: bool) -> Value<'a> {
        let value = self.commands(pipeline, tested);
        self.bind(pipeline, &value);
        value
    }

    fn commands(&mut self, pipeline: &'a Pipeline<'a>, tested: bool) -> Value<'a> {
        let tested = tested && pipeline.variables.is_empty();
        let mut piped = None;
        for (index, command) in pipeline.commands.iter().enumerate() {
            let is_last = index + 1 == pipeline.commands.len();
            piped = Some(self.command(command, piped, tested && is_last));
        }
        piped.unwrap_or(Value::Unknown)
    }

    fn bind(&mut self, pipeline: &'a Pipeline<'a>, value: &Value<'a>) {
        for (index, name) in pipeline.variables.iter().rev().enumerate() {
            if pipeline.reassigns {
                // Which of the two it holds later depends on the branches taken, so give up both.
                let old = self
                    .scope
                    .find(name)
                    .map(|old| mem::replace(old, Value::Unknown));
                self.read(&old.unwrap_or(Value::Unknown), true);
                self.read(value, true);
            } else if index > 0 || matches!(value, Value::Key(_)) {
                // Neither a loop's key nor a literal, which a loop may reassign, names one step.
                self.scope.declare(name, Value::Unknown);
            } else {
                self.scope.declare(name, value.clone());
            }
        }
    }

    fn command(
        &mut self,
        command: &'a Command<'a>,
        piped: Option<Value<'a>>,
        tested: bool,
    ) -> Value<'a> {
        let Command { head, arguments } = command;
        let function = match head.term {
            Term::Function(name) if head.fields.is_empty() => name,
            _ if arguments.is_empty() && piped.is_none() => return self.operand(head, tested),
            _ => {
                // A method call, such as `.Files.Get "name"`.
                let method = self.operand(head, false);
                self.read(&method, true);
                ""
            }
        };
        let only_tests = match function {
            "not" | "empty" => true,
            // These return one of their arguments.
            "and" | "or" => tested,
            _ => false,
        };
        let mut values: Vec<_> = arguments
            .iter()
            .map(|argument| self.operand(argument, only_tests))
            .collect();
        values.extend(piped);
        if let Some(found) = self.lookup(function, &values, head.offset) {
            return found;
        }
        self.note_effects(function, &values, head.offset);
        for value in &values {
            self.read(value, !only_tests);
        }
        Value::Unknown
    }

    /// The result of the call, if the function selects from a collection by key.
    fn lookup(&mut self, function: &str, values: &[Value<'a>], offset: usize) -> Option<Value<'a>> {
        let (collection, keys) = match (function, values) {
            ("index" | "get" | "hasKey", [collection, keys @ ..]) => (collection, keys),
            ("dig", [keys @ .., fallback, collection]) => {
                self.read(fallback, true);
                (collection, keys)
            }
            _ => return None,
        };
        let mut found = collection.clone();
        for key in keys {
            found = if let Value::Key(key) = key {
                self.select(found, key, offset)
            } else {
                self.read(key, true);
                self.read(&found, true);
                Value::Unknown
            };
        }
        if function == "hasKey" {
            self.read(&found, false);
            return Some(Value::Unknown);
        }
        Some(found)
    }

    /// Records what a function reads or writes beyond the values that it is given.
    fn note_effects(&mut self, function: &str, values: &[Value<'a>], offset: usize) {
        let merges = matches!(
            function,
            "merge" | "mergeOverwrite" | "mustMerge" | "mustMergeOverwrite"
        );
        let serializes = matches!(
            function
                .strip_prefix("mustTo")
                .or_else(|| function.strip_prefix("to")),
            Some("Yaml" | "YamlPretty" | "Json" | "PrettyJson" | "RawJson" | "Toml")
        );
        let everything = |certain| {
            (
                Place {
                    offset,
                    path: Vec::new(),
                    certain,
                },
                true,
            )
        };
        match (function, values) {
            ("tpl", _) => self.reads.push(everything(false)),
            (_, [Value::Root]) if serializes => self.reads.push(everything(true)),
            ("set", [Value::Values(place), Value::Key(key), ..]) => {
                self.written.insert([&place.path[..], &[*key]].concat());
            }
            ("set", [Value::Root, Value::Key(key), ..]) if *key != "Values" => {}
            (_, [Value::Values(place), ..]) if merges || function == "set" => {
                self.written.insert(place.path.clone());
            }
            (_, [Value::Root, ..]) if merges || function == "set" => {
                self.written.insert(Vec::new());
            }
            _ => {}
        }
    }

    fn operand(&mut self, operand: &'a Operand<'a>, tested: bool) -> Value<'a> {
        let mut value = match &operand.term {
            Term::Dot => self.dot.clone(),
            Term::Variable(name) => self.scope.find(name).cloned().unwrap_or(Value::Unknown),
            Term::Group(inner) => self.pipeline(inner, tested && operand.fields.is_empty()),
            Term::String(text) => Value::Key(text),
            Term::Number => Value::Key(ELEMENT),
            Term::Function(_) | Term::Constant => Value::Unknown,
        };
        if let Value::Values(place) = &mut value {
            place.offset = operand.offset;
        }
        for field in operand.fields.split('.').skip(1) {
            // `.Values` itself has methods, which win over keys of the same name.
            let is_top = matches!(&value, Value::Values(place) if place.path.is_empty());
            match field {
                "AsMap" if is_top => {}
                "Encode" | "PathValue" | "Table" | "YAML" if is_top => {
                    self.read(&value, true);
                    value = Value::Unknown;
                }
                _ => value = self.select(value, field, operand.offset),
            }
        }
        value
    }

    /// Selects a key from a context or from a value.
    fn select(&mut self, value: Value<'a>, key: &'a str, offset: usize) -> Value<'a> {
        match value {
            Value::Root | Value::Unknown if key == "Values" => {
                let certain = matches!(value, Value::Root);
                Value::Values(Place {
                    offset,
                    path: Vec::new(),
                    certain,
                })
            }
            _ => self.step(value, key),
        }
    }

    fn step(&mut self, value: Value<'a>, key: &'a str) -> Value<'a> {
        match value {
            Value::Values(mut place)
                if place.path.len() < DEEPEST_PATH && key.len() <= LONGEST_KEY =>
            {
                place.path.push(key);
                Value::Values(place)
            }
            _ => {
                self.read(&value, true);
                Value::Unknown
            }
        }
    }

    fn read(&mut self, value: &Value<'a>, whole: bool) {
        if let Value::Values(place) = value {
            self.reads.push((place.clone(), whole));
        }
    }
}
