//! Pins a chart's dependency to one version permanently, using only what is in git.

use std::collections::BTreeSet;

use charthouse_core::{Dependency, Range, State, Version, VersionId, selection, suggest};

use super::error::PinError;
use crate::{
    package::Requirement,
    registry::history::{
        CommittedVersion, FoundBy, Timeline, TypeHistory, VendorIndex, VendoredChart,
    },
};

/// The version whose dependency is pinned, and its place in history, which decides the candidates.
#[derive(Clone, Copy)]
pub(super) struct DependentVersion<'a> {
    pub(super) id: &'a VersionId,
    pub(super) commit_index: usize,
    visible_from: usize,
    found_by: FoundBy,
}

impl<'a> DependentVersion<'a> {
    pub(super) fn committed(version: &'a CommittedVersion) -> Self {
        Self {
            id: &version.id,
            commit_index: version.edited_at.unwrap_or(version.commit_index),
            visible_from: version.edited_at.unwrap_or(version.visible_from),
            found_by: version.found_by,
        }
    }

    /// Places the version `id` in the commit that would follow the head of `timeline`.
    pub(super) fn in_next_commit(id: &'a VersionId, timeline: &Timeline) -> Self {
        let next = timeline.commit_count();
        Self {
            id,
            commit_index: next,
            visible_from: next,
            found_by: FoundBy::Layout,
        }
    }
}

pub(super) enum Pin<'a> {
    Registry(&'a CommittedVersion),
    Vendor(&'a VendoredChart),
}

/// Returns the version that satisfies `requirement` of `parent`. The versions in
/// `indirectly_removed` count as removed, although no `type.yaml` lists them. A name that no type
/// can have means the type that it is imported as.
///
/// A later commit may vendor the chart, or add its repository to `urls`. Whichever source could
/// satisfy the requirement first keeps satisfying it, so no later addition changes a pin.
pub(super) fn pin<'a>(
    timeline: &'a Timeline,
    parent: DependentVersion<'_>,
    requirement: &Requirement,
    indirectly_removed: &BTreeSet<&Version>,
) -> Result<Pin<'a>, Box<PinError>> {
    let repository = &requirement.dependency.repository;
    let vendored = find_in_vendor(&timeline.vendor, parent, requirement);
    let Some(since) = timeline.own_repository_since(repository) else {
        return (vendored.map(|(chart, _)| Pin::Vendor(chart)))
            .ok_or_else(|| not_vendored(&timeline.vendor, parent, requirement).into());
    };
    if let Some(gap) = timeline.gap_up_to(parent.commit_index) {
        return Err(PinError::HistoryGap(gap.clone()).into());
    }
    let usual = (parent.found_by == FoundBy::UsualFolder).then_some(FoundBy::UsualFolder);
    let found = find_in_registry(timeline, parent, requirement, indirectly_removed, usual);
    let committed = found.or_else(|error| {
        if vendored.is_some_and(|(_, usable_from)| usable_from == parent.commit_index) {
            return Err(error);
        }
        let mut renamed = requirement.clone();
        // A path names a folder, whose chart has the declared name.
        if !repository.starts_with("file://") {
            renamed.dependency.name = requirement.dependency.type_name();
        }
        find_in_registry(timeline, parent, &renamed, indirectly_removed, None)
    });
    match (committed, vendored) {
        (Ok(_), Some((chart, usable_from))) if usable_from < since => Ok(Pin::Vendor(chart)),
        (Ok(committed), _) => Ok(Pin::Registry(committed)),
        (Err(_), Some((chart, _))) => Ok(Pin::Vendor(chart)),
        (Err(error), None) => Err(error),
    }
}

/// What `vendor` has to do about one requirement of a version.
pub(crate) enum VendorNeed {
    /// The registry's own versions or the version's own files satisfy it, or nothing can.
    Nothing,
    Vendored(Version),
    Missing(Version),
    /// A version in the range has to be chosen.
    Choice,
}

impl VendorNeed {
    pub(crate) fn is_missing(&self) -> bool {
        matches!(self, Self::Missing(_) | Self::Choice)
    }
}

/// Returns what `vendor/` must have for `requirement` of `dependent`.
pub(crate) fn vendor_need(
    timeline: &Timeline,
    dependent: &CommittedVersion,
    requirement: &Requirement,
) -> VendorNeed {
    if !requirement.needs_embedding() || !requirement.dependency.has_remote_repository() {
        return VendorNeed::Nothing;
    }
    let parent = DependentVersion::committed(dependent);
    match pin(timeline, parent, requirement, &BTreeSet::new()) {
        Ok(Pin::Registry(_)) => VendorNeed::Nothing,
        Ok(Pin::Vendor(chart)) => VendorNeed::Vendored(chart.version.clone()),
        Err(error) if !error.is_fixed_by_vendoring(&requirement.dependency) => VendorNeed::Nothing,
        Err(_) => match fixed_version(&timeline.vendor, parent, requirement) {
            Some((version, _)) => VendorNeed::Missing(version.clone()),
            None => VendorNeed::Choice,
        },
    }
}

/// Returns the one version that a manifest, a lock file or `pins.yaml` gives `requirement`, and the
/// position of the commit that gave it.
fn fixed_version<'a>(
    vendor: &'a VendorIndex,
    parent: DependentVersion<'_>,
    requirement: &'a Requirement,
) -> Option<(&'a Version, usize)> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    if let Some(version) = requirement.locked.as_ref().or(range.exact()) {
        return Some((version, parent.commit_index));
    }
    let pin = (vendor.pins).get(&VendorIndex::pins_path(repository, name), parent.id, range)?;
    Some((&pin.version, pin.commit_index.max(parent.commit_index)))
}

/// Finds the vendored chart that satisfies `requirement`, and the position of the commit from which
/// it does. A later commit can satisfy a requirement only with a fixed version.
fn find_in_vendor<'a>(
    vendor: &'a VendorIndex,
    parent: DependentVersion<'_>,
    requirement: &Requirement,
) -> Option<(&'a VendoredChart, usize)> {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    let descending = || vendor.versions(repository, name).rev();
    if requirement.locked.is_none()
        && range.exact().is_none()
        && let Some(chart) = descending().find(|chart| {
            chart.commit_index <= parent.commit_index && range.matches(&chart.version)
        })
    {
        return Some((chart, parent.commit_index));
    }
    let (version, fixed_at) = fixed_version(vendor, parent, requirement)?;
    let chart = descending().find(|chart| chart.version == *version)?;
    Some((chart, fixed_at.max(chart.commit_index)))
}

/// Selects among the numbers that had been committed when `parent` was, or `only` among those that
/// were found in one way.
fn find_in_registry<'a>(
    timeline: &'a Timeline,
    parent: DependentVersion<'_>,
    requirement: &Requirement,
    indirectly_removed: &BTreeSet<&Version>,
    only: Option<FoundBy>,
) -> Result<&'a CommittedVersion, Box<PinError>> {
    let Dependency { name, range, .. } = &requirement.dependency;
    let was_available = |committed: &CommittedVersion| {
        committed.with_replaced().any(|committed| {
            committed.commit_index <= parent.commit_index
                && committed.visible_from <= parent.visible_from
                && only.is_none_or(|found_by| committed.found_by == found_by)
        })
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
        let nearest = suggest::nearest(name, others.map(|(name, _)| name.as_str()));
        return Err(PinError::NoType {
            dependent: parent.id.clone(),
            nearest: nearest.map(str::to_owned),
        }
        .into());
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
        PinError::NoVersion {
            name: name.clone(),
            wanted,
            is_locked: requirement.locked.is_some(),
            miss,
        }
        .into()
    })
}

/// Returns the error for a dependency on another repository that `vendor/` does not satisfy.
fn not_vendored(
    vendor: &VendorIndex,
    parent: DependentVersion<'_>,
    requirement: &Requirement,
) -> PinError {
    let Dependency {
        name, repository, ..
    } = &requirement.dependency;
    if repository.starts_with("file://") {
        return PinError::NotBundled;
    }
    let descending = vendor.versions(repository, name).rev();
    PinError::NotVendored {
        exact: fixed_version(vendor, parent, requirement).map(|(version, _)| version.clone()),
        vendored: descending.map(|chart| chart.version.clone()).collect(),
    }
}
