//! Queries that resolve a reference, and that list a version's dependencies and dependents.

use charthouse_core::{
    DependencySource, Digest, Kind, Name, Range, Reference, State, Version,
    selection::{Skipped, abbreviate_list_with_total},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Archive, PageRange, Problem, ProblemCode};
use crate::registry::snapshot::{DependencyEdge, DependencyError, SnapshotVersion};

/// The version that a reference currently resolves to.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Resolution {
    pub(crate) name: Name,
    pub(crate) version: Version,
    /// The range that the reference was parsed as.
    pub(crate) range: Range,
    pub(crate) kind: Kind,
    pub(crate) state: State,
    /// Why the version was yanked.
    pub(crate) reason: Option<String>,
    /// The deprecation message, if the type is deprecated.
    pub(crate) deprecated: Option<String>,
    /// The SHA-256 of the version's files, which does not depend on compression.
    pub(crate) digest: Digest,
    pub(crate) archive: Archive,
    /// The higher versions in the range that could not be chosen, highest first. At most 100 are
    /// listed.
    #[serde(default)]
    pub(crate) skipped: Vec<Skipped>,
    /// The total number of skipped versions.
    #[serde(default, rename = "skippedTotal")]
    pub(crate) skipped_total: usize,
    /// The direct and transitive dependencies. Each comes after the version that declares it.
    pub(crate) dependencies: Vec<ResolvedDependency>,
}

impl Resolution {
    /// Lists the first few skipped versions and counts the rest. The text is empty if none was
    /// skipped.
    pub(crate) fn describe_skipped(&self) -> String {
        abbreviate_list_with_total(self.skipped.iter(), self.skipped_total)
    }

    pub(crate) fn with_skipped(self, mut skipped: Vec<Skipped>) -> Self {
        const MAX_LISTED: usize = 100;
        let skipped_total = skipped.len();
        skipped.truncate(MAX_LISTED);
        Self {
            skipped,
            skipped_total,
            ..self
        }
    }
}

/// A direct or transitive dependency of a version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct ResolvedDependency {
    pub(crate) name: String,
    /// The resolved version, or null if the dependency is external or does not resolve.
    pub(crate) version: Option<Version>,
    pub(crate) range: Range,
    pub(crate) source: DependencySource,
    /// The repository, as written in the package's manifest.
    pub(crate) repository: String,
    /// Whether a copy is embedded in the archive of the version that declares the dependency.
    pub(crate) embedded: bool,
    /// The chain of versions that leads to this dependency, each as `name:version`. The last one
    /// declares it.
    pub(crate) path: Vec<String>,
    pub(crate) state: Option<State>,
    pub(crate) digest: Option<Digest>,
    pub(crate) archive: Option<Archive>,
    /// Why the dependency can't be resolved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<Problem>,
}

/// A page of the versions that depend on a version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Dependents {
    pub(crate) total: usize,
    pub(crate) dependents: Vec<Dependent>,
    /// The `offset` of the next page, if there is one.
    pub(crate) next_offset: Option<usize>,
}

/// A version that depends on another.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Dependent {
    pub(crate) name: Name,
    pub(crate) version: Version,
    pub(crate) state: State,
    /// The range that it requires, or null if it contains the version only inside another chart.
    pub(crate) range: Option<Range>,
    /// Whether it embeds a permanent copy. If not, its range only resolves to the version at
    /// present.
    pub(crate) embedded: bool,
}

impl<'a> Api<'a> {
    pub(crate) fn find_version(
        self,
        reference: &Reference,
    ) -> Result<SnapshotVersion<'a>, Problem> {
        self.ensure_own(reference)?;
        self.resolve_range(&reference.name, reference.spec.range())
    }

    /// Like [`Self::find_version`], but an exact reference may also name a waiting version.
    pub(crate) fn find_to_describe(
        self,
        reference: &Reference,
    ) -> Result<SnapshotVersion<'a>, Problem> {
        self.ensure_own(reference)?;
        let (name, range) = (&reference.name, reference.spec.range());
        (range
            .exact()
            .and_then(|version| self.get_version(name, version).ok()))
        .filter(|entry| entry.is_waiting())
        .map_or_else(|| self.resolve_range(name, range), Ok)
    }

    fn ensure_own(self, reference: &Reference) -> Result<(), Problem> {
        if let Some(other) = reference
            .registry
            .as_ref()
            .filter(|registry| !self.snapshot.head.identity.matches_repository(registry))
        {
            let detail = format!(
                "`{other}` is not this registry; query that registry, or remove the prefix"
            );
            return Err(Problem::new(ProblemCode::ForeignRegistry, detail));
        }
        Ok(())
    }

    pub(crate) fn resolve(self, reference: &Reference) -> Result<Resolution, Problem> {
        let entry = self.find_version(reference)?;
        let release = self.require_archive(entry)?;
        let skipped = (entry.parent_type).skipped(reference.spec.range(), Some(entry.version()));
        Ok(Resolution {
            name: entry.parent_type.name.clone(),
            version: entry.version().clone(),
            range: reference.spec.range().clone(),
            kind: release.kind,
            state: entry.state,
            reason: entry.reason().map(str::to_owned),
            deprecated: entry.parent_type.deprecation().map(str::to_owned),
            digest: release.digest,
            archive: self.archive_of(entry, release),
            skipped: Vec::new(),
            skipped_total: 0,
            dependencies: self.dependencies(entry),
        }
        .with_skipped(skipped))
    }

    pub(crate) fn dependencies(self, entry: SnapshotVersion<'a>) -> Vec<ResolvedDependency> {
        self.snapshot
            .dependency_closure(entry)
            .into_iter()
            .map(|edge| self.dependency(edge))
            .collect()
    }

    fn dependency(self, edge: DependencyEdge<'_>) -> ResolvedDependency {
        let DependencyEdge {
            path,
            dependency,
            source,
            target,
            error,
        } = edge;
        let path: Vec<String> = path.iter().map(ToString::to_string).collect();
        let problem = error.map(|error| {
            let last = match target {
                Some(target) => target.record.id.to_string(),
                None => format!("{} {}", dependency.name, dependency.range),
            };
            match error {
                DependencyError::Missing(unresolved) => {
                    Problem::in_dependency(ProblemCode::DependencyMissing, &path, &last, unresolved)
                }
                DependencyError::Cycle => Problem::dependency_cycle(&path, &last),
                DependencyError::TooDeep => Problem::dependency_too_deep(&path, &last),
            }
        });
        ResolvedDependency {
            name: dependency.name.clone(),
            version: target
                .map(SnapshotVersion::version)
                .or(dependency.pinned.as_ref())
                .cloned(),
            range: dependency.range.clone(),
            source,
            repository: dependency.repository.clone(),
            embedded: dependency.embedded.is_some(),
            path,
            state: target.map(|target| target.state),
            digest: target.and_then(|target| Some(target.record.archive()?.digest)),
            archive: target.and_then(|target| self.archive(target)),
            problem,
        }
    }

    pub(crate) fn dependents(self, entry: SnapshotVersion<'_>, span: PageRange) -> Dependents {
        let page = span.paginate(
            self.snapshot.dependents(&entry.record.id),
            |(dependent, dependency)| Dependent {
                name: dependent.parent_type.name.clone(),
                version: dependent.version().clone(),
                state: dependent.state,
                range: dependency.map(|dependency| dependency.range.clone()),
                embedded: dependency.is_none_or(|dependency| dependency.embedded.is_some()),
            },
        );
        Dependents {
            total: page.total,
            dependents: page.items,
            next_offset: page.next_offset,
        }
    }
}
