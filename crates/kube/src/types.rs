//! The fields of the built-in types, read from `data/types.txt` as they are needed.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use crate::release::{Release, Span};

pub(crate) enum Shape {
    Any,
    String,
    Boolean,
    Int32,
    Int64,
    Number,
    Base64,
    Time,
    Quantity,
    IntOrString,
    List(Box<Shape>),
    Map(Box<Shape>),
    Struct(&'static Struct),
}

impl Shape {
    fn parse(text: &str) -> Self {
        if let Some(item) = text.strip_prefix("[]") {
            return Self::List(Box::new(Self::parse(item)));
        }
        if let Some(value) = text.strip_prefix("{}") {
            return Self::Map(Box::new(Self::parse(value)));
        }
        match text {
            "string" => Self::String,
            "boolean" => Self::Boolean,
            "int32" => Self::Int32,
            "int64" => Self::Int64,
            "number" => Self::Number,
            "base64" => Self::Base64,
            "time" => Self::Time,
            "quantity" => Self::Quantity,
            "int-or-string" => Self::IntOrString,
            name => Struct::named(name).map_or(Self::Any, Self::Struct),
        }
    }
}

/// What server-side apply tells the items of a list apart by.
#[derive(Clone, Copy)]
pub(crate) enum Identity {
    Position,
    Value,
    /// The names of the fields, with commas between them.
    Keys(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) enum Choices {
    Any,
    /// The allowed values, with commas between them.
    Only(&'static str),
    /// The values of an earlier release, which this one may have added to.
    AtLeast(&'static str),
}

pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) releases: Span,
    pub(crate) shape: Shape,
    pub(crate) identity: Identity,
    pub(crate) choices: Choices,
}

impl Field {
    fn parse(line: &'static str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let mut field = Self {
            name: words.next()?,
            releases: Span::parse(words.next()?)?,
            shape: Shape::parse(words.next()?),
            identity: Identity::Position,
            choices: Choices::Any,
        };
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("set", _) => field.identity = Identity::Value,
                ("keys", keys) => field.identity = Identity::Keys(keys),
                ("enum", values) => field.choices = Choices::Only(values),
                ("known", values) => field.choices = Choices::AtLeast(values),
                _ => return None,
            }
        }
        Some(field)
    }
}

pub(crate) struct Struct {
    pub(crate) name: &'static str,
    lines: &'static str,
    fields: OnceLock<Vec<Field>>,
}

static STRUCTS: LazyLock<HashMap<&str, Struct>> = LazyLock::new(|| {
    let mut structs = HashMap::new();
    let mut rest = include_str!("../data/types.txt");
    while let Some((name, after)) = rest.split_once('\n') {
        let lines = after
            .split_inclusive('\n')
            .take_while(|line| line.starts_with('\t'));
        let (lines, after) = after.split_at(lines.map(str::len).sum());
        structs.insert(
            name,
            Struct {
                name,
                lines,
                fields: OnceLock::new(),
            },
        );
        rest = after;
    }
    structs
});

impl Struct {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        STRUCTS.get(name)
    }

    /// The fields of all releases, sorted by name.
    pub(crate) fn fields(&self) -> &[Field] {
        self.fields
            .get_or_init(|| self.lines.lines().filter_map(Field::parse).collect())
    }

    pub(crate) fn fields_in(&self, release: Release) -> impl Iterator<Item = &Field> + Clone {
        self.fields()
            .iter()
            .filter(move |field| field.releases.contains(release))
    }

    pub(crate) fn field(&self, name: &str, release: Release) -> Option<&Field> {
        self.fields()
            .iter()
            .find(|field| field.name == name && field.releases.contains(release))
    }
}
