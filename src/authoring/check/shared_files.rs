//! Finds the current versions whose files outside their own folders have changed.

use std::sync::Arc;

use charthouse_core::{Files, Finding, Rule, State, files, selection::abbreviate_list};
use rayon::prelude::*;

use super::Proposal;
use crate::registry::{
    admission::LazyRegistry,
    history::{CommittedVersion, Timeline, TreeNode, TypeHistory},
};

/// A version, with the folder from which its next version would be made.
struct Current<'a> {
    committed: &'a CommittedVersion,
    folder: &'a str,
    node: TreeNode,
}

/// Reports the versions that need a successor to pick up what the change does to the targets of
/// their symlinks and to their `file://` folders. With `all`, also reports earlier changes.
pub(super) fn findings(proposal: &Proposal, after: &LazyRegistry<'_>, all: bool) -> Vec<Finding> {
    let histories = after.timeline.types.values();
    let current: Vec<Current<'_>> = histories.flat_map(|history| current(history)).collect();
    (current.par_iter())
        .filter(|current| after.reads_outside(current.committed))
        .filter_map(|current| finding(proposal, after, current, all))
        .collect()
}

/// Returns the versions that working folders have now, and the highest one that a version folder
/// has.
fn current(history: &TypeHistory) -> Vec<Current<'_>> {
    let is_listed = |committed: &&Arc<CommittedVersion>| {
        history.current_state(&committed.id.version) == State::Published
    };
    let working = (history.working_folders()).filter_map(|(folder, version, node)| {
        let committed = history.versions.get(version).filter(is_listed)?;
        // An edit of the folder itself has its own rule, but a move has to adjust the links.
        let is_moved = *folder != committed.origin.folder;
        committed.origin.is_working.then(|| Current {
            committed,
            folder,
            node: if is_moved { node } else { committed.node },
        })
    });
    let highest = (history.versions.values().rev().find(is_listed))
        .filter(|committed| !committed.origin.is_working)
        .map(|committed| Current {
            committed,
            folder: &committed.origin.folder,
            node: committed.node,
        });
    working.chain(highest).collect()
}

fn finding(
    proposal: &Proposal,
    after: &LazyRegistry<'_>,
    current: &Current<'_>,
    all: bool,
) -> Option<Finding> {
    let Current {
        committed,
        folder,
        node,
    } = *current;
    let (id, validator) = (&committed.id, after.validator());
    let published = after.admission_result(committed).contents.clone()?;
    let files_at_head_of = |timeline: &Timeline| {
        let place = timeline.place(timeline.commit_count(), folder);
        let result =
            validator.validate_at(committed, validator.placed(committed).moved(node, place));
        result.contents.map(|contents| contents.files.clone())
    };
    let now = files_at_head_of(after.timeline);
    let message = match &now {
        Some(files) => {
            let mut changed = files::changed_paths(&published.files, files);
            changed.retain(|path| !proposal.settings().is_exempt(path));
            changed.first()?;
            let changed = abbreviate_list(changed.iter());
            format!(
                "{id} has copies of files from outside its folder, and these are out of date: {changed}"
            )
        }
        None => format!(
            "{id} has copies of files from outside its folder, which can no longer be used as they are"
        ),
    };
    let digest = |files: &Option<Arc<Files>>| files.as_deref().map(files::content_digest);
    let is_old = !all && proposal.before.version(id).is_some();
    if is_old && digest(&files_at_head_of(&proposal.before)) == digest(&now) {
        return None;
    }
    let help = match now {
        Some(_) => format!("run `charthouse new {}` to publish the change", id.name),
        None => format!(
            "run `charthouse new {}`, and `charthouse check` shows what to correct",
            id.name
        ),
    };
    Some(Finding::new(Rule::SharedFilesChanged, folder, message, help).for_version(id))
}
