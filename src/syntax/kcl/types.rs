//! Type annotations.

use serde_json::Value;

use super::{
    lexer::{self, Cursor, Kind, Token},
    literal,
};

/// A type that is nested deeper reads as `any`.
const DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    /// `any`, and what is not data, such as a function.
    Any,
    Str,
    Int,
    Float,
    Bool,
    Literal(Value),
    List(Box<Type>),
    /// With the type of its values.
    Dict(Box<Type>),
    Union(Vec<Type>),
    /// A schema or an alias, such as `v1.ObjectMeta`.
    Named(String),
}

impl Type {
    /// `None` unless all of `text` is a type.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        Self::of(&lexer::tokens(text))
    }

    pub(super) fn of(tokens: &[Token<'_>]) -> Option<Self> {
        let mut cursor = Cursor(tokens);
        union(&mut cursor, 0).filter(|_| cursor.0.is_empty())
    }

    /// The members of a union, or else the type itself.
    pub(crate) fn members(&self) -> &[Self] {
        match self {
            Self::Union(members) => members,
            other => std::slice::from_ref(other),
        }
    }

    /// The values that it allows, if it lists them all.
    pub(crate) fn literals(&self) -> Option<Vec<Value>> {
        let value = |member: &Self| match member {
            Self::Literal(value) => Some(value.clone()),
            _ => None,
        };
        self.members().iter().map(value).collect()
    }

    /// The schemas and aliases that it names.
    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            Self::Named(name) => vec![name],
            Self::List(inner) | Self::Dict(inner) => inner.names(),
            Self::Union(members) => members.iter().flat_map(Self::names).collect(),
            _ => Vec::new(),
        }
    }
}

fn union(cursor: &mut Cursor<'_, '_>, depth: usize) -> Option<Type> {
    (depth < DEPTH).then_some(())?;
    let first = member(cursor, depth)?;
    if !cursor.at("|") {
        return Some(first);
    }
    let mut members = vec![first];
    while cursor.eat("|") {
        members.push(member(cursor, depth)?);
    }
    Some(Type::Union(members))
}

fn member(cursor: &mut Cursor<'_, '_>, depth: usize) -> Option<Type> {
    // A type that may be left out, as in `[]` and `{str:}`, and the symbol after it.
    let until = |cursor: &mut Cursor<'_, '_>, end: &str| {
        let inner = if cursor.at(end) {
            Type::Any
        } else {
            union(cursor, depth + 1)?
        };
        cursor.eat(end).then(|| Box::new(inner))
    };
    if cursor.eat("[") {
        return until(cursor, "]").map(Type::List);
    }
    if cursor.eat("{") {
        until(cursor, ":")?;
        return until(cursor, "}").map(Type::Dict);
    }
    let first = cursor.0.first()?;
    if first.kind != Kind::Name || matches!(first.text, "True" | "False" | "None") {
        return literal::value(cursor, 0).map(Type::Literal);
    }
    let name = cursor.dotted()?;
    Some(match name.as_str() {
        "any" => Type::Any,
        "str" => Type::Str,
        "int" => Type::Int,
        "float" => Type::Float,
        "bool" => Type::Bool,
        _ => Type::Named(name),
    })
}
