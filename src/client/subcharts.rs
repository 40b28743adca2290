//! Embeds the dependencies that a chart in a folder or an archive is missing.

use std::{fmt, sync::Arc};

use charthouse_core::{Dependency, Files, Finding, Range, Reference, Version};

use super::{ClientError, ClientResult, Registry, fetch_package, reference_to};
use crate::{
    api::ProblemClass,
    package::{
        Requirement, ResolvedPackage,
        embed::{self, EmbedError, Subchart, SubchartSource},
    },
    registry::admission::{Validator, WorkspaceSource},
};

/// A dependency that a version should embed but has no copy of.
pub(crate) struct MissingDependency {
    pub(crate) name: String,
    pub(crate) reason: MissingReason,
}

/// Why a dependency is missing. Its text also says how to supply the dependency.
pub(crate) enum MissingReason {
    /// No registry is selected, or the registry has no such chart.
    NotFound,
    Unusable(Box<Finding>),
}

impl MissingDependency {
    pub(crate) fn not_found(requirement: Requirement) -> Self {
        Self {
            name: requirement.dependency.name,
            reason: MissingReason::NotFound,
        }
    }
}

impl fmt::Display for MissingReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound => f.write_str("put it in charts/, or pass a --registry that has it"),
            Self::Unusable(finding) => finding.fmt(f),
        }
    }
}

/// Embeds `requirements` as admission would, from the versions and the `vendor/` folder of the
/// registry that `validator` reads.
pub(crate) fn embed_from_workspace(
    chart: &mut ResolvedPackage,
    requirements: Vec<Requirement>,
    validator: &Validator<'_>,
) -> ClientResult<Vec<MissingDependency>> {
    let id = &chart.id.clone();
    let source = WorkspaceSource { validator, id };
    embed_all(chart, requirements, source, |finding| {
        Ok(MissingReason::Unusable(finding))
    })
}

/// Embeds the `requirements` that can be found in the published versions of `registry`.
pub(crate) fn embed_from_registry(
    chart: &mut ResolvedPackage,
    requirements: Vec<Requirement>,
    registry: &dyn Registry,
) -> ClientResult<Vec<MissingDependency>> {
    let (name, version) = (&chart.id.name, &chart.id.version);
    let source = PublishedSource {
        registry,
        same_version: fetch_if_found(registry, &format!("{name}:={version}").parse()?)?,
        latest: name.as_str().parse()?,
    };
    embed_all(chart, requirements, source, |error| match error {
        LookupError::NotFound => Ok(MissingReason::NotFound),
        LookupError::Failed(error) => Err(error),
    })
}

/// Embeds each requirement, and returns those that stay missing. `explain` decides whether an error
/// of the source leaves one dependency missing, or ends the command.
fn embed_all<S: SubchartSource>(
    chart: &mut ResolvedPackage,
    requirements: Vec<Requirement>,
    mut source: S,
    explain: impl Fn(S::Error) -> ClientResult<MissingReason>,
) -> ClientResult<Vec<MissingDependency>> {
    let mut missing = Vec::new();
    for requirement in requirements {
        let mut files = Files::clone(&chart.files);
        let reason = match embed::embed(&mut files, &requirement, &mut source) {
            Ok(subchart) => {
                chart.files = Arc::new(files);
                let declared = chart.dependencies.iter_mut();
                for declared in declared.filter(|declared| **declared == requirement.dependency) {
                    declared.pinned = Some(subchart.version.clone());
                }
                continue;
            }
            Err(EmbedError::Source(error)) => explain(error)?,
            Err(EmbedError::Rejected(_, error)) => {
                MissingReason::Unusable(error.into_finding().into())
            }
        };
        missing.push(MissingDependency {
            name: requirement.dependency.name,
            reason,
        });
    }
    Ok(missing)
}

/// Finds a chart's subcharts among the versions that a registry serves.
///
/// The copy in the chart's own published archive is preferred, so that both give the same results.
/// A dependency that the registry has only in `vendor/` is taken from the chart's latest version.
struct PublishedSource<'a> {
    registry: &'a dyn Registry,
    same_version: Option<ResolvedPackage>,
    latest: Reference,
}

enum LookupError {
    NotFound,
    Failed(ClientError),
}

impl SubchartSource for PublishedSource<'_> {
    type Error = LookupError;

    fn find(&mut self, requirement: &Requirement) -> Result<Arc<Subchart>, LookupError> {
        let fetch =
            |reference| fetch_if_found(self.registry, reference).map_err(LookupError::Failed);
        let copy_in = |chart: &ResolvedPackage| embedded_copy(chart, requirement).map(Arc::new);
        if let Some(copy) = self.same_version.as_ref().and_then(copy_in) {
            return Ok(copy);
        }
        let reference = reference_for(requirement);
        if let Some(reference) = &reference
            && let Some(found) = fetch(reference)?.filter(|found| found.format().is_in_helm_index())
        {
            return Ok(Arc::new(found.into()));
        }
        (fetch(&self.latest)?.as_ref().and_then(copy_in)).ok_or(LookupError::NotFound)
    }
}

/// Returns the copy that `chart` embeds for a dependency declared exactly like `requirement`.
fn embedded_copy(chart: &ResolvedPackage, requirement: &Requirement) -> Option<Subchart> {
    chart.dependencies.iter().find_map(|declared| {
        let version = declared.pinned.as_ref()?;
        let unpinned =
            Dependency::new(&declared.name, declared.range.clone(), &declared.repository);
        let is_same = unpinned == requirement.dependency
            && (requirement.locked.as_ref()).is_none_or(|locked| locked == version);
        is_same.then(|| Subchart::embedded_in(&chart.files, requirement, version))?
    })
}

/// Fetches a version, or returns `None` if the registry says that it has no such version.
fn fetch_if_found(
    registry: &dyn Registry,
    reference: &Reference,
) -> ClientResult<Option<ResolvedPackage>> {
    use ProblemClass::{Invalid, Missing, Removed, Unsatisfiable};
    match fetch_package(registry, reference) {
        Err(ClientError::Rejected(problem))
            if matches!(problem.class(), Invalid | Missing | Removed | Unsatisfiable) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Converts a chart's dependency into a reference. In a chart, a bare version is not a range.
fn reference_for(requirement: &Requirement) -> Option<Reference> {
    let Requirement {
        dependency, locked, ..
    } = requirement;
    let range = (locked.as_ref())
        .map_or_else(|| dependency.range.clone(), Range::exactly)
        .to_string();
    let prefix = if Version::parse_loosely(&range).is_ok() {
        "="
    } else {
        ""
    };
    reference_to(dependency, &format!("{prefix}{range}")).ok()
}
