//! Embeds a copy of a dependency in a chart. Admission, the client and `check --render` differ only
//! in where they find the copy.

use std::{collections::BTreeSet, sync::Arc};

use charthouse_core::{
    DependencySource, Files, Finding, Kind, Name, Rule, Version, VersionId, files, files::CopyError,
};

use super::{layout, manifest};
use crate::package::{
    Requirement, ResolvedPackage,
    archive_limits::{ArchiveLimitError, check_archive_limits},
};

/// The copy of a dependency that a source offers. It is not a [`ResolvedPackage`], because another
/// publisher's name may not be valid in this registry.
#[derive(Clone)]
pub(crate) struct Subchart {
    pub(crate) version: Version,
    pub(crate) source: DependencySource,
    pub(crate) kind: Kind,
    /// The files, including those of its own subcharts.
    pub(crate) files: Arc<Files>,
    /// The registry's versions that are in the files, including this one if it is such a version.
    pub(crate) versions: BTreeSet<VersionId>,
}

impl From<ResolvedPackage> for Subchart {
    fn from(package: ResolvedPackage) -> Self {
        let mut versions = package.embeds;
        versions.insert(package.id.clone());
        Self {
            version: package.id.version,
            source: DependencySource::Registry,
            kind: package.kind,
            files: package.files,
            versions,
        }
    }
}

impl Subchart {
    /// Returns the copy of `version` that `parent` already embeds for `requirement`, if any.
    pub(crate) fn embedded_in(
        parent: &Files,
        requirement: &Requirement,
        version: &Version,
    ) -> Option<Self> {
        let files = files::subfolder(parent, &folder_for(requirement, version));
        (!files.is_empty()).then(|| Self {
            version: version.clone(),
            source: DependencySource::Bundled,
            kind: Kind::Helm,
            files: Arc::new(files),
            versions: BTreeSet::new(),
        })
    }

    /// Returns how many levels of subcharts this chart has below it.
    pub(crate) fn nesting(&self) -> usize {
        let levels = self.files.keys().map(|path| layout::subchart_level(path));
        levels.max().unwrap_or(0)
    }
}

/// Finds the copy that satisfies a dependency.
pub(crate) trait SubchartSource {
    type Error;

    fn find(&mut self, requirement: &Requirement) -> Result<Arc<Subchart>, Self::Error>;
}

/// A copy that has already been chosen is its own source.
impl SubchartSource for Arc<Subchart> {
    type Error = std::convert::Infallible;

    fn find(&mut self, _: &Requirement) -> Result<Self, Self::Error> {
        Ok(self.clone())
    }
}

/// Why a dependency was not embedded.
pub(crate) enum EmbedError<E> {
    /// The source has no usable copy.
    Source(E),
    /// The source's copy does not fit into the chart.
    Rejected(Arc<Subchart>, SubchartError),
}

/// Why a copy does not fit into a chart.
#[derive(Debug)]
pub(crate) enum SubchartError {
    NotAChart,
    /// The copy is of the right type, but Helm matches a subchart by the name in its manifest.
    OtherName {
        name: String,
    },
    FolderTaken {
        folder: String,
    },
    TooLarge(ArchiveLimitError),
    UnsafePath(CopyError),
}

impl SubchartError {
    /// Returns the rule, the message and the help, as a finding without a location.
    pub(crate) fn into_finding(self) -> Finding {
        match self {
            Self::NotAChart => Finding::new(
                Rule::DependencyMissing,
                "",
                "it is not a chart",
                "depend on a chart",
            ),
            Self::OtherName { name } => Finding::new(
                Rule::DependencyMissing,
                "",
                format!("this version's chart is named `{name}`, so Helm would not find it"),
                format!("write `name: {name}` in the dependency, or ask for another version"),
            ),
            Self::FolderTaken { folder } => {
                let message = format!("{folder} is taken by another chart");
                Finding::new(Rule::LayoutInvalid, "", message, "keep one of the two")
            }
            Self::TooLarge(limit) => limit.into_finding(),
            Self::UnsafePath(error) => Finding {
                path: String::new(),
                ..error.into_finding()
            },
        }
    }
}

/// Adds the copy that `source` has for `requirement` to the `chart`, and returns that copy. Two
/// aliases of one version share a copy. After an error, the chart may hold a part of the copy.
pub(crate) fn embed<S: SubchartSource>(
    chart: &mut Files,
    requirement: &Requirement,
    source: &mut S,
) -> Result<Arc<Subchart>, EmbedError<S::Error>> {
    let subchart = source.find(requirement).map_err(EmbedError::Source)?;
    match copy_into(chart, requirement, &subchart) {
        Ok(()) => Ok(subchart),
        Err(error) => Err(EmbedError::Rejected(subchart, error)),
    }
}

fn copy_into(
    chart: &mut Files,
    requirement: &Requirement,
    subchart: &Subchart,
) -> Result<(), SubchartError> {
    if subchart.kind != Kind::Helm {
        return Err(SubchartError::NotAChart);
    }
    let declared = &requirement.dependency.name;
    if let Some(name) = manifest::name(&subchart.files, "")
        && name != *declared
        && Name::for_imported(&name).is_ok_and(|mapped| Ok(mapped) == Name::for_imported(declared))
    {
        return Err(SubchartError::OtherName { name });
    }
    let folder = folder_for(requirement, &subchart.version);
    let existing = files::subfolder(chart, &folder);
    if !existing.is_empty()
        && files::content_digest(&existing) != files::content_digest(&subchart.files)
    {
        return Err(SubchartError::FolderTaken { folder });
    }
    let copied = files::copy_into(chart, &folder, &subchart.files);
    check_archive_limits(chart).map_err(SubchartError::TooLarge)?;
    copied.map_err(SubchartError::UnsafePath)
}

/// Removes the copy of `version` that was embedded for `requirement`.
pub(crate) fn remove_embedded(chart: &mut Files, requirement: &Requirement, version: &Version) {
    let folder = folder_for(requirement, version);
    chart.retain(|path, _| !path.starts_with(&folder));
}

/// Removes the subcharts that have one of `names`, at any depth.
pub(crate) fn remove_subcharts(chart: &mut Files, names: &BTreeSet<String>) {
    let folders = chart.keys().filter_map(|path| {
        let folder = (path.strip_suffix(manifest::CHART))
            .filter(|folder| folder.starts_with("charts/") && folder.ends_with('/'))?;
        names
            .contains(&manifest::name(chart, folder)?)
            .then(|| folder.to_owned())
    });
    let folders: Vec<String> = folders.collect();
    chart.retain(|path, _| !folders.iter().any(|folder| path.starts_with(folder)));
}

/// Returns the folder in which an archive embeds `version` to satisfy `requirement`.
fn folder_for(requirement: &Requirement, version: &Version) -> String {
    let parent = requirement.embed_in.as_deref().unwrap_or_default();
    format!("{parent}{}-{version}/", requirement.dependency.name)
}
