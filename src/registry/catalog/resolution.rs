//! Resolves a range or a dependency to one version of a type.

use charthouse_core::{
    Dependency, DependencySource, Name, Range, RegistryIdentity, Version, VersionId,
    selection::{self, NoMatchError, Skipped},
    suggest,
};

use super::Status;

/// Why a name and a range can't be resolved to a version.
#[derive(Debug)]
pub(crate) enum ResolveError {
    NoType {
        name: String,
        nearest: Option<Name>,
    },
    NoVersion {
        name: Name,
        range: Range,
        miss: NoMatchError,
        /// The highest version in the range that is only waiting for a dependency to be vendored.
        waiting: Option<Version>,
    },
    /// The range has a published version, but a newer major version in the range is waiting.
    Waiting {
        awaited: VersionId,
        older: Version,
    },
}

impl std::fmt::Display for ResolveError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoType { name, nearest } => f.write_str(&selection::unknown_type_message(
                name,
                nearest.as_ref().map(Name::as_str),
            )),
            Self::NoVersion {
                name,
                range,
                miss,
                waiting,
            } => {
                f.write_str(&miss.explain(name, range))?;
                waiting.iter().try_for_each(|version| {
                    let fix = selection::VENDOR_HELP;
                    write!(
                        f,
                        "; {version} is waiting for a dependency to be vendored, so {fix}"
                    )
                })
            }
            Self::Waiting { awaited, older } => f.write_str(&selection::explain_wait(
                &awaited.name,
                &awaited.version,
                older,
            )),
        }
    }
}

impl std::error::Error for ResolveError {}

impl ResolveError {
    /// Returns the error for a type that is not among `known`.
    pub(crate) fn no_type<'a>(name: &str, known: impl Iterator<Item = &'a Name>) -> Box<Self> {
        let nearest = suggest::nearest(name, known.map(Name::as_str));
        Box::new(Self::NoType {
            name: name.to_owned(),
            nearest: nearest.and_then(|nearest| nearest.parse().ok()),
        })
    }
}

/// Resolves `range` among the versions of the type `name`, and returns the value that came with the
/// chosen version. Lower versions are not read unless there is no match.
pub(crate) fn resolve<'a, T>(
    name: &Name,
    range: &Range,
    ascending: impl DoubleEndedIterator<Item = (&'a Version, Status, T)> + Clone,
) -> Result<T, Box<ResolveError>> {
    let candidates = (ascending.clone())
        .map(|(version, status, value)| (version, status.state, (version, value)));
    let (version, chosen) = selection::select(range, candidates).map_err(|miss| {
        let mut skipped = skipped(range, None, ascending.clone()).into_iter();
        Box::new(ResolveError::NoVersion {
            name: name.clone(),
            range: range.clone(),
            miss,
            waiting: (skipped.find(|skipped| skipped.waiting)).map(|skipped| skipped.version),
        })
    })?;
    ensure_no_newer_major_is_waiting(name, version, &skipped(range, Some(version), ascending))?;
    Ok(chosen)
}

/// Returns the versions in `range` that were skipped above `chosen`, or all that are in `range` if
/// none was chosen.
pub(crate) fn skipped<'a, T>(
    range: &Range,
    chosen: Option<&Version>,
    ascending: impl DoubleEndedIterator<Item = (&'a Version, Status, T)>,
) -> Vec<Skipped> {
    let descending =
        (ascending.rev()).map(|(version, status, _)| (version, status.state, status.is_waiting));
    selection::skipped_versions(range, chosen, descending)
}

/// Rejects `chosen` if it is too old to stand in for a `skipped` version that is waiting for a
/// dependency to be vendored.
pub(crate) fn ensure_no_newer_major_is_waiting(
    name: &Name,
    chosen: &Version,
    skipped: &[Skipped],
) -> Result<(), Box<ResolveError>> {
    selection::awaited_version(chosen, skipped).map_or(Ok(()), |awaited| {
        Err(Box::new(ResolveError::Waiting {
            awaited: VersionId::new(name, awaited),
            older: chosen.clone(),
        }))
    })
}

/// Returns the version that `dependency` currently resolves to, or `None` if it is not on the
/// registry `identity`. A pin holds whatever the state of the pinned version is.
pub(crate) fn resolve_dependency<T>(
    dependency: &Dependency,
    identity: &RegistryIdentity,
    find_pinned: impl FnOnce(&Version) -> Result<Option<T>, Box<ResolveError>>,
    resolve_range: impl FnOnce(&Range) -> Result<T, Box<ResolveError>>,
) -> Result<Option<T>, Box<ResolveError>> {
    match (dependency.source(identity), &dependency.pinned) {
        (DependencySource::Registry, Some(pinned)) => find_pinned(pinned),
        (DependencySource::Registry, None) => resolve_range(&dependency.range).map(Some),
        _ => Ok(None),
    }
}
