//! Finds the chart that a `file://` dependency names outside the version's own folder.

use charthouse_core::{Finding, Range, Rule, Version, VersionId, files};

use super::outside::PlacedFolder;
use crate::{
    package::{self, Requirement},
    registry::history::{ObjectReadError, Objects, Place, read_folder},
};

/// A chart's folder in the dependent's commit, with a version that the dependent accepts.
pub(super) struct LocalChart {
    pub(super) folder: PlacedFolder,
    pub(super) place: Place,
    pub(super) version: Version,
}

/// Why the folder that a dependency names can't be embedded. Paths start at the top of the
/// repository.
pub(super) enum LocalChartError {
    Unreadable(ObjectReadError),
    /// The finding's message is left out, because it may quote a version that is removed later.
    Invalid {
        path: String,
        location: String,
        rule: Rule,
    },
    Removed(VersionId),
    OtherName {
        path: String,
        name: String,
    },
    OutOfRange {
        path: String,
        version: Version,
        wanted: Range,
        is_locked: bool,
    },
    /// The registry has no settings yet, and the first ones could change the copy that is embedded.
    SourcesUndecided {
        path: String,
    },
}

impl LocalChart {
    /// Returns the chart that `requirement` of the chart in `parent` names, or `None` if it names no
    /// chart's folder in the repository.
    pub(super) fn find(
        objects: &Objects,
        parent: &PlacedFolder,
        requirement: &Requirement,
    ) -> Result<Option<Self>, Box<LocalChartError>> {
        let dependency = &requirement.dependency;
        let relative = dependency.repository.strip_prefix("file://");
        let Some((relative, parent_place)) = relative.zip(parent.place.as_ref()) else {
            return Ok(None);
        };
        let found =
            parent_place.find_folder(objects, files::folder_of(&requirement.path), relative);
        let Some((place, node)) = found.map_err(LocalChartError::Unreadable)? else {
            return Ok(None);
        };
        let manifests = read_folder(objects, node, Some(&place), package::is_chart_manifest).folder;
        let path = place.path.clone();
        let (name, version) = match package::identify_chart(&manifests) {
            Ok(Some(identity)) => identity,
            Ok(None) => return Ok(None),
            Err(finding) => return Err(LocalChartError::invalid(&place, *finding).into()),
        };
        let wanted =
            (requirement.locked.as_ref()).map_or_else(|| dependency.range.clone(), Range::exactly);
        if name != dependency.name {
            return Err(LocalChartError::OtherName { path, name }.into());
        }
        if !wanted.matches(&version) {
            return Err(Box::new(LocalChartError::OutOfRange {
                path,
                version,
                wanted,
                is_locked: requirement.locked.is_some(),
            }));
        }
        Ok(Some(Self {
            folder: parent.clone().moved(node, Some(place.clone())),
            place,
            version,
        }))
    }
}

impl LocalChartError {
    pub(super) fn invalid(place: &Place, finding: Finding) -> Self {
        Self::Invalid {
            path: place.path.clone(),
            rule: finding.rule,
            location: finding.with_path_prefix(&place.path).location(),
        }
    }

    /// Returns whether the folder is a chart, but not the one that the dependency asks for.
    pub(super) fn is_mismatch(&self) -> bool {
        matches!(self, Self::OtherName { .. } | Self::OutOfRange { .. })
    }

    /// Returns the rule, the message and the help, as a finding without a location.
    pub(super) fn into_finding(self) -> Finding {
        let missing =
            |message: String, help: &str| Finding::new(Rule::DependencyMissing, "", message, help);
        match self {
            Self::Unreadable(error) => *error.finding(""),
            Self::Invalid {
                path,
                location,
                rule,
            } => Finding::new(
                Rule::DependencyWithheld,
                "",
                format!("it can't be embedded because of ./{location} ({rule})"),
                format!("correct the chart in ./{path}, and give this chart a new version"),
            ),
            Self::Removed(id) => missing(
                format!("it has files of {id}, which is removed"),
                "depend on a version that is not removed",
            ),
            Self::OtherName { path, name } => missing(
                format!(
                    "./{path} is the chart {}",
                    charthouse_core::shorten(&name, 80)
                ),
                "correct the dependency's name or its path",
            ),
            Self::OutOfRange {
                path,
                version,
                wanted,
                is_locked: true,
            } => missing(
                format!("./{path} has the version {version}, but the lock file asks for {wanted}"),
                "run `helm dependency update`",
            ),
            Self::OutOfRange {
                path,
                version,
                wanted,
                ..
            } => missing(
                format!("./{path} has the version {version}, which is not in {wanted}"),
                "change the range, or that chart's version",
            ),
            Self::SourcesUndecided { path } => missing(
                format!(
                    "./{path} is not embedded until the settings say whether it is one of the `sources`"
                ),
                "run `charthouse init`",
            ),
        }
    }
}
