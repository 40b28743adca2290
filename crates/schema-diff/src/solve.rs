//! Finds a value that satisfies constraints once it is merged with the defaults, or proves that
//! there is none.
//!
//! Disjunctions are handled lazily. The solver builds a value without them, and branches only on a
//! disjunction that this value fails.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    rc::Rc,
};

use serde_json::Value;

use crate::{
    constraint::{Constraint, Step},
    graph::{
        ANY_TYPE, ARRAY, Atom, AtomId, BOOLEAN, FRACTION, INTEGER, NULL, OBJECT, Predicate, STRING,
        SchemaGraph, type_of,
    },
    position::{OLD, SideIndex, ValuePair, ValuePosition},
};

/// The maximum nesting depth of a witness.
pub(crate) const MAX_DEPTH: usize = 40;
/// The maximum number of disjunctions that may be branched on at once.
const MAX_SPLITS: usize = 400;

/// Why the solver found no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SolveError {
    /// It is proven that no value exists.
    Impossible,
    /// The solver ran out of fuel or reached a case that it can't handle.
    Undecided,
}

pub(crate) type SolveResult<T = Value> = Result<T, SolveError>;

/// Returns the first success. The result is `Impossible` only if every attempt is impossible.
pub(crate) fn first_success<T>(
    attempts: impl IntoIterator<Item = SolveResult<T>>,
) -> SolveResult<T> {
    let mut worst = SolveError::Impossible;
    for attempt in attempts {
        match attempt {
            Ok(found) => return Ok(found),
            Err(error) => worst = worst.max(error),
        }
    }
    Err(worst)
}

pub(crate) struct Solver<'a> {
    pub(crate) graph: &'a SchemaGraph,
    /// The number of steps that the solver may still take.
    pub(crate) fuel: Cell<usize>,
    /// Whether a value must satisfy the constraints both with and without null defaults.
    pub(crate) is_portable: Cell<bool>,
    /// Set when `is_portable` caused a value to be rejected.
    pub(crate) rejected_for_nulls: Cell<bool>,
    /// Whether to try first the types that the schema has keywords for. A schema that has
    /// `required` and no `type` accepts a string, but its author expects an object.
    pub(crate) prefers_described_types: bool,
    /// The stack of problems being solved at positions without defaults, to detect recursion.
    in_progress: RefCell<Vec<Vec<(usize, bool)>>>,
    splits: Cell<usize>,
}

impl<'a> Solver<'a> {
    pub(crate) fn new(graph: &'a SchemaGraph) -> Self {
        Self {
            graph,
            fuel: Cell::new(0),
            is_portable: Cell::new(true),
            rejected_for_nulls: Cell::new(false),
            prefers_described_types: false,
            in_progress: RefCell::default(),
            splits: Cell::new(0),
        }
    }

    pub(crate) fn consume_fuel(&self, amount: usize) -> SolveResult<()> {
        let left = self.fuel.get().checked_sub(amount);
        self.fuel.set(left.unwrap_or(0));
        left.map(drop).ok_or(SolveError::Undecided)
    }

    /// Returns a value to supply at `position` that satisfies `constraints`.
    pub(crate) fn solve(
        &self,
        position: &ValuePosition,
        constraints: Vec<Constraint>,
    ) -> SolveResult {
        if position.depth() > MAX_DEPTH {
            return Err(SolveError::Undecided);
        }
        let class = |constraint: &Constraint| match constraint {
            Constraint::Node(_, node, passes) if position.has_no_default => {
                Some((self.graph.node_class[*node], *passes))
            }
            _ => None,
        };
        let plain = constraints
            .iter()
            .filter(|constraint| !matches!(constraint, Constraint::Present(_, true)));
        let Some(mut problem) = plain.map(class).collect::<Option<Vec<_>>>() else {
            return self.split(position, constraints);
        };
        problem.sort_unstable();
        problem.dedup();
        // A minimal solution never contains another solution to the same problem.
        if self.in_progress.borrow().contains(&problem) {
            return Err(SolveError::Impossible);
        }
        self.in_progress.borrow_mut().push(problem);
        let found = self.split(position, constraints);
        self.in_progress.borrow_mut().pop();
        found
    }

    /// Builds a value, and branches on the first disjunction that the value does not satisfy.
    pub(crate) fn split(
        &self,
        position: &ValuePosition,
        constraints: Vec<Constraint>,
    ) -> SolveResult {
        let (definite, mut disjunctions) = self.expand(position, constraints)?;
        let failed = match self.build(position, &definite) {
            Ok(value) if disjunctions.is_empty() => return Ok(value),
            Ok(value) => match self.first_unsatisfied(position, &disjunctions, &value) {
                Some(failed) => failed,
                None => return Ok(value),
            },
            Err(SolveError::Undecided) if !disjunctions.is_empty() => 0,
            Err(error) => return Err(error),
        };
        if self.splits.get() > MAX_SPLITS {
            return Err(SolveError::Undecided);
        }
        let branches = self.branches(&disjunctions.remove(failed));
        self.splits.set(self.splits.get() + 1);
        let found = first_success(branches.into_iter().map(|branch| {
            self.consume_fuel(1)?;
            self.split(position, [&definite[..], &disjunctions, &branch].concat())
        }));
        self.splits.set(self.splits.get() - 1);
        found
    }

    /// Flattens `constraints`, and returns the definite ones and the disjunctions separately.
    fn expand(
        &self,
        position: &ValuePosition,
        mut constraints: Vec<Constraint>,
    ) -> SolveResult<(Vec<Constraint>, Vec<Constraint>)> {
        let graph = self.graph;
        let (mut definite, mut disjunctions, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let key = |side, atom: AtomId, passes| {
            (
                if position.has_same_default { OLD } else { side },
                graph.atom_class[atom],
                passes,
            )
        };
        constraints.reverse();
        while let Some(constraint) = constraints.pop() {
            self.consume_fuel(1)?;
            match constraint {
                Constraint::Node(side, node, true) => {
                    constraints.extend(
                        graph.nodes[node]
                            .iter()
                            .rev()
                            .map(|&atom| Constraint::Atom(side, atom, true)),
                    );
                }
                Constraint::Node(..) => disjunctions.push(constraint),
                Constraint::Atom(side, atom, passes) => {
                    if seen.contains(&key(side, atom, !passes)) {
                        return Err(SolveError::Impossible);
                    }
                    if !seen.insert(key(side, atom, passes)) {
                        continue;
                    }
                    let Atom {
                        predicate,
                        children,
                        ..
                    } = &graph.atoms[atom];
                    let fails =
                        |child: usize| Rc::from([Constraint::Node(side, children[child], false)]);
                    match (predicate, passes) {
                        (Predicate::Not, _) => {
                            constraints.push(Constraint::Node(side, children[0], !passes))
                        }
                        (Predicate::AnyOf, false) => constraints.extend(
                            children
                                .iter()
                                .map(|&child| Constraint::Node(side, child, false)),
                        ),
                        (Predicate::AnyOf | Predicate::OneOf | Predicate::If, _) => {
                            disjunctions.push(constraint)
                        }
                        (Predicate::Property(name), false) => {
                            definite.push(Constraint::At(Step::Key(name.clone()), fails(0)))
                        }
                        (Predicate::Keys, false) => definite.push(Constraint::At(
                            Step::OtherKey(children[0], Rc::from([])),
                            fails(1),
                        )),
                        (&Predicate::Items { from, to }, false) => {
                            definite.push(Constraint::At(Step::Item { from, to }, fails(0)))
                        }
                        _ => definite.push(constraint),
                    }
                }
                Constraint::Present(_, true) => {}
                Constraint::Present(_, false) | Constraint::Omitted => {
                    return Err(SolveError::Impossible);
                }
                Constraint::At(..) | Constraint::Types(_) | Constraint::NoneOf(_) => {
                    definite.push(constraint)
                }
            }
        }
        let is_ruled_out = |disjunction: &Constraint| match *disjunction {
            Constraint::Node(side, node, _) => graph.nodes[node]
                .iter()
                .all(|&atom| seen.contains(&key(side, atom, true))),
            _ => false,
        };
        match disjunctions.iter().any(is_ruled_out) {
            true => Err(SolveError::Impossible),
            false => Ok((definite, disjunctions)),
        }
    }

    /// Returns the alternative sets of constraints that would each satisfy `disjunction`.
    fn branches(&self, disjunction: &Constraint) -> Vec<Vec<Constraint>> {
        let (
            side,
            Atom {
                predicate,
                children,
                ..
            },
            passes,
        ) = match *disjunction {
            Constraint::Atom(side, atom, passes) => (side, &self.graph.atoms[atom], passes),
            Constraint::Node(side, node, _) => {
                return self.graph.nodes[node]
                    .iter()
                    .map(|&atom| vec![Constraint::Atom(side, atom, false)])
                    .collect();
            }
            _ => return Vec::new(),
        };
        let child = |index: usize, passes| Constraint::Node(side, children[index], passes);
        let all = 0..children.len();
        if self.consume_fuel(children.len().pow(2) / 8).is_err() {
            return vec![Vec::new()];
        }
        match (predicate, passes) {
            (Predicate::If, _) => vec![
                vec![child(0, false), child(2, passes)],
                vec![child(0, true), child(1, passes)],
            ],
            (Predicate::OneOf, true) => all
                .clone()
                .map(|chosen| {
                    all.clone()
                        .map(|index| child(index, index == chosen))
                        .collect()
                })
                .collect(),
            (Predicate::OneOf, false) => {
                let none = all.clone().map(|index| child(index, false)).collect();
                let two =
                    all.flat_map(|a| (0..a).map(move |b| vec![child(a, true), child(b, true)]));
                std::iter::once(none).chain(two).collect()
            }
            _ => all.map(|chosen| vec![child(chosen, true)]).collect(),
        }
    }

    /// Builds a value for constraints that contain no disjunctions.
    fn build(&self, position: &ValuePosition, constraints: &[Constraint]) -> SolveResult {
        let mut types = constraints.iter().fold(ANY_TYPE, |types, constraint| {
            types
                & match *constraint {
                    Constraint::Types(allowed) => allowed,
                    Constraint::At(Step::Item { .. }, _) => ARRAY,
                    Constraint::At(..) => OBJECT,
                    Constraint::Atom(_, atom, passes) => {
                        match (&self.graph.atoms[atom].predicate, passes) {
                            (Predicate::Type(allowed), true) => *allowed,
                            (_, true) => ANY_TYPE,
                            (predicate, false) => predicate.affected_types(),
                        }
                    }
                    _ => ANY_TYPE,
                }
        });
        let listed = self
            .constrained_atoms(constraints)
            .find_map(|(_, atom, passes)| match &atom.predicate {
                Predicate::Enum(values) if passes => Some(values),
                _ => None,
            });
        if let Some(values) = listed {
            let fitting = values.iter().filter(|value| type_of(value) & types != 0);
            let found = self.first_satisfying(position, constraints, fitting.cloned());
            // An object that is not in the enum may equal one that is after the defaults are
            // merged.
            if found.is_ok() || position.has_no_default || !values.iter().any(Value::is_object) {
                return found;
            }
            types &= OBJECT;
        }
        let mut kinds = [STRING, INTEGER, BOOLEAN, OBJECT, ARRAY, FRACTION, NULL];
        if self.prefers_described_types {
            let described = (self.constrained_atoms(constraints))
                .filter(|(_, atom, _)| !matches!(atom.predicate, Predicate::Type(_)))
                .map(|(_, atom, _)| atom.predicate.affected_types())
                .filter(|affected| *affected != ANY_TYPE)
                .fold(0, |all, affected| all | affected);
            kinds.sort_by_key(|kind| kind & described == 0);
        }
        first_success(
            kinds
                .into_iter()
                .filter(|kind| kind & types != 0)
                .map(|kind| match kind {
                    STRING => self.solve_string(position, constraints),
                    INTEGER | FRACTION => self.solve_number(position, constraints, kind),
                    BOOLEAN => {
                        self.first_satisfying(position, constraints, [true.into(), false.into()])
                    }
                    OBJECT => self.solve_object(position, constraints),
                    ARRAY => self.solve_array(position, constraints),
                    _ => self.first_satisfying(position, constraints, [Value::Null]),
                }),
        )
    }

    /// Returns each atom that `constraints` name, with its side and whether it must pass.
    pub(crate) fn constrained_atoms<'n>(
        &'n self,
        constraints: &'n [Constraint],
    ) -> impl Iterator<Item = (SideIndex, &'a Atom, bool)> + 'n {
        constraints
            .iter()
            .filter_map(|constraint| match *constraint {
                Constraint::Atom(side, atom, passes) => {
                    Some((side, &self.graph.atoms[atom], passes))
                }
                _ => None,
            })
    }

    /// Returns the minimum and maximum size of a value of type `kind`, considering only the sides
    /// for which `includes_side` is true.
    pub(crate) fn size_range(
        &self,
        constraints: &[Constraint],
        kind: u8,
        includes_side: impl Fn(SideIndex) -> bool,
    ) -> SolveResult<(usize, usize)> {
        let (mut min, mut max) = (0, usize::MAX);
        for (side, atom, passes) in self.constrained_atoms(constraints) {
            if let Predicate::Size {
                of,
                limit,
                is_lower,
            } = atom.predicate
                && of == kind
                && includes_side(side)
            {
                match (is_lower, passes) {
                    (true, true) => min = min.max(limit),
                    (false, true) => max = max.min(limit),
                    (true, false) => {
                        max = max.min(limit.checked_sub(1).ok_or(SolveError::Impossible)?)
                    }
                    (false, false) => min = min.max(limit.saturating_add(1)),
                }
            }
        }
        (min <= max)
            .then_some((min, max))
            .ok_or(SolveError::Impossible)
    }

    /// Returns the first of `values` that satisfies `constraints`.
    pub(crate) fn first_satisfying(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
        values: impl IntoIterator<Item = Value>,
    ) -> SolveResult {
        first_success(values.into_iter().map(|value| {
            self.consume_fuel(1)?;
            self.first_unsatisfied(position, constraints, &value)
                .map_or(Ok(value), |_| Err(SolveError::Impossible))
        }))
    }

    fn first_unsatisfied(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
        given: &Value,
    ) -> Option<usize> {
        if !given.is_object() && !given.is_array() {
            return constraints
                .iter()
                .position(|constraint| !constraint.holds(self.graph, [Some(given); 2]));
        }
        // Merging is the most expensive step. If the fuel runs out here, the next step reports it.
        _ = self.consume_fuel(100);
        let merged_values = position.merge(given);
        constraints.iter().position(|constraint| {
            !self.holds_with_and_without_nulls(
                constraint,
                merged_values.kept(),
                merged_values.dropped(),
            )
        })
    }

    pub(crate) fn holds_with_and_without_nulls(
        &self,
        constraint: &Constraint,
        kept: ValuePair,
        dropped: ValuePair,
    ) -> bool {
        if !constraint.holds(self.graph, kept) {
            return false;
        }
        let holds =
            !self.is_portable.get() || kept == dropped || constraint.holds(self.graph, dropped);
        self.rejected_for_nulls
            .set(self.rejected_for_nulls.get() || !holds);
        holds
    }
}
