//! Tracks `.Values` through dot, variables and lookups to find the paths that a file reads.
//!
//! Two guarantees prevent false positives in the rules that use this analysis. A use that is marked
//! as certain is really read by the template, and a value that can't be tracked any further is
//! reported as read whole.

use std::{collections::HashSet, mem};

use charthouse_syntax::{Position, text::Locator};

use crate::{
    ast::{Branch, Command, Control, Node, Operand, Pipeline, Term, Tree},
    scope::Scope,
};

/// Each use copies its path, so memory could grow quadratically without these limits.
const MAX_PATH_DEPTH: usize = 16;
const MAX_KEY_BYTES: usize = 128;

const ANY_ELEMENT: &str = "*";

/// One occurrence of a template reading from `.Values`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueUse {
    /// The keys below `.Values`. `*` represents any element of a list or map.
    pub path: Vec<String>,
    pub position: Position,
    /// Whether the value is printed or passed on, so that anything inside it may also be read.
    pub whole: bool,
    /// This is false if the context is only assumed to be the chart's root. It is also false if the
    /// file writes to the path with `set` or `merge`, since the key may then not come from the
    /// user.
    pub certain: bool,
}

fn walk<'a>(tree: &'a Tree<'a>) -> Walker<'a> {
    let mut walker = Walker {
        dot: AbstractValue::Root,
        scope: Scope::new(AbstractValue::Root),
        reads: Vec::new(),
        written: HashSet::new(),
    };
    walker.nodes(tree.body);
    for definition in &tree.definitions {
        (walker.dot, walker.scope) = (AbstractValue::Unknown, Scope::new(AbstractValue::Unknown));
        walker.nodes(definition.body);
    }
    walker
}

pub(crate) fn value_writes(tree: &Tree<'_>) -> HashSet<Vec<String>> {
    let owned = |path: Vec<&str>| path.into_iter().map(str::to_owned).collect();
    walk(tree).written.into_iter().map(owned).collect()
}

pub(crate) fn value_uses(tree: &Tree<'_>, mut locator: Locator<'_>) -> Vec<ValueUse> {
    let Walker {
        mut reads, written, ..
    } = walk(tree);
    reads.sort();
    reads.dedup();
    let is_written = |path: &[&str]| (0..=path.len()).any(|end| written.contains(&path[..end]));
    reads
        .into_iter()
        .map(|(tracked, whole)| ValueUse {
            position: locator.locate(tracked.offset),
            whole,
            certain: tracked.certain && !is_written(&tracked.path),
            path: tracked.path.into_iter().map(str::to_owned).collect(),
        })
        .collect()
}

/// A path below `.Values`, with the offset at which the source last mentioned it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ValuesPath<'a> {
    offset: usize,
    path: Vec<&'a str>,
    certain: bool,
}

/// What is known about a value without running the template.
#[derive(Clone)]
enum AbstractValue<'a> {
    /// The chart's root context.
    Root,
    Values(ValuesPath<'a>),
    /// A literal, represented by the path segment that it selects when used as a key.
    Key(&'a str),
    /// Any other value. It may be a root context, so its `.Values` are tracked as uncertain.
    Unknown,
}

struct Walker<'a> {
    dot: AbstractValue<'a>,
    scope: Scope<'a, AbstractValue<'a>>,
    /// The paths that are read, each with whether it is read whole.
    reads: Vec<(ValuesPath<'a>, bool)>,
    /// The paths at or under which the file may add its own keys.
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
                Node::Action(pipeline)
                | &Node::Invoke {
                    context: Some(pipeline),
                    ..
                } => {
                    let value = self.pipeline(pipeline, false);
                    self.read(&value, true);
                }
                Node::Invoke { context: None, .. }
                | Node::Text { .. }
                | Node::Break
                | Node::Continue => {}
                Node::Control {
                    kind,
                    branches,
                    else_body,
                } => {
                    let mark = self.scope.mark();
                    for branch in *branches {
                        self.branch(*kind, branch);
                    }
                    self.nodes(else_body);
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
            value = self.descend(value, ANY_ELEMENT);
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

    /// Evaluates a pipeline. `is_condition` means that only the truth of the result matters.
    fn pipeline(&mut self, pipeline: &'a Pipeline<'a>, is_condition: bool) -> AbstractValue<'a> {
        let value = self.commands(pipeline, is_condition);
        self.bind(pipeline, &value);
        value
    }

    fn commands(&mut self, pipeline: &'a Pipeline<'a>, is_condition: bool) -> AbstractValue<'a> {
        let is_condition = is_condition && pipeline.variables.is_empty();
        let mut piped = None;
        for (index, command) in pipeline.commands.iter().enumerate() {
            let is_last = index + 1 == pipeline.commands.len();
            piped = Some(self.command(command, piped, is_condition && is_last));
        }
        piped.unwrap_or(AbstractValue::Unknown)
    }

    fn bind(&mut self, pipeline: &'a Pipeline<'a>, value: &AbstractValue<'a>) {
        for (index, name) in pipeline.variables.iter().rev().enumerate() {
            if pipeline.reassigns {
                // Which value the variable has later depends on the branches taken, so stop
                // tracking both.
                let old = self
                    .scope
                    .find(name)
                    .map(|old| mem::replace(old, AbstractValue::Unknown));
                self.read(&old.unwrap_or(AbstractValue::Unknown), true);
                self.read(value, true);
            } else if index > 0 || matches!(value, AbstractValue::Key(_)) {
                // A loop's key is not one fixed segment, and neither is a literal, since a loop may
                // reassign the variable.
                self.scope.declare(name, AbstractValue::Unknown);
            } else {
                self.scope.declare(name, value.clone());
            }
        }
    }

    fn command(
        &mut self,
        command: &'a Command<'a>,
        piped: Option<AbstractValue<'a>>,
        is_condition: bool,
    ) -> AbstractValue<'a> {
        let Command { head, arguments } = command;
        let function = match head.term {
            Term::Function(function) if head.fields.is_empty() => function.name,
            _ if arguments.is_empty() && piped.is_none() => {
                return self.operand(head, is_condition);
            }
            _ => {
                // This is a method call, such as `.Files.Get "name"`.
                let method = self.operand(head, false);
                self.read(&method, true);
                ""
            }
        };
        let only_tests_truth = match function {
            "not" | "empty" => true,
            // These functions return one of their arguments.
            "and" | "or" => is_condition,
            _ => false,
        };
        let mut values: Vec<_> = arguments
            .iter()
            .map(|argument| self.operand(argument, only_tests_truth))
            .collect();
        values.extend(piped);
        if let Some(found) = self.lookup(function, &values, head.offset) {
            return found;
        }
        self.record_effects(function, &values, head.offset);
        for value in &values {
            self.read(value, !only_tests_truth);
        }
        AbstractValue::Unknown
    }

    /// Returns the result of the call if the function selects from a collection by key.
    fn lookup(
        &mut self,
        function: &str,
        values: &[AbstractValue<'a>],
        offset: usize,
    ) -> Option<AbstractValue<'a>> {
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
            found = if let AbstractValue::Key(key) = key {
                self.select(found, key, offset)
            } else {
                self.read(key, true);
                self.read(&found, true);
                AbstractValue::Unknown
            };
        }
        if function == "hasKey" {
            self.read(&found, false);
            return Some(AbstractValue::Unknown);
        }
        Some(found)
    }

    /// Records what a function reads or writes in addition to its arguments.
    fn record_effects(&mut self, function: &str, values: &[AbstractValue<'a>], offset: usize) {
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
                ValuesPath {
                    offset,
                    path: Vec::new(),
                    certain,
                },
                true,
            )
        };
        match (function, values) {
            ("tpl", _) => self.reads.push(everything(false)),
            (_, [AbstractValue::Root]) if serializes => self.reads.push(everything(true)),
            ("set", [AbstractValue::Values(tracked), AbstractValue::Key(key), ..]) => {
                self.written.insert([&tracked.path[..], &[*key]].concat());
            }
            ("set", [AbstractValue::Root, AbstractValue::Key(key), ..]) if *key != "Values" => {}
            (_, [AbstractValue::Values(tracked), ..]) if merges || function == "set" => {
                self.written.insert(tracked.path.clone());
            }
            (_, [AbstractValue::Root, ..]) if merges || function == "set" => {
                self.written.insert(Vec::new());
            }
            _ => {}
        }
    }

    fn operand(&mut self, operand: &'a Operand<'a>, is_condition: bool) -> AbstractValue<'a> {
        let mut value = match &operand.term {
            Term::Dot => self.dot.clone(),
            Term::Variable(name) => self
                .scope
                .find(name)
                .cloned()
                .unwrap_or(AbstractValue::Unknown),
            Term::Group(inner) => self.pipeline(inner, is_condition && operand.fields.is_empty()),
            Term::String(text) => {
                str::from_utf8(text).map_or(AbstractValue::Unknown, AbstractValue::Key)
            }
            Term::Number(_) => AbstractValue::Key(ANY_ELEMENT),
            Term::Function(_) | Term::UnknownFunction | Term::Bool(_) | Term::Nil => {
                AbstractValue::Unknown
            }
        };
        if let AbstractValue::Values(tracked) = &mut value {
            tracked.offset = operand.offset;
        }
        for field in operand.fields.split('.').skip(1) {
            // `.Values` itself has methods, which take precedence over keys of the same name.
            let is_top =
                matches!(&value, AbstractValue::Values(tracked) if tracked.path.is_empty());
            match field {
                "AsMap" if is_top => {}
                "Encode" | "PathValue" | "Table" | "YAML" if is_top => {
                    self.read(&value, true);
                    value = AbstractValue::Unknown;
                }
                _ => value = self.select(value, field, operand.offset),
            }
        }
        value
    }

    /// Selects a key from a context or from a value.
    fn select(
        &mut self,
        value: AbstractValue<'a>,
        key: &'a str,
        offset: usize,
    ) -> AbstractValue<'a> {
        match value {
            AbstractValue::Root | AbstractValue::Unknown if key == "Values" => {
                let certain = matches!(value, AbstractValue::Root);
                AbstractValue::Values(ValuesPath {
                    offset,
                    path: Vec::new(),
                    certain,
                })
            }
            _ => self.descend(value, key),
        }
    }

    fn descend(&mut self, value: AbstractValue<'a>, key: &'a str) -> AbstractValue<'a> {
        match value {
            AbstractValue::Values(mut tracked)
                if tracked.path.len() < MAX_PATH_DEPTH && key.len() <= MAX_KEY_BYTES =>
            {
                tracked.path.push(key);
                AbstractValue::Values(tracked)
            }
            _ => {
                self.read(&value, true);
                AbstractValue::Unknown
            }
        }
    }

    fn read(&mut self, value: &AbstractValue<'a>, whole: bool) {
        if let AbstractValue::Values(tracked) = value {
            self.reads.push((tracked.clone(), whole));
        }
    }
}
