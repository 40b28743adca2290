//! Checks that docstrings match their schemas.

use charthouse_core::{Finding, Position, Rule, shorten, suggest::nearest};
use charthouse_syntax::kcl::{self, Type, docstring::AttributeDoc};
use serde_json::Value;

use super::{
    fields::{Field, Fields},
    module::{Item, Module},
};

/// The maximum number of findings for each rule in one version. Generated code repeats its
/// mistakes.
const MAX_FINDINGS: usize = 20;
/// The maximum number of undescribed attributes that one finding names.
const MAX_NAMES: usize = 3;
/// The maximum number of type pairs that one comparison visits, because aliases can form a cycle.
const MAX_STEPS: usize = 200;

pub(super) fn check(module: &Module<'_>) -> Vec<Finding> {
    let (mut stale, mut mismatched, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for items in module.items.chunk_by(|a, b| a.path == b.path) {
        let mut undescribed = Vec::new();
        for item in items.iter().filter(|item| item.is_public()) {
            let fields = Fields::of(module, item);
            stale.extend(stale_entries(item, &fields).take(MAX_FINDINGS - stale.len()));
            for field in &fields.list {
                if let Some(entry) = fields
                    .docstring
                    .attributes
                    .get(field.attribute.name.as_str())
                {
                    mismatched.extend(
                        mismatches(module, item, field, entry)
                            .take(MAX_FINDINGS - mismatched.len()),
                    );
                }
                if field.description.is_empty() && field.owner.id == item.id {
                    undescribed.push((item, field.attribute));
                }
            }
        }
        if let Some((item, attribute)) =
            undescribed.first().filter(|_| missing.len() < MAX_FINDINGS)
        {
            let first = undescribed.iter().take(MAX_NAMES);
            let names: Vec<_> = first
                .map(|(item, attribute)| {
                    quote(&format!("{}.{}", item.declaration.name, attribute.name))
                })
                .collect();
            let message = match (names.join(", "), undescribed.len() - names.len()) {
                (names, 0) => format!("there is no description for {names}"),
                (names, more) => format!("there is no description for {names} and {more} more"),
            };
            let help = "describe each attribute under `Attributes` in the schema's docstring, or in a comment above it";
            missing.push(finding(
                Rule::DocsMissing,
                item,
                attribute.line,
                message,
                help,
            ));
        }
    }
    [stale, mismatched, missing, Vec::from_iter(module.excess())].concat()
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
    let entries = fields.docstring.attributes.iter();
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
            fields
                .list
                .iter()
                .map(|field| field.attribute.name.as_str()),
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
    entry: &AttributeDoc<'_>,
) -> impl Iterator<Item = Finding> {
    let is_compatible = |documented: &Type| {
        TypeComparison {
            module,
            steps: MAX_STEPS,
        }
        .is_compatible((item, documented), (field.owner, field.parsed_type()))
    };
    let wrong_type = Type::parse(entry.type_text)
        .filter(|documented| !is_compatible(documented))
        .map(|_| {
            format!(
                "has the type {}, but it has {}",
                quote(entry.type_text),
                quote(field.type_text())
            )
        });
    let wrong_default = entry
        .default
        .filter(|documented| !default_matches(documented, field))
        .map(|documented| {
            let actual = field.default.map_or("it has none".to_owned(), |default| {
                format!("it is {}", quote(default))
            });
            format!("has the default {}, but {actual}", quote(documented))
        });
    // An attribute with a default and no `?` may be described as either optional or required.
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
        .map(|difference| {
            let name = quote(&format!(
                "{}.{}",
                item.declaration.name, field.attribute.name
            ));
            let help = "correct the docstring or the attribute";
            finding(
                Rule::DocsMismatch,
                item,
                entry.line,
                format!("the docstring says that {name} {difference}"),
                help,
            )
        })
}

/// Returns whether the documented default matches the actual default. Code and prose can't be
/// compared, so only two literal values can differ.
fn default_matches(documented: &str, field: &Field<'_>) -> bool {
    let documented = match documented.trim_matches('`') {
        "true" => Some(true.into()),
        "false" => Some(false.into()),
        code => kcl::literal(code),
    };
    let to_text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    match (documented, field.default.map(kcl::literal)) {
        (None, _) | (_, Some(None)) => true,
        (Some(documented), None) => documented.is_null(),
        (Some(documented), Some(Some(actual))) => {
            documented == actual
                || documented
                    .as_f64()
                    .is_some_and(|number| Some(number) == actual.as_f64())
                || (documented.is_string() != actual.is_string()
                    && to_text(&documented).eq_ignore_ascii_case(&to_text(&actual)))
        }
    }
}

/// A type, and the item whose file is used to resolve the names in it.
type ScopedType<'m> = (&'m Item<'m>, &'m Type);

struct TypeComparison<'m> {
    module: &'m Module<'m>,
    steps: usize,
}

impl<'m> TypeComparison<'m> {
    /// Returns whether `documented` correctly describes `actual`. It may be less specific, as `str`
    /// is for `"a" | "b"`.
    fn is_compatible(&mut self, documented: ScopedType<'m>, actual: ScopedType<'m>) -> bool {
        let Some(steps) = self.steps.checked_sub(1) else {
            return true;
        };
        self.steps = steps;
        if let Some(documented) = self.unalias(documented) {
            return self.is_compatible(documented, actual);
        }
        if let Some(actual) = self.unalias(actual) {
            return self.is_compatible(documented, actual);
        }
        let is_local =
            |(from, _): ScopedType<'_>, name: &str| self.module.find(from, name).is_some();
        match (documented.1, actual.1) {
            (Type::Any, _) | (_, Type::Any) => true,
            (Type::Union(members), _) => members
                .iter()
                .all(|member| self.is_compatible((documented.0, member), actual)),
            (_, Type::Union(members)) => members
                .iter()
                .any(|member| self.is_compatible(documented, (actual.0, member))),
            (Type::List(a), Type::List(b)) | (Type::Dict(a), Type::Dict(b)) => {
                self.is_compatible((documented.0, a), (actual.0, b))
            }
            (Type::Named(a), Type::Named(b)) if a.rsplit('.').next() == b.rsplit('.').next() => {
                true
            }
            // A type from a dependency may be an alias of any type.
            (_, Type::Named(name)) if !is_local(actual, name) => true,
            (Type::Named(word), Type::Named(_)) if word.starts_with(char::is_uppercase) => false,
            (Type::Named(word), other) if !is_local(documented, word) => {
                foreign_type_matches(word, other)
            }
            (Type::Dict(_), Type::Named(_)) | (Type::Literal(Value::Null), _) => true,
            (Type::Literal(a), Type::Literal(b)) => a == b,
            (a, b) => widened(a) == widened(b),
        }
    }

    fn unalias(&self, (from, parsed): ScopedType<'m>) -> Option<ScopedType<'m>> {
        let Type::Named(name) = parsed else {
            return None;
        };
        let item = self.module.find(from, name)?;
        Some((item, &item.declaration.aliased.as_ref()?.parsed))
    }
}

/// Returns whether a type name from another language matches `actual`. An unknown name always
/// matches.
fn foreign_type_matches(word: &str, actual: &Type) -> bool {
    let actual = widened(actual);
    match word.to_ascii_lowercase().as_str() {
        "string" => *actual == Type::Str,
        "integer" => *actual == Type::Int,
        "number" => matches!(actual, Type::Int | Type::Float),
        "boolean" => *actual == Type::Bool,
        "list" | "array" => matches!(actual, Type::List(_)),
        "dict" | "map" | "object" => matches!(actual, Type::Dict(_) | Type::Named(_)),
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
