//! The nodes of one document, untyped and with aliases not yet expanded.

use std::collections::HashMap;

use libyaml_safer::{EventData, MappingStyle, ScalarStyle, SequenceStyle};

use super::events::Events;
use super::{Dialect, error, explain};
use crate::domain::limits::NESTING;
use crate::syntax::{Position, SyntaxError};

pub(super) struct Scalar {
    pub(super) text: String,
    pub(super) tag: Option<String>,
    pub(super) plain: bool,
}

/// Nodes refer to each other by their index in the tree.
pub(super) enum Kind {
    Scalar(Scalar),
    List(Vec<usize>),
    /// Keys and values in turn.
    Map(Vec<usize>),
    Alias(usize),
}

pub(super) struct Node {
    pub(super) at: Position,
    pub(super) kind: Kind,
}

/// Never empty: the root comes first.
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
}

impl Tree {
    /// Reads the next document, if there is one.
    pub(super) fn read(events: &mut Events, dialect: Dialect) -> Result<Option<Self>, SyntaxError> {
        let mut nodes: Vec<Node> = Vec::new();
        let mut anchors = HashMap::new();
        // The unfinished lists and maps, and whether each is written in brackets.
        let mut open: Vec<(usize, bool)> = Vec::new();
        loop {
            let (event, at) = events.next()?;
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
                    return Ok((!nodes.is_empty()).then_some(Self { nodes }));
                }
                EventData::SequenceEnd | EventData::MappingEnd => {
                    open.pop();
                    continue;
                }
                EventData::SequenceStart { anchor, style, .. } => {
                    let flow = style == SequenceStyle::Flow;
                    (anchor, Kind::List(Vec::new()), Some(flow))
                }
                EventData::MappingStart { anchor, style, .. } => {
                    let flow = style == MappingStyle::Flow;
                    (anchor, Kind::Map(Vec::new()), Some(flow))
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
                    (anchor, Kind::Scalar(Scalar { text, tag, plain }), None)
                }
                EventData::Alias { anchor } => {
                    let target = alias_target(&anchor, &anchors, &open, at)?;
                    (None, Kind::Alias(target), None)
                }
            };
            let index = nodes.len();
            nodes.push(Node { at, kind });
            if let Some(anchor) = anchor {
                anchors.insert(anchor, index);
            }
            if let Some(&(parent, _)) = open.last()
                && let Kind::List(children) | Kind::Map(children) = &mut nodes[parent].kind
            {
                children.push(index);
            }
            if let Some(flow) = opens {
                if open.len() >= NESTING {
                    return Err(explain::too_deep(at));
                }
                open.push((index, flow));
            }
        }
    }

    /// The node at `index`, or the one it is an alias of.
    pub(super) fn resolved(&self, index: usize) -> &Node {
        match self.nodes[index].kind {
            Kind::Alias(target) => &self.nodes[target],
            _ => &self.nodes[index],
        }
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
