//! The nodes of one document, before scalars are typed and aliases are expanded.

use std::collections::HashMap;

use charthouse_core::limits::NESTING;
use libyaml_safer::{EventData, MappingStyle, ScalarStyle, SequenceStyle};

use super::{
    Dialect,
    events::Events,
    explain::{self, error},
};
use crate::{Position, SyntaxError};

#[derive(Clone, Copy)]
pub(super) struct Scalar<'a> {
    pub(super) text: &'a str,
    pub(super) tag: Option<&'a str>,
    pub(super) plain: bool,
}

/// A node of a [`Tree`]. Nodes refer to each other by index.
#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    Scalar(Scalar<'a>),
    List,
    /// The children of a map alternate between keys and values.
    Map,
    Alias(usize),
}

/// The compact form of a [`Node`]. Its size matters, since a file can have a node every two bytes.
#[derive(Clone, Copy, PartialEq)]
enum CompactNode {
    /// `start` and `end` are offsets into the tree's text.
    Scalar {
        start: u32,
        end: u32,
        plain: bool,
    },
    /// A list or map stores the index of the first node after its descendants.
    List(u32),
    Map(u32),
    Alias(u32),
}

/// The nodes of a document in pre-order. There is always a root, at index 0.
#[derive(Default, PartialEq)]
pub(super) struct Tree {
    nodes: Vec<(Position, CompactNode)>,
    text: String,
    /// The tags of scalars, by node index.
    tags: HashMap<usize, String>,
}

impl Tree {
    /// Reads the next document, if there is one.
    pub(super) fn read(events: &mut Events, dialect: Dialect) -> Result<Option<Self>, SyntaxError> {
        let mut tree = Self::default();
        let mut anchors = HashMap::new();
        // These are the unfinished lists and maps, each with whether it is in flow style.
        let mut open: Vec<(usize, bool)> = Vec::new();
        loop {
            let (event, at) = events.next()?;
            let to_u32 = |number: usize| {
                u32::try_from(number).map_err(|_| error(at, "the file is too large", "split it"))
            };
            let index = tree.nodes.len();
            let (anchor, node, flow_style) = match event {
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
                    to_u32(index)?;
                    open.pop().inspect(|(closed, _)| tree.close(*closed));
                    continue;
                }
                EventData::SequenceStart { anchor, style, .. } => {
                    let flow = style == SequenceStyle::Flow;
                    (anchor, CompactNode::List(0), Some(flow))
                }
                EventData::MappingStart { anchor, style, .. } => {
                    let flow = style == MappingStyle::Flow;
                    (anchor, CompactNode::Map(0), Some(flow))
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
                        let message = "an unquoted value in `[...]` or `{...}` contains a `?`";
                        return Err(error(at, message, "put the value in quotes"));
                    }
                    let start = to_u32(tree.text.len())?;
                    tree.text.push_str(&text);
                    tree.tags.extend(tag.map(|tag| (index, tag)));
                    let end = to_u32(tree.text.len())?;
                    (anchor, CompactNode::Scalar { start, end, plain }, None)
                }
                EventData::Alias { anchor } => {
                    let target = alias_target(&anchor, &anchors, &open, at)?;
                    (None, CompactNode::Alias(to_u32(target)?), None)
                }
            };
            tree.nodes.push((at, node));
            if let Some(anchor) = anchor {
                anchors.insert(anchor, index);
            }
            if let Some(flow) = flow_style {
                if open.len() >= NESTING {
                    return Err(explain::too_deep(at));
                }
                open.push((index, flow));
            }
        }
    }

    /// Adds a list or a map, and returns its index for [`Self::close`].
    pub(super) fn open(&mut self, at: Position, is_map: bool) -> usize {
        let node = if is_map {
            CompactNode::Map
        } else {
            CompactNode::List
        };
        self.nodes.push((at, node(0)));
        self.nodes.len() - 1
    }

    /// Ends a list or a map after the last node. The number of nodes must fit in 32 bits.
    pub(super) fn close(&mut self, index: usize) {
        let after = self.nodes.len() as u32;
        if let CompactNode::List(end) | CompactNode::Map(end) = &mut self.nodes[index].1 {
            *end = after;
        }
    }

    /// Adds a scalar whose text `write` appends. The length of all text must fit in 32 bits.
    pub(super) fn scalar(&mut self, at: Position, plain: bool, write: impl FnOnce(&mut String)) {
        let start = self.text.len() as u32;
        write(&mut self.text);
        let end = self.text.len() as u32;
        self.nodes
            .push((at, CompactNode::Scalar { start, end, plain }));
    }

    /// Appends to the last node, which is a scalar.
    pub(super) fn extend_scalar(&mut self, write: impl FnOnce(&mut String)) {
        write(&mut self.text);
        if let Some((_, CompactNode::Scalar { end, .. })) = self.nodes.last_mut() {
            *end = self.text.len() as u32;
        }
    }

    pub(super) fn position(&self, index: usize) -> Position {
        self.nodes[index].0
    }

    pub(super) fn node(&self, index: usize) -> Node<'_> {
        match self.nodes[index].1 {
            CompactNode::Scalar { start, end, plain } => Node::Scalar(Scalar {
                text: &self.text[start as usize..end as usize],
                tag: self.tags.get(&index).map(String::as_str),
                plain,
            }),
            CompactNode::List(_) => Node::List,
            CompactNode::Map(_) => Node::Map,
            CompactNode::Alias(target) => Node::Alias(target as usize),
        }
    }

    /// Returns the node at `index`, or its target if it is an alias.
    pub(super) fn resolved(&self, index: usize) -> Node<'_> {
        match self.node(index) {
            Node::Alias(target) => self.node(target),
            node => node,
        }
    }

    /// Iterates over the direct children of the node at `index`.
    pub(super) fn children(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        let after = |index: usize| match self.nodes[index].1 {
            CompactNode::List(end) | CompactNode::Map(end) => end as usize,
            CompactNode::Scalar { .. } | CompactNode::Alias(_) => index + 1,
        };
        let inside = move |child: usize| (child < after(index)).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| inside(after(child)))
    }

    /// Iterates over the keys and values of the map at `index`.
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
            format!("the alias `*{name}` is used before its anchor is defined"),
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
