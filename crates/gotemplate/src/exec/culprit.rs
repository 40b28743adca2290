//! Finds the value that caused a failure, and its place in the release's values.

use foldhash::HashSet;

use super::{
    pipeline::Inputs,
    state::{Evaluator, Stop},
};
use crate::{
    ast::{Command, Operand, Term},
    error::ValueConcerned,
    fault::excerpt,
    value::{Map, Value},
};

impl<'a> Evaluator<'a, '_> {
    /// Blames the argument at `index`, which may be the piped one.
    pub(super) fn blame_argument(
        &self,
        stop: Stop<'a>,
        dot: Value<'a>,
        inputs: &Inputs<'a>,
        index: usize,
        value: Value<'a>,
    ) -> Stop<'a> {
        match (inputs.arguments.get(index), inputs.piped) {
            (Some(operand), _) => {
                self.blame_fields(stop, dot, operand, operand.fields.len(), value)
            }
            (None, Some((_, commands))) => self.blame_commands(stop, dot, commands, value),
            (None, None) => stop,
        }
    }

    /// Blames the result of `commands`, if they only read a value.
    pub(super) fn blame_commands(
        &self,
        stop: Stop<'a>,
        dot: Value<'a>,
        commands: &[Command<'a>],
        value: Value<'a>,
    ) -> Stop<'a> {
        match only_operand(commands) {
            Some(operand) => self.blame_fields(stop, dot, operand, operand.fields.len(), value),
            None => stop,
        }
    }

    /// Blames what `operand` reads with the first `length` bytes of its fields.
    #[cold]
    pub(super) fn blame_fields(
        &self,
        mut stop: Stop<'a>,
        dot: Value<'a>,
        operand: &Operand<'a>,
        length: usize,
        value: Value<'a>,
    ) -> Stop<'a> {
        if let Some((variable, fields)) = reference(operand.term, &operand.fields[..length]) {
            let mut variables = self.variables[self.first_variable..].iter();
            let named = variables.rfind(|(name, _)| *name == variable);
            let start = named.map_or(dot, |(_, value)| *value);
            let expression = format!("{variable}{fields}");
            let advice = root_object_advice(variable, start, &fields);
            let path = self.path(start, &fields).filter(|_| advice.is_none());
            if let Some(advice) = advice {
                stop.0.0.0.help = advice;
            }
            stop.0.2 = Some(ValueConcerned {
                expression: match expression.as_str() {
                    "" => ".".to_owned(),
                    text => text.to_owned(),
                },
                description: value.description(),
                path,
            });
        }
        stop
    }

    /// Returns where in the release's values the `fields` of `start` are.
    fn path(&self, start: Value<'a>, fields: &str) -> Option<Vec<String>> {
        let mut keys = fields.split('.').skip(1);
        let mut current = start;
        // `$` and the dicts that helpers receive are not among the values, but lead to them.
        for _ in 0..4 {
            let Value::Map(map) = current else { break };
            let mut path = Vec::new();
            if find(
                Value::Map(self.values),
                map,
                &mut path,
                &mut HashSet::default(),
            ) {
                path.extend(keys.map(str::to_owned));
                return Some(path).filter(|path| !path.is_empty());
            }
            current = map.get(keys.next()?)?;
        }
        None
    }
}

/// Explains a read of `.Values` or its siblings that has the wrong case, or starts from something
/// other than the root object.
fn root_object_advice(variable: &str, start: Value<'_>, fields: &str) -> Option<String> {
    const NAMES: [&str; 6] = [
        "Values",
        "Release",
        "Chart",
        "Capabilities",
        "Files",
        "Template",
    ];
    let first = fields.split('.').nth(1)?;
    let has = |key: &str| matches!(start, Value::Map(map) if map.get(key).is_some());
    let name = NAMES
        .into_iter()
        .find(|name| name.eq_ignore_ascii_case(first))?;
    if has(first) {
        None
    } else if has(name) {
        Some(format!(
            "write `{variable}.{name}`, with this capitalization"
        ))
    } else {
        (first == name).then(|| {
            format!("inside `with` and `range`, write `$.{name}`, and pass `$` to `include` instead of `.`")
        })
    }
}

fn only_operand<'c, 'a>(commands: &'c [Command<'a>]) -> Option<&'c Operand<'a>> {
    match commands {
        [
            Command {
                head,
                arguments: [],
            },
        ] => Some(head),
        _ => None,
    }
}

/// Returns the variable, which is empty for the dot, and the fields that an operand reads.
fn reference<'a>(term: Term<'a>, fields: &str) -> Option<(&'a str, String)> {
    match term {
        Term::Dot => Some(("", fields.to_owned())),
        Term::Variable(name) => Some((name, fields.to_owned())),
        Term::Group(inner) => {
            let operand = only_operand(inner.commands)?;
            reference(operand.term, &[operand.fields, fields].concat())
        }
        _ => None,
    }
}

/// Extends `path` to lead from `value` to `wanted`. Each list and map is searched once.
fn find<'a>(
    value: Value<'a>,
    wanted: Map<'a>,
    path: &mut Vec<String>,
    seen: &mut HashSet<(usize, usize)>,
) -> bool {
    let children: Vec<(String, Value<'a>)> = match value {
        Value::Map(map) if map.is_same(wanted) => return true,
        _ if path.len() > charthouse_core::limits::NESTING => return false,
        Value::Map(map) if seen.insert(address(&map.entries())) => (map.entries().iter())
            .filter(|(_, child)| is_collection(child))
            .map(|(key, child)| (excerpt(key), *child))
            .collect(),
        Value::List(list) if seen.insert(address(list.items())) => {
            (list.items().iter().enumerate())
                .filter(|(_, child)| is_collection(child))
                .map(|(index, child)| (index.to_string(), *child))
                .collect()
        }
        _ => return false,
    };
    for (key, child) in children {
        path.push(key);
        if find(child, wanted, path, seen) {
            return true;
        }
        path.pop();
    }
    false
}

fn is_collection(value: &Value<'_>) -> bool {
    matches!(value, Value::Map(_) | Value::List(_))
}

fn address<T>(items: &[T]) -> (usize, usize) {
    (items.as_ptr().addr(), items.len())
}
