//! Changes to working folders that look as if they took a version back, and don't.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::Arc,
};

use crate::{
    admission::Survey,
    domain::{Finding, Rule, State, Version},
    history::{Landing, TypeHistory},
};

/// The published versions that the change goes back on. With `all`, earlier reverts too.
pub(super) fn findings(before: &Survey<'_>, after: &Survey<'_>, all: bool) -> Vec<Finding> {
    // A folder whose manifest can't be read is still there, and has a finding of its own.
    let faults = after.timeline.findings();
    let broken: BTreeSet<&str> = (faults.iter())
        .map(|it| it.path.rsplit_once('/').map_or("", |(folder, _)| folder))
        .collect();
    let mut findings = Vec::new();
    for (name, is) in &after.timeline.types {
        let was = before.timeline.types.get(name).cloned().unwrap_or_default();
        if Arc::ptr_eq(&was, is) && !all {
            continue;
        }
        let reverted = reverted(after, &was, is, all);
        if reverted.is_empty() {
            findings.extend(deleted(after, &was, is, &broken));
        }
        findings.extend(reverted);
    }
    findings
}

fn yank_command(Landing { id, .. }: &Landing) -> String {
    format!("`charthouse yank {id} --reason TEXT`")
}

/// The versions that a folder published after the lower number that it goes back to.
fn reverted(after: &Survey<'_>, was: &TypeHistory, is: &TypeHistory, all: bool) -> Vec<Finding> {
    let held: BTreeMap<&String, &Version> = (was.working_folders())
        .map(|(path, version, _)| (path, version))
        .collect();
    let holds: BTreeSet<&Version> = is.working_folders().map(|(_, it, _)| it).collect();
    let mut findings = Vec::new();
    for (path, version, _) in is.working_folders() {
        let previous = held.get(path).copied();
        let goes_back = was.landed.contains_key(version) && previous.is_some_and(|it| it > version);
        let Some(restored) = is.landed.get(version).filter(|_| goes_back || all) else {
            continue;
        };
        let is_left_behind = |it: &&Arc<Landing>| {
            let is_of_this_folder = it.origin.folder == *path && it.seq > restored.seq
                || previous == Some(&it.id.version);
            is_of_this_folder
                && it.origin.is_working
                // No range of releases would go on choosing a prerelease.
                && !it.id.version.is_prerelease()
                && !holds.contains(&it.id.version)
                && after.state(it) == State::Published
        };
        let higher = is
            .landed
            .range((Bound::Excluded(version), Bound::Unbounded));
        findings.extend(higher.map(|(_, it)| it).filter(is_left_behind).map(|it| {
            let message = format!(
                "this folder goes back to {version}, but a revert unpublishes nothing: {} would stay published",
                it.id
            );
            let help = format!(
                "run {} too, or give the reverted content the number {}",
                yank_command(it),
                is.next_free(&it.id.version)
            );
            Finding::new(Rule::VersionReverted, path, message, help).about(&it.id)
        }));
    }
    findings
}

/// The finding for a type's highest version, if the last working folder that had it goes.
fn deleted(
    after: &Survey<'_>,
    was: &TypeHistory,
    is: &TypeHistory,
    broken: &BTreeSet<&str>,
) -> Option<Finding> {
    let (highest, landing) = is.landed.last_key_value()?;
    let (path, ..) = was.working_folders().find(|(_, it, _)| *it == highest)?;
    let is_kept = is.working_folders().any(|(_, it, _)| it == highest)
        || !landing.origin.is_working
        || is.folders().any(|(_, node)| node == landing.node)
        || broken.contains(path.as_str());
    if is_kept || is.notes.deprecated.is_some() || after.state(landing) != State::Published {
        return None;
    }
    let id = &landing.id;
    let message = format!(
        "no folder would hold {id} any more, but that unpublishes nothing: it would still be served"
    );
    let help = format!(
        "if it is bad, run {}; if the type is retired, set `deprecated` in types/{}/type.yaml",
        yank_command(landing),
        id.name
    );
    Some(Finding::new(Rule::FolderDeleted, path, message, help).about(id))
}
