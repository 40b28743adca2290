//! Compares what two versions accept.
//!
//! `read` reduces both schemas to `logic`. `walk` finds what the new one newly asks, and for each such
//! thing `solve` looks for values that only the old version accepts. The same with the versions
//! swapped finds what was relaxed.

mod containers;
mod logic;
mod need;
mod place;
mod read;
mod scalars;
mod solve;
#[cfg(test)]
mod tests;
mod text;
mod walk;
mod witness;

use std::{cell::Cell, collections::BTreeSet};

use self::{
    logic::{Logic, Node},
    place::{Place, Versions},
    walk::{Finding, Olds, Walk, What},
    witness::{COMPARISON_FUEL, Prover, Witness, switches},
};
use super::{Certainty, Change, ChangeRule, Impact};
use crate::model::{Contract, underlay};

/// A contract, and its schemas by their pointers.
type Read<'a> = (&'a dyn Contract, &'a [(String, Node)]);

/// Schemas of a usual depth are classified within so many rounds.
const USUAL_ROUNDS: usize = 64;

/// How the values that `new` accepts differ from those that `old` does. The number says how many
/// times the work was that of schemas of the same size and a usual depth.
pub(super) fn compare(old: &dyn Contract, new: &dyn Contract) -> (Vec<Change>, usize) {
    let mut logic = Logic::new();
    let [old_schemas, new_schemas] = [old, new].map(|contract| {
        let read = |(pointer, schema): (String, _)| {
            let node = logic.read(&pointer, schema);
            (pointer, node)
        };
        contract.schemas().into_iter().map(read).collect::<Vec<_>>()
    });
    let effort = 1 + logic.classify().saturating_sub(USUAL_ROUNDS) / 8;
    let (old, new) = ((old, &old_schemas[..]), (new, &new_schemas[..]));

    let mut changes: Vec<_> = tightenings(&logic, old, new)
        .into_iter()
        .filter_map(forwards)
        .collect();
    let told: BTreeSet<_> = changes.iter().map(|change| change.path.clone()).collect();
    let relaxed = tightenings(&logic, new, old)
        .into_iter()
        .filter_map(backwards);
    changes.extend(relaxed.filter(|change| !told.contains(&change.path)));
    changes.sort_by(|a, b| {
        (a.impact, &a.path, a.rule, a.certainty).cmp(&(b.impact, &b.path, b.rule, b.certainty))
    });
    changes.dedup_by(|a, b| (a.rule, &a.path) == (b.rule, &b.path));
    (changes, effort)
}

fn tightenings(logic: &Logic, (old, old_schemas): Read, (new, new_schemas): Read) -> Vec<Finding> {
    let fuel = Cell::new(COMPARISON_FUEL);
    let mut findings = Vec::new();
    for (pointer, schema) in new_schemas {
        let mut switches = switches(new, pointer);
        // A subchart that both versions have is compared while it is on in both.
        if old_schemas.iter().any(|(at, _)| at == pointer) && !old.applies(pointer, &switches) {
            underlay(&mut switches, &witness::switches(old, pointer));
        }
        let applies = |at: &String| at == pointer || old.applies(at, &switches);
        let sure: Vec<_> = old_schemas
            .iter()
            .filter(|(at, _)| applies(at))
            .map(|it| it.1)
            .collect();
        let olds = Olds {
            possible: sure.clone(),
            sure,
        };
        let versions = Versions {
            contracts: [old, new],
            switches,
        };
        let top = Place::top(&versions);
        let mut walk = Walk::new(
            logic,
            Prover::new(logic, &versions, &top, &olds.sure, &fuel),
        );
        walk.node(&top, &olds, *schema);
        findings.append(&mut walk.findings);
    }
    findings
}

fn change(
    rule: ChangeRule,
    path: String,
    impact: Impact,
    certainty: Certainty,
    what: &str,
) -> Change {
    let subject = if path.is_empty() {
        "the top level "
    } else {
        ""
    };
    Change {
        certainty,
        ..Change::new(rule, &path, impact, format!("{subject}{what}"))
    }
}

fn forwards(Finding { path, what }: Finding) -> Option<Change> {
    Some(match what {
        What::Declared { is_new: false, .. } => return None,
        What::Declared { .. } => change(
            ChangeRule::ParameterAdded,
            path,
            Impact::Feature,
            Certainty::Proven,
            "is new",
        ),
        What::Undecided(words) => {
            let words = if words.is_empty() {
                "the new schema"
            } else {
                &words
            };
            let what =
                format!("may refuse values that it accepted: it can't be decided for {words}");
            change(
                ChangeRule::SchemaUndecided,
                path,
                Impact::Unknown,
                Certainty::Likely,
                &what,
            )
        }
        What::Tightened(
            rule,
            words,
            Witness {
                values,
                is_portable,
            },
        ) => {
            let mut what = match rule {
                ChangeRule::ParameterRemoved => "is no longer accepted".to_owned(),
                ChangeRule::ObjectClosed => {
                    "now refuses keys that its schema doesn't allow for".to_owned()
                }
                ChangeRule::RequirementAdded => "is now required".to_owned(),
                _ if words.is_empty() => "now refuses values that it accepted".to_owned(),
                _ => format!("now has to satisfy {words}"),
            };
            if !is_portable {
                what += " (the witness needs null defaults to be kept, as Helm 3 does)";
            }
            Change {
                witness: Some(values),
                ..change(rule, path, Impact::Breaking, Certainty::Proven, &what)
            }
        }
    })
}

/// Reads a finding that was made with the versions swapped.
fn backwards(Finding { path, what }: Finding) -> Option<Change> {
    let (rule, impact, certainty, what) = match what {
        What::Declared {
            is_new: true,
            is_in_use: true,
        } => (
            ChangeRule::ParameterRemoved,
            Impact::Breaking,
            Certainty::Likely,
            "is neither in the schema nor in the defaults any more",
        ),
        What::Declared { .. } => return None,
        What::Tightened(..) => (
            ChangeRule::ConstraintRelaxed,
            Impact::Feature,
            Certainty::Proven,
            "accepts more than it did",
        ),
        What::Undecided(_) => (
            ChangeRule::ConstraintRelaxed,
            Impact::Feature,
            Certainty::Likely,
            "may accept more than it did",
        ),
    };
    Some(change(rule, path, impact, certainty, what))
}
