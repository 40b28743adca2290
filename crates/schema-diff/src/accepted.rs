//! Finds values that one contract accepts.

use charthouse_syntax::schema::Contract;
use serde_json::{Value, json};

use crate::{
    constraint::Constraint,
    graph::{OBJECT, SchemaGraph},
    position::{ContractPair, OLD, ValuePosition},
    solve::Solver,
};

/// The solver's step limit.
const FUEL: usize = 300_000;

/// Returns values that satisfy the schemas of `contract` once they are merged with its defaults,
/// whether or not null defaults are kept. They set only what the defaults leave invalid.
pub fn accepted_values(contract: &dyn Contract) -> Option<Value> {
    let (mut graph, nothing) = (SchemaGraph::new(), json!({}));
    let mut constraints = vec![Constraint::Types(OBJECT)];
    for (pointer, schema) in contract.schemas() {
        if contract.applies(&pointer, &nothing) {
            constraints.push(Constraint::Node(OLD, graph.read(&pointer, schema), true));
        }
    }
    graph.classify();
    let pair = ContractPair {
        contracts: [contract; 2],
        enabling_values: nothing,
    };
    let mut solver = Solver::new(&graph);
    solver.prefers_described_types = true;
    solver.fuel.set(FUEL);
    solver.split(&ValuePosition::top(&pair), constraints).ok()
}
