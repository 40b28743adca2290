//! Converts a tree to a value. This types the keys, applies `<<` merges, and expands aliases within
//! a budget.

use std::collections::HashMap;

use charthouse_core::limits::{self, ALIAS_BYTES, ALIAS_NODES, NESTING};
use serde_json::{Map, Value};

use super::{
    Dialect,
    explain::{self, error},
    scalar,
    tree::{Node, Tree},
};
use crate::{
    Position, SyntaxError,
    document::{Document, Size, Span, SpanContent},
};

/// The amount of one file that has been read so far.
#[derive(Default)]
pub(super) struct Budget {
    /// The nodes and bytes that aliases have added.
    nodes: usize,
    bytes: usize,
    /// The total size, including what aliases have added.
    pub(super) size: Size,
}

/// Whether to keep the values inside lists and maps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Children {
    Keep,
    /// Each value is dropped after it is checked, so lists and maps are returned empty.
    Discard,
}

pub(super) fn document(
    tree: &Tree,
    dialect: Dialect,
    children: Children,
    budget: &mut Budget,
) -> Result<Document, SyntaxError> {
    let mut composer = Composer {
        tree,
        dialect,
        children,
        budget,
    };
    let (value, span) = composer.value(0, 0, None)?;
    Ok(Document::new(value, span))
}

/// Converts the node at `index` by itself, as Helm would.
pub(super) fn helm_value(tree: &Tree, index: usize) -> Option<Value> {
    let mut composer = Composer {
        tree,
        dialect: Dialect::Helm,
        children: Children::Keep,
        budget: &mut Budget::default(),
    };
    Some(composer.value(index, 0, None).ok()?.0)
}

struct Composer<'a> {
    tree: &'a Tree,
    dialect: Dialect,
    children: Children,
    budget: &'a mut Budget,
}

struct MapEntries {
    values: Map<String, Value>,
    spans: Vec<(Box<str>, Span)>,
}

impl Composer<'_> {
    /// Converts the node at `index`. `alias` is the position of the outermost alias being expanded.
    fn value(
        &mut self,
        index: usize,
        depth: usize,
        alias: Option<Position>,
    ) -> Result<(Value, Span), SyntaxError> {
        let (node, at) = (self.tree.node(index), self.tree.position(index));
        self.charge(node, alias)?;
        self.budget.size.values += usize::from(!matches!(node, Node::Alias(_)));
        let (value, content) = match node {
            Node::Alias(target) => {
                let (value, span) = self.value(target, depth, alias.or(Some(at)))?;
                (value, span.content)
            }
            Node::Scalar(source) => match scalar::value(source, self.dialect, at)? {
                value @ (Value::Number(_) | Value::Bool(_)) if source.plain => {
                    (value, SpanContent::Plain(source.text.into()))
                }
                value => (value, SpanContent::Empty),
            },
            _ if depth >= NESTING => return Err(explain::too_deep(alias.unwrap_or(at))),
            Node::List => {
                let capacity = self.capacity(index);
                let (mut values, mut spans) =
                    (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
                for item in self.tree.children(index) {
                    let (value, span) = self.value(item, depth + 1, alias)?;
                    if self.children == Children::Keep {
                        values.push(value);
                        spans.push(span);
                    }
                }
                (Value::Array(values), SpanContent::Items(spans.into()))
            }
            Node::Map => {
                let entries = self.entries(index, depth + 1, alias)?;
                (
                    Value::Object(entries.values),
                    SpanContent::keys(entries.spans),
                )
            }
        };
        Ok((value, Span { at, content }))
    }

    /// Returns how many children of the node at `index` will be kept.
    fn capacity(&self, index: usize) -> usize {
        match self.children {
            Children::Keep => self.tree.children(index).count(),
            Children::Discard => 0,
        }
    }

    fn entries(
        &mut self,
        index: usize,
        depth: usize,
        alias: Option<Position>,
    ) -> Result<MapEntries, SyntaxError> {
        let capacity = self.capacity(index) / 2;
        let mut entries = MapEntries {
            values: Map::with_capacity(capacity),
            spans: Vec::with_capacity(capacity),
        };
        let pairs = self.tree.entries(index);
        // In Helm a merge overrides the keys above it. In PyYAML explicit keys always win.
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
                    format!("remove it, or merge it with the one on line {earlier}"),
                ));
            }
            if self.children == Children::Keep {
                entries
                    .spans
                    .push((key.as_str().into(), Span { at, ..span }));
                entries.values.insert(key, value);
            }
        }
        Ok(entries)
    }

    fn key(&mut self, index: usize, alias: Option<Position>) -> Result<String, SyntaxError> {
        let (node, at) = (self.tree.resolved(index), self.tree.position(index));
        let own_alias = matches!(self.tree.node(index), Node::Alias(_)).then_some(at);
        self.charge(node, alias.or(own_alias))?;
        match node {
            Node::Scalar(source) => scalar::key(source, self.dialect, at),
            Node::Map => Err(error(
                at,
                "a map is used as a key, which is how YAML reads an unquoted `{{`",
                explain::QUOTE_TEMPLATE_HELP,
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
            && matches!(self.tree.node(key), Node::Scalar(key) if scalar::is_merge(key))
    }

    /// Returns whether the node at `index` is a valid value for `<<`.
    fn can_merge(&self, index: usize) -> bool {
        let is_map = |index| matches!(self.tree.resolved(index), Node::Map);
        let list = match self.tree.node(index) {
            Node::Alias(target) if self.dialect == Dialect::Python => target,
            _ => index,
        };
        is_map(index)
            || (matches!(self.tree.node(list), Node::List) && self.tree.children(list).all(is_map))
    }

    fn merge(
        &mut self,
        entries: &mut MapEntries,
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
        let sources = match (value, span.content) {
            (Value::Array(values), SpanContent::Items(spans)) => {
                let contents = spans.into_iter().map(|span| span.content);
                values.into_iter().zip(contents).collect()
            }
            single => vec![single],
        };
        // The first source wins, so it is applied last.
        for source in sources.into_iter().rev() {
            if let (Value::Object(values), SpanContent::Keys(spans)) = source {
                entries.values.extend(values);
                entries.spans.extend(spans);
            }
        }
        Ok(())
    }

    fn charge(&mut self, node: Node<'_>, alias: Option<Position>) -> Result<(), SyntaxError> {
        let bytes = match node {
            Node::Scalar(source) => source.text.len(),
            _ => 0,
        };
        self.budget.size.bytes += bytes;
        let Some(at) = alias else { return Ok(()) };
        self.budget.nodes += 1;
        self.budget.bytes += bytes;
        let limit = if self.budget.nodes > ALIAS_NODES {
            format!("{ALIAS_NODES} values")
        } else if self.budget.bytes > ALIAS_BYTES {
            format!("{} of text", limits::format_size(ALIAS_BYTES))
        } else {
            return Ok(());
        };
        Err(error(
            at,
            format!("aliases expand to more than the limit of {limit}"),
            "use fewer aliases, especially inside values that are themselves aliased",
        ))
    }
}
