//! Runs the comparison in both directions, and words what it finds.

use std::{cell::Cell, collections::BTreeSet};

use charthouse_syntax::schema::{Contract, fill_missing_keys};

use crate::{
    Certainty, ChangeKind, Impact, SchemaChange,
    graph::{Node, SchemaGraph},
    position::{ContractPair, ValuePosition},
    walk::{Difference, DifferenceKind, OldSchemas, SchemaWalker},
    witness::{COMPARISON_FUEL, Prover, Witness, enabling_values},
};

/// A contract, and the node of each of its schemas with the JSON pointer at which it applies.
type ParsedContract<'a> = (&'a dyn Contract, &'a [(String, Node)]);

/// Schemas of typical depth are classified within this many rounds.
const TYPICAL_ROUNDS: usize = 64;

/// Returns how the values that `new` accepts differ from those that `old` accepts, and a cost
/// factor: the work done, as a multiple of that for schemas of the same size and typical depth.
pub fn compare(old: &dyn Contract, new: &dyn Contract) -> (Vec<SchemaChange>, usize) {
    let mut graph = SchemaGraph::new();
    let [old_schemas, new_schemas] = [old, new].map(|contract| {
        let read = |(pointer, schema): (String, _)| {
            let node = graph.read(&pointer, schema);
            (pointer, node)
        };
        contract.schemas().into_iter().map(read).collect::<Vec<_>>()
    });
    let effort = 1 + graph.classify().saturating_sub(TYPICAL_ROUNDS) / 8;
    let (old, new) = ((old, &old_schemas[..]), (new, &new_schemas[..]));

    let mut changes: Vec<_> = find_tightenings(&graph, old, new)
        .into_iter()
        .filter_map(forward_change)
        .collect();
    let reported_paths: BTreeSet<_> = changes.iter().map(|change| change.path.clone()).collect();
    let relaxed = find_tightenings(&graph, new, old)
        .into_iter()
        .filter_map(reverse_change);
    changes.extend(relaxed.filter(|change| !reported_paths.contains(&change.path)));
    changes.sort_by(|a, b| {
        (a.impact, &a.path, a.kind, a.certainty).cmp(&(b.impact, &b.path, b.kind, b.certainty))
    });
    changes.dedup_by(|a, b| (a.kind, &a.path) == (b.kind, &b.path));
    (changes, effort)
}

/// Finds the assertions of `new` that reject values which `old` accepts.
fn find_tightenings(
    graph: &SchemaGraph,
    (old, old_schemas): ParsedContract,
    (new, new_schemas): ParsedContract,
) -> Vec<Difference> {
    let fuel = Cell::new(COMPARISON_FUEL);
    let mut differences = Vec::new();
    for (pointer, schema) in new_schemas {
        let mut enabling_values = enabling_values(new, pointer);
        // An optional schema that both sides have is compared while it is enabled on both.
        if old_schemas.iter().any(|(at, _)| at == pointer)
            && !old.applies(pointer, &enabling_values)
        {
            fill_missing_keys(
                &mut enabling_values,
                &crate::witness::enabling_values(old, pointer),
            );
        }
        let applies = |at: &String| at == pointer || old.applies(at, &enabling_values);
        let definite: Vec<_> = old_schemas
            .iter()
            .filter(|(at, _)| applies(at))
            .map(|&(_, node)| node)
            .collect();
        let top_schemas = OldSchemas {
            possible: definite.clone(),
            definite,
        };
        let pair = ContractPair {
            contracts: [old, new],
            enabling_values,
        };
        let top = ValuePosition::top(&pair);
        let mut walker = SchemaWalker::new(
            graph,
            Prover::new(graph, &pair, &top, &top_schemas.definite, &fuel),
        );
        walker.visit_node(&top, &top_schemas, *schema);
        differences.append(&mut walker.differences);
    }
    differences
}

fn schema_change(
    kind: ChangeKind,
    path: String,
    impact: Impact,
    certainty: Certainty,
    description: &str,
) -> SchemaChange {
    SchemaChange {
        kind,
        path,
        impact,
        certainty,
        description: description.to_owned(),
        witness: None,
    }
}

/// Converts a difference that was found from the old side to the new side.
fn forward_change(Difference { path, kind }: Difference) -> Option<SchemaChange> {
    Some(match kind {
        DifferenceKind::Declared { is_new: false, .. } => return None,
        DifferenceKind::Declared { .. } => schema_change(
            ChangeKind::ParameterAdded,
            path,
            Impact::Feature,
            Certainty::Proven,
            "is new",
        ),
        DifferenceKind::Undecided(keyword_text) => {
            let keyword_text = if keyword_text.is_empty() {
                "the new schema"
            } else {
                &keyword_text
            };
            let description = format!(
                "may reject values that it used to accept: the effect of {keyword_text} can't be determined"
            );
            schema_change(
                ChangeKind::SchemaUndecided,
                path,
                Impact::Unknown,
                Certainty::Likely,
                &description,
            )
        }
        DifferenceKind::Tightened(
            rule,
            keyword_text,
            Witness {
                values,
                is_portable,
            },
        ) => {
            let mut description = match rule {
                ChangeKind::ParameterRemoved => "is no longer accepted".to_owned(),
                ChangeKind::ObjectClosed => {
                    "now rejects keys that its schema does not allow".to_owned()
                }
                ChangeKind::RequirementAdded => "is now required".to_owned(),
                _ if keyword_text.is_empty() => {
                    "now rejects values that it used to accept".to_owned()
                }
                _ => format!("now has to satisfy {keyword_text}"),
            };
            if !is_portable {
                description +=
                    " (the example applies only where null defaults are kept, as in Helm 3)";
            }
            SchemaChange {
                witness: Some(values),
                ..schema_change(
                    rule,
                    path,
                    Impact::Breaking,
                    Certainty::Proven,
                    &description,
                )
            }
        }
    })
}

/// Converts a difference that was found with the sides swapped.
fn reverse_change(Difference { path, kind }: Difference) -> Option<SchemaChange> {
    let (rule, impact, certainty, description) = match kind {
        DifferenceKind::Declared {
            is_new: true,
            is_in_use: true,
        } => (
            ChangeKind::ParameterRemoved,
            Impact::Breaking,
            Certainty::Likely,
            "was removed from both the schema and the defaults",
        ),
        DifferenceKind::Declared { .. } => return None,
        DifferenceKind::Tightened(..) => (
            ChangeKind::ConstraintRelaxed,
            Impact::Feature,
            Certainty::Proven,
            "accepts more values than before",
        ),
        DifferenceKind::Undecided(_) => (
            ChangeKind::ConstraintRelaxed,
            Impact::Feature,
            Certainty::Likely,
            "may accept more values than before",
        ),
    };
    Some(schema_change(rule, path, impact, certainty, description))
}
