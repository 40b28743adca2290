//! The query that packs versions and all of their dependencies into one bundle file.

use std::collections::HashSet;

use charthouse_core::{Kind, Reference, VersionId, limits};

use super::{Api, Problem, ProblemCode};
use crate::{
    analysis::{
        images::{self, ImageList},
        install::{Budget, Cluster, Threads},
    },
    registry::{
        bundle::{BundleManifest, BundledVersion, PackError, ResolvedReference},
        snapshot::SnapshotVersion,
    },
};

impl<'a> Api<'a> {
    pub(crate) fn bundle(self, references: &[Reference]) -> Result<Vec<u8>, Problem> {
        let manifest = self.manifest(references)?;
        let to_problem = |error| match error {
            PackError::DamagedArchive(damaged) => damaged.into(),
            PackError::Other(error) => Problem::new(ProblemCode::Internal, error),
        };
        if manifest.size().map_err(to_problem)? > limits::BUNDLE_BYTES as u64 {
            return Err(too_large(&limits::format_size(limits::BUNDLE_BYTES)));
        }
        manifest.pack(self.snapshot).map_err(to_problem)
    }

    /// Returns the versions that the bundle of `references` has.
    pub(crate) fn bundled_versions(
        self,
        references: &[Reference],
    ) -> Result<Vec<SnapshotVersion<'a>>, Problem> {
        Ok(self.bundle_contents(references)?.1)
    }

    fn bundle_contents(
        self,
        references: &[Reference],
    ) -> Result<(Vec<ResolvedReference>, Vec<SnapshotVersion<'a>>), Problem> {
        if references.len() > limits::BUNDLE_REFERENCES {
            return Err(too_large(&format!(
                "{} references",
                limits::BUNDLE_REFERENCES
            )));
        }
        let mut resolved = Vec::new();
        for reference in references {
            let id = self.find_version(reference)?.record.id.clone();
            let mut reference = reference.clone();
            reference.registry = None;
            resolved.push(ResolvedReference { reference, id });
        }
        let mut pending: Vec<VersionId> = resolved.iter().map(|root| root.id.clone()).collect();
        let (mut seen, mut entries) = (HashSet::new(), Vec::new());
        while let Some(id) = pending.pop() {
            if !seen.insert(id.clone()) {
                continue;
            }
            if seen.len() > limits::BUNDLE_VERSIONS {
                return Err(too_large(&format!("{} versions", limits::BUNDLE_VERSIONS)));
            }
            let entry = self.get_version(&id.name, &id.version)?;
            let release = self.require_archive(entry)?;
            let mut dependencies = self.dependencies(entry).into_iter();
            if let Some(problem) = dependencies.find_map(|dependency| dependency.problem) {
                return Err(problem);
            }
            let edges = self.snapshot.dependency_closure(entry).into_iter();
            pending.extend(edges.filter_map(|edge| Some(edge.target?.record.id.clone())));
            // A folder that a symlink or a `file://` path leads to need not be published.
            let is_served = |id: &&VersionId| {
                (self.get_version(&id.name, &id.version))
                    .is_ok_and(|entry| entry.record.archive().is_some())
            };
            pending.extend(release.embeds.iter().filter(is_served).cloned());
            entries.push(entry);
        }
        Ok((resolved, entries))
    }

    fn manifest(self, references: &[Reference]) -> Result<BundleManifest, Problem> {
        let (resolved, entries) = self.bundle_contents(references)?;
        let mut items = Vec::new();
        for entry in entries {
            let release = self.require_archive(entry)?;
            // What a chart embeds is rendered with it, so only the referenced versions are listed.
            let budget = Budget::share(Threads::One, resolved.len());
            let package = resolved
                .iter()
                .any(|root| root.id == entry.record.id)
                .then(|| self.package(entry));
            let images = package
                .transpose()?
                .map(|package| images::of_version(&package, &Cluster::default(), &budget));
            let is_said = |list: &ImageList| {
                !list.images.is_empty() || (release.kind == Kind::Helm && !list.notes.is_empty())
            };
            let images = images.filter(is_said);
            items.push(BundledVersion::new(entry, release, images));
        }
        Ok(BundleManifest::new(self.snapshot, resolved, items))
    }
}

fn too_large(limit: &str) -> Problem {
    let detail = format!("the bundle is over the limit of {limit}; make several smaller ones");
    Problem::new(ProblemCode::InvalidRequest, detail)
}
