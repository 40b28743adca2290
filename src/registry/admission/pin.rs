//! Pins a chart's dependency to one version permanently, using only what is in git.

use std::collections::BTreeSet;

use charthouse_core::{Dependency, Range, State, Version, VersionId, selection, suggest};

use super::error::PinError;
use crate::{
    package::Requirement,
    registry::history::{CommittedVersion, Timeline, TypeHistory, VendorIndex, VendoredChart},
};

/// The version whose dependency is pinned, and its place in history, which decides the candidates.
#[derive(Clone, Copy)]
pub(super) struct DependentVersion<'a> {
    pub(super) id: &'a VersionId,
    pub(super) commit_index: usize,
    visible_from: usize,
}

impl<'a> DependentVersion<'a> {
    pub(super) fn committed(version: &'a CommittedVersion) -> Self {
        Self {
            id: &version.id,
            commit_index: version.edited_at.unwrap_or(version.commit_index),
            visible_from: version.edited_at.unwrap_or(version.visible_from),
        }
    }

    /// Places the version `id` in the commit that would follow the head of `timeline`.
    pub(super) fn in_next_commit(id: &'a VersionId, timeline: &Timeline) -> Self {
        let next = timeline.commit_count();
        Self {
            id,
            commit_index: next,
            visible_from: next,
        }
    }
}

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
    parent: DependentVersion<'_>,
    requirement: &Requirement,
    indirectly_removed: &BTreeSet<&Version>,
) -> Result<Pin<'a>, Box<PinError>> {
    let repository = &requirement.dependency.repository;
    let vendored = find_in_vendor(&timeline.vendor, parent, requirement);
    let Some(since) = timeline.own_repository_since(repository) else {
        return (vendored.map(Pin::Vendor))
            .ok_or_else(|| not_vendored(&timeline.vendor, requirement).into());
    };
    if let Some(gap) = timeline.gap_up_to(parent.commit_index) {
        return Err(PinError::HistoryGap(gap.clone()).into());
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
        (Err(error), None) => Err(error),
    }
}

/// Finds the vendored chart that satisfies `requirement`. Only a locked or exact version may be
/// satisfied by a later commit.
fn find_in_vendor<'a>(
    vendor: &'a VendorIndex,
    parent: DependentVersion<'_>,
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

/// Selects among the versions that had been committed when `parent` was.
fn find_in_registry<'a>(
    timeline: &'a Timeline,
    parent: DependentVersion<'_>,
    requirement: &Requirement,
    indirectly_removed: &BTreeSet<&Version>,
) -> Result<&'a CommittedVersion, Box<PinError>> {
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
fn not_vendored(vendor: &VendorIndex, requirement: &Requirement) -> PinError {
    let Dependency {
        name,
        range,
        repository,
        ..
    } = &requirement.dependency;
    if repository.starts_with("file://") {
        return PinError::NotBundled;
    }
    let descending = vendor.versions(repository, name).rev();
    PinError::NotVendored {
        exact: requirement.locked.as_ref().or(range.exact()).cloned(),
        vendored: descending.map(|chart| chart.version.clone()).collect(),
    }
}
