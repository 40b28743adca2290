//! Turns a tree into a value: types keys, applies `<<`, and expands aliases within a budget.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::tree::{Kind, Tree};
use super::{Dialect, error, explain, scalar};
use crate::domain::limits::{self, ALIAS_BYTES, ALIAS_NODES, NESTING};
use crate::syntax::document::{Document, Inside, Span};
use crate::syntax::{Position, SyntaxError};

/// What aliases have added to one file so far.
#[derive(Default)]
pub(super) struct Budget {
    nodes: usize,
    bytes: usize,
}

pub(super) fn document(
    tree: &Tree,
    dialect: Dialect,
    budget: &mut Budget,
) -> Result<Document, SyntaxError> {
    let mut composer = Composer {
        tree,
        dialect,
        budget,
    };
    let (value, span) = composer.value(0, 0, None)?;
    Ok(Document::new(value, span))
}

struct Composer<'a> {
    tree: &'a Tree,
    dialect: Dialect,
    budget: &'a mut Budget,
}

#[derive(Default)]
struct Entries {
    values: Map<String, Value>,
    spans: BTreeMap<Box<str>, Span>,
}

impl Composer<'_> {
    /// `alias` is the position of the outermost alias that is being expanded.
    fn value(
        &mut self,
        index: usize,
        depth: usize,
        alias: Option<Position>,
    ) -> Result<(Value, Span), SyntaxError> {
        let node = &self.tree.nodes[index];
        let at = node.at;
        self.charge(&node.kind, alias)?;
        let (value, inside) = match &node.kind {
            Kind::Alias(target) => {
                let (value, span) = self.value(*target, depth, alias.or(Some(at)))?;
                (value, span.inside)
            }
            Kind::Scalar(source) => match scalar::value(source, self.dialect, at)? {
                value @ (Value::Number(_) | Value::Bool(_)) if source.plain => {
                    (value, Inside::Plain(source.text.as_str().into()))
                }
                value => (value, Inside::Nothing),
            },
            _ if depth >= NESTING => return Err(explain::too_deep(alias.unwrap_or(at))),
            Kind::List(items) => {
                let items = items.iter().map(|&item| self.value(item, depth + 1, alias));
                let (values, spans) = items.collect::<Result<_, _>>()?;
                (Value::Array(values), Inside::Items(spans))
            }
            Kind::Map(children) => {
                let entries = self.entries(children, depth + 1, alias)?;
                (Value::Object(entries.values), Inside::Keys(entries.spans))
            }
        };
        Ok((value, Span { at, inside }))
    }

    fn entries(
        &mut self,
        children: &[usize],
        depth: usize,
        alias: Option<Position>,
    ) -> Result<Entries, SyntaxError> {
        let mut entries = Entries::default();
        let (pairs, _) = children.as_chunks();
        // In Helm a merge overrides the keys above it; in PyYAML written keys always win.
        let merges_first = self.dialect == Dialect::Python;
        for &[key, value] in pairs {
            if merges_first && self.is_merge(key) {
                self.merge(&mut entries, value, depth, alias)?;
            }
        }
        for &[key, value] in pairs {
            if self.is_merge(key) {
                if !merges_first {
                    self.merge(&mut entries, value, depth, alias)?;
                }
                continue;
            }
            let at = self.tree.nodes[key].at;
            let key = self.key(key, alias)?;
            let (value, span) = self.value(value, depth, alias)?;
            let earlier = entries
                .spans
                .insert(key.as_str().into(), Span { at, ..span });
            if let (Dialect::Core, Some(earlier)) = (self.dialect, earlier) {
                return Err(error(
                    at,
                    format!("the key `{key}` is written twice"),
                    format!(
                        "remove it, or join it with the one on line {}",
                        earlier.at.line
                    ),
                ));
            }
            entries.values.insert(key, value);
        }
        Ok(entries)
    }

    fn key(&mut self, index: usize, alias: Option<Position>) -> Result<String, SyntaxError> {
        let written = &self.tree.nodes[index];
        let kind = &self.tree.resolved(index).kind;
        let own_alias = matches!(written.kind, Kind::Alias(_)).then_some(written.at);
        self.charge(kind, alias.or(own_alias))?;
        match kind {
            Kind::Scalar(source) => scalar::key(source, self.dialect, written.at),
            Kind::Map(_) => Err(error(
                written.at,
                "a map is used as a key, which is how YAML reads an unquoted `{{`",
                explain::QUOTE_TEMPLATE,
            )),
            _ => Err(error(
                written.at,
                "a list is used as a key",
                "put the key in quotes",
            )),
        }
    }

    fn is_merge(&self, key: usize) -> bool {
        self.dialect != Dialect::Core
            && matches!(&self.tree.nodes[key].kind, Kind::Scalar(key) if scalar::is_merge(key))
    }

    fn merge(
        &mut self,
        entries: &mut Entries,
        index: usize,
        depth: usize,
        alias: Option<Position>,
    ) -> Result<(), SyntaxError> {
        let node = &self.tree.nodes[index];
        let refuse = || {
            error(
                node.at,
                "`<<` can only merge a map or a list of maps",
                "write `<<: *name` or `<<: [*first, *second]`, where each anchor is on a map",
            )
        };
        let (value, span) = self.value(index, depth, alias)?;
        let list_allowed = self.dialect == Dialect::Python || matches!(node.kind, Kind::List(_));
        let sources = match (value, span.inside) {
            (Value::Array(values), Inside::Items(spans)) if list_allowed => {
                let insides = spans.into_iter().map(|span| span.inside);
                values.into_iter().zip(insides).collect()
            }
            single => vec![single],
        };
        // The first source wins, so it is applied last.
        for source in sources.into_iter().rev() {
            let (Value::Object(values), Inside::Keys(spans)) = source else {
                return Err(refuse());
            };
            entries.values.extend(values);
            entries.spans.extend(spans);
        }
        Ok(())
    }

    fn charge(&mut self, kind: &Kind, alias: Option<Position>) -> Result<(), SyntaxError> {
        let Some(at) = alias else { return Ok(()) };
        self.budget.nodes += 1;
        if let Kind::Scalar(source) = kind {
            self.budget.bytes += source.text.len();
        }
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
