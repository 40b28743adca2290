//! Whether docstrings tell the truth about their schemas.

use serde_json::Value;

use super::{
    fields::{Field, Fields},
    module::{Item, Module},
};
use crate::{
    domain::{Finding, Position, Rule, shorten, suggest::nearest},
    syntax::kcl::{self, Type, docstring::Entry},
};

/// How many findings of each rule one version gets. A generator repeats its faults.
const MOST_FINDINGS: usize = 20;
/// How many undescribed attributes a finding names.
const MOST_NAMES: usize = 3;
/// How many pairs of types one comparison may look at, since aliases can loop.
const MOST_STEPS: usize = 200;

pub(super) fn check(module: &Module<'_>) -> Vec<Finding> {
    let (mut stale, mut wrong, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for items in module.items.chunk_by(|a, b| a.path == b.path) {
        let mut undescribed = Vec::new();
        for item in items.iter().filter(|item| item.is_public()) {
            let fields = Fields::of(module, item);
            stale.extend(stale_entries(item, &fields).take(MOST_FINDINGS - stale.len()));
            for field in &fields.list {
                if let Some(entry) = fields.docstring.entries.get(field.attribute.name.as_str()) {
                    wrong.extend(
                        mismatches(module, item, field, entry).take(MOST_FINDINGS - wrong.len()),
                    );
                }
                if field.description.is_empty() && field.owner.id == item.id {
                    undescribed.push((item, field.attribute));
                }
            }
        }
        if let Some((item, attribute)) = undescribed
            .first()
            .filter(|_| missing.len() < MOST_FINDINGS)
        {
            let first = undescribed.iter().take(MOST_NAMES);
            let names: Vec<_> = first
                .map(|(item, it)| quote(&format!("{}.{}", item.declaration.name, it.name)))
                .collect();
            let message = match (names.join(", "), undescribed.len() - names.len()) {
                (names, 0) => format!("there is no description for {names}"),
                (names, more) => format!("there is no description for {names} and {more} more"),
            };
            let help = "describe each under `Attributes` in the schema's docstring, or in a comment above it";
            missing.push(finding(
                Rule::DocsMissing,
                item,
                attribute.line,
                message,
                help,
            ));
        }
    }
    [stale, wrong, missing, Vec::from_iter(module.excess())].concat()
}

fn finding(rule: Rule, item: &Item<'_>, line: u32, message: String, help: &str) -> Finding {
    Finding::new(rule, item.path, message, help).at(Position { line, column: 1 })
}

fn quote(code: &str) -> String {
    format!("`{}`", shorten(code, 80))
}

fn stale_entries(item: &Item<'_>, fields: &Fields<'_>) -> impl Iterator<Item = Finding> {
    // A mixin may describe the attributes of the schemas that use it.
    let is_mixin = item.declaration.name.ends_with("Mixin");
    let is_closed = item.is_complete && fields.index.is_none() && !is_mixin;
    let entries = fields.docstring.entries.iter();
    let mut unknown: Vec<_> = entries
        .filter(|(name, _)| is_closed && !fields.names.contains(*name))
        .collect();
    unknown.sort_by_key(|(_, entry)| entry.line);
    unknown.into_iter().map(|(name, entry)| {
        let message = format!(
            "the docstring describes {}, which is not an attribute of {}",
            quote(name),
            quote(&item.declaration.name)
        );
        let help = match nearest(
            name,
            fields.list.iter().map(|it| it.attribute.name.as_str()),
        ) {
            Some(known) => format!("rename the entry to {}, or delete it", quote(known)),
            None => "delete the entry, or declare the attribute".to_owned(),
        };
        finding(Rule::DocsStale, item, entry.line, message, &help)
    })
}

fn mismatches(
    module: &Module<'_>,
    item: &Item<'_>,
    field: &Field<'_>,
    entry: &Entry<'_>,
) -> impl Iterator<Item = Finding> {
    let agrees = |said: &Type| {
        Comparison {
            module,
            steps: MOST_STEPS,
        }
        .agrees((item, said), (field.owner, field.parsed_type()))
    };
    let wrong_type = Type::parse(entry.type_text)
        .filter(|said| !agrees(said))
        .map(|_| {
            format!(
                "has the type {}, but it has {}",
                quote(entry.type_text),
                quote(field.type_text())
            )
        });
    let wrong_default = entry
        .default
        .filter(|said| !default_agrees(said, field))
        .map(|said| {
            let real = field.default.map_or("it has none".to_owned(), |it| {
                format!("it is {}", quote(it))
            });
            format!("has the default {}, but {real}", quote(said))
        });
    // With a default and no `?`, either word is fair.
    let wrong_optionality = match entry.optional {
        Some(true) if field.is_required() => Some("is optional, but it is required".to_owned()),
        Some(false) if field.attribute.optional => {
            Some("is required, but it is optional".to_owned())
        }
        _ => None,
    };
    [wrong_type, wrong_default, wrong_optionality]
        .into_iter()
        .flatten()
        .map(|claim| {
            let name = quote(&format!(
                "{}.{}",
                item.declaration.name, field.attribute.name
            ));
            let help = "correct the docstring, or the attribute";
            finding(
                Rule::DocsMismatch,
                item,
                entry.line,
                format!("the docstring says that {name} {claim}"),
                help,
            )
        })
}

/// Code and prose can't be compared, so only two plain values can disagree.
fn default_agrees(said: &str, field: &Field<'_>) -> bool {
    let said = match said.trim_matches('`') {
        "true" => Some(true.into()),
        "false" => Some(false.into()),
        code => kcl::literal(code),
    };
    let spelled = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    match (said, field.default.map(kcl::literal)) {
        (None, _) | (_, Some(None)) => true,
        (Some(said), None) => said.is_null(),
        (Some(said), Some(Some(real))) => {
            said == real
                || said.as_f64().is_some_and(|it| Some(it) == real.as_f64())
                || (said.is_string() != real.is_string()
                    && spelled(&said).eq_ignore_ascii_case(&spelled(&real)))
        }
    }
}

/// A type, and the item in whose file its names are looked up.
type Scoped<'m> = (&'m Item<'m>, &'m Type);

struct Comparison<'m> {
    module: &'m Module<'m>,
    steps: usize,
}

impl<'m> Comparison<'m> {
    /// Whether `said` is a fair way to put `real`. It may be vaguer, as `str` is for `"a" | "b"`.
    fn agrees(&mut self, said: Scoped<'m>, real: Scoped<'m>) -> bool {
        let Some(steps) = self.steps.checked_sub(1) else {
            return true;
        };
        self.steps = steps;
        if let Some(said) = self.unalias(said) {
            return self.agrees(said, real);
        }
        if let Some(real) = self.unalias(real) {
            return self.agrees(said, real);
        }
        let is_local = |(from, _): Scoped<'_>, name: &str| self.module.find(from, name).is_some();
        match (said.1, real.1) {
            (Type::Any, _) | (_, Type::Any) => true,
            (Type::Union(members), _) => members.iter().all(|it| self.agrees((said.0, it), real)),
            (_, Type::Union(members)) => members.iter().any(|it| self.agrees(said, (real.0, it))),
            (Type::List(a), Type::List(b)) | (Type::Dict(a), Type::Dict(b)) => {
                self.agrees((said.0, a), (real.0, b))
            }
            (Type::Named(a), Type::Named(b)) if a.rsplit('.').next() == b.rsplit('.').next() => {
                true
            }
            // A type from a dependency may be an alias of anything.
            (_, Type::Named(name)) if !is_local(real, name) => true,
            (Type::Named(word), Type::Named(_)) if word.starts_with(char::is_uppercase) => false,
            (Type::Named(word), other) if !is_local(said, word) => word_agrees(word, other),
            (Type::Dict(_), Type::Named(_)) | (Type::Literal(Value::Null), _) => true,
            (Type::Literal(a), Type::Literal(b)) => a == b,
            (a, b) => widened(a) == widened(b),
        }
    }

    fn unalias(&self, (from, parsed): Scoped<'m>) -> Option<Scoped<'m>> {
        let Type::Named(name) = parsed else {
            return None;
        };
        let item = self.module.find(from, name)?;
        Some((item, &item.declaration.aliased.as_ref()?.parsed))
    }
}

/// Compares a type with a word from another language. A word that is not known agrees.
fn word_agrees(word: &str, real: &Type) -> bool {
    let real = widened(real);
    match word.to_ascii_lowercase().as_str() {
        "string" => *real == Type::Str,
        "integer" => *real == Type::Int,
        "number" => matches!(real, Type::Int | Type::Float),
        "boolean" => *real == Type::Bool,
        "list" | "array" => matches!(real, Type::List(_)),
        "dict" | "map" | "object" => matches!(real, Type::Dict(_) | Type::Named(_)),
        _ => true,
    }
}

fn widened(parsed: &Type) -> &Type {
    match parsed {
        Type::Literal(Value::String(_)) => &Type::Str,
        Type::Literal(Value::Bool(_)) => &Type::Bool,
        Type::Literal(Value::Number(number)) if number.is_f64() => &Type::Float,
        Type::Literal(Value::Number(_)) => &Type::Int,
        other => other,
    }
}
