//! Audits a data folder or a server by comparing what it has published against a fresh index of
//! git.

mod inventory;
mod report;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use charthouse_core::{State, VersionId};

pub(crate) use self::{inventory::AuditTarget, report::AuditReport};
use self::{
    inventory::{Inventory, VersionMap, versions_of},
    report::{AuditFinding, AuditFindingKind, VersionFacts},
};
use crate::{
    registry::{
        history::Source,
        indexer::{Indexer, Retention},
        store::{Store, WhenBusy},
    },
    sys::disk::TempFolder,
};

/// Compares `inventory` against a fresh index of `source`. The source is read after the inventory,
/// so it can't be the older of the two.
pub(crate) fn audit(mut inventory: Inventory, source: Source) -> Result<AuditReport> {
    let mut head = source.head()?;
    let source_commit = head
        .commit
        .context("the source has no commit on that branch")?;
    let behind = inventory
        .commit
        .map(|commit| head.objects.first_parent_distance(head.commit, commit))
        .transpose()?
        .flatten();

    let temporary = TempFolder::new()?;
    let store = Store::open(temporary.path(), WhenBusy::Fail)?;
    let mut indexer = Indexer::new(source, store, Retention::Cache);
    let mut rebuild = |commit| {
        head.commit = commit;
        indexer.snapshot_at(&head)
    };
    let at_inventory_commit = versions_of(&*rebuild(
        behind.and(inventory.commit).or(Some(source_commit)),
    )?);
    let at_head = rebuild(Some(source_commit))?;

    let mut findings = std::mem::take(&mut inventory.findings);
    findings.extend(compare(
        &inventory,
        behind.is_some(),
        &at_inventory_commit,
        &versions_of(&at_head),
    ));
    findings.extend(at_head.settings_errors().map(|error| AuditFinding {
        name: error.name.clone(),
        ..AuditFinding::new(
            AuditFindingKind::Settings,
            format!("{}: {}", error.location(), error.message),
            &error.help,
        )
    }));
    let mut notes = std::mem::take(&mut inventory.notes);
    match (inventory.commit, behind) {
        (Some(commit), Some(count @ 1..)) => notes.push(format!(
            "the registry is at commit {commit:.12}, {count} behind the source, so it was compared against that commit"
        )),
        (Some(commit), None) => notes.push(format!(
            "the registry is at commit {commit:.12}, which is not in the source's first-parent history; either history was rewritten, or the source is out of date or is a different repository"
        )),
        _ => {}
    }
    if inventory.is_rewritten {
        notes.push("the registry reports that history was rewritten".to_owned());
    }
    Ok(AuditReport {
        ok: findings.is_empty(),
        commit: inventory.commit,
        source_commit,
        behind,
        rewritten: inventory.is_rewritten,
        versions: inventory.versions.len(),
        archives: inventory
            .versions
            .values()
            .filter_map(|facts| facts.sha256)
            .count(),
        findings,
        notes,
    })
}

/// Compares each version against git. A version may match either the inventory's commit or the head
/// commit, since a sync may have been running while the inventory was read.
fn compare(
    inventory: &Inventory,
    is_on_branch: bool,
    at_inventory_commit: &VersionMap,
    at_head: &VersionMap,
) -> Vec<AuditFinding> {
    let comparable = |facts: Option<&VersionFacts>| match facts.copied()? {
        facts if inventory.is_state_file_missing && facts.state == State::Withheld => None,
        facts if inventory.is_state_file_missing && facts.state == State::Yanked => {
            Some(VersionFacts {
                state: State::Published,
                ..facts
            })
        }
        facts => Some(facts),
    };
    let default_help = match (inventory.is_rewritten, is_on_branch) {
        (true, _) => {
            "history was rewritten, so git can't confirm this version; keep backups, and give new replicas a --peer or a copy of this data folder"
        }
        (false, false) => {
            "check the source and --branch, and fetch; if history was rewritten, keep backups, and give new replicas a --peer or a copy of this data folder"
        }
        (false, true) => {
            "check the source's folder, and that the server runs this release of Charthouse; if both are right, replace the data folder with a copy from a healthy replica"
        }
    };
    let ids: BTreeSet<_> = inventory
        .versions
        .keys()
        .chain(at_inventory_commit.keys())
        .collect();
    let mut findings = Vec::new();
    for id in ids {
        let (found, latest) = (
            inventory.versions.get(id).copied(),
            comparable(at_head.get(id)),
        );
        let expected = if found == latest {
            latest
        } else {
            comparable(at_inventory_commit.get(id))
        };
        findings.extend(
            compare_version(id, found, expected, default_help)
                .map(|finding| finding.for_version(id, found, expected)),
        );
        if let Some(reason) = inventory.damaged.get(id) {
            let help = match found.and_then(|facts| facts.sha256)
                == latest.and_then(|facts| facts.sha256)
            {
                true if inventory.is_from_server => {
                    "request the archive from the server and then trigger a sync, which rebuilds it from git; also check any proxy in between"
                }
                true => {
                    "request the archive from a server that uses this folder, and then trigger a sync, which rebuilds it from git"
                }
                false => {
                    "the archive can no longer be rebuilt from git; copy the file from a replica or a backup"
                }
            };
            let finding =
                AuditFinding::new(AuditFindingKind::Damaged, format!("{id}: {reason}"), help);
            findings.push(finding.for_version(id, found, expected));
        }
    }
    findings
}

fn compare_version(
    id: &VersionId,
    found: Option<VersionFacts>,
    expected: Option<VersionFacts>,
    default_help: &str,
) -> Option<AuditFinding> {
    let (kind, message) = match (found, expected) {
        (None, None) => return None,
        (None, Some(git)) => {
            let message = format!("{id} is missing, but is {} in git", git.state);
            let help = "check the source; then stop the server, delete `state.json`, and start it, so that it reads the whole history again";
            return Some(AuditFinding::new(AuditFindingKind::Missing, message, help));
        }
        (Some(actual), None) => (
            AuditFindingKind::Extra,
            format!("{id} is {}, but is not in git", actual.state),
        ),
        (Some(actual), Some(git)) if actual == git => return None,
        (Some(actual), Some(git)) => {
            let pairs = [
                ("digest", actual.digest, git.digest),
                ("archive SHA-256", actual.sha256, git.sha256),
            ];
            let hashes = pairs.into_iter().find_map(|(what, actual_hash, git_hash)| {
                let (actual_hash, git_hash) = actual_hash.zip(git_hash).filter(|(a, b)| a != b)?;
                Some(format!(
                    "{id} has the {what} {actual_hash:.12}, but git gives {git_hash:.12}"
                ))
            });
            let states = || format!("{id} is {}, but is {} in git", actual.state, git.state);
            (AuditFindingKind::Differing, hashes.unwrap_or_else(states))
        }
    };
    let is_removed =
        |facts: Option<VersionFacts>| facts.is_some_and(|facts| facts.state == State::Removed);
    let help = if is_removed(found) {
        format!(
            "list it under `removed` in types/{}/type.yaml, so that new replicas remove it too",
            id.name
        )
    } else if is_removed(expected) {
        "trigger a sync on the server, which removes it".to_owned()
    } else {
        default_help.to_owned()
    };
    Some(AuditFinding::new(kind, message, help))
}
