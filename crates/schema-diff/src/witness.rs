//! Turns a result of the solver into a witness, and confirms it against both contracts.

use std::cell::Cell;

use charthouse_syntax::{
    document::{child_pointer, pointer_segments},
    schema::{Contract, fill_missing_keys},
};
use serde_json::{Value, json};

use crate::{
    constraint::Constraint,
    graph::{Node, OBJECT, SchemaGraph},
    position::{ContractPair, NEW, OLD, ValuePosition},
    solve::{SolveError, SolveResult, Solver},
};

/// The solver's step limit for one query.
const QUERY_FUEL: usize = 60_000;
/// The solver's step limit for all the queries of one comparison in one direction.
pub(crate) const COMPARISON_FUEL: usize = 6_000_000;
/// The maximum number of flags that are tried in order to enable one optional schema.
const MAX_FLAGS: usize = 64;

/// Values that the old side accepts and the new side rejects.
pub(crate) struct Witness {
    pub(crate) values: Value,
    /// Whether the values are still a witness when null defaults are dropped.
    pub(crate) is_portable: bool,
}

/// Runs the solver within a shared fuel budget, and confirms what it finds.
pub(crate) struct Prover<'a> {
    solver: Solver<'a>,
    pair: &'a ContractPair<'a>,
    top: &'a ValuePosition<'a>,
    old_schemas: &'a [Node],
    fuel: &'a Cell<usize>,
}

impl<'a> Prover<'a> {
    pub(crate) fn new(
        graph: &'a SchemaGraph,
        pair: &'a ContractPair<'a>,
        top: &'a ValuePosition<'a>,
        old_schemas: &'a [Node],
        fuel: &'a Cell<usize>,
    ) -> Self {
        Self {
            solver: Solver::new(graph),
            pair,
            top,
            old_schemas,
            fuel,
        }
    }

    /// Subtracts `amount` from the comparison's fuel, and returns whether any is left.
    pub(crate) fn spend(&self, amount: usize) -> bool {
        self.fuel.set(self.fuel.get().saturating_sub(amount));
        self.fuel.get() > 0
    }

    fn solve(&self, position: &ValuePosition, constraints: Vec<Constraint>) -> SolveResult {
        let Solver { graph, fuel, .. } = &self.solver;
        let allowed = QUERY_FUEL.min(self.fuel.get());
        fuel.set(allowed);
        graph.used_opaque_atom.set(false);
        let found = self.solver.split(position, constraints);
        self.spend(allowed - fuel.get());
        found.map_err(|error| {
            if graph.used_opaque_atom.get() {
                SolveError::Undecided
            } else {
                error
            }
        })
    }

    pub(crate) fn is_possible(
        &self,
        position: &ValuePosition,
        constraints: Vec<Constraint>,
    ) -> bool {
        self.solve(position, constraints) != Err(SolveError::Impossible)
    }

    /// Finds values that the old side accepts and that satisfy `goal`, which describes values that
    /// the new side rejects.
    pub(crate) fn witness(&self, goal: Vec<Constraint>) -> SolveResult<Witness> {
        let mut constraints = goal.clone();
        constraints.push(Constraint::Types(OBJECT));
        constraints.extend(
            self.old_schemas
                .iter()
                .map(|&old| Constraint::Node(OLD, old, true)),
        );
        let attempt = |is_portable| {
            self.solver.is_portable.set(is_portable);
            let values = self.confirm(self.solve(self.top, constraints.clone())?, &goal)?;
            Ok(Witness {
                values,
                is_portable,
            })
        };
        self.solver.rejected_for_nulls.set(false);
        attempt(true).or_else(|error| {
            if self.solver.rejected_for_nulls.get() {
                attempt(false)
            } else {
                Err(error)
            }
        })
    }

    fn confirm(&self, mut values: Value, goal: &[Constraint]) -> SolveResult {
        self.spend(500);
        fill_missing_keys(&mut values, &self.pair.enabling_values);
        let contracts = self.pair.contracts;
        let is_witness = |values: &Value| {
            let merged = contracts.map(|contract| contract.merge_defaults(values));
            goal.iter()
                .all(|constraint| constraint.holds(self.solver.graph, merged.each_ref().map(Some)))
                && contracts[OLD].violations(values).is_empty()
                && !contracts[NEW].violations(values).is_empty()
        };
        if is_witness(&values) {
            return Ok(values);
        }
        // A top-level `global` overrides a nested one, so the values may have to be supplied there.
        let globals = values
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, nested)| nested.get("global"));
        for global in globals.cloned().collect::<Vec<_>>() {
            fill_missing_keys(&mut values, &json!({"global": global}));
        }
        is_witness(&values)
            .then_some(values)
            .ok_or(SolveError::Undecided)
    }
}

/// Returns values that enable the optional schema at `pointer` and those that enclose it, as far as
/// a flag can be found for each.
pub(crate) fn enabling_values(contract: &dyn Contract, pointer: &str) -> Value {
    let (mut given, mut prefix) = (json!({}), String::new());
    for step in pointer_segments(pointer) {
        prefix = child_pointer(&prefix, &step);
        if contract.applies(&prefix, &given) {
            continue;
        }
        let mut flags = vec![child_pointer(&prefix, "enabled")];
        add_unset_flags(&contract.merge_defaults(&given), "", &mut flags);
        flags.sort_by_key(|flag| (!flag.contains(&step), !flag.starts_with("/tags/")));
        let with_flag = |flag: &String| {
            let mut values = pointer_segments(flag)
                .into_iter()
                .rev()
                .fold(json!(true), |inner, key| json!({key: inner}));
            fill_missing_keys(&mut values, &given);
            values
        };
        let found = flags
            .iter()
            .take(MAX_FLAGS)
            .map(with_flag)
            .find(|values| contract.applies(&prefix, values));
        given = found.unwrap_or(given);
    }
    given
}

fn add_unset_flags(values: &Value, pointer: &str, flags: &mut Vec<String>) {
    for (key, value) in values.as_object().into_iter().flatten() {
        match value {
            Value::Bool(false) => flags.push(child_pointer(pointer, key)),
            _ => add_unset_flags(value, &child_pointer(pointer, key), flags),
        }
    }
}
