//! The part of the solver that builds objects and arrays.

use std::{collections::BTreeSet, rc::Rc};

use serde_json::{Map, Value};

use crate::{
    constraint::{Constraint, Step},
    graph::{ANY_TYPE, ANYTHING, ARRAY, NULL, Node, OBJECT, Predicate, STRING, normalize},
    position::{NEW, OLD, ValuePosition, child_values},
    solve::{SolveError, SolveResult, Solver, first_success},
};

/// The maximum number of items or keys that are generated to reach a required size.
const MAX_GENERATED_SIZE: usize = 300;

impl Solver<'_> {
    /// Builds an object that satisfies `constraints` once it is merged with the defaults.
    pub(crate) fn solve_object(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
    ) -> SolveResult {
        for (index, constraint) in constraints.iter().enumerate() {
            if let Constraint::At(Step::OtherKey(selector, except), inner) = constraint {
                return self.with_some_key(position, constraints, *selector, except, &|key| {
                    let mut constraints = constraints.to_vec();
                    constraints[index] = Constraint::At(Step::Key(key.to_owned()), inner.clone());
                    self.solve_object(position, &constraints)
                });
            }
        }
        let sizes = [OLD, NEW].map(|wanted_side| {
            self.size_range(constraints, OBJECT, |side| {
                position.has_same_default || side == wanted_side
            })
        });
        let sizes = [sizes[OLD]?, sizes[NEW]?];

        let (mut given, mut is_undecided) = (Map::new(), false);
        let mut done = BTreeSet::new();
        // A constraint that requires a failure is the most likely to be impossible, so it is tried
        // first.
        let wanted = constraints
            .iter()
            .filter_map(|constraint| match constraint {
                Constraint::At(Step::Key(key), _) => Some(key),
                _ => None,
            });
        let required = self
            .constrained_atoms(constraints)
            .filter_map(|(_, atom, passes)| match &atom.predicate {
                Predicate::Required(key) => Some((key, passes)),
                _ => None,
            });
        let (present, absent): (Vec<_>, Vec<_>) = required.partition(|&(_, passes)| passes);
        let required = absent.into_iter().chain(present).map(|(key, _)| key);
        for key in wanted.chain(required).chain(position.default_keys()) {
            if done.insert(key) {
                match self.solve_key(position, key, self.constraints_for_key(constraints, key)) {
                    Ok(value) => given.extend(value.map(|value| (key.clone(), value))),
                    Err(SolveError::Undecided) => is_undecided = true,
                    Err(impossible) => return Err(impossible),
                }
            }
        }
        if is_undecided {
            return Err(SolveError::Undecided);
        }
        let needs_whole_object = |predicate: &Predicate| {
            matches!(
                predicate,
                Predicate::Size { of: OBJECT, .. } | Predicate::Enum(_) | Predicate::Opaque(_)
            )
        };
        let given = Value::Object(given);
        if !self
            .constrained_atoms(constraints)
            .any(|(_, atom, _)| needs_whole_object(&atom.predicate))
            && !constraints
                .iter()
                .any(|constraint| matches!(constraint, Constraint::NoneOf(_)))
        {
            return Ok(given);
        }
        self.first_satisfying(position, constraints, [given.clone()])
            .or_else(|_| self.resize(position, constraints, &given, sizes))
            .or(Err(SolveError::Undecided))
    }

    /// Tries again with one key fewer if `given` has too many, and otherwise with one key more.
    fn resize(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
        given: &Value,
        sizes: [(usize, usize); 2],
    ) -> SolveResult {
        self.consume_fuel(200)?;
        let merged_values = position.merge(given);
        let keys = |side: usize| {
            merged_values.kept()[side]
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(Map::keys)
        };
        let solve_with = |key: &str, constraint: Constraint| {
            let extra = Constraint::At(Step::Key(key.to_owned()), Rc::from([constraint]));
            self.solve_object(position, &[constraints, &[extra]].concat())
        };
        if constraints.len() > MAX_GENERATED_SIZE {
            return Err(SolveError::Undecided);
        }
        if let Some(side) = [OLD, NEW]
            .into_iter()
            .find(|&side| keys(side).count() > sizes[side].1)
        {
            return first_success(
                keys(side).map(|key| solve_with(key, Constraint::Present(side, false))),
            );
        }
        let has_too_few_keys = |&side: &usize| keys(side).count() < sizes[side].0;
        let side = [OLD, NEW].into_iter().find(has_too_few_keys);
        if side.is_none() && given.as_object().is_some_and(|map| map.len() > 2) {
            return Err(SolveError::Undecided);
        }
        let side = side.unwrap_or(OLD);
        let taken: Vec<Value> = keys(side).map(|key| key.as_str().into()).collect();
        self.with_some_key(position, constraints, ANYTHING, &taken, &|key| {
            solve_with(key, Constraint::Present(side, true))
        })
    }

    fn constraints_for_key(&self, constraints: &[Constraint], key: &str) -> Vec<Constraint> {
        let mut found = Vec::new();
        for constraint in constraints {
            match *constraint {
                Constraint::At(Step::Key(ref name), ref inner) if name == key => {
                    found.extend_from_slice(inner)
                }
                Constraint::Atom(side, atom, passes) => {
                    let atom = &self.graph.atoms[atom];
                    found.extend(match &atom.predicate {
                        Predicate::Required(name) if name == key => {
                            Some(Constraint::Present(side, passes))
                        }
                        Predicate::Property(name) if name == key => {
                            Some(Constraint::Node(side, atom.children[0], true))
                        }
                        Predicate::Keys if self.graph.selects(atom.children[0], key) => {
                            Some(Constraint::Node(side, atom.children[1], true))
                        }
                        _ => None,
                    });
                }
                _ => {}
            }
        }
        found
    }

    /// Returns the value to supply for one key. It prefers to omit the key (`None`), then a
    /// non-null value, and then null.
    fn solve_key(
        &self,
        position: &ValuePosition,
        key: &str,
        mut constraints: Vec<Constraint>,
    ) -> SolveResult<Option<Value>> {
        self.consume_fuel(1)?;
        let [kept, dropped] = [
            position.merged_empty_map().kept(),
            position.merged_empty_map().dropped(),
        ]
        .map(|pair| child_values(pair, key));
        if constraints
            .iter()
            .all(|constraint| self.holds_with_and_without_nulls(constraint, kept, dropped))
        {
            return Ok(None);
        }
        if constraints
            .iter()
            .any(|constraint| matches!(constraint, Constraint::Omitted))
        {
            return Err(SolveError::Impossible);
        }
        let child_position = position.child(Some(key));
        if child_position.has_no_default {
            return self.solve(&child_position, constraints).map(Some);
        }
        constraints.push(Constraint::Types(ANY_TYPE & !NULL));
        let error = match self.solve(&child_position, constraints.clone()) {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        constraints.pop();
        let merged_null = child_position.merged_null().kept();
        if !constraints
            .iter()
            .all(|constraint| constraint.holds(self.graph, merged_null))
        {
            return Err(error);
        }
        // Where null defaults are dropped, there is no default for this null to delete, so it
        // stays.
        let remaining = [OLD, NEW].map(|side| {
            kept[side]
                .filter(|value| value.is_null())
                .or(merged_null[side])
        });
        let holds = constraints.iter().all(|constraint| {
            self.holds_with_and_without_nulls(constraint, merged_null, remaining)
        });
        holds.then_some(Some(Value::Null)).ok_or(error)
    }

    /// Calls `attempt` with candidate keys until it succeeds. The candidates are one new key for
    /// each combination of key selectors, then each key that the constraints or the defaults name.
    fn with_some_key(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
        selector: Node,
        except: &[Value],
        attempt: &dyn Fn(&str) -> SolveResult,
    ) -> SolveResult {
        let mut named: BTreeSet<&String> = position.default_keys().collect();
        let mut selectors = Vec::new();
        let mut key_constraints = vec![
            Constraint::Types(STRING),
            Constraint::Node(OLD, selector, true),
        ];
        for (_, atom, _) in self.constrained_atoms(constraints) {
            match &atom.predicate {
                Predicate::Property(key) | Predicate::Required(key) => _ = named.insert(key),
                Predicate::Keys if self.graph.is_nothing(atom.children[1]) => {
                    key_constraints.push(Constraint::Node(OLD, atom.children[0], false))
                }
                Predicate::Keys => selectors.push(atom.children[0]),
                _ => {}
            }
        }
        for constraint in constraints {
            match constraint {
                Constraint::At(Step::Key(key), _) => _ = named.insert(key),
                Constraint::At(Step::OtherKey(other, _), _) if *other != selector => {
                    selectors.push(*other)
                }
                _ => {}
            }
        }
        let taken = named.iter().map(|key| key.as_str().into());
        key_constraints.push(Constraint::NoneOf(
            taken.chain(except.iter().cloned()).collect(),
        ));
        let fresh =
            self.with_fresh_key(&position.child(None), key_constraints, &selectors, attempt);
        let named = named.into_iter().filter(|&key| {
            !except.iter().any(|excluded| excluded == key) && self.graph.selects(selector, key)
        });
        first_success(std::iter::once(fresh).chain(named.map(|key| attempt(key))))
    }

    fn with_fresh_key(
        &self,
        position: &ValuePosition,
        constraints: Vec<Constraint>,
        selectors: &[Node],
        attempt: &dyn Fn(&str) -> SolveResult,
    ) -> SolveResult {
        let key = self.split(position, constraints.clone())?;
        let Some((&selector, rest)) = selectors.split_first() else {
            return attempt(key.as_str().unwrap_or_default());
        };
        first_success([false, true].into_iter().map(|is_selected| {
            let constraints = [
                &constraints[..],
                &[Constraint::Node(OLD, selector, is_selected)],
            ]
            .concat();
            self.with_fresh_key(position, constraints, rest, attempt)
        }))
    }

    /// Builds an array that satisfies `constraints`.
    pub(crate) fn solve_array(
        &self,
        position: &ValuePosition,
        constraints: &[Constraint],
    ) -> SolveResult {
        let (mut min, max) = self.size_range(constraints, ARRAY, |_| true)?;
        // Constraints in `for_all` apply to every item in their range, and those in `for_some` to
        // at least one item in it.
        let (mut for_all, mut for_some) = (Vec::new(), Vec::new());
        let (mut is_unique, mut needs_duplicate) = (false, false);
        for constraint in constraints {
            if let Constraint::At(Step::Item { from, to }, inner) = constraint {
                for_some.push((*from..*to, inner.to_vec()));
            }
        }
        for (side, atom, passes) in self.constrained_atoms(constraints) {
            let child = |passes| Constraint::Node(side, atom.children[0], passes);
            match (&atom.predicate, passes) {
                (&Predicate::Items { from, to }, _) => for_all.push((from..to, child(true))),
                (&Predicate::Contains { min, .. }, true) => {
                    for_some.extend(vec![
                        (0..usize::MAX, vec![child(true)]);
                        min.min(MAX_GENERATED_SIZE)
                    ]);
                }
                (
                    Predicate::Contains {
                        min: 1,
                        max: usize::MAX,
                    },
                    false,
                ) => for_all.push((0..usize::MAX, child(false))),
                (Predicate::Unique, true) => is_unique = true,
                (Predicate::Unique, false) => (needs_duplicate, min) = (true, min.max(2)),
                _ => {}
            }
        }
        if min > max || (is_unique && needs_duplicate) {
            return Err(SolveError::Impossible);
        }
        let item_position = position.child(None);
        let item = |index: usize, extra: &[Constraint]| {
            let applicable = for_all.iter().filter(|(range, _)| range.contains(&index));
            self.solve(
                &item_position,
                applicable
                    .map(|(_, constraint)| constraint.clone())
                    .chain(extra.iter().cloned())
                    .collect(),
            )
        };
        // From this index on, all items have the same constraints.
        let tail = for_all
            .iter()
            .map(|(range, _)| {
                if range.end == usize::MAX {
                    range.start
                } else {
                    range.end
                }
            })
            .max()
            .unwrap_or(0);
        let mut slots: Vec<Vec<Constraint>> = Vec::new();
        for (range, inner) in &for_some {
            let positions = range.start..range.end.min(max).min(tail.max(range.start) + 1);
            let mut index =
                first_success(positions.map(|index| item(index, inner).map(|_| index)))?;
            while slots.get(index).is_some_and(|slot| !slot.is_empty())
                && index + 1 < range.end.min(max)
            {
                index += 1;
            }
            min = min.max(range.start + 1);
            slots.resize(slots.len().max(index + 1), Vec::new());
            slots[index].extend_from_slice(inner);
        }
        for index in 0..min.min(tail + 1) {
            item(index, &[])?;
        }
        let mut items: Vec<Value> = Vec::new();
        let length = min.max(slots.len());
        // An array of the minimum length may be explicitly excluded, so slightly longer ones are
        // tried too.
        for index in 0..=(length + 2).min(MAX_GENERATED_SIZE) {
            if index >= length
                && let Ok(found) =
                    self.first_satisfying(position, constraints, [items.clone().into()])
            {
                return Ok(found);
            }
            let mut extra = slots.get(index).cloned().unwrap_or_default();
            extra.extend(
                is_unique.then(|| Constraint::NoneOf(items.iter().map(normalize).collect())),
            );
            let copy = items
                .last()
                .filter(|_| needs_duplicate && extra.is_empty())
                .cloned();
            items.push(
                copy.map_or_else(|| item(index, &extra), Ok)
                    .or(Err(SolveError::Undecided))?,
            );
        }
        Err(SolveError::Undecided)
    }
}
