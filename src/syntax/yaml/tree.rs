//! The nodes of one document, untyped and with aliases not yet expanded.

use std::collections::HashMap;

use libyaml_safer::{EventData, MappingStyle, ScalarStyle, SequenceStyle};

use super::events::Events;
use super::{Dialect, error, explain};
use crate::domain::limits::NESTING;
use crate::syntax::{Position, SyntaxError};

#[derive(Clone, Copy)]
pub(super) struct Scalar<'a> {
    pub(super) text: &'a str,
    pub(super) tag: Option<&'a str>,
    pub(super) plain: bool,
}

/// Nodes refer to each other by their index in the tree.
#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    Scalar(Scalar<'a>),
    List,
    /// Its children are keys and values in turn.
    Map,
    Alias(usize),
}

/// A [`Kind`] in few bytes, since a file can have a node for every second byte.
#[derive(Clone, Copy)]
enum Stored {
    /// Where its text starts and ends in the tree's text.
    Scalar {
        start: u32,
        end: u32,
        plain: bool,
    },
    /// With the index of the first node that is not inside it.
    List(u32),
    Map(u32),
    Alias(u32),
}

/// Never empty: the root comes first, and each node is followed by those inside it.
#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<(Position, Stored)>,
    text: String,
    /// By the index of a scalar.
    tags: HashMap<usize, String>,
}

impl Tree {
    /// Reads the next document, if there is one.
    pub(super) fn read(events: &mut Events, dialect: Dialect) -> Result<Option<Self>, SyntaxError> {
        let mut tree = Self::default();
        let mut anchors = HashMap::new();
        // The unfinished lists and maps, and whether each is written in brackets.
        let mut open: Vec<(usize, bool)> = Vec::new();
        loop {
            let (event, at) = events.next()?;
            let narrow = |number: usize| {
                u32::try_from(number).map_err(|_| error(at, "the file is too large", "split it"))
            };
            let index = tree.nodes.len();
            let (anchor, kind, opens) = match event {
                EventData::DocumentStart {
                    version_directive: Some(version),
                    ..
                } if dialect == Dialect::Helm && version.minor != 1 => {
                    return Err(error(
                        at,
                        "Helm only reads YAML 1.1",
                        "remove the `%YAML` line",
                    ));
                }
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => continue,
                EventData::StreamEnd | EventData::DocumentEnd { .. } => {
                    return Ok((index > 0).then_some(tree));
                }
                EventData::SequenceEnd | EventData::MappingEnd => {
                    if let Some((closed, _)) = open.pop()
                        && let Stored::List(end) | Stored::Map(end) = &mut tree.nodes[closed].1
                    {
                        *end = narrow(index)?;
                    }
                    continue;
                }
                EventData::SequenceStart { anchor, style, .. } => {
                    let flow = style == SequenceStyle::Flow;
                    (anchor, Stored::List(0), Some(flow))
                }
                EventData::MappingStart { anchor, style, .. } => {
                    let flow = style == MappingStyle::Flow;
                    (anchor, Stored::Map(0), Some(flow))
                }
                EventData::Scalar {
                    anchor,
                    tag,
                    value: text,
                    style,
                    ..
                } => {
                    let plain = style == ScalarStyle::Plain;
                    let in_flow = open.last().is_some_and(|&(_, flow)| flow);
                    if plain && in_flow && dialect != Dialect::Core && text.contains('?') {
                        let message = "an unquoted value in `[...]` or `{...}` holds a `?`";
                        return Err(error(at, message, "put the value in quotes"));
                    }
                    let start = narrow(tree.text.len())?;
                    tree.text.push_str(&text);
                    tree.tags.extend(tag.map(|tag| (index, tag)));
                    let end = narrow(tree.text.len())?;
                    (anchor, Stored::Scalar { start, end, plain }, None)
                }
                EventData::Alias { anchor } => {
                    let target = alias_target(&anchor, &anchors, &open, at)?;
                    (None, Stored::Alias(narrow(target)?), None)
                }
            };
            tree.nodes.push((at, kind));
            if let Some(anchor) = anchor {
                anchors.insert(anchor, index);
            }
            if let Some(flow) = opens {
                if open.len() >= NESTING {
                    return Err(explain::too_deep(at));
                }
                open.push((index, flow));
            }
        }
    }

    pub(super) fn position(&self, index: usize) -> Position {
        self.nodes[index].0
    }

    pub(super) fn kind(&self, index: usize) -> Kind<'_> {
        match self.nodes[index].1 {
            Stored::Scalar { start, end, plain } => Kind::Scalar(Scalar {
                text: &self.text[start as usize..end as usize],
                tag: self.tags.get(&index).map(String::as_str),
                plain,
            }),
            Stored::List(_) => Kind::List,
            Stored::Map(_) => Kind::Map,
            Stored::Alias(target) => Kind::Alias(target as usize),
        }
    }

    /// The kind of the node at `index`, or of the one that it is an alias of.
    pub(super) fn resolved(&self, index: usize) -> Kind<'_> {
        match self.kind(index) {
            Kind::Alias(target) => self.kind(target),
            own => own,
        }
    }

    /// The nodes that are directly inside the one at `index`.
    pub(super) fn children(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        let after = |index: usize| match self.nodes[index].1 {
            Stored::List(end) | Stored::Map(end) => end as usize,
            Stored::Scalar { .. } | Stored::Alias(_) => index + 1,
        };
        let inside = move |child: usize| (child < after(index)).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| inside(after(child)))
    }

    /// The key and the value of each entry of the map at `index`.
    pub(super) fn entries(&self, index: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        let children = self.children(index);
        children.clone().step_by(2).zip(children.skip(1).step_by(2))
    }
}

fn alias_target(
    name: &str,
    anchors: &HashMap<String, usize>,
    open: &[(usize, bool)],
    at: Position,
) -> Result<usize, SyntaxError> {
    match anchors.get(name) {
        None => Err(error(
            at,
            format!("the alias `*{name}` has no anchor before it"),
            format!("define `&{name}` earlier in the document, or quote the value if it is text"),
        )),
        Some(target) if open.iter().any(|(index, _)| index == target) => Err(error(
            at,
            format!("the alias `*{name}` is inside its own anchor, so it nests without limit"),
            "move the alias out of the value that it refers to",
        )),
        Some(&target) => Ok(target),
    }
}
