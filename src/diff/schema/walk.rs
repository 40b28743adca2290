//! Walks the new schema beside the old, and puts each thing that it newly asks to the solver.

use std::{collections::BTreeSet, rc::Rc};

use serde_json::Value;

use super::{
    logic::{Atom, AtomId, Logic, Node, STRING, Test},
    need::{Need, Step},
    place::{NEW, OLD, Place},
    solve::{DEPTH, Failure},
    witness::{Prover, Witness},
};
use crate::{diff::ChangeRule, model::path_below};

/// One way in which the new schema differs.
pub(super) struct Finding {
    pub(super) path: String,
    pub(super) what: What,
}

pub(super) enum What {
    /// With the keyword that refuses the witness.
    Tightened(ChangeRule, String, Witness),
    Undecided(String),
    /// A key that only the new schema declares. `is_new` is false if the old defaults have it.
    Declared {
        is_new: bool,
        is_in_use: bool,
    },
}

/// The old schemas of one place.
#[derive(Clone, Default)]
pub(super) struct Olds {
    /// Those that hold whatever the value is.
    pub(super) sure: Vec<Node>,
    /// Those that may hold.
    pub(super) possible: Vec<Node>,
}

pub(super) struct Walk<'a> {
    logic: &'a Logic,
    prover: Prover<'a>,
    /// The way here: what is assumed of each value, and the step from it to the next.
    trail: Vec<(Vec<Need>, Step)>,
    assumed: Vec<Need>,
    /// The pairs that are being compared, so that recursion ends.
    open: Vec<(BTreeSet<usize>, usize)>,
    pub(super) findings: Vec<Finding>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(logic: &'a Logic, prover: Prover<'a>) -> Self {
        Self {
            logic,
            prover,
            trail: Vec::new(),
            assumed: Vec::new(),
            open: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub(super) fn node(&mut self, place: &Place, olds: &Olds, new: Node) {
        let logic = self.logic;
        let old_atoms = olds.sure.iter().flat_map(|&old| &logic.nodes[old]);
        let held: BTreeSet<_> = old_atoms.map(|&atom| logic.atom_class[atom]).collect();
        let is_held = |atom: AtomId| place.is_alike && held.contains(&logic.atom_class[atom]);
        let atoms: Vec<_> = logic.nodes[new]
            .iter()
            .copied()
            .filter(|&atom| !is_held(atom))
            .collect();
        let pair = (held.clone(), logic.node_class[new]);
        if atoms.is_empty() || (place.is_bare && self.open.contains(&pair)) {
            return;
        }
        if place.depth() > DEPTH || !self.prover.spend(100) {
            return self.report(Some(0), What::Undecided("a change this large".to_owned()));
        }
        let before = self.open.len();
        self.open.extend(place.is_bare.then_some(pair));
        let possible = applying(logic, &olds.possible);
        for atom in atoms {
            self.atom(place, olds, &possible, atom);
        }
        self.open.truncate(before);
    }

    fn atom(&mut self, place: &Place, olds: &Olds, possible: &[&Atom], id: AtomId) {
        let logic = self.logic;
        let Atom { test, kids, words } = &logic.atoms[id];
        let rule = match test {
            Test::Supplied => return,
            Test::Property(key) => return self.property(place, olds, possible, key, kids[0]),
            Test::Keys => return self.keys(place, olds, possible, kids[0], kids[1]),
            &Test::Items { from, to } => {
                let below = self.olds_below(olds, possible, |atom, is_sure| match atom.test {
                    Test::Items {
                        from: start,
                        to: end,
                    } if is_sure => start <= from && to <= end,
                    Test::Items {
                        from: start,
                        to: end,
                    } => start < to && from < end,
                    _ => false,
                });
                return self.down(Step::Item { from, to }, |walk| {
                    walk.node(&place.below(None), &below, kids[0])
                });
            }
            Test::If | Test::AnyOf | Test::OneOf => {
                return self.branches(place, olds, possible, id);
            }
            Test::Type(0) => match self.trail.last() {
                Some((_, Step::Key(_))) => ChangeRule::ParameterRemoved,
                Some((_, Step::Other(..))) => ChangeRule::ObjectClosed,
                _ => ChangeRule::ConstraintAdded,
            },
            Test::Type(_) => ChangeRule::TypeChanged,
            Test::Enum(_) => ChangeRule::EnumNarrowed,
            Test::Bound { .. } | Test::MultipleOf(_) | Test::Size { .. } => {
                ChangeRule::BoundTightened
            }
            Test::Pattern(_) => ChangeRule::PatternChanged,
            Test::Required(_) => ChangeRule::RequirementAdded,
            Test::Format(_)
            | Test::Contains { .. }
            | Test::Unique
            | Test::Not
            | Test::Opaque(_) => ChangeRule::ConstraintAdded,
        };
        let Some(what) = self.prove(vec![Need::Atom(NEW, id, false)], rule, words) else {
            return;
        };
        match test {
            Test::Required(key) => {
                self.down(Step::Key(key.clone()), |walk| walk.report(None, what))
            }
            _ if rule == ChangeRule::ObjectClosed => self.report(Some(self.trail.len() - 1), what),
            _ => self.report(None, what),
        }
    }

    fn property(&mut self, place: &Place, olds: &Olds, possible: &[&Atom], key: &str, new: Node) {
        let logic = self.logic;
        let below = self.olds_of_key(olds, possible, key);
        let [old_default, new_default] = place.defaults(key);
        let is_declared = declared(possible).any(|name| name == key);
        let says_something = |&old: &Node| !logic.nodes[old].is_empty() && !logic.is_nothing(old);
        let is_known =
            is_declared || old_default.is_some() || below.possible.iter().any(says_something);
        self.down(Step::Key(key.to_owned()), |walk| {
            if !is_declared && !logic.is_nothing(new) {
                let is_in_use = new_default.is_some() || declared(possible).next().is_some();
                walk.report(
                    None,
                    What::Declared {
                        is_new: old_default.is_none(),
                        is_in_use,
                    },
                );
            }
            // Nobody had reason to give a key that was unknown, so only its default can break.
            if !is_known && !logic.is_nothing(new) {
                if new_default.is_none_or(|default| logic.accepts(new, default)) {
                    return;
                }
                let needs = vec![Need::Omitted, Need::Node(NEW, new, false)];
                if let Some(what) = walk.prove(needs, ChangeRule::RequirementAdded, "") {
                    walk.report(None, what);
                }
            } else {
                walk.node(&place.below(Some(key)), &below, new);
            }
        });
    }

    fn keys(&mut self, place: &Place, olds: &Olds, possible: &[&Atom], selector: Node, new: Node) {
        let logic = self.logic;
        if logic.nodes[new].is_empty() {
            return;
        }
        let named: BTreeSet<_> = declared(possible).chain(place.default_keys()).collect();
        for key in named.iter().filter(|key| logic.selects(selector, key)) {
            let below = self.olds_of_key(olds, possible, key);
            self.down(Step::Key((*key).clone()), |walk| {
                walk.node(&place.below(Some(key)), &below, new)
            });
        }
        let except: Rc<[Value]> = named.iter().map(|key| key.as_str().into()).collect();
        let can_be = |old: Node, is_selected| {
            let needs = vec![
                Need::Types(STRING),
                Need::Unlike(except.clone()),
                Need::Node(OLD, selector, true),
                Need::Node(OLD, old, is_selected),
            ];
            self.prover.is_possible(&place.below(None), needs)
        };
        let below = self.olds_below(olds, possible, |atom, is_sure| {
            matches!(atom.test, Test::Keys) && can_be(atom.kids[0], !is_sure) != is_sure
        });
        // No default has any of these keys, so one that is no key at all can stand for them.
        self.down(Step::Other(selector, except), |walk| {
            walk.node(&place.below(Some("\0")), &below, new)
        });
    }

    /// The solver decides about the whole. The branches are walked to say where the change is.
    fn branches(&mut self, place: &Place, olds: &Olds, possible: &[&Atom], id: AtomId) {
        let logic = self.logic;
        let Atom { test, kids, words } = &logic.atoms[id];
        let whole = self.prove(
            vec![Need::Atom(NEW, id, false)],
            ChangeRule::ConstraintAdded,
            words,
        );
        let start = self.findings.len();
        let mut visit = |assumed: Vec<Need>, olds: &Olds, new: Node| {
            let before = self.assumed.len();
            self.assumed.extend(assumed);
            self.node(place, olds, new);
            self.assumed.truncate(before);
        };
        let alike = possible.iter().filter(|old| {
            matches!(
                (&old.test, test),
                (Test::If, Test::If) | (Test::AnyOf | Test::OneOf, Test::AnyOf | Test::OneOf)
            )
        });
        let old_branches: Vec<Node> = alike.flat_map(|old| &old.kids).copied().collect();
        let is_in = |list: &[Node], node: Node| {
            list.iter()
                .any(|&it| logic.node_class[it] == logic.node_class[node])
        };
        if matches!(test, Test::If) {
            visit(vec![Need::Node(NEW, kids[0], true)], olds, kids[1]);
            visit(vec![Need::Node(NEW, kids[0], false)], olds, kids[2]);
        } else {
            for &new in kids
                .iter()
                .filter(|&&new| !place.is_alike || !is_in(&old_branches, new))
            {
                let mut assumed = vec![Need::Atom(NEW, id, false)];
                let mut olds = olds.clone();
                let nearest = old_branches
                    .iter()
                    .max_by_key(|&&old| (!is_in(kids, old), likeness(logic, old, new)));
                assumed.extend(nearest.map(|&old| Need::Node(OLD, old, true)));
                olds.sure.extend(nearest);
                visit(assumed, &olds, new);
            }
        }
        let found = self.findings.split_off(start).into_iter();
        self.findings
            .extend(found.filter(|it| !matches!(it.what, What::Undecided(_))));
        let explains = |it: &Finding| matches!(it.what, What::Tightened(..));
        if let Some(what) = whole.filter(|_| !self.findings[start..].iter().any(explains)) {
            self.report(None, what);
        }
    }

    fn olds_of_key(&self, olds: &Olds, possible: &[&Atom], key: &str) -> Olds {
        self.olds_below(olds, possible, |atom, _| match &atom.test {
            Test::Property(name) => name == key,
            Test::Keys => self.logic.selects(atom.kids[0], key),
            _ => false,
        })
    }

    /// `applies` is told whether it is asked about every child of the step, or about any.
    fn olds_below(
        &self,
        olds: &Olds,
        possible: &[&Atom],
        applies: impl Fn(&Atom, bool) -> bool,
    ) -> Olds {
        let sure = olds.sure.iter().flat_map(|&old| self.logic.atoms_of(old));
        let child =
            |atom: &Atom, is_sure| atom.kids.last().copied().filter(|_| applies(atom, is_sure));
        Olds {
            sure: sure.filter_map(|atom| child(atom, true)).collect(),
            possible: possible
                .iter()
                .filter_map(|atom| child(atom, false))
                .collect(),
        }
    }

    fn down(&mut self, step: Step, visit: impl FnOnce(&mut Self)) {
        self.trail.push((std::mem::take(&mut self.assumed), step));
        visit(self);
        self.assumed = self
            .trail
            .pop()
            .map(|(assumed, _)| assumed)
            .unwrap_or_default();
    }

    /// `None` if no values that the old version accepts meet `needs` here.
    fn prove(&self, needs: Vec<Need>, rule: ChangeRule, words: &str) -> Option<What> {
        let goal = self.trail.iter().rev().fold(
            [needs, self.assumed.clone()].concat(),
            |inner, (assumed, step)| {
                [&[Need::At(step.clone(), inner.into())], &assumed[..]].concat()
            },
        );
        match self.prover.witness(goal) {
            Ok(witness) => Some(What::Tightened(rule, words.to_owned(), witness)),
            Err(Failure::Undecided) => Some(What::Undecided(words.to_owned())),
            Err(Failure::Impossible) => None,
        }
    }

    /// Reports at the end of the trail, or after that many of its steps.
    fn report(&mut self, steps: Option<usize>, what: What) {
        let mut path = String::new();
        for (_, step) in self.trail.iter().take(steps.unwrap_or(usize::MAX)) {
            match step {
                Step::Key(key) => path = path_below(&path, key),
                Step::Other(..) if path.is_empty() => path.push('*'),
                Step::Other(..) => path.push_str(".*"),
                Step::Item { .. } => path.push_str("[]"),
            }
        }
        self.findings.push(Finding { path, what });
    }
}

/// The atoms of `nodes` and of all their branches.
fn applying<'a>(logic: &'a Logic, nodes: &[Node]) -> Vec<&'a Atom> {
    let (mut atoms, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), nodes.to_vec());
    while let Some(node) = pending.pop() {
        for atom in logic.atoms_of(node).filter(|_| !seen.contains(&node)) {
            if matches!(atom.test, Test::AnyOf | Test::OneOf | Test::If) {
                pending.extend(&atom.kids);
            }
            atoms.push(atom);
        }
        seen.insert(node);
    }
    atoms
}

fn declared<'a>(atoms: &[&'a Atom]) -> impl Iterator<Item = &'a String> {
    atoms.iter().filter_map(|atom| match &atom.test {
        Test::Property(key) | Test::Required(key) => Some(key),
        _ => None,
    })
}

/// How many atoms two branches share. A shared discriminator outweighs the rest.
fn likeness(logic: &Logic, old: Node, new: Node) -> usize {
    let is_shared = |atom: &&AtomId| {
        logic.nodes[old]
            .iter()
            .any(|&it| logic.atom_class[it] == logic.atom_class[**atom])
    };
    let weight = |&atom: &AtomId| {
        let mut below = logic.atoms[atom]
            .kids
            .iter()
            .flat_map(|&kid| logic.atoms_of(kid));
        if below.any(|it| matches!(&it.test, Test::Enum(values) if values.len() == 1)) {
            100
        } else {
            1
        }
    };
    logic.nodes[new].iter().filter(is_shared).map(weight).sum()
}
