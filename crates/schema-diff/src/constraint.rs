//! The constraints that the solver can be asked to satisfy.

use std::rc::Rc;

use serde_json::Value;

use crate::{
    graph::{AtomId, Node, SchemaGraph, normalize, type_of},
    position::{NEW, OLD, SideIndex, ValuePair, child_values},
};

/// A condition on a value. The `bool` of a variant is the result that its check must have.
#[derive(Clone)]
pub(crate) enum Constraint {
    Node(SideIndex, Node, bool),
    Atom(SideIndex, AtomId, bool),
    /// At least one child that the step selects satisfies these constraints.
    At(Step, Rc<[Constraint]>),
    /// The value exists, or does not, after merging with this side's defaults.
    Present(SideIndex, bool),
    Types(u8),
    /// The value equals none of these.
    NoneOf(Rc<[Value]>),
    /// The user does not supply the value.
    Omitted,
}

/// A step from a container to one of its children.
#[derive(Clone)]
pub(crate) enum Step {
    Key(String),
    /// Any key that the node accepts, except the listed keys.
    OtherKey(Node, Rc<[Value]>),
    Item {
        from: usize,
        to: usize,
    },
}

impl Constraint {
    /// Returns whether `pair` satisfies this constraint. A missing value passes every schema.
    pub(crate) fn holds(&self, graph: &SchemaGraph, pair: ValuePair) -> bool {
        let mut values = pair.into_iter().flatten();
        let all = |constraints: &[Constraint], pair| {
            constraints
                .iter()
                .all(|constraint| constraint.holds(graph, pair))
        };
        match self {
            Constraint::Node(side, node, passes) => {
                pair[*side].is_none_or(|value| graph.accepts(*node, value)) == *passes
            }
            Constraint::Atom(side, atom, passes) => {
                pair[*side].is_none_or(|value| graph.passes(&graph.atoms[*atom], value)) == *passes
            }
            Constraint::Present(side, is_present) => pair[*side].is_some() == *is_present,
            Constraint::Types(types) => values.all(|value| type_of(value) & types != 0),
            Constraint::NoneOf(others) => values.all(|value| !others.contains(&normalize(value))),
            Constraint::Omitted => true,
            Constraint::At(Step::Key(key), constraints) => {
                all(constraints, child_values(pair, key))
            }
            Constraint::At(Step::OtherKey(selector, except), constraints) => values
                .filter_map(Value::as_object)
                .flat_map(|map| map.keys())
                .any(|key| {
                    !except.iter().any(|excluded| excluded == key)
                        && graph.selects(*selector, key)
                        && all(constraints, child_values(pair, key))
                }),
            Constraint::At(Step::Item { from, to }, constraints) => {
                let length =
                    [OLD, NEW].map(|side| pair[side].and_then(Value::as_array).map_or(0, Vec::len));
                (*from..length[OLD].max(length[NEW]).min(*to))
                    .any(|index| all(constraints, pair.map(|array| array?.get(index))))
            }
        }
    }
}
