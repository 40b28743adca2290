//! Parses KCL type annotations.

use serde_json::Value;

use super::{
    lexer::{self, Cursor, Token, TokenKind},
    literal,
};

/// A type that is nested deeper than this is treated as `any`.
const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// `any`, or a type that is not data, such as a function.
    Any,
    Str,
    Int,
    Float,
    Bool,
    Literal(Value),
    List(Box<Type>),
    /// A dict, with the type of its values.
    Dict(Box<Type>),
    Union(Vec<Type>),
    /// A schema or an alias, such as `v1.ObjectMeta`.
    Named(String),
}

impl Type {
    /// Returns `None` unless all of `text` is a type.
    pub fn parse(text: &str) -> Option<Self> {
        Self::from_tokens(&lexer::tokens(text))
    }

    pub(super) fn from_tokens(tokens: &[Token<'_>]) -> Option<Self> {
        let mut cursor = Cursor(tokens);
        union(&mut cursor, 0).filter(|_| cursor.0.is_empty())
    }

    /// Returns the members of a union, or just this type if it is not a union.
    pub fn members(&self) -> &[Self] {
        match self {
            Self::Union(members) => members,
            other => std::slice::from_ref(other),
        }
    }

    /// Returns the allowed values if the type consists only of literals.
    pub fn literals(&self) -> Option<Vec<Value>> {
        let value = |member: &Self| match member {
            Self::Literal(value) => Some(value.clone()),
            _ => None,
        };
        self.members().iter().map(value).collect()
    }

    /// Returns the names of the schemas and aliases that the type refers to.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Named(name) => vec![name],
            Self::List(inner) | Self::Dict(inner) => inner.names(),
            Self::Union(members) => members.iter().flat_map(Self::names).collect(),
            _ => Vec::new(),
        }
    }
}

fn union(cursor: &mut Cursor<'_, '_>, depth: usize) -> Option<Type> {
    (depth < MAX_DEPTH).then_some(())?;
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
    // This parses a type that may be omitted, as in `[]` and `{str:}`, and the symbol after it.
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
    if first.kind != TokenKind::Name || matches!(first.text, "True" | "False" | "None") {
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
