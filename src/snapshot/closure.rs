//! What a version depends on, at any depth, and what depends on it.

use std::collections::HashSet;

use super::{Entry, Snapshot, Unresolved};
use crate::domain::{Dependency, DependencySource, VersionId, limits};

/// One dependency of one version.
pub(crate) struct Edge<'a> {
    /// From the version that was asked about down to the one that declares the dependency.
    pub(crate) path: Vec<&'a VersionId>,
    pub(crate) dependency: &'a Dependency,
    pub(crate) source: DependencySource,
    /// What it means in this registry, if anything.
    pub(crate) target: Option<Entry<'a>>,
    pub(crate) obstacle: Option<Obstacle>,
}

/// Why a dependency on this registry can't be followed.
pub(crate) enum Obstacle {
    Missing(Box<Unresolved>),
    Cycle,
    TooDeep,
}

impl Snapshot {
    /// The version of this registry that `dependency` means now, if it means this registry.
    fn target(&self, dependency: &Dependency) -> Result<Option<Entry<'_>>, Box<Unresolved>> {
        match (dependency.source(&self.head.identity), &dependency.pinned) {
            (DependencySource::Registry, Some(pinned)) => {
                Ok(self.get(&dependency.name)?.version(pinned))
            }
            (DependencySource::Registry, None) => {
                self.resolve(&dependency.name, &dependency.range).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Every dependency below `entry`, depth first. A version that is reached twice is followed once.
    pub(crate) fn closure<'a>(&'a self, entry: Entry<'a>) -> Vec<Edge<'a>> {
        let mut edges = Vec::new();
        self.descend(entry, &mut Vec::new(), &mut HashSet::new(), &mut edges);
        edges
    }

    fn descend<'a>(
        &'a self,
        entry: Entry<'a>,
        path: &mut Vec<&'a VersionId>,
        seen: &mut HashSet<&'a VersionId>,
        edges: &mut Vec<Edge<'a>>,
    ) {
        path.push(&entry.record.id);
        for dependency in &entry.record.dependencies {
            let (target, obstacle) = match self.target(dependency) {
                Err(unresolved) => (None, Some(Obstacle::Missing(unresolved))),
                Ok(Some(it)) if path.contains(&&it.record.id) => (Some(it), Some(Obstacle::Cycle)),
                Ok(Some(it)) if path.len() > limits::PATH_DEPTH => {
                    (Some(it), Some(Obstacle::TooDeep))
                }
                Ok(target) => (target, None),
            };
            let next = target.filter(|it| obstacle.is_none() && seen.insert(&it.record.id));
            let source = dependency.source(&self.head.identity);
            edges.push(Edge {
                path: path.clone(),
                dependency,
                source,
                target,
                obstacle,
            });
            if let Some(next) = next {
                self.descend(next, path, seen, edges);
            }
        }
        path.pop();
    }

    /// The served versions that use `id`, each with the dependency that names it. One without
    /// has it inside another chart.
    pub(crate) fn dependents(&self, id: &VersionId) -> Vec<(Entry<'_>, Option<&Dependency>)> {
        let means_it = |dependency: &&Dependency| {
            dependency.name == id.name.as_str()
                && matches!(self.target(dependency), Ok(Some(target)) if target.record.id == *id)
        };
        let all = self.types().flat_map(|it| it.versions().rev());
        all.filter_map(|entry| {
            let embeds = &entry.record.release()?.embeds;
            let direct = entry.record.dependencies.iter().find(means_it);
            (direct.is_some() || embeds.contains(id)).then_some((entry, direct))
        })
        .collect()
    }
}
