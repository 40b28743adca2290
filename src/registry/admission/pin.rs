//! Pins a chart's dependency to one version permanently, using only what is in git.

use std::collections::BTreeSet;

use charthouse_core::{Dependency, Finding, Range, Rule, State, Version, selection, suggest};

use super::error::EmbedError;
use crate::{
    package::Requirement,
    registry::history::{CommittedVersion, Timeline, TypeHistory, VendorIndex, VendoredChart},
};

pub(super) enum Pin<'a> {
    Registry(&'a CommittedVersion),
    Vendor(&'a VendoredChart),
}

/// Returns the version that satisfies `requirement` of `parent`. The versions in
/// `indirectly_removed` count as removed, although no `type.yaml` lists them.
///
/// A later commit may vendor the chart, or add its repository to `urls`. Whichever source could
/// satisfy the requirement first keeps satisfying it, so no later addition changes a pin.
pub(super) fn pin<'a>(
    timeline: &'a Timeline,
    parent: &CommittedVersion,
    requirement: &Requirement,
    indirectly_removed: &BTreeSet<&Version>,
) -> Result<Pin<'a>, Box<EmbedError>> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    let missing = |(reason, help)| {
        let path = vec![format!("{name} {range}")];
        Box::new(EmbedError {
            rule: Rule::DependencyMissing,
            path,
            reason,
            help,
            needs_vendoring: false,
        })
    };
    let vendored = find_in_vendor(&timeline.vendor, parent, requirement);
    let Some(since) = timeline.own_repository_since(repository) else {
        return vendored.map(Pin::Vendor).ok_or_else(|| {
            let mut error = missing(explain_not_vendored(&timeline.vendor, requirement));
            error.needs_vendoring = !repository.starts_with("file://");
            error
        });
    };
    if let Some(gap) = timeline.gap_up_to(parent.commit_index) {
        let Finding { rule, help, .. } = *gap.finding("");
        return Err(Box::new(EmbedError {
            rule,
            path: vec![format!("{name} {range}")],
            reason: format!(
                "the versions that had been committed by then are not all known, since {gap}"
            ),
            help,
            needs_vendoring: false,
        }));
    }
    match (
        find_in_registry(timeline, parent, requirement, indirectly_removed),
        vendored,
    ) {
        (Ok(_), Some(vendored)) if vendored.commit_index.max(parent.commit_index) < since => {
            Ok(Pin::Vendor(vendored))
        }
        (Ok(committed), _) => Ok(Pin::Registry(committed)),
        (Err(_), Some(vendored)) => Ok(Pin::Vendor(vendored)),
        (Err(explanation), None) => Err(missing(explanation)),
    }
}

/// Finds the vendored chart that satisfies `requirement`. Only a locked or exact version may be
/// satisfied by a later commit.
fn find_in_vendor<'a>(
    vendor: &'a VendorIndex,
    parent: &CommittedVersion,
    requirement: &Requirement,
) -> Option<&'a VendoredChart> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    let mut descending = vendor.versions(repository, name).rev();
    match requirement.locked.as_ref().or(range.exact()) {
        Some(version) => descending.find(|chart| chart.version == *version),
        None => descending.find(|chart| {
            chart.commit_index <= parent.commit_index && range.matches(&chart.version)
        }),
    }
}

/// Selects among the versions that had been committed when `parent` was. The error holds the reason
/// and the help.
fn find_in_registry<'a>(
    timeline: &'a Timeline,
    parent: &CommittedVersion,
    requirement: &Requirement,
    indirectly_removed: &BTreeSet<&Version>,
) -> Result<&'a CommittedVersion, (String, String)> {
    let Dependency { name, range, .. } = &requirement.dependency;
    let was_available = |committed: &CommittedVersion| {
        committed.commit_index <= parent.commit_index
            && committed.visible_from <= parent.visible_from
    };
    let existed = |history: &TypeHistory| {
        history
            .versions
            .values()
            .any(|committed| was_available(committed))
    };
    let known = timeline.types.get_key_value(name.as_str());
    let Some((name, history)) = known.filter(|(_, history)| existed(history)) else {
        let others = timeline
            .types
            .iter()
            .filter(|(_, history)| existed(history));
        let help = match suggest::nearest(name, others.map(|(name, _)| name.as_str())) {
            Some(nearest) => format!("did you mean {nearest}?"),
            None => format!("add {name} first, or in the same commit"),
        };
        return Err((
            format!(
                "this registry had no {name} when {} was committed",
                parent.id
            ),
            help,
        ));
    };
    let state = |version| match indirectly_removed.contains(version) {
        true => State::Removed,
        false => history.state_at(version, parent.commit_index),
    };
    let candidates = (history.versions.iter())
        .filter(|(_, committed)| was_available(committed))
        .map(|(version, committed)| (version, state(version), &**committed));
    let wanted = requirement
        .locked
        .as_ref()
        .map_or_else(|| range.clone(), Range::exactly);
    selection::select(&wanted, candidates).map_err(|miss| {
        let (prefix, help) = match requirement.locked {
            Some(_) => (
                "according to the lock file, ",
                "update the lock file, or add that version first",
            ),
            None => ("", "change the range, or add a version that is in it first"),
        };
        let explanation = miss.explain(name, &wanted);
        (
            format!("{prefix}as of that commit {explanation}"),
            help.to_owned(),
        )
    })
}

/// Returns the reason and the help for a dependency on another repository that `vendor/` does not
/// satisfy.
fn explain_not_vendored(vendor: &VendorIndex, requirement: &Requirement) -> (String, String) {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    if repository.starts_with("file://") {
        let help = "point it at a folder of this version that has the chart";
        return (
            format!("{repository} is not a chart in this version"),
            help.to_owned(),
        );
    }
    let exact = requirement.locked.as_ref().or(range.exact());
    let others: Vec<&Version> = vendor
        .versions(repository, name)
        .rev()
        .map(|chart| &chart.version)
        .collect();
    let missing = match (exact, others.is_empty()) {
        (Some(version), true) => format!(
            "there is no {}",
            VendorIndex::path(repository, name, version)
        ),
        (Some(version), false) => format!(
            "vendor/ has {} but not {version}",
            selection::abbreviate_list(others.iter())
        ),
        (None, true) => "vendor/ has no version of it".to_owned(),
        (None, false) => format!(
            "none that vendor/ had by then is in range (it has {})",
            selection::abbreviate_list(others.iter())
        ),
    };
    let vendor_advice = match exact {
        Some(_) => {
            "run `charthouse vendor`, with --history for a version that is already committed"
        }
        None => {
            "run `charthouse vendor` before merging the version, since a range without a lock file can't be satisfied later"
        }
    };
    let settings_advice = match repository
        .strip_prefix('@')
        .or_else(|| repository.strip_prefix("alias:"))
    {
        Some(alias) => format!("set `name: {alias}`"),
        None => "add it to `urls`".to_owned(),
    };
    (
        format!("{repository} is not this registry, and {missing}"),
        format!(
            "{vendor_advice}; or, if it is this registry, {settings_advice} in charthouse.yaml"
        ),
    )
}
