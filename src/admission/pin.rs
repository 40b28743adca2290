//! Pinning a chart's dependency for good, from git alone.

use std::collections::BTreeSet;

use super::embed::Obstacle;
use crate::{
    domain::{Dependency, Finding, Range, Rule, State, Version, selection, suggest},
    history::{Landing, Timeline, TypeHistory, Vendor, Vendored},
    package::Requirement,
};

pub(super) enum Pin<'a> {
    Registry(&'a Landing),
    Vendor(&'a Vendored),
}

/// What `requirement` of `parent` means. Those in `taken_along` count as removed, though no
/// `type.yaml` lists them.
///
/// A later commit may vendor a chart, or take its repository into `urls`. Whichever could first meet
/// the requirement goes on meeting it, so nothing that is added ever changes a pin.
pub(super) fn pin<'a>(
    timeline: &'a Timeline,
    parent: &Landing,
    requirement: &Requirement,
    taken_along: &BTreeSet<&Version>,
) -> Result<Pin<'a>, Box<Obstacle>> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    let missing = |(reason, help)| {
        let path = vec![format!("{name} {range}")];
        Box::new(Obstacle {
            rule: Rule::DependencyMissing,
            path,
            reason,
            help,
            needs_vendoring: false,
        })
    };
    let vendored = in_vendor(&timeline.vendor, parent, requirement);
    let Some(since) = timeline.covered_since(repository) else {
        return vendored.map(Pin::Vendor).ok_or_else(|| {
            let mut obstacle = missing(not_vendored(&timeline.vendor, requirement));
            obstacle.needs_vendoring = !repository.starts_with("file://");
            obstacle
        });
    };
    if let Some(gap) = timeline.gap_by(parent.seq) {
        let Finding { rule, help, .. } = *gap.finding("");
        return Err(Box::new(Obstacle {
            rule,
            path: vec![format!("{name} {range}")],
            reason: format!("the versions that had landed by then are not all known, since {gap}"),
            help,
            needs_vendoring: false,
        }));
    }
    match (
        in_registry(timeline, parent, requirement, taken_along),
        vendored,
    ) {
        (Ok(_), Some(vendored)) if vendored.seq.max(parent.seq) < since => {
            Ok(Pin::Vendor(vendored))
        }
        (Ok(landing), _) => Ok(Pin::Registry(landing)),
        (Err(_), Some(vendored)) => Ok(Pin::Vendor(vendored)),
        (Err(words), None) => Err(missing(words)),
    }
}

/// Only a locked or an exact version may be met by a later commit.
fn in_vendor<'a>(
    vendor: &'a Vendor,
    parent: &Landing,
    requirement: &Requirement,
) -> Option<&'a Vendored> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    let mut descending = vendor.versions(repository, name).rev();
    match requirement.locked.as_ref().or(range.exact()) {
        Some(version) => descending.find(|it| it.version == *version),
        None => descending.find(|it| it.seq <= parent.seq && range.matches(&it.version)),
    }
}

/// The version among those that had landed by then, or else the reason and the help.
fn in_registry<'a>(
    timeline: &'a Timeline,
    parent: &Landing,
    requirement: &Requirement,
    taken_along: &BTreeSet<&Version>,
) -> Result<&'a Landing, (String, String)> {
    let Dependency { name, range, .. } = &requirement.dependency;
    let by_then =
        |landing: &Landing| landing.seq <= parent.seq && landing.known_at <= parent.known_at;
    let existed = |history: &TypeHistory| history.landed.values().any(|it| by_then(it));
    let known = timeline.types.get_key_value(name.as_str());
    let Some((name, history)) = known.filter(|(_, it)| existed(it)) else {
        let others = timeline.types.iter().filter(|(_, it)| existed(it));
        let help = match suggest::nearest(name, others.map(|(name, _)| name.as_str())) {
            Some(nearest) => format!("did you mean {nearest}?"),
            None => format!("add {name} first, or in the same commit"),
        };
        return Err((
            format!("this registry had no {name} when {} landed", parent.id),
            help,
        ));
    };
    let state = |version| match taken_along.contains(version) {
        true => State::Removed,
        false => history.state_at(version, parent.seq),
    };
    let candidates = (history.landed.iter())
        .filter(|(_, landing)| by_then(landing))
        .map(|(version, landing)| (version, state(version), &**landing));
    let wanted = requirement
        .locked
        .as_ref()
        .map_or_else(|| range.clone(), Range::exactly);
    selection::select(&wanted, candidates).map_err(|miss| {
        let (whose, help) = match requirement.locked {
            Some(_) => (
                "going by the lock file, ",
                "update the lock file, or add that version first",
            ),
            None => ("", "change the range, or add a version that is in it first"),
        };
        let explanation = miss.explain(name, &wanted);
        (
            format!("{whose}as of that commit {explanation}"),
            help.to_owned(),
        )
    })
}

/// The reason and the help for a dependency on another repository that `vendor/` does not meet.
fn not_vendored(vendor: &Vendor, requirement: &Requirement) -> (String, String) {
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
        .map(|it| &it.version)
        .collect();
    let lack = match (exact, others.is_empty()) {
        (Some(version), true) => format!("there is no {}", Vendor::path(repository, name, version)),
        (Some(version), false) => format!(
            "vendor/ has {} but not {version}",
            selection::some_of(others.iter())
        ),
        (None, true) => "vendor/ has no version of it".to_owned(),
        (None, false) => format!(
            "none that vendor/ had by then is in range (it has {})",
            selection::some_of(others.iter())
        ),
    };
    let vendoring = match exact {
        Some(_) => "run `charthouse vendor`, with --history for a version that has landed",
        None => {
            "run `charthouse vendor` before the version lands, since a range without a lock can't be met later"
        }
    };
    let setting = match repository
        .strip_prefix('@')
        .or_else(|| repository.strip_prefix("alias:"))
    {
        Some(alias) => format!("set `name: {alias}`"),
        None => "add it to `urls`".to_owned(),
    };
    (
        format!("{repository} is not this registry, and {lack}"),
        format!("{vendoring}; or, if it is this registry, {setting} in charthouse.yaml"),
    )
}
