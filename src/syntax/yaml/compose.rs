//! Turns a tree into a value: types keys, applies `<<`, and expands aliases within a budget.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::tree::{Kind, Tree};
use super::{Dialect, error, explain, scalar};
use crate::domain::limits::{self, ALIAS_BYTES, ALIAS_NODES, NESTING};
use crate::syntax::document::{Document, Inside, Size, Span};
use crate::syntax::{Position, SyntaxError};

/// What has been read of one file so far.
#[derive(Default)]
pub(super) struct Budget {
    /// What aliases have added.
    nodes: usize,
    bytes: usize,
    /// All of it, with what aliases have added.
    pub(super) size: Size,
}

/// What becomes of the values inside lists and maps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parts {
    Kept,
    /// Each is dropped once it has been checked, so lists and maps come out empty.
    Dropped,
}

pub(super) fn document(
    tree: &Tree,
    dialect: Dialect,
    parts: Parts,
    budget: &mut Budget,
) -> Result<Document, SyntaxError> {
    let mut composer = Composer {
        tree,
        dialect,
        parts,
        budget,
    };
    let (value, span) = composer.value(0, 0, None)?;
    Ok(Document::new(value, span))
}

struct Composer<'a> {
    tree: &'a Tree,
    dialect: Dialect,
    parts: Parts,
    budget: &'a mut Budget,
}

struct Entries {
    values: Map<String, Value>,
    spans: Vec<(Box<str>, Span)>,
}

impl Composer<'_> {
    /// `alias` is the position of the outermost alias that is being expanded.
    fn value(
        &mut self,
        index: usize,
        depth: usize,
        alias: Option<Position>,
    ) -> Result<(Value, Span), SyntaxError> {
        let (kind, at) = (self.tree.kind(index), self.tree.position(index));
        self.charge(kind, alias)?;
        self.budget.size.values += usize::from(!matches!(kind, Kind::Alias(_)));
        let (value, inside) = match kind {
            Kind::Alias(target) => {
                let (value, span) = self.value(target, depth, alias.or(Some(at)))?;
                (value, span.inside)
            }
            Kind::Scalar(source) => match scalar::value(source, self.dialect, at)? {
                value @ (Value::Number(_) | Value::Bool(_)) if source.plain => {
                    (value, Inside::Plain(source.text.into()))
                }
                value => (value, Inside::Nothing),
            },
            _ if depth >= NESTING => return Err(explain::too_deep(alias.unwrap_or(at))),
            Kind::List => {
                let room = self.room(index);
                let (mut values, mut spans) = (Vec::with_capacity(room), Vec::with_capacity(room));
                for item in self.tree.children(index) {
                    let (value, span) = self.value(item, depth + 1, alias)?;
                    if self.parts == Parts::Kept {
                        values.push(value);
                        spans.push(span);
                    }
                }
                (Value::Array(values), Inside::Items(spans.into()))
            }
            Kind::Map => {
                let entries = self.entries(index, depth + 1, alias)?;
                (Value::Object(entries.values), Inside::keys(entries.spans))
            }
        };
        Ok((value, Span { at, inside }))
    }

    /// How many children of the node at `index` are kept.
    fn room(&self, index: usize) -> usize {
        match self.parts {
            Parts::Kept => self.tree.children(index).count(),
            Parts::Dropped => 0,
        }
    }

    fn entries(
        &mut self,
        index: usize,
        depth: usize,
        alias: Option<Position>,
    ) -> Result<Entries, SyntaxError> {
        let room = self.room(index) / 2;
        let mut entries = Entries {
            values: Map::with_capacity(room),
            spans: Vec::with_capacity(room),
        };
        let pairs = self.tree.entries(index);
        // In Helm a merge overrides the keys above it; in PyYAML written keys always win.
        let merges_first = self.dialect == Dialect::Python;
        for (key, value) in pairs.clone().filter(|_| merges_first) {
            if self.is_merge(key) {
                self.merge(&mut entries, value, depth, alias)?;
            }
        }
        let mut lines = HashMap::new();
        for (key, value) in pairs {
            if self.is_merge(key) {
                if !merges_first {
                    self.merge(&mut entries, value, depth, alias)?;
                }
                continue;
            }
            let at = self.tree.position(key);
            let key = self.key(key, alias)?;
            let (value, span) = self.value(value, depth, alias)?;
            if self.dialect == Dialect::Core
                && let Some(earlier) = lines.insert(key.clone(), at.line)
            {
                return Err(error(
                    at,
                    format!("the key `{key}` is written twice"),
                    format!("remove it, or join it with the one on line {earlier}"),
                ));
            }
            if self.parts == Parts::Kept {
                entries
                    .spans
                    .push((key.as_str().into(), Span { at, ..span }));
                entries.values.insert(key, value);
            }
        }
        Ok(entries)
    }

    fn key(&mut self, index: usize, alias: Option<Position>) -> Result<String, SyntaxError> {
        let (kind, at) = (self.tree.resolved(index), self.tree.position(index));
        let own_alias = matches!(self.tree.kind(index), Kind::Alias(_)).then_some(at);
        self.charge(kind, alias.or(own_alias))?;
        match kind {
            Kind::Scalar(source) => scalar::key(source, self.dialect, at),
            Kind::Map => Err(error(
                at,
                "a map is used as a key, which is how YAML reads an unquoted `{{`",
                explain::QUOTE_TEMPLATE,
            )),
            _ => Err(error(
                at,
                "a list is used as a key",
                "put the key in quotes",
            )),
        }
    }

    fn is_merge(&self, key: usize) -> bool {
        self.dialect != Dialect::Core
            && matches!(self.tree.kind(key), Kind::Scalar(key) if scalar::is_merge(key))
    }

    /// Whether the node at `index` is what `<<` takes.
    fn can_merge(&self, index: usize) -> bool {
        let is_map = |index| matches!(self.tree.resolved(index), Kind::Map);
        let list = match self.tree.kind(index) {
            Kind::Alias(target) if self.dialect == Dialect::Python => target,
            _ => index,
        };
        is_map(index)
            || (matches!(self.tree.kind(list), Kind::List) && self.tree.children(list).all(is_map))
    }

    fn merge(
        &mut self,
        entries: &mut Entries,
        index: usize,
        depth: usize,
        alias: Option<Position>,
    ) -> Result<(), SyntaxError> {
        let (value, span) = self.value(index, depth, alias)?;
        if !self.can_merge(index) {
            return Err(error(
                self.tree.position(index),
                "`<<` can only merge a map or a list of maps",
                "write `<<: *name` or `<<: [*first, *second]`, where each anchor is on a map",
            ));
        }
        let sources = match (value, span.inside) {
            (Value::Array(values), Inside::Items(spans)) => {
                let insides = spans.into_iter().map(|span| span.inside);
                values.into_iter().zip(insides).collect()
            }
            single => vec![single],
        };
        // The first source wins, so it is applied last.
        for source in sources.into_iter().rev() {
            if let (Value::Object(values), Inside::Keys(spans)) = source {
                entries.values.extend(values);
                entries.spans.extend(spans);
            }
        }
        Ok(())
    }

    fn charge(&mut self, kind: Kind<'_>, alias: Option<Position>) -> Result<(), SyntaxError> {
        let bytes = match kind {
            Kind::Scalar(source) => source.text.len(),
            _ => 0,
        };
        self.budget.size.bytes += bytes;
        let Some(at) = alias else { return Ok(()) };
        self.budget.nodes += 1;
        self.budget.bytes += bytes;
        let limit = if self.budget.nodes > ALIAS_NODES {
            format!("{ALIAS_NODES} values")
        } else if self.budget.bytes > ALIAS_BYTES {
            format!("{} of text", limits::size(ALIAS_BYTES))
        } else {
            return Ok(());
        };
        Err(error(
            at,
            format!("aliases expand to more than the limit of {limit}"),
            "use fewer aliases, above all inside values that are aliased themselves",
        ))
    }
}
