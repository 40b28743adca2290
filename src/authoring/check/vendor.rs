//! Checks the archives that a change vendors or imports.

use std::{collections::BTreeSet, fs, path::Path};

use charthouse_core::{Finding, Rule, State, Version};
use rayon::prelude::*;

use super::Proposal;
use crate::{
    authoring::gitignore,
    package::{self, Requirement},
    registry::{
        admission::LazyRegistry,
        history::{CommittedVersion, TYPES_FOLDER, VendorIndex, VendoredChart},
    },
};

/// Reports each newly vendored archive that can't be used as a dependency. The first archive
/// committed under a name is permanent, so it has to be rejected before the merge.
pub(super) fn invalid_archives(
    proposal: &Proposal,
    after: &LazyRegistry<'_>,
    all: bool,
) -> Vec<Finding> {
    let new = after
        .timeline
        .vendor
        .all()
        .filter(|vendored| all || vendored.commit_index >= proposal.before.commit_count());
    new.filter_map(|vendored| {
        let error = after
            .validator()
            .read_vendored(vendored)
            .findings
            .into_iter()
            .find(Finding::withholds)?;
        let location = if error.path.is_empty() {
            String::new()
        } else {
            format!("{}: ", error.location())
        };
        let message = format!(
            "this archive can't be used as a dependency: {location}{}",
            error.message
        );
        Some(Finding::new(
            Rule::VendorInvalid,
            &vendored.path,
            message,
            "delete it, and depend on another version",
        ))
    })
    .collect()
}

/// Reports the new archives and pins that would be permanent, and that must not be used.
pub(super) fn misplaced(proposal: &Proposal, after: &LazyRegistry<'_>) -> Vec<Finding> {
    let (timeline, first_new) = (after.timeline, proposal.before.commit_count());
    let is_new = |chart: &&VendoredChart| chart.commit_index >= first_new;
    let mut findings = Vec::from_iter(timeline.vendor.pins_without_archive(first_new));
    if !timeline.vendor.all().any(|chart| is_new(&chart)) {
        return findings;
    }
    let versions = Vec::from_iter(timeline.versions());
    let requirements = (versions.into_par_iter())
        .flat_map_iter(|committed| after.requirements_with_folders(committed));
    let named: BTreeSet<(String, String)> = requirements
        .map(|Requirement { dependency, .. }| (dependency.repository, dependency.name))
        .collect();
    for (repository, name) in &named {
        for chart in timeline.vendor.versions(repository, name).filter(is_new) {
            let invalid =
                |message: &str, help| Finding::new(Rule::VendorInvalid, &chart.path, message, help);
            if repository.starts_with("file://") {
                // It would take the place of the folder in versions that are already published.
                let message =
                    "this archive would stand in for the folder that a `file://` dependency names";
                findings.push(invalid(message, "delete it, and commit that folder"));
            } else if timeline.is_removed_at(repository, name, &chart.version) {
                let message = "this is a copy of a version that this registry has removed";
                findings.push(invalid(message, "delete it, and depend on another version"));
            }
        }
    }
    findings
}

/// Reports the needed archives that exist on disk below `root` but that git ignores.
pub(super) fn ignored_archives(
    root: &Path,
    proposal: &Proposal,
    after: &LazyRegistry<'_>,
) -> Vec<Finding> {
    let Ok(root) = root.canonicalize() else {
        return Vec::new();
    };
    let timeline = after.timeline;
    let ignored_in = |top: &str, depth: usize| {
        let mut paths = find_archives(&root, top, depth);
        paths.retain(|path| {
            matches!(proposal.in_result(path), Ok(None)) && gitignore::is_skipped(&root.join(path))
        });
        paths
    };
    let vendored = ignored_in("vendor", usize::MAX);
    let vendored = vendored.iter().filter_map(|path| {
        let (name, version) = parse_archive_path(path, 1)?;
        let needs_archive = |committed: &&CommittedVersion| {
            let is_satisfied = |requirement: &Requirement| {
                let wanted = &requirement.dependency;
                VendorIndex::path(&wanted.repository, &wanted.name, &version) == *path
                    && wanted.range.matches(&version)
                    && requirement
                        .locked
                        .as_ref()
                        .is_none_or(|locked| *locked == version)
            };
            after.requirements(committed).iter().any(is_satisfied)
                && after.state(committed) == State::Withheld
        };
        let dependent = timeline.versions().find(needs_archive)?;
        Some((
            path,
            "vendor",
            format!("{} needs {name} {version}", dependent.id),
        ))
    });
    let imported = ignored_in(TYPES_FOLDER, 2);
    let imported = imported.iter().filter_map(|path| {
        let (name, version) = parse_archive_path(path, 2)?;
        // An archive next to a package's own files is leftover output of `helm package`.
        let has_sibling = |file: &str| root.join(path).with_file_name(file).exists();
        let is_import = package::detect(&name.parse().ok()?, has_sibling).is_none();
        is_import.then(|| (path, TYPES_FOLDER, format!("this is {name}:{version}")))
    });
    let finding = |(path, top, reason): (&String, &str, String)| {
        let message =
            format!("{reason}, but git ignores the archive, so it would not be committed");
        Finding::new(
            Rule::VendorIgnored,
            path,
            message,
            gitignore::unignore_help(top),
        )
    };
    vendored.chain(imported).map(finding).collect()
}

/// Parses the chart name and version from a path that ends in `<name>-<version>.tgz`. The folder
/// `levels_up` levels above the file must be called `<name>`.
fn parse_archive_path(path: &str, levels_up: usize) -> Option<(&str, Version)> {
    let (file, name) = (path.rsplit('/').next()?, path.rsplit('/').nth(levels_up)?);
    let number = file
        .strip_prefix(name)?
        .strip_prefix('-')?
        .strip_suffix(".tgz")?;
    Some((name, Version::parse_loosely(number).ok()?))
}

/// Lists each `.tgz` file at most `depth` folders below `folder`. Paths are relative to `root`.
fn find_archives(root: &Path, folder: &str, depth: usize) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten()
    {
        // A chart's name is always UTF-8, so no version can need any other file.
        let Ok(name) = entry.file_name().into_string() else {
            continue;
        };
        let path = format!("{folder}/{name}");
        match entry.file_type() {
            Ok(file_type) if file_type.is_dir() && depth > 0 => {
                found.extend(find_archives(root, &path, depth - 1))
            }
            Ok(file_type) if file_type.is_file() && path.ends_with(".tgz") => found.push(path),
            _ => {}
        }
    }
    found
}
