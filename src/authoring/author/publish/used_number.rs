//! Decides whether a package is the version that already has its number.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use charthouse_core::{
    Files, Finding, PackagePath, Rule, State, Version, selection::abbreviate_list,
};

use super::{removed::is_removed, subcharts::Embedder};
use crate::{
    authoring::author::{
        Workspace,
        add::{IncomingPackage, is_for_checks},
        lock,
    },
    package::{Package, strip_subchart_prefix},
    registry::history::TYPES_FOLDER,
};

/// How a package relates to the version that has its number.
pub(super) enum UsedNumber {
    /// The version has the same content. The notes say what is not quite the same.
    Same {
        notes: Vec<String>,
    },
    Conflict(Box<Finding>),
}

/// Compares `package` with the version that has its number, or returns `None` if the number is
/// free.
///
/// Archives are compared by the files in them, because packing a chart twice gives different bytes.
/// A dependency that `package` names without containing it matches whichever copy was embedded.
pub(super) fn compare(
    workspace: &Workspace,
    package: &IncomingPackage,
    embedder: &Embedder<'_>,
) -> Result<Option<UsedNumber>> {
    let id = &package.id;
    let Some(history) = workspace.history(&id.name) else {
        return Ok(None);
    };
    let (registry, committed) = (workspace.registry(), workspace.timeline.version(id));
    let conflict = |rule, message: String| {
        let path = committed.map_or_else(
            || format!("{TYPES_FOLDER}/{}", id.name),
            |committed| committed.origin.folder.clone(),
        );
        let help = format!("publish it as {}", history.next_free(&id.version));
        let finding = Finding::new(rule, path, message, help).for_version(id);
        let finding = finding.with_path_prefix(workspace.timeline.root());
        Ok(Some(UsedNumber::Conflict(finding.into())))
    };
    let state = committed.map(|committed| registry.state(committed));
    if is_removed(workspace, id) {
        let message = format!("{id} was removed, and its number can't be used again");
        return conflict(Rule::VersionReused, message);
    }
    let Some(committed) = committed else {
        return Ok(None);
    };
    let (admission, commit) = (
        registry.admission_result(committed),
        committed.origin.commit,
    );
    workspace.objects.ensure_fetched()?;
    let Some(contents) = &admission.contents else {
        let message = format!(
            "{} is already committed (commit {commit:.12}) but withheld, and its number can't be used again",
            committed.id
        );
        return conflict(Rule::VersionMutated, message);
    };
    let published = match &admission.imported {
        Some(_) => {
            embedder
                .read(&workspace.committed_content(committed)?)?
                .files
        }
        None => Files::clone(&contents.files),
    };
    let new = embedder.read(&package.content)?;
    // An archive leaves the examples and test cases of a working folder in place.
    let is_kept = |path: &str| {
        package.is_archive
            && committed.origin.is_working
            && is_for_checks(path)
            && !new.files.contains_key(path)
    };
    let (exempt, changed): (Vec<_>, Vec<_>) = (changed_paths(&published, &new).into_iter())
        .filter(|path| !is_kept(path))
        .partition(|path| {
            committed.origin.is_working && workspace.timeline.settings.is_exempt(path)
        });
    if !changed.is_empty() {
        let message = format!(
            "{} is already published (commit {commit:.12}) with different content: {}",
            committed.id,
            abbreviate_list(changed.iter())
        );
        return conflict(Rule::VersionMutated, message);
    }

    let mut notes = Vec::new();
    if !exempt.is_empty() {
        notes.push(format!(
            "The changes to {} are exempt, and will be published with the next version.",
            abbreviate_list(exempt.iter())
        ));
    }
    if let Some(signed) = &package.signed
        && !(admission.imported.as_ref()).is_some_and(|old| {
            old.provenance.is_some()
                && signed
                    .values()
                    .any(|new| new.bytes() == old.archive.bytes())
        })
    {
        notes.push(format!(
            "{id} keeps the archive that it was first published with, so this signature is not used."
        ));
    }
    if state == Some(State::Yanked) {
        notes.push(format!("{id} is yanked, and stays so."));
    }
    Ok(Some(UsedNumber::Same { notes }))
}

fn changed_paths<'a>(published: &'a Files, new: &'a Package) -> BTreeSet<&'a PackagePath> {
    let is_in_missing_dependency = |path: &str| {
        new.requirements.iter().any(|requirement| {
            let version = (requirement.embed_in.as_deref())
                .and_then(|parent| path.strip_prefix(parent))
                .and_then(|rest| rest.strip_prefix(&requirement.dependency.name))
                .and_then(|rest| Some(rest.strip_prefix('-')?.split_once('/')?.0));
            version.is_some_and(|version| Version::parse_loosely(version).is_ok())
        })
    };
    let paths = published.keys().chain(new.files.keys());
    paths
        .filter(|path| match (published.get(*path), new.files.get(*path)) {
            (Some(old), Some(new)) => !is_same_file(path, old.bytes(), new.bytes()),
            (Some(_), None) => !is_in_missing_dependency(path),
            (None, _) => true,
        })
        .collect()
}

/// A job that builds its dependencies writes the time into the lock file, so that line is ignored.
fn is_same_file(path: &str, old: &[u8], new: &[u8]) -> bool {
    let is_kept = |line: &&[u8]| !line.starts_with(b"generated:");
    let is_lock = lock::FILES.contains(&strip_subchart_prefix(path));
    old == new || (is_lock && old.lines().filter(is_kept).eq(new.lines().filter(is_kept)))
}
