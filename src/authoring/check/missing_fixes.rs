//! Detects fixes that a new version is missing.
//!
//! A new version starts as a copy of its predecessor, so it misses any fix that is published while
//! it is in review.

use std::collections::HashSet;

use charthouse_core::{Files, Finding, PackagePath, Rule, selection::abbreviate_list};
use charthouse_syntax::patch;
use similar::ChangeTag;

use super::Proposal;
use crate::registry::{admission::LazyRegistry, history::CommittedVersion};

/// Reports the highest version below `new` that was committed during the review and has a change
/// that `new` is missing.
pub(super) fn finding(
    proposal: &Proposal,
    after: &LazyRegistry<'_>,
    new: &CommittedVersion,
) -> Option<Finding> {
    let mut fixed = after.predecessor(&new.id)?;
    while committed_during_review(proposal, fixed) {
        let unfixed = after.predecessor(&fixed.id)?;
        let [old, patched, proposed] =
            [unfixed, fixed, new].map(|committed| after.folder(committed).files);
        let number = fixed.id.version.to_string();
        let deleted = old.keys().filter(|path| !patched.contains_key(*path));
        let paths = (patched.keys().chain(deleted))
            .filter(|path| is_missing_change(&old, &patched, &proposed, path, &number));
        let paths: Vec<&PackagePath> = paths.collect();
        if let Some(first) = paths.first() {
            let message = format!(
                "{} was committed while this pull request was open, and {} is missing its changes to {}",
                fixed.id,
                new.id.version,
                abbreviate_list(paths.iter())
            );
            let help = format!(
                "apply those changes here too; `git diff --no-index {} {}` shows them",
                unfixed.origin.folder, fixed.origin.folder
            );
            let path = if proposed.contains_key(*first) {
                first
            } else {
                ""
            };
            return Some(
                Finding::new(Rule::FixMissing, path, message, help)
                    .with_path_prefix(&new.origin.folder)
                    .for_version(&new.id),
            );
        }
        fixed = unfixed;
    }
    None
}

/// Returns whether `committed` reached the base after the pull request was opened. Once the branch
/// has been rebased, only the commit dates show this.
fn committed_during_review(proposal: &Proposal, committed: &CommittedVersion) -> bool {
    let was_at_fork = || {
        (proposal.find(proposal.fork, &committed.origin.folder)).is_ok_and(|node| node.is_some())
    };
    proposal.before.version(&committed.id).is_some()
        && (!was_at_fork()
            || proposal
                .opened
                .is_some_and(|opened| committed.origin.created > opened))
}

/// Returns whether `proposed` is missing the change from `old` to `patched` in the file at `path`.
///
/// Lines that contain `number`, the fixed version's number, are ignored. So are lines that
/// `proposed` has changed in a different way.
fn is_missing_change(
    old: &Files,
    patched: &Files,
    proposed: &Files,
    path: &str,
    number: &str,
) -> bool {
    if old.contains_key(path) && !proposed.contains_key(path) {
        return false;
    }
    let [Some(old), Some(patched), Some(proposed)] =
        [old, patched, proposed].map(|files| patch::text_at(files, path))
    else {
        return false;
    };
    let [patched_lines, proposed_lines] =
        [patched, proposed].map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
    let difference = patch::diff_lines(old, patched);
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
        let is_release_metadata =
            |line: &&str| line.contains(number) || line.starts_with("generated:");
        let keeps_dropped = dropped
            .iter()
            .any(|line| proposed_lines.contains(line) && !patched_lines.contains(line));
        let misses_added = added
            .iter()
            .any(|line| !proposed_lines.contains(line) && !is_release_metadata(line));
        (keeps_dropped && !added.iter().any(is_release_metadata))
            || (misses_added && (keeps_dropped || dropped.is_empty()))
    })
}
