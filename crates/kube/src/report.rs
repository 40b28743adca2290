//! Collects the problems of one object, and words them.

use std::fmt::{Display, Write};
use std::ptr;

use serde_json::Value;

use crate::node::{MAX_DEPTH, Node};
use crate::problem::{Problem, ProblemKind};
use crate::release::Release;

/// Each problem costs a search of the object, so this keeps the work linear.
const MAX_PROBLEMS: usize = 100;
const MAX_QUOTED_CHARACTERS: usize = 60;

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub(crate) struct Report<'a> {
    object: &'a Value,
    pub(crate) release: Release,
    problems: Vec<Problem>,
    attempts: usize,
}

impl<'a> Report<'a> {
    pub(crate) fn new(object: &'a Value, release: Release) -> Self {
        Self {
            object,
            release,
            problems: Vec::new(),
            attempts: 0,
        }
    }

    /// A report that only tells whether there is a problem, and of what kind the first one is.
    pub(crate) fn trial(release: Release) -> Self {
        Self {
            attempts: MAX_PROBLEMS - 1,
            ..Self::new(&Value::Null, release)
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.problems.is_empty()
    }

    pub(crate) fn into_problems(self) -> Vec<Problem> {
        self.problems
    }

    pub(crate) fn is_full(&self) -> bool {
        self.attempts >= MAX_PROBLEMS
    }

    pub(crate) fn has(&self, kind: ProblemKind) -> bool {
        self.problems.iter().any(|problem| problem.kind == kind)
    }

    /// Adds a problem whose message is the path of `node` followed by `predicate`. A place gets
    /// only its first problem.
    pub(crate) fn add(
        &mut self,
        kind: ProblemKind,
        node: Node,
        predicate: impl Display,
        help: impl Display,
    ) {
        if self.is_full() {
            return;
        }
        self.attempts += 1;
        let mut steps = Vec::new();
        find(self.object, node.nearest, &mut steps);
        steps.extend(node.absent.map(Step::Key));
        let (mut pointer, mut path) = (String::new(), String::new());
        for step in steps {
            match step {
                Step::Key(key) => {
                    pointer.push('/');
                    pointer.push_str(&escape(key));
                    path.push_str(if path.is_empty() { "" } else { "." });
                    path.push_str(&shorten(key));
                }
                Step::Index(index) => {
                    let _ = write!(pointer, "/{index}");
                    let _ = write!(path, "[{index}]");
                }
            }
        }
        // A missing field is often just the other side of a misspelt one nearby.
        let follows = |earlier: &Problem| {
            earlier.pointer == pointer
                || earlier.kind == ProblemKind::Missing && is_within(&pointer, &earlier.pointer)
                || earlier.kind == ProblemKind::UnknownField
                    && kind == ProblemKind::Missing
                    && (is_within(&pointer, parent(&earlier.pointer))
                        || is_within(&earlier.pointer, &pointer))
        };
        if !self.problems.iter().any(follows) {
            let path = if path.is_empty() { "." } else { &path };
            let (message, help) = (format!("`{path}` {predicate}"), help.to_string());
            self.problems.push(Problem {
                kind,
                pointer,
                message,
                help,
            });
        }
    }

    pub(crate) fn missing(&mut self, node: Node, help: impl Display) {
        let predicate = match node.value() {
            _ if node.absent.is_some() => "is missing",
            Value::Null => "has no value",
            _ => "is empty",
        };
        self.add(ProblemKind::Missing, node, predicate, help);
    }

    /// Reports a value that breaks a rule, quoting it. An empty value counts as missing.
    pub(crate) fn invalid(&mut self, node: Node, reason: impl Display, help: impl Display) {
        if node.is_empty() {
            self.missing(node, help);
        } else {
            let value = quote(node.value());
            self.add(
                ProblemKind::Invalid,
                node,
                format_args!("is {value}, {reason}"),
                help,
            );
        }
    }

    /// Reports a field that may not be set, with `reason` saying when.
    pub(crate) fn forbidden(&mut self, node: Node, reason: impl Display) {
        self.add(
            ProblemKind::Invalid,
            node,
            format_args!("is not allowed {reason}"),
            "remove it",
        );
    }

    pub(crate) fn wrong_type(&mut self, node: Node, expected: &str) {
        let (found, help) = match node.value() {
            Value::Bool(_) if expected == "a string" => ("a boolean", "put it in quotes"),
            Value::Number(_) if expected == "a string" => ("a number", "put it in quotes"),
            Value::Null => return self.missing(node, format_args!("set it to {expected}")),
            Value::Bool(_) => ("a boolean", ""),
            Value::Number(_) => ("a number", ""),
            Value::String(text) if text.is_empty() => {
                return self.missing(node, format_args!("set it to {expected}, or leave it out"));
            }
            Value::String(_) => ("a string", ""),
            Value::Array(_) => ("a list", ""),
            Value::Object(_) => ("a map", ""),
        };
        let help = if help.is_empty() {
            format!("make it {expected}")
        } else {
            help.to_owned()
        };
        let predicate = format_args!("is {found}, but must be {expected}");
        self.add(ProblemKind::WrongType, node, predicate, help);
    }

    /// Reports a value that is not among `choices`.
    pub(crate) fn not_a_choice<'c>(
        &mut self,
        node: Node,
        choices: impl Iterator<Item = &'c str> + Clone,
    ) {
        if self.is_full() {
            return;
        }
        let help = match closest(node.str(), choices.clone()) {
            Some(choice) => format!("did you mean `{}`?", shorten(choice)),
            None => format!("use {}", alternatives(choices)),
        };
        self.invalid(node, "which is not one of its allowed values", help);
    }
}

fn find<'a>(here: &'a Value, target: &Value, steps: &mut Vec<Step<'a>>) -> bool {
    if ptr::eq(here, target) {
        return true;
    }
    if steps.len() > 2 * MAX_DEPTH {
        return false;
    }
    let mut enter = |step, child| {
        steps.push(step);
        let found = find(child, target, steps);
        if !found {
            steps.pop();
        }
        found
    };
    match here {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .any(|(index, item)| enter(Step::Index(index), item)),
        Value::Object(map) => map.iter().any(|(key, child)| enter(Step::Key(key), child)),
        _ => false,
    }
}

fn parent(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn is_within(pointer: &str, outer: &str) -> bool {
    pointer
        .strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Makes a key fit for a JSON pointer.
pub(crate) fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// Makes text fit on one short line.
pub(crate) fn shorten(text: &str) -> String {
    let mut short = String::new();
    for (count, character) in text.chars().enumerate() {
        if count == MAX_QUOTED_CHARACTERS {
            short.push('…');
            break;
        } else if character.is_control() {
            short.extend(character.escape_default());
        } else {
            short.push(character);
        }
    }
    short
}

pub(crate) fn quote(value: &Value) -> String {
    match value {
        Value::String(text) => format!("\"{}\"", shorten(text)),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "a map".to_owned(),
        _ => value.to_string(),
    }
}

/// Lists the first few names, as in "`a`, `b` or `c`".
pub(crate) fn alternatives<'c>(names: impl Iterator<Item = &'c str>) -> String {
    const SHOWN: usize = 8;
    let mut names: Vec<_> = names
        .take(SHOWN + 1)
        .map(|name| format!("`{}`", shorten(name)))
        .collect();
    let last = names.pop().unwrap_or_default();
    match names.len() {
        0 => last,
        SHOWN => format!("{} or another", names.join(", ")),
        _ => format!("{} or {last}", names.join(", ")),
    }
}

/// Returns the name that `word` is most likely a misspelling of.
pub(crate) fn closest<'c>(word: &str, names: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    if word.is_empty() || word.len() > 64 {
        return None;
    }
    let word = word.to_lowercase();
    let limit = (word.len() / 3).clamp(1, 3);
    names
        .take(500)
        .filter(|name| name.len().abs_diff(word.len()) <= limit)
        .map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= limit)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}
