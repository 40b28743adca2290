//! Finds the faults that would keep a chart from installing or upgrading.

mod excuses;
mod fault;
mod objects;
mod templates;
mod unstable;
mod unused;

use std::collections::HashSet;

pub(crate) use fault::{Fault, FaultKey, describe_place, is_own_file};
pub(crate) use unused::unused_values;

use super::{
    install::Budget,
    scenarios::{Exploration, with_blanks_filled},
};

/// Returns each fault once, for the scenario with the fewest values that has it.
pub(crate) fn find(explored: &Exploration<'_>, budget: &Budget) -> Vec<Fault> {
    let sampled = with_blanks_filled(explored, budget);
    let scenarios = Vec::from_iter(explored.scenarios.iter().chain(&sampled));
    let mut faults = templates::faults(explored.chart, &scenarios, budget);
    faults.extend(objects::faults(explored.chart, &scenarios, budget));
    faults.extend(unstable::faults(explored, budget));
    fault::merge_by_cause(faults)
}

/// Returns the keys of what [`find`] would report, with less work.
pub(crate) fn keys(explored: &Exploration<'_>, budget: &Budget) -> HashSet<FaultKey> {
    let sampled = with_blanks_filled(explored, budget);
    let scenarios = Vec::from_iter(explored.scenarios.iter().chain(&sampled));
    let mut keys = HashSet::from_iter(templates::keys(explored.chart, &scenarios));
    keys.extend(objects::keys(explored.chart, &scenarios, budget));
    keys.extend(
        unstable::faults(explored, budget)
            .into_iter()
            .flat_map(|fault| fault.keys),
    );
    keys
}
