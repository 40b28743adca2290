//! Walks the new schema alongside the old one, and asks the solver about each new assertion.

use std::{collections::BTreeSet, rc::Rc};

use charthouse_syntax::schema::child_path;
use serde_json::Value;

use crate::{
    ChangeKind,
    constraint::{Constraint, Step},
    graph::{Atom, AtomId, Node, Predicate, STRING, SchemaGraph},
    position::{NEW, OLD, ValuePosition},
    solve::{MAX_DEPTH, SolveError},
    witness::{Prover, Witness},
};

/// One way in which the new schema differs from the old one.
pub(crate) struct Difference {
    pub(crate) path: String,
    pub(crate) kind: DifferenceKind,
}

pub(crate) enum DifferenceKind {
    /// The new schema rejects the witness. The string is the keyword that rejects it.
    Tightened(ChangeKind, String, Witness),
    /// The effect of this keyword could not be determined.
    Undecided(String),
    /// A key that only the new schema declares. `is_new` is false if the old defaults have it.
    Declared { is_new: bool, is_in_use: bool },
}

/// The old side's schemas for one position.
#[derive(Clone, Default)]
pub(crate) struct OldSchemas {
    /// The schemas that apply to every value.
    pub(crate) definite: Vec<Node>,
    /// The schemas that may apply, including those in conditional branches.
    pub(crate) possible: Vec<Node>,
}

pub(crate) struct SchemaWalker<'a> {
    graph: &'a SchemaGraph,
    prover: Prover<'a>,
    /// The path from the root: the assumptions about each ancestor, and the step to its child.
    trail: Vec<(Vec<Constraint>, Step)>,
    /// The assumptions about the current value, which come from the branches being visited.
    assumed: Vec<Constraint>,
    /// The pairs of old and new classes being compared, so that recursive schemas terminate.
    in_progress: Vec<(BTreeSet<usize>, usize)>,
    pub(crate) differences: Vec<Difference>,
}

impl<'a> SchemaWalker<'a> {
    pub(crate) fn new(graph: &'a SchemaGraph, prover: Prover<'a>) -> Self {
        Self {
            graph,
            prover,
            trail: Vec::new(),
            assumed: Vec::new(),
            in_progress: Vec::new(),
            differences: Vec::new(),
        }
    }

    pub(crate) fn visit_node(
        &mut self,
        position: &ValuePosition,
        old_schemas: &OldSchemas,
        new: Node,
    ) {
        let graph = self.graph;
        let old_atoms = old_schemas
            .definite
            .iter()
            .flat_map(|&old| &graph.nodes[old]);
        let old_classes: BTreeSet<_> = old_atoms.map(|&atom| graph.atom_class[atom]).collect();
        let is_unchanged = |atom: AtomId| {
            position.has_same_default && old_classes.contains(&graph.atom_class[atom])
        };
        let atoms: Vec<_> = graph.nodes[new]
            .iter()
            .copied()
            .filter(|&atom| !is_unchanged(atom))
            .collect();
        let pair = (old_classes.clone(), graph.node_class[new]);
        if atoms.is_empty() || (position.has_no_default && self.in_progress.contains(&pair)) {
            return;
        }
        if position.depth() > MAX_DEPTH || !self.prover.spend(100) {
            return self.report(
                Some(0),
                DifferenceKind::Undecided("a change this large".to_owned()),
            );
        }
        let before = self.in_progress.len();
        self.in_progress
            .extend(position.has_no_default.then_some(pair));
        let possible = reachable_atoms(graph, &old_schemas.possible);
        for atom in atoms {
            self.visit_atom(position, old_schemas, &possible, atom);
        }
        self.in_progress.truncate(before);
    }

    fn visit_atom(
        &mut self,
        position: &ValuePosition,
        old_schemas: &OldSchemas,
        possible: &[&Atom],
        id: AtomId,
    ) {
        let graph = self.graph;
        let Atom {
            predicate,
            children,
            keyword_text,
        } = &graph.atoms[id];
        let rule = match predicate {
            Predicate::HasDefault => return,
            Predicate::Property(key) => {
                return self.visit_property(position, old_schemas, possible, key, children[0]);
            }
            Predicate::Keys => {
                return self.visit_keys(position, old_schemas, possible, children[0], children[1]);
            }
            &Predicate::Items { from, to } => {
                let old_children =
                    self.child_schemas(old_schemas, possible, |atom, is_definite| {
                        match atom.predicate {
                            Predicate::Items {
                                from: start,
                                to: end,
                            } if is_definite => start <= from && to <= end,
                            Predicate::Items {
                                from: start,
                                to: end,
                            } => start < to && from < end,
                            _ => false,
                        }
                    });
                return self.descend(Step::Item { from, to }, |walker| {
                    walker.visit_node(&position.child(None), &old_children, children[0])
                });
            }
            Predicate::If | Predicate::AnyOf | Predicate::OneOf => {
                return self.visit_branches(position, old_schemas, possible, id);
            }
            Predicate::Type(0) => match self.trail.last() {
                Some((_, Step::Key(_))) => ChangeKind::ParameterRemoved,
                Some((_, Step::OtherKey(..))) => ChangeKind::ObjectClosed,
                _ => ChangeKind::ConstraintAdded,
            },
            Predicate::Type(_) => ChangeKind::TypeChanged,
            Predicate::Enum(_) => ChangeKind::EnumNarrowed,
            Predicate::Bound { .. } | Predicate::MultipleOf(_) | Predicate::Size { .. } => {
                ChangeKind::BoundTightened
            }
            Predicate::Pattern(_) => ChangeKind::PatternChanged,
            Predicate::Required(_) => ChangeKind::RequirementAdded,
            Predicate::Format(_)
            | Predicate::Contains { .. }
            | Predicate::Unique
            | Predicate::Not
            | Predicate::Opaque(_) => ChangeKind::ConstraintAdded,
        };
        let Some(kind) = self.prove(vec![Constraint::Atom(NEW, id, false)], rule, keyword_text)
        else {
            return;
        };
        match predicate {
            Predicate::Required(key) => {
                self.descend(Step::Key(key.clone()), |walker| walker.report(None, kind))
            }
            _ if rule == ChangeKind::ObjectClosed => self.report(Some(self.trail.len() - 1), kind),
            _ => self.report(None, kind),
        }
    }

    fn visit_property(
        &mut self,
        position: &ValuePosition,
        old_schemas: &OldSchemas,
        possible: &[&Atom],
        key: &str,
        new: Node,
    ) {
        let graph = self.graph;
        let old_children = self.schemas_for_key(old_schemas, possible, key);
        let [old_default, new_default] = position.defaults(key);
        let is_declared = declared_keys(possible).any(|name| name == key);
        let is_meaningful = |&old: &Node| !graph.nodes[old].is_empty() && !graph.is_nothing(old);
        let is_known =
            is_declared || old_default.is_some() || old_children.possible.iter().any(is_meaningful);
        self.descend(Step::Key(key.to_owned()), |walker| {
            if !is_declared && !graph.is_nothing(new) {
                let is_in_use = new_default.is_some() || declared_keys(possible).next().is_some();
                walker.report(
                    None,
                    DifferenceKind::Declared {
                        is_new: old_default.is_none(),
                        is_in_use,
                    },
                );
            }
            // Users had no reason to set a previously unknown key, so only its default can break
            // them.
            if !is_known && !graph.is_nothing(new) {
                if new_default.is_none_or(|default| graph.accepts(new, default)) {
                    return;
                }
                let constraints = vec![Constraint::Omitted, Constraint::Node(NEW, new, false)];
                if let Some(kind) = walker.prove(constraints, ChangeKind::RequirementAdded, "") {
                    walker.report(None, kind);
                }
            } else {
                walker.visit_node(&position.child(Some(key)), &old_children, new);
            }
        });
    }

    fn visit_keys(
        &mut self,
        position: &ValuePosition,
        old_schemas: &OldSchemas,
        possible: &[&Atom],
        selector: Node,
        new: Node,
    ) {
        let graph = self.graph;
        if graph.nodes[new].is_empty() {
            return;
        }
        let named: BTreeSet<_> = declared_keys(possible)
            .chain(position.default_keys())
            .collect();
        for key in named.iter().filter(|key| graph.selects(selector, key)) {
            let old_children = self.schemas_for_key(old_schemas, possible, key);
            self.descend(Step::Key((*key).clone()), |walker| {
                walker.visit_node(&position.child(Some(key)), &old_children, new)
            });
        }
        let except: Rc<[Value]> = named.iter().map(|key| key.as_str().into()).collect();
        let can_select = |old: Node, is_selected| {
            let constraints = vec![
                Constraint::Types(STRING),
                Constraint::NoneOf(except.clone()),
                Constraint::Node(OLD, selector, true),
                Constraint::Node(OLD, old, is_selected),
            ];
            self.prover.is_possible(&position.child(None), constraints)
        };
        let old_children = self.child_schemas(old_schemas, possible, |atom, is_definite| {
            matches!(atom.predicate, Predicate::Keys)
                && can_select(atom.children[0], !is_definite) != is_definite
        });
        // None of these keys has a default, so a placeholder key can represent them all.
        self.descend(Step::OtherKey(selector, except), |walker| {
            walker.visit_node(&position.child(Some("\0")), &old_children, new)
        });
    }

    /// Compares an `if`, `anyOf` or `oneOf`. The solver decides whether it rejects more as a whole,
    /// and its branches are visited only to locate the change.
    fn visit_branches(
        &mut self,
        position: &ValuePosition,
        old_schemas: &OldSchemas,
        possible: &[&Atom],
        id: AtomId,
    ) {
        let graph = self.graph;
        let Atom {
            predicate,
            children,
            keyword_text,
        } = &graph.atoms[id];
        let whole = self.prove(
            vec![Constraint::Atom(NEW, id, false)],
            ChangeKind::ConstraintAdded,
            keyword_text,
        );
        let start = self.differences.len();
        let mut visit = |assumed: Vec<Constraint>, old_schemas: &OldSchemas, new: Node| {
            let before = self.assumed.len();
            self.assumed.extend(assumed);
            self.visit_node(position, old_schemas, new);
            self.assumed.truncate(before);
        };
        let old_combinators = possible.iter().filter(|old| {
            matches!(
                (&old.predicate, predicate),
                (Predicate::If, Predicate::If)
                    | (
                        Predicate::AnyOf | Predicate::OneOf,
                        Predicate::AnyOf | Predicate::OneOf
                    )
            )
        });
        let old_branches: Vec<Node> = old_combinators
            .flat_map(|old| &old.children)
            .copied()
            .collect();
        let contains_equivalent = |list: &[Node], node: Node| {
            list.iter()
                .any(|&other| graph.node_class[other] == graph.node_class[node])
        };
        if matches!(predicate, Predicate::If) {
            visit(
                vec![Constraint::Node(NEW, children[0], true)],
                old_schemas,
                children[1],
            );
            visit(
                vec![Constraint::Node(NEW, children[0], false)],
                old_schemas,
                children[2],
            );
        } else {
            for &new in children.iter().filter(|&&new| {
                !position.has_same_default || !contains_equivalent(&old_branches, new)
            }) {
                let mut assumed = vec![Constraint::Atom(NEW, id, false)];
                let mut old_schemas = old_schemas.clone();
                let nearest = old_branches.iter().max_by_key(|&&old| {
                    (
                        !contains_equivalent(children, old),
                        similarity(graph, old, new),
                    )
                });
                assumed.extend(nearest.map(|&old| Constraint::Node(OLD, old, true)));
                old_schemas.definite.extend(nearest);
                visit(assumed, &old_schemas, new);
            }
        }
        let found = self.differences.split_off(start).into_iter();
        self.differences.extend(
            found.filter(|difference| !matches!(difference.kind, DifferenceKind::Undecided(_))),
        );
        let explains =
            |difference: &Difference| matches!(difference.kind, DifferenceKind::Tightened(..));
        if let Some(kind) = whole.filter(|_| !self.differences[start..].iter().any(explains)) {
            self.report(None, kind);
        }
    }

    fn schemas_for_key(
        &self,
        old_schemas: &OldSchemas,
        possible: &[&Atom],
        key: &str,
    ) -> OldSchemas {
        self.child_schemas(old_schemas, possible, |atom, _| match &atom.predicate {
            Predicate::Property(name) => name == key,
            Predicate::Keys => self.graph.selects(atom.children[0], key),
            _ => false,
        })
    }

    /// Returns the old schemas of a child. The second argument of `applies` is true to ask whether
    /// an atom applies to every child that the step selects, and false to ask about any.
    fn child_schemas(
        &self,
        old_schemas: &OldSchemas,
        possible: &[&Atom],
        applies: impl Fn(&Atom, bool) -> bool,
    ) -> OldSchemas {
        let definite = old_schemas
            .definite
            .iter()
            .flat_map(|&old| self.graph.atoms_of(old));
        let child = |atom: &Atom, is_definite| {
            atom.children
                .last()
                .copied()
                .filter(|_| applies(atom, is_definite))
        };
        OldSchemas {
            definite: definite.filter_map(|atom| child(atom, true)).collect(),
            possible: possible
                .iter()
                .filter_map(|atom| child(atom, false))
                .collect(),
        }
    }

    fn descend(&mut self, step: Step, visit: impl FnOnce(&mut Self)) {
        self.trail.push((std::mem::take(&mut self.assumed), step));
        visit(self);
        self.assumed = self
            .trail
            .pop()
            .map(|(assumed, _)| assumed)
            .unwrap_or_default();
    }

    /// Searches for values that the old side accepts and that satisfy `constraints` at the current
    /// position. Returns `None` if it is proven that there are none.
    fn prove(
        &self,
        constraints: Vec<Constraint>,
        rule: ChangeKind,
        keyword_text: &str,
    ) -> Option<DifferenceKind> {
        let goal = self.trail.iter().rev().fold(
            [constraints, self.assumed.clone()].concat(),
            |inner, (assumed, step)| {
                [&[Constraint::At(step.clone(), inner.into())], &assumed[..]].concat()
            },
        );
        match self.prover.witness(goal) {
            Ok(witness) => Some(DifferenceKind::Tightened(
                rule,
                keyword_text.to_owned(),
                witness,
            )),
            Err(SolveError::Undecided) => Some(DifferenceKind::Undecided(keyword_text.to_owned())),
            Err(SolveError::Impossible) => None,
        }
    }

    /// Records a difference at the current position, or at the first `steps` steps of its path.
    fn report(&mut self, steps: Option<usize>, kind: DifferenceKind) {
        let mut path = String::new();
        for (_, step) in self.trail.iter().take(steps.unwrap_or(usize::MAX)) {
            match step {
                Step::Key(key) => path = child_path(&path, key),
                Step::OtherKey(..) if path.is_empty() => path.push('*'),
                Step::OtherKey(..) => path.push_str(".*"),
                Step::Item { .. } => path.push_str("[]"),
            }
        }
        self.differences.push(Difference { path, kind });
    }
}

/// Returns the atoms of `nodes` and of all their conditional branches.
fn reachable_atoms<'a>(graph: &'a SchemaGraph, nodes: &[Node]) -> Vec<&'a Atom> {
    let (mut atoms, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), nodes.to_vec());
    while let Some(node) = pending.pop() {
        for atom in graph.atoms_of(node).filter(|_| !seen.contains(&node)) {
            if matches!(
                atom.predicate,
                Predicate::AnyOf | Predicate::OneOf | Predicate::If
            ) {
                pending.extend(&atom.children);
            }
            atoms.push(atom);
        }
        seen.insert(node);
    }
    atoms
}

fn declared_keys<'a>(atoms: &[&'a Atom]) -> impl Iterator<Item = &'a String> {
    atoms.iter().filter_map(|atom| match &atom.predicate {
        Predicate::Property(key) | Predicate::Required(key) => Some(key),
        _ => None,
    })
}

/// Scores the atoms that two branches share. A shared discriminator outweighs other atoms.
fn similarity(graph: &SchemaGraph, old: Node, new: Node) -> usize {
    let is_shared = |atom: &&AtomId| {
        graph.nodes[old]
            .iter()
            .any(|&old_atom| graph.atom_class[old_atom] == graph.atom_class[**atom])
    };
    let weight = |&atom: &AtomId| {
        let mut child_atoms = graph.atoms[atom]
            .children
            .iter()
            .flat_map(|&child| graph.atoms_of(child));
        if child_atoms.any(|child_atom| matches!(&child_atom.predicate, Predicate::Enum(values) if values.len() == 1)) {
            100
        } else {
            1
        }
    };
    graph.nodes[new].iter().filter(is_shared).map(weight).sum()
}
