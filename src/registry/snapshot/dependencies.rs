//! Finds a version's dependencies at any depth, and its dependents.

use std::collections::HashSet;

use charthouse_core::{Dependency, DependencySource, VersionId, limits};

use super::{Snapshot, SnapshotVersion};
use crate::registry::catalog::{self, ResolveError};

/// One dependency of one version.
pub(crate) struct DependencyEdge<'a> {
    /// The chain from the requested version down to the version that declares the dependency.
    pub(crate) path: Vec<&'a VersionId>,
    pub(crate) dependency: &'a Dependency,
    pub(crate) source: DependencySource,
    /// The version in this registry that the dependency resolves to, if any.
    pub(crate) target: Option<SnapshotVersion<'a>>,
    pub(crate) error: Option<DependencyError>,
}

/// Why a dependency on this registry can't be followed.
pub(crate) enum DependencyError {
    Missing(Box<ResolveError>),
    Cycle,
    TooDeep,
}

impl Snapshot {
    /// Returns the version that `dependency` currently resolves to, if it refers to this registry.
    fn resolve_dependency(
        &self,
        dependency: &Dependency,
    ) -> Result<Option<SnapshotVersion<'_>>, Box<ResolveError>> {
        catalog::resolve_dependency(
            dependency,
            &self.head.identity,
            |pinned| Ok(self.find_type(&dependency.name)?.version(pinned)),
            |range| self.resolve(&dependency.name, range),
        )
    }

    /// Returns every dependency below `entry`, depth first. A version that is reached twice is
    /// followed only once.
    pub(crate) fn dependency_closure<'a>(
        &'a self,
        entry: SnapshotVersion<'a>,
    ) -> Vec<DependencyEdge<'a>> {
        let mut edges = Vec::new();
        self.descend(entry, &mut Vec::new(), &mut HashSet::new(), &mut edges);
        edges
    }

    /// Returns the other publishers' charts that the waiting version `entry` needs, directly or
    /// through this registry's versions, and that are not vendored.
    pub(crate) fn unvendored<'a>(&'a self, entry: SnapshotVersion<'a>) -> Vec<&'a Dependency> {
        if !entry.is_waiting() {
            return Vec::new();
        }
        let mut seen = HashSet::new();
        (self.dependency_closure(entry).into_iter())
            .filter(|edge| edge.source == DependencySource::External)
            .map(|edge| edge.dependency)
            .filter(|chart| seen.insert((&chart.name, &chart.repository, chart.range.to_string())))
            .collect()
    }

    fn descend<'a>(
        &'a self,
        entry: SnapshotVersion<'a>,
        path: &mut Vec<&'a VersionId>,
        seen: &mut HashSet<&'a VersionId>,
        edges: &mut Vec<DependencyEdge<'a>>,
    ) {
        path.push(&entry.record.id);
        for dependency in &entry.record.dependencies {
            let (target, error) = match self.resolve_dependency(dependency) {
                Err(unresolved) => (None, Some(DependencyError::Missing(unresolved))),
                Ok(Some(target)) if path.contains(&&target.record.id) => {
                    (Some(target), Some(DependencyError::Cycle))
                }
                Ok(Some(target)) if path.len() > limits::PATH_DEPTH => {
                    (Some(target), Some(DependencyError::TooDeep))
                }
                Ok(target) => (target, None),
            };
            let next = target.filter(|target| error.is_none() && seen.insert(&target.record.id));
            let source = dependency.source(&self.head.identity);
            edges.push(DependencyEdge {
                path: path.clone(),
                dependency,
                source,
                target,
                error,
            });
            if let Some(next) = next {
                self.descend(next, path, seen, edges);
            }
        }
        path.pop();
    }

    /// Returns the served versions that use `id`, each with the dependency that names it. The
    /// dependency is `None` if `id` is only embedded through another chart.
    pub(crate) fn dependents(
        &self,
        id: &VersionId,
    ) -> Vec<(SnapshotVersion<'_>, Option<&Dependency>)> {
        let resolves_to_id = |dependency: &&Dependency| {
            dependency.name == id.name.as_str()
                && matches!(self.resolve_dependency(dependency), Ok(Some(target)) if target.record.id == *id)
        };
        let all = self.types().flat_map(|ty| ty.versions().rev());
        all.filter_map(|entry| {
            let embeds = &entry.record.archive()?.embeds;
            let direct = entry.record.dependencies.iter().find(resolves_to_id);
            (direct.is_some() || embeds.contains(id)).then_some((entry, direct))
        })
        .collect()
    }
}
