//! A new version starts as a copy, so it misses what its predecessor gains while it is in review.

use std::collections::HashSet;

use similar::ChangeTag;

use super::Proposal;
use crate::{
    admission::Survey,
    domain::{Files, Finding, Rule, selection::some_of},
    history::Landing,
    syntax::patch,
};

/// The finding for the highest version that landed below `new` meanwhile, and has what `new` lacks.
pub(super) fn missing(proposal: &Proposal, after: &Survey<'_>, new: &Landing) -> Option<Finding> {
    let mut fixed = after.predecessor(&new.id)?;
    while landed_meanwhile(proposal, fixed) {
        let unfixed = after.predecessor(&fixed.id)?;
        let [old, good, own] = [unfixed, fixed, new].map(|landing| after.folder(landing).files);
        let number = fixed.id.version.to_string();
        let deleted = old.keys().filter(|path| !good.contains_key(*path));
        let paths = (good.keys().chain(deleted))
            .filter(|path| lacks_change(&old, &good, &own, path, &number));
        let paths: Vec<&String> = paths.collect();
        if let Some(first) = paths.first() {
            let message = format!(
                "{} landed while this was open, and {} lacks what it changed in {}",
                fixed.id,
                new.id.version,
                some_of(paths.iter())
            );
            let help = format!(
                "carry it over; `git diff --no-index {} {}` shows it",
                unfixed.origin.folder, fixed.origin.folder
            );
            let path = if own.contains_key(*first) { first } else { "" };
            return Some(
                Finding::new(Rule::FixMissing, path, message, help)
                    .within(&new.origin.folder)
                    .about(&new.id),
            );
        }
        fixed = unfixed;
    }
    None
}

/// Once the branch has been rebased, only the dates still tell.
fn landed_meanwhile(proposal: &Proposal, landing: &Landing) -> bool {
    let was_at_fork =
        || (proposal.find(proposal.fork, &landing.origin.folder)).is_ok_and(|it| it.is_some());
    proposal.before.landing(&landing.id).is_some()
        && (!was_at_fork()
            || proposal
                .opened
                .is_some_and(|opened| landing.origin.created > opened))
}

/// Whether `own` lacks the change from `old` to `good` in one file. Lines that carry the number of
/// the fixed version say nothing, and neither does a line that `own` has changed in its own way.
fn lacks_change(old: &Files, good: &Files, own: &Files, path: &str, number: &str) -> bool {
    if old.contains_key(path) && !own.contains_key(path) {
        return false;
    }
    let [Some(old), Some(good), Some(own)] =
        [old, good, own].map(|files| patch::text_at(files, path))
    else {
        return false;
    };
    let [fix_has, has] =
        [good, own].map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
    let difference = patch::lines(old, good);
    difference.ops().iter().any(|operation| {
        let lines = |tag| {
            let changes = difference
                .iter_changes(operation)
                .filter(|change| change.tag() == tag);
            changes
                .map(|change| change.value().trim())
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
        };
        let (added, dropped) = (lines(ChangeTag::Insert), lines(ChangeTag::Delete));
        let is_bookkeeping = |line: &&str| line.contains(number) || line.starts_with("generated:");
        let keeps_dropped = dropped
            .iter()
            .any(|line| has.contains(line) && !fix_has.contains(line));
        let lacks_added = added
            .iter()
            .any(|line| !has.contains(line) && !is_bookkeeping(line));
        (keeps_dropped && !added.iter().any(is_bookkeeping))
            || (lacks_added && (keeps_dropped || dropped.is_empty()))
    })
}
