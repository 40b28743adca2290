//! What the solver can be asked for.

use std::rc::Rc;

use serde_json::Value;

use super::{
    logic::{AtomId, Logic, Node, normal, type_of},
    place::{NEW, OLD, Seen, Side, under},
};

/// Something that has to be true of a value. The flag says whether it has to pass or to fail.
#[derive(Clone)]
pub(super) enum Need {
    Node(Side, Node, bool),
    Atom(Side, AtomId, bool),
    /// Some child has these needs.
    At(Step, Rc<[Need]>),
    Present(Side, bool),
    Types(u8),
    Unlike(Rc<[Value]>),
    /// The user doesn't give it.
    Omitted,
}

#[derive(Clone)]
pub(super) enum Step {
    Key(String),
    /// A key that the node accepts, other than these.
    Other(Node, Rc<[Value]>),
    Item {
        from: usize,
        to: usize,
    },
}

impl Need {
    /// A value that is not there passes every schema.
    pub(super) fn holds(&self, logic: &Logic, seen: Seen) -> bool {
        let mut values = seen.into_iter().flatten();
        let all = |needs: &[Need], seen| needs.iter().all(|need| need.holds(logic, seen));
        match self {
            Need::Node(side, node, passes) => {
                seen[*side].is_none_or(|it| logic.accepts(*node, it)) == *passes
            }
            Need::Atom(side, atom, passes) => {
                seen[*side].is_none_or(|it| logic.passes(&logic.atoms[*atom], it)) == *passes
            }
            Need::Present(side, is_there) => seen[*side].is_some() == *is_there,
            Need::Types(types) => values.all(|value| type_of(value) & types != 0),
            Need::Unlike(others) => values.all(|value| !others.contains(&normal(value))),
            Need::Omitted => true,
            Need::At(Step::Key(key), needs) => all(needs, under(seen, key)),
            Need::At(Step::Other(selector, except), needs) => values
                .filter_map(Value::as_object)
                .flat_map(|map| map.keys())
                .any(|key| {
                    !except.iter().any(|it| it == key)
                        && logic.selects(*selector, key)
                        && all(needs, under(seen, key))
                }),
            Need::At(Step::Item { from, to }, needs) => {
                let length =
                    [OLD, NEW].map(|side| seen[side].and_then(Value::as_array).map_or(0, Vec::len));
                (*from..length[OLD].max(length[NEW]).min(*to))
                    .any(|index| all(needs, seen.map(|it| it?.get(index))))
            }
        }
    }
}
