//! Turns what the solver finds into a witness that both versions have confirmed.

use std::cell::Cell;

use serde_json::{Value, json};

use super::{
    logic::{Logic, Node, OBJECT},
    need::Need,
    place::{NEW, OLD, Place, Versions},
    solve::{Failure, Found, Solver},
};
use crate::{
    model::{Contract, underlay},
    syntax::document::{push, steps},
};

/// The solver's steps for one question, and for all of one comparison in one direction.
const QUESTION_FUEL: usize = 60_000;
pub(super) const COMPARISON_FUEL: usize = 6_000_000;
/// How many flags are tried to turn on one subchart.
const FLAGS: usize = 64;

pub(super) struct Witness {
    pub(super) values: Value,
    /// Whether it also holds where null defaults are dropped.
    pub(super) is_portable: bool,
}

pub(super) struct Prover<'a> {
    solver: Solver<'a>,
    versions: &'a Versions<'a>,
    top: &'a Place<'a>,
    olds: &'a [Node],
    fuel: &'a Cell<usize>,
}

impl<'a> Prover<'a> {
    pub(super) fn new(
        logic: &'a Logic,
        versions: &'a Versions<'a>,
        top: &'a Place<'a>,
        olds: &'a [Node],
        fuel: &'a Cell<usize>,
    ) -> Self {
        Self {
            solver: Solver::new(logic),
            versions,
            top,
            olds,
            fuel,
        }
    }

    pub(super) fn spend(&self, amount: usize) -> bool {
        self.fuel.set(self.fuel.get().saturating_sub(amount));
        self.fuel.get() > 0
    }

    fn solve(&self, place: &Place, needs: Vec<Need>) -> Found {
        let Solver { logic, fuel, .. } = &self.solver;
        let allowed = QUESTION_FUEL.min(self.fuel.get());
        fuel.set(allowed);
        logic.guessed.set(false);
        let found = self.solver.split(place, needs);
        self.spend(allowed - fuel.get());
        found.map_err(|failure| {
            if logic.guessed.get() {
                Failure::Undecided
            } else {
                failure
            }
        })
    }

    pub(super) fn is_possible(&self, place: &Place, needs: Vec<Need>) -> bool {
        self.solve(place, needs) != Err(Failure::Impossible)
    }

    /// Values that the old version accepts, and that meet `goal`, which the new version refuses.
    pub(super) fn witness(&self, goal: Vec<Need>) -> Found<Witness> {
        let mut needs = goal.clone();
        needs.push(Need::Types(OBJECT));
        needs.extend(self.olds.iter().map(|&old| Need::Node(OLD, old, true)));
        let attempt = |is_portable| {
            self.solver.is_portable.set(is_portable);
            let values = self.confirm(self.solve(self.top, needs.clone())?, &goal)?;
            Ok(Witness {
                values,
                is_portable,
            })
        };
        self.solver.met_nulls.set(false);
        attempt(true).or_else(|failure| {
            if self.solver.met_nulls.get() {
                attempt(false)
            } else {
                Err(failure)
            }
        })
    }

    fn confirm(&self, mut values: Value, goal: &[Need]) -> Found {
        self.spend(500);
        underlay(&mut values, &self.versions.switches);
        let contracts = self.versions.contracts;
        let is_witness = |values: &Value| {
            let merged = contracts.map(|contract| contract.merged(values));
            goal.iter()
                .all(|need| need.holds(self.solver.logic, merged.each_ref().map(Some)))
                && contracts[OLD].rejections(values).is_empty()
                && !contracts[NEW].rejections(values).is_empty()
        };
        if is_witness(&values) {
            return Ok(values);
        }
        // A parent's globals beat those given to a subchart, so they may have to be given at the top.
        let globals = values
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, it)| it.get("global"));
        for global in globals.cloned().collect::<Vec<_>>() {
            underlay(&mut values, &json!({"global": global}));
        }
        is_witness(&values)
            .then_some(values)
            .ok_or(Failure::Undecided)
    }
}

/// Values that turn on the subchart at `pointer` and those above it, if a flag for each is found.
pub(super) fn switches(contract: &dyn Contract, pointer: &str) -> Value {
    let (mut given, mut above) = (json!({}), String::new());
    for step in steps(pointer) {
        above = push(&above, &step);
        if contract.applies(&above, &given) {
            continue;
        }
        let mut flags = vec![push(&above, "enabled")];
        add_unset_flags(&contract.merged(&given), "", &mut flags);
        flags.sort_by_key(|flag| (!flag.contains(&step), !flag.starts_with("/tags/")));
        let with = |flag: &String| {
            let mut values = steps(flag)
                .into_iter()
                .rev()
                .fold(json!(true), |inner, key| json!({key: inner}));
            underlay(&mut values, &given);
            values
        };
        let found = flags
            .iter()
            .take(FLAGS)
            .map(with)
            .find(|values| contract.applies(&above, values));
        given = found.unwrap_or(given);
    }
    given
}

fn add_unset_flags(values: &Value, pointer: &str, flags: &mut Vec<String>) {
    for (key, value) in values.as_object().into_iter().flatten() {
        match value {
            Value::Bool(false) => flags.push(push(pointer, key)),
            _ => add_unset_flags(value, &push(pointer, key), flags),
        }
    }
}
