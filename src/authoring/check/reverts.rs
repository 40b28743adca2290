//! Detects changes to working folders that appear to withdraw a version but leave it published.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::Arc,
};

use charthouse_core::{Finding, Rule, State, Version};

use crate::registry::{
    admission::LazyRegistry,
    history::{CommittedVersion, TypeHistory},
};

/// Reports published versions that the change reverts or whose folder it deletes. With `all`, also
/// reports earlier reverts.
pub(super) fn findings(
    before: &LazyRegistry<'_>,
    after: &LazyRegistry<'_>,
    all: bool,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, new_history) in &after.timeline.types {
        let old_history = before.timeline.types.get(name).cloned().unwrap_or_default();
        if Arc::ptr_eq(&old_history, new_history) && !all {
            continue;
        }
        let reverted = reverted(after, &old_history, new_history, all);
        if reverted.is_empty() {
            findings.extend(deleted(after, &old_history, new_history));
        }
        findings.extend(reverted);
    }
    findings
}

fn yank_command(CommittedVersion { id, .. }: &CommittedVersion) -> String {
    format!("`charthouse yank {id} --reason TEXT`")
}

/// Reports the versions that a folder published after the lower version that it is reverted to.
fn reverted(
    after: &LazyRegistry<'_>,
    old_history: &TypeHistory,
    new_history: &TypeHistory,
    all: bool,
) -> Vec<Finding> {
    let old_versions: BTreeMap<&String, &Version> = (old_history.working_folders())
        .map(|(path, version, _)| (path, version))
        .collect();
    let new_versions: BTreeSet<&Version> = new_history
        .working_folders()
        .map(|(_, version, _)| version)
        .collect();
    let mut findings = Vec::new();
    for (path, version, _) in new_history.working_folders() {
        let previous = old_versions.get(path).copied();
        let is_reverted = old_history.versions.contains_key(version)
            && previous.is_some_and(|previous| previous > version);
        let Some(restored) = new_history
            .versions
            .get(version)
            .filter(|_| is_reverted || all)
        else {
            continue;
        };
        let stays_published = |later: &&Arc<CommittedVersion>| {
            let is_of_this_folder = later.origin.folder == *path
                && later.commit_index > restored.commit_index
                || previous == Some(&later.id.version);
            is_of_this_folder
                && later.origin.is_working
                // Ranges of releases never select a prerelease, so it can stay published.
                && !later.id.version.is_prerelease()
                && !new_versions.contains(&later.id.version)
                && after.state(later) == State::Published
        };
        let higher = new_history
            .versions
            .range((Bound::Excluded(version), Bound::Unbounded));
        findings.extend(higher.map(|(_, committed)| committed).filter(stays_published).map(|later| {
            let message = format!(
                "this folder is reverted to {version}, but a revert does not unpublish a version: {} would stay published",
                later.id
            );
            let help = format!(
                "run {} too, or give the reverted content the number {}",
                yank_command(later),
                new_history.next_free(&later.id.version)
            );
            Finding::new(Rule::VersionReverted, path, message, help).for_version(&later.id)
        }));
    }
    findings
}

/// Reports a type's highest version if the change deletes the last working folder that contains it.
fn deleted(
    after: &LazyRegistry<'_>,
    old_history: &TypeHistory,
    new_history: &TypeHistory,
) -> Option<Finding> {
    let (highest, committed) = new_history.versions.last_key_value()?;
    let (path, ..) = old_history
        .working_folders()
        .find(|(_, version, _)| *version == highest)?;
    let is_kept = new_history
        .working_folders()
        .any(|(_, version, _)| version == highest)
        || !committed.origin.is_working
        || new_history
            .folders()
            .any(|(_, node)| node == committed.node)
        // Such a folder has not been deleted, and is reported separately.
        || after.timeline.has_invalid_manifest(path);
    if is_kept
        || new_history.config.deprecated.is_some()
        || after.state(committed) != State::Published
    {
        return None;
    }
    let id = &committed.id;
    let message = format!(
        "no folder would contain {id} any more, but deleting a folder does not unpublish a version: it would still be served"
    );
    let help = format!(
        "to withdraw the version, run {}; if the type is retired, set `deprecated` in types/{}/type.yaml",
        yank_command(committed),
        id.name
    );
    Some(Finding::new(Rule::FolderDeleted, path, message, help).for_version(id))
}
