//! Chooses between the pinned version of a dependency and the folder that the dependency names.

use std::collections::BTreeSet;

use charthouse_core::{State, Version, VersionId};

use super::{
    Validator,
    error::{Cause, DependencyError, PinError},
    local_chart::{LocalChart, LocalChartError},
    outside::PlacedFolder,
    pin::{self, DependentVersion, Pin},
};
use crate::package::Requirement;

/// Where a chart that has dependencies was read from.
#[derive(Clone)]
pub(super) enum ChartLocation {
    /// The chart is a version, in this folder.
    Version(PlacedFolder),
    /// The chart is itself a folder that a `file://` dependency names.
    Local(PlacedFolder),
    /// The chart is vendored or is not in the repository, so its paths lead nowhere.
    Elsewhere,
}

/// The copy that satisfies a dependency.
pub(super) enum Choice<'a> {
    Pinned(Pin<'a>),
    Local(LocalChart),
}

impl ChartLocation {
    pub(super) fn folder(&self) -> Option<&PlacedFolder> {
        match self {
            Self::Version(folder) | Self::Local(folder) => Some(folder),
            Self::Elsewhere => None,
        }
    }
}

impl<'a> Validator<'a> {
    /// Returns the copy for `requirement` of the chart at `location`, which is pinned as part of
    /// `dependent`.
    ///
    /// For a version the pin comes first, because published archives depend on that order. A chart
    /// that was found by its path finds its own dependencies by their paths first, as Helm does.
    pub(super) fn choose(
        &self,
        dependent: DependentVersion<'_>,
        location: &ChartLocation,
        requirement: &Requirement,
        indirectly_removed: &BTreeSet<&Version>,
    ) -> Result<Choice<'a>, Box<DependencyError>> {
        let find_local = || match location.folder() {
            Some(parent) => LocalChart::find(self.objects, parent, requirement),
            None => Ok(None),
        };
        if let ChartLocation::Local(_) = location {
            match find_local() {
                Ok(Some(chart)) => return Ok(Choice::Local(chart)),
                Err(error) if !error.is_mismatch() => return Err(Cause::Local(error).into()),
                _ => {}
            }
        }
        let unpinned = match pin::pin(self.timeline, dependent, requirement, indirectly_removed) {
            Ok(pin) => return Ok(Choice::Pinned(pin)),
            Err(error) => error,
        };
        let dependency = &requirement.dependency;
        let local = match &*unpinned {
            PinError::NoType { .. } | PinError::NotBundled => find_local(),
            // A folder must not bring back a version that the pin skipped on purpose.
            PinError::NoVersion { name, .. } if indirectly_removed.is_empty() => {
                let is_usable = |chart: &LocalChart| {
                    let id = VersionId::new(name, &chart.version);
                    self.state_at(&id, dependent.commit_index) == State::Published
                };
                match find_local() {
                    Err(error) if error.is_mismatch() => Ok(None),
                    found => found.map(|chart| chart.filter(is_usable)),
                }
            }
            _ => Ok(None),
        };
        let may_be_pinned_later = (self.timeline.own_repository_since(&dependency.repository))
            .is_some()
            && self.timeline.has_undecided_sources();
        match local.map_err(Cause::Local)? {
            Some(chart) if may_be_pinned_later => {
                let path = chart.place.path;
                Err(Cause::Local(LocalChartError::SourcesUndecided { path }.into()).into())
            }
            Some(chart) => Ok(Choice::Local(chart)),
            None => Err(Cause::Unpinned(dependency.clone(), unpinned).into()),
        }
    }
}
