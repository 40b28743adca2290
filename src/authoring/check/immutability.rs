//! Checks that a change does not modify or delete a committed version.

use std::{cell::LazyCell, collections::HashMap, sync::Arc};

use anyhow::Result;
use charthouse_core::{Finding, ObjectId, Position, Rule, State};
use charthouse_syntax::text::Locator;

use crate::registry::{
    admission::LazyRegistry,
    history::{CommittedVersion, Edit, Objects, TreeNode, TypeHistory},
};

/// Reports the committed versions whose folders the change modifies. With `all`, also reports
/// folders that were modified earlier.
pub(super) fn findings(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    all: bool,
) -> Result<Vec<Finding>> {
    let mut findings = changed_versions(before, after, all && is_same_history(before, after))?;
    if all && !is_same_history(before, after) {
        findings.extend(changed_versions(after, after, all)?);
    }
    Ok(findings)
}

fn is_same_history(before: &LazyRegistry<'_>, after: &LazyRegistry<'_>) -> bool {
    before.timeline.start == after.timeline.start
}

fn changed_versions(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    all: bool,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (name, old_history) in &before.timeline.types {
        let new_history = after.timeline.types.get(name).cloned().unwrap_or_default();
        if Arc::ptr_eq(old_history, &new_history) && !all {
            continue;
        }
        let added = LazyCell::new(|| added_folders(old_history, &new_history));
        for committed in old_history
            .versions
            .values()
            .filter(|committed| !committed.origin.is_working)
        {
            let (old_node, new_node) = (
                old_history.folder(&committed.origin.folder),
                new_history.folder(&committed.origin.folder),
            );
            let current = new_history.versions.get(&committed.id.version);
            // Whether an import may replace the version is reported separately.
            if current.is_some_and(|current| {
                current.replaced_by_import().is_some() && current.origin != committed.origin
            }) {
                continue;
            }
            let is_intact = new_node == Some(committed.node);
            if (is_intact && old_node.is_some()) || (new_node == old_node && !all) {
                continue;
            }
            let state = match after.timeline.version(&committed.id) {
                Some(current) if is_same_history(before, after) => after.state(current),
                _ if new_history.removed.contains_key(&committed.id.version) => State::Removed,
                _ => before.state(committed),
            };
            // Nobody has received a withheld version, so a restart of history is allowed to fix it.
            if state == State::Withheld && !is_same_history(before, after) {
                continue;
            }
            findings.extend(match new_node {
                None if matches!(state, State::Withheld | State::Removed) => None,
                None => Some(deleted(committed, added.get(&committed.node.id).copied())),
                Some(_) if is_intact => restored_without_effect(committed, state, &new_history),
                Some(_) if state == State::Removed && new_node == old_node => None,
                Some(new_node) => Some(mutated(
                    after.objects,
                    committed,
                    state,
                    &new_history,
                    old_node,
                    new_node,
                )?),
            });
        }
    }
    Ok(findings)
}

/// Maps the tree id of each folder that a type gains to the first path that has that tree.
fn added_folders<'a>(
    old_history: &TypeHistory,
    new_history: &'a TypeHistory,
) -> HashMap<ObjectId, &'a String> {
    let mut added = HashMap::new();
    for (path, node) in new_history
        .folders()
        .filter(|(path, _)| old_history.folder(path).is_none())
    {
        added.entry(node.id).or_insert(path);
    }
    added
}

fn deleted(committed: &CommittedVersion, moved_to: Option<&String>) -> Finding {
    let CommittedVersion { id, origin, .. } = committed;
    let (message, instead) = match moved_to {
        Some(path) => (
            format!("{id} is published, and its folder would be renamed to {path}"),
            "copy the folder".to_owned(),
        ),
        None => (
            format!("{id} is published, and its folder would be deleted"),
            format!("run `charthouse yank {}:={}`", id.name, id.version),
        ),
    };
    let help = format!(
        "{instead} instead, and restore the folder as it was in commit {:.12}",
        origin.commit
    );
    Finding::new(Rule::VersionDeleted, &origin.folder, message, help).for_version(id)
}

/// Reports a restored folder of a withheld or removed version. Restoring the folder of a published
/// version repairs it, but restoring any other version's folder does not publish it.
fn restored_without_effect(
    committed: &CommittedVersion,
    state: State,
    new_history: &TypeHistory,
) -> Option<Finding> {
    let CommittedVersion { id, origin, .. } = committed;
    let state_name = match state {
        State::Withheld => "withheld",
        State::Removed => "removed",
        _ => return None,
    };
    let message = format!(
        "{id} would be added again, but its number is already used, so it stays {state_name}"
    );
    let help = format!(
        "publish the fix as {}, and delete this folder",
        new_history.next_free(&id.version)
    );
    Some(Finding::new(Rule::VersionMutated, &origin.folder, message, help).for_version(id))
}

fn mutated(
    objects: &Objects,
    committed: &CommittedVersion,
    state: State,
    new_history: &TypeHistory,
    old_node: Option<TreeNode>,
    new_node: TreeNode,
) -> Result<Finding> {
    let CommittedVersion { id, origin, .. } = committed;
    let edits = objects.edits(Some(committed.node), Some(new_node))?;
    let action = match old_node {
        None => "this change adds it again with different content",
        Some(old_node) => describe_modification(old_node != new_node),
    };
    let message = format!(
        "{}, but {action}: {edits}",
        describe_existing(committed, state)
    );
    let cleanup = match state {
        State::Withheld | State::Removed => "delete this folder",
        _ => "undo the changes to this folder",
    };
    let help = format!(
        "copy it to {}, and {cleanup}",
        new_history.next_free(&id.version)
    );
    let first_edit = edits.files.iter().find(|edit| edit.new.is_some());
    let finding = Finding::new(
        Rule::VersionMutated,
        first_edit.map_or("", |edit| &edit.path),
        message,
        help,
    );
    Ok(finding
        .at(first_edit.and_then(|edit| first_difference(objects, edit)))
        .with_path_prefix(&origin.folder)
        .for_version(id))
}

/// Says that a version already exists, and since which commit.
pub(super) fn describe_existing(committed: &CommittedVersion, state: State) -> String {
    let CommittedVersion { id, origin, .. } = committed;
    let status = match state {
        State::Published | State::Yanked => "published",
        State::Withheld | State::Removed => "committed",
    };
    format!("{id} is already {status} (commit {:.12})", origin.commit)
}

/// Says what modified a folder. With `--all`, that may have happened before the change.
pub(super) fn describe_modification(is_in_change: bool) -> &'static str {
    match is_in_change {
        true => "this change modifies it",
        false => "its folder has been modified",
    }
}

pub(super) fn first_difference(objects: &Objects, edit: &Edit) -> Option<Position> {
    let read = |node: Option<TreeNode>| {
        objects
            .blob(node.filter(|node| node.mode.is_file())?.id)
            .ok()
    };
    let (old, new) = (read(edit.old)?, read(edit.new)?);
    let (old, new) = (old.bytes(), new.bytes());
    let common_length = old
        .iter()
        .zip(new)
        .take_while(|(a, b)| a == b)
        .count()
        .min(new.len().saturating_sub(1));
    (old != new && !new.contains(&0)).then(|| Position {
        line: Locator::new(new).locate(common_length).line,
        column: 1,
    })
}
